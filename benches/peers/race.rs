//! Runs one trial: checks every contender, finds each one's best block, and times them in turn.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use launchfit::ladder::measure::{LAUNCHES, median};
use launchfit::ladder::protocol::{Contender, Job, Peer};
use launchfit::ladder::report::StepReport;
use launchfit::ladder::runner::Worker;

use crate::results::{Entry, Everyday, Race, Size};
use crate::trials::{Rival, Trial};

/// The final times are medians of this many launches.
const FINAL_LAUNCHES: usize = 3 * LAUNCHES;
/// A clock that the GPU has lowered moves in steps of about 1%, so those races take more.
const THROTTLED_LAUNCHES: usize = 16 * FINAL_LAUNCHES;
/// In a sweep, each block gets this many.
const SWEEP_LAUNCHES: usize = 7;
/// How long a race that makes the GPU lower its clock runs before it counts.
const SETTLING: Duration = Duration::from_secs(1);
/// A block that every peer takes.
const COMMON_BLOCK: u32 = 128;

pub fn run(trial: &Trial, library: &Path, free_bytes: u64) -> Result<(Race, Vec<Size>)> {
    let step = launchfit_suite::case(trial.step.0)?.step(trial.step.1)?;
    let mut job = Job::new(step, trial.len);
    job.input.pattern = trial.pattern;
    let mut worker = launchfit_suite::runner()?.start()?;
    let peer = |rival: &Rival, block: u32| Peer { library: library.to_owned(), symbol: rival.symbol.into(), block };
    let own = |block: u32| Contender::Step { name: step.name.clone(), block: Some(block) };

    let report = checked(&mut worker, &job)?;
    for rival in &trial.rivals {
        checked_peer(&mut worker, &job, &peer(rival, COMMON_BLOCK))?;
    }

    // A step that names its block takes no other.
    let named = step.launch.block.map(|_| report.block);
    let tune = |worker: &mut Worker, job: &Job| named.map_or_else(|| worker.tune(job), Ok);
    let tuned = tune(&mut worker, &job)?;
    let swept = named.map_or_else(|| sweep(&mut worker, &job, own), Ok)?;
    let (mut entries, mut checked_blocks) = (Vec::new(), BTreeSet::from([report.block]));
    for (name, block) in [("suite", report.block), ("tuned", tuned), ("swept", swept)] {
        if checked_blocks.insert(block) {
            checked(&mut worker, &Job { block: Some(block), ..job.clone() })?;
        }
        entries
            .push((own(block), Entry { name: name.into(), block: Some(block), registers: report.registers, ms: 0.0 }));
    }
    let best_block = |worker: &mut Worker, job: &Job, rival: &Rival| {
        rival.takes_block.then(|| sweep(worker, job, |block| Contender::Peer(peer(rival, block)))).transpose()
    };
    for rival in &trial.rivals {
        let block = best_block(&mut worker, &job, rival)?;
        let peer = peer(rival, block.unwrap_or(0));
        let registers = checked_peer(&mut worker, &job, &peer)?;
        entries.push((Contender::Peer(peer), Entry { name: rival.name.into(), block, registers, ms: 0.0 }));
    }
    let previous = step.from.as_ref().filter(|_| trial.rivals.len() > 1);
    if let Some(name) = previous {
        let report = checked(&mut worker, &Job { step: name.clone(), ..job.clone() })?;
        let entry = Entry { name: name.clone(), block: Some(report.block), registers: report.registers, ms: 0.0 };
        entries.push((Contender::Step { name: name.clone(), block: None }, entry));
    }
    let (contenders, mut entries): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
    let start = Instant::now();
    while trial.throttles && start.elapsed() < SETTLING {
        worker.race(&job, &contenders, LAUNCHES)?;
    }
    let launches = if trial.throttles { THROTTLED_LAUNCHES } else { FINAL_LAUNCHES };
    for (entry, times) in entries.iter_mut().zip(worker.race(&job, &contenders, launches)?) {
        entry.ms = median(times);
    }
    let previous = previous.and_then(|_| entries.pop());
    let peers = entries.split_off(3);
    let [suite, tuned, swept] = std::array::from_fn(|index| entries[index].clone());
    let moved_bytes = report.moved_bytes;
    let race = Race {
        name: trial.name.into(),
        step: step.path(),
        fingerprint: launchfit::ladder::saved::fingerprint(launchfit_suite::case(&step.case)?),
        len: trial.len,
        moved_bytes,
        suite,
        tuned,
        swept,
        names_its_block: named.is_some(),
        previous,
        peers,
    };

    let mut sizes = Vec::new();
    let bytes_per_item = moved_bytes.unwrap_or(0).div_ceil(trial.len);
    for &len in trial.lens.iter().filter(|&&len| 2 * len * bytes_per_item < free_bytes) {
        job.input.len = len;
        let peer = peer(&trial.rivals[0], best_block(&mut worker, &job, &trial.rivals[0])?.unwrap_or(0));
        checked_peer(&mut worker, &job, &peer)?;
        let block = Some(tune(&mut worker, &job)?);
        let report = checked(&mut worker, &Job { block, ..job.clone() })?;
        let times = worker.race(&job, &[own(report.block), Contender::Peer(peer)], FINAL_LAUNCHES)?;
        let [ms, peer_ms] = std::array::from_fn(|index| median(times[index].clone()));
        sizes.push(Size { name: trial.name.into(), len, moved_bytes: report.moved_bytes.unwrap_or(0), ms, peer_ms });
    }
    Ok((race, sizes))
}

pub fn everyday(track: &everyday::Track, name: &str) -> Result<Everyday> {
    let sides = track.race(name, false, FINAL_LAUNCHES)?;
    let stack_bytes = sides.each_ref().map(|side| side.stack_bytes);
    let entry = |side: everyday::Side| Entry {
        name: name.into(),
        block: Some(side.block),
        registers: Some(side.registers),
        ms: median(side.times_ms),
    };
    let [rust, cpp] = sides.map(entry);
    Ok(Everyday { name: name.into(), fingerprint: Everyday::current_fingerprint(), rust, cpp, stack_bytes })
}

fn checked(worker: &mut Worker, job: &Job) -> Result<StepReport> {
    let report = worker.run(job)?;
    if let Some(problem) = report.problem() {
        bail!("{}: {problem}", job.step);
    }
    Ok(report)
}

/// The peer's registers, if its result is right.
fn checked_peer(worker: &mut Worker, job: &Job, peer: &Peer) -> Result<Option<u32>> {
    let report = worker.run_peer(job, peer)?;
    ensure!(report.mismatch.is_none(), "{}: {}", peer.symbol, report.mismatch.unwrap_or_default());
    Ok(report.registers)
}

/// The fastest block of whole warps. A block that the contender refuses is passed over.
fn sweep(worker: &mut Worker, job: &Job, contender: impl Fn(u32) -> Contender) -> Result<u32> {
    let mut time =
        |block: u32| Some((median(worker.race(job, &[contender(block)], SWEEP_LAUNCHES).ok()?.concat()), block));
    let fastest = (32..=1024).step_by(32).filter_map(&mut time).min_by(|a, b| a.0.total_cmp(&b.0));
    Ok(fastest.context("no block launches")?.1)
}
