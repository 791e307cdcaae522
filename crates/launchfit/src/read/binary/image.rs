//! One cubin or PTX module inside a file.

use std::borrow::Cow;
use std::io;
use std::ops::Range;

use crate::read::{Error, limits, text};
use crate::{Arch, Code, Release};

/// What an [`Image`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ImageKind {
    /// Machine code for one architecture.
    Cubin,
    /// Assembly, which the driver compiles for the GPU at hand.
    Ptx,
    /// A form that only NVIDIA's tools read, such as the intermediate code of link-time optimisation.
    Other,
}

impl ImageKind {
    /// Whether the driver can load such code for `arch` on `gpu`.
    ///
    /// Machine code runs on later GPUs of its generation, and PTX on every later GPU. An `a` after the number binds
    /// either to that one architecture, and an `f` binds PTX to its generation.
    pub fn runs_on(self, arch: Arch, gpu: Arch) -> bool {
        self.code().and_then(|code| code.preference(arch, gpu)).is_some()
    }

    fn code(self) -> Option<Code> {
        match self {
            Self::Cubin => Some(Code::Cubin),
            Self::Ptx => Some(Code::Ptx),
            Self::Other => None,
        }
    }
}

/// One module compiled for one architecture. It stays compressed until [`Image::bytes`] is called.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Image<'a> {
    /// What it holds.
    pub kind: ImageKind,
    /// What it was compiled for.
    pub arch: Option<Arch>,
    /// Images with the same number come from the same fatbin, and so from the same source.
    pub module: usize,
    pub(super) stored: &'a [u8],
    pub(super) packing: Packing,
    /// Where it lies in the decompressed bytes, if it shares them with others.
    pub(super) part: Option<Range<usize>>,
    /// The cap on registers that the driver compiles this PTX with.
    pub(crate) max_registers: Option<u32>,
    /// The version of this PTX, if a fatbin gives it.
    pub(crate) ptx_version: Option<Release>,
    /// Whether a linked file keeps it from before the device linker, for the driver to link on a GPU that has no cubin.
    pub(crate) is_link_input: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Packing {
    Plain,
    Lz4 {
        bytes: u64,
    },
    Zstd {
        bytes: u64,
    },
    /// Obfuscated, or compressed as before CUDA 10.
    Unknown,
}

impl<'a> Image<'a> {
    pub(super) fn plain(kind: ImageKind, arch: Option<Arch>, module: usize, stored: &'a [u8]) -> Self {
        Self {
            kind,
            arch,
            module,
            stored,
            packing: Packing::Plain,
            part: None,
            max_registers: None,
            ptx_version: None,
            is_link_input: false,
        }
    }

    /// The memory that decompressing it takes.
    pub(in crate::read) fn unpacked_bytes(&self) -> u64 {
        match self.packing {
            Packing::Lz4 { bytes } | Packing::Zstd { bytes } => bytes,
            Packing::Plain | Packing::Unknown => 0,
        }
    }

    pub(crate) fn is_zstd(&self) -> bool {
        matches!(self.packing, Packing::Zstd { .. })
    }

    /// What it takes in its file.
    pub(crate) fn stored_bytes(&self) -> u64 {
        self.stored.len() as u64
    }

    /// Its share of the memory.
    pub(super) fn own_bytes(&self) -> u64 {
        // Each part takes a decompression of the whole, which a file must not get for nothing.
        self.part.as_ref().map_or(self.unpacked_bytes(), |part| (part.len() as u64).max(self.unpacked_bytes() / 32))
    }

    /// The image, decompressed.
    pub fn bytes(&self) -> Result<Cow<'a, [u8]>, Error> {
        let Some(part) = self.part.clone() else { return self.unpacked() };
        let part = self.unpacked()?.get(part).map(<[u8]>::to_vec);
        Ok(part.ok_or(Error::Corrupt("an image lies past the end of its fatbin"))?.into())
    }

    fn unpacked(&self) -> Result<Cow<'a, [u8]>, Error> {
        let size = usize::try_from(self.unpacked_bytes()).unwrap_or(usize::MAX);
        limits::check("bytes in a decompressed image", size, limits::IMAGE_BYTES)?;
        let unpack = match self.packing {
            Packing::Plain => return Ok(self.stored.into()),
            Packing::Unknown => {
                return Err(Error::Unsupported("the GPU code is obfuscated, or compressed in an unknown way"));
            }
            Packing::Lz4 { .. } => lz4,
            Packing::Zstd { .. } => zstd,
        };
        let mut unpacked = Vec::new();
        unpacked.try_reserve_exact(size + 1).map_err(io::Error::from)?;
        match unpack(self.stored, size, &mut unpacked) {
            Some(written) if written == size => Ok(unpacked.into()),
            _ => Err(Error::Corrupt("an image in a fatbin does not decompress")),
        }
    }

    /// A PTX image as text that ptxas accepts, however it was saved.
    pub fn text(&self) -> Result<String, Error> {
        Ok(text::source(&text::decode(&self.bytes()?)?).into_owned())
    }

    /// Whether the driver can load it on `gpu`. With no architecture to go by, it is taken to.
    pub fn runs_on(&self, gpu: Arch) -> bool {
        self.kind.runs_on(self.arch.unwrap_or(gpu), gpu)
    }
}

fn lz4(packed: &[u8], size: usize, unpacked: &mut Vec<u8>) -> Option<usize> {
    // One byte of LZ4 stands for at most 255, so a false size is caught before it takes memory.
    unpacked.resize(size.min(packed.len().saturating_mul(255)), 0);
    lz4_flex::block::decompress_into(packed, unpacked).ok()
}

fn zstd(packed: &[u8], _: usize, unpacked: &mut Vec<u8>) -> Option<usize> {
    // Padding may follow the frame.
    let frame = packed.get(..zstd::zstd_safe::find_frame_compressed_size(packed).ok()?)?;
    zstd::zstd_safe::decompress(unpacked, frame).ok()
}

/// The image of each module that the driver would load on `gpu`: the newest cubin that runs, else the newest such PTX.
///
/// With no `gpu`, the newest cubin of each module, else its newest PTX.
pub fn loaded<'b, 'a>(images: &'b [Image<'a>], gpu: Option<Arch>) -> Vec<&'b Image<'a>> {
    let best = |module: &'b [Image<'a>]| {
        let preference = |image: &'b Image<'a>| {
            let arch = image.arch.or(gpu).unwrap_or(Arch::new(0, 0));
            Some((image.kind.code()?.preference(arch, gpu.unwrap_or(arch))?, image))
        };
        module.iter().filter_map(preference).max_by_key(|&(preference, _)| preference).map(|(_, image)| image)
    };
    images.chunk_by(|one, next| one.module == next.module).filter_map(best).collect()
}
