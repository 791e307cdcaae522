//! A fault of ptxas 13.0, and so of driver 580's JIT, in calls that are not inlined. Version 13.5 does not have it.
//!
//! A warp has one set of uniform registers, also while its threads are on both sides of a branch. ptxas lets a function that
//! one side calls overwrite a register that only the other side still needs. It does keep what the caller needs after the
//! call. So the call is followed by a jump back to the branch, which is never taken: the caller then needs all that either
//! side does.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::iter::successors;

use crate::flow::{self, Block};
use crate::ptx::{self, Function};

pub fn keep_both_sides(text: &str) -> String {
    let functions = ptx::functions(text);
    let exposed = called_by_name_from_kernels(&functions);
    // Calls of other modules' functions follow the ABI, and so do calls through a pointer.
    let own: HashSet<&str> = functions.iter().filter_map(Function::own_name).collect();
    let mut out = String::with_capacity(text.len());
    for (function, is_exposed) in functions.iter().zip(exposed) {
        let lines: Vec<&str> = function.lines().collect();
        let blocks = flow::blocks(&lines);
        let instructions = |block: usize| function.instructions_in(blocks[block].body.clone());
        let calls = |block: &usize| is_exposed && ptx::callees(instructions(*block)).any(|name| own.contains(name));
        let is_empty = |block: usize| instructions(block).next().is_none();
        let jumps = jumps_back(&blocks, (0..blocks.len()).filter(calls).collect(), is_empty);

        let mut additions: BTreeMap<usize, String> = BTreeMap::new();
        for &branch in jumps.values() {
            additions.insert(blocks[branch].body.end, format!("$L__again{branch}:\n"));
        }
        for (&block, branch) in &jumps {
            let jump = ptx::opaquely(false, &[&format!("bra $L__again{branch}")]);
            additions.entry(blocks[block].body.end).or_default().extend(["\t", &jump, "\n"]);
        }
        for (index, line) in lines.into_iter().enumerate() {
            out.extend([additions.get(&index).map_or("", String::as_str), line, "\n"]);
        }
    }
    out
}

/// Whether each function is a kernel, or can be reached from one with no call through a pointer. The others, such as most of
/// `core::fmt`, follow the ABI, which does not have the fault. The remedy would double their registers.
fn called_by_name_from_kernels(functions: &[Function<'_>]) -> Vec<bool> {
    // A function's definition comes after its declaration.
    let numbered = functions.iter().enumerate();
    let by_name: HashMap<&str, usize> = numbered.filter_map(|(index, it)| Some((it.own_name()?, index))).collect();
    let mut pending: Vec<usize> = (0..functions.len()).filter(|&index| functions[index].own_name().is_none()).collect();
    let mut reached = vec![false; functions.len()];
    while let Some(index) = pending.pop() {
        if !std::mem::replace(&mut reached[index], true) {
            pending.extend(ptx::callees(functions[index].instructions()).filter_map(|name| by_name.get(name)));
        }
    }
    reached
}

/// For each of `pending` that runs while other threads may wait with work to do, the branch at which they wait. That branch
/// gets a jump of its own if it is inside another.
fn jumps_back(blocks: &[Block], mut pending: Vec<usize>, is_empty: impl Fn(usize) -> bool) -> BTreeMap<usize, usize> {
    let mut jumps = BTreeMap::new();
    if pending.is_empty() {
        return jumps;
    }
    let (dominators, joins) = (flow::dominators(blocks), flow::joins(blocks));
    let has_two_sides = |branch: usize| {
        let has_work = |side: &&usize| {
            let before_join = successors(Some(**side), |&block| joins[block]);
            let mut before_join = before_join.take_while(|&block| Some(block) != joins[branch]);
            joins[**side].is_some() && before_join.any(|it| !is_empty(it) || blocks[it].successors.len() > 1)
        };
        blocks[branch].successors.iter().filter(has_work).count() > 1
    };
    let has_two_sides: Vec<bool> = (0..blocks.len()).map(has_two_sides).collect();
    while let Some(block) = pending.pop() {
        let mut passed = HashSet::from([block]);
        let branch = successors(dominators[block], |&above| dominators[above]).find(|&above| {
            passed.insert(above);
            has_two_sides[above] && joins[above].is_some_and(|join| !passed.contains(&join))
        });
        if let Some(branch) = branch.filter(|_| joins[block].is_some())
            && jumps.insert(block, branch).is_none()
        {
            pending.push(branch);
        }
    }
    jumps
}
