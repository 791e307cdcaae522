//! Cubins and fatbins, and the programs, objects and libraries that embed them.
//!
//! NVIDIA does not document these formats. The tests hold the readers to what `cuobjdump` and `ptxas -v` print.

mod attribute;
mod calls;
pub(crate) mod cubin;
mod elf;
pub(crate) mod facts;
mod fatbin;
mod image;
mod search;
#[cfg(feature = "ladders")]
pub(crate) mod state;

use object::read::archive::ArchiveFile;

use elf::{Elf, Section};
pub use image::{Image, ImageKind, loaded};

use super::{Error, limits, text};
use crate::Arch;

/// The starts of compressed archives: gzip, zip, zstd and xz.
const PACKED: [&[u8]; 4] = [b"\x1f\x8b\x08", b"PK\x03\x04", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ"];

const MACH_O: &[u8] = b"\xcf\xfa\xed\xfe";

/// The starts of archives that are not opened: 7z, RAR, LZ4, lzip, compress, RPM, SquashFS and cabinets.
const FOREIGN: [&[u8]; 8] = [
    b"7z\xbc\xaf",
    b"Rar!\x1a",
    b"\x04\x22\x4d\x18",
    b"LZIP\x01",
    b"\x1f\x9d\x90",
    b"\xed\xab\xee\xdb",
    b"hsqs",
    b"MSCF\0",
];

/// Whether `bytes` starts as a file of GPU or host code does, or is not text, or has a fatbin after its text.
pub(crate) fn is_binary(bytes: &[u8]) -> bool {
    is_compiled(bytes)
        || is_packed(bytes)
        || !text::is_text(bytes)
        || FOREIGN.iter().any(|opening| bytes.starts_with(opening))
        || memchr::memmem::find(bytes, fatbin::OPENING).is_some()
}

/// Whether `bytes` starts as a program, a library, an object or a fatbin does.
pub(crate) fn is_compiled(bytes: &[u8]) -> bool {
    let openings = [elf::MAGIC, &fatbin::OPENING[..4], b"!<arch>\n", b"!<thin>\n", b"MZ\x90", b"MZx", MACH_O];
    openings.iter().any(|opening| bytes.starts_with(opening)) || windows_end(bytes).is_some()
}

/// Whether `bytes` starts as a compressed file does.
pub(crate) fn is_packed(bytes: &[u8]) -> bool {
    let is_bzip2 = matches!(bytes, [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..]);
    is_bzip2 || PACKED.iter().any(|opening| bytes.starts_with(opening))
}

/// The images in a binary file, at least one.
pub(super) fn images(bytes: &[u8]) -> Result<Vec<Image<'_>>, Error> {
    let mut images = Vec::new();
    if bytes.starts_with(b"!<") {
        for (_, data) in members(bytes)? {
            if data.starts_with(&[0; 4]) {
                return Err(Error::Corrupt("a member of the static library is blank"));
            }
            file(data, &mut images)?;
        }
    } else {
        file(bytes, &mut images)?;
    }
    if images.is_empty() {
        let is_host_code = is_compiled(bytes) || bytes.starts_with(b"MZ");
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

/// A name and its contents.
type Member<'a> = (&'a [u8], &'a [u8]);

/// The members of a static library.
pub(crate) fn members(bytes: &[u8]) -> Result<Vec<Member<'_>>, Error> {
    let damaged = |_| Error::Corrupt("a member of the static library is not whole");
    let archive = ArchiveFile::parse(bytes).map_err(damaged)?;
    if archive.is_thin() {
        return Err(Error::Unsupported("a thin archive only names its objects: give one of those"));
    }
    // An archive that is cut between two members is whole but for its index.
    let mut index = archive.symbols().map_err(damaged)?.into_iter().flatten();
    index.try_for_each(|symbol| archive.member(symbol?.offset()).map(drop)).map_err(damaged)?;
    let members = archive.members().map(|member| member.and_then(|member| Ok((member.name(), member.data(bytes)?))));
    members.collect::<Result<_, _>>().map_err(damaged)
}

fn file<'a>(bytes: &'a [u8], images: &mut Vec<Image<'a>>) -> Result<(), Error> {
    if bytes.starts_with(&fatbin::OPENING[..4]) {
        return fatbin::read_all(bytes, images);
    }
    if is_packed(bytes) {
        return Err(Error::Unsupported(
            "this is a compressed archive: unpack it first, or give its path to `list`, `explain`, `audit`, `diff` or `check`",
        ));
    }
    if FOREIGN.iter().any(|opening| bytes.starts_with(opening)) {
        return Err(Error::Unsupported("this is an archive of a kind that launchfit does not open: unpack it first"));
    }
    if is_compiled(bytes) && memchr::memmem::find(&bytes[..bytes.len().min(1024)], b"UPX!").is_some() {
        return Err(Error::Unsupported("this program is compressed with UPX: unpack it first"));
    }
    if windows_end(bytes).is_some_and(|end| end > bytes.len() as u64) {
        return Err(Error::Corrupt("a section of the Windows program lies past the end"));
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
    let has_result = !elf.is_relocatable && elf.sections.iter().any(is_linked);
    let sections = elf.contents(|section| is_linked(section) || section.is("__nv_relfatbin"))?;
    if sections.is_empty() {
        return search::search(bytes, images);
    }
    for (section, data) in sections {
        let first = images.len();
        fatbin::read_all(data, images)?;
        images[first..].iter_mut().for_each(|image| image.is_link_input = has_result && !is_linked(section));
    }
    Ok(())
}

/// Where the last section of a Windows program or library ends.
fn windows_end(bytes: &[u8]) -> Option<u64> {
    let header = bytes.get(u32_at(bytes.strip_prefix(b"MZ")?, 58)? as usize..)?.strip_prefix(b"PE\0\0")?;
    let table = 20 + usize::from(u16_at(header, 16)?);
    let end = |at| Some(u64::from(u32_at(header, at + 16)?) + u64::from(u32_at(header, at + 20)?));
    (0..usize::from(u16_at(header, 2)?)).map(|index| end(table + 40 * index).unwrap_or(u64::MAX)).max()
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
