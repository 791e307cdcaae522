//! Wheels, conda packages, other zip, tar and ar archives, and compressed files.

use std::cell::Cell;
use std::collections::HashSet;
use std::io::{self, Read, Seek, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use object::read::archive::ArchiveFile;

use super::FileError;
use super::sources::Source;
use super::unpacked::{Spent, Unpacked};
use crate::read::{Error, binary, limits};

const TAR_BLOCK_BYTES: u64 = 512;
/// The most that is read between two members of a tar archive. The reader holds a long name in memory.
const TAR_HEADER_BYTES: u64 = 1 << 20;

/// Whether `bytes` is an archive or a compressed file. A static library of objects is one only if it is read `by_object`.
pub(super) fn is_archive(bytes: &[u8], by_object: bool) -> bool {
    let is_file = |data: &[u8]| {
        binary::is_packed(data) || is_tar(data) || data.starts_with(b"!<arch>\n") || !binary::is_binary(data)
    };
    let has_files = |archive: ArchiveFile<'_>| {
        let mut members = archive.members().map_while(Result::ok);
        !archive.is_thin() && (by_object || members.any(|member| member.data(bytes).is_ok_and(is_file)))
    };
    binary::is_packed(bytes) || is_tar(bytes) || is_zip(bytes) || ArchiveFile::parse(bytes).is_ok_and(has_files)
}

/// A zip archive is known by its end too, since a script may stand before it.
fn is_zip(bytes: &[u8]) -> bool {
    let has_end = bytes.last_chunk::<22>().is_some_and(|end| end.starts_with(b"PK\x05\x06"));
    bytes.starts_with(b"PK\x03\x04")
        || has_end && !binary::is_compiled(bytes) && !binary::is_packed(bytes) && !is_tar(bytes)
}

/// Unpacks every member of the archive `source`, which holds `bytes`.
pub(super) fn unpack(bytes: &[u8], source: &Source, spent: &Spent) -> Result<Unpacked, FileError> {
    limits::check("archives inside each other", source.depth + 1, limits::NESTING)?;
    let file = crate::tools::temporary_file().map_err(FileError::Archive)?;
    let kept = Unpacked { file, members: Vec::new(), dangling: Vec::new(), is_single: false };
    let mut sink = Sink { kept, links: Vec::new(), source, spent };
    let unpacked = match bytes {
        _ if is_zip(bytes) => sink.zip(bytes),
        _ if is_tar(bytes) => sink.stream(bytes),
        [b'!', ..] => sink.ar(bytes),
        [0x1f, ..] => sink.stream(flate2::bufread::MultiGzDecoder::new(bytes)),
        [b'B', ..] => sink.stream(bzip2::bufread::MultiBzDecoder::new(bytes)),
        [0xfd, ..] => sink.stream(liblzma::bufread::XzDecoder::new_multi_decoder(bytes)),
        _ => sink.stream(zstd::Decoder::with_buffer(bytes)?),
    };
    match unpacked {
        Err(Error::Io(error)) => Err(FileError::Archive(error)),
        unpacked => Ok(unpacked.map(|()| sink.finish())?),
    }
}

/// The oldest tar format has no mark, so a header is known by its checksum.
fn is_tar(bytes: &[u8]) -> bool {
    bytes.get(..TAR_BLOCK_BYTES as usize).is_some_and(|block| {
        let mut header = tar::Header::from_byte_slice(block).clone();
        let stated = header.cksum().ok();
        header.set_cksum();
        header.as_ustar().is_some() || header.as_gnu().is_some() || stated.is_some() && stated == header.cksum().ok()
    })
}

/// Counts the bytes that are read, and ends where it is told to.
struct Metered<'a, R> {
    inner: R,
    position: &'a Cell<u64>,
    end: &'a Cell<u64>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.inner.by_ref().take(self.end.get().saturating_sub(self.position.get())).read(buffer)?;
        self.position.set(self.position.get() + read as u64);
        Ok(read)
    }
}

/// Takes members within the limits.
struct Sink<'a> {
    kept: Unpacked,
    /// Each link, and where it leads.
    links: Vec<(PathBuf, PathBuf)>,
    source: &'a Source,
    spent: &'a Spent,
}

