//! Tells LLVM what a kernel's parameters are: outputs that nothing else touches, and structs that can be read in place.

use std::collections::HashSet;

use crate::job::Job;
use crate::llvm::{Builder, Module, Opcode, Type, Value};

/// launchfit-device calls this with the start of each output, and its alignment.
const OUTPUT: &str = "launchfit.output";

/// Makes each struct or array a pointer to where the launch put it. As a value, it would be copied to the stack by every
/// thread that picks one of its elements by an index. The kernel takes the same launch arguments either way.
///
/// It assumes unoptimised code, in which the kernel only copies such a parameter.
pub fn pass_in_place(module: Module) {
    for old in module.definitions().filter(|function| function.is_kernel()) {
        let is_whole = |parameter: Value| parameter.type_of().is_aggregate();
        if !old.parameters().into_iter().any(is_whole) || !old.users().is_empty() {
            continue;
        }
        let stand_in = |it: Value| if is_whole(it) { Type::pointer(0).zero() } else { it };
        let signature = old.contents().result().taking(&old.parameters().into_iter().map(stand_in).collect::<Vec<_>>());
        let kernel = module.add_function("", signature);
        kernel.take_over(old);
        for (value, parameter) in old.parameters().into_iter().zip(kernel.parameters()) {
            if is_whole(value) {
                read_through(module, value, parameter);
            } else {
                value.replace_uses(parameter);
            }
        }
        old.delete_function();
    }
}

fn read_through(module: Module, value: Value, pointer: Value) {
    let (whole, alignment) = (value.type_of(), module.alignment_bytes(value.type_of()));
    pointer.pass_by_value(whole);
    pointer.promise_alignment(alignment.into());
    ["noalias", "readonly"].into_iter().for_each(|attribute| pointer.add(attribute));
    for store in value.users().into_iter().filter(|user| user.opcode() == Opcode::STORE) {
        let bytes = Type::integer(64).constant(module.size_bytes(whole) as i64);
        Builder::before(store).copy(store.operand(1), store.alignment(), pointer, alignment, bytes);
        store.erase();
    }
    if !value.users().is_empty() {
        value.replace_uses(Builder::before(pointer.parameter_of().first_instruction()).load(whole, pointer));
    }
}

/// Reads a struct where it is, in the place of a copy that nothing changes. LLVM does so itself unless an iterator compares
/// addresses in it. It assumes that the functions which only pass the struct on have been inlined.
pub fn drop_copies(module: Module) {
    let kernels = module.definitions().filter(|function| function.is_kernel());
    let copies: Vec<Value> =
        kernels.flat_map(Value::instructions).filter(|call| call.calls_one_of("llvm.memcpy")).collect();
    for copy in copies {
        let (own, source, bytes) = (copy.operand(0), copy.operand(1), copy.operand(2).as_integer());
        let is_field =
            source.opcode() == Opcode::OFFSET && source.arguments()[1..].iter().all(|it| it.as_integer().is_some());
        let is_whole_copy = own.opcode() == Opcode::ALLOCA
            && (if is_field { source.operand(0) } else { source }).has("byval")
            && bytes.is_some_and(|bytes| bytes.to_integer() == module.size_bytes(own.allocated()))
            && u64::from(own.alignment()) <= copy.argument_alignment(1);
        if is_whole_copy && is_written_only_by(own, copy) {
            own.users().into_iter().filter(|user| user.calls_one_of("llvm.lifetime")).for_each(Value::erase);
            copy.erase();
            let start = if is_field { source.copy() } else { source };
            is_field.then(|| Builder::before(own).insert(start));
            own.replace(start);
        }
    }
}

fn is_written_only_by(array: Value, copy: Value) -> bool {
    let (mut pending, mut seen) = (vec![array], HashSet::new());
    while let Some(pointer) = pending.pop() {
        for user in pointer.users().into_iter().filter(|&user| user != copy) {
            let only_reads = |(index, argument): (u32, Value)| {
                let callee = user.callee().and_then(Value::as_function);
                let parameter = callee.and_then(|callee| callee.parameters().get(index as usize).copied());
                argument != pointer || parameter.is_some_and(|parameter| parameter.has("readonly"))
            };
            match user.opcode() {
                Opcode::OFFSET | Opcode::PHI | Opcode::SELECT => pending.extend(seen.insert(user).then_some(user)),
                Opcode::LOAD if user.is_plain() => {}
                Opcode::COMPARE => {}
                Opcode::PTR_TO_INT if user.users().iter().all(|it| it.opcode() == Opcode::SUB) => {}
                Opcode::CALL if user.calls_one_of("llvm.lifetime") => {}
                // A function that only reads may still return the pointer, for its caller to write through.
                Opcode::CALL if !user.type_of().is_aggregate() && (0..).zip(user.arguments()).all(only_reads) => {
                    pending.extend((user.type_of().is_pointer() && seen.insert(user)).then_some(user));
                }
                _ => return false,
            }
        }
    }
    true
}

/// Marks outputs as `__restrict__` and aligned, which the launcher has promised. It assumes that the marker has been inlined into the
/// kernel, and leaves the parameter as it is otherwise.
pub fn keep_outputs_apart(module: Module) {
    for call in module.symbol(OUTPUT).into_iter().flat_map(Value::calls) {
        if let Some(start) = call.operand(0).as_argument().filter(|_| call.function().is_kernel()) {
            start.add("noalias");
            start.promise_alignment(call.operand(1).to_integer());
        }
        call.erase();
    }
}

/// Lets the back end take the address of each struct that is not just loaded from, and says whether there is one. That
/// needs PTX 7.7 and sm_70, and before those it makes a copy. It assumes that no more passes change the kernel.
pub fn allow_addresses(module: Module, job: &Job) -> bool {
    let kernels = module.definitions().filter(|function| function.is_kernel());
    let addressed: Vec<Value> =
        kernels.flat_map(Value::parameters).filter(|it| it.has("byval") && !is_only_loaded(*it)).collect();
    for &parameter in &addressed {
        parameter.set("nvvm.grid_constant", "");
        // The back end notices a choice. It overlooks a comparison and a cast to an integer, and then crashes on them.
        let start = Builder::before(parameter.parameter_of().first_instruction());
        start.select(Type::integer(1).zero(), parameter, parameter);
    }
    !addressed.is_empty() && job.capability() >= Some(70)
}

fn is_only_loaded(pointer: Value) -> bool {
    pointer.users().into_iter().all(|user| match user.opcode() {
        Opcode::OFFSET => is_only_loaded(user),
        other => other == Opcode::LOAD || user.calls_one_of("llvm.memcpy"),
    })
}
