//! `launchfit list`.

use std::path::PathBuf;

use anyhow::Result;
use launchfit::load::Request;
use launchfit::{Outcome, render};

use super::input;
use super::options::{GpuOption, Selection};
use super::output::{FormatOption, FullOption, Output};

const EXAMPLES: &str = "\
Examples:
  launchfit list libblur.so --gpu rtx3090
  launchfit list blur.ptx --gpu sm_90 --kernel blur
  nvcc -Xptxas -v -c blur.cu 2>&1 | launchfit list -
  launchfit list blur.cubin --format json > before.json";

/// List the registers, stack and shared memory of every kernel in a file
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A compiler log, PTX, a cubin, a fatbin, a program, a library, a folder, an archive or python:PACKAGE; `-` for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    gpu: GpuOption,
    #[command(flatten)]
    format: FormatOption,
    #[command(flatten)]
    full: FullOption,
}

pub fn run(args: Args) -> Result<Output> {
    let gpu = args.gpu.gpu();
    let mut build = input::load(&args.files, Request::of(args.gpu.arch()), &args.selection)?;
    args.selection.apply(&mut build)?;
    gpu.inspect(|gpu| build.keep_built_for(gpu.arch()));
    let omissions = build.omissions();
    let (modules, kernels): (Vec<_>, Vec<_>) =
        build.entries.into_iter().map(|entry| (entry.module, entry.kernel)).unzip();
    let mut notes = build.notes;
    notes.extend(gpu.and_then(|gpu| render::cannot_run(&kernels, gpu.name(), gpu.arch())));
    let listing = render::Listing::new(&kernels, gpu, build.compiler.as_deref()).within(&modules).lacking(&omissions);
    let length = args.full.length(Some(args.format.format));
    let output = args.format.noted_report(|| listing.fitted(length), || render::json(&listing), &notes);
    Ok(output.with_outcome(if omissions.is_empty() { Outcome::Fits } else { Outcome::Unknown }))
}
