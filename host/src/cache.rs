//! Slow answers, kept in `launchfit` under the user's cache folder.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::{env, fs};

/// The place of one answer. A cache that cannot be read or written costs only time.
pub struct Entry(Option<PathBuf>);

impl Entry {
    /// `kind` names its folder, and `key` is everything that the answer depends on.
    pub fn new(kind: &str, key: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        let named = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
        let folder = named.or_else(|| Some(env::home_dir()?.join(".cache")));
        Self(folder.map(|folder| folder.join(format!("launchfit/{kind}/{:016x}", hasher.finish()))))
    }

    pub fn read(&self) -> Option<Vec<u8>> {
        fs::read(self.0.as_ref()?).ok()
    }

    pub fn write(&self, answer: &[u8]) {
        if let Some(path) = &self.0 {
            let _ = path.parent().map(fs::create_dir_all);
            let _ = launchfit::file::write(path, answer);
        }
    }
}
