//! A run on the GPU: every step is launched, and those that launch are checked and then timed.

use anyhow::{Context, Result};

use crate::assemble::Assembler;
use crate::client::Worker;
use crate::ladder::{Ladder, Step};
use crate::progress;
use crate::protocol::{Card, Job};
use crate::report::{CaseReport, Report, StepReport};

/// A time is the median of this many launches.
pub const LAUNCHES: usize = 21;

/// The GPU that the suite can run on, or the reason why there is none.
pub fn find_card() -> Result<Card> {
    Worker::start()?.card()
}

/// If workers will use ptxas, assembles the steps for them in parallel.
pub fn prepare(cases: &[&Ladder], card: &Card) -> Result<()> {
    match Assembler::find(card.arch) {
        Ok(assembler) if assembler.name() == card.compiler => assembler.prepare(cases),
        _ => Ok(()),
    }
}

/// Runs `cases` on `card`.
pub fn run(cases: &[&Ladder], card: &Card) -> Result<Report> {
    prepare(cases, card)?;
    let bar = progress::bar(cases.iter().map(|case| case.steps.len()).sum());
    let copy_rate = Worker::start()?.copy_rate()?;
    let mut reports = Vec::new();
    for case in cases {
        let mut steps = Vec::new();
        for step in &case.steps {
            bar.set_message(step.path());
            steps.push(run_step(step, case.len).with_context(|| format!("running {}", step.path()))?);
            bar.inc(1);
        }
        reports.push(CaseReport::new(case, steps));
    }
    Ok(Report {
        gpu: card.name.clone(),
        arch: card.arch,
        measured: true,
        compiler: card.compiler.clone(),
        copy_bytes_per_second: Some(copy_rate),
        notes: Vec::new(),
        cases: reports,
    })
}

fn run_step(step: &Step, len: u64) -> Result<StepReport> {
    let (mut worker, job) = (Worker::start()?, Job::new(step, len));
    let mut report = worker.run(&job)?;
    if report.correct == Some(true) {
        report.time_ms = Some(median(worker.time(&job, LAUNCHES)?));
    }
    Ok(report)
}

/// The middle one of some times.
pub fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times.get(times.len() / 2).copied().unwrap_or(f64::NAN)
}
