//! The files that a path stands for: itself, or those in a folder, an archive or a Python package.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Cursor};
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use walkdir::WalkDir;

#[cfg(feature = "archives")]
use super::archive::unpack;
use super::error::at;
use super::unpacked::Unpacked;
use super::{Error, FileError, Input};
use crate::read::{self, limits};

/// What stands before the name of an installed package.
const PYTHON: &str = "python:";

/// In a folder, these are mostly the parts or the packed copies of its libraries.
const PASSED_OVER: [&str; 11] = ["o", "obj", "a", "lib", "zip", "tar", "tgz", "gz", "bz2", "xz", "zst"];

/// One file to read.
#[derive(Clone)]
pub(super) struct Source {
    /// Where it is, in its archive if it has one.
    pub path: PathBuf,
    archive: Option<Arc<Unpacked>>,
    /// What a message calls it.
    pub label: PathBuf,
    /// Its path within the build.
    pub module: String,
}

impl Source {
    pub fn open(&self) -> Result<Input, read::Error> {
        self.archive.as_ref().map_or_else(|| Input::open(&self.path), |archive| archive.open(&self.path))
    }

    /// The file of the same name with another extension, if there is one.
    pub fn beside(&self, extension: &str) -> Option<Self> {
        let path = self.path.with_extension(extension);
        let exists = self.archive.as_ref().map_or_else(|| path.is_file(), |all| all.members.contains_key(&path));
        exists.then(|| Self { path, ..self.clone() })
    }

    fn unpack(&self) -> Result<Option<Unpacked>, FileError> {
        match self.archive {
            Some(_) => unpack(Cursor::new(self.open()?), is_wanted_member),
            None if self.path.is_file() => unpack(File::open(&self.path)?, is_wanted_member),
            // A pipe can be read only once.
            None => Ok(None),
        }
    }
}

/// What one path stands for.
#[derive(Default)]
pub(super) struct Sources {
    pub files: Vec<Source>,
    /// Whether it is a folder or an archive, in which a file may have no GPU code.
    pub is_collection: bool,
    /// What a folder has besides, that may hold kernels too.
    pub passed_over: Vec<PathBuf>,
}

impl Sources {
    /// Modules are paths below `root`. With no root, they are below `path`.
    pub fn find(path: &Path, root: Option<&Path>) -> Result<Self, Error> {
        let module = root.map(|root| below(&absolute(path), root)).unwrap_or_default();
        let mut sources = Self::default();
        let source = Source { path: path.to_owned(), archive: None, label: path.to_owned(), module };
        if path.is_dir() {
            sources.folder(&source)?;
        } else {
            sources.file(source, 0)?;
        }
        Ok(sources)
    }

    fn file(&mut self, source: Source, depth: u64) -> Result<(), Error> {
        let Some(archive) = source.unpack().map_err(at(&source.label))? else {
            self.files.push(source);
            return Ok(());
        };
        limits::check("archives inside each other", depth as usize + 1, limits::NESTING).map_err(at(&source.label))?;
        // A conda package keeps its files in an inner archive, whose name changes with each release.
        let module = match source.module.rsplit_once('/').unwrap_or(("", &source.module)) {
            (outer, name) if depth > 0 && name.ends_with(".tar.zst") => outer.to_owned(),
            _ => source.module,
        };
        let members = archive.members.keys().filter(|path| !has_extension(path, &["json"])).cloned().collect();
        let top = Source { path: PathBuf::new(), archive: Some(Arc::new(archive)), label: source.label, module };
        self.collection(&top, members, depth + 1)
    }

    /// Links to directories are not followed, so this cannot loop.
    fn folder(&mut self, folder: &Source) -> Result<(), Error> {
        let files = WalkDir::new(&folder.path).sort_by_file_name().into_iter().map(|entry| Ok(entry?.into_path()));
        let mut files = files.collect::<io::Result<Vec<_>>>().map_err(at(&folder.label))?;
        let root = folder.path.canonicalize().map_err(at(&folder.label))?;
        let leads_out = |path: &Path| {
            path.is_symlink() && path.is_dir() && !path.canonicalize().is_ok_and(|real| real.starts_with(&root))
        };
        let may_have_code = |path: &&PathBuf| has_extension(path, &PASSED_OVER) && !is_wanted(path) || leads_out(path);
        self.passed_over = files.iter().filter(may_have_code).cloned().collect();
        // A link to GPU code that leads nowhere stays, to be an error.
        files.retain(|path| is_wanted(path) && (path.is_file() || !path.exists() && !is_library(path)));
        // A library's other names are links to it.
        let is_alias = |path: &PathBuf| path.is_symlink() && is_library(path);
        let mut seen: HashSet<_> =
            files.iter().filter(|path| !is_alias(path)).filter_map(|path| path.canonicalize().ok()).collect();
        files.retain(|path| !is_alias(path) || path.canonicalize().is_ok_and(|real| seen.insert(real)));
        self.collection(folder, files, 0)
    }

    fn collection(&mut self, top: &Source, files: Vec<PathBuf>, depth: u64) -> Result<(), Error> {
        self.is_collection = true;
        for path in files {
            let inner = below(&path, &top.path);
            let module = if top.module.is_empty() { inner.clone() } else { format!("{}/{inner}", top.module) };
            let source = Source { label: top.label.join(inner), archive: top.archive.clone(), module, path };
            // macOS keeps a file's attributes in another of the same extension.
            let is_attributes = source.path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"._"));
            // Triton keeps each kernel as a cubin and as PTX, beside its metadata.
            let is_copy =
                has_extension(&source.path, &["ptx"]) && source.beside("cubin").and(source.beside("json")).is_some();
            if !is_attributes && !is_copy {
                self.file(source, depth)?;
            }
        }
        Ok(())
    }
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|known| found.eq_ignore_ascii_case(known)))
}

/// Whether it is named as PTX, a cubin or a fatbin is.
pub(super) fn is_gpu_code(path: &Path) -> bool {
    has_extension(path, &["ptx", "cubin", "fatbin"])
}

/// Whether it is named as a shared library is, with any version after the `.so`.
pub(crate) fn is_library(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').ends_with(".so")
        || has_extension(path, &["dll", "pyd"])
}

fn is_wanted(path: &Path) -> bool {
    // Conda's older packages are `NAME-VERSION-BUILD.tar.bz2`.
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_conda = name.ends_with(".tar.bz2") && name.matches('-').count() >= 2;
    is_gpu_code(path) || is_library(path) || has_extension(path, &["whl", "conda"]) || is_conda
}

/// An archive is then a file like any other, which the readers refuse.
#[cfg(not(feature = "archives"))]
fn unpack(_file: impl io::Read, _wanted: fn(&Path) -> bool) -> Result<Option<Unpacked>, FileError> {
    Ok(None)
}

/// JSON may be Triton's metadata.
fn is_wanted_member(path: &Path) -> bool {
    let is_payload = path.to_str().is_some_and(|name| name.starts_with("pkg-") && name.ends_with(".tar.zst"));
    is_wanted(path) || is_payload || has_extension(path, &["json"])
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
