//! `launchfit diff`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use launchfit::gate;
use launchfit::{Dim3, Outcome, render};

use super::input;
use super::options::GpuOption;
use super::output::{FormatOption, Output};

const EXAMPLES: &str = "\
Examples:
  launchfit diff main/libblur.so branch/libblur.so
  launchfit diff before.json blur.ptx --gpu sm_90 --block 256
  launchfit diff old/ new/ --format markdown > comment.md

The exit status is 0 whatever has changed, or 2 if something could not be compared; `launchfit check` fails on changes.";

/// Compare the kernels of two builds
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Any file that `list` reads, a directory, a baseline, or JSON saved from `list` or `run`
    old: PathBuf,
    /// The same for the new build
    new: PathBuf,
    #[command(flatten)]
    gpu: GpuOption,
    /// Compare launches and occupancy at this block [default: each kernel's best]
    #[arg(long, value_name = "X[,Y[,Z]]")]
    block: Option<Dim3>,
    #[command(flatten)]
    format: FormatOption,
}

pub fn run(args: Args) -> Result<Output> {
    let stdin = Path::new("-");
    ensure!(args.old != stdin || args.new != stdin, "only one side can be standard input");
    let old = input::build(&[args.old], args.gpu.arch())?;
    let new = input::build(&[args.new], old.target)?;
    let diff = gate::diff(&old, &new, args.block);
    let output = args.format.report(|| render::diff(&diff, args.format.length()), || render::json(&diff));
    let mut notes = [old.notes, new.notes].concat();
    notes.dedup();
    Ok(output.with_notes(&notes).with_outcome(if diff.unknown.is_empty() { Outcome::Fits } else { Outcome::Unknown }))
}
