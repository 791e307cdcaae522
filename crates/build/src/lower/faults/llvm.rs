//! Faults of the NVPTX back end of LLVM 22, which Rust 1.95 and 1.96 have. A number is that of an issue or a pull request
//! of llvm-project.
//!
//! All remedies but the first assume that the optimiser is done, since it would undo most of them.

use crate::job::Job;
use crate::llvm::{Builder, Machine, Module, Opcode, Type, Value, space};
use crate::{copies, memory, origins};

/// SpeculativeExecution, which only runs for GPUs, lifts a call such as a `min` out of its branch with its promise of a defined
/// result. What held only in the branch then seems to hold always, and the branch's test is dropped. The back end runs that pass too.
pub fn allow_speculation(module: Module) {
    let can_be_lifted = |call: &Value| call.callee().is_some_and(|callee| callee.has("speculatable"));
    let calls = module.instructions().filter(|call| can_be_lifted(call) && !call.arguments().is_empty());
    calls.for_each(|call| call.remove_from_values("noundef"));
}

/// The remedies that must come before any of the back end's passes, including those that we run ourselves.
pub fn avoid_early(module: Module) {
    let is_extension = |it: &Value| [Opcode::SIGN_EXTEND, Opcode::ZERO_EXTEND].contains(&it.opcode());
    module.instructions().filter(is_extension).filter(|&it| is_in_index(it, 3)).for_each(hide_wrapping);
}

/// The remedies that come last.
pub fn avoid(machine: Machine, module: Module, job: &Job) {
    // The back end starts with this, which can show it choices of pointers that were on the stack.
    if job.optimise {
        machine.run(module, "function(sroa<preserve-cfg>)");
    }
    for instruction in module.instructions() {
        match instruction.opcode() {
            Opcode::PHI | Opcode::SELECT | Opcode::COMPARE | Opcode::OFFSET => keep_constants_generic(instruction),
            Opcode::SHIFT_LEFT | Opcode::SHIFT_RIGHT => {
                mask_wide_amount(instruction);
                allow_shift_into_sign(instruction);
            }
            Opcode::LOAD if !instruction.is_plain() => expect_writes(instruction),
            Opcode::STORE => keep_long_load(module, instruction),
            Opcode::SI_TO_FP | Opcode::UI_TO_FP => choose_by_bit(instruction),
            _ => {}
        }
    }
    module.variables().into_iter().for_each(|variable| store_half_as_bits(module, variable));
}

/// The back end takes a pointer that is null or dangling to be in the same memory as those that it is chosen among or
/// compared with. Outside global memory that changes its value, so `None` becomes `Some`, or it crashes (171890, 205749).
fn keep_constants_generic(user: Value) {
    let operands = user.arguments();
    let Some(other) = operands.iter().find(|&&operand| origins::is_bare_address(operand)) else {
        return;
    };
    let pointers = operands.iter().copied().filter(|operand| operand.type_of() == other.type_of());
    if origins::space(pointers) == space::GLOBAL {
        return;
    }
    // At the start, one value serves every edge of a phi.
    let (start, mut hidden) = (Builder::before(user.function().first_instruction()), Vec::new());
    for (index, &operand) in (0..).zip(&operands).filter(|operand| origins::is_bare_address(*operand.1)) {
        let known = hidden.iter().find(|pair: &&(Value, Value)| pair.0 == operand).map(|pair| pair.1);
        user.set_operand(index, known.unwrap_or_else(|| hidden.push_mut((operand, start.freeze(operand))).1));
    }
}

/// `if n < 64 { x << n } else { 0 }` becomes one clamping shift, which reads only the low 32 bits of `n` (201165).
fn mask_wide_amount(shift: Value) {
    let (amount, Some(bits)) = (shift.operand(1), shift.type_of().integer_bits()) else {
        return;
    };
    let is_cast = |value: &&Value| [Opcode::TRUNCATE, Opcode::ZERO_EXTEND, Opcode::FREEZE].contains(&value.opcode());
    let mut sources = std::iter::successors(Some(amount), |value| Some(value).filter(is_cast).map(|it| it.operand(0)));
    let is_compared = |value: Value| value.users().iter().any(|user| user.opcode() == Opcode::COMPARE);
    let is_wide = |value: Value| value.as_constant().is_none() && value.type_of().integer_bits() > Some(32);
    if bits.is_power_of_two() && sources.any(|source| is_wide(source) && is_compared(source)) {
        let mask = shift.type_of().constant(i64::from(bits) - 1);
        shift.set_operand(1, Builder::before(shift).operate(Opcode::AND, amount, mask));
    }
}

