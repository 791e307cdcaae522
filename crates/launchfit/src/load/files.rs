//! Builds from files and directories, and baselines to and from disk.

use std::collections::BTreeSet;
use std::io;
use std::path::{self, Path, PathBuf};

use rayon::prelude::*;
use walkdir::WalkDir;

use super::{Build, Error, FileError, Input, assemble, baseline, triton};
use crate::read::{Content, log};
use crate::text::plain;
use crate::{Arch, file, read};

/// What is taken from a directory.
const EXTENSIONS: [&str; 3] = ["ptx", "cubin", "fatbin"];

fn at<E: Into<FileError>>(path: &Path) -> impl FnOnce(E) -> Error {
    let name = if path == Path::new("-") { "standard input".into() } else { path.to_string_lossy() };
    move |cause| Error::File { path: plain(&name).into_owned(), cause: cause.into() }
}

impl Build {
    /// Reads files of any kind that [`file`](super::file) takes, saved JSON, and the PTX, cubins and fatbins under directories.
    ///
    /// With a `target`, PTX is assembled for it and only the code that it would run is kept. Unless `paths` is one file,
    /// each kernel's module is its file's path below the directory that holds all of `paths`.
    pub fn read(paths: &[PathBuf], target: Option<Arch>) -> Result<Self, Error> {
        let mut build = Self::load(paths, target)?;
        if let Some(arch) = target {
            build.narrow_to(arch);
        }
        Ok(build)
    }

    /// As [`Build::load`] for one path, but text without a kernel gives a build without any, and with what it says.
    pub fn load_message(path: &Path, target: Option<Arch>) -> Result<Self, Error> {
        if path.is_dir() { Self::load(&[path.to_owned()], target) } else { read_any(path, target).map_err(at(path)) }
    }

    /// As [`Build::read`], but it keeps the code for every architecture.
    pub fn load(paths: &[PathBuf], target: Option<Arch>) -> Result<Self, Error> {
        let root = match paths {
            [file] if !file.is_dir() => return read_file(file, target).map_err(at(file)),
            _ => common_directory(paths),
        };
        let mut whole = Self::default();
        let mut compilers = BTreeSet::new();
        for path in paths {
            for (file, mut part) in read_all(path, target)? {
                let module = module(&file, &root);
                part.entries.iter_mut().for_each(|entry| entry.module = Some(module.clone()));
                whole.entries.extend(part.entries);
                whole.notes.extend(part.notes.iter().map(|note| format!("{module}: {note}")));
                whole.unknown.extend(part.unknown.iter().map(|gap| format!("{module}: {gap}")));
                whole.failures.extend(part.failures);
                whole.launch.framework = whole.launch.framework.or(part.launch.framework);
                compilers.extend(part.compiler);
            }
        }
        whole.compiler = compilers.pop_first().filter(|_| compilers.is_empty());
        Ok(whole)
    }

    /// Reads a baseline, or JSON saved from `list`.
    pub fn read_baseline(path: &Path) -> Result<Self, Error> {
        let input = Input::open(path).map_err(at(path))?;
        baseline::parse(&input).map_err(at(path))
    }

    /// Writes this as a baseline, without kernels whose registers are unknown. The file is replaced whole or not at all.
    pub fn write_baseline(&self, path: &Path) -> Result<(), Error> {
        let text = baseline::write(self).map_err(at(path))?;
        file::write(path, text.as_bytes()).map_err(at(path))
    }
}

fn read_file(path: &Path, target: Option<Arch>) -> Result<Build, FileError> {
    let input = Input::open(path)?;
    let build = parse(&input, path, target)?;
    if build.entries.is_empty() && !is_json(&input) {
        Err(read::no_kernel(&build.launch, &build.failures).into())
    } else {
        Ok(build)
    }
}

fn read_any(path: &Path, target: Option<Arch>) -> Result<Build, FileError> {
    parse(&Input::open(path)?, path, target)
}

fn parse(input: &[u8], path: &Path, target: Option<Arch>) -> Result<Build, FileError> {
    if is_json(input) {
        return baseline::parse(input);
    }
    let mut build = Build::from(match read::recognise(input)? {
        // Code that the target cannot load is an answer here, not an error.
        Content::Images(images) => {
            assemble::read(&images, target.filter(|&gpu| images.iter().any(|image| image.runs_on(gpu))))?
        }
        Content::Log(text) => log::read(&text, target)?,
    });
    triton::add_launches(path, &mut build);
    Ok(build)
}

/// Whether this is our JSON, in any encoding, even with something stray before it. A log may open with JSON of its own.
fn is_json(bytes: &[u8]) -> bool {
    let start: Vec<u8> = bytes.iter().take(1024).copied().filter(u8::is_ascii_graphic).collect();
    let keys = ["kernels", "compiler", "kind"];
    keys.iter().any(|key| start.starts_with(format!("{{\"{key}\"").as_bytes()))
        || memchr::memmem::find(&start, br#"{"schema":"#).is_some()
}

/// The file at `path`, or those under it that have kernels.
fn read_all(path: &Path, target: Option<Arch>) -> Result<Vec<(PathBuf, Build)>, Error> {
    if !path.is_dir() {
        return Ok(vec![(path.to_owned(), read_file(path, target).map_err(at(path))?)]);
    }
    let read = |file: PathBuf| match read_file(&file, target) {
        Ok(build) => Some(Ok((file, build))),
        Err(FileError::Read(read::Error::OnlyDeviceFunctions)) => None,
        Err(error) => Some(Err(at(&file)(error))),
    };
    let results: Vec<_> = files_under(path)?.into_par_iter().filter_map(read).collect();
    match results.is_empty() {
        true => Err(at(path)(FileError::EmptyDirectory)),
        false => results.into_iter().collect(),
    }
}

/// Links to directories are not followed, so this cannot loop.
fn files_under(directory: &Path) -> Result<Vec<PathBuf>, Error> {
    let files = WalkDir::new(directory).sort_by_file_name().into_iter().map(|entry| Ok(entry?.into_path()));
    let mut files = files.collect::<io::Result<Vec<_>>>().map_err(at(directory))?;
    files.retain(|path| {
        path.extension().is_some_and(|found| EXTENSIONS.iter().any(|known| found.eq_ignore_ascii_case(known)))
    });
    // A link that leads nowhere stays, to be an error.
    files.retain(|path| path.is_file() || !path.exists());
    Ok(files)
}

fn absolute(path: &Path) -> PathBuf {
    path::absolute(path).unwrap_or_else(|_| path.to_owned())
}

fn common_directory(paths: &[PathBuf]) -> PathBuf {
    let paths: Vec<_> = paths.iter().map(|path| absolute(path)).collect();
    let mut candidates = paths.iter().take(1).flat_map(|first| first.ancestors());
    let common = candidates.find(|folder| folder.is_dir() && paths.iter().all(|path| path.starts_with(folder)));
    common.map(Path::to_owned).unwrap_or_default()
}

/// The path of `file` below `root`, written the same way on every system.
fn module(file: &Path, root: &Path) -> String {
    let file = absolute(file);
    let parts = file.strip_prefix(root).unwrap_or(&file).iter();
    parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
}
