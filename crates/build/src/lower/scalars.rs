//! Writes three operations on numbers with the GPU's own instructions, where LLVM would take several times as many.
//!
//! It assumes that the optimiser is done, which knows more about the operations than about those instructions.

use crate::llvm::{Builder, Module, Opcode, Type, Value};

pub fn shorten(module: Module) {
    for intrinsic in module.functions() {
        let name = intrinsic.name();
        for call in intrinsic.calls().filter(|_| name.starts_with("llvm.")) {
            let writer = Writer { module, builder: Builder::before(call) };
            let shorter = match name.split('.').collect::<Vec<_>>()[1..] {
                [cast @ ("fptosi" | "fptoui"), "sat", "i8" | "i16" | "i32" | "i64", "f32" | "f64"] => {
                    writer.to_integer(call.operand(0), call.type_of(), cast == "fptosi")
                }
                ["round", float @ ("f32" | "f64")] => writer.round(call.operand(0), float),
                ["cttz", integer @ ("i32" | "i64")] => writer.trailing_zeros(call.operand(0), integer),
                _ => continue,
            };
            call.replace(shorter);
        }
    }
}

struct Writer {
    module: Module,
    builder: Builder,
}

impl Writer {
    fn call(&self, result: Type, intrinsic: &str, arguments: &[Value]) -> Value {
        let callee = self.module.declare(&format!("llvm.{intrinsic}"), result.taking(arguments));
        self.builder.call(result, callee, arguments)
    }

    /// `as` saturates, and so does `cvt`. But `cvt` only makes 0 of a NaN if both types have 32 bits.
    fn to_integer(&self, float: Value, to: Type, is_signed: bool) -> Value {
        let bits = to.integer_bits().expect("the cast is to an integer");
        let (wide, unsigned) = (Type::integer(bits.max(32)), if is_signed { "" } else { "u" });
        let name = format!("{}2{unsigned}{}", letter(float), if bits == 64 { "ll" } else { "i" });
        let mut integer = self.call(wide, &format!("nvvm.{name}.rz"), &[float]);
        if bits == 64 || float.type_of() == Type::double() {
            integer = self.builder.select(self.builder.is_nan(float), wide.zero(), integer);
        }
        if bits < 32 && is_signed {
            integer = self.call(wide, "smax.i32", &[integer, wide.constant(-1 << (bits - 1))]);
            integer = self.call(wide, "smin.i32", &[integer, wide.constant((1 << (bits - 1)) - 1)]);
        } else if bits < 32 {
            integer = self.call(wide, "umin.i32", &[integer, wide.constant((1 << bits) - 1)]);
        }
        self.builder.cast(Opcode::TRUNCATE, integer, to)
    }

    /// The half is added with rounding towards 0. Otherwise the float just below a half would become 1.
    fn round(&self, float: Value, suffix: &str) -> Value {
        let of = float.type_of();
        let half = self.call(of, &format!("copysign.{suffix}"), &[of.float_constant(0.5), float]);
        let further = self.call(of, &format!("nvvm.add.rz.{}", letter(float)), &[float, half]);
        self.call(of, &format!("trunc.{suffix}"), &[further])
    }

    /// LLVM would branch around a zero.
    fn trailing_zeros(&self, integer: Value, suffix: &str) -> Value {
        let reversed = self.call(integer.type_of(), &format!("bitreverse.{suffix}"), &[integer]);
        self.call(integer.type_of(), &format!("ctlz.{suffix}"), &[reversed, Type::integer(1).zero()])
    }
}

/// How NVIDIA's intrinsics name the type of a float.
fn letter(float: Value) -> char {
    if float.type_of() == Type::double() { 'd' } else { 'f' }
}
