//! Files that the command writes, with errors that name them.

use std::path::Path;

use anyhow::{Context, Result};
pub use launchfit::file::is_same;

/// Finds out before a long run, not after it, that `path` cannot be written.
pub fn check_writable(path: &Path) -> Result<()> {
    launchfit::file::check_writable(path).with_context(|| cannot_write(path))
}

/// Replaces the file at `path` whole, or not at all.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    launchfit::file::write(path, bytes).with_context(|| cannot_write(path))
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
