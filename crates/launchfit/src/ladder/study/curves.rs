//! Occupancy against block size: the launch model, on each architecture's own registers.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::{Arch, Gpu, Kernel, Resource, Violation};
use anyhow::Result;
use indicatif::ParallelProgressIterator;
use rayon::prelude::*;

use super::{StepStudy, Study};
use crate::compile::assemble::Assembler;
use crate::ladder::report::StepReport;
use crate::ladder::{Identity, Shape, Step};
use crate::ladder::{plan, progress, resources};

/// One architecture for each kind of SM from Turing to Blackwell.
pub const ARCHITECTURES: [Arch; 7] = [
    Arch::new(7, 5),
    Arch::new(8, 0),
    Arch::new(8, 6),
    Arch::new(8, 9),
    Arch::new(9, 0),
    Arch::new(10, 0),
    Arch::new(12, 0),
];

/// The threads between two points of a curve: a warp.
pub const BLOCK_STEP: u32 = 32;
/// The block at the last point of a curve.
const LARGEST_BLOCK: u32 = 1024;

/// One step on one architecture.
#[derive(Clone, Debug, PartialEq)]
pub struct Curve {
    /// Registers per thread.
    pub registers: u32,
    /// The most warps that an SM holds.
    pub max_warps: u32,
    /// The resident warps at a block of 32 threads, 64, and so on up to 1,024. A block that is refused has none.
    pub warps: Vec<Option<u32>>,
    /// The threads of the only block that the kernel takes, if it declares one.
    pub required_block: Option<u64>,
    /// Why no block launches, if none does.
    pub refusal: Option<Violation>,
}

/// The curves of a study.
#[derive(Default)]
pub struct Curves {
    /// For each architecture, a curve for each step by its [path](crate::ladder::Step::path), where there is one.
    pub by_arch: BTreeMap<Arch, BTreeMap<String, Curve>>,
    /// What gave the registers.
    pub compiler: String,
    /// Which architectures are missing, and why.
    pub notes: Vec<String>,
}

type Modules<'a> = HashMap<(Arch, Identity<'a>), Result<Vec<Kernel>>>;

impl Curves {
    /// Assembles every step for [`ARCHITECTURES`] and the run's own. Without ptxas or a module there is only the run's.
    ///
    /// If most of that is still to do, `meanwhile` first gets the run's own curves, and says what to show with the progress.
    pub fn new(study: &Study<'_>, meanwhile: impl FnOnce(Self) -> String) -> Self {
        let own = study.report.arch;
        let only_own = |why: &str| Self {
            notes: vec![format!("occupancy is drawn only for {own}, because {why}")],
            ..Self::draw(study, &Modules::new())
        };
        let steps = resources::distinct(study.steps().map(|step| step.step));
        let find = |arch: Arch| Ok((arch, Assembler::find(arch)?));
        let assemblers = match architectures(study).into_iter().map(find).collect::<Result<BTreeMap<_, _>>>() {
            _ if steps.is_empty() => return Self::draw(study, &Modules::new()),
            Ok(assemblers) => assemblers,
            Err(error) => return only_own(&format!("{error:#}")),
        };
        let jobs = steps.iter().flat_map(|&step| assemblers.values().map(move |with| (step, with)));
        let jobs: Vec<_> = jobs.filter(|(step, assembler)| step.needs(assembler.arch).is_none()).collect();
        let is_first = 2 * jobs.iter().filter(|(step, assembler)| assembler.has_kept(step.ptx())).count() < jobs.len();
        let said = is_first.then(|| meanwhile(only_own("ptxas had not finished the others: reload when it has")));
        let modules = assemble_all(jobs, &said.unwrap_or_default());
        Self { compiler: assemblers[&own].name().to_owned(), ..Self::draw(study, &modules) }
    }

