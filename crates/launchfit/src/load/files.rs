//! Builds from files and directories, and baselines to and from disk.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::de::DeserializeOwned;

use super::error::at;
use super::sources::{self, Source, Sources};
use super::{Build, Entry, Error, FileError, Input, Request, assemble, baseline, pair, triton};
use crate::read::{Content, log};
use crate::{Arch, file, read};

impl Build {
    /// Reads files of any kind that [`file`](super::file) takes, saved JSON, and the GPU code in directories and archives.
    ///
    /// With a `target`, PTX is assembled for it and only the code that it would run is kept. Unless `paths` is one file,
    /// each kernel's module is its file's path below the directory that holds all of `paths`.
    pub fn read(paths: &[PathBuf], target: Option<Arch>) -> Result<Self, Error> {
        Ok(Self::load(paths, target)?.narrowed(target))
    }

    /// As [`Build::load`] for one path, but text without a kernel gives a build without any, and with what it says.
    pub fn load_message(path: &Path, target: Option<Arch>) -> Result<Self, Error> {
        Self::load_message_with(&[path.to_owned()], Request::of(target))
    }

    /// As [`Build::read`], but it keeps the code for every architecture.
    pub fn load(paths: &[PathBuf], target: Option<Arch>) -> Result<Self, Error> {
        Self::load_with(paths, Request::of(target))
    }

    #[doc(hidden)]
    pub fn load_with(paths: &[PathBuf], request: Request<'_>) -> Result<Self, Error> {
        load(paths, request, read_file)
    }

    #[doc(hidden)]
    pub fn load_message_with(paths: &[PathBuf], request: Request<'_>) -> Result<Self, Error> {
        load(paths, request, |source, request| {
            let input = source.open()?;
            let mut build = parse(&input, source, request)?;
            if is_json(&input) {
                baseline::add_failed_launches(&input, &mut build)?;
            }
            Ok(build)
        })
    }

