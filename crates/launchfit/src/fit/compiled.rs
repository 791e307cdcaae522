//! PTX and binaries. With no source, the levers are the directives that ptxas obeys, and an option has no patch.

use super::edit::Variant;
use super::lever::{Kind, Lever, Levers, Setting};
use super::subject::{Built, Subject};
use super::{Error, Request};
use crate::compile::{self, Code, Settings, Source};
use crate::inspect::{self, Job};
use crate::ptx::{Language, Module};
use crate::read::{self, Image, ImageKind};
use crate::tools::Toolkit;
use crate::{Arch, Gpu, Kernel};

/// One cubin or PTX module of the input.
pub(super) struct Compiled<'a> {
    job: Job<'a>,
    gpu: Gpu,
}

/// The modules that have the kernels that `request` asks about.
pub(super) fn modules<'a>(images: &'a [Image<'a>], request: &Request) -> Result<Vec<Compiled<'a>>, Error> {
    if images.is_empty() {
        let message =
            "nothing to compile: give CUDA C++ (`.cu`), a kernel crate's folder, PTX, or a file with GPU code";
        return Err(Error::Input(message.to_owned()));
    }
    let module = |job: Job<'a>| {
        // PTX is often written for something older than any ptxas knows, so as to run on everything.
        let oldest = if job.image.kind == ImageKind::Ptx { Arch::new(7, 5) } else { Arch::new(0, 0) };
        let gpu = super::gpu_for(request, job.image.arch.map(|arch| arch.max(oldest)), &mut Vec::new())?;
        Ok(Compiled { job, gpu })
    };
    let name = request.kernel.as_deref();
    let modules = images.chunk_by(|one, next| one.module == next.module).filter(|module| !module[0].is_link_input);
    if name.is_none() && modules.clone().any(|module| module.iter().all(|image| image.kind == ImageKind::Other)) {
        let message =
            "some of its GPU code awaits link-time optimisation: give the linked file, or name a kernel with --kernel";
        return Err(Error::Input(message.to_owned()));
    }
    // A module with no code for the GPU is judged too, so that its kernels are seen not to load.
    let gpu = request.gpu.as_ref().map(Gpu::arch);
    let choose = |module: &'a [Image<'a>]| match gpu {
        Some(_) => Vec::from_iter(read::loaded(module, gpu).pop().or(read::loaded(module, None).pop())),
        None => inspect::choose(module, None),
    };
    let jobs = inspect::jobs_of(modules.flat_map(choose).collect(), images, name)?;
    let is_linked_there = |gpu| {
        let has_ptx =
            images.iter().any(|image| image.is_link_input && image.kind == ImageKind::Ptx && image.runs_on(gpu));
        has_ptx && jobs.iter().any(|job| !job.image.runs_on(gpu))
    };
    if gpu.is_some_and(is_linked_there) {
        return Err(Error::Input(
            "it has no cubin for this GPU, where the driver links its PTX: give the source".to_owned(),
        ));
    }
    jobs.into_iter().map(module).collect()
}

impl Compiled<'_> {
    fn is_ptx(&self) -> bool {
        self.job.image.kind == ImageKind::Ptx
    }

    /// The module itself, or the PTX that a cubin may have been assembled from.
    fn ptx(&self) -> Option<&Image<'_>> {
        self.is_ptx().then_some(self.job.image).or(self.job.twin)
    }

    fn is_twin_of(&self, survey: &Kernel) -> bool {
        let is_same = |own: &Kernel| own.symbol == survey.symbol && own.registers == survey.registers;
        self.is_ptx() || self.release().is_some() || self.job.kernels.iter().any(is_same)
    }
}

