//! Three steps of a run that are told apart: the one that fails, the one that cures it, and the fastest.
//!
//! All are read from the run's own results, so they hold for any ladder, any GPU and any saved run.

use crate::ladder::report::{CaseReport, HANGS, SUCCESS, StepReport};

impl StepReport {
    /// Whether it runs, and is not known to be wrong.
    pub fn works(&self) -> bool {
        self.result() == SUCCESS && self.correct != Some(false)
    }

    /// What the model says is exceeded, such as `out of registers`, if it fails as predicted.
    pub fn shortage(&self) -> Option<&str> {
        if self.predicted == HANGS {
            return Some("too few registers for `setmaxnreg`");
        }
        let headline = self.explanation.as_ref().filter(|_| self.result() == self.predicted)?.lines().next()?;
        headline.rsplit(": ").next()
    }
}

impl CaseReport {
    /// Fills in the cause, the cure, and the fastest and cheapest steps. `cause` is the ladder's own wording.
    pub fn conclude(&mut self, cause: &str) {
        let first = self.steps.first().filter(|first| first.fails());
        let shortage = first.and_then(StepReport::shortage);
        let name = |step: &StepReport| step.name.clone();
        self.cause = shortage
            .map(|shortage| if cause.is_empty() { shortage.to_owned() } else { format!("{shortage}: {cause}") });
        self.cure = first.and(self.steps.iter().find(|step| self.is_cure(step))).map(name);
        // A ladder can go on to other data, which is no race.
        let timed = self.steps.iter().filter(|step| step.time_ms.is_some());
        let same_work = timed.clone().next().map(|step| step.moved_bytes);
        self.fastest = fastest(timed.clone().filter(|step| Some(step.moved_bytes) == same_work)).map(name);
        self.cheapest = fastest(timed.filter(|step| step.swept)).map(name);
    }

    /// The step of this name.
    pub fn step(&self, name: Option<&String>) -> Option<&StepReport> {
        self.steps.iter().find(|step| Some(&step.name) == name)
    }

    /// Whether `step` works, and the step that it changes fails.
    pub fn is_cure(&self, step: &StepReport) -> bool {
        step.works() && self.step(step.from.as_ref()).is_some_and(StepReport::fails)
    }

    /// The changes that lead from the first step to the cure.
    pub fn curing_changes(&self) -> Vec<&str> {
        let chain = std::iter::successors(self.step(self.cure.as_ref()), |step| self.step(step.from.as_ref()));
        let changes = chain.take(self.steps.len()).filter(|step| step.from.is_some());
        let mut changes: Vec<_> = changes.map(|step| step.change.as_str()).collect();
        changes.reverse();
        changes
    }

    /// Whether registers are what the first step lacks.
    pub fn lacks_registers(&self) -> bool {
        self.steps.first().and_then(StepReport::shortage).is_some_and(|shortage| shortage.contains("registers"))
    }
}

fn fastest<'a>(steps: impl Iterator<Item = &'a StepReport>) -> Option<&'a StepReport> {
    steps.filter_map(|step| Some((step.time_ms?, step))).min_by(|a, b| a.0.total_cmp(&b.0)).map(|timed| timed.1)
}
