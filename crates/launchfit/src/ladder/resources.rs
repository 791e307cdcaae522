//! The kernels of a step's module, whichever kind it is.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use indicatif::ParallelProgressIterator;
use rayon::prelude::*;

use super::{Ladder, Step, progress};
use crate::Kernel;
use crate::compile::Code;
use crate::compile::assemble::Assembler;
use crate::tools::Assembly;

/// The kernels that `step` runs, in order, with what its module and its `assembly` say of each.
pub fn kernels(step: &Step, assembly: &Assembly) -> Result<Vec<Kernel>> {
    let mut kernels = match &step.code {
        Code::Cubin(cubin) => {
            // An ELF header's machine is at byte 18, and CUDA's is 190.
            ensure!(
                cubin.get(18) == Some(&190),
                "it is a program or a library: `cuobjdump -xelf all` writes its cubins"
            );
            crate::load::bytes(cubin, None)?.kernels
        }
        _ => crate::read::assembled(step.ptx(), &assembly.log, &assembly.cubin)?,
    };
    kernels.retain(|kernel| step.kernel.as_ref().is_none_or(|symbol| *symbol == kernel.symbol));
    Ok(kernels)
}

/// The same, with the figures of its machine code.
pub fn assembled(step: &Step, assembler: &Assembler) -> Result<Vec<Kernel>> {
    kernels(step, &assembly(step, assembler)?)
}

/// What ptxas makes of the step. One that is already machine code has an empty assembly.
fn assembly(step: &Step, assembler: &Assembler) -> Result<Assembly> {
    let Code::Ptx(ptx) = &step.code else { return Ok(Assembly::default()) };
    assembler.assemble(ptx).with_context(|| format!("assembling {}", step.path()))
}

/// Assembles the steps of `cases` in parallel, each distinct module once, so that later calls find them in the cache.
pub fn prepare(cases: &[&Ladder], assembler: &Assembler) -> Result<()> {
    let steps = cases.iter().flat_map(|case| &case.steps);
    let distinct = distinct(steps.filter(|step| step.needs(assembler.arch).is_none()));
    let bar = progress::bar(distinct.len()).with_message(format!("ptxas for {}", assembler.arch));
    distinct.into_iter().par_bridge().progress_with(bar).try_for_each(|step| match step.code {
        // ptxas has checked it, and reading a large module takes a while.
        Code::Ptx(_) => assembly(step, assembler).map(drop),
        _ => assembled(step, assembler).map(drop),
    })
}

/// One step for each module that is at hand, the longest first, so that the slowest work does not start last.
pub fn distinct<'a>(steps: impl Iterator<Item = &'a Step>) -> Vec<&'a Step> {
    let by_module: BTreeMap<_, _> =
        steps.filter(|step| step.code != Code::Unknown).map(|step| (step.identity(), step)).collect();
    let mut steps: Vec<_> = by_module.into_values().collect();
    steps.sort_by_key(|step| std::cmp::Reverse(step.module().len()));
    steps
}
