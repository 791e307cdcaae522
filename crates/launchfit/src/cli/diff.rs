//! `launchfit diff`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use launchfit::gate;
use launchfit::{Dim3, Outcome, render};

use super::input;
use super::options::{GpuOption, Selection};
use super::output::{FormatOption, FullOption, Output};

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
    /// Any file that `list` reads, a folder, an archive, python:PACKAGE, a baseline, or JSON saved from `list` or `run`
    old: PathBuf,
    /// The same for the new build
    new: PathBuf,
    #[command(flatten)]
    gpu: GpuOption,
    /// Compare launches and occupancy at this block [default: each kernel's best]
    #[arg(long, value_name = "X[,Y[,Z]]")]
    block: Option<Dim3>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    format: FormatOption,
    #[command(flatten)]
    full: FullOption,
}

pub fn run(args: Args) -> Result<Output> {
    let stdin = Path::new("-");
    ensure!(args.old != stdin || args.new != stdin, "only one side can be standard input");
    let mut old = input::build(&[args.old], args.gpu.arch(), &args.selection)?;
    let mut new = input::build(&[args.new], old.target, &args.selection)?;
    args.selection.apply_to_both(&mut old, &mut new)?;
    let length = args.full.length(Some(args.format.format));
    let diff = gate::diff(&old, &new, args.block);
    let output = args.format.report(|| render::diff(&diff, length), || render::json(&diff));
    let notes = args.full.notes([old.notes, new.notes].concat());
    Ok(output.with_notes(&notes).with_outcome(if diff.unknown.is_empty() { Outcome::Fits } else { Outcome::Unknown }))
}
