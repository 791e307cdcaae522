//! The files that a path stands for: itself, or those in a folder, an archive or a Python package.

use std::collections::{HashSet, VecDeque};
use std::io;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use walkdir::WalkDir;

use super::error::at;
use super::unpacked::Unpacked;
use super::{Error, FileError, Input, names};
use crate::read::{self, limits};

/// What stands before the name of an installed package.
const PYTHON: &str = "python:";

/// A file or a folder.
#[derive(Clone)]
pub(super) struct Source {
    /// Where it is, in its archive if it has one.
    pub path: PathBuf,
    /// That archive, and its place among the members.
    member: Option<(Arc<Unpacked>, usize)>,
    /// Its path within the build.
    pub module: String,
    /// How many archives it is inside.
    pub depth: usize,
    /// Whether it was only come across, so that it need not have kernels.
    pub is_found: bool,
}

/// A part of a folder or an archive that cannot be opened: its path within the build, and why.
pub(super) type Closed = (String, io::Error);

impl Source {
    /// Its module is its path below `root`. With no root it has none, and those of its parts start in it.
    pub fn new(path: &Path, root: Option<&Path>, is_found: bool) -> Self {
        let module = root.map(|root| below(&absolute(path), root)).unwrap_or_default();
        Self { path: path.to_owned(), member: None, module, depth: 0, is_found }
    }

    pub fn open(&self) -> Result<Input, read::Error> {
        self.member.as_ref().map_or_else(|| Input::open(&self.path), |(archive, index)| archive.open(*index))
    }

    /// The file of the same name with another extension, if there is one.
    pub fn beside(&self, extension: &str) -> Option<Self> {
        let path = self.path.with_extension(extension);
        let member = match &self.member {
            Some((archive, _)) => Some((archive.clone(), archive.find(&path)?)),
            None => path.is_file().then_some(None)?,
        };
        Some(Self { path, member, ..self.clone() })
    }

    fn module_of(&self, inner: &str) -> String {
        let parts = [&*self.module, inner].into_iter().filter(|part| !part.is_empty());
        parts.collect::<Vec<_>>().join("/")
    }

    /// The members of this archive.
    #[cfg(feature = "archives")]
    pub fn members(&self, unpacked: Unpacked) -> (Vec<Self>, Vec<Closed>) {
        // A conda package keeps its files in an inner archive, whose name changes with each release.
        let module = match self.module.rsplit_once('/').unwrap_or(("", &self.module)) {
            (outer, name) if self.depth > 0 && name.starts_with("pkg-") && name.ends_with(".tar.zst") => outer,
            _ => &self.module,
        };
        let (top, archive) = (Self { module: module.to_owned(), ..self.clone() }, Arc::new(unpacked));
        let member = |(index, (path, _)): (usize, &(PathBuf, _))| Self {
            path: path.clone(),
            member: Some((archive.clone(), index)),
            module: top.module_of(&below(path, Path::new(""))),
            depth: self.depth + 1,
            is_found: self.is_found || !archive.is_single,
        };
        let dangling = archive.dangling.iter().filter(|link| names::promises_code(link));
        let closed = dangling.map(|link| (top.module_of(&below(link, Path::new(""))), leads_nowhere()));
        (archive.members.iter().enumerate().map(member).collect(), closed.collect())
    }

    /// The files of this folder, each once however many links lead to it. Links are followed last, so that a file goes
    /// by its own name.
    pub fn files(&self) -> Result<(Vec<Self>, Vec<Closed>), FileError> {
        let root = self.path.canonicalize()?;
        let module = |path: &Path| self.module_of(&below(path, &self.path));
        let (mut files, mut closed, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        let mut starts = VecDeque::from([self.path.clone()]);
        while let Some(start) = starts.pop_front() {
            let real = match start.canonicalize() {
                Ok(real) if real != root && root.starts_with(&real) => {
                    Err(io::Error::other("it links to a folder around the input, which is not read"))
                }
                Err(error) if error.kind() == io::ErrorKind::NotFound => match names::promises_code(&start) {
                    true => Err(leads_nowhere()),
                    false => continue,
                },
                real => real,
            };
            let Ok(real) = real.map_err(|error| closed.push((module(&start), error))) else { continue };
            let mut entries = WalkDir::new(&start).sort_by_file_name().into_iter();
            while let Some(entry) = entries.next() {
                let entry = entry.map_err(|error| (module(error.path().unwrap_or(&start)), error.into()));
                let Ok(entry) = entry.map_err(|part| closed.push(part)) else { continue };
                let path = entry.path();
                if entry.depth() > 0 && entry.path_is_symlink() {
                    starts.push_back(path.to_owned());
                } else if !seen.insert(real.join(path.strip_prefix(&start).unwrap_or(path))) {
                    path.is_dir().then(|| entries.skip_current_dir());
                } else if path.is_file() {
                    files.push(Self { path: path.to_owned(), module: module(path), is_found: true, ..self.clone() });
                }
                limits::check("files in a folder", seen.len(), limits::MEMBERS)?;
            }
        }
        Ok((files, closed))
    }
}

fn leads_nowhere() -> io::Error {
    io::Error::other("it links to a file that is not there")
}

/// `path`, or for `python:NAME` where `python3` would import NAME from.
pub(super) fn resolve(path: &Path) -> Result<Vec<PathBuf>, Error> {
    const FIND: &str = "import importlib.util, json, sys
spec = importlib.util.find_spec(sys.argv[1])
print(json.dumps(list(spec.submodule_search_locations or [spec.origin])))";
    let Some(name) = path.to_str().and_then(|text| text.strip_prefix(PYTHON)).filter(|_| !path.exists()) else {
        return Ok(vec![path.to_owned()]);
    };
    let output = Command::new("python3").args(["-c", FIND, name]).output();
    let output = output.map_err(|_| read::Error::Unsupported("`python3` cannot be run")).map_err(at(path))?;
    serde_json::from_slice(&output.stdout).map_err(|_| at(path)(FileError::NoPackage))
}

fn absolute(path: &Path) -> PathBuf {
    path::absolute(path).unwrap_or_else(|_| path.to_owned())
}

pub(super) fn common_directory(paths: &[PathBuf]) -> PathBuf {
    let paths: Vec<_> = paths.iter().map(|path| absolute(path)).collect();
    let mut candidates = paths.iter().take(1).flat_map(|first| first.ancestors());
    let common = candidates.find(|folder| folder.is_dir() && paths.iter().all(|path| path.starts_with(folder)));
    common.map(Path::to_owned).unwrap_or_default()
}

/// The path of `file` below `root`, written the same way on every system.
fn below(file: &Path, root: &Path) -> String {
    let parts = file.strip_prefix(root).unwrap_or(file).iter();
    parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
}
