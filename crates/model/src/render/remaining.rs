//! What can still go wrong with a launch that fits.

use super::{Document, Tone};
use crate::{Resource, Verdict};

pub(super) fn if_it_still_fails(document: &mut Document, verdict: &Verdict) {
    if verdict.launch.block.is_some() {
        document.message(
            Tone::Note,
            "if it still fails with \"too many resources requested for launch\" (701), test these:",
        );
        document.detail(remaining_causes(verdict));
    }
}

/// The causes of error 701 that a launch which fits has not ruled out, each with a test.
pub(super) fn remaining_causes(verdict: &Verdict) -> Vec<&'static str> {
    let (kernel, launch) = (&verdict.kernel, &verdict.launch);
    let causes: [(bool, [&str; 2]); 4] = [
        (
            verdict.max_registers < Some(verdict.gpu.limits().registers_per_thread),
            [
                "registers  The build that runs may use more: a debug build, linked device code, or the JIT.",
                "           Print numRegs from cudaFuncGetAttributes, or use `launchfit run -- PROGRAM`.",
            ],
        ),
        (
            verdict.unchecked.contains(&Resource::Heap),
            [
                "heap       A kernel that calls malloc or new needs the whole heap limit free when it launches.",
                "           Compare cudaLimitMallocHeapSize with cudaMemGetInfo, or pass --heap and --free-memory.",
            ],
        ),
        (
            launch.argument_bytes.is_none() || kernel.parameter_bytes.is_none(),
            [
                "arguments  A buffer of arguments may be larger than the parameters, as when PyCUDA passes an int64.",
                "           Compare the number and the sizes of the arguments with the kernel's signature.",
            ],
        ),
        (
            true,
            [
                "elsewhere  The error may be left over from an earlier launch that nothing checked.",
                "           Call cudaGetLastError before and after this one, or use `launchfit run -- PROGRAM`.",
            ],
        ),
    ];
    causes.into_iter().filter(|(open, _)| *open).flat_map(|(_, lines)| lines).collect()
}
