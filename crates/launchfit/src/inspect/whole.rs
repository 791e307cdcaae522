//! Measures the causes that are not a few instructions, by assembling the module in another way.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::assembler::Assembler;
use super::code::Code;
use super::from_ptx::suspects::{self, Suspect};
use super::{Cause, Finding, Footprint, Inspection};

const CAUSES: [Cause; 5] = [Cause::DebugBuild, Cause::LocalArray, Cause::Spill, Cause::Unrolling, Cause::BoundsCheck];
/// Registers are given out in eights. A suspect that saves fewer is within what any edit moves.
const LEAST_SAVING: u32 = 8;

/// A trial that ptxas refuses leaves its cause unmeasured, as when an array is too large for shared memory.
pub(super) fn measure(assembler: &Assembler<'_>, code: &Code, kernels: &mut [Inspection]) {
    let (module, Some(gpu)) = (assembler.module, &assembler.gpu) else { return };
    let most = gpu.limits().registers_per_thread;
    let is_pressed = |inspection: &Inspection| {
        let kernel = &inspection.kernel;
        let limits_the_block = gpu.limits().max_block(kernel.registers.unwrap_or(0)) < gpu.limits().max_block(1);
        (limits_the_block || kernel.spill_store_bytes > Some(0)) && inspection.finding(Cause::DebugBuild).is_none()
    };
    let find =
        |it: &Inspection| is_pressed(it).then(|| suspects::find(module, assembler.own_files, code, &it.kernel.symbol));
    let mut suspects: Vec<BTreeMap<Cause, Suspect>> = kernels.iter().map(|it| find(it).unwrap_or_default()).collect();

    let wants = |cause: Cause, kernel: usize| match cause {
        Cause::DebugBuild => module.is_debug(),
        Cause::Spill if kernels[kernel].kernel.registers >= Some(most) => false,
        _ => kernels[kernel].finding(cause).is_some() || suspects[kernel].contains_key(&cause),
    };
    let trials = CAUSES.map(|cause| (cause, Vec::from_iter((0..kernels.len()).filter(|&kernel| wants(cause, kernel)))));
    let trials: Vec<_> = trials.into_iter().filter(|(_, wanted)| !wanted.is_empty()).collect();
    assembler.runner.plan(trials.len());
    let trial = |(cause, wanted): (Cause, Vec<usize>)| {
        let text = match cause {
            Cause::DebugBuild => module.without_debug(),
            Cause::LocalArray => module.text().replace(".local", ".shared"),
            _ => edited(module.text(), wanted.iter().filter_map(|&kernel| suspects[kernel].get(&cause))),
        };
        let symbols: Vec<_> = wanted.iter().map(|&kernel| &*kernels[kernel].kernel.symbol).collect();
        let (_, after) = assembler.assemble(&text, &symbols, (cause == Cause::Spill).then_some(most)).ok()?;
        Some(wanted.into_iter().zip(after).map(move |(kernel, after)| (cause, kernel, after)))
    };
    let outcomes: Vec<_> = trials.into_par_iter().filter_map(trial).collect();

    for (cause, kernel, after) in outcomes.into_iter().flatten() {
        let (inspection, without) = (&mut kernels[kernel], Footprint::of(&after, Some(gpu)));
        if let Some(Suspect { sites, reason, .. }) = suspects[kernel].remove(&cause) {
            // The checks take their panics with them, and are a cause only for what they add to those.
            let panic = inspection.finding(Cause::PanicPath).filter(|_| cause == Cause::BoundsCheck);
            let before = panic.and_then(|panic| panic.without).or(inspection.footprint());
            if before.zip(without).is_some_and(|(before, after)| pays(&before, &after)) {
                inspection.findings.push(Finding { without, reason, ..Finding::new(cause, sites) });
            }
        } else if let Some(finding) = inspection.findings.iter_mut().find(|it| it.cause == cause && it.inside.is_none())
        {
            finding.without = without;
        }
    }
}

fn pays(before: &Footprint, after: &Footprint) -> bool {
    let halves_spills = after.spill_store_bytes.map(|bytes| 2 * bytes) < before.spill_store_bytes;
    after.registers + LEAST_SAVING <= before.registers || after.max_block > before.max_block || halves_spills
}

fn edited<'a>(text: &str, suspects: impl Iterator<Item = &'a Suspect>) -> String {
    // Kernels share the functions that they call.
    let edits: BTreeMap<_, _> = suspects.flat_map(|it| &it.edits).map(|edit| (edit.0.start, edit)).collect();
    let (mut result, mut copied) = (String::with_capacity(text.len()), 0);
    for (span, replacement) in edits.into_values() {
        result.extend([text.get(copied..span.start).unwrap_or_default(), replacement]);
        copied = span.end;
    }
    result + &text[copied..]
}