    fn add(&mut self, module: &str, mut part: Self) {
        part.entries.iter_mut().for_each(|entry| entry.module = Some(module.to_owned()));
        self.entries.extend(part.entries);
        self.notes.extend(part.notes.iter().map(|note| format!("{module}: {note}")));
        self.unknown.extend(part.unknown.iter().map(|gap| format!("{module}: {gap}")));
        self.failures.extend(part.failures);
        self.launch.framework = self.launch.framework.or(part.launch.framework);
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

/// Reads what `run --report` saved.
pub(crate) fn report<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    let input = Input::open(path).map_err(at(path))?;
    let report = baseline::text(&input).and_then(|text| Ok(serde_json::from_str(&text.0)?));
    report
        .map_err(|error| if let FileError::Json(error) = error { FileError::Report(error) } else { error })
        .map_err(at(path))
}

type Reader = fn(&Source, Request<'_>) -> Result<Build, FileError>;

/// `read_alone` reads a file that is the whole input.
fn load(paths: &[PathBuf], request: Request<'_>, read_alone: Reader) -> Result<Build, Error> {
    let paths = paths.iter().map(|path| sources::resolve(path)).collect::<Result<Vec<_>, _>>()?.concat();
    let root = (paths.len() > 1).then(|| sources::common_directory(&paths));
    let (mut whole, mut compilers) = (Build::default(), BTreeSet::new());
    for path in &paths {
        let sources = Sources::find(path, root.as_deref())?;
        if root.is_none() && !sources.is_collection {
            let mut build = read_alone(&sources.files[0], request).map_err(at(path))?;
            // A library's name says who chooses its launches.
            let name = path.file_name().filter(|_| request.survey.is_some()).map(|name| name.to_string_lossy());
            build
                .entries
                .iter_mut()
                .for_each(|entry| entry.module = entry.module.take().or(name.as_deref().map(str::to_owned)));
            return Ok(build);
        }
        let read = |source| read_part(source, sources.is_collection || request.is_lenient, request).transpose();
        let parts: Vec<_> = sources.files.par_iter().filter_map(read).collect();
        if parts.is_empty() && !request.is_lenient {
            return Err(at(path)(FileError::EmptyDirectory));
        }
        if let [first, rest @ ..] = &sources.passed_over[..] {
            let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
            let kinds = "objects, static libraries, archives and linked folders are read only when they are named";
            whole.notes.push(format!("{}{more} not read: in a folder, {kinds}", first.display()));
        }
        for part in parts {
            let (source, mut part) = part?;
            compilers.extend(part.compiler.take());
            whole.add(&source.module, part);
        }
    }
    // A cache has a copy of a kernel for each graph or process that compiled it.
    let mut seen = HashSet::new();
    let copy = |entry: &Entry| {
        let launches: Vec<_> =
            entry.launches.iter().map(|launch| (launch.block, launch.dynamic_shared_bytes)).collect();
        (pair::kin(entry), entry.kernel.arch, pair::resources(entry), launches)
    };
    whole.entries.retain(|entry| entry.launches.is_empty() || seen.insert(copy(entry)));
    whole.compiler = compilers.pop_first().filter(|_| compilers.is_empty());
    if whole.entries.is_empty() && !whole.unknown.is_empty() {
        return Err(Error::Incomplete(whole.unknown));
    }
    Ok(whole)
}

/// One of several files, unless it was only come across and has no kernels.
fn read_part<'a>(
    source: &'a Source,
    is_found: bool,
    request: Request<'_>,
) -> Result<Option<(&'a Source, Build)>, Error> {
    let is_host_code = is_found && !sources::is_gpu_code(&source.path);
    let result = match is_host_code.then(|| source.open()) {
        Some(Ok(input)) if is_lost(&input) => Err(read::Error::Corrupt("it is empty, or a pointer of Git LFS").into()),
        // A library's name may be a linker's script, which is no log.
        Some(Ok(input)) if !read::binary::is_compiled(&input) => return Ok(None),
        _ => read_file(source, request),
    };
    match result {
        Ok(build) => Ok(Some((source, build))),
        Err(FileError::Read(read::Error::OnlyDeviceFunctions)) if is_found => Ok(None),
        Err(FileError::Read(read::Error::NoGpuCode)) if is_host_code => Ok(None),
        // One library that cannot be read leaves the others worth an answer.
        Err(error) if is_host_code => {
            Ok(Some((source, Build { unknown: vec![error.to_string()], ..Build::default() })))
        }
        Err(error) => Err(at(&source.label)(error)),
    }
}

/// Whether this is what a failed build or download leaves in a library's place.
fn is_lost(bytes: &[u8]) -> bool {
    bytes.iter().take(4).all(|&byte| byte == 0) || bytes.starts_with(b"version https://git-lfs")
}

fn read_file(source: &Source, request: Request<'_>) -> Result<Build, FileError> {
    let input = source.open()?;
    let build = parse(&input, source, request)?;
    if build.entries.is_empty() && !is_json(&input) {
        Err(read::no_kernel(&build.launch, &build.failures).into())
    } else {
        Ok(build)
    }
}

fn parse(input: &[u8], source: &Source, request: Request<'_>) -> Result<Build, FileError> {
    if is_json(input) {
        return baseline::parse(input);
    }
    let mut build = Build::from(match read::recognise(input)? {
        // Code that the target cannot load is an answer here, not an error.
        Content::Images(images) => {
            let target = request.target.filter(|&gpu| images.iter().any(|image| image.runs_on(gpu)));
            assemble::read(&images, Request { target, ..request })?
        }
        Content::Log(text) => log::read(&text, request.target)?,
    });
    triton::add_launches(source, &mut build);
    Ok(build)
}

/// Whether this is our JSON, in any encoding, even with something stray before it. A log may open with JSON of its own.
fn is_json(bytes: &[u8]) -> bool {
    let start: Vec<u8> = bytes.iter().take(1024).copied().filter(u8::is_ascii_graphic).collect();
    let keys = ["kernels", "compiler", "kind"];
    keys.iter().any(|key| start.starts_with(format!("{{\"{key}\"").as_bytes()))
        || memchr::memmem::find(&start, br#"{"schema":"#).is_some()
}
