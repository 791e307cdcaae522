//! The launch model against the live driver, over many kernels and shapes. The shapes follow the card's own limits.

mod declared;
mod memory;
mod shapes;

use cust::prelude::*;
use launchfit::DriverError;
use launchfit_launch::{DriverResult, Kernel, Launch, Launcher, Verdict};

use crate::ptx::Needs;
use crate::{load, result_of, unchecked};

pub use declared::*;
pub use memory::*;
pub use shapes::*;

/// Counts comparisons, and fails at the end with every one that differed.
#[derive(Default)]
struct Tally {
    launches: usize,
    refused: usize,
    wrong: Vec<String>,
}

impl Tally {
    fn same<T: PartialEq + std::fmt::Debug>(&mut self, what: &str, verdict: &Verdict, model: T, driver: T) {
        if model != driver {
            let (kernel, launch) = (&verdict.kernel, &verdict.launch);
            self.wrong.push(format!("{what}: model {model:?}, driver {driver:?}\n    {kernel:?}\n    {launch:?}"));
        }
    }

    fn result(&mut self, verdict: &Verdict, result: DriverResult) {
        self.launches += 1;
        self.refused += usize::from(result != DriverResult::SUCCESS);
        self.same("result", verdict, verdict.error.map_or(0, DriverError::code), result.code());
    }

    /// Predicts a launch, then makes it.
    fn launch(&mut self, launcher: &Launcher, stream: &Stream, launch: Launch) -> Verdict {
        let verdict = launcher.verdict(&launch);
        self.result(&verdict, result_of(&unchecked(launcher, stream, launch)));
        verdict
    }

    fn finish(self) {
        let Self { launches, refused, wrong } = self;
        print!("{launches} launches, {refused} refused, {} differences: ", wrong.len());
        assert!(wrong.is_empty(), "the model and the driver differ:\n{}", wrong.join("\n"));
        assert!(0 < refused && refused < launches, "the shapes must lie on both sides of a limit");
    }
}

/// A kernel that is also given what its source declares.
fn load_declaring(needs: &Needs, declare: impl FnOnce(&mut Kernel)) -> Launcher<'static> {
    let mut compiled = Kernel::default();
    declare(&mut compiled);
    load(needs).with_compiled(&compiled)
}
