//! Writes a capture, whole or not at all.

use std::io::{self, Seek, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use atomic_write_file::AtomicWriteFile;

use super::format::{Blob, Index, MAGIC, MOST_INDEX_BYTES, OPENING_BYTES, VERSION};
use crate::file;
use crate::text::size;

/// A draft that only its owner can read. Until it is finished, the file at its path stays as it is.
pub(crate) struct Writer {
    file: AtomicWriteFile,
    checksum: crc32fast::Hasher,
    /// How many bytes it has.
    pub length: u64,
}

impl Writer {
    pub fn new(path: &Path) -> io::Result<Self> {
        let mut file = file::private_draft(path)?;
        file.write_all(&[0; OPENING_BYTES])?;
        Ok(Self { file, checksum: crc32fast::Hasher::new(), length: OPENING_BYTES as u64 })
    }

    pub fn add(&mut self, bytes: &[u8]) -> io::Result<Blob> {
        let blob = Blob { offset: self.length, bytes: bytes.len() as u64 };
        self.file.write_all(bytes)?;
        self.checksum.update(bytes);
        self.length += blob.bytes;
        Ok(blob)
    }

    pub fn finish(mut self, index: &Index) -> Result<()> {
        let index = self.add(&serde_json::to_vec(index)?)?;
        ensure!(index.bytes <= MOST_INDEX_BYTES, "the list of its allocations is over {}", size(MOST_INDEX_BYTES));
        let numbers = [VERSION, self.checksum.finalize()].map(u32::to_le_bytes);
        let places = [index.offset, self.length].map(u64::to_le_bytes);
        self.file.rewind()?;
        self.file.write_all(&[MAGIC, numbers.as_flattened(), places.as_flattened()].concat())?;
        Ok(self.file.commit()?)
    }
}
