//! Keeps inlining from making one function so large that LLVM and ptxas take minutes over it.
//!
//! A call costs far more on a GPU than on a CPU, so LLVM inlines much larger functions, and it never asks how large the
//! caller has grown. One with hundreds of such calls is held to the CPU's limit. This assumes unoptimised code.

use std::collections::HashMap;

use crate::llvm::{Module, Value};

/// What LLVM uses for NVPTX, and for a CPU.
pub const THRESHOLD: u32 = 2750;
const CPU_THRESHOLD: &str = "250";
/// In unoptimised instructions, with all that is inlined: about the most that gets under the threshold.
const LARGEST_CALLEE: usize = 10_000;
const LARGEST_CALLER: usize = 1_000_000;

pub fn limit(module: Module) {
    let mut sizes = HashMap::new();
    for function in module.definitions().filter(|&function| size(function, &mut sizes) > LARGEST_CALLER) {
        for call in function.instructions().into_iter().filter(|call| call.callee().is_some()) {
            call.set("function-inline-threshold", CPU_THRESHOLD);
        }
    }
}

fn size(function: Value, known: &mut HashMap<Value, usize>) -> usize {
    if let Some(&size) = known.get(&function) {
        return size;
    }
    // A recursive call adds nothing.
    known.insert(function, 0);
    let mut total = 0;
    for instruction in function.instructions() {
        let callee = instruction.callee().and_then(Value::as_function).filter(|callee| !callee.has("noinline"));
        total += 1 + callee.map_or(0, |callee| size(callee, known).min(LARGEST_CALLEE));
    }
    known.insert(function, total);
    total
}
