//! The private folder that holds the library, its socket and its counters while the program runs.

use std::ffi::CString;
use std::fs::{self, File, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::{env, io, mem};

use anyhow::{Context, anyhow, ensure};
use launchfit_watch::{
    CAPTURE_SOCKET_FILE, COUNTERS, COUNTERS_FILE, EVERY_LAUNCH_FILE, LIBRARY, PREFIX_LINK, SKIP_FILE, SOCKET_FILE,
    installed,
};
use tempfile::TempDir;

const LIBRARY_FILE: &str = "liblaunchfit_watch.so";

/// A folder that only its user can enter. Dropping it removes it.
pub struct Folder {
    folder: TempDir,
    pub listener: UnixListener,
    /// Where launches are offered, if one is to be captured.
    pub offers: Option<UnixListener>,
    pub counters: File,
}

impl Folder {
    /// Unpacks the library in the first place that can run code and has a path short enough for a socket. `skip` is
    /// given if a launch is to be captured.
    pub fn create(every_launch: bool, skip: Option<u64>) -> anyhow::Result<Self> {
        let places = [
            Some(env::temp_dir()),
            env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from),
            Some(PathBuf::from("/tmp")),
            env::home_dir(),
        ];
        let mut problems = Vec::new();
        for place in places.into_iter().flatten() {
            match Self::create_in(&place, every_launch, skip) {
                Ok(folder) => return Ok(folder),
                Err(error) => problems.push(format!("{}: {error:#}", place.display())),
            }
        }
        Err(anyhow!("no folder can hold the watching library ({}); set TMPDIR", problems.join("; ")))
    }

    fn create_in(place: &Path, every_launch: bool, skip: Option<u64>) -> anyhow::Result<Self> {
        let place = place.canonicalize()?;
        let mode = place.metadata()?.permissions().mode();
        let (others_write, sticky) = (mode & 0o022 != 0, mode & 0o1000 != 0);
        ensure!(!others_write || sticky, "other users could replace a folder in it");
        ensure!(allows_code(&place)?, "it is mounted noexec");

        let folder = tempfile::Builder::new()
            .prefix("launchfit-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(place)?;
        let file = |name| folder.path().join(name);
        let listener = UnixListener::bind(file(SOCKET_FILE)).context("no socket")?;
        let offers = skip.map(|_| UnixListener::bind(file(CAPTURE_SOCKET_FILE))).transpose().context("no socket")?;
        fs::write(file(LIBRARY_FILE), LIBRARY)?;
        // Real zeros, not a hole: on a full disk, a first write to a mapped hole would kill the program.
        fs::write(file(COUNTERS_FILE), vec![0; COUNTERS * size_of::<u64>()])?;
        let counters = File::open(file(COUNTERS_FILE))?;
        if let Some(prefix) = installed::own_prefix() {
            symlink(prefix, file(PREFIX_LINK))?;
        }
        if let Some(skip) = skip {
            fs::write(file(SKIP_FILE), skip.to_string())?;
        }
        if every_launch {
            File::create(file(EVERY_LAUNCH_FILE))?;
        }
        Ok(Self { folder, listener, offers, counters })
    }

    pub fn library(&self) -> PathBuf {
        self.folder.path().join(LIBRARY_FILE)
    }
}

fn allows_code(folder: &Path) -> io::Result<bool> {
    let path = CString::new(folder.as_os_str().as_bytes())?;
    // SAFETY: `statvfs` is plain numbers, for which zero is valid, and the call gets a C string and a place to write.
    unsafe {
        let mut facts: libc::statvfs = mem::zeroed();
        match libc::statvfs(path.as_ptr(), &mut facts) {
            0 => Ok(facts.f_flag & libc::ST_NOEXEC == 0),
            _ => Err(io::Error::last_os_error()),
        }
    }
}
