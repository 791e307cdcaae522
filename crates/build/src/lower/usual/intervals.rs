//! The least and the most that each integer of a function can be, as a signed number.
//!
//! Arithmetic is taken to wrap, whatever its flags say. A result that may wrap can be anything.

use std::collections::HashMap;

use super::facts::{Fact, Facts, Relation};
use super::sizes::{self, BETWEEN};
use crate::llvm::{Opcode, Value};

/// A value that has grown this often jumps to the next of `STOPS`, so that a loop's counter settles.
const PATIENCE: u32 = 3;
const STOPS: [i128; 5] = [i32::MIN as i128, -1, 0, i32::MAX as i128, u32::MAX as i128];

#[derive(Clone, Copy, PartialEq)]
pub struct Interval {
    pub least: i128,
    pub most: i128,
}

impl Interval {
    pub const SIGNED_WORD: Self = Self::signed(32);
    pub const UNSIGNED_WORD: Self = Self::new(0, u32::MAX as i128);

    pub const fn new(least: i128, most: i128) -> Self {
        Self { least, most }
    }

    pub const fn signed(bits: u32) -> Self {
        Self::new(-(1 << (bits - 1)), (1 << (bits - 1)) - 1)
    }

    pub fn is_within(self, other: Self) -> bool {
        other.least <= self.least && self.most <= other.most
    }

    fn join(self, other: Self) -> Self {
        Self::new(self.least.min(other.least), self.most.max(other.most))
    }

    fn meet(self, other: Self) -> Self {
        Self::new(self.least.max(other.least), self.most.min(other.most))
    }

    /// For an operation whose extremes are at its operands' extremes.
    fn corners(self, other: Self, operation: fn(i128, i128) -> i128) -> Self {
        let all = [self.least, self.most].map(|one| [other.least, other.most].map(|other| operation(one, other)));
        all.as_flattened().iter().map(|&it| Self::new(it, it)).reduce(Self::join).expect("there are four")
    }
}

/// The width of an integer that has an interval.
pub fn bits(value: Value) -> Option<u32> {
    value.type_of().integer_bits().filter(|&bits| bits <= 64)
}

/// For a call of one of LLVM's integer functions, its name, such as `umin`.
pub fn intrinsic(call: Value) -> Option<String> {
    Some(call.callee()?.name().strip_prefix("llvm.")?.rsplit_once(".i")?.0.to_owned())
}

pub struct Intervals<'a> {
    facts: &'a Facts,
    /// An instruction that is missing here cannot run, as far as is known yet.
    known: HashMap<Value, Interval>,
}

impl<'a> Intervals<'a> {
    pub fn of(facts: &'a Facts) -> Self {
        let integers = facts.blocks.iter().flat_map(|block| block.instructions()).filter(|&it| bits(it).is_some());
        let (integers, mut growth): (Vec<Value>, HashMap<Value, u32>) = (integers.collect(), HashMap::new());
        let (mut all, mut changed) = (Self { facts, known: HashMap::new() }, true);
        while std::mem::take(&mut changed) {
            for &value in &integers {
                let (old, Some(new)) = (all.known.get(&value).copied(), all.evaluate(value)) else {
                    continue;
                };
                let mut new = new.join(old.unwrap_or(new));
                if Some(new) != old {
                    let times = growth.entry(value).and_modify(|times| *times += 1).or_default();
                    if let Some(old) = old.filter(|_| *times >= PATIENCE && value.opcode() == Opcode::PHI) {
                        new = widened(old, new).meet(whole(value));
                    }
                    all.known.insert(value, new);
                    changed = true;
                }
            }
        }
        // Every interval holds now, and so does one that is worked out from them. That takes back the jumps.
        for &value in integers.iter().chain(&integers) {
            all.evaluate(value).map(|new| all.known.entry(value).and_modify(|old| *old = new));
        }
        all
    }

    /// The interval of a value where these facts hold.
    pub fn given(&self, value: Value, facts: &[Fact]) -> Interval {
        self.refined(value, facts).unwrap_or_else(|| whole(value))
    }

    fn anywhere(&self, value: Value) -> Option<Interval> {
        match value.signed_integer() {
            Some(number) => Some(Interval::new(number.into(), number.into())),
            None if value.as_instruction().is_some() => self.known.get(&value).copied(),
            None => Some(whole(value)),
        }
    }

    /// The narrowest value that is the same number. A branch may test either.
    fn unextended(&self, value: Value) -> Value {
        let is_same =
            value.opcode() == Opcode::ZERO_EXTEND && self.anywhere(value.operand(0)).is_some_and(|it| it.least >= 0);
        if is_same { value.operand(0) } else { value }
    }

    fn refined(&self, value: Value, facts: &[Fact]) -> Option<Interval> {
        let mut own = self.anywhere(value)?;
        let number = self.unextended(value);
        for fact in facts {
            let is_left = self.unextended(fact.left) == number;
            if !is_left && self.unextended(fact.right) != number {
                continue;
            }
            let other = self.anywhere(if is_left { fact.right } else { fact.left })?;
            match fact.relation {
                Relation::Equal => own = own.meet(other),
                Relation::Unequal if other.least == other.most => {
                    own.least += i128::from(own.least == other.least);
                    own.most -= i128::from(own.most == other.least);
                }
                Relation::Below { gap, is_signed } if is_left && (is_signed || other.least >= 0) => {
                    own = own.meet(Interval::new(if is_signed { own.least } else { 0 }, other.most - gap));
                }
                Relation::Below { gap, is_signed } if !is_left && (is_signed || own.least >= 0) => {
                    own.least = own.least.max(gap + if is_signed { other.least } else { other.least.max(0) });
                }
                _ => {}
            }
        }
        (own.least <= own.most).then_some(own)
    }

