//! Files that are written whole, or not at all.

use std::fs;
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

/// Finds out before a long run, not after it, that `path` cannot be written.
pub fn check_writable(path: &Path) -> io::Result<()> {
    draft(path).map(drop)
}

/// Replaces the file at `path`, or the one that it links to, and keeps its permissions. A pipe or a device is written
/// through.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    match draft(path)? {
        Some(mut draft) => draft.write_all(bytes).and_then(|()| draft.commit()),
        None => fs::write(path, bytes),
    }
}

/// Keeps other callers waiting until the result is dropped, so that a file can be read, changed and written as one step.
///
/// The lock is on the file's folder, since the file is replaced. Where folders cannot be locked there is none.
pub fn lock(path: &Path) -> Option<fs::File> {
    let folder = fs::File::open(target(path).ok()?.parent()?).ok()?;
    folder.lock().ok().map(|()| folder)
}

/// Where `path` leads, whether or not there is a file yet.
pub fn target(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path).or_else(|_| path::absolute(path))
}

/// On Linux a draft has no name until it is complete, so an interrupt leaves nothing behind.
fn draft(path: &Path) -> io::Result<Option<AtomicWriteFile>> {
    if path.is_dir() || path.to_string_lossy().ends_with(path::is_separator) {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    let is_special = path.exists() && !path.is_file();
    (!is_special).then(|| AtomicWriteFile::open(target(path)?)).transpose()
}
