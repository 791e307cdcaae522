//! Which block a kernel is written for.
//!
//! A launch bound says so outright. An assertion, or a shared array that the thread indexes, says so by what it would do
//! to another block. That is read from the PTX, where macros, templates and calls are already resolved: `code` decodes it,
//! and `walk` follows a few threads of a block through it.

mod code;
#[cfg(test)]
mod tests;
mod value;
mod walk;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde::Serialize;

use super::lever::Place;
use crate::ptx::{Module, Position};
use crate::{Dim3, Kernel};
use code::{Action, Operand, Routine};
use walk::Fault;

const MOST_THREADS: u32 = 1024;
/// The extents that are tried for a block of two dimensions.
const SIDES: [u32; 13] = [1, 2, 4, 8, 12, 16, 20, 24, 32, 64, 128, 256, 512];

/// What shows a kernel's block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Evidence {
    /// It declares the most threads.
    LaunchBound,
    /// It declares its one shape.
    RequiredBlock,
    /// An assertion, a bounds check or an early return stops another block.
    Check,
    /// A larger block would index past the end of a shared array.
    SharedArray,
    /// A `static_assert` fixes a constant that is named like a block's size.
    StaticAssertion,
}

/// How the block that was asked for stands to the kernel's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It is that block, or one that the bound allows.
    Same,
    /// It is another, and nothing shows whether the kernel is right with it.
    Other,
    /// The kernel refuses it, stops at it or overruns an array with it.
    Excluded,
}

/// The block that a kernel is written for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WrittenFor {
    /// The largest that it takes.
    pub block: Dim3,
    /// What shows it.
    pub evidence: Evidence,
    /// Where that is, if the code has lines.
    pub place: Option<Place>,
    /// What follows for the block that was asked for.
    pub standing: Standing,
}

