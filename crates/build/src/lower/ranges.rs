//! Drops the rescaling of subnormal arguments where there can be none.
//!
//! A reciprocal square root is one instruction, and three more for a subnormal argument. Its usual argument is a sum of
//! squares and a small constant, as in normalising a vector, and that is never subnormal. It assumes that a NaN gives
//! a NaN either way.

use crate::llvm::{Builder, Module, Opcode, Value};

/// How many operations deep to look.
const DEPTH: u32 = 12;

pub fn skip_subnormals(module: Module) {
    let calls = module.symbol("llvm.nvvm.rsqrt.approx.f").into_iter().flat_map(Value::calls);
    for call in calls.filter(|call| lower_bound(call.operand(0), DEPTH) >= Some(f32::MIN_POSITIVE.into())) {
        let bare =
            Builder::before(call).intrinsic(module, call.type_of(), "nvvm.rsqrt.approx.ftz.f", &call.arguments());
        call.replace(bare);
    }
}

/// A number from 0 up that `value` is never below. Rounding cannot take a sum of such terms below the larger.
fn lower_bound(value: Value, depth: u32) -> Option<f64> {
    if let Some(constant) = value.as_float() {
        return Some(constant.to_float(&mut 0)).filter(|&constant| constant >= 0.0);
    }
    let (deeper, is_square) = (depth.checked_sub(1)?, || value.operand(0) == value.operand(1));
    let of = |index| lower_bound(value.operand(index), deeper);
    match value.opcode() {
        Opcode::FMUL => is_square().then_some(0.0),
        Opcode::FADD => Some(of(0)?.max(of(1)?)),
        Opcode::CALL if value.callee()?.name() == "llvm.fma.f32" && is_square() => of(2),
        _ => None,
    }
}
