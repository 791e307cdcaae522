//! Tells LLVM what is true of GPU code, and runs its optimiser.

use std::collections::HashSet;

use crate::job::Job;
use crate::llvm::{Builder, Linkage, Machine, Module, Opcode, Type, Value};
use crate::ptx::{self, Instruction};
use crate::{copies, faults, inclusive, inlining, memory, parameters, unroll, usual};

/// The flag that lets a product and a sum fuse.
const CONTRACT: u32 = 1 << 5;

pub fn llvm_options(job: &Job) -> Vec<String> {
    let mut options = vec![
        // Addresses in shared, constant and local memory take one register, as with nvcc.
        "-nvptx-short-ptr".to_owned(),
        // `step_pointers` does this, where it pays.
        "-disable-lsr".to_owned(),
        // This would count a strided loop's trips with a 64-bit division.
        "-indvars-predicate-loops=false".to_owned(),
        // A loop that `unroll` asks for is then still held to LLVM's limit on the size of the result.
        "-pragma-unroll-full-max-iterations=0".to_owned(),
        // About as far as nvcc unrolls a long loop with a short body.
        "-unroll-partial-threshold=150".to_owned(),
        // A loop of 3, 5 or 7 turns is all remainder, and its loads overlap only if that is unrolled too.
        "-unroll-remainder".to_owned(),
        // For `unroll::short_loops`.
        "-unroll-max-upperbound=16".to_owned(),
        // A vector of bytes is taken apart again, and a loop that has one is not unrolled.
        "-vectorize-loops=false".to_owned(),
        "-interleave-loops=false".to_owned(),
        // Two copies merged into one, from a choice of two addresses, keep both values on the stack.
        "-simplifycfg-sink-common=false".to_owned(),
        // Unless it is told otherwise, libdevice approximates.
        format!("-nvvm-reflect-add=__CUDA_PREC_SQRT={}", u8::from(!job.fast_sqrt)),
        format!("-nvvm-reflect-add=__CUDA_PREC_DIV={}", u8::from(!job.fast_div)),
        format!("-nvvm-reflect-add=__CUDA_FTZ={}", u8::from(job.flush_to_zero)),
    ];
    let chosen = [
        (job.contract, "-nvptx-fma-level=2"),
        (job.fast_div, "-nvptx-prec-divf32=1"),
        (job.fast_sqrt, "-nvptx-prec-sqrtf32=false"),
    ];
    options.extend(chosen.into_iter().filter(|option| option.0).map(|option| option.1.to_owned()));
    options
}

pub fn run(machine: Machine, module: Module, job: &Job, axes: &usual::Axes) -> usual::Split {
    // Whatever might hold a barrier, a shuffle or a vote must not be copied, or moved across a branch. That starts as
    // every function and every call of something unknown, and LLVM clears the functions that turn out to hold none.
    for function in module.definitions() {
        function.add("convergent");
        if job.flush_to_zero {
            function.set("denormal-fp-math-f32", "preserve-sign,preserve-sign");
        }
    }
    for instruction in module.instructions() {
        match instruction.opcode() {
            Opcode::CALL if instruction.callee().is_some_and(|callee| callee.as_function().is_none()) => {
                instruction.add("convergent");
            }
            Opcode::FADD | Opcode::FSUB | Opcode::FMUL if job.contract => {
                instruction.set_float_flags(instruction.float_flags() | CONTRACT);
            }
            _ => {}
        }
    }
    if !job.optimise {
        parameters::keep_outputs_apart(module);
        machine.run(module, "default<O0>,function(unreachableblockelim)");
        drop_uncallable(module);
        machine.run(module, "globaldce");
        return usual::Split::default();
    }
    // LLVM does not thread jumps for a GPU, and without that Rust's iterators and `Option`s do not melt away: their loops
    // stay rolled and their arrays on the stack. So they are first simplified as for a CPU. That also leaves convergent
    // code alone.
    parameters::pass_in_place(module);
    inlining::limit(module);
    machine.run(module, "nvvm-reflect");
    module.run_for_any_machine("thinlto-pre-link<O2>", inlining::THRESHOLD);
    parameters::keep_outputs_apart(module);
    parameters::drop_copies(module);
    memory::answer_tests(module);
    inclusive::count_plainly(machine, module);
    unroll::over_arrays(machine, module);
    memory::keep_shared_out_of_tables(module);
    usual::use_required_blocks(machine, module);
    let split = usual::split(machine, module, axes);
    faults::llvm::allow_speculation(module);
    machine.run(module, "default<O3>");
    faults::llvm::allow_speculation(module);
    copies::through_registers(machine, module);
    fuse_only_whole_products(module);
    split
}

