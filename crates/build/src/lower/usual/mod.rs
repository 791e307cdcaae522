//! Gives a kernel a second body for its usual launches, with 32-bit indices and few bounds checks.
//!
//! Rust's indices have 64 bits, so each sum or comparison of them is two instructions and each `min` is four. A bounds check is
//! also a branch, and ptxas starts no load ahead of a branch. A kernel that does little but index runs up to twice as long for it.
//!
//! In a usual launch every size is below 2^31, and the arrays are long enough for the largest index that the kernel can form. The
//! kernel tests that once, from its parameters and its launch's shape, so all threads of the grid take the same body. Any other
//! launch runs the body as it was written, and that is where a failing check panics.

mod addresses;
mod ahead;
mod batches;
mod bounds;
mod conditions;
mod counters;
mod entry;
pub mod facts;
mod intervals;
mod narrow;
mod polynomial;
mod runs;
mod sizes;
mod split;
mod steps;
mod sum;
mod unusual;

use crate::llvm::{Block, Machine, Module, Opcode, Type, Value};
use crate::{signatures, unroll, updates};
use facts::Facts;
use polynomial::Polynomial;
use sizes::Usual;
pub use sizes::{Axes, use_required_blocks};

/// Stands for the test of the launch until the optimiser is done, so that it cannot mix the two bodies.
const IS_USUAL: &str = "launchfit.is_usual";
/// A second body pays in a kernel of at most so many instructions, if one in so many of them works on 64-bit integers or is one
/// of the two of a check. The first size also holds for a kernel with a slow loop.
const WORTH_IT: [(usize, usize); 2] = [(420, 14), (1000, 5)];
/// So many checks make it pay up to each of those sizes, whatever else the kernel does.
const MANY_CHECKS: [usize; 2] = [4, 20];
/// With fewer checks than this, and no matrix, the test of the launch costs as much as it saves. The checks of two inputs are enough.
const FEWEST_CHECKS: usize = 3;

/// The kernels that have two bodies, each with what makes a launch usual.
#[derive(Default)]
pub struct Split(Vec<(Value, Usual, Vec<Polynomial>)>);

/// It assumes simplified code, with all that will be inlined.
pub fn split(machine: Machine, module: Module, axes: &Axes) -> Split {
    let kernels: Vec<Value> = module.definitions().filter(|&it| it.is_kernel() && gains(module, it)).collect();
    let split_one = |kernel: Value| {
        let (usual, test) = (Usual::of(kernel, axes), module.declare(IS_USUAL, Type::integer(1).taking(&[])));
        test.promise_no_effects();
        usual.assume(module, &split::in_two(kernel, test));
        (kernel, usual, improve(machine, module, kernel))
    };
    Split(kernels.into_iter().map(split_one).collect())
}

/// Makes what it can of the usual body, and gives the conditions that this adds to a usual launch.
fn improve(machine: Machine, module: Module, kernel: Value) -> Vec<Polynomial> {
    let step = |change: &mut dyn FnMut(&Facts, &[Block])| {
        machine.run_on(kernel, "simplifycfg,early-cse,instcombine<no-verify-fixpoint>,adce,simplifycfg");
        bodies(kernel).inspect(|(facts, [usual, _])| change(facts, usual));
    };
    let mut needed = Vec::new();
    machine.run_on(kernel, "instcombine<no-verify-fixpoint>");
    step(&mut steps::compare_with_ends);
    step(&mut |_, blocks| unroll::short_loops(machine, kernel, blocks));
    step(&mut |facts, blocks| {
        needed = conditions::fewer(bounds::remove_checks(facts, blocks));
        sizes::note_positive(module, kernel, &needed);
    });
    step(&mut |facts, blocks| narrow::short_divisions(module, facts, blocks));
    // Without its checks, a loop may now be short enough.
    step(&mut |_, blocks| unroll::short_loops(machine, kernel, blocks));
    step(&mut |facts, blocks| addresses::narrow(facts, blocks, &mut needed));
    bodies(kernel).inspect(|(_, [usual, _])| batches::add(machine, module, kernel, usual));
    conditions::fewer(needed)
}

