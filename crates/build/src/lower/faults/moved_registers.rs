//! A fault of ptxas 13.0 in kernels that use `setmaxnreg`. It costs speed, and changes no result.
//!
//! If a warp can reach a dead end, which is a plain trap or a call that never returns, ptxas holds it to the registers that it
//! was launched with, whatever it has claimed since. So one bounds check would make it spill. Such a kernel therefore holds its
//! panics' code itself, and each of its traps has a condition that is always true.

use crate::llvm::{Machine, Module, Value};
use crate::panics::WRITER;
use crate::ptx;

const INSTRUCTION: &str = "setmaxnreg";

/// It assumes that the panics have become calls of their writers.
pub fn inline_panics(machine: Machine, module: Module) {
    let moves = |call: &Value| {
        call.callee().and_then(Value::as_assembly).is_some_and(|it| it.assembly_text().contains(INSTRUCTION))
    };
    let bodies = module.definitions().map(Value::instructions).filter(|body| body.iter().any(moves));
    let calls: Vec<Value> = bodies.flatten().filter(|call| call.calls_one_of(WRITER)).collect();
    if !calls.is_empty() {
        calls.into_iter().for_each(|call| call.add("alwaysinline"));
        machine.run(module, "always-inline,globaldce");
    }
}

pub fn guard_traps(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for function in ptx::functions(text) {
        let moves = function.instructions().any(|it| it.operation() == INSTRUCTION);
        for line in function.lines() {
            match line.trim_start().strip_prefix("trap;").filter(|_| moves) {
                Some(rest) => out.extend(["\t", &ptx::opaquely(true, &["trap"]), rest, "\n"]),
                None => out.extend([line, "\n"]),
            }
        }
    }
    out
}
