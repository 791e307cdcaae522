//! Faults of ptxas 13.0, which driver 580's JIT shares. A name such as m007 is that of the fault in the list of the
//! FuzzX project. Those that it has were also there in the later versions that it tried, unless a remedy says otherwise.
//!
//! LLVM chooses instructions last, so only the text shows them all. Some faults need ptxas to know something about a
//! value. In optimised code LLVM has used that knowledge first, and a look at the function shows where any is left. In
//! unoptimised code ptxas learns it through the stack, so there the remedies apply to every such instruction.

use std::collections::{HashMap, HashSet};

use crate::panics::WRITER;
use crate::ptx::{self, Function, Instruction, register_bits, word};

const ONE_AS_FLOAT: u32 = 0x3F80_0000;

pub fn avoid(text: &str, is_optimised: bool) -> String {
    let mut out = String::with_capacity(text.len());
    let functions = ptx::functions(text);
    let recursive = recursive(&functions);
    for function in functions {
        if function.private_name().is_some_and(|name| recursive.contains(name)) {
            out.push_str(".visible ");
        }
        let facts = Facts::of(&function, is_optimised);
        function.write(&mut out, |instruction| {
            let remedy = match (instruction.operation(), &instruction.operands[..]) {
                ("neg" | "abs", &[to, from]) => {
                    negation(instruction, to, from).or_else(|| float_sign(instruction, to, from, &facts))
                }
                ("min" | "max", &[to, a, b]) => {
                    narrow_extreme(instruction, to, a, b).or_else(|| below_zero(instruction, to, a, b))
                }
                ("not", &[to, from]) => complement(instruction, to, from, &facts),
                ("setp", &[to, a, b]) => signed_comparison(instruction, to, a, b, &facts),
                ("shl" | "shr", &[to, from, amount]) if facts.floats.contains(amount) => {
                    shift_by_float(instruction, to, from, amount)
                }
                ("shl", &[to, from, amount]) => false_rotation(instruction, to, from, amount, &facts),
                ("shr", &[to, from, amount]) => signed_shift(instruction, to, from, amount, &facts),
                ("mul", &[to, a, b]) => high_product(instruction, to, a, b, &facts),
                ("mov", &[to, from]) => all_ones(instruction, to, from, &facts),
                ("st", &[to, ref values @ ..]) => {
                    narrow_store(instruction, to, values).or_else(|| all_ones(instruction, to, values.first()?, &facts))
                }
                _ => None,
            };
            remedy.map(|statements| format!("{{ {statements} }}"))
        });
    }
    out
}

/// For sm_90 and later, ptxas crashes on a recursive function if it finds that no call of it is reached, unless the function
/// is visible. So must those be through which it records a panic. Version 13.5 needs neither. This gives the functions that are
/// on a cycle of calls, or on the way from one to another or to a record.
fn recursive<'a>(functions: &[Function<'a>]) -> HashSet<&'a str> {
    let mut calls = Vec::new();
    for (function, caller) in functions.iter().filter_map(|function| Some((function, function.private_name()?))) {
        calls.extend(ptx::callees(function.instructions()).map(|callee| (caller, callee)));
    }
    loop {
        let (callers, callees): (HashSet<&str>, HashSet<&str>) = calls.iter().copied().unzip();
        let count = calls.len();
        calls.retain(|(caller, callee)| {
            callees.contains(caller) && (callers.contains(callee) || callee.starts_with(WRITER))
        });
        if calls.len() == count {
            return callers;
        }
    }
}

