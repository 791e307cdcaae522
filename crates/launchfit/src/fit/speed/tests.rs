//! The whole inquiry with a capture, on a compiler and a GPU that are formulas.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::*;
use crate::fit::bench::Bench;
use crate::fit::edit::Variant;
use crate::fit::inquiry::Inquiry;
use crate::fit::lever::{Place, Setting};
use crate::fit::subject::Subject;
use crate::fit::{Error, Fitting, Goal};
use crate::tools::Toolkit;
use crate::{Gpu, Kernel, Launch, Outcome};

/// One kernel that wants 96 registers, and has one loop. Its cubin says whether that is rolled.
struct Compiler(Gpu);

impl Subject for Compiler {
    fn gpu(&self) -> &Gpu {
        &self.0
    }

    fn notes(&self) -> Vec<String> {
        Vec::new()
    }

    fn build(&self, variant: &Variant, _: &Toolkit) -> Result<Built, Error> {
        let mut kernel = Kernel::new("k");
        let mut most = variant.cap().unwrap_or(96);
        for setting in &variant.settings {
            if let Setting::Bounds(threads, blocks) = *setting {
                (kernel.launch_bound, most) = (Some(threads), 65_536 / threads / blocks.unwrap_or(1) / 8 * 8);
            }
        }
        let spill_bytes = Some(4 * u64::from(96_u32.saturating_sub(most)));
        (kernel.registers, kernel.stack_bytes) = (Some(most.min(96)), spill_bytes);
        (kernel.spill_store_bytes, kernel.callee_spill_store_bytes) = (spill_bytes, Some(0));
        Ok(Built { kernels: vec![kernel], cubin: vec![variant.has(Setting::NoUnroll).into()], ..Built::default() })
    }

    fn release(&self) -> Option<Lever> {
        None
    }

    fn levers(&self, limits: &[(Kind, Setting)], _: &Built, _: &Kernel) -> Levers {
        let place = Some(Place { file: "k.cu".into(), line: 1 });
        let lever = |&(kind, setting): &(Kind, Setting)| Lever {
            place: place.clone(),
            ..Lever::new(kind, "").setting(setting)
        };
        let savers = vec![lever(&(Kind::Unroll, Setting::NoUnroll))];
        Levers { limits: limits.iter().map(lever).collect(), savers, ..Levers::default() }
    }
}

/// From the registers and whether the loop is rolled: the time, and the results. A time of 0 is a fault.
/// Beside it is the program's largest block.
struct Formula(fn(u32, bool) -> (f64, Results), u64);

impl Formula {
    fn of(&self, entrant: &Entrant<'_>) -> (f64, Results) {
        self.0(entrant.verdict.kernel.registers.unwrap(), entrant.built.cubin == [1])
    }
}

impl Track for Formula {
    fn capture(&self) -> &Path {
        Path::new("k.capture")
    }

    fn most_block_threads(&self) -> u64 {
        self.1
    }

    fn race(&self, entrants: &[Entrant<'_>], least: usize) -> Result<Vec<Vec<f64>>, String> {
        let time =
            |entrant| Some(self.of(entrant).0).filter(|&ms| ms > 0.0).map(|ms| vec![ms; least]).ok_or("a fault".into());
        entrants.iter().map(time).collect()
    }

    fn check(&self, reference: Entrant<'_>, options: &[Entrant<'_>]) -> Result<Vec<(Results, bool)>, String> {
        assert!(reference.verdict.launches());
        Ok(options.iter().map(|option| self.of(option)).map(|(ms, results)| (results, ms > 0.0)).collect())
    }
}

const SAME: Results = Results::Same(None);

fn fitted(threads: u32, formula: fn(u32, bool) -> (f64, Results)) -> Fitting {
    fitted_on(threads, Formula(formula, threads.into()))
}

