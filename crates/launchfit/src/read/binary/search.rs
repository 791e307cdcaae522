//! Finds GPU code where no section names it: in a Windows program, or in a Rust one that has used `include_bytes!`.

use memchr::memmem::Finder;

use super::elf::{self, Elf};
use super::image::{Image, ImageKind};
use super::{add, cubin, fatbin, next_module};
use crate::ptx::{self, Header};
use crate::read::Error;

/// How far from its start a PTX module names its target.
const PTX_HEADER_BYTES: usize = 256;

pub(super) fn search<'a>(bytes: &'a [u8], images: &mut Vec<Image<'a>>) -> Result<(), Error> {
    let finders = [fatbin::OPENING, elf::MAGIC, ptx::OPENING].map(Finder::new);
    let find = |finder: &Finder<'_>, from: usize| Some(from + finder.find(bytes.get(from..)?)?);
    let mut hits = finders.each_ref().map(|finder| find(finder, 0));
    while let Some(start) = hits.iter().flatten().copied().min() {
        let rest = &bytes[start..];
        let taken = if fatbin::starts(rest) {
            rest.len() - fatbin::read(rest, images)?.len()
        } else if let Some(image) = cubin_at(rest, images).or_else(|| ptx_at(rest, images)) {
            let length = image.stored.len();
            add(images, image)?;
            length
        } else {
            0
        };
        let from = start + taken.max(1);
        for (hit, finder) in hits.iter_mut().zip(&finders) {
            if hit.is_some_and(|at| at < from) {
                *hit = find(finder, from);
            }
        }
    }
    Ok(())
}

/// A cubin ends with its tables. One that is damaged is still returned, for its reader to say what is wrong.
fn cubin_at<'a>(bytes: &'a [u8], images: &[Image<'_>]) -> Option<Image<'a>> {
    if !cubin::is_cubin(bytes) {
        return None;
    }
    let end = Elf::parse(bytes).ok().and_then(|elf| usize::try_from(elf.tables_end).ok());
    let stored = end.and_then(|end| bytes.get(..end)).unwrap_or(bytes);
    let arch = Elf::parse(stored).and_then(|elf| cubin::arch(&elf)).unwrap_or_default();
    Some(Image::plain(ImageKind::Cubin, arch, next_module(images), stored))
}

fn ptx_at<'a>(bytes: &'a [u8], images: &[Image<'_>]) -> Option<Image<'a>> {
    if !bytes.starts_with(ptx::OPENING) {
        return None;
    }
    let opening = &bytes[..bytes.len().min(PTX_HEADER_BYTES)];
    let header = Header::scan(&String::from_utf8_lossy(opening));
    let arch = header.version.and(header.target)?;
    let stored = &bytes[..ptx::length(bytes)];
    Some(Image::plain(ImageKind::Ptx, Some(arch), next_module(images), stored))
}
