//! Keeps down the registers of the body for other launches, since the usual body is charged for them too.

use super::{ahead, facts};
use crate::llvm::{Block, Builder, Opcode, Type, Value};

/// It assumes that the optimiser is done.
pub fn save_registers(blocks: &[Block]) {
    let instructions = Vec::from_iter(blocks.iter().flat_map(|block| block.instructions()));
    instructions.iter().rev().for_each(|&it| _ = leave_to_panic(it));
    instructions.into_iter().for_each(|it| _ = add_before_check(it));
}

/// Works out a value where the kernel panics, if only the message needs it. The optimiser may have lifted it out of a loop.
fn leave_to_panic(value: Value) -> Option<()> {
    let users = value.users();
    let panic = users.first()?.block();
    let is_only_there = users.iter().all(|it| it.block() == panic && it.opcode() != Opcode::PHI);
    let can_move = ahead::is_total(value) && panic.terminator().opcode() == Opcode::UNREACHABLE;
    (is_only_there && can_move && panic != value.block()).then(|| value.move_before(panic.after_phis()))
}

/// Holds a sum of floats ahead of the check that follows it, with an empty `asm!`. The back end would move a chain of sums past all
/// its checks, and every term would stay in a register until then.
fn add_before_check(sum: Value) -> Option<()> {
    let (block, kinds) = (sum.block(), [(Type::float(), "f"), (Type::double(), "d")]);
    let (_, register) = kinds.into_iter().find(|it| it.0 == sum.type_of())?;
    facts::passing_side(block.terminator())?;
    let can_sink =
        [Opcode::FADD, Opcode::FSUB].contains(&sum.opcode()) && sum.users().iter().all(|it| it.block() != block);
    let hold = can_sink.then(|| Type::void().taking(&[sum]).assembly("", register))?;
    Builder::before(block.terminator()).call(Type::void(), hold, &[sum]);
    Some(())
}
