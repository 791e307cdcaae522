//! Remembers what each module was compiled from, so that an unchanged one costs no run of Cargo.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::Error;
use crate::cargo::Sources;

/// One module's place in the folder that all modules share. It holds the lock of its variant, which is a profile and an
/// architecture. Only builds of one variant share bitcode, so none is written while another build lowers it.
pub(crate) struct Cache {
    /// The target directory of the inner Cargo.
    pub dir: PathBuf,
    pub ptx_path: PathBuf,
    record_path: PathBuf,
    opened: SystemTime,
    _lock: File,
}

impl Cache {
    /// The folder is at the top of the outer target directory, so that `check`, `test` and `--release` share it.
    pub(crate) fn open(out_dir: &Path, variant: &str, settings: impl Hash) -> Result<Self, Error> {
        let dir = target_dir(out_dir).unwrap_or(out_dir).join("launchfit-build");
        let modules = dir.join("modules");
        fs::create_dir_all(&modules).map_err(Error::io("create", &modules))?;
        let lock = lock(&dir.join(format!("{variant}.lock")))?;
        let module = modules.join(format!("{:016x}", hash((env!("CARGO_PKG_VERSION"), settings))));
        Ok(Self {
            dir,
            ptx_path: module.with_extension("ptx"),
            record_path: module.with_extension("json"),
            opened: SystemTime::now(),
            _lock: lock,
        })
    }

    /// What the module was compiled from, if it is there and none of it has changed.
    pub(crate) fn unchanged(&self) -> Option<Sources> {
        let (sources, hashes): (Sources, u64) = serde_json::from_slice(&fs::read(&self.record_path).ok()?).ok()?;
        (self.ptx_path.is_file() && hash_sources(&sources) == hashes).then_some(sources)
    }

    /// If the build that follows is cut short, no record vouches for what it leaves.
    pub(crate) fn forget(&self) {
        let _ = fs::remove_file(&self.record_path);
    }

    /// Notes what the module was just compiled from.
    pub(crate) fn record(&self, sources: &Sources) -> Result<(), Error> {
        let hashes = hash_sources(sources);
        // The compiler may not have seen a file that was saved while it ran, so next time Cargo decides.
        let is_new = |path: &PathBuf| path.metadata().and_then(|file| file.modified()).is_ok_and(|at| at > self.opened);
        if sources.files.iter().any(is_new) {
            return Ok(());
        }
        // A path that is not UTF-8 leaves an empty record, and Cargo is asked every time.
        let json = serde_json::to_vec(&(sources, hashes)).unwrap_or_default();
        fs::write(&self.record_path, json).map_err(Error::io("write", &self.record_path))
    }
}

/// Waits until no other thread or process holds this lock, and holds it until the file is dropped.
pub(crate) fn lock(path: &Path) -> Result<File, Error> {
    let file = File::create(path).map_err(Error::io("create", path))?;
    file.lock().map_err(Error::io("lock", path))?;
    Ok(file)
}

/// Cargo writes `.rustc_info.json` only as it ends, so a first build knows the place by the lock in its profile's folder.
pub(crate) fn target_dir(out_dir: &Path) -> Option<&Path> {
    out_dir.ancestors().find_map(|dir| {
        if dir.join(".cargo-lock").is_file() {
            dir.parent()
        } else {
            dir.join(".rustc_info.json").is_file().then_some(dir)
        }
    })
}

pub(crate) fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn hash_sources(sources: &Sources) -> u64 {
    let files: Vec<_> = sources.files.iter().map(|path| fs::read(path).ok().map(hash)).collect();
    hash((files, sources.variables.iter().map(std::env::var_os).collect::<Vec<_>>()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_saved_during_the_build_is_not_recorded_as_compiled() {
        let dir = tempfile::tempdir().unwrap();
        let sources = Sources { files: vec![dir.path().join("lib.rs")], ..Sources::default() };
        let source = File::create(&sources.files[0]).unwrap();
        let cache = Cache::open(dir.path(), "release-sm_75", ()).unwrap();
        File::create(&cache.ptx_path).unwrap();
        let second = std::time::Duration::from_secs(1);
        for (saved, recorded) in [(cache.opened - second, true), (cache.opened + second, false)] {
            source.set_modified(saved).unwrap();
            cache.forget();
            cache.record(&sources).unwrap();
            assert_eq!(cache.unchanged().is_some(), recorded);
        }
    }

    #[test]
    fn a_first_build_finds_the_target_directory() {
        let target = tempfile::tempdir().unwrap();
        let out_dir = target.path().join("debug/build/app-0123/out");
        fs::create_dir_all(&out_dir).unwrap();
        fs::write(target.path().join("debug/.cargo-lock"), "").unwrap();
        assert_eq!(target_dir(&out_dir), Some(target.path()));
    }
}
