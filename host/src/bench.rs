//! Every step that is right, under criterion, timed by device events.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use criterion::{Criterion, SamplingMode, Throughput};
use launchfit::ladder::Ladder;
use launchfit::ladder::protocol::Card;
use launchfit::ladder::report::Report;

/// Criterion, with times that suit kernels.
pub fn criterion() -> Criterion {
    let brief = Criterion::default().sample_size(20).warm_up_time(Duration::from_millis(200));
    brief.measurement_time(Duration::from_secs(1))
}

/// The same, keeping its times as the baseline `save`, or comparing them with the baseline `compare`.
pub fn with_baseline(save: Option<&str>, compare: Option<&str>) -> Result<Criterion> {
    let home = std::env::var_os("CRITERION_HOME").map_or_else(|| "target/criterion".into(), PathBuf::from);
    std::fs::create_dir_all(&home).with_context(|| format!("cannot create {}", home.display()))?;
    let criterion = criterion().output_directory(&home).with_output_color(false);
    let name = save.or(compare).unwrap_or("base");
    let is_name = !["", ".", "..", "new", "change"].contains(&name) && !name.contains(['/', '\\']);
    ensure!(is_name, "`{name}` cannot be a baseline's name");
    if compare.is_none() {
        return Ok(criterion.save_baseline(name.to_owned()));
    }
    let mut kept = walkdir::WalkDir::new(&home).min_depth(3).max_depth(3).into_iter().flatten();
    ensure!(
        kept.any(|entry| entry.file_name() == name),
        "{} has no baseline `{name}`: make it with --save-baseline",
        home.display()
    );
    Ok(criterion.retain_baseline(name.to_owned(), false))
}

/// Runs `cases`, and also hands each step that is timed to `criterion`.
pub fn run(criterion: &mut Criterion, cases: &[&Ladder], card: &Card) -> Result<Report> {
    let report = crate::runner()?.run(cases, card, &mut |worker, job| {
        let mut group = criterion.benchmark_group(&job.case);
        group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(job.input.len));
        group.bench_function(&job.step, |bencher| {
            bencher.iter_custom(|launches| {
                let times = worker.time(job, launches as usize).expect("the step has just been timed");
                Duration::from_secs_f64(times.iter().sum::<f64>() / 1e3)
            });
        });
        group.finish();
    })?;
    criterion.final_summary();
    Ok(report)
}
