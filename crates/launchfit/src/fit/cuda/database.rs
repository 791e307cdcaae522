//! How a project compiles a file, from its `compile_commands.json`.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::fit::{Error, Request, edit};
use crate::load::Input;
use crate::read::text;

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
    let paths = folders.flat_map(|folder| [folder.join(NAME), folder.join("build").join(NAME)]);
    let (mut unusable, mut lacking) = (None, None);
    for path in paths.filter(|path| path.is_file()) {
        match read(&path, &source) {
            Ok(Some(entry)) => return found(&path, entry),
            Ok(None) => _ = lacking.get_or_insert(path),
            Err(error) => _ = unusable.get_or_insert(error),
        }
    }
    let note = |path: PathBuf| format!("{} does not name it, so nvcc has no arguments", edit::shown(&path).display());
    notes.extend(lacking.map(note));
    unusable.map_or(Ok(None), Err)
}

/// It is an error if the database has records that seem to be of `source`, and none of them can be used.
fn read(path: &Path, source: &Path) -> Result<Option<Entry>, Error> {
    let bad = |error: &dyn std::fmt::Display| {
        Error::Input(format!("cannot use {}: {error}\nhelp: give nvcc's arguments after `--`", path.display()))
    };
    let bytes = Input::open(path).map_err(|error| bad(&error))?;
    let text = text::decode(&bytes).map_err(|error| bad(&error))?;
    let records: Vec<Record> = serde_json::from_str(&text).map_err(|error| bad(&error))?;
    let mut obstacle = None;
    for record in records {
        let folder = path.with_file_name("").join(&record.directory);
        match folder.join(&record.file).canonicalize() {
            Ok(file) if file == source => match entry(record, &folder) {
                Some(entry) => return Ok(Some(entry)),
                None => obstacle = Some("its command for this file is not a run of nvcc".to_owned()),
            },
            Err(_)
                if record.file.to_string_lossy().rsplit(['/', '\\']).next()
                    == source.file_name().and_then(OsStr::to_str) =>
            {
                let place = folder.join(&record.file);
                obstacle.get_or_insert(format!("it compiles {}, which is not on this machine", place.display()));
            }
            _ => {}
        }
    }
    obstacle.map_or(Ok(None), |reason| Err(bad(&reason)))
}

fn entry(record: Record, folder: &Path) -> Option<Entry> {
    let words = record.arguments.or_else(|| shlex::split(&record.command?))?;
    // A launcher such as ccache may come first, and another command after.
    let mut words = words.into_iter().skip_while(|word| Path::new(word).file_stem().is_none_or(|stem| stem != "nvcc"));
    let nvcc = Some(PathBuf::from(words.next()?)).filter(|nvcc| nvcc.is_absolute() && nvcc.is_file());
    Some(Entry {
        folder: folder.canonicalize().ok()?,
        nvcc,
        arguments: words.take_while(|word| word != "&&").collect(),
    })
}
