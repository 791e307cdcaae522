//! Assembles each kernel at every register count where its occupancy or its largest block changes.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::assembler::Assembler;
use super::{Cap, Footprint, Inspection, Note};
use crate::{Dim3, Gpu, Kernel, Launch};

/// ptxas raises a lower cap to this.
const LOWEST_CAP: u32 = 24;

pub(super) fn measure(assembler: &Assembler<'_>, block: Option<Dim3>, kernels: &mut [Inspection]) {
    let Some(gpu) = &assembler.gpu else { return };
    let mut trials: BTreeMap<u32, Vec<usize>> = BTreeMap::new();
    for (index, inspection) in kernels.iter_mut().enumerate() {
        inspection.caps.extend(row(&inspection.kernel, gpu, block, None));
        for cap in steps(&inspection.kernel, gpu, block) {
            trials.entry(cap).or_default().push(index);
        }
    }

    assembler.runner.plan(trials.len());
    let trial = |(cap, wanted): (u32, Vec<usize>)| {
        let symbols: Vec<_> = wanted.iter().map(|&k| &*kernels[k].kernel.symbol).collect();
        let result = assembler.assemble(assembler.module.text(), &symbols, Some(cap));
        (cap, wanted, result.map(|(_, kernels)| kernels))
    };
    let outcomes: Vec<_> = trials.into_par_iter().map(trial).collect();

    let launch = block.map(Launch::new).unwrap_or_default();
    let may_hang = |kernel: &Kernel| crate::model::moves::may_hang(kernel, gpu, &launch);
    for (cap, wanted, outcome) in outcomes.into_iter().rev() {
        for (index, kernel) in wanted.into_iter().enumerate() {
            match &outcome {
                Ok(capped) if may_hang(&capped[index]) => kernels[kernel].note(Note::CapsHang),
                Ok(capped) => kernels[kernel].caps.extend(row(&capped[index], gpu, block, Some(cap))),
                Err(error) if error.is_cap_too_low() => kernels[kernel].note(Note::CapsTooLow),
                Err(error) => kernels[kernel].note(Note::NotMeasured(error.clone())),
            }
        }
    }
}

fn row(kernel: &Kernel, gpu: &Gpu, block: Option<Dim3>, max_registers: Option<u32>) -> Option<Cap> {
    let block = match block.or(kernel.required_block.map(Dim3::from)) {
        Some(block) => u32::try_from(block.count()).unwrap_or(u32::MAX),
        None if !kernel.register_moves.is_empty() => crate::max_block(kernel, gpu)?,
        None => crate::suggested_block(kernel, gpu, &Launch::default())?,
    };
    Some(Cap {
        max_registers,
        footprint: Footprint::of(kernel, Some(gpu))?,
        block,
        occupancy: crate::occupancy(kernel, gpu, &Launch::new(block))?,
    })
}

/// The caps worth trying: those below the kernel's count, and those above it too if it spills.
fn steps(kernel: &Kernel, gpu: &Gpu, block: Option<Dim3>) -> Vec<u32> {
    let most = gpu.limits().registers_per_thread;
    let reward = |registers: u32| {
        let mut kernel = kernel.clone();
        kernel.registers = Some(registers);
        let row = row(&kernel, gpu, block, None)?;
        Some((row.occupancy.warps_per_sm, row.footprint.max_block))
    };
    let spills = kernel.spill_store_bytes.is_some_and(|bytes| bytes > 0);
    let is_wanted = |cap| kernel.registers.is_some_and(|now| cap < now || spills && cap > now);
    (LOWEST_CAP..=most).filter(|&cap| is_wanted(cap) && (cap == most || reward(cap) != reward(cap + 1))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_are_where_an_sm_takes_more_warps() {
        let gpu: Gpu = "h100".parse().unwrap();
        let mut kernel = Kernel::new("k");
        kernel.registers = Some(82);
        assert_eq!(steps(&kernel, &gpu, None), [32, 40, 48, 56, 64, 72, 80]);
        kernel.registers = Some(32);
        assert!(steps(&kernel, &gpu, None).is_empty());
        kernel.spill_store_bytes = Some(4);
        assert_eq!(steps(&kernel, &gpu, None), [40, 48, 56, 64, 72, 80, 96, 128, 168, 255]);
    }
}
