//! `launchfit check`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use launchfit::gate::{self, Ceilings, Tolerance};
use launchfit::load::Build;
use launchfit::{Dim3, Outcome, file, render};

use super::input;
use super::options::{GpuOption, Selection, declaration, label};
use super::output::{FindingsFormat, FullOption, Output};

const EXAMPLES: &str = "\
Examples:
  launchfit check libblur.so --baseline launchfit.json --update --block blur=32x32
  launchfit check libblur.so --baseline launchfit.json
  launchfit check ptx/ --baseline launchfit.json --gpu sm_90 --tolerance registers=4,stack=10%
  launchfit check dist/*.whl --baseline launchfit.json --fail-on launch --exclude cub
  launchfit check blur.ptx --limit registers=64,spills=0

Exit status: 0 it passes, 1 something grew, is refused or has gone missing, 2 bad usage or input, or it cannot be checked.";

/// Fail if a kernel needs more than a baseline says, or a declared block no longer launches
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Files that `list` reads, folders, wheels and other archives, or python:PACKAGE
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The baseline, to keep under version control
    #[arg(long, value_name = "FILE", required_unless_present = "limit")]
    baseline: Option<PathBuf>,
    /// Make this build the baseline, unless a declared block does not launch
    #[arg(long, requires = "baseline")]
    update: bool,
    /// A block that must launch, for a kernel, a template, a pattern or a file, or for all; with --update it replaces the baseline's. Can be repeated
    #[arg(long, value_name = "[NAME=]X[,Y[,Z]]", value_parser = declaration)]
    block: Vec<(Option<String>, Dim3)>,
    /// Growth that passes: `5%`, or `registers=4,stack=64,spills=10%,shared=1KiB` [default: none]
    #[arg(long, value_name = "GROWTH")]
    tolerance: Option<Tolerance>,
    /// The growth that fails
    #[arg(long, value_enum, default_value = "growth")]
    fail_on: FailOn,
    /// The most that any kernel may need, with or without a baseline: `registers=64,spills=0`
    #[arg(long, value_name = "AMOUNTS")]
    limit: Option<Ceilings>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    gpu: GpuOption,
    #[command(flatten)]
    format: FindingsFormat,
    #[command(flatten)]
    full: FullOption,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum FailOn {
    /// Any that is past the tolerance
    Growth,
    /// Only what also takes a block size away
    Launch,
}

fn read_baseline(path: &Path, update: bool) -> Result<Build> {
    ensure!(path != Path::new("-"), "the baseline must be a file, not standard input");
    let is_new = path.metadata().map_or(true, |file| file.is_file() && file.len() == 0);
    ensure!(update || !is_new, "there is no baseline in {}; --update writes one", label(path));
    // Reading it first keeps --update from overwriting a newer format, or some other file.
    Ok(if is_new { Build::default() } else { Build::read_baseline(path)? })
}

pub fn run(args: Args) -> Result<Output> {
    ensure!(!args.update || args.format.plain().is_some(), "--update has no findings to write as SARIF");
    let to_update = args.baseline.as_deref().filter(|_| args.update);
    if let Some(path) = to_update.filter(|path| args.files.iter().any(|input| file::is_same(input, path))) {
        bail!("{} is an input: write the baseline to another file", label(path));
    }
    let _lock = to_update.map(file::lock);
    let baseline = args.baseline.as_deref().map(|path| read_baseline(path, args.update)).transpose()?;
    let target = args.gpu.arch().or(baseline.as_ref().and_then(|baseline| baseline.target));
    let mut build = input::build(&args.files, target, &args.selection)?;
    build.gpu = args.gpu.gpu().cloned();
    let mut baseline = baseline.unwrap_or_else(|| build.clone());
    // An update shows what a selection drops from the baseline.
    match to_update {
        Some(_) => args.selection.apply(&mut build)?,
        None => args.selection.apply_to_both(&mut baseline, &mut build)?,
    }
    ensure!(!build.entries.is_empty(), "the input has no kernels");
    // Only an update takes a declared block away.
    if to_update.is_none() && !args.block.is_empty() {
        build.inherit(&baseline);
    }
    build.declare_all(&args.block.iter().map(|(name, block)| (name.as_deref(), *block)).collect::<Vec<_>>())?;
    let mut tolerance = args.tolerance.unwrap_or_default();
    if args.fail_on == FailOn::Launch {
        tolerance = tolerance.unless_a_launch_changes();
    }
    let mut check = gate::check(&baseline, &build, &tolerance)?;
    if build.failures.is_empty() {
        check.over_limit = args.limit.unwrap_or_default().excesses(&build)?;
    }

    let updated = args.update.then_some(check.refusals.is_empty() && check.over_limit.is_empty());
    if let Some(path) = to_update.filter(|_| updated == Some(true)) {
        build.inherit(&baseline);
        build.write_baseline(path)?;
    }
    let length = args.full.length(args.format.plain());
    let document = || match to_update {
        Some(path) => render::update(&label(path), &baseline, &build, &check, length),
        None if args.baseline.is_none() => render::limits(&check, length),
        None => render::check(&check, length),
    };
    let sarif = || render::check_sarif(&check, &args.files[0].to_string_lossy());
    let output = args.format.report(document, || render::check_json(&check, updated), sarif);
    let outcome =
        updated.map_or(check.outcome(), |is_written| if is_written { Outcome::Fits } else { Outcome::Refused });
    Ok(output.with_notes(&args.full.notes([baseline.notes, build.notes].concat())).with_outcome(outcome))
}