    fn evaluate(&self, value: Value) -> Option<Interval> {
        if value.opcode() == Opcode::PHI {
            let each = value.incoming().into_iter();
            let each = each.filter_map(|(one, from)| self.refined(one, &self.facts.on_edge(from, value.block())));
            return each.reduce(Interval::join);
        }
        let integers = value.arguments().into_iter().filter(|&operand| bits(operand).is_some());
        let operands = integers.map(|operand| self.refined(operand, self.facts.at(value.block())));
        let result = result(value, &operands.collect::<Option<Vec<_>>>()?);
        Some(result.filter(|it| it.is_within(whole(value))).unwrap_or_else(|| whole(value)))
    }
}

fn whole(value: Value) -> Interval {
    Interval::signed(bits(value).unwrap_or(64))
}

fn widened(old: Interval, new: Interval) -> Interval {
    let below = STOPS.into_iter().rfind(|&stop| stop <= new.least).unwrap_or(i128::MIN);
    let above = STOPS.into_iter().find(|&stop| stop >= new.most).unwrap_or(i128::MAX);
    Interval::new(
        if new.least < old.least { below } else { old.least },
        if new.most > old.most { above } else { old.most },
    )
}

/// What an instruction gives if it does not wrap, from the intervals of its integer operands.
fn result(value: Value, operands: &[Interval]) -> Option<Interval> {
    let is_natural = operands.iter().all(|operand| operand.least >= 0);
    let is_shift = |by: Interval| by.is_within(Interval::new(0, i128::from(bits(value).unwrap_or(0)) - 1));
    let natural_most = || operands.iter().filter(|it| it.least >= 0).map(|it| it.most).min();
    Some(match (value.opcode(), operands) {
        (Opcode::ADD, &[a, b]) => a.corners(b, |a, b| a + b),
        (Opcode::OR, &[a, b]) if is_natural => {
            let filled = (a.most.max(b.most).cast_unsigned() + 1).next_power_of_two() - 1;
            Interval::new(a.least.max(b.least), (a.most + b.most).min(filled.cast_signed()))
        }
        (Opcode::XOR, &[a, b]) if is_natural => Interval::new(0, a.most + b.most),
        (Opcode::XOR, &[a, Interval { least: -1, most: -1 }]) => Interval::new(!a.most, !a.least),
        (Opcode::SUB, &[a, b]) => a.corners(b, |a, b| a - b),
        (Opcode::MUL, &[a, b]) => a.corners(b, |a, b| a * b),
        (Opcode::SHIFT_LEFT, &[a, b]) if is_shift(b) => a.corners(b, |a, b| a << b),
        (Opcode::SHIFT_RIGHT, &[a, b]) if is_shift(b) && is_natural => a.corners(b, |a, b| a >> b),
        (Opcode::SHIFT_RIGHT_SIGNED, &[a, b]) if is_shift(b) => a.corners(b, |a, b| a >> b),
        (Opcode::UNSIGNED_DIV, &[a, b]) if is_natural => a.corners(b, |a, b| a / b.max(1)),
        (Opcode::UNSIGNED_REM, &[a, b]) if b.least >= 0 => {
            Interval::new(0, (b.most - 1).max(0).min(if a.least >= 0 { a.most } else { b.most }))
        }
        (Opcode::AND, _) => Interval::new(0, natural_most()?),
        (Opcode::SELECT, &[_, a, b]) => a.join(b),
        (Opcode::ZERO_EXTEND, &[_]) if !is_natural => Interval::new(0, (1 << bits(value.operand(0))?) - 1),
        (Opcode::ZERO_EXTEND | Opcode::SIGN_EXTEND | Opcode::TRUNCATE, &[a]) => a,
        (Opcode::CALL, &[a, Interval { least, .. }, Interval { most, .. }]) if value.calls_one_of(BETWEEN) => {
            Interval::new(a.least.clamp(least, most), a.most.clamp(least, most))
        }
        (Opcode::CALL, []) => match &*sizes::register(value)? {
            "laneid" => Interval::new(0, 31),
            "tid.x" | "tid.y" | "tid.z" => Interval::new(0, 1023),
            "ntid.x" | "ntid.y" | "ntid.z" => Interval::new(1, 1024),
            "ctaid.x" => Interval::new(0, i32::MAX.into()),
            "nctaid.x" => Interval::new(1, i32::MAX.into()),
            "ctaid.y" | "ctaid.z" => Interval::new(0, 65534),
            "nctaid.y" | "nctaid.z" => Interval::new(1, 65535),
            _ => return None,
        },
        (Opcode::CALL, &[a, b]) => match (&*intrinsic(value)?, is_natural) {
            ("smin", _) | ("umin", true) => a.corners(b, i128::min),
            ("smax", _) | ("umax", true) => a.corners(b, i128::max),
            ("umin", false) => natural_most().map_or(a.join(b), |most| Interval::new(0, most)),
            ("umax", false) => a.join(b),
            ("usub.sat", true) => a.corners(b, |a, b| (a - b).max(0)),
            _ => return None,
        },
        _ => return None,
    })
}