/// LLVM fuses a product into a sum even if something else needs the product too, and then multiplies again just before that
/// other use. Both factors stay in registers until then. `exp` ends in a product, so a softmax would hold its row twice.
fn fuse_only_whole_products(module: Module) {
    let is_sum = |user: &Value| [Opcode::FADD, Opcode::FSUB].contains(&user.opcode());
    let may_fuse = |it: &Value| it.opcode() == Opcode::FMUL && it.float_flags() & CONTRACT != 0;
    for product in module.instructions().filter(|it| may_fuse(it) && !it.users().iter().all(is_sum)) {
        // The C API cannot clear a flag.
        product.replace(Builder::before(product).operate(Opcode::FMUL, product.operand(0), product.operand(1)));
    }
}

/// Turns indices in loops into pointers that step, in the kernels that have no barrier. Each array then has a 64-bit
/// counter of its own, and a loop over tiles, which holds them all while it works in shared memory, runs slower for it. So does a
/// loop whose indices have 32 bits.
///
/// These are the back end's own passes, in its order. They assume nothing that the back end has yet to do: its inference of
/// address spaces does, and is left to it.
pub fn step_pointers(machine: Machine, module: Module, split: &usual::Split) {
    for kernel in module.definitions().filter(|&function| function.is_kernel() && !split.has(function)) {
        if !kernel.instructions().into_iter().any(|call| call.calls_one_of("llvm.nvvm.barrier")) {
            machine
                .run_on(kernel, "separate-const-offset-from-gep,slsr,gvn,nary-reassociate,early-cse,loop(loop-reduce)");
        }
    }
}

/// LLVM has one setting for the subnormals of `f32` and of the 16-bit floats. nvcc flushes only the first.
pub fn keep_subnormal_halves(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let is_half = |it: &Instruction<'_>| it.data_type().contains("f16") && it.operation() != "cvt" && !it.is_assembly;
    for function in ptx::functions(text) {
        function.write(&mut out, |it| {
            (is_half(it) && it.name.contains(".ftz"))
                .then(|| format!("{} {};", it.name.replace(".ftz", ""), it.operands.join(", ")))
        });
    }
    out
}

/// Unoptimised code takes the addresses of formatters for panics that never print. A function that no kernel calls, by
/// its name or through a pointer of its type, gives way to one empty function. That saves ptxas minutes.
///
/// It assumes that a function is only called with its own type, as Rust's rules for function pointers ensure.
fn drop_uncallable(module: Module) {
    let mut pending: Vec<Value> = module.definitions().filter(|it| it.linkage() == Linkage::EXTERNAL).collect();
    let (mut called, mut pointer_types): (HashSet<Value>, _) = (pending.iter().copied().collect(), HashSet::new());
    while let Some(function) = pending.pop() {
        for (call, callee) in function.instructions().into_iter().filter_map(|call| Some((call, call.callee()?))) {
            if callee.as_function().is_some() {
                pending.extend(called.insert(callee).then_some(callee));
            } else if callee.as_assembly().is_none() && pointer_types.insert(call.signature()) {
                let has_pointer = |it: &Value| it.contents() == call.signature() && it.has_address_taken();
                pending.extend(module.definitions().filter(has_pointer).filter(|&it| called.insert(it)));
            }
        }
    }
    let uncalled: Vec<Value> = module.definitions().filter(|function| !called.contains(function)).collect();
    let empty = module.add_function("launchfit_never_called", Type::integer(1).taking(&[]));
    empty.set_linkage(Linkage::INTERNAL);
    Builder::at_end(empty.add_block()).finish(Type::integer(1).zero());
    uncalled.into_iter().for_each(|function| function.replace_uses(empty));
}
