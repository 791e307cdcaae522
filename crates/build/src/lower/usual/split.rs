//! Copies a function's body, which LLVM's C API cannot.

use std::collections::HashMap;

use crate::llvm::{Block, Builder, Opcode, Type, Value};

/// Makes `function` start by calling `test`, and run a copy of its body if that says so. Gives the blocks of the copy, from its
/// first. It assumes that the function has nothing on its stack.
pub fn in_two(function: Value, test: Value) -> Vec<Block> {
    let originals = function.blocks();
    let blocks: HashMap<Block, Block> = originals.iter().map(|&block| (block, function.add_block())).collect();
    let mut copies: HashMap<Value, Value> = blocks.iter().map(|(old, new)| (old.as_value(), new.as_value())).collect();
    let instructions: Vec<Value> = originals.iter().flat_map(|block| block.instructions()).collect();
    for &old in &instructions {
        let builder = Builder::at_end(blocks[&old.block()]);
        // The blocks of a phi cannot be changed.
        let new = if old.opcode() == Opcode::PHI { builder.phi(old.type_of()) } else { old.copy() };
        (old.opcode() != Opcode::PHI).then(|| builder.insert(new));
        copies.insert(old, new);
    }
    let copy_of = |value: Value| copies.get(&value).copied().unwrap_or(value);
    for old in instructions {
        if old.opcode() == Opcode::PHI {
            old.incoming()
                .into_iter()
                .for_each(|(value, from)| copy_of(old).add_incoming(copy_of(value), blocks[&from]));
        } else {
            (0..).zip(old.arguments()).for_each(|(index, value)| copy_of(old).set_operand(index, copy_of(value)));
        }
    }

    let start = function.add_block();
    start.move_before(originals[0]);
    let builder = Builder::at_end(start);
    builder.branch(builder.call(Type::integer(1), test, &[]), blocks[&originals[0]], originals[0]);
    // The usual body comes first, where the test falls through to it.
    originals.iter().for_each(|block| blocks[block].move_before(originals[0]));
    originals.iter().map(|block| blocks[block]).collect()
}
