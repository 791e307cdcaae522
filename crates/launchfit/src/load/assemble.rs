//! The kernels of compiled code. PTX has registers, stack and static shared memory only once ptxas has assembled it.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use rayon::prelude::*;

use super::{Request, Survey};
use crate::ptx::Module;
use crate::read::{Error, Image, ImageKind, Note, Reading, compiled, limits, loaded, log, only};
use crate::tools::{Cap, Tool, ToolError, Toolkit, assemble_nearest};
use crate::{Arch, Code, Kernel};

/// Those of every cubin, and of the PTX that the driver would compile for `target`.
pub(super) fn read(images: &[Image<'_>], request: Request<'_>) -> Result<Reading, Error> {
    let cubins = images.iter().filter(|image| image.kind == ImageKind::Cubin);
    request.advance(cubins.map(Image::stored_bytes).sum(), 0);
    let (mut reading, mut compilers) = compiled::read(images, &|image| request.advance(0, image.stored_bytes()))?;
    let mut failures = Vec::new();
    let results = match request.survey {
        Some(survey) => assemble_each(images, survey, request),
        None => assemble_all(images, request),
    };
    for result in results {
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
    if request.survey.is_some() {
        drop_scanned(&mut reading.kernels);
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
fn assemble_all(images: &[Image<'_>], request: Request<'_>) -> Vec<Result<Reading, Error>> {
    let target = request.target;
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
    request.advance(chosen.iter().map(|image| image.stored_bytes()).sum(), 0);
    let read = |image: &Image<'_>| {
        let reading = assemble(image, target_of(image), &toolkit, None);
        request.advance(0, image.stored_bytes());
        reading
    };
    compiled::each(&chosen, read).collect()
}

/// Assembles for each GPU of `survey` the kernels that it needs, from the PTX that the GPU would compile.
fn assemble_each(images: &[Image<'_>], survey: Survey<'_>, request: Request<'_>) -> Vec<Result<Reading, Error>> {
    // One module by itself is small enough to be assembled whole.
    let needs = if images.len() == 1 { Some(&(|_: &Kernel| true) as &Needs<'_>) } else { survey.needs };
    let archs: BTreeSet<_> = survey.archs.iter().copied().filter(|_| needs.is_some()).collect();
    let mut jobs = Vec::new();
    for module in images.chunk_by(|one, next| one.module == next.module) {
        // Without a cubin, only the text shows what kernels there are.
        if module.iter().all(|image| image.kind != ImageKind::Cubin) {
            jobs.extend(module.iter().map(|image| (image, None)));
        }
        jobs.extend(archs.iter().filter_map(|&arch| Some((loaded(module, Some(arch)).pop()?, Some(arch)))));
    }
    jobs.retain(|(image, _)| image.kind == ImageKind::Ptx);
    request.advance(jobs.iter().map(|(image, _)| image.stored_bytes()).sum(), 0);
    let toolkit = LazyLock::new(Toolkit::from_env);
    let read = |(image, arch): (&Image<'_>, Option<Arch>)| {
        let reading = match arch {
            Some(_) => assemble(image, arch, &toolkit, needs),
            None => scan(image),
        };
        request.advance(0, image.stored_bytes());
        let mut reading = reading?;
        // What does not compile for one GPU is no failure on the others.
        if let Some(arch) = arch.filter(|_| !std::mem::take(&mut reading.failures).is_empty()) {
            reading.notes.push(Note::Skipped(format!("ptxas refuses its PTX for {arch}")));
        }
        Ok(reading)
    };
    jobs.into_par_iter().map(read).collect()
}

type Needs<'a> = dyn Fn(&Kernel) -> bool + Sync + 'a;

/// Drops what the text says of the kernels that were also assembled for its own architecture.
fn drop_scanned(kernels: &mut Vec<Kernel>) {
    let assembled = kernels.iter().filter(|kernel| kernel.code == Some(Code::Ptx) && kernel.registers.is_some());
    let assembled: BTreeSet<_> = assembled.map(|kernel| (kernel.symbol.clone(), kernel.arch)).collect();
    kernels.retain(|kernel| kernel.registers.is_some() || !assembled.contains(&(kernel.symbol.clone(), kernel.arch)));
}

/// What the text of PTX says of its kernels.
fn scan(image: &Image<'_>) -> Result<Reading, Error> {
    Ok(Reading { kernels: crate::read::ptx(&image.text()?, "")?, ..Reading::default() })
}

/// Assembles PTX, or the kernels of it that a survey `needs`, for `target` or else for its own architecture.
/// Without ptxas, gives what the text says.
fn assemble(
    image: &Image<'_>,
    target: Option<Arch>,
    toolkit: &Toolkit,
    needs: Option<&Needs<'_>>,
) -> Result<Reading, Error> {
    let ptx = &image.text()?;
    let module = Module::scan(ptx)?;
    for entry in module.entries() {
        limits::check("bytes in a name", entry.symbol.len(), limits::NAME_BYTES)?;
    }
    let mut reading = Reading::default();
    let mut symbols: Vec<_> = module.entries().map(|entry| entry.symbol).collect();
    let all = symbols.len();
    symbols.retain(|&symbol| needs.is_none_or(|needs| needs(&Kernel::new(symbol))));
    let entries = if symbols.len() < all { &symbols[..] } else { &[] };
    if symbols.is_empty() {
        return Ok(reading);
    }
    reading.launch.framework = module.language().framework();
    let cap = image.max_registers.map(Cap::Stored);
    let (arch, assembly) =
        assemble_nearest(target, module.target(), |arch| toolkit.assemble_entries(ptx, arch, cap, entries));
    if let Some(from) = target.or(module.target()).filter(|&from| from != arch) {
        reading.notes.push(Note::Retargeted { from, to: arch });
    }
    let assembled = match assembly {
        Ok(assembly) => {
            let mut report = log::read(&assembly.log, Some(arch))?;
            reading.notes.append(&mut report.notes);
            reading.compiler = toolkit.version(Tool::Ptxas).ok().map(|version| version.to_string());
            report
        }
        Err(error) => {
            let mut report = refused(&error, arch).ok_or_else(|| error.clone())?;
            reading.notes.push(Note::NotAssembled(error.to_string()));
            reading.failures = std::mem::take(&mut report.failures);
            report
        }
    };
    reading.kernels = assembled.join(&module, symbols.into_iter(), Some(arch));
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
