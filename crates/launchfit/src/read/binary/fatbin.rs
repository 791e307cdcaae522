//! A fatbin: one module's images for several architectures, each behind a header.

use super::image::{Image, ImageKind, Packing};
use super::{u16_at, u32_at, u64_at};
use crate::Release;
use crate::read::Error;

/// The magic number, the version and the length of the header, which a 64-bit size completes.
pub(super) const OPENING: &[u8] = b"\x50\xed\x55\xba\x01\x00\x10\x00";
const HEADER_BYTES: usize = 16;

/// Offsets in an image's header.
mod field {
    pub const KIND: usize = 0;
    pub const HEADER_SIZE: usize = 4;
    pub const PADDED_SIZE: usize = 8;
    pub const PACKED_SIZE: usize = 16;
    pub const OPTIONS: usize = 20;
    pub const MINOR_VERSION: usize = 24;
    pub const MAJOR_VERSION: usize = 26;
    pub const ARCH: usize = 28;
    pub const NAME: usize = 32;
    pub const FLAGS: usize = 40;
    pub const UNPACKED_SIZE: usize = 56;
}

/// The kind of an entry that `nvcc --concat` makes: several images, compressed as one.
const CONCATENATED: u16 = 0x100;

mod flag {
    pub const OLD_COMPRESSION: u64 = 0x1000;
    pub const LZ4: u64 = 0x2000;
    pub const ZSTD: u64 = 0x8000;
    pub const OBFUSCATED: u64 = 0x1_0000;
    pub const ARCH_SPECIFIC: u64 = 0x10_0000;
    pub const FAMILY_SPECIFIC: u64 = 0x20_0000;
}

/// Whether a fatbin starts here, even a damaged one. A program that writes fatbins has the opening among its constants,
/// with neither a size nor an image's header after it.
pub(super) fn starts(bytes: &[u8]) -> bool {
    const IMAGE_VERSION: u16 = 0x101;
    let has_size = u64_at(bytes, OPENING.len()).is_none_or(|size| size <= bytes.len() as u64);
    bytes.starts_with(OPENING)
        && (has_size || u16_at(bytes, HEADER_BYTES + 2).is_none_or(|version| version == IMAGE_VERSION))
}

/// Adds the images of the fatbin that `bytes` starts with, and returns what follows it.
pub(super) fn read<'a>(bytes: &'a [u8], images: &mut Vec<Image<'a>>) -> Result<&'a [u8], Error> {
    let split = || {
        let size = usize::try_from(u64_at(bytes, OPENING.len())?).ok()?;
        bytes[HEADER_BYTES..].split_at_checked(size)
    };
    let (mut entries, rest) = split().ok_or(Error::Corrupt("a fatbin runs past the end"))?;
    let module = super::next_module(images);
    while !entries.is_empty() {
        let damaged = || Error::Corrupt("an image's header in a fatbin is damaged");
        let (image, header, next) = entry(entries, module).ok_or_else(damaged)?;
        match u16_at(header, field::KIND) {
            Some(CONCATENATED) => {
                let parts = parts(header, &image).ok_or_else(damaged)?;
                parts.into_iter().try_for_each(|part| super::add(images, part))?;
            }
            _ => super::add(images, image)?,
        }
        entries = next;
    }
    Ok(rest)
}

/// Adds the images of a row of fatbins with zeros between them, as a linker lays them out.
pub(super) fn read_all<'a>(mut bytes: &'a [u8], images: &mut Vec<Image<'a>>) -> Result<(), Error> {
    while let Some(start) = bytes.iter().position(|&byte| byte != 0) {
        if !bytes[start..].starts_with(OPENING) {
            return Err(Error::Corrupt("a fatbin's header is damaged"));
        }
        bytes = read(&bytes[start..], images)?;
    }
    Ok(())
}

