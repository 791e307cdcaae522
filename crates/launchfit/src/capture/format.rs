//! The stored format, which docs/fit-reference.md describes, and its reader.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use memmap2::Mmap;
use serde::{Deserialize, Serialize};

use super::Header;
use super::layout::variable_at;
use crate::text::size;

pub(super) const MAGIC: &[u8; 16] = b"\x89launchfit-capt\n";
pub(super) const VERSION: u32 = 1;
/// The magic, the version, the CRC-32 of all that follows the opening, the index's offset and the file's length.
pub(super) const OPENING_BYTES: usize = 40;
/// The most that a capture holds, besides its index.
pub const MOST_BYTES: u64 = 16 << 30;
pub(super) const MOST_INDEX_BYTES: u64 = 64 << 20;
/// No GPU's addresses go higher.
const ADDRESS_END: u64 = 1 << 57;

/// Some bytes of the file.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Blob {
    pub offset: u64,
    pub bytes: u64,
}

/// One allocation of the program.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Region {
    pub address: u64,
    /// Whether it was pinned host memory.
    pub is_host: bool,
    pub data: Blob,
}

/// One variable of the kernel's module.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Variable {
    pub symbol: String,
    pub address: u64,
    /// Whether it still held what its module was loaded with.
    pub is_initial: bool,
    pub data: Blob,
}

/// The JSON that ends the file.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Index {
    pub header: Header,
    /// The cubin that the program had loaded.
    pub code: Blob,
    pub arguments: Blob,
    pub variables: Vec<Variable>,
    /// By ascending address.
    pub regions: Vec<Region>,
    /// The ascending places of the pointers to variables, which move with their module.
    pub links: Vec<u64>,
}

/// A capture's file, open for reading.
pub struct Capture {
    pub header: Header,
    pub(super) index: Index,
    file: Mmap,
}

/// Whether the file at `path` starts as a capture does.
pub fn is_capture(path: &Path) -> bool {
    let mut magic = [0; MAGIC.len()];
    File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok() && magic == *MAGIC
}

impl Capture {
    /// Opens a capture, and checks all of it.
    pub fn open(path: &Path) -> Result<Self> {
        Self::read(path, true).with_context(|| format!("cannot read the capture {}", path.display()))
    }

    /// Opens a capture that [`Self::open`] has checked, without reading its data.
    pub fn reopen(path: &Path) -> Result<Self> {
        Self::read(path, false).with_context(|| format!("cannot read the capture {}", path.display()))
    }

    fn read(path: &Path, checks_data: bool) -> Result<Self> {
        ensure!(path.metadata()?.is_file(), "it is not a regular file");
        // SAFETY: the map is read-only, and a capture is replaced by renaming, never rewritten in place.
        let file = unsafe { Mmap::map(&File::open(path)?) }?;
        ensure!(file.starts_with(MAGIC), "it is not a capture; `launchfit run --capture FILE -- PROGRAM` makes one");
        let (opening, body) = file.split_at_checked(OPENING_BYTES).context("it is cut short")?;
        let number =
            |at: usize, bytes: usize| opening[at..][..bytes].iter().rfold(0, |sum, &byte| sum << 8 | u64::from(byte));
        let (version, checksum, index_offset, length) = (number(16, 4), number(20, 4), number(24, 8), number(32, 8));
        ensure!(
            version == u64::from(VERSION),
            "it has version {version} of the format, and this launchfit reads version {VERSION}"
        );
        let actual = file.len() as u64;
        ensure!(actual <= MOST_BYTES + MOST_INDEX_BYTES, "it is over the limit of {}", size(MOST_BYTES));
        ensure!(actual >= length, "it is cut short, at {} of {}", size(actual), size(length));
        ensure!(actual == length, "it is damaged: something follows its end");
        ensure!(!checks_data || u64::from(crc32fast::hash(body)) == checksum, "it is damaged: its checksum is wrong");
        let text = file.get(index_offset as usize..).filter(|text| text.len() as u64 <= MOST_INDEX_BYTES);
        let index = text.and_then(|text| serde_json::from_slice::<Index>(text).ok());
        let index = index.filter(|index| index.is_sound(index_offset)).context("it is damaged: its index is wrong")?;
        Ok(Self { header: index.header.clone(), index, file })
    }

    /// A number that tells it from other captures.
    pub fn digest(&self) -> u64 {
        u64::from(crc32fast::hash(&self.file[..OPENING_BYTES])) << 32 | self.file.len() as u64 & 0xffff_ffff
    }

    /// The cubin that the program had loaded.
    pub fn code(&self) -> &[u8] {
        self.data(self.index.code)
    }

    pub(super) fn data(&self, blob: Blob) -> &[u8] {
        &self.file[blob.offset as usize..][..blob.bytes as usize]
    }
}

impl Index {
    /// Whether all that it names lies in `file_bytes` and in the space of addresses, in order.
    fn is_sound(&self, file_bytes: u64) -> bool {
        let fits = |start: u64, bytes: u64, end: u64| start.checked_add(bytes).is_some_and(|last| last <= end);
        let pieces = self.regions.iter().map(|region| (region.address, region.data));
        let pieces = pieces.chain(self.variables.iter().map(|variable| (variable.address, variable.data)));
        let mut pieces = pieces.chain([(0, self.code), (0, self.arguments)]);
        let Header { launch, parameters, .. } = &self.header;
        let total = pieces.try_fold(0, |total, (address, blob)| {
            let is_inside = fits(blob.offset, blob.bytes, file_bytes) && fits(address, blob.bytes, ADDRESS_END);
            (is_inside && total <= file_bytes).then(|| total + blob.bytes)
        });
        total.is_some()
            && self.regions.is_sorted_by(|one, next| one.address + one.data.bytes <= next.address)
            && self.links.is_sorted()
            && self.links.iter().all(|&place| match variable_at(place) {
                Some((index, offset)) => self.variables.get(index).is_some_and(|it| fits(offset, 8, it.data.bytes)),
                None => true,
            })
            && parameters.iter().all(|parameter| fits(parameter.offset, parameter.bytes, self.arguments.bytes))
            && launch.block.and(launch.grid).is_some()
    }
}