fn fitted_on(threads: u32, track: Formula) -> Fitting {
    let (subject, toolkit) = (Compiler("h100".parse().unwrap()), Toolkit::in_folders([""; 0]));
    let original = Arc::new(subject.build(&Variant::default(), &toolkit).unwrap());
    let bench = Bench::new(&subject, original.clone(), &toolkit, &|_| {});
    let (kernel, launch) = (&original.kernels[0], Launch::new(threads));
    let inquiry = Inquiry { bench: &bench, kernel, launch, goal: Goal::default(), track: Some(&track), is_alone: true };
    inquiry.complete(inquiry.at_sight(), Instant::now() + Duration::from_secs(3600), false).unwrap()
}

/// The default's kinds and registers.
fn chosen(fitting: &Fitting) -> Option<(Vec<Kind>, u32)> {
    let way = &fitting.options[fitting.default_option()?];
    Some((way.kinds().into_iter().collect(), way.verdict.kernel.registers?))
}

#[test]
fn the_fastest_pair_wins_and_a_cap_wins_over_a_bound() {
    let fitting = fitted(256, |registers, is_rolled| {
        (10.0 - f64::from(u8::from(registers == 64)) - f64::from(u8::from(is_rolled)), SAME)
    });
    assert_eq!(chosen(&fitting), Some((vec![Kind::Cap, Kind::Unroll], 64)));
    assert!(fitting.options.is_sorted_by_key(|way| way.run.as_ref().unwrap().time.unwrap().ms));
}

#[test]
fn no_option_refuses_another_launch_of_the_program() {
    let has_bounds = |most_block_threads| {
        let fitting = fitted_on(256, Formula(|registers, _| (f64::from(registers), SAME), most_block_threads));
        fitting.options.iter().any(|way| way.kinds().contains(&Kind::LaunchBounds))
    };
    assert_eq!([has_bounds(256), has_bounds(512)], [true, false]);
}

#[test]
fn a_gain_that_unsteady_times_hide_is_not_denied() {
    let mut fitting = fitted(256, |registers, _| (if registers == 80 { 9.0 } else { 10.0 }, SAME));
    fitting.reference.as_mut().unwrap().time.noise = 0.2;
    let report = crate::render::fittings(&[fitting], false).to_string();
    assert!(report.contains("option 1 may be 1.11x as fast") && !report.contains("best left"), "{report}");
}

#[test]
fn a_gain_within_the_noise_is_not_applied() {
    let fitting = fitted(256, |registers, _| (if registers == 80 { 9.9 } else { 10.0 }, SAME));
    assert_eq!((chosen(&fitting), fitting.outcome()), (None, Outcome::Fits));
    let report = crate::render::fittings(&[fitting], false).to_string();
    assert!(report.contains("nothing is faster"), "{report}");
}

#[test]
fn what_is_wrong_or_unknown_is_shown_and_never_applied() {
    let fitting = fitted(256, |registers, is_rolled| match registers {
        _ if is_rolled => (1.0, Results::Wrong("other sums".into())),
        40 => (0.0, Results::Wrong("an illegal address".into())),
        80 => (2.0, Results::Unknown("other rounding".into())),
        64 => (9.0, SAME),
        _ => (10.0, SAME),
    });
    assert!(fitting.options.is_sorted_by_key(Way::is_wrong));
    assert_eq!(chosen(&fitting), Some((vec![Kind::Cap], 64)));
    let fittings = [fitting];
    let report = crate::render::fittings(&fittings, false).to_string();
    assert!(["other sums", "an illegal address", "other rounding"].iter().all(|it| report.contains(it)), "{report}");
    let json: serde_json::Value = serde_json::from_str(&crate::render::fittings_json(&fittings)).unwrap();
    let options = json["kernels"][0]["options"].as_array().unwrap();
    assert!(options[0]["keeps_results"].is_null() && options[0]["time_ms"] == 2.0, "{json}");
    assert!(options.last().is_some_and(|last| last["keeps_results"] == false && last["time_ms"].is_null()), "{json}");
}

#[test]
fn a_refused_kernel_is_compared_with_itself_under_a_cap() {
    let fitting = fitted(1024, |registers, _| (640.0 / f64::from(registers), SAME));
    assert_eq!(fitting.reference.as_ref().unwrap().cap, Some(64));
    assert_eq!(chosen(&fitting), Some((vec![Kind::LaunchBounds], 64)));
}
