//! The bytes of a file or a pipe.

use std::fs::File;
use std::io::{self, Read};
use std::ops::{Deref, Range};
use std::path::Path;

use memmap2::{Mmap, MmapOptions};

use crate::read::{Error, limits};

/// Smaller files are copied, so that a build that rewrites them meanwhile does no harm.
const MAP_FROM_BYTES: u64 = 4 << 20;

/// The contents of a file or of standard input. Only the parts of a large file that are looked at take memory.
#[derive(Debug)]
pub struct Input(Storage);

#[derive(Debug)]
enum Storage {
    Mapped(Mmap),
    Copied(Vec<u8>),
}

impl Input {
    /// Opens the file at `path`, or reads standard input if `path` is `-`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        if path == Path::new("-") {
            return Self::copy(io::stdin().lock());
        }
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() || metadata.len() < MAP_FROM_BYTES {
            return Self::copy(file);
        }
        let size = usize::try_from(metadata.len()).unwrap_or(usize::MAX);
        limits::check("bytes in a file", size, limits::FILE_BYTES)?;
        // SAFETY: the map is read-only and every access to it is bounds-checked. As with any tool that maps its
        // input, it is sound as long as no other process rewrites the file while it is being read.
        match unsafe { Mmap::map(&file) } {
            Ok(map) => Ok(Self(Storage::Mapped(map))),
            Err(_) => Self::copy(file),
        }
    }

    /// Some bytes of a file that no other process can reach.
    pub(super) fn part(file: &File, place: Range<u64>) -> Result<Self, Error> {
        let size = usize::try_from(place.end - place.start).unwrap_or(usize::MAX);
        // SAFETY: the map is read-only, and the file has no name by which to rewrite it.
        Ok(Self(Storage::Mapped(unsafe { MmapOptions::new().offset(place.start).len(size).map(file)? })))
    }

    /// It grows in steps, since doubling would ask for twice the limit.
    fn copy(mut source: impl Read) -> Result<Self, Error> {
        let mut bytes = Vec::new();
        loop {
            let step = bytes.len().clamp(64 << 10, 64 << 20);
            bytes.try_reserve_exact(step).map_err(io::Error::from)?;
            let read = source.by_ref().take(step as u64).read_to_end(&mut bytes)?;
            limits::check("bytes from a pipe", bytes.len(), limits::STREAM_BYTES)?;
            if read < step {
                return Ok(Self(Storage::Copied(bytes)));
            }
        }
    }
}

impl AsRef<[u8]> for Input {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Deref for Input {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.0 {
            Storage::Mapped(map) => map,
            Storage::Copied(bytes) => bytes,
        }
    }
}
