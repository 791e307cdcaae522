//! The results of a run. This is also the suite's JSON.

use serde::{Deserialize, Serialize};

use crate::ladder::Ladder;

/// The driver's name for a launch that worked.
pub const SUCCESS: &str = "CUDA_SUCCESS";

/// The result of a launch that the suite stopped waiting for.
pub const TIMED_OUT: &str = "LAUNCHFIT_TIMED_OUT";

/// The prediction for a launch whose warp groups may wait for ever for registers. It is not made.
pub const HANGS: &str = "LAUNCHFIT_MAY_HANG";

/// A run of some cases.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// The GPU's name.
    pub gpu: String,
    /// Its architecture.
    pub arch: crate::Arch,
    /// Whether the steps ran on it. If not, every result is a prediction.
    pub measured: bool,
    /// What turned the PTX into machine code: `ptxas 13.0.88`, or `the JIT of a CUDA 13.0 driver`.
    pub compiler: String,
    /// The device-to-device copy rate, in bytes read and written per second.
    pub copy_bytes_per_second: Option<f64>,
    /// What the reader should know about the whole run.
    pub notes: Vec<String>,
    /// In the suite's order.
    pub cases: Vec<CaseReport>,
}

/// A run of one case.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CaseReport {
    /// Its name.
    pub name: String,
    /// What its kernels do.
    #[serde(default)]
    pub title: String,
    /// The size of its input.
    pub len: u64,
    /// What `len` counts.
    #[serde(default)]
    pub unit: String,
    /// In a run that was saved: whether its code is no longer today's.
    #[serde(default)]
    pub code_changed: Option<bool>,
    /// Why its first step fails.
    #[serde(default)]
    pub cause: Option<String>,
    /// If that fails, the first step that works.
    #[serde(default)]
    pub cure: Option<String>,
    /// The step with the shortest time, among those on the same data as the first that was timed.
    #[serde(default)]
    pub fastest: Option<String>,
    /// Of a sweep's steps, the fastest that is right.
    #[serde(default)]
    pub cheapest: Option<String>,
    /// What the reader should know about this case.
    #[serde(default)]
    pub notes: Vec<String>,
    /// From naive to fixed.
    pub steps: Vec<StepReport>,
}

/// A run of one step. `None` is unknown, or not observed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StepReport {
    /// Its name.
    pub name: String,
    /// The step that it changes.
    pub from: Option<String>,
    /// What it changes.
    pub change: String,
    /// Whether it ends a ladder.
    pub fixed: bool,
    /// Whether a sweep made it.
    #[serde(default)]
    pub swept: bool,
    /// The architecture that it is built for, if the GPU cannot load it. It then has no figures, and is not launched.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub needs: Option<crate::Arch>,
    /// Registers per thread.
    pub registers: Option<u32>,
    /// What its warp groups change that to.
    #[serde(default, skip_serializing_if = "crate::RegisterMoves::is_empty")]
    pub register_moves: crate::RegisterMoves,
    /// Stack per thread.
    pub stack_bytes: Option<u64>,
    /// Whether indirect calls can take more than that.
    pub stack_is_lower_bound: bool,
    /// Registers stored to local memory.
    pub spill_store_bytes: Option<u64>,
    /// Static shared memory per block.
    pub static_shared_bytes: Option<u64>,
    /// Dynamic shared memory per block.
    pub dynamic_shared_bytes: u64,
    /// The most threads per block that would launch.
    pub max_block: Option<u32>,
    /// Threads per block.
    pub block: u32,
    /// Blocks.
    pub grid: u32,
    /// Resident blocks.
    pub blocks_per_sm: Option<u32>,
    /// Resident warps, from 0 to 1.
    pub occupancy: Option<f64>,
    /// The driver's name for the result that the model expects.
    pub predicted: String,
    /// Why, if that is an error.
    pub explanation: Option<String>,
    /// The driver's name for the result.
    pub observed: Option<String>,
    /// Whether other steps are compared with it. It is then compared with a second launch of its own.
    #[serde(default)]
    pub reference: bool,
    /// Whether its output matches the CPU's, or the reference.
    pub correct: Option<bool>,
    /// The first difference, if it does not.
    pub mismatch: Option<String>,
    /// On a capture: how all that it writes compares with the reference's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judgement: Option<crate::capture::Judgement>,
    /// What the kernel printed.
    pub printed: Option<String>,
    /// The panic that ended the launch, if the step is built to report it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub panic: Option<String>,
    /// The median time of a launch.
    pub time_ms: Option<f64>,
    /// The fewest bytes that the work reads and writes, in a case that memory bounds.
    pub moved_bytes: Option<u64>,
    /// The device memory that the model expects the launch to add to the stack reservation.
    pub predicted_reservation_bytes: Option<u64>,
    /// The device memory that the launch took, where some was predicted.
    pub measured_reservation_bytes: Option<u64>,
}

