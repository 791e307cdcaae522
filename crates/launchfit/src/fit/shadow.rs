//! A stand-in for the user's folders, in which a few files differ.
//!
//! Each folder on the way to a source is made again under one root, and all else in it is a link to the real thing. So
//! relative includes, path dependencies and workspaces are found as ever, and nothing large is copied.

use std::collections::{BTreeSet, HashMap};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use super::edit::Variant;
use crate::tools::interrupt::Folder;

/// What each copy held in the shadow before, and since when.
pub(super) type Dates = HashMap<PathBuf, (Vec<u8>, SystemTime)>;

pub(super) struct Shadow {
    root: Folder,
}

impl Shadow {
    /// Fills `root`, which goes when this is dropped. The files of `copies` and those that `variant` rewrites are real
    /// files in it, and `folders` are real folders. No path has a link in it.
    pub fn new(root: &Path, folders: &[&Path], copies: &[&Path], variant: &Variant) -> io::Result<Self> {
        let shadow = Self { root: Folder::at(root)? };
        let rewritten = variant.rewrites.iter().map(|rewrite| &*rewrite.path);
        let files: BTreeSet<&Path> = copies.iter().copied().chain(rewritten).collect();
        let parents = files.iter().filter_map(|file| file.parent()).chain(folders.iter().copied());
        let folders: BTreeSet<&Path> = parents.flat_map(Path::ancestors).collect();

        folders.iter().try_for_each(|folder| fs::create_dir_all(shadow.of(folder)))?;
        files.iter().try_for_each(|file| fs::write(shadow.of(file), variant.read(file)?))?;
        // A folder that can be entered but not listed holds only what is named.
        for entry in folders.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten() {
            let path = entry.path();
            if !folders.contains(&*path) && !files.contains(&*path) {
                // A link of the user's to something that may have been edited must lead to the edit.
                let target = path.is_symlink().then(|| path.canonicalize().ok()).flatten();
                let target = target.filter(|target| target.parent().is_some_and(|parent| folders.contains(parent)));
                link(&target.map_or_else(|| path.clone(), |target| shadow.of(&target)), &shadow.of(&path))?;
            }
        }
        Ok(shadow)
    }

    /// Gives those of the copies `files` that have not changed their old times, so that Cargo builds only the others.
    pub fn date(&self, files: &[&Path], dates: &mut Dates) -> io::Result<()> {
        for file in files.iter().map(|file| self.of(file)) {
            let bytes = fs::read(&file)?;
            match dates.get(&file).filter(|known| known.0 == bytes) {
                Some(&(_, time)) => fs::File::options().write(true).open(file)?.set_modified(time)?,
                None => drop(dates.insert(file.clone(), (bytes, file.metadata()?.modified()?))),
            }
        }
        Ok(())
    }

    /// Where the absolute `path` is in the shadow.
    pub fn of(&self, path: &Path) -> PathBuf {
        let parts = path.components().filter(|part| !matches!(part, Component::Prefix(_) | Component::RootDir));
        self.root.path().components().chain(parts).collect()
    }

    /// A compiler's output, with the user's own paths in it.
    pub fn restore(&self, text: &str) -> String {
        text.replace(&*self.root.path().to_string_lossy(), "")
    }
}

#[cfg(unix)]
fn link(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

#[cfg(windows)]
fn link(target: &Path, link: &Path) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    if target.is_dir() { symlink_dir(target, link) } else { symlink_file(target, link) }
}
