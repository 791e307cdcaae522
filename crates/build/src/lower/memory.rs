//! Puts statics in shared, constant and global memory, which Rust has no types for.
//!
//! A static's section names its memory. Rust code goes on using a generic pointer to it, and LLVM then works out which
//! accesses can use the memory's own instructions. It assumes unoptimised code, where every static is still whole.

use std::collections::{HashMap, HashSet};

use crate::job::{Job, status};
use crate::llvm::{Linkage, Module, Opcode, Type, Value, space};
use crate::{Failure, Result, blame, origins};

/// The static that stands for the launch's dynamic shared memory.
const DYNAMIC_SHARED: &str = "launchfit_dynamic_shared";
/// Where a static cannot be generic, a call of this stands for one: `(key, bytes, alignment, kind)`. Each crate
/// has its own copy of a generic function, and the key is a static that they all share.
const NEW_SHARED: &str = "launchfit.shared";
/// The widest access.
const SHARED_ALIGNMENT: u32 = 16;
const CONSTANT_BYTES: u64 = 64 << 10;

pub fn place(module: Module, job: &Job) -> Result<()> {
    let mut declared = HashMap::new();
    for call in module.symbol(NEW_SHARED).into_iter().flat_map(Value::calls) {
        let variable = *declared.entry(call.arguments()).or_insert_with(|| {
            let bytes = Type::integer(8).array(call.operand(1).to_integer());
            let variable = module.add_variable("launchfit_shared", bytes, space::SHARED);
            variable.set_alignment(call.operand(2).to_integer() as u32);
            make_shared(module, variable);
            variable
        });
        call.replace(variable.cast_space(call.type_of()));
    }
    for variable in module.variables() {
        match &*variable.section() {
            "launchfit.shared" => {
                let bytes = Type::integer(8).array(module.size_bytes(variable.contents()));
                make_shared(module, relocate(module, variable, bytes, space::SHARED));
            }
            "launchfit.constant" => to_space(module, variable, space::CONSTANT),
            "launchfit.local" => {
                let what = format!("the static `{}` cannot be in local memory: use a local variable", variable.name());
                return Err(blame::at_use(status::UNSUPPORTED, &what, variable));
            }
            "" if variable.name() == DYNAMIC_SHARED => {
                relocate(module, variable, Type::integer(8).array(0), space::SHARED).set_alignment(SHARED_ALIGNMENT);
            }
            _ => variable.clear_section(),
        }
    }
    if job.statics_in_constant_memory {
        let is_table = |variable: &Value| variable.is_read_only() && variable.linkage() != Linkage::PRIVATE;
        for variable in module.variables().into_iter().filter(is_table) {
            let fits = constant_bytes(module) + padded_bytes(module, variable) <= CONSTANT_BYTES;
            if fits && !variable.is_declaration() && variable.type_of().space() == space::GENERIC {
                to_space(module, variable, space::CONSTANT);
            }
        }
    }
    // LLVM would move a generic static to the stack if each thread writes it before it reads it.
    let can_change = |variable: &Value| !variable.is_read_only() || variable.linkage() == Linkage::EXTERNAL;
    for variable in module.variables().into_iter().filter(can_change) {
        if !variable.is_declaration() && variable.type_of().space() == space::GENERIC {
            to_space(module, variable, space::GLOBAL);
        }
    }
    Ok(())
}

fn make_shared(module: Module, variable: Value) {
    variable.set_linkage(Linkage::INTERNAL);
    variable.set_initializer(variable.contents().undefined());
    // Otherwise LLVM takes the contents to be undefined, and they are only arbitrary.
    variable.set_written_outside(1);
    let widest_access = module.size_bytes(variable.contents()).next_power_of_two().min(SHARED_ALIGNMENT.into());
    variable.set_alignment(variable.alignment().max(widest_access as u32));
}

fn to_space(module: Module, variable: Value, space: u32) {
    let (initializer, is_read_only) = (variable.initializer(), variable.is_read_only());
    let moved = relocate(module, variable, variable.contents(), space);
    initializer.inspect(|&value| moved.set_initializer(value));
    // The host can write one that it can name.
    if moved.linkage() == Linkage::EXTERNAL {
        moved.set_written_outside(1);
    } else {
        moved.set_read_only(is_read_only.into());
    }
}

/// Puts a variable with no initializer in the place of this one.
pub fn relocate(module: Module, variable: Value, contents: Type, space: u32) -> Value {
    let (moved, name) = (module.add_variable("", contents, space), variable.name());
    moved.set_alignment(variable.alignment());
    moved.set_linkage(variable.linkage());
    variable.replace_uses(moved.cast_space(variable.type_of()));
    variable.delete_variable();
    moved.set_name(&name);
    moved
}

