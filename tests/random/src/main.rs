//! Compiles random kernels in safe Rust, and compares what they give on the GPU with what they give on the CPU.

mod batch;
mod data;
mod forms;
mod generate;
mod gpu;
mod indexing;
mod judge;
mod program;
mod shrink;
mod types;
mod workshop;

use std::mem::discriminant;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};

use crate::forms::Family;
use crate::judge::{Failure, Judge, Runner};
use crate::program::Program;

/// Compares random kernels on the GPU with the same code on the CPU.
///
/// It exits with 1 if a kernel fails, and with 2 if they could not be checked.
#[derive(Parser)]
struct Arguments {
    /// The kind of kernel
    #[arg(long, value_enum, default_value_t = Family::General, global = true)]
    family: Family,
    /// How many kernels to try
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..))]
    count: u32,
    /// The seed of the first, from which the others count up
    #[arg(long, default_value_t = 0)]
    seed: u32,
    /// Also make the machine code with this ptxas, and not only with the driver
    #[arg(long, value_name = "PROGRAM", global = true)]
    ptxas: Vec<PathBuf>,
    /// The architecture that the PTX is for
    #[arg(long, default_value = "sm_75")]
    arch: String,
    /// How many of the failing kernels to shrink
    #[arg(long, value_name = "COUNT", default_value_t = 1)]
    shrink: usize,
    /// Use no GPU: compile the kernels, and assemble them with each --ptxas
    #[arg(long)]
    no_run: bool,
    /// Use a GPU elsewhere: this program gets a folder, and prints what `run` prints for it
    #[arg(long, value_name = "PROGRAM", conflicts_with = "no_run")]
    runner: Option<PathBuf>,
    /// Where to build [default: target/random-kernels]
    #[arg(long)]
    dir: Option<PathBuf>,
    #[command(subcommand)]
    command: Option<Part>,
}

#[derive(Subcommand)]
enum Part {
    /// Run a folder of compiled kernels, and print each failure as a line of JSON. This needs no Rust
    Run { folder: PathBuf },
    /// Print the kernel of a seed
    Show { seed: u64 },
    #[command(hide = true)]
    Child { batch: PathBuf, skipped: usize },
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let passed = match &arguments.command {
        None => check(arguments),
        Some(part) => run_part(part, arguments.family, &arguments.ptxas).map(|()| true),
    };
    ExitCode::from(passed.inspect_err(|why| eprintln!("error: {why:#}")).map_or(2, |passed| u8::from(!passed)))
}

fn run_part(part: &Part, family: Family, assemblers: &[PathBuf]) -> Result<()> {
    match part {
        Part::Run { folder } => {
            _ = gpu::run_all(folder, assemblers, |finding| println!("{}", serde_json::json!(finding)))?
        }
        Part::Show { seed } => print!("{}", generate::program(family, *seed).kernel("k")),
        Part::Child { batch, skipped } => gpu::child(batch, assemblers, *skipped)?,
    }
    Ok(())
}

fn check(arguments: Arguments) -> Result<bool> {
    let runner = match arguments.runner {
        Some(program) => Runner::Program(program),
        None if arguments.no_run => Runner::None,
        None => {
            cust::init(cust::CudaFlags::empty()).context("there is no GPU: use --no-run or --runner")?;
            Runner::Gpu
        }
    };
    let dir =
        arguments.dir.unwrap_or_else(|| Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/random-kernels"));
    let judge = Judge {
        dir: std::path::absolute(dir)?,
        arch: arguments.arch,
        assemblers: arguments.ptxas,
        runner,
        reach: Default::default(),
    };
    let seeds = (0..arguments.count).map(|index| u64::from(arguments.seed) + u64::from(index));
    let programs: Vec<Program> = seeds.map(|seed| generate::program(arguments.family, seed)).collect();

    let mut failures = judge.failures(&programs)?;
    failures.iter().for_each(show);
    failures.dedup_by_key(|failure| failure.position);
    let verb = match (arguments.no_run, arguments.family) {
        (false, _) => "ran",
        (true, Family::General) => "were built and not run",
        (true, Family::Indexing) => "ran only on the CPU",
    };
    if arguments.family == Family::Indexing {
        println!("{}", judge.reach.lock().expect("no thread panics"));
    }
    println!("{} kernels {verb}, and {} failed", programs.len(), failures.len());

    for first in failures.iter().take(arguments.shrink) {
        let mut latest = None;
        let small = shrink::shrink(programs[first.position].clone(), |candidates| {
            let is_alike = |other: &Failure| discriminant(&other.finding.fault) == discriminant(&first.finding.fault);
            let found = judge.failures(candidates)?.into_iter().find(is_alike);
            Ok(found.map(|failure| latest.insert(failure).position))
        })?;
        println!("\n{}", small.kernel("k"));
        show(latest.as_ref().unwrap_or(first));
    }
    Ok(failures.is_empty())
}

fn show(failure: &Failure) {
    println!("{}{}", failure.finding, failure.difference.as_ref().map(|it| format!(": {it}")).unwrap_or_default());
}
