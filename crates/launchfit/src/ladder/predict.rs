//! A run with no GPU: ptxas gives the resources, and the launch model the results.

use crate::{Arch, Gpu, Kernel};
use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use crate::compile::assemble::Assembler;
use crate::ladder::report::{CaseReport, Report, StepReport};
use crate::ladder::{Ladder, Step};
use crate::ladder::{plan, resources};

/// The oldest architecture that the kernels are built for.
const OLDEST: Arch = Arch::new(7, 5);

/// Refuses a GPU that cannot load the kernels.
pub fn check_supported(gpu: &Gpu) -> Result<()> {
    let (name, arch) = (gpu.name(), gpu.arch());
    ensure!(arch >= OLDEST, "the suite needs {OLDEST} (Turing) or newer, and {name} is {arch}");
    Ok(())
}

/// What `cases` would do on `gpu`.
pub fn run(cases: &[&Ladder], gpu: &Gpu) -> Result<Report> {
    check_supported(gpu)?;
    let assembler = Assembler::find(gpu.arch())?;
    resources::prepare(cases, &assembler)?;
    let (sized, note) = sized(gpu)?;
    let case_report = |case: &&Ladder| -> Result<CaseReport> {
        let step_report = |step: &Step| {
            if let Some(row) = plan::left_out(step, gpu.arch()) {
                return Ok(row);
            }
            let kernels = resources::assembled(step, &assembler)?;
            report(step, &kernels, &sized, case.len)
        };
        let steps = case.steps.par_iter().map(step_report).collect::<Result<_>>()?;
        Ok(CaseReport::new(case, steps))
    };
    Ok(Report {
        gpu: gpu.name().to_owned(),
        arch: gpu.arch(),
        measured: false,
        compiler: assembler.name().to_owned(),
        copy_bytes_per_second: None,
        notes: note.into_iter().collect(),
        cases: cases.iter().map(case_report).collect::<Result<_>>()?,
    })
}

/// The stack and the heap depend on a GPU's size, so a bare architecture borrows that of one of its products.
fn sized(gpu: &Gpu) -> Result<(Gpu, Option<String>)> {
    if gpu.sms().is_some() {
        return Ok((gpu.clone(), None));
    }
    let older = Gpu::products().filter(|product| product.arch() <= gpu.arch());
    let product = older.max_by_key(|product| (product.arch(), product.sms())).context("no product is that old")?;
    let (sms, memory_bytes) = product.sms().zip(product.memory_bytes()).context("a product has no size")?;
    let note = format!("{} is taken to have the {sms} SMs and the memory of {}", gpu.name(), product.name());
    Ok((Gpu::device(gpu.name(), gpu.arch(), sms, memory_bytes)?, Some(note)))
}

fn report(step: &Step, kernels: &[Kernel], gpu: &Gpu, len: u64) -> Result<StepReport> {
    let unknown = || format!("ptxas gave no registers for {}", step.path());
    let verdict = |kernel: &Kernel| {
        kernel.registers.with_context(unknown)?;
        let block = plan::block(step, kernel, gpu)?;
        let occupancy = crate::occupancy(kernel, gpu, &plan::launch(step, len, block, 1));
        let resident_blocks = occupancy.zip(gpu.sms()).map_or(0, |(occupancy, sms)| occupancy.blocks_per_sm * sms);

        let mut launch = plan::launch(step, len, block, resident_blocks.into());
        launch.stack_limit_bytes = step.launch.stack_limit_bytes;
        launch.heap_limit_bytes = step.launch.heap_limit_mib.map(|mib| mib << 20);
        launch.free_memory_bytes = plan::free_memory_bytes(step, kernel, gpu).min(gpu.memory_bytes());
        Ok(crate::explain(kernel, gpu, &launch))
    };
    plan::report(step, &kernels.iter().map(verdict).collect::<Result<Vec<_>>>()?).with_context(unknown)
}
