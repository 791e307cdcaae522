//! Reads a command's files, with a sign of life on the terminal if that takes a while, as it does when ptxas runs.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use launchfit::Arch;
use launchfit::load::Build;

const TICK: Duration = Duration::from_millis(250);

/// Every architecture, for `list`.
pub fn whole(path: &Path, target: Option<Arch>) -> Result<Build> {
    Ok(with_spinner(&[path], || Build::load(&[path.to_owned()], target))??)
}

/// What may be only a message, for `explain` and `budget`.
pub fn message(path: &Path, target: Option<Arch>) -> Result<Build> {
    Ok(with_spinner(&[path], || Build::load_message(path, target))??)
}

/// The code for `target`, for `diff` and `check`.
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