impl Split {
    /// Narrows the indices and writes the tests. It assumes that no pass after it widens arithmetic, as `instcombine` does.
    pub fn finish(&self, machine: Machine, module: Module) {
        let kernels = Vec::from_iter(self.0.iter().map(|split| split.0));
        for &kernel in &kernels {
            narrow::let_truncated_sums_wrap(kernel);
            machine.run_on(kernel, "separate-const-offset-from-gep,early-cse");
        }
        counters::limit(machine, module, &kernels);
        for &(kernel, ref usual, ref conditions) in &self.0 {
            narrow::clamps(module, &Facts::of(kernel));
            narrow::indices(module, &Facts::of(kernel));
            bodies(kernel).inspect(|(_, [usual, _])| runs::join(machine, kernel, usual));
            if let Some((facts, [usual, other])) = bodies(kernel) {
                usual.iter().for_each(|&block| _ = updates::store_after_halo(module, &facts, block));
                unusual::save_registers(&other);
                entry::read_places(module, kernel, &other);
                // With a loop the test is a small part of the work, and an early start can cost registers.
                if !usual.iter().any(|&block| facts.is_in_loop(block)) {
                    entry::start_early(kernel, &usual, &other);
                }
            }
            for call in kernel.instructions() {
                if call.calls_one_of(IS_USUAL) {
                    entry::write(module, call, usual, conditions);
                } else if call.calls_one_of(sizes::BETWEEN) {
                    call.replace(call.operand(0));
                }
            }
            machine.run_on(kernel, "early-cse,adce");
            narrow::let_truncated_sums_wrap(kernel);
        }
    }

    pub fn has(&self, kernel: Value) -> bool {
        self.0.iter().any(|split| split.0 == kernel)
    }
}

fn gains(module: Module, kernel: Value) -> bool {
    let instructions = kernel.instructions();
    let count = |test: &dyn Fn(Value) -> bool| instructions.iter().filter(|&&it| test(it)).count();
    // An `asm!` can have labels, though libdevice's single instructions have none. A call or an array on the stack costs more than
    // indices do.
    let obstacles = count(&|it| match it.callee() {
        Some(callee) if callee.as_assembly().is_some() => {
            callee.has_side_effects() || callee.assembly_text().contains(':')
        }
        Some(callee) => callee.as_function().is_none() || callee.intrinsic_id() == 0 && !callee.has("noreturn"),
        None => it.opcode() == Opcode::ALLOCA,
    });
    let wide = count(&|it| {
        let is_free = [Opcode::OFFSET, Opcode::PHI, Opcode::STORE, Opcode::TRUNCATE].contains(&it.opcode());
        let is_panic = it.callee().is_some_and(|callee| callee.has("noreturn"));
        !is_free && !is_panic && it.arguments().iter().any(|operand| operand.type_of() == Type::integer(64))
    });
    let is_parameter =
        |it: Value| if it.opcode() == Opcode::ZERO_EXTEND { it.operand(0) } else { it }.as_argument().is_some();
    let by_variable = |it: Value, opcode| it.opcode() == opcode && it.operand(1).as_constant().is_none();
    let rows = count(&|it| by_variable(it, Opcode::MUL) && it.arguments().into_iter().any(is_parameter));
    let step_counts = count(&|it| by_variable(it, Opcode::UNSIGNED_DIV) && it.operand(0).calls_one_of("llvm.usub.sat"));
    let checks = count(&|it| facts::passing_side(it).is_some());
    let inputs = kernel
        .parameters()
        .into_iter()
        .filter(|&it| it.has("noalias") && signatures::slice_of_numbers(it).is_some())
        .count();
    let indexes_much =
        WORTH_IT.iter().any(|&(most, share)| instructions.len() <= most.min(share * wide.max(2 * checks)))
            && (rows + step_counts > 0 || checks >= FEWEST_CHECKS || checks.min(inputs) >= 2);
    let checks_much =
        WORTH_IT.iter().zip(MANY_CHECKS).any(|(size, many)| instructions.len() <= size.0 && checks >= many);
    let has_slow_loop = || instructions.len() <= WORTH_IT[0].0 && (step_counts > 0 || batches::help(module, kernel));
    obstacles == 0 && kernel.users().is_empty() && (indexes_much || checks_much || has_slow_loop())
}

/// The blocks that only a usual launch runs and those that only another does, unless the optimiser has done away with the test.
fn bodies(kernel: Value) -> Option<(Facts, [Vec<Block>; 2])> {
    let start = kernel.blocks()[0];
    let facts = start.terminator().condition().filter(|it| it.calls_one_of(IS_USUAL)).map(|_| Facts::of(kernel))?;
    let blocks = [0, 1].map(|side| facts.only_after(start, start.successors()[side]));
    Some((facts, blocks))
}
