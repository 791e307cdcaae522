//! The account of an input. Each of its files is read, or holds no device code, or is unknown for a reason.

use rayon::prelude::*;

#[cfg(feature = "archives")]
use super::archive;
use super::sources::{Closed, Source};
use super::unpacked::Spent;
use super::{Build, FileError, Request, assemble, baseline, names, triton};
use crate::read::{self, Content, binary, log};

/// What became of one file.
pub(super) enum Part {
    /// It has kernels, or reports a failure.
    Read(Build),
    /// It is saved JSON in a folder or an archive: the record of some build, and no part of this one.
    Record(Build),
    /// It holds no device code.
    Empty,
    /// The user has left it out.
    Excluded,
    Unknown(FileError),
}

/// Each part, with its path within the build.
pub(super) type Account = Vec<(String, Part)>;

/// The account of a path that the user gave. It is an error if nothing of it can be read.
pub(super) fn of(source: &Source, request: Request<'_>) -> Result<Account, FileError> {
    match source.path.is_dir() {
        true => collection(source.files()?, request, None),
        false => file(source, request, None),
    }
}

/// `spent` is that of the archive that these are in.
fn collection(
    (files, closed): (Vec<Source>, Vec<Closed>),
    request: Request<'_>,
    spent: Option<&Spent>,
) -> Result<Account, FileError> {
    let account = |source: &Source| match file(source, request, spent) {
        // The limits of an archive hold for everything in it together.
        Err(error @ FileError::Limit(_)) if spent.is_some() => Err(error),
        Err(error) if source.is_found => Ok(vec![(source.module.clone(), Part::Unknown(error))]),
        account => account,
    };
    let parts = files.par_iter().map(account).collect::<Result<Vec<_>, _>>()?;
    let closed = closed.into_iter().map(|(module, error)| {
        let part = if request.excludes(&module) { Part::Excluded } else { Part::Unknown(error.into()) };
        (module, part)
    });
    Ok(parts.into_iter().flatten().chain(closed).collect())
}

#[cfg_attr(not(feature = "archives"), allow(unused_variables, reason = "only archives have such limits"))]
fn file(source: &Source, request: Request<'_>, spent: Option<&Spent>) -> Result<Account, FileError> {
    let one = |part| Ok(vec![(source.module.clone(), part)]);
    if request.excludes(&source.module) {
        return one(Part::Excluded);
    }
    let bytes = source.open()?;
    // A survey asks whether each file has code for a GPU, and a program may take any one object of a static library.
    #[cfg(feature = "archives")]
    if archive::is_archive(&bytes, request.survey.is_some()) {
        let own = Spent { packed_bytes: bytes.len() as u64, ..Spent::default() };
        let spent = spent.unwrap_or(&own);
        let unpacked = archive::unpack(&bytes, source, spent).map_err(|error| match error {
            FileError::Read(error @ read::Error::TooLarge { .. }) => FileError::Limit(error),
            error => error,
        })?;
        drop(bytes);
        return collection(source.members(unpacked), request, Some(spent));
    }
    one(if source.is_found { found(&bytes, source, request)? } else { Part::Read(parse(&bytes, source, request)?) })
}

