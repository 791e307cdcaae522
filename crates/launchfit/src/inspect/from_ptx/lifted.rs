//! What nvcc lifts out of a loop may lose its line, and then seems to belong to a line before the loop.

use super::body::{Body, Line};
use crate::inspect::{Location, OwnFiles};
use crate::ptx::Module;

/// Whether `place` is in the straight code before one of the loops of the kernel `symbol`, and has no code in that loop.
pub(in crate::inspect) fn is_before_a_loop(
    module: &Module<'_>,
    own: &OwnFiles,
    symbol: &str,
    place: &Location,
) -> bool {
    let files = super::files(module, own);
    let is_there = |line: &Line<'_>| {
        line.origin.charged.as_ref().is_some_and(|at| (&at.file, at.line) == (&place.file, place.line))
    };
    module.reached_from(symbol).into_iter().any(|function| {
        let Body { lines, labels, .. } = Body::new(module.statements(function), &files);
        let branches = lines.iter().enumerate().filter(|(_, line)| line.instruction.name() == "bra");
        let mut loops =
            branches.filter_map(|(last, line)| Some((*labels.get(line.instruction.operands.trim())?, last)));
        loops.any(|(first, last)| {
            let before = lines.iter().take(first).rev().enumerate();
            let mut block = before.take_while(|(back, line)| *back == 0 || line.instruction.name() != "bra");
            first <= last && block.any(|(_, line)| is_there(line)) && !lines[first..=last].iter().any(is_there)
        })
    })
}
