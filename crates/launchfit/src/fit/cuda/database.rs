//! How a project compiles a file, from its `compile_commands.json`.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::Deserialize;

use crate::fit::{Error, Request, edit};

const NAME: &str = "compile_commands.json";

#[derive(Deserialize)]
struct Record {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

/// The run of nvcc that compiles a file.
pub(super) struct Entry {
    pub folder: PathBuf,
    /// The compiler, if it is where the record says.
    pub nvcc: Option<PathBuf>,
    pub arguments: Vec<String>,
}

/// The entry for `source` in the database that `request` names. If it names neither that nor any arguments, the first
/// in the current folder, in the source's or one above it, or in a `build` folder of those.
pub(super) fn find(request: &Request, source: &Path, notes: &mut Vec<String>) -> Result<Option<Entry>, Error> {
    let source = source.canonicalize()?;
    let mut found = |path: &Path, entry| {
        notes.push(format!("nvcc's arguments are from {}", edit::shown(&path.canonicalize()?).display()));
        Ok(Some(entry))
    };
    if let Some(named) = &request.compile_commands {
        let path = if named.is_dir() { named.join(NAME) } else { named.clone() };
        let missing = || Error::Input(format!("{} has no run of nvcc that compiles it", path.display()));
        return found(&path, read(&path, &source)?.ok_or_else(missing)?);
    }
    let here = env::current_dir()?;
    let folders = [&*here].into_iter().chain(source.ancestors().skip(1)).filter(|_| request.arguments.is_empty());
    for path in folders.flat_map(|folder| [folder.join(NAME), folder.join("build").join(NAME)]) {
        if let Some(entry) = path.is_file().then(|| read(&path, &source)).transpose()?.flatten() {
            return found(&path, entry);
        }
    }
    Ok(None)
}

fn read(path: &Path, source: &Path) -> Result<Option<Entry>, Error> {
    let bad = |error: &dyn std::fmt::Display| Error::Input(format!("cannot read {}: {error}", path.display()));
    let bytes = fs::read(path).map_err(|error| bad(&error))?;
    let records: Vec<Record> = serde_json::from_slice(&bytes).map_err(|error| bad(&error))?;
    let entry = |record: Record| {
        let folder = path.with_file_name("").join(record.directory).canonicalize().ok()?;
        folder.join(record.file).canonicalize().ok().filter(|file| file == source)?;
        let words = record.arguments.or_else(|| shlex::split(&record.command?))?;
        // A launcher such as ccache may come first, and another command after.
        let mut words =
            words.into_iter().skip_while(|word| Path::new(word).file_stem().is_none_or(|stem| stem != "nvcc"));
        let nvcc = Some(PathBuf::from(words.next()?)).filter(|nvcc| nvcc.is_absolute() && nvcc.is_file());
        Some(Entry { folder, nvcc, arguments: words.take_while(|word| word != "&&").collect() })
    };
    Ok(records.into_iter().find_map(entry))
}
