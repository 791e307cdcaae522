//! The inspection of one image of the input.

use std::collections::HashMap;

use super::assembler::Assembler;
use super::code::Code;
use super::runner::Runner;
use super::trace::Tracer;
use super::{Cause, Inspection, Language, Note, Options, caps, from_ptx, sass, savings, whole};
use crate::ptx::Module;
use crate::read::{self, Error, Image, ImageKind};
use crate::tools::{Assembly, ToolError, assemble_nearest};
use crate::{Arch, Gpu, Kernel};

pub(crate) struct Job<'a> {
    pub image: &'a Image<'a>,
    /// The PTX that a cubin may have been assembled from.
    pub twin: Option<&'a Image<'a>>,
    /// The kernels to inspect.
    pub kernels: Vec<Kernel>,
    pub is_unlinked: bool,
}

impl<'a> Job<'a> {
    /// A job for every kernel of `image`, which is one of `images`.
    pub fn new(image: &'a Image<'a>, images: &'a [Image<'a>]) -> Result<Self, Error> {
        let (mut kernels, twin);
        let mut is_unlinked = false;
        if image.kind == ImageKind::Ptx {
            (kernels, twin) = (Module::scan(&image.text()?)?.kernels(), None);
        } else {
            let reading = read::compiled::read(std::slice::from_ref(image), &|_| ())?.reading;
            is_unlinked = reading.notes.contains(&read::Note::Unlinked);
            kernels = reading.kernels;
            let first = images.partition_point(|other| other.module < image.module);
            let module = images[first..].iter().take_while(|other| other.module == image.module);
            let fits = |ptx: &&Image<'_>| image.arch.is_some_and(|arch| ptx.runs_on(arch));
            let ptx = module.filter(|other| other.kind == ImageKind::Ptx).filter(fits);
            twin = ptx.max_by_key(|ptx| ptx.arch);
        }
        kernels.iter_mut().for_each(|kernel| kernel.arch = image.arch.or(kernel.arch));
        Ok(Self { image, twin, is_unlinked, kernels })
    }

    /// ptxas refusing a module is an error if the job `is_alone`. Otherwise it is a note, so that no other job is lost.
    pub(super) fn run(self, runner: &Runner<'_>, options: &Options, is_alone: bool) -> Result<Vec<Inspection>, Error> {
        let mut inspections = match self.image.kind {
            ImageKind::Ptx => self.ptx(runner, options, is_alone)?,
            _ => self.cubin(runner, options)?,
        };
        for inspection in &mut inspections {
            inspection.sort_findings();
            inspection.notes.extend(self.is_unlinked.then_some(Note::Unlinked));
        }
        Ok(inspections)
    }

    fn assembler<'b>(
        &self,
        runner: &'b Runner<'b>,
        module: &'b Module<'b>,
        arch: Arch,
        options: &'b Options,
    ) -> Assembler<'b> {
        let stored_cap = self.twin.unwrap_or(self.image).max_registers;
        Assembler { runner, module, own_files: &options.own_files, arch, gpu: gpu_for(arch, options), stored_cap }
    }

    fn ptx(&self, runner: &Runner<'_>, options: &Options, is_alone: bool) -> Result<Vec<Inspection>, Error> {
        let text = self.image.text()?;
        let module = Module::scan(&text)?;
        let symbols = symbols(&self.kernels);
        let named = options.gpu.as_ref().map(Gpu::arch);
        let (arch, result) = assemble_nearest(named, module.target(), |arch| {
            runner.plan(1);
            self.assembler(runner, &module, arch, options).assemble(&text, &symbols, None)
        });
        let assembler = self.assembler(runner, &module, arch, options);
        match result {
            Ok((assembly, kernels)) => Ok(assembled(&assembler, &assembly, kernels, options)),
            Err(error) if !is_alone || leaves_the_text_sound(&error) => {
                let kernels = assembler.kernels(&symbols, Vec::new());
                let (mut inspections, ..) = traced(&assembler, kernels, "", std::iter::empty());
                for inspection in &mut inspections {
                    inspection.note(Note::NotAssembled(error.clone()));
                }
                Ok(inspections)
            }
            Err(error) => Err(error.into()),
        }
    }

    fn cubin(&self, runner: &Runner<'_>, options: &Options) -> Result<Vec<Inspection>, Error> {
        let (twins, note) = match self.twins(runner, options) {
            Ok(twins) => (twins, Note::NoPtx),
            Err(error) => (Vec::new(), Note::NotMeasured(error)),
        };
        let mut done: HashMap<_, _> =
            (twins.into_iter()).map(|inspection| (inspection.kernel.symbol.clone(), inspection)).collect();

        let rest: Vec<_> = (self.kernels.iter()).filter(|kernel| !done.contains_key(&kernel.symbol)).cloned().collect();
        let machines = sass::read(runner, &self.image.bytes()?, &symbols(&rest), options);
        for (kernel, machine) in rest.into_iter().zip(machines) {
            let gpu = kernel.arch.and_then(|arch| gpu_for(arch, options));
            let mut inspection = Inspection::new(kernel, gpu, None, Some(machine));
            if options.gpu.is_some() && inspection.gpu != options.gpu {
                inspection.note(Note::OtherGpu);
            }
            let mut causes = inspection.findings.iter().map(|finding| finding.cause);
            if options.caps || causes.any(|cause| cause != Cause::Recursion) {
                inspection.note(note.clone());
            }
            done.insert(inspection.kernel.symbol.clone(), inspection);
        }
        Ok(self.kernels.iter().filter_map(|kernel| done.remove(&kernel.symbol)).collect())
    }

    /// Inspects the PTX beside a cubin, for each kernel to which it gives the cubin's own registers and stack.
    fn twins(&self, runner: &Runner<'_>, options: &Options) -> Result<Vec<Inspection>, ToolError> {
        let text = self.twin.and_then(|twin| twin.text().ok()).unwrap_or_default();
        let (Ok(module), Some(arch)) = (Module::scan(&text), self.image.arch) else {
            return Ok(Vec::new());
        };
        let shared = self.kernels.iter().filter(|kernel| module.number(&kernel.symbol).is_some());
        let shared: Vec<_> = shared.cloned().collect();
        if shared.is_empty() {
            return Ok(Vec::new());
        }
        let assembler = self.assembler(runner, &module, arch, options);
        runner.plan(1);
        let (assembly, kernels) = assembler.assemble(&text, &symbols(&shared), None)?;
        let figures = |kernel: &Kernel| (kernel.registers, kernel.stack_bytes, kernel.register_moves.clone());
        let same = kernels.into_iter().zip(&shared).filter(|(ptx, cubin)| figures(ptx) == figures(cubin));
        Ok(assembled(&assembler, &assembly, same.map(|(ptx, _)| ptx).collect(), options))
    }
}

