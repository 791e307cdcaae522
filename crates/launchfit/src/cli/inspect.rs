//! `launchfit inspect`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use launchfit::inspect::{self, Options, Progress, Sources};
use launchfit::render::inspect::Report;
use launchfit::tools::Toolkit;
use launchfit::{Dim3, render};

use super::options::{GpuOption, KernelOption, label};
use super::output::{FindingsFormat, Format, Output};

/// No GPU takes a larger block.
const MAX_THREADS: u64 = 1024;

const EXAMPLES: &str = "\
Examples:
  nvcc -ptx -lineinfo blur.cu && launchfit inspect blur.ptx --gpu h100
  launchfit inspect libblur.so --kernel blur --gpu rtx3090
  launchfit inspect blur.ptx --caps --block 256";

/// Say where a kernel's registers and stack go, and what removing each cause would save
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// PTX, a cubin, a fatbin, or a program or library with GPU code; `-` for standard input
    file: PathBuf,
    #[command(flatten)]
    kernel: KernelOption,
    #[command(flatten)]
    gpu: GpuOption,
    /// Assemble at each register count where occupancy changes, and tabulate the results
    #[arg(long)]
    caps: bool,
    /// The block that --caps gives occupancy for [default: the best at each cap]
    #[arg(long, value_name = "X[,Y[,Z]]", requires = "caps")]
    block: Option<Dim3>,
    /// Show the machine code, with its source lines
    #[arg(long)]
    sass: bool,
    /// Stop any run of ptxas or nvdisasm that takes longer
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..),
          default_value_t = Toolkit::DEFAULT_TIME_LIMIT.as_secs())]
    time_limit: u64,
    #[command(flatten)]
    format: FindingsFormat,
}

pub fn check_block(block: Dim3) -> Result<()> {
    ensure!((1..=MAX_THREADS).contains(&block.count()), "--block must have from 1 to {MAX_THREADS} threads");
    Ok(())
}

pub fn run(args: Args) -> Result<Output> {
    args.block.map(check_block).transpose()?;
    let options = Options {
        gpu: args.gpu.gpu().cloned(),
        kernel: args.kernel.kernel,
        caps: args.caps,
        block: args.block,
        sass: args.sass,
        toolkit: Some(Toolkit::from_env().with_time_limit(Duration::from_secs(args.time_limit))),
        ..Options::default()
    };

    let input = launchfit::load::Input::open(&args.file).with_context(|| label(&args.file))?;
    // The bar draws only on a terminal.
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} runs of ptxas and nvdisasm, {elapsed}")?;
    let bar = ProgressBar::new(0).with_style(style);
    bar.enable_steady_tick(Duration::from_millis(250));
    let inspections = inspect::inspect_with_progress(&input, &options, &|progress: Progress| {
        bar.set_length(progress.planned as u64);
        bar.set_position(progress.done as u64);
    });
    bar.finish_and_clear();
    let inspections = inspections.with_context(|| label(&args.file))?;

    let report = || Report::new(&inspections, &Sources::from_disk(&inspections, &args.file));
    let output = |stdout| Output { stdout, ..Output::default() };
    Ok(match args.format.plain() {
        Some(Format::Text) => output(report().ansi()),
        Some(Format::Markdown) => output(report().markdown()),
        Some(Format::Json) => output(render::kernels_json(&inspections)).with_notes(&Report::notes(&inspections)),
        None => output(render::inspections_sarif(&inspections, &args.file.to_string_lossy()))
            .with_notes(&Report::notes(&inspections)),
    })
}
