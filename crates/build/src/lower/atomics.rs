//! Makes every atomic keep its ordering and its scope, and work on any memory.

use crate::job::Job;
use crate::llvm::{self, Builder, Linkage, Machine, Module, Opcode, Operation, Ordering, Type, Value, space};
use crate::origins;

/// Rust's atomics have no scope and no floats. launchfit-device calls these in their place, with the arguments
/// `(address, value, expected, operation, ordering, scope)`. The last three are constants, and index these tables.
const MARKERS: [&str; 2] = ["launchfit.atomic.32", "launchfit.atomic.64"];
const ORDERINGS: [(Ordering, &str); 5] = [
    (Ordering::RELAXED, "relaxed"),
    (Ordering::ACQUIRE, "acquire"),
    (Ordering::RELEASE, "release"),
    (Ordering::ACQUIRE_RELEASE, "acq_rel"),
    // After a `fence.sc`.
    (Ordering::SEQUENTIAL, "acq_rel"),
];
/// In LLVM and in PTX.
const SCOPES: [(&str, &str); 3] = [("block", "cta"), ("device", "gpu"), ("", "sys")];
/// Each with its name in PTX, up to its type's width. Then come a load, a store, a compare-and-swap and a fence.
const OPERATIONS: [(Operation, &str); 11] = [
    (Operation::EXCHANGE, "exch.b"),
    (Operation::ADD, "add.u"),
    (Operation::SUB, "add.u"),
    (Operation::AND, "and.b"),
    (Operation::OR, "or.b"),
    (Operation::XOR, "xor.b"),
    (Operation::MAX, "max.s"),
    (Operation::MIN, "min.s"),
    (Operation::UNSIGNED_MAX, "max.u"),
    (Operation::UNSIGNED_MIN, "min.u"),
    (Operation::FLOAT_ADD, "add.f"),
];

/// Turns the markers into LLVM's atomics, which the optimiser understands.
pub fn from_markers(module: Module) {
    for call in MARKERS.iter().filter_map(|name| module.symbol(name)).flat_map(Value::calls) {
        let [address, value, expected] = [0, 1, 2].map(|index| call.operand(index));
        let [operation, ordering, scope] = [3, 4, 5].map(|index| call.operand(index).to_integer() as usize);
        let (ordering, scope) = (ORDERINGS[ordering].0, llvm::scope(SCOPES[scope].0));
        let (builder, bits) = (Builder::before(call), call.type_of());
        let atomically = |access: Value, unless: [Ordering; 2]| {
            access.set_ordering(if unless.contains(&ordering) { Ordering::SEQUENTIAL } else { ordering });
            access.set_scope(scope);
            access
        };
        let old = match OPERATIONS.get(operation).ok_or_else(|| operation - OPERATIONS.len()) {
            Ok(&(Operation::FLOAT_ADD, _)) => {
                let float = if bits == Type::integer(32) { Type::float() } else { Type::double() };
                let value = builder.cast(Opcode::BIT_CAST, value, float);
                builder.cast(
                    Opcode::BIT_CAST,
                    builder.update(Operation::FLOAT_ADD, address, value, ordering, scope),
                    bits,
                )
            }
            Ok(&(operation, _)) => builder.update(operation, address, value, ordering, scope),
            Err(0) => atomically(builder.load(bits, address), [Ordering::RELEASE, Ordering::ACQUIRE_RELEASE]),
            Err(1) => {
                atomically(builder.store(value, address), [Ordering::ACQUIRE, Ordering::ACQUIRE_RELEASE]);
                value
            }
            Err(2) => {
                let failure = match ordering {
                    Ordering::RELEASE => Ordering::RELAXED,
                    Ordering::ACQUIRE_RELEASE => Ordering::ACQUIRE,
                    same => same,
                };
                builder.field(builder.compare_exchange(address, expected, value, ordering, failure, scope), 0)
            }
            Err(_) => {
                if ordering != Ordering::RELAXED {
                    builder.fence(ordering, scope);
                }
                value
            }
        };
        call.replace(old);
    }
}

