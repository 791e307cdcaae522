//! Files that are written whole, or not at all.

use std::fs;
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};

use atomic_write_file::{AtomicWriteFile, OpenOptions};

/// Finds out before a long run, not after it, that `path` cannot be written.
pub fn check_writable(path: &Path) -> io::Result<()> {
    draft(path).map(drop)
}

/// A file that replaces the one at `path` when it is committed, and that only its owner can read from its first byte on.
#[cfg(feature = "ladders")]
pub(crate) fn private_draft(path: &Path) -> io::Result<AtomicWriteFile> {
    let mut options = AtomicWriteFile::options();
    #[cfg(unix)]
    {
        use std::os::unix::fs::OpenOptionsExt;
        atomic_write_file::unix::OpenOptionsExt::preserve_mode(options.mode(0o600), false);
    }
    draft_with(path, &options)?.ok_or_else(|| io::Error::other("it is not a regular file"))
}

/// Replaces the file at `path`, or the one that it links to, and keeps its permissions. A pipe or a device is written
/// through, and a read-only file is an error.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    match draft(path)? {
        Some(mut draft) => draft.write_all(bytes).and_then(|()| draft.commit()),
        None => fs::write(path, bytes),
    }
}

/// Whether `path` is a pipe or a device, which takes what is written and cannot have it replaced.
#[doc(hidden)]
pub fn is_written_through(path: &Path) -> bool {
    path.metadata().is_ok_and(|old| !old.is_file() && !old.is_dir())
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
    /// As many as Linux follows.
    const MOST_LINKS: usize = 40;
    let mut path = path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { return fs::canonicalize(path) };
        let Ok(folder) = fs::canonicalize(folder) else { return Ok(path) };
        match fs::read_link(&path) {
            Ok(next) => path = folder.join(next),
            Err(_) => return Ok(folder.join(name)),
        }
    }
    Err(io::Error::other("its links lead in a circle"))
}

/// Whether two paths lead to one place, whether or not there is a file yet.
pub fn is_same(one: &Path, other: &Path) -> bool {
    target(one).is_ok_and(|one| target(other).is_ok_and(|other| one == other))
}

/// On Linux a draft has no name until it is complete, so an interrupt leaves nothing behind.
fn draft(path: &Path) -> io::Result<Option<AtomicWriteFile>> {
    draft_with(path, &AtomicWriteFile::options())
}

fn draft_with(path: &Path, options: &OpenOptions) -> io::Result<Option<AtomicWriteFile>> {
    if path.is_dir() || path.to_string_lossy().ends_with(path::is_separator) {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    match path.metadata() {
        Ok(_) if is_written_through(path) => return Ok(None),
        Ok(old) if old.permissions().readonly() => {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
        }
        // Replacing a file takes only the right to write to its folder, so its own is tested here.
        Ok(_) => drop(fs::File::options().write(true).open(path)?),
        Err(_) => {}
    }
    options.open(target(path)?).map(Some)
}
