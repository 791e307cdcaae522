//! Why files gave no build.

use std::io;
use std::path::Path;

use crate::text::plain;
use crate::{SelectError, read};

/// Why builds could not be read, compared or saved.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Something is wrong with one file.
    #[error("{path}: {}", told(path, cause))]
    File {
        /// The file's name.
        path: String,
        /// What is wrong with it.
        cause: FileError,
    },
    /// A block is declared for a name that is not one kernel's.
    #[error(transparent)]
    Select(#[from] SelectError),
    /// Part of the input could not be read.
    #[error("the input cannot be checked, since some of it could not be read{}", hints(.0))]
    Incomplete(Vec<String>),
    /// The input reports a launch that failed.
    #[error("{0}")]
    Reported(String),
    /// A kernel cannot be held to anything.
    #[error("the {what} of {kernel} cannot be read from the input, so it cannot be checked{}", hints(.notes))]
    Unknown {
        /// The kernel's name.
        kernel: String,
        /// What is missing.
        what: &'static str,
        /// What the readers said about the input.
        notes: Vec<String>,
    },
}

pub(super) fn at<E: Into<FileError>>(path: &Path) -> impl FnOnce(E) -> Error {
    let name = if path == Path::new("-") { "standard input".into() } else { path.to_string_lossy() };
    move |cause| Error::File { path: plain(&name).into_owned(), cause: cause.into() }
}

/// What is wrong, in other words where the file's name shows what was meant.
fn told(path: &str, cause: &FileError) -> String {
    let is_source = [".cu", ".cuh", ".cpp", ".rs"].iter().any(|ending| path.ends_with(ending));
    match cause {
        FileError::Read(read::Error::NoKernel) if is_source => {
            "this is source code, and only a compiler knows its registers\n\
             help: give what the compiler makes of it, such as the object of `nvcc -c`, or use `launchfit fit`"
                .to_owned()
        }
        FileError::Io(error) if error.kind() == io::ErrorKind::NotFound && path.split(' ').count() > 3 => {
            format!("{error}\nhelp: if this is an error message, pipe it to `launchfit explain -`")
        }
        _ => cause.to_string(),
    }
}

fn hints(notes: &[String]) -> String {
    notes.iter().map(|note| format!("\nnote: {note}")).collect()
}

/// What is wrong with a file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    /// It cannot be read or written.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It has no kernels that the readers can find.
    #[error(transparent)]
    Read(#[from] read::Error),
    /// It is a directory or an archive without GPU code.
    #[error("no file in it has a kernel")]
    EmptyDirectory,
    /// It is an archive that is damaged, or for which there is no room.
    #[error("the archive cannot be unpacked: {0}")]
    Archive(io::Error),
    /// It is an archive that is past a limit, with all the archives in it.
    #[error(transparent)]
    Limit(read::Error),
    /// It names a Python package that is not installed.
    #[error("`python3` finds no such package; give the name that it is imported by")]
    NoPackage,
    /// It is not what `run --report` writes.
    #[error("not a report of `launchfit run`: {0}\nhelp: `launchfit run --report FILE -- PROGRAM` writes one")]
    Report(serde_json::Error),
    /// It is not the JSON of a baseline or a list of kernels.
    #[error("not a baseline or a saved list of kernels: {0}")]
    Json(#[from] serde_json::Error),
    /// A baseline has a list of blocks that looks like one shape.
    #[error("\"blocks\": {0}")]
    Blocks(String),
    /// It is in a format that this version does not know.
    #[error("its format is schema {0}, and this launchfit reads only schema 1; use a newer launchfit")]
    Schema(u64),
}
