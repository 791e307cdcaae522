//! `launchfit list`.

use std::path::PathBuf;

use anyhow::Result;
use launchfit::render;

use super::input;
use super::options::{GpuOption, KernelOption};
use super::output::{FormatOption, Output};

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
    /// A compiler log, PTX, a cubin, a fatbin, or a program or library with GPU code; `-` for standard input
    file: PathBuf,
    #[command(flatten)]
    kernel: KernelOption,
    #[command(flatten)]
    gpu: GpuOption,
    #[command(flatten)]
    format: FormatOption,
}

pub fn run(args: Args) -> Result<Output> {
    let gpu = args.gpu.gpu();
    let build = input::whole(&args.file, args.gpu.arch())?;
    let mut notes = build.notes;
    let mut kernels = args.kernel.select(build.entries.into_iter().map(|entry| entry.kernel).collect())?;
    if let Some(gpu) = gpu {
        kernels = launchfit::built_for(kernels, gpu.arch());
        notes.extend(render::cannot_run(&kernels, gpu.name(), gpu.arch()));
    }
    let listing = render::Listing::new(&kernels, gpu, build.compiler.as_deref()).lacking(&build.unknown);
    Ok((args.format).noted_report(|| listing.document(), || render::json(&listing), &notes))
}