impl Sink<'_> {
    fn zip(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let mut archive = zip::ZipArchive::new(io::Cursor::new(bytes)).map_err(io::Error::from)?;
        for index in 0..archive.len() {
            let member = archive.by_index(index).map_err(io::Error::from)?;
            let name =
                self.admit(Path::new(&member.name().map_err(io::Error::from)?.replace('\\', "/")), member.size())?;
            if member.is_symlink() {
                self.links.push((name, io::read_to_string(member.take(limits::PATH_BYTES))?.into()));
            } else if member.is_file() || member.size() > 0 {
                self.take(name, member.size(), member)?;
            }
        }
        // The reader keeps one member of each name, and stops at the number that the archive's end gives.
        let directory = bytes.get(archive.central_directory_start() as usize..).unwrap_or_default();
        match memchr::memmem::find_iter(directory, b"PK\x01\x02").count() > archive.len() {
            true => Err(Error::Corrupt("the archive has two members of one name, or more than it says")),
            false => Ok(()),
        }
    }

    fn ar(&mut self, bytes: &[u8]) -> Result<(), Error> {
        for (name, data) in binary::members(bytes)? {
            let name = self.admit(Path::new(&*String::from_utf8_lossy(name)), data.len() as u64)?;
            self.take(name, data.len() as u64, data)?;
        }
        Ok(())
    }

    /// A tar archive, or else one file.
    fn stream(&mut self, mut stream: impl Read) -> Result<(), Error> {
        let mut opening = Vec::new();
        stream.by_ref().take(TAR_BLOCK_BYTES).read_to_end(&mut opening)?;
        let mut stream = opening.as_slice().chain(stream);
        if is_tar(&opening) {
            return self.tar(stream);
        }
        let name = self.admit(Path::new(self.source.path.file_stem().unwrap_or_default()), 0)?;
        // Its size shows only as it is read.
        while let bytes @ 1.. = self.append(stream.by_ref().take(16 << 20))? {
            self.spend_bytes(bytes)?;
        }
        self.kept.members.push((name, 0..self.kept.file.stream_position()?));
        self.kept.is_single = true;
        Ok(())
    }

    fn tar(&mut self, stream: impl Read) -> Result<(), Error> {
        let (position, end) = (Cell::new(0), Cell::new(0));
        let mut archive = tar::Archive::new(Metered { inner: stream, position: &position, end: &end });
        // This reads on to the end of the stream, where its checksum is, and through any archive that was appended.
        archive.set_ignore_zeros(true);
        let mut members = archive.entries()?;
        loop {
            let start = position.get();
            end.set(start + TAR_HEADER_BYTES);
            let member = members.next();
            let between = position.get() - start;
            limits::check("bytes of names and headers for one member", between as usize + 1, TAR_HEADER_BYTES)?;
            let Some(mut member) = member.transpose()? else {
                let is_closed = between >= TAR_BLOCK_BYTES;
                return is_closed.then_some(()).ok_or(Error::Corrupt("the archive lacks the mark of its end"));
            };
            end.set(u64::MAX);
            let name = self.admit(&member.path()?, member.size().saturating_add(between))?;
            let kind = member.header().entry_type();
            if let Some(target) = member.link_name()?.filter(|_| kind.is_symlink() || kind.is_hard_link()) {
                self.admit(&target, 0)?;
                self.links.push((name.clone(), target.into_owned()));
            }
            if member.size() > 0 || kind.is_file() {
                self.take(name, member.size(), &mut member)?;
            }
        }
    }

    /// Charges a member to the limits, and gives its path within the archive.
    fn admit(&self, name: &Path, bytes: u64) -> Result<PathBuf, Error> {
        let length = name.as_os_str().len();
        limits::check("bytes in the name of a member", length, limits::PATH_BYTES)?;
        let whole_length = (self.source.module.len() + length) as u64;
        spend(&self.spent.path_bytes, whole_length, "bytes in the names of an archive's members", limits::PATHS_BYTES)?;
        spend(&self.spent.members, 1, "members of an archive", limits::MEMBERS)?;
        self.spend_bytes(bytes)?;
        Ok(name.components().filter(|part| matches!(part, Component::Normal(_))).collect())
    }

    fn spend_bytes(&self, bytes: u64) -> Result<(), Error> {
        let limit = limits::FILE_BYTES.min(limits::IMAGE_BYTES + limits::EXPANSION * self.spent.packed_bytes);
        spend(&self.spent.bytes, bytes, "unpacked bytes for an archive of this size", limit)
    }

    fn take(&mut self, name: PathBuf, size: u64, member: impl Read) -> Result<(), Error> {
        let start = self.kept.file.stream_position()?;
        self.kept.members.push((name, start..start + size));
        // Asking for a byte more reaches the member's end, where its checksum is tested.
        match self.append(member.take(size + 1))? == size {
            true => Ok(()),
            false => Err(Error::Corrupt("a member of the archive is not of the size that it states")),
        }
    }

    fn append(&self, mut bytes: impl Read) -> io::Result<u64> {
        let mut file = io::BufWriter::with_capacity(64 << 10, &self.kept.file);
        let written = io::copy(&mut bytes, &mut file)?;
        file.flush().map(|()| written)
    }

    fn finish(mut self) -> Unpacked {
        self.kept.members.sort_by(|one, other| one.0.cmp(&other.0));
        let files = self.kept.members.iter().map(|member| member.0.file_name());
        let other_links = self.links.iter().filter(|link| link.0.file_name() != link.1.file_name());
        let names: HashSet<_> = files.chain(other_links.map(|link| link.0.file_name())).collect();
        let dangling = self.links.iter().filter(|(_, target)| !names.contains(&target.file_name()));
        Unpacked { dangling: dangling.map(|(link, _)| link.clone()).collect(), ..self.kept }
    }
}

fn spend(total: &AtomicU64, amount: u64, what: &'static str, limit: u64) -> Result<(), Error> {
    let amount = amount.min(limit + 1);
    match total.fetch_add(amount, Ordering::Relaxed) + amount > limit {
        true => Err(Error::TooLarge { what, limit }),
        false => Ok(()),
    }
}
