//! A run on the GPU: every step that it can load is launched, and those that launch are checked and then timed.

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;

use super::judge::{self, Judge};
use super::protocol::{Card, Contender, Job};
use super::report::{CaseReport, Report, SUCCESS, StepReport, TIMED_OUT};
use super::runner::{Runner, Worker};
use super::{Ladder, Step, plan, progress, resources};
use crate::capture::{ADDRESSES_TAKEN, Judgement};
use crate::compile::assemble::Assembler;

/// A time is the median of this many launches.
pub const LAUNCHES: usize = 21;
/// How many workers are started before one is found that has a capture's addresses free.
const MOST_STARTS: usize = 8;

/// Is called for each step that has been timed, with the worker that holds its data.
pub type More<'a> = &'a mut dyn FnMut(&mut Worker, &Job);

/// If workers will use ptxas, assembles the steps for them in parallel.
pub fn prepare(cases: &[&Ladder], card: &Card) -> Result<()> {
    match Assembler::find(card.arch) {
        Ok(assembler) if assembler.name() == card.compiler => resources::prepare(cases, &assembler),
        _ => Ok(()),
    }
}

impl Runner {
    /// The GPU that ladders can run on, or the reason why there is none.
    pub fn card(&self) -> Result<Card> {
        self.start()?.card()
    }

    /// Runs `cases` on `card`, and measures its copy rate.
    pub fn run(&self, cases: &[&Ladder], card: &Card, more: More<'_>) -> Result<Report> {
        prepare(cases, card)?;
        let bar = progress::bar(cases.iter().map(|case| case.steps.len()).sum());
        Ok(Report {
            gpu: card.name.clone(),
            arch: card.arch,
            measured: true,
            compiler: card.compiler.clone(),
            copy_bytes_per_second: Some(self.start()?.copy_rate()?),
            notes: Vec::new(),
            cases: cases.iter().map(|case| self.run_case(case, card, &bar, more)).collect::<Result<_>>()?,
        })
    }

    /// Runs one ladder on `card`.
    pub fn run_one(&self, ladder: &Ladder, card: &Card) -> Result<CaseReport> {
        prepare(&[ladder], card)?;
        self.run_case(ladder, card, &progress::bar(ladder.steps.len()), &mut |_, _| {})
    }

    /// The milliseconds of `launches` launches of each of the `steps`, which take turns in one context. They all launch.
    pub fn race(&self, ladder: &Ladder, steps: &[&str], launches: usize) -> Result<Vec<Vec<f64>>> {
        let job = |name: &&str| Ok(Job::new(ladder.step(name)?, ladder.len));
        let (mut worker, jobs) = (self.start_for(ladder)?, steps.iter().map(job).collect::<Result<Vec<_>>>()?);
        let contender = |job: &Job| Contender::Step { name: job.step.clone(), block: None };
        let mut race = || {
            for job in &jobs {
                let report = worker.run(job)?;
                ensure!(report.result() == SUCCESS, "{} gave {}", job.step, report.result());
            }
            let first = jobs.first().context("there is no step to time")?;
            worker.race(first, &jobs.iter().map(contender).collect::<Vec<_>>(), launches)
        };
        race().inspect_err(|_| worker.stop())
    }

    fn start_for(&self, ladder: &Ladder) -> Result<Worker> {
        let start = || {
            let mut worker = self.start()?;
            if !ladder.is_built_in() {
                worker.load(ladder)?;
            }
            Ok(worker)
        };
        // Another process has its libraries at other addresses.
        let again =
            |error: anyhow::Error| if error.to_string().contains(ADDRESSES_TAKEN) { start() } else { Err(error) };
        (1..MOST_STARTS).fold(start(), |worker, _| worker.or_else(again))
    }

    fn run_case(&self, case: &Ladder, card: &Card, bar: &ProgressBar, more: More<'_>) -> Result<CaseReport> {
        let (mut judge, mut steps) = (judge::of(case)?, Vec::new());
        let mut kept: Option<(Worker, &Step)> = None;
        for step in &case.steps {
            if let Some(row) = plan::left_out(step, card.arch) {
                steps.push(row);
                bar.inc(1);
                continue;
            }
            bar.set_message(crate::text::plain(&step.path()).into_owned());
            let reused = kept.take().filter(|(_, last)| can_follow(case, last, step));
            let mut worker = reused.map_or_else(|| self.start_for(case), |(worker, _)| Ok(worker))?;
            let job = Job::new(step, case.len);
            let row = run_step(&mut worker, &job, judge.as_deref_mut());
            if !row.as_ref().is_ok_and(|row| row.result() != TIMED_OUT) {
                worker.stop();
            }
            let row = row.with_context(|| format!("running {}", step.path()))?;
            if row.time_ms.is_some() {
                bar.suspend(|| more(&mut worker, &job));
                kept = Some((worker, step));
            }
            steps.push(row);
            bar.inc(1);
        }
        let notes = judge.map(|judge| judge.notes()).unwrap_or_default();
        Ok(CaseReport { notes, ..CaseReport::new(case, steps) })
    }
}

/// Whether `step` can have the context of `last`, which went well. Only a capture restores all that a kernel can reach,
/// and takes so long to load that this pays.
fn can_follow(ladder: &Ladder, last: &Step, step: &Step) -> bool {
    let limits = |step: &Step| (step.launch.stack_limit_bytes, step.launch.heap_limit_mib, step.launch.free_memory);
    ladder.own.as_ref().is_some_and(|own| own.capture.is_some()) && limits(last) == limits(step)
}

/// A built-in case is checked by the worker, and any other by `judge`.
fn run_step(worker: &mut Worker, job: &Job, judge: Option<&mut (dyn Judge + 'static)>) -> Result<StepReport> {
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
fn compare(worker: &mut Worker, job: &Job, judge: &mut dyn Judge, mut report: StepReport) -> Result<StepReport> {
    let is_first = judge.lacks_reference();
    while judge.lacks_reference() && report.correct == Some(true) {
        judge.adopt(&job.step, worker.outputs()?);
        report = StepReport { measured_reservation_bytes: report.measured_reservation_bytes, ..worker.run(job)? };
    }
    if report.correct == Some(true) {
        let outputs = worker.outputs()?;
        report.judgement = judge.judgement(&job.step, &outputs)?;
        report.mismatch = match &report.judgement {
            Some(Judgement::Differs(difference)) => Some(format!("it differs in {difference}")),
            _ => judge.mismatch(&job.step, &outputs),
        };
        let is_known = judge.is_telling() && !matches!(report.judgement, Some(Judgement::Unknown(_)));
        report.correct = if report.mismatch.is_some() { Some(false) } else { is_known.then_some(true) };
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
