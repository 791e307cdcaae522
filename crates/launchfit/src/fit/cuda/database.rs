//! How a project compiles a file, from its `compile_commands.json`.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::arguments::Arguments;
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
    /// Where the record says that it is, if it is not there.
    absent: Option<String>,
    pub arguments: Vec<String>,
}

/// The entry for `source` in the database that `request` names. If it names neither that nor any arguments, the first
/// in the current folder, in the source's or one above it, or in a `build` folder of those.
pub(super) fn find(request: &Request, source: &Path, notes: &mut Vec<String>) -> Result<Option<Entry>, Error> {
    let source = source.canonicalize()?;
    let mut found = |path: &Path, entry: Entry| {
        notes.extend(
            entry
                .absent
                .iter()
                .map(|nvcc| format!("the project's {nvcc} is not here, and another may give other figures")),
        );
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
    let lacking = lacking.map(|path| {
        let help = "give a file that the project compiles, or nvcc's arguments after `--` (`-- -O3` if it needs none)";
        Error::Input(format!("{} does not say how to compile it\nhelp: {help}", edit::shown(&path).display()))
    });
    unusable.or(lacking).map_or(Ok(None), Err)
}

/// It is an error if the database has records that seem to be of `source`, and none of them can be used, or they disagree.
fn read(path: &Path, source: &Path) -> Result<Option<Entry>, Error> {
    let bad = |error: &dyn std::fmt::Display| {
        Error::Input(format!("cannot use {}: {error}\nhelp: give nvcc's arguments after `--`", path.display()))
    };
    let bytes = Input::open(path).map_err(|error| bad(&error))?;
    let text = text::decode(&bytes).map_err(|error| bad(&error))?;
    let records: Vec<Record> = serde_json::from_str(&text).map_err(|error| bad(&error))?;
    let (mut entries, mut obstacle) = (Vec::new(), None);
    for record in records {
        let folder = path.with_file_name("").join(&record.directory);
        match folder.join(&record.file).canonicalize() {
            Ok(file) if file == source => match entry(record, &folder) {
                Ok(entry) => entries.push(entry),
                Err(why) => obstacle = Some(format!("its command for this file {why}")),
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
    let parsed = |entry: &Entry| Arguments::parse(entry.arguments.clone(), &entry.folder).ok();
    if entries.iter().any(|entry| parsed(entry) != parsed(&entries[0])) {
        return Err(bad(&format!("it compiles this file {} times, with different arguments", entries.len())));
    }
    match entries.into_iter().next() {
        None => obstacle.map_or(Ok(None), |reason| Err(bad(&reason))),
        entry => Ok(entry),
    }
}

/// The run of nvcc in `record`, or why it cannot be followed.
fn entry(record: Record, folder: &Path) -> Result<Entry, &'static str> {
    let line = record.command.filter(|_| record.arguments.is_none()).unwrap_or_default();
    let words = record.arguments.or_else(|| shlex::split(&line)).ok_or("has a quote that is not closed")?;
    // A launcher such as ccache may come first, and another command after.
    let is_nvcc = |word: &String| Path::new(word).file_stem().is_some_and(|stem| stem == "nvcc");
    let (before, rest) = words.split_at(words.iter().position(is_nvcc).ok_or("is not a run of nvcc")?);
    let arguments: Vec<_> =
        rest[1..].iter().take_while(|word| !["&&", "||", "|", ";"].contains(&&***word)).cloned().collect();
    let is_expanded = |word: &String| !line.is_empty() && word.contains(['$', '`']) && !word.contains("$ORIGIN");
    if arguments.iter().any(is_expanded) || before.iter().any(|word| word == "cd" || word.starts_with("NVCC_")) {
        return Err("depends on the shell, for a variable, a command or its folder");
    }
    let named = Some(PathBuf::from(&rest[0])).filter(|nvcc| nvcc.is_absolute());
    Ok(Entry {
        folder: folder.canonicalize().map_err(|_| "runs in a folder that is not on this machine")?,
        absent: named.as_ref().filter(|nvcc| !nvcc.is_file()).map(|_| rest[0].clone()),
        nvcc: named.filter(|nvcc| nvcc.is_file()),
        arguments,
    })
}
