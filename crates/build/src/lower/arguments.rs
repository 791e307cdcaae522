//! Makes a kernel's pointers as cheap as they are in C++, once the optimiser has shown how they are used.
//!
//! It assumes that no pass after it draws conclusions from a pointer's not being null.

use std::collections::HashSet;

use crate::llvm::{Builder, Module, Opcode, Type, Value, space};

pub fn simplify(module: Module) {
    let kernels = module.definitions().filter(|function| function.is_kernel());
    let instructions: Vec<Value> = kernels.flat_map(Value::instructions).collect();
    // The optimiser is done with its assumptions, and one that a slice is not null may be about to become false.
    let (assumptions, instructions): (Vec<_>, Vec<_>) =
        instructions.into_iter().partition(|&call| call.calls_one_of("llvm.assume"));
    assumptions.into_iter().for_each(Value::erase);
    let with = |opcode| instructions.iter().copied().filter(|it| it.opcode() == opcode).collect::<Vec<_>>();
    let [choices, offsets] = [Opcode::SELECT, Opcode::OFFSET].map(with);
    // What is left of an `Option<&T>`, or of a slice that may be the empty one, hides which argument an access is to.
    for choice in choices.into_iter().filter(|choice| choice.type_of() == Type::pointer(space::GENERIC)) {
        let some = [(1, 2), (2, 1)].into_iter().find(|sides| refers_to_nothing(choice.operand(sides.1)));
        if let Some((side, _)) = some.filter(|_| !null_matters(choice)) {
            choice.replace(choice.operand(side));
        }
    }
    for offset in offsets.into_iter().filter(|&offset| avoids_null(offset) && !null_matters(offset)) {
        offset.replace(offset.operand(0));
    }
}

/// Null, or the dangling pointer of an empty slice, whose address is its alignment.
fn refers_to_nothing(pointer: Value) -> bool {
    let is_small = |part: &Value| part.is_null() || part.as_integer().is_some_and(|number| number.to_integer() <= 4096);
    pointer.is_null() || pointer.as_expression().is_some_and(|constant| constant.arguments().iter().all(is_small))
}

/// Whether this is how `#[kernel]` starts a slice: its argument, plus a little if that is null, as an empty buffer is.
pub fn avoids_null(offset: Value) -> bool {
    let Some(&[start, amount]) = (offset.opcode() == Opcode::OFFSET).then(|| offset.arguments()).as_deref() else {
        return false;
    };
    // For bytes, the choice of 1 or 0 is the test itself.
    let is_choice =
        amount.opcode() == Opcode::ZERO_EXTEND || amount.opcode() == Opcode::SELECT && amount.operand(2).is_null();
    if start.as_argument().is_none() || !is_choice {
        return false;
    }
    let test = amount.operand(0);
    test.tests_equality() && test.operand(0) == start && test.operand(1).is_null()
}

/// Whether anything might notice if `start` had another value when it refers to nothing. Accesses cannot: there are none.
fn null_matters(start: Value) -> bool {
    let (mut pending, mut derived) = (vec![start], HashSet::from([start]));
    let mut comparisons = Vec::new();
    while let Some(pointer) = pending.pop() {
        for user in pointer.users() {
            let is_harmless = match user.opcode() {
                Opcode::OFFSET | Opcode::PHI | Opcode::SELECT => {
                    pending.extend(derived.insert(user).then_some(user));
                    true
                }
                Opcode::LOAD => true,
                Opcode::STORE => user.operand(0) != pointer,
                Opcode::READ_MODIFY_WRITE | Opcode::COMPARE_EXCHANGE => !user.arguments()[1..].contains(&pointer),
                Opcode::CALL => user.calls_one_of("llvm.mem"),
                Opcode::COMPARE => {
                    comparisons.extend((!user.users().is_empty()).then_some(user));
                    true
                }
                _ => false,
            };
            if !is_harmless {
                return true;
            }
        }
    }
    // Two pointers into the slice compare the same wherever it starts.
    let is_pure = derived.iter().all(|&pointer| pointer.opcode() == Opcode::OFFSET || !mixes(pointer, &derived));
    comparisons.iter().any(|test| !is_pure || test.arguments().iter().any(|side| !derived.contains(side)))
}

/// Whether a choice of pointers has one from elsewhere, such as the null of a `None`.
fn mixes(choice: Value, derived: &HashSet<Value>) -> bool {
    choice.arguments().iter().any(|side| side.type_of() == choice.type_of() && !derived.contains(side))
}

/// The start of the slice that `#[kernel]` makes of a parameter, written again so that the optimiser finds it the same.
pub fn start_of_slice(builder: Builder, parameter: Value) -> Value {
    let Some(start) = parameter.users().into_iter().find(|&it| avoids_null(it)) else {
        return parameter;
    };
    let parts = [start.operand(1).operand(0), start.operand(1), start];
    let [test, amount, start] = parts.map(Value::copy);
    amount.set_operand(0, test);
    start.set_operand(1, amount);
    [test, amount, start].into_iter().for_each(|it| builder.insert(it));
    start
}
