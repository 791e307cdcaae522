//! Reads a command's files, with a progress bar on the terminal if that takes a while.

use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use launchfit::Arch;
use launchfit::load::{Build, Request};

use super::options::Selection;

const TICK: Duration = Duration::from_millis(250);

/// The code for `target`, for `diff` and `check`.
pub fn build(paths: &[PathBuf], target: Option<Arch>, selection: &Selection) -> Result<Build> {
    Ok(load(paths, Request::of(target), selection)?.narrowed(target))
}

/// Every architecture. The files that `selection` leaves out are not read.
pub fn load(paths: &[PathBuf], request: Request<'_>, selection: &Selection) -> Result<Build> {
    let request = Request { excluded: &selection.exclude, ..request };
    // Someone may be typing, or a compiler writing to the same terminal.
    if paths.iter().any(|path| path == Path::new("-")) {
        return Ok(Build::load_with(paths, request)?);
    }
    let style = ProgressStyle::with_template("{spinner} {wide_bar} {bytes} of {total_bytes} of GPU code, {elapsed}")?;
    // How much code there is shows only once an archive is unpacked.
    let opening = ProgressStyle::with_template("{spinner} opening the input, {elapsed}")?;
    let (bar, found) = (ProgressBar::no_length().with_style(opening), Once::new());
    let bar = bar.with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(TICK);
    let progress = |found_bytes, read_bytes| {
        found.call_once(|| bar.set_style(style.clone()));
        bar.update(|state| state.set_len(state.len().unwrap_or(0) + found_bytes));
        bar.inc(read_bytes);
    };
    Ok(Build::load_with(paths, Request { progress: Some(&progress), ..request })?)
}
