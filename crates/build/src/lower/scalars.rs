//! Writes some operations on numbers with the GPU's own instructions, where LLVM would take several times as many.
//!
//! It assumes that the optimiser is done, which knows more about the operations than about those instructions.

use std::collections::HashMap;

use crate::llvm::{Builder, Module, Opcode, Type, Value};

pub fn shorten(module: Module) {
    let mut words = HashMap::new();
    for call in module.instructions() {
        let Some(name) = call.callee().map(Value::name) else {
            continue;
        };
        let writer = || Writer { module, builder: Builder::before(call) };
        let shorter = match name.split('.').collect::<Vec<_>>()[..] {
            ["llvm", cast @ ("fptosi" | "fptoui"), "sat", "i8" | "i16" | "i32" | "i64", "f32" | "f64"] => {
                writer().to_integer(call.operand(0), call.type_of(), cast == "fptosi")
            }
            ["llvm", "round", float @ ("f32" | "f64")] => writer().round(call.operand(0), float),
            ["llvm", "cttz", integer @ ("i32" | "i64")] => writer().trailing_zeros(call.operand(0), integer),
            ["llvm", which @ ("umin" | "umax" | "smin" | "smax"), "i8" | "i16"] => {
                writer().extreme(call, which, &mut words)
            }
            _ => continue,
        };
        call.replace(shorter);
    }
}

struct Writer {
    module: Module,
    builder: Builder,
}

impl Writer {
    fn call(&self, result: Type, intrinsic: &str, arguments: &[Value]) -> Value {
        self.builder.intrinsic(self.module, result, intrinsic, arguments)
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

    /// A `min` or a `max` of narrow integers, in 32 bits. The next in a chain finds that word in `words`, and need not extend it.
    fn extreme(&self, call: Value, which: &str, words: &mut HashMap<(Value, bool), Value>) -> Value {
        let (word, is_signed) = (Type::integer(32), which.starts_with('s'));
        let extension = if is_signed { Opcode::SIGN_EXTEND } else { Opcode::ZERO_EXTEND };
        let widen = |it| words.get(&(it, is_signed)).copied().unwrap_or_else(|| self.builder.cast(extension, it, word));
        let wide = self.call(word, &format!("{which}.i32"), &[call.operand(0), call.operand(1)].map(widen));
        let narrow = self.builder.cast(Opcode::TRUNCATE, wide, call.type_of());
        words.insert((narrow, is_signed), wide);
        narrow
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
