//! Reads a command's files, with a sign of life on the terminal if that takes a while, as it does when ptxas runs.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use launchfit::Arch;
use launchfit::gate::Build;
use launchfit::read::{self, Reading};

use super::options::label;

const TICK: Duration = Duration::from_millis(250);

pub fn file(path: &Path, target: Option<Arch>) -> Result<Reading> {
    with_spinner(&[path], || read::file(path, target))?.with_context(|| label(path))
}

pub fn build(paths: &[PathBuf], target: Option<Arch>) -> Result<Build> {
    Ok(with_spinner(paths, || Build::read(paths, target))??)
}

fn with_spinner<T>(paths: &[impl AsRef<Path>], read: impl FnOnce() -> T) -> Result<T> {
    // Someone may be typing, or a compiler writing to the same terminal.
    let reads_stdin = paths.iter().any(|path| path.as_ref() == Path::new("-"));
    if reads_stdin {
        return Ok(read());
    }
    let style = ProgressStyle::with_template("{spinner} reading kernels, {elapsed}")?;
    let spinner = ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(TICK);
    Ok(read())
}
