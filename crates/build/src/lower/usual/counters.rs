//! Finds the loops' counters that stay below 2^31, so that `narrow` can do their arithmetic in 32 bits.
//!
//! LLVM ends a counted loop on `!=`, and an unrolled one on another counter, so no branch says that. But LLVM can work it out. So a copy
//! of the module asks it of each counter, and the pass that simplifies counters answers. It assumes that the optimiser is done.

use super::{intervals, sizes};
use crate::llvm::{Builder, Machine, Module, Opcode, Predicate, Type, Value};

/// `(number, answer)` keeps a question alive.
const QUESTION: &str = "launchfit.is_small";

pub fn limit(machine: Machine, module: Module, kernels: &[Value]) {
    let counters = Vec::from_iter(kernels.iter().flat_map(|&kernel| candidates(kernel)));
    if counters.is_empty() {
        return;
    }
    let copy = machine.read(module.bitcode(), false).expect("LLVM reads its own bitcode");
    let twins = Vec::from_iter(kernels.iter().map(|it| copy.symbol(&it.name()).expect("the copy has every kernel")));
    for (number, phi) in (0..).zip(Vec::from_iter(twins.iter().flat_map(|&twin| candidates(twin)))) {
        let builder = Builder::before(phi.block().after_phis());
        let is_small = builder.compare(Predicate::BELOW, phi, phi.type_of().constant(1 << 31));
        let arguments = [Type::integer(32).constant(number), is_small];
        let question = copy.declare(QUESTION, Type::void().taking(&arguments));
        ["nounwind", "willreturn"].into_iter().for_each(|attribute| question.add(attribute));
        builder.call(Type::void(), question, &arguments);
    }
    twins.into_iter().for_each(|twin| machine.run_on(twin, "loop(indvars)"));

    let questions = copy.symbol(QUESTION).into_iter().flat_map(Value::calls);
    for question in questions.filter(|it| it.operand(1).as_integer().is_some_and(|answer| !answer.is_null())) {
        let counter = counters[question.operand(0).to_integer() as usize];
        let users = counter.users();
        let small = sizes::between(module, Builder::before(counter.block().after_phis()), counter, 0, i32::MAX.into());
        users.into_iter().for_each(|user| user.replace_argument(counter, small));
    }
}

/// The phis of 64 bits that are clamped or divided. For one that is only scaled and added, ptxas steps a pointer, which is better still.
fn candidates(kernel: Value) -> impl Iterator<Item = Value> {
    let is_linear =
        |it: Value| [Opcode::ADD, Opcode::SUB, Opcode::OR, Opcode::MUL, Opcode::SHIFT_LEFT].contains(&it.opcode());
    let is_dear = |it: Value| {
        [Opcode::UNSIGNED_DIV, Opcode::UNSIGNED_REM].contains(&it.opcode()) || intervals::intrinsic(it).is_some()
    };
    let gains = move |&phi: &Value| {
        sizes::computed_from([phi].into_iter(), is_linear).iter().flat_map(|it| it.users()).any(is_dear)
    };
    kernel
        .instructions()
        .into_iter()
        .filter(|it| it.opcode() == Opcode::PHI && it.type_of() == Type::integer(64))
        .filter(gains)
}
