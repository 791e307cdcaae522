//! Paths, folders and archives to a [`Build`]. Only this module opens inputs, or has their PTX assembled.

mod account;
#[cfg(feature = "archives")]
mod archive;
mod assemble;
mod baseline;
mod build;
mod error;
mod files;
mod input;
mod measure;
mod names;
pub(crate) mod narrow;
pub(crate) mod pair;
mod request;
mod row;
mod sources;
mod triton;
mod unpacked;

use std::path::Path;

pub use build::{Build, Entry, Id};
pub use error::{Error, FileError};
pub use input::Input;
pub use measure::Measure;
#[doc(hidden)]
pub use request::{Request, Survey};
pub(crate) use {files::report, names::is_library};

use crate::Arch;
use crate::read::{self, Content, Reading, log};

/// Reads the file at `path`, or standard input if `path` is `-`. See [`bytes`].
pub fn file(path: impl AsRef<Path>, target: Option<Arch>) -> Result<Reading, read::Error> {
    bytes(&Input::open(path)?, target)
}

/// Reads a log, PTX, a cubin, a fatbin, or a program, object or library that embeds them.
///
/// `target` is the GPU that the caller asks about. PTX that has no cubin for it is assembled for it, if ptxas is
/// installed; nothing else needs a CUDA tool. It filters nothing: kernels of other architectures are returned too.
pub fn bytes(bytes: &[u8], target: Option<Arch>) -> Result<Reading, read::Error> {
    match read::recognise(bytes)? {
        Content::Images(images) => assemble::read(&images, Request::of(target)),
        Content::Log(text) => log::read(&text, target)?.with_kernels(),
    }
}