impl Subject for Compiled<'_> {
    fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    fn notes(&self) -> Vec<String> {
        Vec::from_iter(self.job.is_unlinked.then(|| read::Note::Unlinked.to_string()))
    }

    fn build(&self, variant: &Variant, toolkit: &Toolkit) -> Result<Built, Error> {
        let Some(image) = self.ptx().filter(|_| self.is_ptx() || !variant.settings.is_empty()) else {
            let cubin = self.job.image.bytes()?.into_owned();
            return Ok(Built { kernels: self.job.kernels.clone(), cubin, ..Built::default() });
        };
        let mut symbols: Vec<_> = self.job.kernels.iter().map(|kernel| &*kernel.symbol).collect();
        symbols.retain(|&symbol| variant.only.as_deref().is_none_or(|only| only == symbol));
        let (ptx, mut settings) = (directed(image.text()?, &symbols, variant)?, Settings::default());
        for setting in &variant.settings {
            match *setting {
                Setting::Bounds(threads, blocks) => {
                    (settings.launch_bound, settings.min_blocks) = (Some(threads), blocks)
                }
                Setting::Cap(registers) => settings.max_registers = Some(registers),
                _ => {}
            }
        }
        let source = match image.max_registers {
            Some(registers) => Source::Stored(ptx, registers),
            None => Source::Code(Code::Ptx(ptx.into())),
        };
        let arch = self.job.image.arch.filter(|_| !self.is_ptx()).unwrap_or(self.gpu.arch());
        let mut built = compile::Job { source, settings: &settings, arch, toolkit, kernels: &symbols }.assembled()?;
        built.kernels.retain(|kernel| symbols.contains(&&*kernel.symbol));
        Ok(built)
    }

    fn release(&self) -> Option<Lever> {
        let what = "take `debug` out of the PTX's `.target`; a build without `-G` may do better still";
        let is_debug = Module::scan(&self.ptx()?.text().ok()?).ok()?.is_debug();
        is_debug.then(|| Lever::new(Kind::Release, what).setting(Setting::Release))
    }

    fn has_source(&self) -> bool {
        false
    }

    fn levers(&self, limits: &[(Kind, Setting)], survey: &Built, kernel: &Kernel) -> Levers {
        let module = Module::scan(&survey.ptx).ok().filter(|_| self.is_twin_of(kernel));
        let Some(module) = module else {
            let note = "its registers are already allocated: for other options, give its source or its PTX";
            return Levers { notes: vec![note.to_owned()], ..Levers::default() };
        };
        let limit = |(kind, setting)| {
            let spelled = spelling(setting, module.language()).map(|words| format!(", as `{words}` does"));
            let what = format!("give the entry `{}`{}", directive(setting), spelled.unwrap_or_default());
            Lever::new(kind, what).setting(setting)
        };
        let rolled = Lever::new(Kind::Unroll, format!("give the entry `{}`", directive(Setting::NoUnroll)));
        Levers {
            limits: limits.iter().copied().map(limit).collect(),
            savers: vec![rolled.setting(Setting::NoUnroll)],
            notes: vec!["for patches, and for changes to single loops and calls, give the source".to_owned()],
            ..Levers::default()
        }
    }
}

/// `ptx` with the settings of `variant` that are no limits, on each of the kernels `symbols`.
fn directed(mut ptx: String, symbols: &[&str], variant: &Variant) -> Result<String, read::Error> {
    if variant.has(Setting::Release) {
        ptx = Module::scan(&ptx)?.without_debug();
    }
    let is_chosen = |symbol: &str| variant.has(Setting::NoUnroll) && symbols.contains(&symbol);
    Ok(Module::scan(&ptx)?.with_directives(is_chosen, &[], &directive(Setting::NoUnroll)))
}

fn directive(setting: Setting) -> String {
    match setting {
        Setting::Bounds(threads, Some(blocks)) => format!(".maxntid {threads} .minnctapersm {blocks}"),
        Setting::Bounds(threads, None) => format!(".maxntid {threads}"),
        Setting::Cap(registers) => format!(".maxnreg {registers}"),
        Setting::NoUnroll => ".pragma \"nounroll\";".to_owned(),
        _ => String::new(),
    }
}

/// How the source would ask for a limit.
fn spelling(setting: Setting, language: Language) -> Option<String> {
    Some(match (language, setting) {
        (Language::Cuda, _) => super::cuda::attribute(setting),
        (Language::Rust, _) => format!("#[kernel({})]", super::rust::options(setting)),
        (Language::Numba, Setting::Cap(registers)) => format!("max_registers={registers}"),
        (Language::Triton, Setting::Cap(registers)) => format!("maxnreg={registers}"),
        (Language::Julia, Setting::Cap(registers)) => format!("maxregs={registers}"),
        _ => return None,
    })
}