/// A shift into the sign bit that is known not to overflow is widened as a product with a negative number (200924).
fn allow_shift_into_sign(shift: Value) {
    let amount = shift.operand(1).as_integer().filter(|_| shift.opcode() == Opcode::SHIFT_LEFT);
    if amount.is_some_and(|amount| Some(amount.to_integer() as u32 + 1) == shift.type_of().integer_bits()) {
        shift.set_no_signed_wrap(0);
    }
}

/// Whether it is an index, or a term of one that is at most this many sums deep.
fn is_in_index(value: Value, depth: u32) -> bool {
    value.users().into_iter().any(|user| match user.opcode() {
        Opcode::ADD | Opcode::SUB | Opcode::OR => depth > 0 && is_in_index(user, depth - 1),
        other => other == Opcode::OFFSET,
    })
}

/// Three passes take a narrow index that is another plus a constant to stay so once both are extended, though it may have
/// wrapped: SeparateConstOffsetFromGEP (183402, 221381), SLSR (204278) and the load and store vectoriser (223500).
fn hide_wrapping(extension: Value) {
    let (narrow, wide) = (extension.operand(0), extension.type_of());
    let (Some(bits), Some(wide_bits)) = (narrow.type_of().integer_bits(), wide.integer_bits()) else {
        return;
    };
    let is_signed = extension.opcode() == Opcode::SIGN_EXTEND;
    let may_wrap = match narrow.opcode() {
        _ if narrow.as_instruction().is_none() || !is_signed && bits >= 32 => false,
        Opcode::LOAD | Opcode::CALL => false,
        Opcode::ADD | Opcode::SUB if narrow.arguments().iter().all(|term| term.opcode() != Opcode::TRUNCATE) => {
            !if is_signed { narrow.has_no_signed_wrap() } else { narrow.has_no_unsigned_wrap() }
        }
        other => is_signed || [Opcode::ADD, Opcode::SUB, Opcode::XOR, Opcode::TRUNCATE].contains(&other),
    };
    let builder = Builder::before(extension);
    if may_wrap && is_signed {
        let spare = wide.constant((wide_bits - bits).into());
        let high = builder.operate(Opcode::SHIFT_LEFT, builder.cast(Opcode::ZERO_EXTEND, narrow, wide), spare);
        extension.replace(builder.operate(Opcode::SHIFT_RIGHT_SIGNED, high, spare));
    } else if may_wrap {
        let signed = builder.cast(Opcode::SIGN_EXTEND, narrow, wide);
        extension.replace(builder.operate(Opcode::AND, signed, wide.constant((1 << bits) - 1)));
    }
}

/// A volatile load from a parameter that nothing else may write becomes `ld.global.nc`, and an atomic one crashes.
fn expect_writes(load: Value) {
    let parameters = origins::of([load.operand(0)]).into_iter().filter(|origin| origin.as_argument().is_some());
    parameters.for_each(|parameter| parameter.remove("noalias"));
}

/// A long value that is loaded and then stored is copied at the store, whatever was written in between (201177).
fn keep_long_load(module: Module, store: Value) {
    let value = store.operand(0);
    if value.opcode() == Opcode::LOAD && module.size_bytes(value.type_of()) >= copies::LONG_BYTES {
        value.remove_note("noundef");
        store.set_operand(0, Builder::before(store).freeze(value));
    }
}

/// A signed bit that is set becomes 1 as a `bf16`, and not -1 (188118). Also, ptxas 13.0 and 13.5 drop the conversion of any
/// bit to a float where the float's bits are then added to a 64-bit integer.
fn choose_by_bit(conversion: Value) {
    let (bit, float) = (conversion.operand(0), conversion.type_of());
    if bit.type_of() == Type::integer(1) {
        let builder = Builder::before(conversion);
        let if_set = builder.cast(conversion.opcode(), Type::integer(1).constant(-1), float);
        conversion.replace(builder.select(bit, if_set, float.zero()));
    }
}

/// A variable that the optimiser has given the type of a 16-bit float crashes the printer (222240).
fn store_half_as_bits(module: Module, variable: Value) {
    let is_half = |value: &Value| value.as_float().is_some() && module.size_bytes(value.type_of()) == 2;
    if let Some(value) = variable.initializer().filter(is_half) {
        let (bits, is_read_only) = (Type::integer(16), variable.is_read_only());
        let moved = memory::relocate(module, variable, bits, variable.type_of().space());
        moved.set_initializer(value.cast_bits(bits));
        moved.set_read_only(is_read_only.into());
    }
}
