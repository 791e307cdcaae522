//! The fixes of a ladder's first step that need no edit, as more steps: each cap, launch bound and block.

use std::collections::BTreeSet;

use crate::Gpu;
use crate::text::number;
use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use crate::compile::assemble::Assembler;
use crate::compile::{Code, Settings};
use crate::ladder::{Ladder, Setup, Shape, Step};
use crate::ladder::{plan, resources};

/// The counts at which one more warp fits in each of an SM's register files.
const CAPS: [u32; 10] = [32, 40, 48, 56, 64, 72, 80, 96, 128, 168];
const BLOCKS: [u32; 11] = [32, 64, 96, 128, 192, 256, 384, 512, 640, 768, 1024];

/// Adds the steps to `ladder`. Those that keep the block come first, as one of them may become the reference, and a
/// kernel that is written for one block is wrong at any other.
pub fn extend(ladder: &mut Ladder, gpu: &Gpu) -> Result<()> {
    let first = ladder.steps[0].clone();
    // The text counts even where ptxas ignores the instruction, as it would not under a cap.
    let moves = resources::kernels(&first, &Default::default())?.iter().any(|it| !it.register_moves.is_empty());
    let hangs = moves.then(|| "uses `setmaxnreg`, so another cap or block can make it hang".to_owned());
    if let Some(why) = first.needs(gpu.arch()).map(|own| format!("needs {own}")).or(hangs) {
        ensure!(ladder.own.is_none(), "--sweep changes the first step, `{}`, which {why}", first.name);
        return Ok(());
    }
    let assembler = Assembler::find(gpu.arch()).context("--sweep needs ptxas")?;
    let kernels = resources::assembled(&first, &assembler)?;
    let kernel = kernels.iter().max_by_key(|kernel| kernel.registers).context("the first step has no kernel")?;
    let block = plan::block(&first, kernel, gpu)?;
    let verdict = crate::explain(kernel, gpu, &plan::launch(&first, ladder.len, block, 1));
    let largest = verdict.max_block.unwrap_or(0);

    let mut steps = Vec::new();
    let mut add = |name: String, change: String, limits: Option<[Option<u32>; 2]>, block: Shape| {
        let limited = |[max_registers, launch_bound]: [Option<u32>; 2]| Settings {
            max_registers,
            launch_bound,
            min_blocks: None,
            ..first.build.clone()
        };
        steps.push(Step {
            name: format!("sweep-{name}"),
            from: Some(first.name.clone()),
            change,
            about: String::new(),
            saves: None,
            fixed: false,
            swept: true,
            build: limits.map_or_else(|| first.build.clone(), limited),
            launch: Setup { block: Some(block), ..first.launch.clone() },
            ..first.clone()
        });
    };
    let others: BTreeSet<u32> =
        BLOCKS.into_iter().chain([largest]).filter(|_| kernel.required_block.is_none()).collect();
    let others: Vec<Shape> =
        others.into_iter().filter_map(|threads| resized(block, threads)).filter(|&other| other != block).collect();
    if matches!(first.code, Code::Ptx(_)) {
        let caps: BTreeSet<u32> = CAPS.into_iter().chain(verdict.max_registers).collect();
        for cap in
            caps.into_iter().rev().filter(|&cap| Some(cap) < kernel.registers && Some(cap) <= verdict.max_registers)
        {
            add(format!("cap-{cap}"), format!("capped at {cap}"), Some([Some(cap), None]), block);
        }
        let refused = others.iter().filter(|other| other.count() > largest.into() && kernel.launch_bound.is_none());
        for &bound in
            [&block].into_iter().chain(refused).filter(|bound| bound.count() <= 1024 && kernel.required_block.is_none())
        {
            let threads = bound.count() as u32;
            let also = if bound == block { "" } else { ", and that block" };
            let change = format!("launch bounds of {}{also}", number(threads));
            add(format!("bound-{threads}"), change, Some([None, Some(threads)]), bound);
        }
    }
    for other in others.into_iter().rev().filter(|other| other.count() <= largest.into()) {
        add(format!("block-{}", other.count()), format!("a block of {}", crate::Dim3(other.0)), None, other);
    }
    steps.retain(|step| ladder.step(&step.name).is_err());
    ladder.add_swept(steps)?;
    // One instruction can need more registers than a limit allows, as a wide `wgmma` does.
    let is_too_low = |step: &Step| {
        step.swept
            && step.build != first.build
            && assembler.assemble(step.ptx()).is_err_and(|error| error.is_cap_too_low())
    };
    ladder.steps = std::mem::take(&mut ladder.steps).into_par_iter().filter(|step| !is_too_low(step)).collect();
    Ok(())
}

/// A block of `threads`, made by changing the last dimension that `block` uses.
fn resized(block: Shape, threads: u32) -> Option<Shape> {
    let mut extents = block.0;
    let last = extents.iter().rposition(|&extent| extent > 1).unwrap_or(0);
    let rest = extents[..last].iter().try_fold(1_u32, |product, &extent| product.checked_mul(extent))?;
    extents[last] = threads / rest;
    (threads > 0 && threads.is_multiple_of(rest)).then_some(Shape(extents))
}
