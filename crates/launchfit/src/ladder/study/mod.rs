//! What the story and the page tell beyond a run's figures: each step's code, what `inspect` finds in it, and its
//! occupancy on other GPUs. All of it can be worked out with no GPU.

pub mod code;
mod curves;
pub mod diff;
mod insight;
pub mod listing;

use std::cell::OnceCell;
use std::collections::BTreeMap;

use crate::compile::Code;
use crate::ladder::report::{CaseReport, Report, StepReport};
use crate::ladder::resources::distinct;
use crate::ladder::{Ladder, Step};
pub use curves::{ARCHITECTURES, BLOCK_STEP, Curve, Curves};
pub use insight::{Finding, Insight, Place};

/// A run, and what `inspect` says of its steps.
pub struct Study<'a> {
    /// The run.
    pub report: &'a Report,
    /// Its cases.
    pub cases: Vec<CaseStudy<'a>>,
    /// What could not be found out, and why.
    pub notes: Vec<String>,
}

/// One case of a study.
pub struct CaseStudy<'a> {
    /// Its ladder.
    pub case: &'a Ladder,
    /// Its run.
    pub run: &'a CaseReport,
    /// From naive to fixed.
    pub steps: Vec<StepStudy<'a>>,
}

/// One step of a study.
pub struct StepStudy<'a> {
    /// How it is built and launched.
    pub step: &'a Step,
    /// Its run.
    pub run: &'a StepReport,
    /// What `inspect` says of each of its kernels. Empty if that failed, or there is no module for the GPU.
    pub kernels: Vec<Insight>,
    ptx: OnceCell<listing::Excerpt>,
}

impl<'a> Study<'a> {
    /// Inspects every step of `report`, which is a run of `ladders`. A tool that is missing or fails leaves a note.
    pub fn new(report: &'a Report, ladders: &'a [Ladder]) -> Self {
        let mut cases = Vec::new();
        for (run, case) in report.cases.iter().zip(ladders) {
            let steps = case.steps.iter().zip(&run.steps);
            let steps = steps.map(|(step, run)| StepStudy { step, run, kernels: Vec::new(), ptx: OnceCell::new() });
            let steps = steps.collect();
            cases.push(CaseStudy { case, run, steps });
        }
        let steps = cases.iter().flat_map(|case| &case.steps).filter(|step| step.run.needs.is_none());
        let steps = steps.map(|step| step.step);
        let with_files = |step: &'a Step| {
            let case = ladders.iter().find(|case| case.name == step.case);
            (step, case.map(|case| listing::shown_files(case, step)).unwrap_or_default())
        };
        let inspected = insight::of_modules(distinct(steps).into_iter().map(with_files).collect(), report.arch);

        let mut notes = Vec::new();
        for step in cases.iter_mut().flat_map(|case| &mut case.steps) {
            match inspected.get(&step.step.identity()) {
                Some(Ok(kernels)) => step.kernels.clone_from(kernels),
                Some(Err(error)) => notes.push(format!("{error:#}")),
                None => {}
            }
            notes.extend(step.kernels.iter().flat_map(|kernel| kernel.notes.clone()));
        }
        notes.sort();
        notes.dedup();
        Self { report, cases, notes }
    }

    fn steps(&self) -> impl Iterator<Item = &StepStudy<'a>> {
        self.cases.iter().flat_map(|case| &case.steps)
    }
}

impl CaseStudy<'_> {
    /// The PTX of `step`, by source line.
    pub fn ptx<'s>(&self, step: &'s StepStudy<'_>) -> &'s listing::Excerpt {
        step.ptx.get_or_init(|| listing::ptx(step.step, &listing::shown_files(self.case, step.step)))
    }

    /// The names of the sources that went into `step`. A built-in step has its case's `mod.rs`, and the files that its PTX names.
    pub fn files_used(&self, step: &StepStudy<'_>) -> Vec<String> {
        if !step.step.includes.is_empty() {
            return step.step.includes.clone();
        }
        let named = listing::shown_files(self.case, step.step);
        let is_used = |name: &&String| named.is_empty() || *name == "mod.rs" || named.values().any(|it| it == *name);
        self.case.sources.keys().filter(is_used).cloned().collect()
    }

    /// The place of the step that `step` changes.
    pub fn parent(&self, step: &StepStudy<'_>) -> Option<usize> {
        let from = step.step.from.as_ref()?;
        self.steps.iter().position(|other| other.step.name == *from)
    }
}

impl StepStudy<'_> {
    /// Whether the module that gave its figures is at hand.
    pub fn has_code(&self) -> bool {
        self.step.code != Code::Unknown
    }

    /// The most live registers on each line of one of its case's files.
    pub fn live_registers(&self, file: &str) -> BTreeMap<u32, u32> {
        let mut most = BTreeMap::new();
        let lines = self.kernels.iter().flat_map(|kernel| &kernel.lines);
        for live in lines.flatten() {
            if let Some(line) = live.place.line_in(self.step, file) {
                let entry = most.entry(line).or_default();
                *entry = live.live_registers.max(*entry);
            }
        }
        most
    }
}
