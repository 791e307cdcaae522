//! Does in 32 bits the integer arithmetic whose values fit there.

use std::collections::{HashMap, HashSet};

use super::facts::{self, Fact, Facts, Relation};
use super::intervals::{self, Interval, Intervals, bits};
use super::sizes;
use crate::llvm::{Block, Builder, Module, Opcode, Type, Value};

/// How a word stands for a value: by the cast that gives the value back.
fn extension(intervals: &[Interval]) -> Option<Opcode> {
    let all_within = |limits| intervals.iter().all(|it| it.is_within(limits));
    let unsigned = all_within(Interval::UNSIGNED_WORD).then_some(Opcode::ZERO_EXTEND);
    unsigned.or(all_within(Interval::SIGNED_WORD).then_some(Opcode::SIGN_EXTEND))
}

pub fn indices(module: Module, facts: &Facts) {
    let intervals = Intervals::of(facts);
    let (mut narrowed, mut operands) = (Vec::new(), Vec::new());
    for instruction in facts.blocks.iter().flat_map(|block| block.instructions()) {
        let interval = |value: Value| intervals.given(value, facts.at(instruction.block()));
        if let Some(extension) = narrowing(instruction, interval) {
            narrowed.push((instruction, extension));
        } else if [Opcode::OFFSET, Opcode::MUL].contains(&instruction.opcode()) {
            // The GPU multiplies two words into 64 bits, and adds an address, in one instruction.
            let wide = (0..).zip(instruction.arguments()).filter(|it| bits(it.1) == Some(64));
            operands.extend(wide.filter_map(|(index, it)| Some((instruction, index, extension(&[interval(it)])?))));
        }
    }

    let (mut words, mut phis) = (Words(HashMap::new()), Vec::new());
    for &(old, extension) in &narrowed {
        let builder = Builder::before(old);
        let (new, builder) = if old.opcode() == Opcode::PHI {
            let new = builder.phi(Type::integer(32));
            phis.push((old, new));
            (new, Builder::before(old.block().after_phis()))
        } else {
            (words.operation(module, builder, old, extension), builder)
        };
        let same = builder.cast(extension, new, old.type_of());
        words.0.insert(same, new);
        old.replace_uses(same);
    }
    for (old, new) in phis {
        // A block that leads here twice must bring the same value.
        let mut brought = HashMap::new();
        for (value, from) in old.incoming() {
            new.add_incoming(
                *brought.entry(from).or_insert_with(|| words.of(Builder::before(from.terminator()), value)),
                from,
            );
        }
    }
    for (user, index, extension) in operands {
        let builder = Builder::before(user);
        user.set_operand(index, builder.cast(extension, words.of(builder, user.operand(index)), Type::integer(64)));
    }
    narrowed.into_iter().for_each(|(old, _)| old.erase());
}

/// Makes each signed `clamp` a `min` and a `max`, which can be one instruction. LLVM forgets that it has checked the order of the limits.
pub fn clamps(module: Module, facts: &Facts) {
    let intervals = Intervals::of(facts);
    let parts = |choice: Value| {
        let [test, floor, rest] = choice.arguments().try_into().ok().filter(|_| choice.opcode() == Opcode::SELECT)?;
        let [Some(Fact { left, relation: Relation::Below { is_signed: true, .. }, right, .. })] =
            facts::parts(test, true, false)[..]
        else {
            return None;
        };
        let name = intervals::intrinsic(rest).filter(|_| right == floor && rest.arguments().contains(&left))?;
        let ceiling = rest.arguments().into_iter().find(|&it| it != left)?;
        let [low, high] = [floor, ceiling].map(|it| intervals.given(it, facts.at(choice.block())));
        (low.most <= high.least && (name == "smin" || name == "umin" && low.least >= 0))
            .then_some([choice, left, floor, ceiling])
    };
    let found = Vec::from_iter(facts.blocks.iter().flat_map(|block| block.instructions()).filter_map(parts));
    for &[choice, value, floor, ceiling] in &found {
        let call = |name, arguments: [Value; 2]| {
            Builder::before(choice).intrinsic(
                module,
                value.type_of(),
                &format!("{name}.{}", value.type_of().name()),
                &arguments,
            )
        };
        choice.replace_uses(call("smax", [call("smin", [value, ceiling]), floor]));
    }
}

/// Takes from each sum that is truncated its promise not to wrap.
///
/// LLVM 22's `separate-const-offset-from-gep`, which the back end runs, takes that promise for one about the low half too. It makes
/// `zext(trunc(i)) + 3` of the index `zext(trunc(i + 3))`, which is then 2^32 elements past the one that was checked.
pub fn let_truncated_sums_wrap(kernel: Value) {
    let truncations = kernel.instructions().into_iter().filter(|it| it.opcode() == Opcode::TRUNCATE);
    let (mut pending, mut seen) = (Vec::from_iter(truncations), HashSet::new());
    while let Some(value) = pending.pop() {
        match value.opcode() {
            Opcode::ADD | Opcode::SUB => {
                value.set_no_signed_wrap(0);
                value.set_no_unsigned_wrap(0);
            }
            Opcode::TRUNCATE | Opcode::OR => {
                pending.extend(value.arguments().into_iter().filter(|&it| seen.insert(it)))
            }
            _ => {}
        }
    }
}

