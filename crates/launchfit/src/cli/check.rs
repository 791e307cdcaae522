//! `launchfit check`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use launchfit::gate::{self, Build, Tolerance};
use launchfit::{Dim3, Outcome, ParseUnitError, file, render};

use super::input;
use super::options::{GpuOption, label};
use super::output::{FormatOption, Output};

const EXAMPLES: &str = "\
Examples:
  launchfit check libblur.so --baseline launchfit.json --update --block blur=32x32
  launchfit check libblur.so --baseline launchfit.json
  launchfit check ptx/ --baseline launchfit.json --gpu sm_90 --tolerance registers=4,stack=10%

Exit status: 0 it passes, 1 something grew, is refused or has gone missing, 2 bad usage or input, or it cannot be checked.";

/// Fail if a kernel needs more than a baseline says, or a declared block no longer launches
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Files that `list` reads, or directories of .ptx, .cubin and .fatbin files
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The baseline, to keep under version control
    #[arg(long, value_name = "FILE")]
    baseline: PathBuf,
    /// Make this build the baseline, unless a declared block does not launch
    #[arg(long)]
    update: bool,
    /// A block that must launch, for one kernel or module or for all; replaces the baseline's. Can be repeated
    #[arg(long, value_name = "[NAME=]X[,Y[,Z]]", value_parser = declaration)]
    block: Vec<(Option<String>, Dim3)>,
    /// Growth that passes: `5%`, or `registers=4,stack=64,spills=10%,shared=1KiB` [default: none]
    #[arg(long, value_name = "GROWTH")]
    tolerance: Option<Tolerance>,
    #[command(flatten)]
    gpu: GpuOption,
    #[command(flatten)]
    format: FormatOption,
}

fn declaration(text: &str) -> Result<(Option<String>, Dim3), ParseUnitError> {
    match text.rsplit_once('=') {
        Some((name, block)) => Ok((Some(name.to_owned()), block.parse()?)),
        None => Ok((None, text.parse()?)),
    }
}

pub fn run(args: Args) -> Result<Output> {
    ensure!(args.baseline != Path::new("-"), "the baseline must be a file, not standard input");
    let name = label(&args.baseline);
    let _lock = args.update.then(|| file::lock(&args.baseline));
    let is_new = args.baseline.metadata().map_or(true, |file| file.is_file() && file.len() == 0);
    ensure!(args.update || !is_new, "there is no baseline in {name}; --update writes one");
    // Reading it first keeps --update from overwriting a newer format, or some other file.
    let baseline = if is_new { Build::default() } else { Build::read_baseline(&args.baseline)? };
    let mut build = input::build(&args.files, args.gpu.arch().or(baseline.target))?;
    ensure!(!build.entries.is_empty(), "the input has no kernels");
    build.declare_all(&args.block.iter().map(|(name, block)| (name.as_deref(), *block)).collect::<Vec<_>>())?;
    let check = gate::check(&baseline, &build, &args.tolerance.unwrap_or_default())?;

    let updated = args.update.then_some(check.refusals.is_empty());
    if updated == Some(true) {
        build.inherit(&baseline);
        build.write_baseline(&args.baseline)?;
    }
    let length = args.format.length();
    let document = || match updated {
        None => render::check(&check, length),
        Some(_) => render::update(&name, &baseline, &build, &check, length),
    };
    let output = args.format.report(document, || render::check_json(&check, updated));
    let outcome = if updated.unwrap_or(check.passed()) { Outcome::Fits } else { Outcome::Refused };
    Ok(output.with_notes(&[baseline.notes, build.notes].concat()).with_outcome(outcome))
}