fn symbols(kernels: &[Kernel]) -> Vec<&str> {
    kernels.iter().map(|kernel| &*kernel.symbol).collect()
}

/// The GPU that was named if it runs code for `arch`, else any GPU of `arch`.
fn gpu_for(arch: Arch, options: &Options) -> Option<Gpu> {
    let named = options.gpu.clone();
    let named = named.filter(|gpu| ImageKind::Cubin.runs_on(arch, gpu.arch()));
    named.or_else(|| Gpu::from_arch(arch).ok())
}

/// Whether `error` is about the tool or the link, so that the findings in the text still hold.
fn leaves_the_text_sound(error: &ToolError) -> bool {
    match error {
        ToolError::Failed { message, .. } => message.contains("Unresolved extern"),
        _ => matches!(error, ToolError::Missing { .. }),
    }
}

/// Everything about `kernels`, which ptxas has made `assembly` of.
fn assembled(
    assembler: &Assembler<'_>,
    assembly: &Assembly,
    kernels: Vec<Kernel>,
    options: &Options,
) -> Vec<Inspection> {
    let machines = sass::read(assembler.runner, &assembly.cubin, &symbols(&kernels), options);
    let (mut inspections, removable, code) = traced(assembler, kernels, &assembly.log, machines.into_iter());
    savings::measure(assembler, &removable, &mut inspections);
    whole::measure(assembler, &code, &mut inspections);
    inspections.iter_mut().for_each(|inspection| note_lifted_code(assembler, inspection));
    if options.caps {
        caps::measure(assembler, options.block, &mut inspections);
    }
    inspections
}

fn note_lifted_code(Assembler { module, own_files, .. }: &Assembler<'_>, inspection: &mut Inspection) {
    /// Fewer are not worth a doubt.
    const LEAST_REGISTERS: u32 = 16;
    let most = inspection.profile.as_ref().and_then(|profile| profile.holders.first());
    let most = most.filter(|most| most.registers >= LEAST_REGISTERS && inspection.language == Language::Cuda);
    let place = most.and_then(|most| most.site.location.clone());
    let place =
        place.filter(|place| from_ptx::lifted::is_before_a_loop(module, own_files, &inspection.kernel.symbol, place));
    inspection.notes.extend(place.map(Note::BeforeLoop));
}

fn traced(
    assembler: &Assembler<'_>,
    kernels: Vec<Kernel>,
    log: &str,
    mut machines: impl Iterator<Item = Result<sass::Machine, ToolError>>,
) -> (Vec<Inspection>, Vec<savings::Removable>, Code) {
    let (code, language) = from_ptx::code(assembler.module, assembler.own_files);
    let tracer = Tracer::new(&code);
    let inspect = |kernel: Kernel| {
        let machine = machines.next();
        let mut trace = tracer.trace(assembler.module.number(&kernel.symbol)?);
        let removable = std::mem::take(&mut trace.removable);
        let start = trace.start.clone();
        let mut inspection = Inspection::new(kernel, assembler.gpu.clone(), Some((trace, language)), machine);
        inspection.add_losses(assembler.module, log, &start);
        Some((inspection, removable))
    };
    let (inspections, removable) = kernels.into_iter().filter_map(inspect).unzip();
    (inspections, removable, code)
}
