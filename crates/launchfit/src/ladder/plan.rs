//! From a step's settings to a launch, and from the model's verdicts to the step's row. The same with a GPU or without.

use crate::{Arch, DEFAULT_STACK_BYTES, DriverError, Gpu, Kernel, Launch, SharedOptIn, Verdict, Violation};
use anyhow::{Context, Result};

use crate::ladder::report::{HANGS, SUCCESS, StepReport};
use crate::ladder::{FreeMemory, Grid, Shape, Step};
use crate::model::moves;

/// A larger cluster needs an opt-in.
const PORTABLE_CLUSTER_BLOCKS: u64 = 8;
/// What a stack overflow looks like from the host.
const ILLEGAL_ADDRESS: &str = "CUDA_ERROR_ILLEGAL_ADDRESS";

/// The block of `step`: its own, or the one that the occupancy API would choose.
pub fn block(step: &Step, kernel: &Kernel, gpu: &Gpu) -> Result<Shape> {
    let mut limited = kernel.clone();
    limited.launch_bound = step.launch.block_limit.into_iter().chain(kernel.launch_bound).min();
    let block = step.launch.block.or_else(|| crate::suggested_block(&limited, gpu, &shared(step)).map(Shape::from));
    block.with_context(|| {
        format!("no block of {} launches on {}: give it a `launch.block` to see why", step.path(), gpu.name())
    })
}

/// The launch of `step` on `len` items. `resident_blocks` is how many such blocks the GPU holds at once.
pub fn launch(step: &Step, len: u64, block: Shape, resident_blocks: u64) -> Launch {
    let row = |blocks: u64| Shape::from(blocks.clamp(1, i32::MAX as u64) as u32);
    // Blocks that loop over the input can be any number, so they come in whole clusters.
    let cluster = step.launch.cluster.map_or(1, |shape| u64::from(shape.0[0]).max(1));
    let clusters = |blocks: u64| row((blocks / cluster).max(1) * cluster);
    let grid = match step.launch.grid {
        Grid::PerThread(items) => row(len.div_ceil(items.saturating_mul(block.count()).max(1))),
        Grid::Waves(waves) => clusters(len.min(waves.saturating_mul(resident_blocks))),
        Grid::Looping(items) => clusters(len.min(resident_blocks).max(len.div_ceil(items.max(1)))),
        Grid::Blocks(blocks) => blocks,
        Grid::Threads(threads) => Shape(std::array::from_fn(|axis| threads.0[axis].div_ceil(block.0[axis].max(1)))),
    };
    let mut launch = shared(step).with_grid(grid.0);
    launch.block = Some(block.0.into());
    launch.cluster = step.launch.cluster.map(|shape| shape.0.into());
    launch.cluster_opt_in = step.launch.cluster.is_some_and(|shape| shape.count() > PORTABLE_CLUSTER_BLOCKS);
    launch.cooperative = step.launch.cooperative;
    launch
}

/// A launch with only the step's shared memory.
fn shared(step: &Step) -> Launch {
    let mut launch = Launch::default().with_dynamic_shared(step.launch.dynamic_shared_bytes);
    if step.launch.shared_opt_in {
        launch.shared_opt_in = SharedOptIn::AsNeeded;
    }
    launch
}

/// The device memory to leave free for `step`, if it runs short of memory.
pub fn free_memory_bytes(step: &Step, kernel: &Kernel, gpu: &Gpu) -> Option<u64> {
    match step.launch.free_memory? {
        FreeMemory::HalfTheStack => Some(stack_growth_bytes(step, kernel, gpu)? / 2),
        FreeMemory::Mib(mib) => Some(mib << 20),
    }
}

