//! Temporary folders and child processes that an interrupt does not leave behind.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io};

/// The folders that exist. The thread that handles an interrupt never lets go of this, so no other makes one more.
static FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn folders() -> MutexGuard<'static, Vec<PathBuf>> {
    FOLDERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A folder that is removed when this is dropped, or at an interrupt. Links in it are not followed.
#[derive(Debug)]
pub struct Folder(PathBuf);

impl Folder {
    /// A new one, among the system's temporary files. Only its owner can read it, as it may hold a user's source or data.
    pub fn new() -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        Self::made(|| Ok(builder.tempdir()?.keep()))
    }

    /// Makes the folder at `path`. The result's path has no links in it.
    pub fn at(path: &Path) -> io::Result<Self> {
        Self::made(|| fs::create_dir_all(path).and_then(|()| path.canonicalize()))
    }

    fn made(make: impl FnOnce() -> io::Result<PathBuf>) -> io::Result<Self> {
        let mut folders = folders();
        let path = make()?;
        folders.push(path.clone());
        Ok(Self(path))
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
        folders().retain(|path| *path != self.0);
    }
}

/// Runs `work`. On Linux, a signal that ends this process then first ends its descendants and removes every [`Folder`].
///
/// Signals belong to the whole process, so this is for a program's `main`.
pub fn guarded<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_os = "linux")]
    linux::listen();
    let result = work();
    // Work fails when its children are ended. That must not end the process before the folders are gone.
    drop(folders());
    result
}

#[cfg(target_os = "linux")]
mod linux {
    use std::{fs, mem, ptr, thread};

    use libc::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, c_int, pid_t};

    pub fn listen() {
        let signals = [SIGINT, SIGTERM, SIGHUP, SIGQUIT].into_iter().filter(|&signal| !is_ignored(signal));
        let Ok(mut signals) = signal_hook::iterator::Signals::new(signals) else { return };
        thread::spawn(move || {
            let Some(signal) = signals.forever().next() else { return };
            let folders = super::folders();
            end_descendants();
            for folder in folders.iter() {
                // Another thread may still be filling it.
                let _ = (0..100).find(|_| fs::remove_dir_all(folder).is_ok() || !folder.exists());
            }
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        });
    }

    /// As `nohup` leaves a hangup.
    fn is_ignored(signal: c_int) -> bool {
        // SAFETY: `sigaction` is plain data, and with no new action the call only reads the old one.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut action);
            action.sa_sigaction == libc::SIG_IGN
        }
    }

    /// Ends one generation after another: a subreaper is given the orphans of its children.
    fn end_descendants() {
        // SAFETY: the call takes only numbers.
        unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1 as libc::c_ulong) };
        while let children @ [_, ..] = &children()[..] {
            for &child in children {
                // SAFETY: neither call is given memory to touch.
                unsafe {
                    libc::kill(child, libc::SIGKILL);
                    libc::waitpid(child, ptr::null_mut(), 0);
                }
            }
        }
    }

    fn children() -> Vec<pid_t> {
        let child = |entry: fs::DirEntry| {
            let id = entry.file_name().to_str()?.parse().ok()?;
            // The parent is the second field after the program's name, which is in brackets and may hold anything.
            let status = fs::read(entry.path().join("stat")).ok()?;
            let fields = str::from_utf8(status.rsplit(|&byte| byte == b')').next()?).ok()?;
            (fields.split_whitespace().nth(1)?.parse() == Ok(std::process::id())).then_some(id)
        };
        fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(child).collect()
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    #[test]
    fn a_folder_is_private() {
        assert_eq!(super::Folder::new().unwrap().path().metadata().unwrap().permissions().mode() & 0o777, 0o700);
    }
}
