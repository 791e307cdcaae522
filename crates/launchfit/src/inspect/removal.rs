//! Takes causes out of PTX. The result is only ever assembled, to see what it needs; it is not meant to run.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::Cause;
use super::code::Name;
use crate::ptx::{Instruction, Statement, Statements, is_name};

/// The arithmetic that has the same form in `f32` as in `f64`.
const SAME_IN_F32: [&str; 11] = ["add", "sub", "mul", "fma", "div", "neg", "abs", "min", "max", "rcp", "sqrt"];

/// Whether the cause's instructions have a rewrite that stands for the usual fix.
pub(super) fn is_removable(cause: Cause) -> bool {
    use Cause::*;
    !matches!(cause, DebugBuild | Spill | LocalArray | Recursion)
}

/// Whether an instruction that reads a double still means something when the double is really a float.
pub(super) fn can_narrow(instruction: &Instruction<'_>) -> bool {
    let unpacks = instruction.operands.contains('{');
    let name = instruction.name();
    SAME_IN_F32.contains(&name) && instruction.has("f64") && !instruction.has("approx")
        || matches!(name, "mov" | "selp") && !unpacks
        || matches!(name, "setp" | "st")
        || instruction.converts("f32", "f64")
}

/// `text` with the instruction that starts at each offset rewritten, so as not to have its cause.
pub(super) fn without(text: &str, instructions: &BTreeMap<usize, Cause>) -> String {
    let mut result = String::with_capacity(text.len());
    let mut copied = 0;
    for (&start, &cause) in instructions {
        for (instruction, replacement) in rewrites(text, start, cause) {
            if let Some(unchanged) = text.get(copied..instruction.span.start) {
                result += unchanged;
                result += &replacement;
                copied = instruction.span.end;
            }
        }
    }
    result + &text[copied..]
}

fn rewrites(text: &str, start: usize, cause: Cause) -> Vec<(Instruction<'_>, String)> {
    let mut instructions = Statements::new(text, start).filter_map(|statement| match statement {
        Statement::Instruction(instruction) => Some(instruction),
        _ => None,
    });
    let Some(first) = instructions.next() else {
        return Vec::new();
    };
    let Some(callee) = first.callee() else {
        return Vec::from_iter(cheaper(&first, cause).map(|text| (first, text)));
    };
    // A call's results are read by the `ld.param` instructions that follow it.
    let results = instructions.take_while(|next| next.name() == "ld" && next.has("param"));
    let results = results.filter_map(|load| made_up_result(&load, cause).map(|text| (load, text)));
    let replacement = match Name::new(callee).cause {
        Some(Cause::PanicPath) => "trap;",
        _ if first.guarded => "nanosleep.u32 0;",
        _ => "",
    };
    [(first, replacement.to_owned())].into_iter().chain(results).collect()
}

/// Zero, which means success. An address from `malloc`, or a result of several parts, is one that ptxas cannot know.
fn made_up_result(load: &Instruction<'_>, cause: Cause) -> Option<String> {
    let (registers, _) = load.operands.rsplit_once(',')?;
    let is_status = cause != Cause::DeviceHeap && load.opcode == "ld.param.b32" && !registers.contains("%rd");
    let from_memory = load.opcode.replace("param", "global");
    Some(match is_status {
        true => format!("mov.b32 {}, 0;", registers.trim()),
        false => format!("{{ .reg .b64 %lf_a; mov.u64 %lf_a, %gridid; {from_memory} {registers}, [%lf_a]; }}"),
    })
}

fn cheaper(instruction: &Instruction<'_>, cause: Cause) -> Option<String> {
    let operands = instruction.operands;
    let sequence = match cause {
        _ if instruction.name() == "st" => String::new(),
        Cause::PanicPath | Cause::Formatting if instruction.name() == "mov" => {
            return Some(format!("{} {}, 0;", instruction.opcode, instruction.destination()?));
        }
        Cause::DivisionF32 => return Some(format!("div.approx.f32 {operands};")),
        Cause::DivisionF64 => return Some(format!("mul.f64 {operands};")),
        Cause::DivisionI64 => in_low_words(instruction, &instruction.opcode.replace("64", "32"), true),
        Cause::Conversion if instruction.converts("f64", "f32") => {
            let (result, source) = operands.split_once(',')?;
            format!("{{ .reg .b32 %lf_h; mov.b32 %lf_h, 0; mov.b64 {result}, {{{source}, %lf_h}}; }}")
        }
        Cause::Conversion if instruction.converts("f32", "f64") => {
            let (result, source) = operands.split_once(',')?;
            format!("{{ .reg .b32 %lf_h; mov.b64 {{{result}, %lf_h}}, {source}; }}")
        }
        Cause::Conversion if SAME_IN_F32.contains(&instruction.name()) => {
            in_low_words(instruction, &instruction.opcode.replace("f64", "f32"), false)
        }
        _ => return None,
    };
    // A predicate guards one instruction, not several.
    (!instruction.guarded).then_some(sequence)
}

/// A 64-bit instruction done by `opcode` on the low words of its registers. ptxas drops the high words as unused.
fn in_low_words(instruction: &Instruction<'_>, opcode: &str, is_integer: bool) -> String {
    let mut operands = instruction.operands.split(',').map(str::trim);
    let result = operands.next().unwrap_or_default();
    let mut text = String::from("{ .reg .b32 %lf_h, %lf_d, %lf_s<3>; ");
    let mut sources = String::new();
    for (operand, index) in operands.zip(0..3) {
        let double = operand.strip_prefix("0d").and_then(|hex| u64::from_str_radix(hex, 16).ok());
        let _ = match double {
            Some(bits) => {
                let float = f64::from_bits(bits) as f32;
                write!(text, "mov.b32 %lf_s{index}, {:#x}; ", float.to_bits())
            }
            None if is_integer && !is_name(operand) => {
                write!(text, "mov.b32 %lf_s{index}, {operand}; ")
            }
            None => write!(text, "mov.b64 {{%lf_s{index}, %lf_h}}, {operand}; "),
        };
        let _ = write!(sources, ", %lf_s{index}");
    }
    format!("{text}{opcode} %lf_d{sources}; mov.b32 %lf_h, 0; mov.b64 {result}, {{%lf_d, %lf_h}}; }}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn remove(text: &str, cause: Cause) -> String {
        let start = text.find("call").or(text.find("div")).unwrap();
        without(text, &BTreeMap::from([(start, cause)]))
    }

    #[test]
    fn a_panic_becomes_a_trap_and_a_printf_goes() {
        let assert = "@%p1 call.uni __assertfail, (a, b); ret; }";
        assert_eq!(remove(assert, Cause::PanicPath), "@%p1 trap; ret; }");
        let printf = "call (r), vprintf, (a, b); ld.param.b32 %r1, [r]; ret; }";
        assert_eq!(remove(printf, Cause::Printf), " mov.b32 %r1, 0; ret; }");
    }
}
