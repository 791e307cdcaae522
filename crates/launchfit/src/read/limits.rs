//! The most that the readers accept. `docs/reference.md` lists these.

/// A file that can be mapped into memory.
pub(crate) const FILE_BYTES: u64 = 16 << 30;
/// A pipe, which has to be held in memory.
pub(crate) const STREAM_BYTES: u64 = 1 << 30;
/// A log, a PTX file, a baseline or a saved report.
pub(crate) const TEXT_BYTES: u64 = 256 << 20;
/// One line of a log.
pub(crate) const LINE_BYTES: u64 = 16 << 20;
/// One kernel's name.
pub(crate) const NAME_BYTES: u64 = 64 << 10;
/// One image of a fatbin, decompressed.
pub(crate) const IMAGE_BYTES: u64 = 512 << 20;
/// All images together may take `IMAGE_BYTES`, and this many times the size of their file.
pub(crate) const EXPANSION: u64 = 100;
/// Files of a folder, and members of an archive with those of all the archives in it.
pub(crate) const MEMBERS: u64 = 1_000_000;
/// The path of one member.
#[cfg(feature = "archives")]
pub(crate) const PATH_BYTES: u64 = 4096;
/// The paths of all those members.
#[cfg(feature = "archives")]
pub(crate) const PATHS_BYTES: u64 = 64 << 20;
/// Archives inside each other, as a compressed file in a conda package in a zip file is four.
#[cfg(feature = "archives")]
pub(crate) const NESTING: u64 = 8;
/// Images in one input.
pub(crate) const IMAGES: u64 = 1_000_000;
/// Kernels in one input.
pub(crate) const KERNELS: u64 = 1_000_000;

/// Refuses an `amount` of `what` that is above `limit`.
pub(crate) fn check(what: &'static str, amount: usize, limit: u64) -> Result<(), super::Error> {
    if amount as u64 > limit {
        return Err(super::Error::TooLarge { what, limit });
    }
    Ok(())
}
