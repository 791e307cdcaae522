//! Wheels, conda packages, and other zip and tar archives.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Component, Path};

use super::FileError;
use super::unpacked::Unpacked;
use crate::read::{Error, binary, limits};

/// A tar archive's first header, which has `ustar` at `TAR_MARK`.
const HEAD_BYTES: u64 = 512;
const TAR_MARK: usize = 257;

/// Unpacks an archive's compiled code, and the members whose names are `wanted`. The result is `None` if the file is no
/// archive.
pub(super) fn unpack(mut file: impl Read + Seek, wanted: fn(&Path) -> bool) -> Result<Option<Unpacked>, FileError> {
    let opening = head(&mut file)?;
    if !binary::is_packed(&opening) && !is_tar(&opening) {
        return Ok(None);
    }
    let limit = limits::FILE_BYTES.min(limits::IMAGE_BYTES + limits::EXPANSION * file.seek(SeekFrom::End(0))?);
    file.rewind()?;
    let file = BufReader::new(file);
    let kept = Unpacked { file: crate::tools::temporary_file().map_err(FileError::Archive)?, members: BTreeMap::new() };
    let mut sink = Sink { kept, wanted, limit, bytes: 0, members: 0 };
    let unpacked = match opening[..2] {
        _ if is_tar(&opening) => sink.tar(file),
        [b'P', b'K'] => sink.zip(file),
        [0x1f, 0x8b] => sink.tar(flate2::bufread::MultiGzDecoder::new(file)),
        [b'B', b'Z'] => sink.tar(bzip2::bufread::MultiBzDecoder::new(file)),
        [0xfd, b'7'] => sink.tar(liblzma::bufread::XzDecoder::new_multi_decoder(file)),
        _ => sink.tar(zstd::Decoder::with_buffer(file)?),
    };
    match unpacked {
        Err(Error::Io(error)) => Err(FileError::Archive(error)),
        unpacked => Ok(unpacked.map(|()| Some(sink.kept))?),
    }
}

fn head(source: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(HEAD_BYTES).read_to_end(&mut bytes).map(|_| bytes)
}

fn is_tar(head: &[u8]) -> bool {
    head.get(TAR_MARK..).is_some_and(|rest| rest.starts_with(b"ustar\0") || rest.starts_with(b"ustar  \0"))
}

/// Takes members that are plain files, within the limits.
struct Sink {
    kept: Unpacked,
    wanted: fn(&Path) -> bool,
    limit: u64,
    bytes: u64,
    members: usize,
}

impl Sink {
    fn zip(&mut self, file: impl Read + Seek) -> Result<(), Error> {
        let mut archive = zip::ZipArchive::new(file).map_err(io::Error::from)?;
        for index in 0..archive.len() {
            let member = archive.by_index(index).map_err(io::Error::from)?;
            self.count(member.size())?;
            if member.is_file() {
                let name = member.name().map_err(io::Error::from)?.replace('\\', "/");
                self.take(Path::new(&name), member.size(), member)?;
            }
        }
        Ok(())
    }

    fn tar(&mut self, mut stream: impl Read) -> Result<(), Error> {
        let opening = head(&mut stream)?;
        if !is_tar(&opening) {
            return Err(Error::Unsupported("this is a compressed file, and no tar archive: unpack it first"));
        }
        // The reader holds a long name in memory before it hands over the member.
        let stream = opening.as_slice().chain(stream).take(self.limit + limits::IMAGE_BYTES);
        for member in tar::Archive::new(stream).entries()? {
            let member = member?;
            self.count(member.size())?;
            if matches!(member.header().entry_type(), tar::EntryType::Regular | tar::EntryType::GNUSparse) {
                let name = member.path()?.into_owned();
                self.take(&name, member.size(), member)?;
            }
        }
        Ok(())
    }

    fn count(&mut self, bytes: u64) -> Result<(), Error> {
        (self.bytes, self.members) = (self.bytes.saturating_add(bytes), self.members + 1);
        if self.bytes > self.limit {
            return Err(Error::TooLarge { what: "unpacked bytes for an archive of this size", limit: self.limit });
        }
        limits::check("members of an archive", self.members, limits::MEMBERS)
    }

    fn take(&mut self, name: &Path, size: u64, mut member: impl Read) -> Result<(), Error> {
        let opening = head(&mut member)?;
        if !(self.wanted)(name) && !binary::is_compiled(&opening) {
            return Ok(());
        }
        let start = self.kept.file.stream_position()?;
        let inside = name.components().filter(|part| matches!(part, Component::Normal(_))).collect();
        self.kept.members.insert(inside, start..start + size);
        // Asking for a byte more reaches the member's end, where its checksum is tested.
        let mut contents = opening.as_slice().chain(member).take(size + 1);
        let mut file = io::BufWriter::with_capacity(1 << 20, &self.kept.file);
        let written = io::copy(&mut contents, &mut file)?;
        file.flush()?;
        match written == size {
            true => Ok(()),
            false => Err(Error::Corrupt("a member of the archive is not of the size that it states")),
        }
    }
}
