//! Leaves a tensor map in the kernel's parameters, where the copy engine can read it.

use crate::job::status;
use crate::llvm::{Builder, Module, Opcode, Value};
use crate::{Failure, Result, blame};

/// launchfit-device calls this with a map, for its address as a number.
const MARKER: &str = "launchfit.tensor_map";
const BYTES: u64 = 128;
/// Rust's own type cannot have this, because rustc cannot pass it.
const ALIGNMENT: u64 = 64;

/// Tells the optimiser that a map is only read, so that it drops the copies that passing one makes.
pub fn describe(module: Module) {
    if let Some(marker) = module.symbol(MARKER) {
        marker.promise_to_only_read_arguments();
        marker.parameter(0).add("readonly");
    }
}

/// Aligns each map, and refuses one that is not a parameter. It assumes that the optimiser is done.
pub fn place(module: Module) -> Result<()> {
    for call in module.symbol(MARKER).into_iter().flat_map(Value::calls) {
        let map = call.operand(0);
        let passed = map.as_argument().filter(|_| call.function().is_kernel()).and_then(Value::passed_by_value);
        if passed.is_none_or(|whole| module.size_bytes(whole) != BYTES) {
            let what = "a tensor map must stay where the launch put it: take it by value as a parameter of its own, pass it \
                        by reference to inlined functions, and build in the release profile";
            return Err(Failure(status::UNSUPPORTED, format!("{what}{}", blame::trace(call))));
        }
        map.promise_alignment(ALIGNMENT);
        call.replace(Builder::before(call).cast(Opcode::PTR_TO_INT, map, call.type_of()));
    }
    Ok(())
}