fn constants(module: Module) -> impl Iterator<Item = Value> {
    module.variables().into_iter().filter(|variable| variable.type_of().space() == space::CONSTANT)
}

fn padded_bytes(module: Module, variable: Value) -> u64 {
    module.size_bytes(variable.contents()).next_multiple_of(variable.alignment().max(1).into())
}

fn constant_bytes(module: Module) -> u64 {
    constants(module).map(|variable| padded_bytes(module, variable)).sum()
}

fn shared(module: Module) -> impl Iterator<Item = Value> {
    module.variables().into_iter().filter(|variable| variable.type_of().space() == space::SHARED)
}

/// The instructions that use a variable, and the other variables that hold its address.
fn holders(variable: Value) -> Vec<Value> {
    let is_expression = |user: &Value| user.as_instruction().is_none() && user.as_variable().is_none();
    variable
        .users()
        .into_iter()
        .flat_map(|user| if is_expression(&user) { holders(user) } else { vec![user] })
        .collect()
}

/// LLVM turns a `match` that picks a constant into a table, and an address in shared memory is no constant to the driver.
/// This assumes that constants have been passed into the functions that are not inlined.
pub fn keep_shared_out_of_tables(module: Module) {
    let uses = shared(module).flat_map(holders).filter_map(Value::as_instruction);
    uses.for_each(|instruction| instruction.function().set("no-jump-tables", "true"));
}

/// Answers each test of a pointer's memory where that is known. The back end would too, but only after the optimiser has
/// worked around a branch for each.
pub fn answer_tests(module: Module) {
    for (name, tested) in [("llvm.nvvm.isspacep.shared", space::SHARED), ("llvm.nvvm.isspacep.global", space::GLOBAL)] {
        for call in module.symbol(name).into_iter().flat_map(Value::calls) {
            let known = origins::space([call.operand(0)]);
            if known != space::GENERIC {
                call.replace(call.type_of().constant((known == tested).into()));
            }
        }
    }
}

/// Refuses what these memories cannot do.
pub fn check(module: Module, job: &Job) -> Result<()> {
    check_shared(module, job)?;
    let written = |instruction: Value| instruction.address().filter(|_| instruction.opcode() != Opcode::LOAD);
    let writes_constant =
        |&it: &Value| origins::of(written(it)).iter().any(|to| to.type_of().space() == space::CONSTANT);
    if let Some(write) = constants(module).next().and_then(|_| module.instructions().find(writes_constant)) {
        return Err(Failure(
            status::UNSUPPORTED,
            format!("a kernel cannot write constant memory{}", blame::trace(write)),
        ));
    }
    let total = constant_bytes(module);
    let Some(largest) =
        constants(module).max_by_key(|&one| padded_bytes(module, one)).filter(|_| total > CONSTANT_BYTES)
    else {
        return Ok(());
    };
    let (name, bytes) = (largest.name(), padded_bytes(module, largest));
    let what =
        format!("constant memory holds {CONSTANT_BYTES} bytes, and this module has {total}: `{name}` is {bytes}");
    Err(blame::at_use(status::UNSUPPORTED, &what, largest))
}

fn check_shared(module: Module, job: &Job) -> Result<()> {
    // Code for one GPU can declare all that a block can have there.
    let most: u64 = match job.capability() {
        _ if !job.arch.ends_with('a') => 48 << 10,
        Some(120..) => 99 << 10,
        _ => 227 << 10,
    };
    let mut totals: HashMap<Value, u64> = HashMap::new();
    for variable in shared(module) {
        let (mut pending, mut reached) = (holders(variable), HashSet::new());
        while let Some(holder) = pending.pop() {
            if holder.as_variable().is_some() {
                let what = "a static cannot hold an address in shared memory, which each block has its own of";
                return Err(blame::at_use(status::UNSUPPORTED, what, holder));
            }
            let function = holder.function();
            if reached.insert(function) {
                pending.extend(function.calls());
                let total = totals.entry(function).or_default();
                *total += module.size_bytes(variable.contents());
                if *total > most && function.is_kernel() {
                    let help = ": use dynamic shared memory, and opt in to more at the launch";
                    let what = format!(
                        "static shared memory holds {most} bytes, and `{}` declares {total}{}",
                        function.name(),
                        if job.arch.ends_with('a') { "" } else { help }
                    );
                    return Err(blame::at_use(status::UNSUPPORTED, &what, variable));
                }
            }
        }
    }
    Ok(())
}