/// The image, its header, and what follows it.
fn entry(bytes: &[u8], module: usize) -> Option<(Image<'_>, &[u8], &[u8])> {
    let (header, rest) = bytes.split_at_checked(u32_at(bytes, field::HEADER_SIZE)? as usize)?;
    let (padded, rest) = rest.split_at_checked(u64_at(header, field::PADDED_SIZE)?.try_into().ok()?)?;
    let flags = u64_at(header, field::FLAGS)?;
    let has = |flag| flags & flag != 0;
    let unpacked = u64_at(header, field::UNPACKED_SIZE);
    let packing = match () {
        () if has(flag::OBFUSCATED | flag::OLD_COMPRESSION) => Packing::Unknown,
        () if has(flag::LZ4) => Packing::Lz4 { bytes: unpacked? },
        () if has(flag::ZSTD) => Packing::Zstd { bytes: unpacked? },
        () => Packing::Plain,
    };
    let stored = match packing {
        Packing::Plain | Packing::Unknown => padded,
        _ => padded.get(..u32_at(header, field::PACKED_SIZE)? as usize)?,
    };
    let whole = Image { packing, ..Image::plain(ImageKind::Other, None, module, stored) };
    Some((labelled(whole, header)?, header, rest))
}

/// `image` with what `header` says that it holds.
fn labelled<'a>(image: Image<'a>, header: &[u8]) -> Option<Image<'a>> {
    let flags = u64_at(header, field::FLAGS)?;
    let suffix = match (flags & flag::ARCH_SPECIFIC, flags & flag::FAMILY_SPECIFIC) {
        (0, 0) => "",
        (0, _) => "f",
        _ => "a",
    };
    let kind = match u16_at(header, field::KIND)? {
        1 => ImageKind::Ptx,
        2 => ImageKind::Cubin,
        _ => ImageKind::Other,
    };
    let max_registers = (kind == ImageKind::Ptx).then(|| stored_cap(header)).flatten();
    let version = Release::of(u16_at(header, field::MAJOR_VERSION)?, u16_at(header, field::MINOR_VERSION)?);
    let ptx_version = version.filter(|_| kind == ImageKind::Ptx);
    Some(Image { kind, arch: super::arch(u32_at(header, field::ARCH)?, suffix), max_registers, ptx_version, ..image })
}

/// The `-maxrregcount` among the options that are stored for the driver's compiler.
fn stored_cap(header: &[u8]) -> Option<u32> {
    let place = u32_at(header, field::OPTIONS).filter(|&at| at > 0)? as usize;
    let options = header.get(u32_at(header, place)? as usize..)?.get(..u32_at(header, place + 4)? as usize)?;
    let (_, value) = str::from_utf8(options).ok()?.rsplit_once("maxrregcount")?;
    value.trim_start_matches(['=', ' ']).split([' ', '\0']).next()?.parse().ok()
}

/// The images of a concatenated entry. Its header goes on with their number, a size, and a header for each, in which
/// the place of the header's size holds the image's offset.
fn parts<'a>(header: &[u8], whole: &Image<'a>) -> Option<Vec<Image<'a>>> {
    let mut rest = header.get(72..)?;
    let part = |_| {
        // The source's name and the options each follow the fixed fields, with a NUL and padding.
        let end_of = |at| Some(u32_at(rest, at)? as usize + u32_at(rest, at + 4)? as usize + 1);
        let options = u32_at(rest, field::OPTIONS)? as usize;
        let end = end_of(field::NAME)?.max(if options > 0 { end_of(options)? } else { 0 }).next_multiple_of(8).max(64);
        let header = rest.split_off(..end.min(rest.len()))?;
        let start = u32_at(header, field::HEADER_SIZE)? as usize;
        let part = start..start.checked_add(u64_at(header, field::PADDED_SIZE)?.try_into().ok()?)?;
        labelled(Image { part: Some(part), ..whole.clone() }, header)
    };
    (0..u32_at(header, 64)?).map(part).collect()
}
