//! Traces pointers to what they were made from, and so to the memory that they are in.
//!
//! Our own code keeps every pointer generic, and asks here. LLVM's inference of address spaces is only right where the
//! back end runs it: after long copies have become loops, and statics have their memory.

use std::collections::HashSet;

use crate::llvm::{Opcode, Type, Value, space};

/// What these pointers are offsets from or choices among. Those that refer to nothing are left out.
pub fn of(pointers: impl IntoIterator<Item = Value>) -> Vec<Value> {
    let (mut pending, mut seen, mut origins) = (Vec::from_iter(pointers), HashSet::new(), Vec::new());
    while let Some(pointer) = pending.pop() {
        if !seen.insert(pointer) || is_bare_address(pointer) || pointer.is_undefined() {
            continue;
        }
        match pointer.operation_or_expression() {
            Opcode::OFFSET | Opcode::SPACE_CAST => pending.push(pointer.operand(0)),
            Opcode::SELECT => pending.extend(&pointer.arguments()[1..]),
            Opcode::PHI => pending.extend(pointer.arguments()),
            _ => origins.push(pointer),
        }
    }
    origins
}

/// The one memory that all these pointers are in. It is the generic space if that is not known.
pub fn space(pointers: impl IntoIterator<Item = Value>) -> u32 {
    let spaces = of(pointers).into_iter().map(space_of_origin);
    spaces.reduce(|one, other| if one == other { one } else { space::GENERIC }).unwrap_or(space::GENERIC)
}

/// Whether it is a constant pointer that is only a number, such as null or the start of an empty slice.
pub fn is_bare_address(value: Value) -> bool {
    value.type_of().is_pointer()
        && value.as_constant().is_some()
        && match value.operation_or_expression() {
            Opcode::INT_TO_PTR => true,
            Opcode::OFFSET => is_bare_address(value.operand(0)),
            _ => value.is_null(),
        }
}

/// A pointer that the host passed, alone or in a struct, is to global memory.
fn space_of_origin(origin: Value) -> u32 {
    let own = origin.type_of().space();
    let read = if origin.opcode() == Opcode::INT_TO_PTR { origin.operand(0) } else { origin };
    let is_parameter = |value: Value| value.as_argument().is_some_and(|it| it.parameter_of().is_kernel());
    match origin.opcode() {
        _ if own != space::GENERIC => own,
        Opcode::ALLOCA => space::LOCAL,
        _ if is_parameter(origin) && origin.has("byval") => space::PARAMETER,
        _ if is_parameter(origin) || origin.as_variable().is_some() => space::GLOBAL,
        _ if read.opcode() == Opcode::LOAD && is_parameter(base(read.operand(0))) => {
            if base(read.operand(0)).has("byval") { space::GLOBAL } else { space::GENERIC }
        }
        _ => space::GENERIC,
    }
}

/// The bytes that an instruction adds to a pointer, if they are a constant.
fn constant_offset(pointer: Value) -> Option<i32> {
    let is_in_bytes = pointer.opcode() == Opcode::OFFSET && pointer.offset_element() == Type::integer(8);
    is_in_bytes
        .then(|| pointer.arguments().pop().filter(|_| pointer.arguments().len() == 2))??
        .signed_integer()?
        .try_into()
        .ok()
}

/// A pointer without the constant offsets that it ends in, and their sum in bytes.
pub fn without_constants(mut pointer: Value) -> (Value, i64) {
    let mut bytes = 0;
    while let Some(offset) = constant_offset(pointer) {
        (pointer, bytes) = (pointer.operand(0), bytes + i64::from(offset));
    }
    (pointer, bytes)
}

/// The pointer that this is at an offset from.
pub fn base(mut pointer: Value) -> Value {
    while pointer.opcode() == Opcode::OFFSET {
        pointer = pointer.operand(0);
    }
    pointer
}