/// What the rest of a function does with its registers.
#[derive(Default)]
struct Facts<'a> {
    is_optimised: bool,
    /// Each pair that is ordered as unsigned numbers.
    ordered_unsigned: HashSet<[&'a str; 2]>,
    tested_for_equality: HashSet<&'a str>,
    added: HashSet<&'a str>,
    /// Those of which ptxas may know that some bit is set.
    with_known_ones: HashSet<&'a str>,
    /// The registers and the addresses that are given the bits of the float 1.
    given_one: HashSet<&'a str>,
    /// Each signed 64-bit integer that is shifted right by a constant, with that constant.
    shifted_right: HashSet<(&'a str, u32)>,
    /// Those that hold the result of an instruction on floats.
    floats: HashSet<&'a str>,
    /// Those whose bits may be seen, and not only computed with as a float.
    seen_as_bits: HashSet<&'a str>,
}

impl<'a> Facts<'a> {
    fn of(function: &Function<'a>, is_optimised: bool) -> Self {
        let (mut facts, mut widened) = (Self { is_optimised, ..Self::default() }, HashMap::new());
        for instruction in function.instructions() {
            let [to, ref sources @ ..] = instruction.operands[..] else {
                continue;
            };
            let has_known_ones = sources.iter().any(|source| facts.with_known_ones.contains(source));
            let is_copy = instruction.operation() == "mov" && sources.iter().any(|from| facts.floats.contains(from));
            if is_copy || instruction.name.split('.').any(|part| part == "f32") {
                facts.floats.insert(to);
            }
            match (instruction.operation(), sources) {
                ("mov" | "st", &[from]) if word(from) == Some(ONE_AS_FLOAT) => _ = facts.given_one.insert(to),
                ("shr", &[from, by]) if instruction.data_type() == "s64" => {
                    facts.shifted_right.extend(word(by).map(|by| (from, by)))
                }
                _ if !is_optimised => {}
                ("setp", &[a, b]) if !is_ordering(instruction) => facts.tested_for_equality.extend([a, b]),
                ("setp", &[a, b]) if instruction.data_type().starts_with('u') => {
                    facts.ordered_unsigned.extend([pair(a, b), pair(b, a)]);
                }
                ("cvt", &[from]) if register_bits(to) == Some(64) && !has_known_ones => _ = widened.insert(to, from),
                ("add" | "addc", _) => facts.added.extend(sources),
                ("sub" | "subc", _) => facts.added.extend(sources.iter().map(|term| widened.get(term).unwrap_or(term))),
                ("or" | "xor", &[_, bits]) if word(bits).is_some() => _ = facts.with_known_ones.insert(to),
                ("not", _) => _ = facts.with_known_ones.insert(to),
                ("or" | "xor" | "and" | "shl" | "shr" | "mov" | "cvt", _) if has_known_ones => {
                    facts.with_known_ones.insert(to);
                }
                _ => {}
            }
        }
        // What ptxas knows of a value, it knows of its parts and its copies.
        for instruction in function.instructions().filter(|it| is_optimised && ["cvt", "mov"].contains(&it.operation()))
        {
            if instruction.operands.iter().any(|operand| facts.tested_for_equality.contains(operand)) {
                facts.tested_for_equality.extend(&instruction.operands);
            }
        }
        if is_optimised {
            facts.seen_as_bits = seen_as_bits(function);
        }
        facts
    }
}

fn seen_as_bits<'a>(function: &Function<'a>) -> HashSet<&'a str> {
    let (mut pending, mut passed_from) = (Vec::new(), HashMap::<&str, Vec<&str>>::new());
    for instruction in function.instructions() {
        match (instruction.operation(), &instruction.operands[..]) {
            ("mov", &[to, from]) if register_bits(to) == register_bits(from) => {
                passed_from.entry(to).or_default().push(from)
            }
            ("selp" | "neg" | "abs" | "copysign", &[to, ref from @ ..]) => {
                passed_from.entry(to).or_default().extend(from)
            }
            (operation, _) if operation != "st" && sign_bits(instruction).is_some() => {}
            (_, operands) => pending.extend(&operands[1..]),
        }
    }
    let mut seen = HashSet::new();
    while let Some(register) = pending.pop() {
        if seen.insert(register) {
            pending.extend(passed_from.get(register).into_iter().flatten());
        }
    }
    seen
}

/// For an instruction on floats, the width of its operands and the bits that are their signs.
fn sign_bits(instruction: &Instruction<'_>) -> Option<(u32, u64)> {
    match instruction.data_type() {
        "f16" | "bf16" => Some((16, 1 << 15)),
        "f16x2" | "bf16x2" => Some((32, 1 << 31 | 1 << 15)),
        "f32" => Some((32, 1 << 31)),
        "f64" => Some((64, 1 << 63)),
        _ => None,
    }
}

/// All constants count as one, since `x < 8` is also `x <= 7`.
fn pair<'a>(a: &'a str, b: &'a str) -> [&'a str; 2] {
    [a, b].map(|operand| if operand.starts_with('%') { operand } else { "" })
}

fn is_ordering(comparison: &Instruction<'_>) -> bool {
    !comparison.name.starts_with("setp.eq") && !comparison.name.starts_with("setp.ne")
}

