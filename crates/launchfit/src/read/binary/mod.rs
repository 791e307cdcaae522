//! Cubins and fatbins, and the programs, objects and libraries that embed them.
//!
//! NVIDIA does not document these formats. The tests hold the readers to what `cuobjdump` and `ptxas -v` print.

mod attribute;
mod calls;
pub(super) mod cubin;
mod elf;
pub(crate) mod facts;
mod fatbin;
mod image;
mod search;

use object::read::archive::ArchiveFile;

use elf::{Elf, Section};
pub use image::{Image, ImageKind, loaded};

use super::{Error, limits};
use crate::Arch;

/// The starts of compressed archives: gzip, zip, zstd and xz.
const PACKED: [&[u8]; 4] = [b"\x1f\x8b", b"PK\x03\x04", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ"];

/// Whether `bytes` starts as a file of GPU or host code does. Other binary files are searched too, if they are not text.
pub(super) fn is_code(bytes: &[u8]) -> bool {
    is_compiled(bytes) || is_packed(bytes)
}

/// Whether `bytes` starts as a program, a library, an object or a fatbin does.
pub(crate) fn is_compiled(bytes: &[u8]) -> bool {
    let openings = [elf::MAGIC, &fatbin::OPENING[..4], b"!<arch>\n", b"!<thin>\n", b"MZ\x90", b"MZx"];
    openings.iter().any(|opening| bytes.starts_with(opening))
}

/// Whether `bytes` starts as a compressed file does.
pub(crate) fn is_packed(bytes: &[u8]) -> bool {
    let is_bzip2 = matches!(bytes, [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..]);
    is_bzip2 || PACKED.iter().any(|opening| bytes.starts_with(opening))
}

/// The images in a binary file, at least one.
pub(super) fn images(bytes: &[u8]) -> Result<Vec<Image<'_>>, Error> {
    if is_packed(bytes) {
        return Err(Error::Unsupported(
            "this is a compressed archive: unpack it first, or give its path to `list`, `explain`, `audit`, `diff` or `check`",
        ));
    }
    let mut images = Vec::new();
    if bytes.starts_with(b"!<") {
        archive(bytes, &mut images)?;
    } else {
        file(bytes, &mut images)?;
    }
    if images.is_empty() {
        let is_host_code = is_code(bytes) || bytes.starts_with(b"MZ");
        return Err(if is_host_code { Error::NoGpuCode } else { Error::UnknownFormat });
    }
    let unpacked = images.iter().map(Image::own_bytes).fold(0, u64::saturating_add);
    let limit = limits::IMAGE_BYTES + limits::EXPANSION * bytes.len() as u64;
    if unpacked > limit {
        return Err(Error::TooLarge { what: "decompressed bytes for a file of this size", limit });
    }
    Ok(images)
}

/// A PTX file as an image.
pub(super) fn ptx(bytes: &[u8], arch: Option<Arch>) -> Image<'_> {
    Image::plain(ImageKind::Ptx, arch, 0, bytes)
}

fn archive<'a>(bytes: &'a [u8], images: &mut Vec<Image<'a>>) -> Result<(), Error> {
    let damaged = |_| Error::Corrupt("a member of the static library is not whole");
    let archive = ArchiveFile::parse(bytes).map_err(damaged)?;
    if archive.is_thin() {
        return Err(Error::Unsupported("a thin archive only names its objects: give one of those"));
    }
    for member in archive.members() {
        file(member.and_then(|member| member.data(bytes)).map_err(damaged)?, images)?;
    }
    Ok(())
}

fn file<'a>(bytes: &'a [u8], images: &mut Vec<Image<'a>>) -> Result<(), Error> {
    if bytes.starts_with(&fatbin::OPENING[..4]) {
        return fatbin::read_all(bytes, images);
    }
    if !bytes.starts_with(elf::MAGIC) {
        return search::search(bytes, images);
    }
    let elf = Elf::parse(bytes)?;
    if cubin::is_cubin(bytes) {
        let image = Image::plain(ImageKind::Cubin, cubin::arch(&elf)?, next_module(images), bytes);
        return add(images, image);
    }
    // A program that was linked from separately compiled code holds both the linker's result and its inputs.
    let is_linked = |section: &Section<'_>| section.is(".nv_fatbin");
    let wants_inputs = elf.is_relocatable || !elf.sections.iter().any(is_linked);
    let sections = elf.contents(|section| is_linked(section) || (wants_inputs && section.is("__nv_relfatbin")))?;
    if sections.is_empty() {
        return search::search(bytes, images);
    }
    sections.iter().try_for_each(|(_, data)| fatbin::read_all(data, images))
}

fn add<'a>(images: &mut Vec<Image<'a>>, image: Image<'a>) -> Result<(), Error> {
    images.push(image);
    limits::check("images", images.len(), limits::IMAGES)
}

fn next_module(images: &[Image<'_>]) -> usize {
    images.last().map_or(0, |image| image.module + 1)
}

fn arch(number: u32, suffix: &str) -> Option<Arch> {
    format!("sm_{number}{suffix}").parse().ok()
}

fn array_at<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}

fn u16_at(bytes: &[u8], at: usize) -> Option<u16> {
    array_at(bytes, at).map(u16::from_le_bytes)
}

fn u32_at(bytes: &[u8], at: usize) -> Option<u32> {
    array_at(bytes, at).map(u32::from_le_bytes)
}

fn u64_at(bytes: &[u8], at: usize) -> Option<u64> {
    array_at(bytes, at).map(u64::from_le_bytes)
}
