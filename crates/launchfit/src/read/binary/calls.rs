//! What a cubin's `.nv.callgraph` says of each function, by its symbol's index.
//!
//! Only separately compiled functions are in it. In a whole program, a kernel's callees are part of the kernel.

use super::elf::{Elf, Symbol};
use crate::read::Error;

/// The section is four lists of pairs, each opened by a pair of 0 and its own number.
const DIRECT_CALLS: i32 = -1;
const INDIRECT_CALLERS: i32 = -3;
const POSSIBLE_CALLS: i32 = -4;

pub(super) struct Calls {
    /// Whether it calls a function that is not the driver's.
    pub calls_code: Vec<bool>,
    /// Whether it or a callee calls through a pointer.
    pub calls_indirectly: Vec<bool>,
    /// Whether it or a callee calls `malloc`.
    pub calls_malloc: Vec<bool>,
    /// The functions that call it.
    callers: Vec<Vec<usize>>,
}

pub(super) fn is_malloc(symbol: &Symbol<'_>) -> bool {
    symbol.section == 0 && (symbol.is("malloc") || symbol.is("__nv_aligned_device_malloc_impl"))
}

fn is_system_call(symbol: &Symbol<'_>) -> bool {
    is_malloc(symbol) || ["vprintf", "free", "__assertfail"].iter().any(|name| symbol.is(name))
}

impl Calls {
    pub(super) fn read(elf: &Elf<'_>, symbols: &[Symbol<'_>]) -> Result<Self, Error> {
        let mut callers = vec![Vec::new(); symbols.len()];
        let mut calls_code = vec![false; symbols.len()];
        let mut indirect = Vec::new();
        for (_, data) in elf.contents(|section| section.is(".nv.callgraph"))? {
            let mut list = 0;
            for &[from, to] in data.as_chunks::<4>().0.as_chunks().0 {
                let (from, to) = (u32::from_le_bytes(from) as usize, i32::from_le_bytes(to));
                let callee = usize::try_from(to).ok().filter(|&to| to < symbols.len());
                match (list, callee) {
                    _ if from == 0 => list = to,
                    _ if from >= symbols.len() => {}
                    (DIRECT_CALLS | POSSIBLE_CALLS, Some(callee)) => {
                        callers[callee].push(from);
                        calls_code[from] |= !is_system_call(&symbols[callee]);
                    }
                    (INDIRECT_CALLERS, _) => indirect.push(from),
                    _ => {}
                }
            }
        }
        let mallocs = (0..symbols.len()).filter(|&index| is_malloc(&symbols[index]));
        Ok(Self {
            calls_code,
            calls_indirectly: reaching(&callers, indirect),
            calls_malloc: reaching(&callers, mallocs.collect()),
            callers,
        })
    }

    /// `function`, and all that it can reach by direct calls.
    #[cfg(feature = "ladders")]
    pub(super) fn reached_from(&self, function: usize) -> Vec<usize> {
        let mut callees = vec![Vec::new(); self.callers.len()];
        for (callee, callers) in self.callers.iter().enumerate() {
            callers.iter().for_each(|&caller| callees[caller].push(callee));
        }
        let is_reached = reaching(&callees, vec![function]);
        (0..callees.len()).filter(|&index| is_reached[index]).collect()
    }

    /// The registers that the linker gives each function: the most of any that it can reach. `None` if one of those is in
    /// another module, or behind a pointer. `own` gives a function's own.
    pub(super) fn linked_registers(
        &self,
        symbols: &[Symbol<'_>],
        own: impl Fn(usize) -> Option<u32>,
    ) -> Vec<Option<u32>> {
        let known = |index: usize| own(index).or(is_system_call(&symbols[index]).then_some(0));
        let mut functions: Vec<_> = (0..symbols.len()).map(|index| (known(index).unwrap_or(u32::MAX), index)).collect();
        functions.sort_unstable();
        let mut most = vec![None; symbols.len()];
        for (registers, function) in functions.into_iter().rev() {
            let mut waiting = vec![function];
            while let Some(function) = waiting.pop() {
                if most[function].is_none() {
                    most[function] = Some(registers);
                    waiting.extend(&self.callers[function]);
                }
            }
        }
        let settled = |(most, is_indirect): (Option<u32>, &bool)| most.filter(|&most| most < u32::MAX && !is_indirect);
        most.into_iter().zip(&self.calls_indirectly).map(settled).collect()
    }
}

/// Marks `targets` and every function from which one can be reached.
fn reaching(callers: &[Vec<usize>], mut targets: Vec<usize>) -> Vec<bool> {
    let mut marked = vec![false; callers.len()];
    while let Some(function) = targets.pop() {
        if !std::mem::replace(&mut marked[function], true) {
            targets.extend(&callers[function]);
        }
    }
    marked
}
