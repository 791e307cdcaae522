//! The kernels of compiled code. PTX has registers, stack and static shared memory only once ptxas has assembled it.

use crate::ptx::Module;
use crate::read::{Error, Image, ImageKind, Note, Reading, compiled, limits, loaded, log, only};
use crate::tools::{Tool, ToolError, Toolkit, assemble_nearest};
use crate::{Arch, Kernel};

/// Those of every cubin, and of the PTX that the driver would compile for `target`.
pub(super) fn read(images: &[Image<'_>], target: Option<Arch>) -> Result<Reading, Error> {
    let (mut reading, mut compilers) = compiled::read(images)?;
    let mut failures = Vec::new();
    for result in assemble_all(images, target, reading.kernels.is_empty()) {
        match result {
            Ok(assembled) => {
                compilers.extend(assembled.compiler);
                reading.kernels.extend(assembled.kernels);
                reading.notes.extend(assembled.notes);
            }
            Err(error) => failures.push(error),
        }
    }
    if reading.kernels.is_empty() {
        return Err(failures.into_iter().next().unwrap_or_else(|| why_empty(images)));
    }
    limits::check("kernels", reading.kernels.len(), limits::KERNELS)?;
    (reading.notes).extend(failures.iter().map(|error| Note::Skipped(error.to_string())));
    reading.compiler = only(compilers);
    Ok(reading.tidied())
}

fn why_empty(images: &[Image<'_>]) -> Error {
    if images.iter().all(|image| image.kind == ImageKind::Other) {
        Error::Unsupported("the GPU code awaits link-time optimisation: link it, and give the result")
    } else {
        Error::OnlyDeviceFunctions
    }
}

/// Assembles the PTX of each module that has no cubin for `target`.
fn assemble_all(images: &[Image<'_>], target: Option<Arch>, is_all: bool) -> Vec<Result<Reading, Error>> {
    let mut chosen = loaded(images, target);
    if chosen.is_empty() && is_all {
        // Nothing runs on the target. ptxas will say why.
        chosen = loaded(images, None);
    }
    chosen.retain(|image| image.kind == ImageKind::Ptx);
    if chosen.is_empty() {
        return Vec::new();
    }
    let toolkit = Toolkit::from_env();
    compiled::each(&chosen, |image| assemble(&image.text()?, target, &toolkit)).collect()
}

/// Assembles `ptx` for `target`, or else for its own architecture. Without ptxas, gives what the text says.
fn assemble(ptx: &str, target: Option<Arch>, toolkit: &Toolkit) -> Result<Reading, Error> {
    let module = Module::scan(ptx)?;
    for entry in module.entries() {
        limits::check("bytes in a name", entry.symbol.len(), limits::NAME_BYTES)?;
    }
    let mut reading = Reading::default();
    if module.entries().next().is_none() {
        return Ok(reading);
    }
    let (arch, assembly) = assemble_nearest(target, module.target(), |arch| toolkit.assemble(ptx, arch, None));
    if let Some(from) = target.or(module.target()).filter(|&from| from != arch) {
        reading.notes.push(Note::Retargeted { from, to: arch });
    }
    let assembled = match assembly {
        Ok(assembly) => {
            let report = log::read(&assembly.log, Some(arch))?;
            reading.notes.extend(report.notes);
            reading.compiler = toolkit.version(Tool::Ptxas).ok().map(|version| version.to_string());
            report.kernels
        }
        Err(error) => {
            let kernels = refused(&error, arch).ok_or_else(|| error.clone())?;
            reading.notes.push(Note::NotAssembled(error.to_string()));
            kernels
        }
    };
    reading.kernels = module.join(module.entries().map(|entry| entry.symbol), assembled, Some(arch));
    Ok(reading)
}

/// What is known in spite of `error`, if that is worth an answer: ptxas is missing, or it refused a kernel for its size.
fn refused(error: &ToolError, arch: Arch) -> Option<Vec<Kernel>> {
    match error {
        ToolError::Missing { .. } => Some(Vec::new()),
        ToolError::Failed { message, .. } => Some(log::read(message, Some(arch)).ok()?.kernels),
        _ => None,
    }
}
