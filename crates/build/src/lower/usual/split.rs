//! Copies a function's body or a loop's, which LLVM's C API cannot.

use std::collections::HashMap;

use crate::llvm::{Block, Builder, Opcode, Type, Value};

/// Makes `function` start by calling `test`, and run a copy of its body if that says so. Gives the blocks of the copy, from its
/// first. It assumes that the function has nothing on its stack.
pub fn in_two(function: Value, test: Value) -> Vec<Block> {
    let originals = function.blocks();
    let blocks = copy(&originals, &mut HashMap::new());
    let start = function.add_block();
    // The usual body comes first, where the test falls through to it.
    start.move_before(blocks[0]);
    let builder = Builder::at_end(start);
    builder.branch(builder.call(Type::integer(1), test, &[]), blocks[0], originals[0]);
    blocks
}

/// Puts copies of these blocks before the first of them. An instruction that is in `copies` already has its stand-in, and the others
/// are added to it.
pub fn copy(originals: &[Block], copies: &mut HashMap<Value, Value>) -> Vec<Block> {
    let function = originals[0].terminator().function();
    let blocks: HashMap<Block, Block> = originals.iter().map(|&block| (block, function.add_block())).collect();
    copies.extend(blocks.iter().map(|(old, new)| (old.as_value(), new.as_value())));
    let instructions: Vec<Value> =
        originals.iter().flat_map(|block| block.instructions()).filter(|it| !copies.contains_key(it)).collect();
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
    originals.iter().for_each(|block| blocks[block].move_before(originals[0]));
    originals.iter().map(|block| blocks[block]).collect()
}