/// What the model says of `step`, given its verdict on each of the step's kernels. Nothing in it is observed yet.
pub fn report(step: &Step, verdicts: &[Verdict]) -> Option<StepReport> {
    // A step of several kernels is shown as the first that is refused, or else the one with the most registers.
    let rank = |verdict: &&Verdict| (verdict.error.is_some(), hangs(step, verdict), verdict.kernel.registers);
    let verdict = verdicts.iter().rev().max_by_key(rank)?;
    let most = |figure: fn(&Kernel) -> Option<u64>| verdicts.iter().map(|verdict| figure(&verdict.kernel)).max()?;
    let told = || Some(crate::model::render::verdict(verdict, None).to_string());
    let (predicted, explanation) = match (verdict.error, overflow(step, &verdict.kernel)) {
        (Some(error), _) => (error.name(), told()),
        (None, _) if hangs(step, verdict) => (HANGS, told()),
        (None, Some(explanation)) => (ILLEGAL_ADDRESS, Some(explanation)),
        (None, None) => (SUCCESS, None),
    };
    Some(StepReport {
        registers: verdict.kernel.registers,
        register_moves: verdict.kernel.register_moves.clone(),
        stack_bytes: most(|kernel| kernel.stack_bytes),
        stack_is_lower_bound: verdict.kernel.stack_is_lower_bound,
        spill_store_bytes: most(|kernel| kernel.spill_store_bytes),
        static_shared_bytes: most(|kernel| kernel.static_shared_bytes),
        dynamic_shared_bytes: verdict.launch.dynamic_shared_bytes,
        max_block: verdict.max_block,
        block: verdict.launch.block?.count().try_into().unwrap_or(u32::MAX),
        grid: verdict.launch.grid?.count().try_into().unwrap_or(u32::MAX),
        blocks_per_sm: verdict.blocks_per_sm(),
        occupancy: verdict.occupancy.map(|occupancy| occupancy.fraction()),
        predicted: predicted.to_owned(),
        explanation,
        predicted_reservation_bytes: stack_growth_bytes(step, &verdict.kernel, &verdict.gpu),
        ..named(step)
    })
}

/// Where the model has only a doubt, the author of a fixed step is trusted.
fn hangs(step: &Step, Verdict { kernel, gpu, launch, violations, .. }: &Verdict) -> bool {
    violations.iter().any(Violation::hangs) || !step.fixed && moves::may_hang(kernel, gpu, launch)
}

/// The row of `step`, if a GPU of architecture `gpu` cannot load it.
pub fn left_out(step: &Step, gpu: Arch) -> Option<StepReport> {
    Some(StepReport {
        needs: Some(step.needs(gpu)?),
        dynamic_shared_bytes: step.launch.dynamic_shared_bytes,
        block: step.launch.block.map_or(0, |block| block.count().try_into().unwrap_or(u32::MAX)),
        predicted: DriverError::NoBinaryForGpu.name().to_owned(),
        ..named(step)
    })
}

fn named(step: &Step) -> StepReport {
    let (name, from, change) = (step.name.clone(), step.from.clone(), step.change.clone());
    StepReport { name, from, change, fixed: step.fixed, swept: step.swept, ..StepReport::default() }
}

fn stack_limit_bytes(step: &Step) -> u64 {
    step.launch.stack_limit_bytes.unwrap_or(DEFAULT_STACK_BYTES)
}

/// The device memory that the launch adds to the context's stack reservation.
fn stack_growth_bytes(step: &Step, kernel: &Kernel, gpu: &Gpu) -> Option<u64> {
    crate::stack_reservation(gpu, kernel.stack_bytes?.saturating_sub(stack_limit_bytes(step)))
}

/// Why the step will overflow its stack, if it will. The driver sizes the stack from the frames that ptxas can count,
/// and a function that is called indirectly adds its own on top.
fn overflow(step: &Step, kernel: &Kernel) -> Option<String> {
    let counted = kernel.stack_bytes.filter(|_| step.launch.makes_indirect_calls && kernel.stack_is_lower_bound)?;
    let module = step.scan()?;
    let largest = module.functions().iter().flat_map(|function| module.local_bytes(function)).max()?;
    let available = stack_limit_bytes(step).max(counted);
    (counted + largest > available).then(|| {
        let [counted, largest, available] = [counted, largest, available].map(crate::text::number);
        format!(
            "error: {} launches, then overflows its stack\n\n  ptxas counts {counted} bytes, but an indirect call \
             reaches a frame of {largest} more. The stack is {available}.\n\nhelp: raise the context's stack limit\n",
            kernel.name
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_looping_grid_fills_the_gpu_if_there_is_work() {
        let mut step = Step::default();
        step.launch.grid = Grid::Looping(32);
        let blocks = |len| launch(&step, len, 512.into(), 264).grid.unwrap().count();
        assert_eq!([0, 100, 8192, 32_001].map(blocks), [1, 100, 264, 1001]);
        step.launch.cluster = Some(2.into());
        let blocks = |len| launch(&step, len, 512.into(), 264).grid.unwrap().count();
        assert_eq!([0, 101, 8192, 32_001].map(blocks), [2, 100, 264, 1000]);
    }
}
