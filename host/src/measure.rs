//! A run on the GPU: every step is launched, and those that launch are checked and then timed.

use anyhow::{Context, Result};

use crate::assemble::Assembler;
use crate::client::Worker;
use crate::ladder::Ladder;
use crate::own::Judge;
use crate::progress;
use crate::protocol::{Card, Job};
use crate::report::{CaseReport, Report, SUCCESS, StepReport, TIMED_OUT};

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
    run_with(cases, card, &mut |_, _| {})
}

/// As [`run`], calling `more` for each step that has been timed, with the worker that holds its data.
pub fn run_with(cases: &[&Ladder], card: &Card, more: &mut dyn FnMut(&mut Worker, &Job)) -> Result<Report> {
    prepare(cases, card)?;
    let bar = progress::bar(cases.iter().map(|case| case.steps.len()).sum());
    let copy_rate = Worker::start()?.copy_rate()?;
    let mut reports = Vec::new();
    for case in cases {
        let mut judge = case.own.as_ref().map(|own| Judge::new(&case.steps[0], own.tolerance)).transpose()?;
        let mut steps = Vec::new();
        for step in &case.steps {
            bar.set_message(launchfit::render::plain(&step.path()).into_owned());
            let (mut worker, job) = (Worker::start()?, Job::new(step, case.len));
            if !case.is_built_in() {
                worker.load(case)?;
            }
            let row = run_step(&mut worker, &job, judge.as_mut());
            if !row.as_ref().is_ok_and(|row| row.result() != TIMED_OUT) {
                worker.stop();
            }
            let row = row.with_context(|| format!("running {}", step.path()))?;
            if row.time_ms.is_some() {
                bar.suspend(|| more(&mut worker, &job));
            }
            steps.push(row);
            bar.inc(1);
        }
        let notes = judge.as_ref().map(Judge::notes).unwrap_or_default();
        reports.push(CaseReport { notes, ..CaseReport::new(case, steps) });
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

/// A built-in case is checked by the worker, and any other by `judge`.
fn run_step(worker: &mut Worker, job: &Job, judge: Option<&mut Judge>) -> Result<StepReport> {
    let mut report = worker.run(job)?;
    if let Some(judge) = judge.filter(|_| report.correct == Some(true)) {
        report = compare(worker, job, judge, report)?;
    }
    if report.result() == SUCCESS && report.correct != Some(false) {
        match worker.time(job, LAUNCHES) {
            Ok(times) => report.time_ms = Some(median(times).max(f64::MIN_POSITIVE)),
            Err(error) => {
                worker.stop();
                (report.correct, report.mismatch) = (Some(false), Some(format!("a later launch failed: {error:#}")));
            }
        }
    }
    Ok(report)
}

/// The first step that runs becomes the reference, unless it differs from a second launch of its own.
fn compare(worker: &mut Worker, job: &Job, judge: &mut Judge, mut report: StepReport) -> Result<StepReport> {
    let is_first = judge.lacks_reference();
    if is_first {
        judge.adopt(&job.step, worker.outputs()?);
        report = StepReport { measured_reservation_bytes: report.measured_reservation_bytes, ..worker.run(job)? };
    }
    if report.correct == Some(true) {
        report.mismatch = judge.mismatch(&job.step, &worker.outputs()?);
        report.correct = if report.mismatch.is_some() { Some(false) } else { judge.is_telling().then_some(true) };
    }
    report.reference = is_first && report.result() == SUCCESS && report.correct != Some(false);
    if is_first && !report.reference {
        judge.reject();
    }
    Ok(report)
}

/// The middle one of some times.
pub fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times.get(times.len() / 2).copied().unwrap_or(f64::NAN)
}