/// A store of part of a register converts the register's value if a float was computed into it, and does not cut its bits.
/// Version 13.5 does not.
fn narrow_store(store: &Instruction<'_>, address: &str, values: &[&str]) -> Option<String> {
    let stored_bits: u32 = store.data_type().strip_prefix(['b', 'u', 's'])?.parse().ok()?;
    let bits = values.iter().find_map(|value| register_bits(value)).filter(|&bits| bits > stored_bits)?;
    if store.is_assembly && values.len() > 1 {
        return None;
    }
    let parts: Vec<String> = (0..values.len()).map(|index| format!("%lf_part{index}")).collect();
    let moves: String =
        parts.iter().zip(values).map(|(part, value)| format!("mov.b{bits} {part}, {value}; ")).collect();
    let (parts, name) = (parts.join(", "), store.name);
    let stored = if values.len() > 1 { format!("{{{parts}}}") } else { parts.clone() };
    Some(format!(".reg .u{bits} {parts}; {moves}{name} {address}, {stored};"))
}

/// - A negation of 32 bits is lost where it meets two `min` or `max`, for sm_90 and sm_100, and is misplaced where it meets a shift
///   and a sum (m003, m022, m028, m040).
/// - An absolute value is taken not to be negative, though that of the least integer is (m026).
/// - With 16 bits neither wraps, so -32,768 becomes 32,768 wherever it is widened next (m057, until 13.2).
fn negation(instruction: &Instruction<'_>, to: &str, from: &str) -> Option<String> {
    let bits: u32 = instruction.data_type().strip_prefix('s')?.parse().ok()?;
    Some(match instruction.operation() {
        "neg" if bits == 64 => return None,
        "neg" => {
            format!(".reg .b{bits} %lf_flipped; not.b{bits} %lf_flipped, {from}; add.s{bits} {to}, %lf_flipped, 1;")
        }
        _ if bits == 16 => {
            format!(
                ".reg .s32 %lf_wide; cvt.s32.s16 %lf_wide, {from}; abs.s32 %lf_wide, %lf_wide; cvt.u16.u32 {to}, %lf_wide;"
            )
        }
        _ => format!(
            ".reg .b{bits} %lf_sign, %lf_flipped; shr.s{bits} %lf_sign, {from}, {}; xor.b{bits} %lf_flipped, {from}, %lf_sign; \
             sub.s{bits} {to}, %lf_flipped, %lf_sign;",
            bits - 1
        ),
    })
}

/// Rust's `-x` and `x.abs()` change only the sign, and PTX's may give any NaN for a NaN. This fault is LLVM 22's (219089),
/// which would undo a remedy in the IR. They stay where only arithmetic follows, since there they cost nothing.
fn float_sign(instruction: &Instruction<'_>, to: &str, from: &str, facts: &Facts<'_>) -> Option<String> {
    let (bits, signs) = sign_bits(instruction).filter(|_| !instruction.is_assembly)?;
    (!facts.is_optimised || facts.seen_as_bits.contains(to)).then(|| match instruction.operation() {
        "neg" => format!("xor.b{bits} {to}, {from}, {signs:#x};"),
        _ => format!("and.b{bits} {to}, {from}, {:#x};", !signs & u64::MAX >> (64 - bits)),
    })
}

/// A test of the lesser or the greater of two 16-bit integers is merged into it wrongly (m058, m059, m064).
fn narrow_extreme(instruction: &Instruction<'_>, to: &str, a: &str, b: &str) -> Option<String> {
    let sign = instruction.data_type().strip_suffix("16").filter(|sign| ["s", "u"].contains(sign))?;
    Some(format!(
        ".reg .b32 %lf_one, %lf_other; cvt.{sign}32.{sign}16 %lf_one, {a}; cvt.{sign}32.{sign}16 %lf_other, {b}; \
         {}.{sign}32 %lf_one, %lf_one, %lf_other; cvt.u16.u32 {to}, %lf_one;",
        instruction.operation()
    ))
}

/// `if x < 0.0 { x } else { 0.0 }` becomes a `min`, which gives -0 for -0. This fault is LLVM 22's, which makes it last.
fn below_zero(least: &Instruction<'_>, to: &str, from: &str, zero: &str) -> Option<String> {
    let float = least.name.strip_prefix("min.").filter(|_| ["0f00000000", "0d0000000000000000"].contains(&zero))?;
    (!least.is_assembly && !float.contains("NaN")).then(|| {
        format!(
            ".reg .pred %lf_below; setp.lt.{float} %lf_below, {from}, {zero}; selp.{} {to}, {from}, {zero}, %lf_below;",
            least.data_type()
        )
    })
}