/// What `kernel` declares, or else what its code in `ptx` shows. `place` picks the user's line from those of an instruction.
pub(super) fn written_for(
    kernel: &Kernel,
    ptx: &str,
    asked: Option<Dim3>,
    place: &dyn Fn(&Module<'_>, &[Position]) -> Option<Place>,
) -> Option<WrittenFor> {
    let declared = declared(kernel, asked);
    if declared.as_ref().is_some_and(|it| it.standing == Standing::Excluded || it.evidence == Evidence::RequiredBlock) {
        return declared;
    }
    let shown = || {
        let module = Module::scan(ptx).ok()?;
        let routines = Some(code::decode(&module, &kernel.symbol)).filter(|routines| !routines.is_empty())?;
        let at_asked = asked.and_then(|asked| fault(&routines, asked.0));
        let mut nearest = None;
        let candidates = candidates(&routines, kernel.launch_bound.unwrap_or(MOST_THREADS));
        let mut is_right = |&block: &[u32; 3]| fault(&routines, block).map(|found| nearest = Some(found)).is_none();
        let block = candidates.iter().copied().find(&mut is_right)?;
        // An axis that can have any extent says nothing of the block.
        let is_free = |axis: usize| {
            let with = |extent| std::array::from_fn(|other| if other == axis { extent } else { block[other] });
            axis > 0
                && kernel.launch_bound.is_none()
                && [1, MOST_THREADS].iter().all(|&extent| fault(&routines, with(extent)).is_none())
        };
        let free = [0, 1, 2].map(is_free);
        let bound = |block: [u32; 3]| [0, 1, 2].map(|axis| if free[axis] { 1 } else { block[axis] });
        let mut flat = candidates.into_iter().filter(|&block| bound(block) == block);
        let block = Dim3(if free.contains(&true) { flat.find(is_right)? } else { block });
        let asked = asked.map(|asked| Dim3(bound(asked.0)));
        let standing = match (&at_asked, asked) {
            // A loop up to an argument can seem to reach a few elements too far.
            (Some(it), Some(asked))
                if it.evidence == Evidence::SharedArray && asked.count().abs_diff(block.count()) < 32 =>
            {
                Standing::Other
            }
            (Some(it), _) if it.is_doubtful => Standing::Other,
            (Some(_), _) => Standing::Excluded,
            (None, Some(asked)) if asked.count() != block.count() => Standing::Other,
            (None, _) => Standing::Same,
        };
        let fault = at_asked.or(nearest)?;
        Some(WrittenFor { block, evidence: fault.evidence, place: place(&module, &fault.lines), standing })
    };
    shown().or(declared)
}

fn declared(kernel: &Kernel, asked: Option<Dim3>) -> Option<WrittenFor> {
    let (block, evidence, is_taken) = match (kernel.required_block.map(Dim3), kernel.launch_bound) {
        // The driver takes a block of one thread to mean the required one.
        (Some(block), _) => (block, Evidence::RequiredBlock, asked.is_none_or(|it| it == block || it.count() == 1)),
        (_, Some(most)) => (most.into(), Evidence::LaunchBound, asked.is_none_or(|it| it.count() <= most.into())),
        _ => return None,
    };
    Some(WrittenFor {
        block,
        evidence,
        place: None,
        standing: if is_taken { Standing::Same } else { Standing::Excluded },
    })
}

/// What goes wrong in a block of this shape, for the threads at its ends.
fn fault(routines: &[Routine<'_>], block: [u32; 3]) -> Option<Fault> {
    let [x, y, z] = block.map(|extent| extent.saturating_sub(1));
    // An index that is too large for the first thread too is not so because of the block.
    let (unrelated, mut faults): (Vec<_>, Vec<_>) =
        walk::faults(routines, block, [0; 3]).into_iter().partition(|fault| fault.evidence == Evidence::SharedArray);
    // One lane often acts for its warp.
    for thread in BTreeSet::from([[x, y, z], [x / 32 * 32, y, z], [0, y, z], [x, 0, 0]]) {
        if faults.iter().all(|fault| fault.is_doubtful) && thread != [0; 3] {
            let found = walk::faults(routines, block, thread).into_iter();
            faults.extend(found.filter(|fault| unrelated.iter().all(|known| known.at != fault.at)));
        }
    }
    faults.into_iter().min_by_key(|fault| fault.is_doubtful)
}

/// The blocks of at most `most` threads that a kernel may be written for, the squarest and the largest first.
fn candidates(routines: &[Routine<'_>], most: u32) -> Vec<[u32; 3]> {
    let (mut axes, mut numbers) = (1, BTreeSet::from([most]));
    for step in routines.iter().flat_map(|routine| &routine.steps) {
        let Action::Compute { name, from, .. } = &step.action else { continue };
        for operand in from {
            match *operand {
                Operand::Thread(axis) => axes = axes.max(axis + 1),
                Operand::Block(axis) if *name == "mov" => axes = axes.max(axis + 1),
                // A test for `< 100` may be written as one for `> 99`.
                Operand::Number(number @ 1..=1024) if *name == "setp" => {
                    numbers.extend([number as u32, number as u32 + 1])
                }
                Operand::Array(_, bytes) => numbers.extend([1, 4, 8, 16].map(|size| (bytes / size) as u32)),
                _ => {}
            }
        }
    }
    let rows = numbers.into_iter().chain(SIDES).chain((32..=most).step_by(32)).map(|x| [x, 1, 1]);
    let planes = SIDES.iter().flat_map(|&x| SIDES.map(|y| [x, y, 1])).filter(|_| axes > 1);
    let boxes = SIDES.iter().flat_map(|&x| SIDES.iter().flat_map(move |&y| [2, 4, 8].map(|z| [x, y, z])));
    let is_allowed = |block: &[u32; 3]| (1..=most.into()).contains(&Dim3(*block).count());
    let mut blocks: Vec<_> = rows.chain(planes).chain(boxes.filter(|_| axes > 2)).filter(is_allowed).collect();
    blocks.sort_by_key(|&block| Reverse((block[..axes].iter().min().copied(), Dim3(block).count(), block)));
    blocks.dedup();
    blocks
}