/// How words stand for this instruction's values, if it can work on words.
fn narrowing(instruction: Value, interval: impl Fn(Value) -> Interval) -> Option<Opcode> {
    let operands: Vec<Value> = instruction.arguments().into_iter().filter(|&it| bits(it) > Some(1)).collect();
    let (opcode, of_operands) = (instruction.opcode(), Vec::from_iter(operands.iter().map(|&it| interval(it))));
    if operands.is_empty() || operands.iter().any(|&it| bits(it) != Some(64)) {
        return None;
    }
    let is_shift = || of_operands[1].is_within(Interval::new(0, 31));
    let unsigned = || extension(&of_operands).filter(|&it| it == Opcode::ZERO_EXTEND);
    match opcode {
        // The low half of each of these results comes from the low halves alone.
        Opcode::ADD
        | Opcode::SUB
        | Opcode::MUL
        | Opcode::AND
        | Opcode::OR
        | Opcode::XOR
        | Opcode::SELECT
        | Opcode::PHI => extension(&[interval(instruction)]),
        Opcode::SHIFT_LEFT if is_shift() => extension(&[interval(instruction)]),
        Opcode::SHIFT_RIGHT if is_shift() => unsigned(),
        Opcode::UNSIGNED_DIV | Opcode::UNSIGNED_REM => unsigned(),
        // Either extension keeps the unsigned order.
        Opcode::COMPARE => extension(&of_operands),
        Opcode::CALL => match &*intervals::intrinsic(instruction)? {
            "umin" | "umax" | "smin" | "smax" => extension(&of_operands),
            "usub.sat" => unsigned(),
            _ => None,
        },
        _ => None,
    }
}

/// The word that each new cast was made from.
struct Words(HashMap<Value, Value>);

impl Words {
    /// The low half of a value.
    fn of(&self, builder: Builder, value: Value) -> Value {
        self.0.get(&value).copied().unwrap_or_else(|| builder.cast(Opcode::TRUNCATE, value, Type::integer(32)))
    }

    fn operation(&self, module: Module, builder: Builder, old: Value, extension: Opcode) -> Value {
        let word = |index| self.of(builder, old.operand(index));
        // Values from zero up have the same order either way, but their words may look negative.
        let is_unsigned = extension == Opcode::ZERO_EXTEND;
        match old.opcode() {
            Opcode::SELECT => builder.select(old.operand(0), word(1), word(2)),
            Opcode::COMPARE => builder.compare(
                if is_unsigned { old.predicate().unsigned() } else { old.predicate() },
                word(0),
                word(1),
            ),
            Opcode::CALL => {
                let (name, arguments) = (intervals::intrinsic(old).expect("it has an interval"), [word(0), word(1)]);
                let name = format!("{}.i32", if is_unsigned { name.replace("sm", "um") } else { name });
                builder.intrinsic(module, Type::integer(32), &name, &arguments)
            }
            opcode => builder.operate(opcode, word(0), word(1)),
        }
    }
}

/// LLVM divides a small index in 8 or 16 bits, which the GPU can only imitate. This multiplies by the reciprocal in 32 bits.
pub fn short_divisions(module: Module, facts: &Facts, blocks: &[Block]) {
    let (intervals, word) = (Intervals::of(facts), Type::integer(32));
    let plan = |division: Value| {
        let is_division = [Opcode::UNSIGNED_DIV, Opcode::UNSIGNED_REM].contains(&division.opcode());
        let width = bits(division).filter(|&width| is_division && width <= 16)?;
        let divisor = Some(division.operand(1).as_integer()?.to_integer() as i64).filter(|&divisor| divisor > 0)?;
        let Interval { least, most } = intervals.given(division.operand(0), facts.at(division.block()));
        let most = if least < 0 { (1 << width) - 1 } else { most as i64 };
        // The reciprocal is rounded up. Its error must not carry any dividend over to the next quotient.
        let mut reciprocals = (0..32).map(|shift| (((1 << shift) + divisor - 1) / divisor, shift));
        let found = reciprocals.find(|&(factor, shift)| (factor * divisor - (1 << shift)) * most < 1 << shift);
        found.filter(|(factor, _)| factor * most < 1 << 32).map(|reciprocal| (division, divisor, reciprocal))
    };
    let plans: Vec<_> = blocks.iter().flat_map(|block| block.instructions()).filter_map(plan).collect();
    for (division, divisor, (factor, shift)) in plans {
        let builder = Builder::before(division);
        let with = |value, opcode, constant| builder.operate(opcode, value, word.constant(constant));
        let dividend = builder.cast(Opcode::ZERO_EXTEND, division.operand(0), word);
        let mut result = with(with(dividend, Opcode::MUL, factor), Opcode::SHIFT_RIGHT, shift);
        if division.opcode() == Opcode::UNSIGNED_REM {
            let rest = builder.operate(Opcode::SUB, dividend, with(result, Opcode::MUL, divisor));
            result = sizes::between(module, builder, rest, 0, divisor - 1);
        }
        division.replace(builder.cast(Opcode::TRUNCATE, result, division.type_of()));
    }
}