/// `(x << n) + (x >> (64 - n))` becomes a rotation, also where the second shift is signed. Version 13.5 does not do that.
fn false_rotation(shift: &Instruction<'_>, to: &str, from: &str, amount: &str, facts: &Facts<'_>) -> Option<String> {
    let amount = word(amount).filter(|&amount| shift.data_type() == "b64" && amount < 64)?;
    facts
        .shifted_right
        .contains(&(from, 64 - amount))
        .then(|| format!("mul.lo.u64 {to}, {from}, {:#x};", 1_u64 << amount))
}

/// Where a branch has shown that `x` equals a constant, that constant is put in the place of `!x` (m006, m033, m035).
fn complement(not: &Instruction<'_>, to: &str, from: &str, facts: &Facts<'_>) -> Option<String> {
    let bits = not.data_type().strip_prefix('b').filter(|&bits| bits != "16")?;
    (!facts.is_optimised || facts.tested_for_equality.contains(from)).then(|| format!("sub.s{bits} {to}, -1, {from};"))
}

/// The signed order of two integers is taken to decide their unsigned order, and the other way round (m007).
fn signed_comparison(test: &Instruction<'_>, to: &str, a: &str, b: &str, facts: &Facts<'_>) -> Option<String> {
    let bits: u32 = test.data_type().strip_prefix('s').filter(|_| is_ordering(test))?.parse().ok()?;
    let (relation, top) = (test.name.rsplit_once('.')?.0, 1_u64 << (bits - 1));
    (!facts.is_optimised || facts.ordered_unsigned.contains(&pair(a, b))).then(|| {
        format!(
            ".reg .b{bits} %lf_one, %lf_other; xor.b{bits} %lf_one, {a}, {top:#x}; xor.b{bits} %lf_other, {b}, {top:#x}; \
             {relation}.u{bits} {to}, %lf_one, %lf_other;"
        )
    })
}

/// The bits that are known of a negative integer are shifted as if it were unsigned (m010).
fn signed_shift(shift: &Instruction<'_>, to: &str, from: &str, amount: &str, facts: &Facts<'_>) -> Option<String> {
    let amount = word(amount).filter(|&amount| shift.data_type() == "s32" && amount < 32)?;
    let is_known = !facts.is_optimised || facts.with_known_ones.contains(from);
    is_known.then(|| format!("bfe.s32 {to}, {from}, {amount}, {};", 32 - amount))
}

/// A shift of 64 bits by the bits of a float converts that float to an integer. Version 13.5 does so too.
fn shift_by_float(shift: &Instruction<'_>, to: &str, from: &str, amount: &str) -> Option<String> {
    let name = Some(shift.name).filter(|name| name.ends_with("64"))?;
    Some(format!(".reg .u32 %lf_amount; mov.b32 %lf_amount, {amount}; {name} {to}, {from}, %lf_amount;"))
}

/// Of several additions of the same high half of a product, every other one is dropped (m004). Subtracting 0 from it in 64
/// bits borrows, also with version 13.5.
fn high_product(product: &Instruction<'_>, to: &str, a: &str, b: &str, facts: &Facts<'_>) -> Option<String> {
    let data_type = product.name.strip_prefix("mul.hi.").filter(|data_type| data_type.ends_with("32"))?;
    (!facts.is_optimised || facts.added.contains(to)).then(|| {
        format!(".reg .b64 %lf_wide; .reg .b32 %lf_low; mul.wide.{data_type} %lf_wide, {a}, {b}; mov.b64 {{%lf_low, {to}}}, %lf_wide;")
    })
}

/// Where two paths meet, the integer -1 and the float 1 are taken for the same value (m085). A lane is below 256.
fn all_ones(write: &Instruction<'_>, to: &str, from: &str, facts: &Facts<'_>) -> Option<String> {
    let is_all_ones = write.operands.len() == 2 && write.data_type() == "b32" && word(from) == Some(u32::MAX);
    (is_all_ones && facts.given_one.contains(to)).then(|| {
        let name = write.name;
        format!(
            ".reg .u32 %lf_ones; mov.u32 %lf_ones, %laneid; shr.u32 %lf_ones, %lf_ones, 8; add.s32 %lf_ones, %lf_ones, -1; {name} {to}, %lf_ones;"
        )
    })
}
