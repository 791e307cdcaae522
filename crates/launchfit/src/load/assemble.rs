//! The kernels of compiled code. PTX has registers, stack and static shared memory only once ptxas has assembled it.

use crate::Arch;
use crate::ptx::Module;
use crate::read::{Error, Image, ImageKind, Note, Reading, compiled, limits, loaded, log, only};
use crate::tools::{Cap, Tool, ToolError, Toolkit, assemble_nearest};

/// Those of every cubin, and of the PTX that the driver would compile for `target`.
pub(super) fn read(images: &[Image<'_>], target: Option<Arch>) -> Result<Reading, Error> {
    let (mut reading, mut compilers) = compiled::read(images)?;
    let mut failures = Vec::new();
    for result in assemble_all(images, target) {
        match result {
            Ok(assembled) => {
                compilers.extend(assembled.compiler);
                reading.kernels.extend(assembled.kernels);
                reading.notes.extend(assembled.notes);
                reading.failures.extend(assembled.failures);
                reading.launch.framework = reading.launch.framework.or(assembled.launch.framework);
            }
            Err(error) => failures.push(error),
        }
    }
    if reading.kernels.is_empty() {
        return Err(failures.into_iter().next().unwrap_or_else(|| why_empty(images)));
    }
    limits::check("kernels", reading.kernels.len(), limits::KERNELS)?;
    (reading.notes).extend(failures.iter().map(|error| Note::Skipped(error.to_string())));
    let is_unread =
        |module: &[Image<'_>]| module.iter().all(|image| image.kind == ImageKind::Other && image.arch.is_none());
    if images.chunk_by(|one, next| one.module == next.module).any(is_unread) {
        reading.notes.push(Note::Skipped("it is in a form that this launchfit does not know".to_owned()));
    }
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

/// Assembles the PTX of each module that has no cubin for `target`. A module that has only PTX, and none for `target`,
/// is assembled for its own architecture, so that its kernels are seen not to load.
fn assemble_all(images: &[Image<'_>], target: Option<Arch>) -> Vec<Result<Reading, Error>> {
    let modules = images.chunk_by(|one, next| one.module == next.module);
    let mut chosen: Vec<_> =
        modules.filter_map(|module| loaded(module, target).pop().or(loaded(module, None).pop())).collect();
    chosen.retain(|image| image.kind == ImageKind::Ptx);
    if chosen.is_empty() {
        return Vec::new();
    }
    let toolkit = Toolkit::from_env();
    // For PTX by itself, ptxas says why it is not for the target.
    let target_of = |image: &Image<'_>| target.filter(|&gpu| images.len() == 1 || image.runs_on(gpu));
    compiled::each(&chosen, |image| assemble(image, target_of(image), &toolkit)).collect()
}

/// Assembles PTX for `target`, or else for its own architecture. Without ptxas, gives what the text says.
fn assemble(image: &Image<'_>, target: Option<Arch>, toolkit: &Toolkit) -> Result<Reading, Error> {
    let ptx = &image.text()?;
    let module = Module::scan(ptx)?;
    for entry in module.entries() {
        limits::check("bytes in a name", entry.symbol.len(), limits::NAME_BYTES)?;
    }
    let mut reading = Reading::default();
    if module.entries().next().is_none() {
        return Ok(reading);
    }
    reading.launch.framework = module.language().framework();
    let cap = image.max_registers.map(Cap::Stored);
    let (arch, assembly) =
        assemble_nearest(target, module.target(), |arch| toolkit.assemble_entries(ptx, arch, cap, &[]));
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
            let report = refused(&error, arch).ok_or_else(|| error.clone())?;
            reading.notes.push(Note::NotAssembled(error.to_string()));
            reading.failures = report.failures;
            report.kernels
        }
    };
    reading.kernels = module.join(module.entries().map(|entry| entry.symbol), assembled, Some(arch));
    Ok(reading)
}

/// What is known in spite of `error`, if that is worth an answer: ptxas is missing, or it refused a kernel for its size.
fn refused(error: &ToolError, arch: Arch) -> Option<Reading> {
    match error {
        ToolError::Missing { .. } => Some(Reading::default()),
        ToolError::Failed { message, .. } => log::read(message, Some(arch)).and_then(Reading::with_kernels).ok(),
        _ => None,
    }
}