    fn draw(study: &Study<'_>, modules: &Modules<'_>) -> Self {
        let (own, archs) = (study.report.arch, architectures(study));
        let mut curves = Self { compiler: study.report.compiler.clone(), ..Self::default() };
        for (&arch, step) in archs.iter().flat_map(|arch| study.steps().map(move |step| (arch, step))) {
            let kernels = match modules.get(&(arch, step.step.identity())) {
                Some(Ok(kernels)) => kernels.clone(),
                Some(Err(error)) => {
                    curves.notes.push(format!("occupancy is not drawn for {arch}: {error:#}"));
                    continue;
                }
                None if arch == own => vec![as_run(step.run, own)],
                None => continue,
            };
            if let Some(curve) = Gpu::from_arch(arch).ok().and_then(|gpu| curve(step, &kernels, &gpu)) {
                curves.by_arch.entry(arch).or_default().insert(step.step.path(), curve);
            }
        }
        curves.notes.dedup();
        curves
    }
}

fn architectures(study: &Study<'_>) -> BTreeSet<Arch> {
    ARCHITECTURES.into_iter().chain([study.report.arch]).collect()
}

fn assemble_all<'a>(jobs: Vec<(&'a Step, &Assembler)>, remark: &str) -> Modules<'a> {
    let bar = progress::bar(jobs.len()).with_message(format!("ptxas for each architecture{remark}"));
    (jobs.into_iter().par_bridge().progress_with(bar))
        .map(|(step, assembler)| ((assembler.arch, step.identity()), resources::assembled(step, assembler)))
        .collect()
}

/// A kernel with the resources that the run gave the step on a GPU of `arch`.
fn as_run(run: &StepReport, arch: Arch) -> Kernel {
    let mut kernel = Kernel::new(&run.name);
    // Only code for that one architecture compiles with more static shared memory than the default.
    kernel.arch = (run.static_shared_bytes > Some(48 << 10)).then(|| arch.specific());
    (kernel.registers, kernel.static_shared_bytes) = (run.registers, run.static_shared_bytes);
    (kernel.launch_bound, kernel.register_moves) = (run.max_block, run.register_moves.clone());
    kernel
}

/// A step of several kernels is drawn as the one with the most registers, as in the table.
fn curve(step: &StepStudy<'_>, kernels: &[Kernel], gpu: &Gpu) -> Option<Curve> {
    let kernel = kernels.iter().max_by_key(|kernel| kernel.registers)?;
    // A kernel that moves its registers is written for one number of warp groups.
    let own =
        step.step.launch.block.or(kernel.launch_bound.map(Shape::from)).filter(|_| !kernel.register_moves.is_empty());
    let required = kernel.required_block.map(Shape).or(own);
    let kernel = &amended!(Kernel { required_block: required.map(|shape| shape.0), ..kernel.clone() });
    let launch = |block: Shape| {
        // The grid is one cluster, or one block, so that only the block and the kernel can be at fault.
        let grid = step.step.launch.cluster.map(|shape| shape.0).or(kernel.required_cluster).unwrap_or([1; 3]);
        plan::launch(step.step, 1, block, 1).with_grid(grid).with_dynamic_shared(step.run.dynamic_shared_bytes)
    };
    let resident = |warps: u32| {
        let has_as_many = |block: &Shape| block.count().div_ceil(BLOCK_STEP.into()) == u64::from(warps);
        let launch = launch(required.filter(has_as_many).unwrap_or((warps * BLOCK_STEP).into()));
        let occupancy = crate::occupancy(kernel, gpu, &launch)?;
        crate::violations(kernel, gpu, &launch).is_empty().then_some(occupancy.warps_per_sm)
    };
    let smallest = launch(required.unwrap_or(BLOCK_STEP.into()));
    // A run records a largest block of 0 when shared memory is short, and that is only the effect.
    let violations = crate::violations(kernel, gpu, &smallest).into_iter();
    Some(Curve {
        registers: kernel.registers?,
        max_warps: crate::occupancy(kernel, gpu, &smallest)?.max_warps_per_sm,
        warps: (1..=LARGEST_BLOCK / BLOCK_STEP).map(resident).collect(),
        required_block: required.map(Shape::count),
        refusal: violations.min_by_key(|violation| violation.resource != Resource::SharedMemory),
    })
}
