//! Slow answers, kept in `launchfit` under the user's cache folder.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs, io};

use walkdir::WalkDir;

/// The most that each kind of answer takes. Past it, those that have gone unused the longest are removed.
const MAX_BYTES: u64 = 256 << 20;
/// The same for the folders in which Rust is built. Cargo never removes what it has built.
const MAX_BUILD_BYTES: u64 = 2 << 30;

/// Where answers of this kind are kept, if the user has a place for them.
pub fn folder(kind: &str) -> Option<PathBuf> {
    let named = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(named.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("launchfit").join(kind))
}

fn path(kind: &str, key: impl Hash) -> Option<PathBuf> {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    Some(folder(kind)?.join(format!("{:016x}", hasher.finish())))
}

/// The folder in which `core` and the dependencies of the Rust that `key` names stay compiled.
pub fn build_folder(key: impl Hash) -> io::Result<PathBuf> {
    let path =
        path("rust", key).ok_or_else(|| io::Error::other("there is no folder to build in: set XDG_CACHE_HOME"))?;
    let failed = |error| io::Error::other(format!("cannot build in {} (set XDG_CACHE_HOME): {error}", path.display()));
    fs::create_dir_all(&path).map_err(failed)?;
    touch(&path);
    trim(&path.with_file_name(""), MAX_BUILD_BYTES);
    fs::create_dir_all(&path).map_err(failed)?;
    Ok(path)
}

fn touch(path: &Path) {
    let _ = fs::File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
}

/// The place of one answer. A cache that cannot be read or written costs only time.
pub struct Entry(Option<PathBuf>);

impl Entry {
    /// `kind` names its folder, and `key` is everything that the answer depends on.
    pub fn new(kind: &str, key: impl Hash) -> Self {
        Self(path(kind, key))
    }

    /// The answer, unless it is missing or damaged. A file is the answer and then its checksum.
    pub fn read(&self) -> Option<Vec<u8>> {
        let path = self.0.as_ref()?;
        let bytes = fs::read(path).ok()?;
        let (answer, _) = bytes.split_last_chunk().filter(|(answer, sum)| **sum == checksum(path, answer))?;
        touch(path);
        Some(answer.to_vec())
    }

    /// Keeps the answer.
    pub fn write(&self, answer: &[u8]) {
        let Some((path, folder)) = self.0.as_ref().and_then(|path| Some((path, path.parent()?))) else { return };
        let _ = fs::create_dir_all(folder);
        let _ = crate::file::write(path, &[answer, &checksum(path, answer)].concat());
        trim(folder, MAX_BYTES);
    }
}

/// It covers the name, so that no file passes for the answer to another question.
fn checksum(path: &Path, answer: &[u8]) -> [u8; 8] {
    let mut hasher = DefaultHasher::new();
    (path.file_name(), answer).hash(&mut hasher);
    hasher.finish().to_le_bytes()
}

fn trim(folder: &Path, max_bytes: u64) {
    let describe = |entry: fs::DirEntry| {
        let files = WalkDir::new(entry.path()).into_iter().flatten().filter_map(|file| file.metadata().ok());
        Some((entry.metadata().ok()?.modified().ok()?, files.map(|file| file.len()).sum::<u64>(), entry.path()))
    };
    let mut files: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().filter_map(describe).collect();
    files.sort();
    let mut kept_bytes = 0;
    for (_, bytes, path) in files.into_iter().rev() {
        kept_bytes += bytes;
        if kept_bytes > max_bytes {
            let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_entry_is_no_answer() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a");
        let entry = Entry(Some(path.clone()));
        entry.write(b"log\0cubin");
        let whole = fs::read(&path).unwrap();
        assert_eq!(entry.read().unwrap(), b"log\0cubin");
        for damaged in [&[0; 4096], &whole[1..], &whole[..whole.len() - 1], &[]] {
            fs::write(&path, damaged).unwrap();
            assert_eq!(entry.read(), None);
        }
    }

    #[test]
    fn the_entries_that_were_used_last_stay() {
        let folder = tempfile::tempdir().unwrap();
        let entries = ["a", "b", "c"].map(|name| Entry(Some(folder.path().join(name))));
        for (entry, seconds) in entries.iter().zip(1..) {
            entry.write(&[7; 92]);
            let time = SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(seconds);
            fs::File::open(entry.0.as_ref().unwrap()).unwrap().set_modified(time).unwrap();
        }
        entries[0].read().unwrap();
        trim(folder.path(), 200);
        assert_eq!(entries.map(|entry| entry.read().is_some()), [true, false, true]);
    }
}
