//! Builds from files and directories, and baselines to and from disk.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use super::account::{self, Part};
use super::error::at;
use super::sources::{self, Source};
use super::{Build, Entry, Error, FileError, Input, Request, baseline, pair};
use crate::{Arch, Kernel, file, read};

impl Build {
    /// Reads files of any kind that [`file`](super::file) takes, saved JSON, and every file of directories and archives.
    ///
    /// With a `target`, PTX is assembled for it and only the code that it would run is kept. Unless `paths` is one file,
    /// each kernel's module is its file's path below the directory that holds all of `paths`.
    pub fn read(paths: &[PathBuf], target: Option<Arch>) -> Result<Self, Error> {
        Ok(Self::load(paths, target)?.narrowed(target))
    }

    /// As [`Build::load`] for one path, but text without a kernel gives a build without any, and with what it says.
    pub fn load_message(path: &Path, target: Option<Arch>) -> Result<Self, Error> {
        Self::load_with(&[path.to_owned()], Request { takes_messages: true, ..Request::of(target) })
    }

    /// As [`Build::read`], but it keeps the code for every architecture.
    pub fn load(paths: &[PathBuf], target: Option<Arch>) -> Result<Self, Error> {
        Self::load_with(paths, Request::of(target))
    }

    #[doc(hidden)]
    pub fn load_with(paths: &[PathBuf], request: Request<'_>) -> Result<Self, Error> {
        let paths = paths.iter().map(|path| sources::resolve(path)).collect::<Result<Vec<_>, _>>()?.concat();
        let root = (paths.len() > 1).then(|| sources::common_directory(&paths));
        let (mut whole, mut compilers) = (Self::default(), BTreeSet::new());
        for path in &paths {
            let source = Source::new(path, root.as_deref(), request.is_lenient);
            let mut parts = match account::of(&source, request) {
                Err(error) if request.is_lenient => vec![(source.module, Part::Unknown(error))],
                parts => parts.map_err(at(path))?,
            };
            parts.retain(|(_, part)| !matches!(part, Part::Empty));
            if parts.len() > 1 {
                parts.retain(|(_, part)| !matches!(part, Part::Record(_)));
            }
            if parts.is_empty() && !request.is_lenient {
                return Err(at(path)(FileError::EmptyDirectory));
            }
            for (module, part) in parts {
                match part {
                    Part::Read(build) if module.is_empty() => return Ok(build.alone(path, request)),
                    Part::Read(mut part) | Part::Record(mut part) => {
                        compilers.extend(part.compiler.take());
                        whole.add(&module, part);
                    }
                    Part::Unknown(error) => whole.unknown.push(format!("{module}: {error}")),
                    Part::Excluded => whole.excluded.push(module),
                    Part::Empty => {}
                }
            }
        }
        whole.drop_copies();
        whole.compiler = compilers.pop_first().filter(|_| compilers.is_empty());
        match whole.entries.is_empty() {
            true if !whole.unknown.is_empty() => Err(Error::Incomplete(whole.unknown)),
            true if whole.reports_a_failure() && !request.takes_messages => {
                Err(at(&paths[0])(read::no_kernel(&whole.launch, &whole.failures)))
            }
            _ => Ok(whole),
        }
    }

    /// The build of a file that is the whole input.
    fn alone(mut self, path: &Path, request: Request<'_>) -> Self {
        // A library's name says who chooses its launches.
        let name = path.file_name().filter(|_| request.survey.is_some()).map(|name| name.to_string_lossy());
        for Entry { module, .. } in &mut self.entries {
            *module = module.take().or(name.as_deref().map(str::to_owned));
        }
        self
    }

    fn add(&mut self, module: &str, mut part: Self) {
        for Entry { module: own, .. } in &mut part.entries {
            *own = Some(own.take().map_or_else(|| module.to_owned(), |own| format!("{module}/{own}")));
        }
        let reported = part.launch.failure().or(part.failures.first().map(|_| "a failure"));
        self.notes.extend(reported.map(|failure| format!("{module}: this file reports {failure}")));
        self.entries.extend(part.entries);
        self.notes.extend(part.notes.iter().map(|note| format!("{module}: {note}")));
        self.unknown.extend(part.unknown.iter().map(|gap| format!("{module}: {gap}")));
        self.failures.extend(part.failures);
        let framework = self.launch.framework.or(part.launch.framework);
        match (self.launch.failure(), part.launch.failure()) {
            (Some(_), Some(second)) if self.launch != part.launch => {
                self.unknown.push(format!("{module}: it also reports {second}; give one message at a time"));
            }
            (None, Some(_)) => self.launch = part.launch,
            _ => {}
        }
        self.launch.framework = self.launch.framework.or(framework);
    }

    /// Drops the entries that tell of a kernel what another file tells better.
    fn drop_copies(&mut self) {
        // A cache has a copy of a kernel for each graph or process that compiled it.
        let mut seen = HashSet::new();
        let copy = |entry: &Entry| {
            let launches: Vec<_> = entry
                .launches
                .iter()
                .map(|launch| (launch.block, launch.grid, launch.cluster, launch.dynamic_shared_bytes))
                .collect();
            (pair::kin(entry), entry.kernel.arch, pair::resources(entry), launches)
        };
        self.entries.retain(|entry| entry.launches.is_empty() || seen.insert(copy(entry)));

        // A build's folder has its log and its objects beside the file that they were linked into.
        let is_draft = |kernel: &Kernel| kernel.code.is_none() || kernel.registers_are_lower_bound;
        if !self.entries.iter().any(|entry| is_draft(&entry.kernel)) {
            return;
        }
        let mut linked: HashMap<_, Vec<_>> = HashMap::new();
        for Entry { kernel, .. } in self.entries.iter().filter(|entry| !is_draft(&entry.kernel)) {
            let figures = [kernel.registers.map(u64::from), kernel.stack_bytes, kernel.static_shared_bytes];
            linked.entry((kernel.symbol.clone(), kernel.arch)).or_default().push(figures);
        }
        self.entries.retain(|Entry { kernel, launches, .. }| {
            let own = [kernel.registers.map(u64::from), kernel.stack_bytes, kernel.static_shared_bytes];
            let covers = |other: &[Option<u64>; 3]| own.iter().zip(other).all(|(own, other)| own <= other);
            let is_covered =
                || linked.get(&(kernel.symbol.clone(), kernel.arch)).is_some_and(|all| all.iter().any(covers));
            !(is_draft(kernel) && launches.is_empty() && is_covered())
        });
    }

    /// Reads a baseline, or JSON saved from `list`.
    pub fn read_baseline(path: &Path) -> Result<Self, Error> {
        let input = Input::open(path).map_err(at(path))?;
        baseline::parse(&input, false).map_err(at(path))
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
