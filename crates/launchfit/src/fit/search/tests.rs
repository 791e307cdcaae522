//! The search, on a compiler that is a formula.

use std::sync::Arc;
use std::time::Duration;

use super::*;
use crate::fit::bench::Bench;
use crate::fit::edit::Variant;
use crate::fit::lever::{Effect, Setting};
use crate::fit::subject::{Built, Subject};
use crate::fit::{Error, Goal};
use crate::tools::Toolkit;
use crate::{Gpu, Kernel, Launch, explain};

/// From whether each lever is pulled, the registers that the kernel wants and the bytes of its arrays on the stack.
type Needs = fn(&dyn Fn(u32) -> bool) -> (u32, u64);

struct Formula(Gpu, Needs);

impl Subject for Formula {
    fn gpu(&self) -> &Gpu {
        &self.0
    }

    fn notes(&self) -> Vec<String> {
        Vec::new()
    }

    fn build(&self, variant: &Variant, _: &Toolkit) -> Result<Built, Error> {
        let (wanted, array_bytes) = self.1(&|number| variant.has(Setting::Bounds(number, None)));
        let registers = wanted.min(variant.cap().unwrap_or(wanted));
        let spill_bytes = 4 * u64::from(wanted - registers);
        let mut kernel = Kernel::new("k");
        (kernel.registers, kernel.stack_bytes) = (Some(registers), Some(array_bytes + spill_bytes));
        (kernel.spill_store_bytes, kernel.callee_spill_store_bytes) = (Some(spill_bytes), Some(0));
        Ok(Built { kernels: vec![kernel], ..Built::default() })
    }

    fn width(&self) -> usize {
        1
    }

    fn release(&self) -> Option<Lever> {
        None
    }

    fn levers(&self, _: &[(Kind, Setting)], _: &Built, _: &Kernel) -> Levers {
        Levers::default()
    }
}

fn lever(kind: Kind, number: u32) -> Lever {
    Lever::new(kind, number.to_string()).setting(Setting::Bounds(number, None))
}

/// The levers of the first option that reaches 64 registers at no cost, and how many builds the search took.
fn search(savers: Vec<Lever>, needs: Needs) -> (BTreeSet<String>, usize) {
    let (subject, toolkit) = (Formula("h100".parse().unwrap(), needs), Toolkit::in_folders([""; 0]));
    let original = Arc::new(subject.build(&Variant::default(), &toolkit).unwrap());
    let asked = explain(&original.kernels[0], subject.gpu(), &Launch::new(1024));
    let bench = Bench::new(&subject, original, &toolkit, &|_| {});
    let levers =
        Levers { limits: vec![Lever::new(Kind::Cap, "cap").setting(Setting::Cap(64))], savers, ..Levers::default() };
    let trials = Trials::new(&bench, &asked, Goal::default(), Instant::now() + Duration::from_secs(3600));
    let (options, _) = Search::new(&trials, trials.end).run(None, &levers);
    let clean = options.into_iter().find(Trial::is_clean).expect("there is such an option");
    (clean.levers.iter().map(|lever| lever.what.clone()).collect(), bench.count())
}

#[test]
fn loops_over_arrays_are_not_tried_one_by_one() {
    let loops = (0..40).map(|number| Lever { moves_array: number < 38, ..lever(Kind::Unroll, number) }).collect();
    let (levers, builds) =
        search(loops, |has| (if has(38) && has(39) { 50 } else { 160 }, 64 * u64::from((0..38).any(has))));
    assert_eq!(levers, ["38", "39"].map(String::from).into());
    assert!(builds <= 12, "{builds}");
}

#[test]
fn a_check_is_dropped_from_the_kernel_as_it_is() {
    let mut savers: Vec<_> = (0..3).map(|number| Lever { moves_array: true, ..lever(Kind::Unroll, number) }).collect();
    savers.push(lever(Kind::BoundsCheck, 3).with_effect(Effect::DropsCheck));
    // The loops help only together, and any of them keeps the array on the stack.
    let needs: Needs = |has| (if has(3) || (0..3).all(has) { 60 } else { 160 }, 16 * u64::from((0..3).any(has)));
    assert_eq!(search(savers, needs).0, ["3".to_owned()].into());
}
