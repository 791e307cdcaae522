//! Checks the offsets of an unrolled loop, and not its indices, where two slices have the same ones.
//!
//! Two loops over `keys[32 * j + d]` and `values[32 * j + d]` share their 32 indices, so each would hold two registers from its
//! first check to its second. The loads need only the first index. So a check compares `d` with what is left of the slice from
//! there, and a panic adds the two again. It assumes that the optimiser is done, which would undo this.

use std::collections::HashMap;

use crate::llvm::{Builder, Machine, Module, Opcode, Predicate, Value};

/// Fewer shared indices than this take too few registers to matter.
const FEWEST: usize = 8;

pub fn check_alone(machine: Machine, module: Module) {
    for function in module.definitions() {
        let mut shared = Vec::from_iter(function.instructions().into_iter().filter(|&it| is_shared_index(it)));
        let mut counts = HashMap::new();
        shared.iter().for_each(|index| *counts.entry(index.operand(0)).or_insert(0) += 1);
        shared.retain(|index| counts[&index.operand(0)] >= FEWEST);
        for &index in &shared {
            for user in index.users() {
                if is_check(user, index) {
                    check_offset(module, user, index);
                } else if is_in_panic(user) {
                    add_in_panic(user, &shared);
                }
            }
        }
        if !shared.is_empty() {
            machine.run_on(function, "early-cse,adce");
        }
    }
}

/// Whether it is a first index plus a constant, which cannot wrap, and two checks or two panics need it.
fn is_shared_index(value: Value) -> bool {
    let is_exact = match value.opcode() {
        Opcode::OR => value.is_disjoint(),
        Opcode::ADD => value.has_no_unsigned_wrap(),
        _ => false,
    };
    let twice = |test: &dyn Fn(Value) -> bool| value.users().into_iter().filter(|&user| test(user)).count() > 1;
    is_exact && value.operand(1).as_integer().is_some() && (twice(&|it| is_check(it, value)) || twice(&is_in_panic))
}

fn is_in_panic(user: Value) -> bool {
    user.opcode() == Opcode::PHI && user.block().terminator().opcode() == Opcode::UNREACHABLE
}

fn is_check(user: Value, index: Value) -> bool {
    user.opcode() == Opcode::COMPARE
        && user.predicate() == Predicate::BELOW
        && user.operand(0) == index
        && user.operand(1) != index
}

fn check_offset(module: Module, check: Value, index: Value) {
    let (of, terms) = (index.type_of(), [check.operand(1), index.operand(0)]);
    check.set_operand(1, Builder::before(check).intrinsic(module, of, &format!("usub.sat.{}", of.name()), &terms));
    check.set_operand(0, index.operand(1));
}

/// Makes the phi of a panic's index choose a first index, and adds the offset that a second phi chooses.
fn add_in_panic(phi: Value, shared: &[Value]) {
    if !phi.arguments().iter().any(|value| shared.contains(value)) {
        return;
    }
    let of = phi.type_of();
    let offsets = Builder::before(phi).phi(of);
    for (position, (value, from)) in (0..).zip(phi.incoming()) {
        let [first, offset] =
            if shared.contains(&value) { [0, 1].map(|side| value.operand(side)) } else { [value, of.zero()] };
        phi.set_operand(position, first);
        offsets.add_incoming(offset, from);
    }
    let sum = Builder::before(phi.block().after_phis()).operate(Opcode::ADD, phi, offsets);
    phi.replace_uses(sum);
    sum.set_operand(0, phi);
}
