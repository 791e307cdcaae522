//! Runs the program in `lower`, and turns its failures into errors.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use crate::job::{Job, status};
use crate::{Error, cache};

static PROGRAM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/launchfit-lower"));

/// Changes whenever the program does.
pub(crate) fn version() -> u64 {
    static VERSION: LazyLock<u64> = LazyLock::new(|| cache::hash(PROGRAM));
    *VERSION
}

pub(crate) fn run(program: &Path, job: &Job, crate_dir: &Path) -> Result<(), Error> {
    let output = lower(program, job)?;
    let message = String::from_utf8_lossy(&output.stderr).into_owned();
    Err(match output.status.code().and_then(|code| u8::try_from(code).ok()) {
        Some(0) => return Ok(()),
        Some(status::NO_LLVM) => Error::MissingLlvm(format!("{} cannot be used: {message}", job.llvm.display())),
        Some(status::NO_KERNEL) => Error::NoKernel(crate_dir.to_owned()),
        Some(status::NO_LIBDEVICE) => Error::MissingLibdevice(message),
        Some(status::UNDEFINED) => Error::Undefined(message),
        Some(status::UNSUPPORTED) => Error::Unsupported(message),
        _ => {
            let reason =
                message.lines().find(|line| !line.trim().is_empty()).map(|line| line.replace("LLVM ERROR: ", ""));
            let reason = reason.unwrap_or_else(|| output.status.to_string());
            let culprit = culprit(program, job)?.unwrap_or_else(|| "this crate".into());
            Error::Unsupported(format!("for {}, LLVM cannot compile {culprit}\nnote: {reason}", job.arch))
        }
    })
}

fn lower(program: &Path, job: &Job) -> Result<Output, Error> {
    Command::new(program).args(job.to_arguments()).output().map_err(Error::io("run", program))
}

/// LLVM names no line when it fails. This searches for the first instruction with which it does.
fn culprit(program: &Path, job: &Job) -> Result<Option<String>, Error> {
    let probe = |kept: u32| -> Result<_, Error> {
        let output = lower(program, &Job { probe: Some(kept), ..job.clone() })?;
        let text = String::from_utf8_lossy(&output.stdout);
        let (count, last) = text.trim_end().split_once('\n').unwrap_or_default();
        Ok((output.status.success(), count.parse::<u32>().unwrap_or(0), last.to_owned()))
    };
    let (true, count, _) = probe(0)? else {
        return Ok(None);
    };
    let (mut compiles, mut fails) = (0, count);
    while fails - compiles > 1 {
        let middle = compiles.midpoint(fails);
        *(if probe(middle)?.0 { &mut compiles } else { &mut fails }) = middle;
    }
    let (compiled, _, last) = probe(fails)?;
    Ok((!compiled).then_some(last))
}

/// Writes the program into `dir`. The caller holds the lock of `variant`.
pub(crate) fn install(dir: &Path, variant: &str) -> Result<PathBuf, Error> {
    let path = dir.join(format!("{variant}-lower-{:016x}", version()));
    if !path.is_file() {
        let partial = path.with_extension("partial");
        fs::write(&partial, PROGRAM).map_err(Error::io("write", &partial))?;
        #[cfg(unix)]
        fs::set_permissions(&partial, std::os::unix::fs::PermissionsExt::from_mode(0o755))
            .map_err(Error::io("write", &partial))?;
        fs::rename(&partial, &path).map_err(Error::io("write", &path))?;
    }
    Ok(path)
}