impl CaseReport {
    /// A run of `ladder` that gave these rows.
    pub fn new(ladder: &Ladder, steps: Vec<StepReport>) -> Self {
        let (name, title, unit) = (ladder.name.clone(), ladder.title.clone(), ladder.unit.clone());
        let mut run = Self { name, title, len: ladder.len, unit, code_changed: Some(false), steps, ..Self::default() };
        run.conclude(&ladder.cause);
        run
    }
}

impl StepReport {
    /// The observed result, or else the predicted one.
    pub fn result(&self) -> &str {
        self.observed.as_deref().unwrap_or(&self.predicted)
    }

    /// Whether the GPU can load it, and it still does not run.
    pub fn fails(&self) -> bool {
        self.needs.is_none() && self.result() != SUCCESS
    }

    /// What went wrong, if the step did something other than it should. Being refused as predicted is not that.
    pub fn problem(&self) -> Option<String> {
        if self.result() == TIMED_OUT {
            Some("it ran past the time limit, and was stopped".to_owned())
        } else if self.panic.is_some() {
            self.panic.clone()
        } else if self.result() != self.predicted {
            Some(format!("predicted {}, but the driver returned {}", self.predicted, self.result()))
        } else if self.fixed && self.fails() {
            Some(format!("a fixed step gives {}", self.result()))
        } else {
            self.mismatch.as_ref().map(|mismatch| format!("wrong result: {mismatch}"))
        }
    }
}

impl Report {
    /// Every step's [problem](StepReport::problem), with the step's name. A sweep only tries its steps, so theirs do not count.
    pub fn problems(&self) -> Vec<String> {
        let steps = self
            .cases
            .iter()
            .flat_map(|case| case.steps.iter().filter(|step| !step.swept).map(move |step| (case, step)));
        steps.filter_map(|(case, step)| Some(format!("{}/{}: {}", case.name, step.name, step.problem()?))).collect()
    }

    /// Whether a step ran and nothing could be said of its output.
    pub fn is_unchecked(&self) -> bool {
        let mut steps = self.cases.iter().flat_map(|case| &case.steps);
        steps.any(|step| step.observed.as_deref() == Some(SUCCESS) && step.correct.is_none())
    }

    /// A step's speed as a fraction of the copy rate.
    pub fn copy_fraction(&self, step: &StepReport) -> Option<f64> {
        Some(step.moved_bytes? as f64 / (step.time_ms? / 1e3) / self.copy_bytes_per_second?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_surprise_is_a_problem() {
        let refused = StepReport { predicted: "701".into(), observed: Some("701".into()), ..StepReport::default() };
        assert_eq!(refused.problem(), None);
        let problem = |step: StepReport| step.problem().unwrap();
        assert!(problem(StepReport { observed: Some(SUCCESS.into()), ..refused.clone() }).contains("predicted 701"));
        assert!(problem(StepReport { fixed: true, ..refused.clone() }).contains("a fixed step"));
        assert!(problem(StepReport { mismatch: Some("element 3".into()), ..refused }).contains("element 3"));
    }
}
