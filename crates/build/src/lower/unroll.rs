//! Unrolls the loops that would otherwise keep an array on the stack, and not those that ask to stay rolled.
//!
//! An array lives in registers only if every index into it is a constant. LLVM unrolls by the size of a loop alone, and a
//! limit that is high enough for these loops makes others hold hundreds of registers. It assumes simplified code, in
//! which an array that is left on the stack has an index that varies.

use std::collections::{HashMap, HashSet};

use crate::llvm::{Block, Builder, Machine, Module, Opcode, Type, Value};
use crate::origins;

/// A thread has 255 registers.
const LARGEST_ARRAY_BYTES: u64 = 1024;
/// Each round can give the loops one level further in a known length.
const ROUNDS: usize = 3;

/// Acts on `no_unroll()`: the innermost loop around each call is marked, and the call goes.
pub fn keep_rolled(module: Module) {
    let markers: Vec<Value> = module.symbol("launchfit.no_unroll").into_iter().flat_map(Value::calls).collect();
    let (mut pending, mut seen) = (markers.clone(), HashSet::new());
    while let Some(call) = pending.pop() {
        let loops = back_edges(call.function()).into_iter().map(|(first, latches)| (body(first, &latches), latches));
        match loops.filter(|(body, _)| body.contains(&call.block())).min_by_key(|(body, _)| body.len()) {
            Some((_, latches)) => latches.iter().for_each(|latch| latch.terminator().keep_rolled()),
            // The loop of a closure is in the iterator's method that calls it.
            None => pending.extend(call.function().calls().filter(|&caller| seen.insert(caller))),
        }
    }
    markers.into_iter().for_each(Value::erase);
}

/// The blocks that reach one of `latches` without passing through `first`.
pub fn body(first: Block, latches: &[Block]) -> HashSet<Block> {
    let blocks = first.terminator().function().blocks();
    let (mut body, mut pending) = (HashSet::from([first]), latches.to_vec());
    while let Some(block) = pending.pop() {
        if body.insert(block) {
            pending.extend(blocks.iter().filter(|before| before.successors().contains(&block)));
        }
    }
    body
}

pub fn over_arrays(machine: Machine, module: Module) {
    for function in module.definitions() {
        for _ in 0..ROUNDS {
            let back_edges = back_edges(function);
            let is_small = |array: &Value| module.size_bytes(array.allocated()) <= LARGEST_ARRAY_BYTES;
            let arrays =
                function.instructions().into_iter().filter(|it| it.opcode() == Opcode::ALLOCA).filter(is_small);
            let counters = arrays.filter_map(counters).flatten();
            let latches: Vec<Block> =
                counters.filter_map(|it| back_edges.get(&it.block())).flatten().copied().collect();
            if latches.is_empty() {
                break;
            }
            latches.iter().for_each(|latch| latch.terminator().ask_to_unroll(true));
            function.instructions().into_iter().for_each(|it| _ = clear_as_bytes(it));
            // In one loop pipeline, `indvars` would analyse the chain of inner loops that unrolling an outer one leaves, in a time
            // that doubles with each.
            machine.run_on(
                function,
                "loop(indvars),loop(loop-unroll-full),sroa,instcombine<no-verify-fixpoint>,simplifycfg",
            );
            // A loop whose length is unknown is left as it was.
            function.blocks().into_iter().for_each(|block| block.terminator().ask_to_unroll(false));
        }
    }
}

/// LLVM clears a few elements of an array by storing one integer, and would then keep them packed in that integer.
fn clear_as_bytes(store: Value) -> Option<()> {
    let address = store.address().filter(|_| store.opcode() == Opcode::STORE && store.is_plain())?;
    let zero = store.operand(0).as_integer().filter(|it| it.is_null())?;
    (origins::base(address).opcode() == Opcode::ALLOCA).then_some(())?;
    // An `i24` takes up four bytes, but its store writes three.
    let bytes = Type::integer(64).constant(zero.type_of().integer_bits()?.div_ceil(8).into());
    Builder::before(store).fill(address, Type::integer(8).zero(), bytes, store.alignment());
    store.erase();
    Some(())
}

/// Unrolls the loops in `blocks` that take only a few turns, though not the same number in every thread. A block that loads its
/// tile then has all the loads in flight at once.
pub fn short_loops(machine: Machine, function: Value, blocks: &[Block]) {
    let others = back_edges(function).into_values().flatten().filter(|latch| !blocks.contains(latch));
    others.for_each(|latch| latch.terminator().pause_unrolling());
    machine.run_on(function, "loop(indvars),loop-unroll<O3;upperbound;no-partial;no-runtime;no-peeling>");
    function.blocks().into_iter().for_each(|block| block.terminator().ask_to_unroll(false));
}

/// The phis that addresses in `array` depend on, or `None` if one depends on data, which no unrolling would help.
fn counters(array: Value) -> Option<Vec<Value>> {
    let (mut pending, mut addresses) = (vec![array], HashSet::from([array]));
    while let Some(address) = pending.pop() {
        let derives = |user: &Value| [Opcode::OFFSET, Opcode::PHI, Opcode::SELECT].contains(&user.opcode());
        pending.extend(address.users().into_iter().filter(derives).filter(|&user| addresses.insert(user)));
    }

    let (mut pending, mut seen): (Vec<Value>, _) = (addresses.iter().copied().collect(), addresses.clone());
    let mut phis = Vec::new();
    while let Some(value) = pending.pop() {
        match value.opcode() {
            Opcode::PHI => phis.push(value),
            // An iterator over an array keeps its position beside the elements.
            Opcode::LOAD if addresses.contains(&value.operand(0)) && value.type_of().name() == "i64" => continue,
            Opcode::LOAD | Opcode::READ_MODIFY_WRITE => return None,
            Opcode::CALL if value.arguments().is_empty() => return None,
            _ if value.as_argument().is_some() => return None,
            _ if value.as_instruction().is_none() => continue,
            _ => {}
        }
        pending.extend(value.arguments().into_iter().filter(|&operand| seen.insert(operand)));
    }
    Some(phis)
}

/// For the first block of each loop, the blocks that jump back to it.
pub fn back_edges(function: Value) -> HashMap<Block, Vec<Block>> {
    let mut edges: HashMap<Block, Vec<Block>> = HashMap::new();
    let entry = function.blocks()[0];
    let (mut path, mut seen) = (vec![(entry, entry.successors())], HashSet::from([entry]));
    while let Some((block, successors)) = path.last_mut() {
        let (block, Some(next)) = (*block, successors.pop()) else {
            path.pop();
            continue;
        };
        if seen.insert(next) {
            path.push((next, next.successors()));
        } else if path.iter().any(|step| step.0 == next) {
            edges.entry(next).or_default().push(block);
        }
    }
    edges
}