/// Leaves only the atomics that PTX has. It assumes that the optimiser is done, and has shown where most addresses lead.
pub fn finish(machine: Machine, module: Module, job: &Job) {
    // `compiler_fence` orders only the compiler, and NVPTX cannot select it.
    let is_for_compiler = |it: &Value| it.opcode() == Opcode::FENCE && it.scope() == llvm::scope("singlethread");
    for fence in module.instructions().filter(is_for_compiler) {
        let nothing = fence.type_of();
        fence.replace(Builder::before(fence).call(nothing, nothing.taking(&[]).assembly("", "~{memory}"), &[]));
    }
    let accesses = || module.instructions().filter_map(|access| Some((access, atomic_position(access)?)));
    if accesses().next().is_none() {
        return;
    }
    for (access, position) in accesses().collect::<Vec<_>>() {
        let address = access.operand(position);
        match origins::space([address]) {
            known @ (space::GLOBAL | space::SHARED) => {
                let specific = Builder::before(access).cast(Opcode::SPACE_CAST, address, Type::pointer(known));
                access.set_operand(position, specific);
            }
            other => allow_local(machine, module, access, position, other == space::LOCAL),
        }
    }
    // Narrow atomics become loops, or wider ones.
    machine.run(module, "always-inline,globaldce,function(atomic-expand)");
    for (access, _) in accesses().collect::<Vec<_>>() {
        match access.opcode() {
            Opcode::COMPARE_EXCHANGE => {}
            _ if job.capability() < Some(70) => fence_around(access),
            Opcode::READ_MODIFY_WRITE => spell_out(module, access),
            _ => {}
        }
    }
}

/// Before sm_70 no access has an ordering of its own.
fn fence_around(access: Value) {
    if access.ordering() != Ordering::RELAXED {
        access.set_ordering(Ordering::RELAXED);
        let next = access.next_instruction().expect("a block ends in a branch");
        [access, next].into_iter().for_each(|at| _ = Builder::before(at).fence(Ordering::SEQUENTIAL, access.scope()));
    }
}

/// Which operand is the address, if an instruction is an atomic access.
fn atomic_position(instruction: Value) -> Option<u32> {
    instruction.address_position().filter(|_| instruction.is_atomic())
}

/// An atomic on a thread's own stack is an illegal access. No other thread can see that memory, so plain ones will do.
fn allow_local(machine: Machine, module: Module, access: Value, position: u32, is_local: bool) {
    let (arguments, result) = (access.arguments(), access.type_of());
    let new_function = || {
        let function = module.add_function("launchfit.atomic", result.taking(&arguments));
        function.set_linkage(Linkage::INTERNAL);
        function.add("alwaysinline");
        function
    };
    let copy_into = |function: Value, block| {
        let (builder, copy) = (Builder::at_end(block), access.copy());
        function.parameters().into_iter().zip(0..).for_each(|(parameter, index)| copy.set_operand(index, parameter));
        builder.insert(copy);
        copy.set_line(None);
        builder.finish(copy);
    };
    let plain = new_function();
    copy_into(plain, plain.add_block());
    machine.run_on(plain, "lower-atomic");

    let mut callee = plain;
    if !is_local {
        callee = new_function();
        let [start, local, other] = [(); 3].map(|()| callee.add_block());
        let (address, truth) = ([callee.parameter(position)], Type::integer(1));
        let test = module.declare("llvm.nvvm.isspacep.local", truth.taking(&address));
        let builder = Builder::at_end(start);
        builder.branch(builder.call(truth, test, &address), local, other);
        let builder = Builder::at_end(local);
        builder.finish(builder.call(result, plain, &callee.parameters()));
        copy_into(callee, other);
    }
    access.replace(Builder::before(access).call(result, callee, &arguments));
}

/// LLVM writes every `atom` bare, which means relaxed and within the device. Any other is written here.
fn spell_out(module: Module, update: Value) {
    let (address, mut value, ordering) = (update.operand(0), update.operand(1), update.ordering());
    let space = address.type_of().space();
    let scope = SCOPES.iter().find(|scope| llvm::scope(scope.0) == update.scope()).map_or("cta", |scope| scope.1);
    if ordering == Ordering::RELAXED && (scope == "gpu" || space == space::SHARED) {
        return;
    }
    let &(operation, name) =
        OPERATIONS.iter().find(|known| known.0 == update.operation()).expect("the rest are loops now");
    let (_, semantics) = ORDERINGS.iter().find(|known| known.0 == ordering).expect("Rust has no other ordering");

    let builder = Builder::before(update);
    if operation == Operation::SUB {
        value = builder.negate(value);
    }
    if ordering == Ordering::SEQUENTIAL {
        builder.fence(ordering, update.scope());
    }
    let bits = |value: Value| module.size_bytes(value.type_of()) * 8;
    let register = |value: Value| if bits(value) == 32 { 'r' } else { 'l' };
    let space = match space {
        space::GLOBAL => ".global",
        space::SHARED => ".shared",
        _ => "",
    };
    let ptx = format!("atom.{semantics}.{scope}{space}.{name}{} $0, [$1], $2;", bits(value));
    let constraints = format!("={0},{1},{0},~{{memory}}", register(value), register(address));
    let (arguments, result) = ([address, value], update.type_of());
    update.replace(builder.call(result, result.taking(&arguments).assembly(&ptx, &constraints), &arguments));
}