/// A file that nobody named, which may be anything.
fn found(bytes: &[u8], source: &Source, request: Request<'_>) -> Result<Part, FileError> {
    let path = &source.path;
    // macOS keeps a file's attributes in another of the same extension.
    let is_attributes = bytes.starts_with(b"\0\x05\x16\x07");
    // Triton keeps each kernel as a cubin and as PTX, beside its metadata.
    let is_copy = names::has_extension(path, &["ptx"]) && source.beside("cubin").and(source.beside("json")).is_some();
    if is_attributes || is_copy {
        return Ok(Part::Empty);
    }
    let is_binary = binary::is_binary(bytes);
    let is_ptx = !is_binary && read::is_ptx(bytes);
    if names::promises_code(path) && !is_ptx && !binary::is_compiled(bytes) && !is_linker_script(bytes) {
        // Windows names its objects `.o` too, and they start with no mark.
        let may_be_object =
            is_binary && names::has_extension(path, &["o"]) && bytes.iter().take(4).any(|&byte| byte != 0);
        if !may_be_object && !names::is_gpu_code(path) || bytes.is_empty() {
            return Err(read::Error::Corrupt(
                "it is not what its name says, but empty, a pointer of Git LFS or the like",
            )
            .into());
        }
    }
    if !is_binary && !is_ptx && !names::is_gpu_code(path) {
        if is_json(bytes) {
            // Other programs' JSON can start as ours does.
            return Ok(parse(bytes, source, request).map_or(Part::Empty, Part::Record));
        }
        if !names::is_log(path) || !log::may_report(bytes) {
            return Ok(Part::Empty);
        }
    }
    let is_promised = names::is_gpu_code(path);
    match parse(bytes, source, request) {
        Ok(build) if !build.entries.is_empty() || build.reports_a_failure() => Ok(Part::Read(build)),
        Ok(_) if is_promised => Err(read::Error::Corrupt("it is not what its name says").into()),
        Ok(_) | Err(FileError::Read(read::Error::OnlyDeviceFunctions)) => Ok(Part::Empty),
        Err(FileError::Read(read::Error::NoGpuCode)) if !is_promised || is_empty_fatbin(bytes) => Ok(Part::Empty),
        // A log that has only a compiler's warnings comes here too. Its errors are failures, above.
        Err(FileError::Read(read::Error::UnknownFormat | read::Error::CompilerFailed(_))) if !is_promised => {
            Ok(Part::Empty)
        }
        Err(error) => Err(error),
    }
}

/// A library's name may be that of a script, which names other libraries.
fn is_linker_script(bytes: &[u8]) -> bool {
    let has = |word: &str| memchr::memmem::find(bytes, word.as_bytes()).is_some();
    !binary::is_binary(bytes) && ["GROUP (", "GROUP(", "INPUT (", "INPUT("].into_iter().any(has)
}

/// The device linker writes one when there is nothing to link.
fn is_empty_fatbin(bytes: &[u8]) -> bool {
    binary::is_compiled(bytes) && bytes.len() <= 16
}

fn parse(input: &[u8], source: &Source, request: Request<'_>) -> Result<Build, FileError> {
    if is_json(input) {
        return baseline::parse(input, request.takes_messages);
    }
    let mut build = Build::from(match read::recognise(input)? {
        // Code that the target cannot load is an answer here, not an error.
        Content::Images(images) => {
            let target = request.target.filter(|&gpu| images.iter().any(|image| image.runs_on(gpu)));
            assemble::read(&images, Request { target, ..request })?
        }
        Content::Log(text) => log::read(&text, request.target)?,
    });
    triton::add_launches(source, &mut build);
    // A shape beside a log is that of its kernels, also among other files and for the commands that read no message.
    let Build { entries, launch: facts, .. } = &mut build;
    if facts.block.or(facts.grid).is_some()
        && !facts.has_failed()
        && !(request.takes_messages && source.module.is_empty())
    {
        entries.iter_mut().for_each(|entry| entry.launches.push(facts.launch()));
    }
    // A file that the user names has to say something.
    let is_heard =
        request.takes_messages && (source.module.is_empty() || source.depth > 0 || build.reports_a_failure());
    if build.entries.is_empty() && !source.is_found && !is_heard {
        return Err(read::no_kernel(&build.launch, &build.failures).into());
    }
    Ok(build)
}

/// Whether this is our JSON, in any encoding, even with something stray before it. A log may open with JSON of its own.
fn is_json(bytes: &[u8]) -> bool {
    let start: Vec<u8> = bytes.iter().take(1024).copied().filter(u8::is_ascii_graphic).collect();
    let keys = ["kernels", "compiler", "kind"];
    keys.iter().any(|key| start.starts_with(format!("{{\"{key}\"").as_bytes()))
        || memchr::memmem::find(&start, br#"{"schema":"#).is_some()
}
