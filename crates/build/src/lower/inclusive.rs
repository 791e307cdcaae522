//! Makes a loop over `start..=end` count as one over `start..end` does.
//!
//! So that it cannot overflow, its counter stops at the end, and LLVM then cannot tell how many turns the loop takes. It does not even
//! unroll `-1..=1`. But the loop only goes on if its counter had not reached the end. It assumes simplified code.

use crate::llvm::{Block, Builder, Machine, Module, Opcode, Value};
use crate::unroll;
use crate::usual::facts::{self, Fact};

pub fn count_plainly(machine: Machine, module: Module) {
    for function in module.definitions() {
        let (back_edges, mut changed) = (unroll::back_edges(function), false);
        for first in function.blocks() {
            for &last in back_edges.get(&first).into_iter().flatten() {
                first.phis().into_iter().for_each(|phi| changed |= replace_step(phi, last).is_some());
            }
        }
        if changed {
            let tidy = "instcombine<no-verify-fixpoint>";
            machine.run_on(function, &format!("{tidy},loop(indvars),loop(loop-unroll-full),{tidy},simplifycfg"));
        }
    }
}

/// The loop's last block tests `a && b`, or its opposite. `a` says that the counter is not at the end, and `b` tests its next value.
fn replace_step(counter: Value, last: Block) -> Option<()> {
    let test = last.terminator().condition().filter(|it| it.opcode() == Opcode::SELECT)?;
    let [then, otherwise] = [0, 1].map(|side| last.successors()[side] == counter.block());
    let [Some(goes_on), Some(second)] = facts::parts(test, then, false)[..] else {
        return None;
    };
    let next = counter.value_from(last);
    (then != otherwise && [second.left, second.right].contains(&next)).then_some(())?;
    let plain = plain_step(next, counter, goes_on)?;
    counter.set_operand(counter.incoming().iter().position(|way| way.1 == last)? as u32, plain);
    for second in
        test.arguments().into_iter().skip(1).filter(|it| it.opcode() == Opcode::COMPARE && it.users() == [test])
    {
        (0..2).filter(|&side| second.operand(side) == next).for_each(|side| second.set_operand(side, plain));
    }
    Some(())
}

/// What the counter's next value is where `goes_on` holds, if that settles how it steps.
fn plain_step(next: Value, counter: Value, goes_on: Fact) -> Option<Value> {
    let is = |condition: Value, truth: bool| facts::parts(condition, truth, false) == [Some(goes_on)];
    match next.opcode() {
        Opcode::SELECT => {
            [(1, true), (2, false)].into_iter().find(|it| is(next.operand(0), it.1)).map(|it| next.operand(it.0))
        }
        Opcode::ADD if next.operand(0) == counter && next.operand(1).opcode() == Opcode::ZERO_EXTEND => {
            is(next.operand(1).operand(0), true).then(|| {
                let plain = next.copy();
                plain.set_operand(1, next.type_of().constant(1));
                Builder::before(next).insert(plain);
                plain
            })
        }
        _ => None,
    }
}
