//! The fixed steps beside the copy rate, CUB, cuBLAS and CUDA C++, on the same data in the same run.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use clap::Parser;
use launchfit::ladder::progress;

use crate::results::Results;

mod nvcc;
mod race;
mod render;
mod results;
mod trials;

#[derive(Parser)]
struct Arguments {
    /// Run only the trials whose name contains one of these
    filters: Vec<String>,
    /// Keep the results as JSON
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    progress::show();
    let card = match launchfit_suite::runner().and_then(|runner| runner.card()) {
        Ok(card) => card,
        Err(why) => {
            eprintln!("the peers were not timed: {why:#}");
            return Ok(());
        }
    };
    let mut trials = trials::all();
    let is_wanted =
        |name: &str| arguments.filters.is_empty() || arguments.filters.iter().any(|part| name.contains(part));
    let with_cublas = nvcc::has_cublas();
    if !with_cublas {
        eprintln!("the matrix products were not raced: nvcc does not find cuBLAS");
    }
    trials.retain(|trial| is_wanted(trial.name) && (with_cublas || !trial.needs_cublas()));
    trials.retain(|trial| {
        let step = launchfit_suite::case(trial.step.0).and_then(|case| case.step(trial.step.1));
        let needs = step.ok().and_then(|step| step.needs(card.arch));
        needs.inspect(|arch| eprintln!("{} was not raced: it needs {arch}", trial.name)).is_none()
    });
    let kernels: Vec<&str> =
        everyday::KERNELS.into_iter().filter(|name| is_wanted(&format!("everyday {name}"))).collect();
    let bar = progress::bar(trials.len() + kernels.len());
    bar.set_message("nvcc");
    let dir = tempfile::tempdir()?;
    let library = if trials.is_empty() { PathBuf::new() } else { nvcc::build(dir.path(), card.arch, with_cublas)? };

    let mut results = Results {
        schema: 1,
        card,
        driver: driver(),
        nvcc: nvcc::version()?,
        copy_bytes_per_second: launchfit_suite::runner()?.start()?.copy_rate()?,
        races: Vec::new(),
        sizes: Vec::new(),
        everyday: Vec::new(),
    };
    // A run that is cut short keeps what it has measured.
    let keep = |results: &Results| {
        bar.inc(1);
        arguments
            .save
            .iter()
            .try_for_each(|path| save(results, path).with_context(|| format!("cannot write {}", path.display())))
    };
    for trial in &trials {
        bar.set_message(trial.name);
        let (race, sizes) = race::run(trial, &library, results.card.free_bytes).context(trial.name)?;
        results.races.push(race);
        results.sizes.extend(sizes);
        keep(&results)?;
    }
    if !kernels.is_empty() {
        let track = everyday::Track::new(everyday::Rival::Cpp)?;
        for name in kernels {
            bar.set_message(name);
            results.everyday.push(race::everyday(&track, name)?);
            keep(&results)?;
        }
    }
    drop(bar);
    anstream::print!("{}", render::results(&results).ansi());
    Ok(())
}

fn save(results: &Results, path: &Path) -> Result<()> {
    let partial = path.with_extension("partial");
    fs::write(&partial, serde_json::to_string_pretty(results)? + "\n")?;
    Ok(fs::rename(partial, path)?)
}

fn driver() -> Option<String> {
    let output =
        Command::new("nvidia-smi").args(["--query-gpu=driver_version", "--format=csv,noheader"]).output().ok()?;
    String::from_utf8(output.stdout).ok().filter(|_| output.status.success())?.lines().next().map(str::to_owned)
}
