//! The kernels of compiled code. PTX has registers, stack and static shared memory only once ptxas has assembled it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use rayon::prelude::*;

use super::{Request, Survey};
use crate::ptx::{Function, Module};
use crate::read::binary::cubin;
use crate::read::compiled::Cubins;
use crate::read::{Error, Image, ImageKind, Note, Reading, compiled, limits, loaded, log, only};
use crate::tools::{Cap, Tool, ToolError, Toolkit, assemble_nearest};
use crate::{Arch, Code, Kernel};

/// Those of every cubin, and of the PTX that the driver would compile for `target`.
pub(super) fn read(images: &[Image<'_>], request: Request<'_>) -> Result<Reading, Error> {
    let cubins = images.iter().filter(|image| image.kind == ImageKind::Cubin);
    request.advance(cubins.map(Image::stored_bytes).sum(), 0);
    let Cubins { mut reading, mut compilers, unused } =
        compiled::read(images, &|image| request.advance(0, image.stored_bytes()))?;
    let is_alone = images.len() == 1;
    let modules = images.chunk_by(|one, next| one.module == next.module);
    let modules: Vec<_> = modules.filter(|module| !unused.contains(&module[0].module)).collect();
    let mut failures = Vec::new();
    let results = match request.survey {
        Some(survey) => assemble_each(&modules, is_alone, survey, request),
        None => assemble_all(&modules, is_alone, request),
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
    if images.iter().any(|image| image.is_link_input) {
        drop_unlinkable(&mut reading.kernels);
    }
    if reading.kernels.is_empty() {
        return Err(failures.into_iter().next().unwrap_or_else(|| why_empty(images)));
    }
    limits::check("kernels", reading.kernels.len(), limits::KERNELS)?;
    (reading.notes).extend(failures.iter().map(|error| Note::Skipped(error.to_string())));
    // The linker's result stands for what went into it.
    let is_unread = |image: &Image<'_>| image.kind == ImageKind::Other && !image.is_link_input;
    if modules.iter().any(|module| module.iter().all(is_unread)) {
        let reason = "it is code for link-time optimisation, or in another form that only NVIDIA's tools read";
        reading.notes.push(Note::Skipped(reason.to_owned()));
    }
    reading.compiler = only(compilers);
    Ok(reading.tidied())
}

fn why_empty(images: &[Image<'_>]) -> Error {
    let mut modules = images.chunk_by(|one, next| one.module == next.module);
    if modules.any(|module| module.iter().all(|image| image.kind == ImageKind::Other && !image.is_link_input)) {
        Error::Unsupported("the GPU code awaits link-time optimisation: link it, and give the result")
    } else {
        Error::OnlyDeviceFunctions
    }
}

/// Assembles the PTX of each module that has no cubin for `target`. A module that has only PTX, and none for `target`,
/// is assembled for its own architecture, so that its kernels are seen not to load.
fn assemble_all(modules: &[&[Image<'_>]], is_alone: bool, request: Request<'_>) -> Vec<Result<Reading, Error>> {
    let target = request.target;
    let mut chosen: Vec<_> =
        modules.iter().filter_map(|module| loaded(module, target).pop().or(loaded(module, None).pop())).collect();
    chosen.retain(|image| image.kind == ImageKind::Ptx);
    if chosen.is_empty() {
        return Vec::new();
    }
    let toolkit = Toolkit::from_env();
    // For PTX by itself, ptxas says why it is not for the target.
    let target_of = |image: &Image<'_>| target.filter(|&gpu| is_alone || image.runs_on(gpu));
    request.advance(chosen.iter().map(|image| image.stored_bytes()).sum(), 0);
    let read = |image: &Image<'_>| {
        let reading = assemble(image, target_of(image), &toolkit, None);
        request.advance(0, image.stored_bytes());
        reading
    };
    compiled::each(&chosen, read).collect()
}

/// Assembles for each GPU of `survey` the kernels that it needs, from the PTX that the GPU would compile.
fn assemble_each(
    modules: &[&[Image<'_>]],
    is_alone: bool,
    survey: Survey<'_>,
    request: Request<'_>,
) -> Vec<Result<Reading, Error>> {
    let archs: BTreeSet<_> = survey.archs.iter().copied().collect();
    let toolkit = LazyLock::new(Toolkit::from_env);
    let is_ptx = |image: &&Image<'_>| image.kind == ImageKind::Ptx;
    let each_module = |module: &&[Image<'_>]| {
        let jobs = archs.iter().filter_map(|&arch| Some((loaded(module, Some(arch)).pop().filter(is_ptx)?, arch)));
        let mut jobs: Vec<_> = jobs.collect();
        let has_cubin = module.iter().any(|image| image.kind == ImageKind::Cubin);
        let (mut results, mut large) = (Vec::new(), HashSet::new());
        // Without a cubin, only the text shows what kernels there are. With one, the text must still be whole.
        let is_wanted = |image: &&Image<'_>| !has_cubin || jobs.iter().any(|job| std::ptr::eq(job.0, *image));
        for image in module.iter().filter(is_ptx).filter(is_wanted) {
            results.push(if has_cubin { image.bytes().map(|_| Reading::default()) } else { scan(image, &mut large) });
        }
        // One module by itself is small enough to be assembled whole.
        let needs = |kernel: &Kernel| {
            is_alone || large.contains(&kernel.symbol) || survey.needs.is_some_and(|needs| needs(kernel))
        };
        jobs.retain(|_| is_alone || !large.is_empty() || survey.needs.is_some());
        request.advance(jobs.iter().map(|(image, _)| image.stored_bytes()).sum(), 0);
        results.par_extend(jobs.into_par_iter().map(|(image, arch)| {
            let reading = assemble(image, Some(arch), &toolkit, Some(&needs));
            request.advance(0, image.stored_bytes());
            let mut reading = reading?;
            // What does not compile for one GPU is no failure on the others.
            if !std::mem::take(&mut reading.failures).is_empty() {
                reading.notes.push(Note::Skipped(format!("ptxas refuses its PTX for {arch}")));
            }
            Ok(reading)
        }));
        results
    };
    modules.par_iter().flat_map_iter(each_module).collect()
}

type Needs<'a> = dyn Fn(&Kernel) -> bool + Sync + 'a;

/// Drops what was assembled of a kernel that the driver cannot link there, since a module that it may call has no PTX.
fn drop_unlinkable(kernels: &mut Vec<Kernel>) {
    let linked = kernels.iter().filter(|kernel| kernel.code == Some(Code::Cubin));
    let targets: HashMap<_, _> = linked.map(|kernel| (kernel.symbol.clone(), kernel.ptx_arch)).collect();
    kernels.retain(|kernel| {
        let compiles = |ptx: &Option<Arch>| ptx.zip(kernel.arch).is_some_and(|(ptx, gpu)| ptx.compiles_for(gpu));
        kernel.code != Some(Code::Ptx)
            || !kernel.registers_are_lower_bound
            || targets.get(&kernel.symbol).is_none_or(compiles)
    });
}

/// Drops what the text says of the kernels that were also assembled for its own architecture.
fn drop_scanned(kernels: &mut Vec<Kernel>) {
    let assembled = kernels.iter().filter(|kernel| kernel.code == Some(Code::Ptx) && kernel.registers.is_some());
    let assembled: BTreeSet<_> = assembled.map(|kernel| (kernel.symbol.clone(), kernel.arch)).collect();
    kernels.retain(|kernel| kernel.registers.is_some() || !assembled.contains(&(kernel.symbol.clone(), kernel.arch)));
}

/// What the text of PTX says of its kernels. It adds to `large` those whose arrays alone may keep them from launching.
fn scan(image: &Image<'_>, large: &mut HashSet<String>) -> Result<Reading, Error> {
    const LARGE_BYTES: [(&str, u64); 2] = [(".local", 8 << 10), (".shared", 48 << 10)];
    let text = image.text()?;
    let module = Module::scan(&text)?;
    let is_large = |function: &&Function<'_>| {
        let total = |space| module.declared_bytes(function, space).fold(0, u64::saturating_add);
        LARGE_BYTES.into_iter().any(|(space, bytes)| total(space) > bytes)
    };
    let (entries, callees): (Vec<&Function<'_>>, _) =
        module.functions().iter().filter(is_large).partition(|it| it.is_entry);
    let callers = module.entries().filter(|entry| !callees.is_empty() && module.calls_code(entry.symbol));
    large.extend(entries.into_iter().chain(callers).map(|entry| entry.symbol.to_owned()));
    Ok(Reading { kernels: module.kernels(), ..Reading::default() })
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
    let (arch, assembly) = assemble_nearest(target, module.target(), |arch| {
        toolkit.assemble_as(ptx, arch, cap, entries, image.is_link_input)
    });
    if let Some(from) = target.or(module.target()).filter(|&from| from != arch) {
        reading.notes.push(Note::Retargeted { from, to: arch });
    }
    let assembled = match &assembly {
        Ok(assembly) => {
            let mut report = log::read_whole(&assembly.log, Some(arch))?;
            if image.is_link_input {
                link(&assembly.cubin, &mut report.kernels)?;
            }
            reading.notes.append(&mut report.notes);
            reading.compiler = toolkit.version(Tool::Ptxas).ok().map(|version| version.to_string());
            report
        }
        Err(error) => {
            let mut report = refused(error, arch).ok_or_else(|| error.clone())?;
            reading.notes.push(Note::NotAssembled(error.to_string()));
            reading.failures = std::mem::take(&mut report.failures);
            report
        }
    };
    reading.kernels = assembled.join(&module, symbols.into_iter(), Some(arch));
    if let Ok(assembly) = &assembly {
        crate::read::drop_ignored_moves(&mut reading.kernels, &assembly.log, &assembly.cubin);
    }
    Ok(reading)
}

/// Adds to `kernels` what the driver's linker would, as far as their unlinked `cubin` has the functions that they call.
fn link(cubin: &[u8], kernels: &mut [Kernel]) -> Result<(), Error> {
    let linked = cubin::linked_registers(cubin)?;
    for kernel in kernels {
        let registers = linked.get(&kernel.symbol).copied();
        kernel.registers_are_lower_bound = registers.is_none();
        kernel.stack_is_lower_bound |= registers != kernel.registers;
        kernel.registers = registers.or(kernel.registers);
    }
    Ok(())
}

/// What is known in spite of `error`, if that is worth an answer: ptxas is missing, or it refused a kernel for its size.
fn refused(error: &ToolError, arch: Arch) -> Option<Reading> {
    match error {
        ToolError::Missing { .. } => Some(Reading::default()),
        ToolError::Failed { message, .. } => log::read(message, Some(arch)).and_then(Reading::with_kernels).ok(),
        _ => None,
    }
}
