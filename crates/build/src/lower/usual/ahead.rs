//! Works out what a loop's values will be in its later turns. A check may fail before then, so the arithmetic makes no promises.

use std::collections::{HashMap, HashSet};

use super::facts::{self, Fact, Relation};
use super::intervals::{self, bits};
use crate::llvm::{Block, Builder, Module, Opcode, Predicate, Type, Value};

/// A few such steps cannot wrap and then pass their first value.
const LONGEST_STEP: i64 = 1 << 16;

/// A loop with one way in and one way back.
pub struct Turns {
    /// Each comes after those that lead to it. The last goes back to the first.
    pub blocks: Vec<Block>,
    /// Each phi of the first block, with its first value and its next.
    pub phis: Vec<(Value, Value, Value)>,
}

impl Turns {
    fn has(&self, value: Value) -> bool {
        value.as_instruction().is_some_and(|it| self.blocks.contains(&it.block()))
    }

    fn next(&self, phi: Value) -> Option<Value> {
        Some(self.phis.iter().find(|it| it.0 == phi)?.2)
    }

    /// The loop's loads that a value is made from, unless it takes anything else that cannot be worked out early.
    pub fn loads_behind(&self, value: Value) -> Option<Vec<Value>> {
        let (mut pending, mut seen, mut loads) = (vec![value], HashSet::new(), Vec::new());
        while let Some(value) = pending.pop() {
            match value.opcode() {
                _ if !self.has(value) || !seen.insert(value) => {}
                Opcode::LOAD => loads.push(value),
                Opcode::PHI => pending.push(self.next(value)?),
                _ => is_total(value).then(|| pending.extend(value.arguments()))?,
            }
        }
        Some(loads)
    }
}

/// Whether it is arithmetic that has a result for any operands, if it makes no promise about them.
pub fn is_total(value: Value) -> bool {
    let by = || value.operand(1).signed_integer();
    match value.opcode() {
        Opcode::ADD | Opcode::SUB | Opcode::MUL | Opcode::AND | Opcode::OR | Opcode::XOR => true,
        Opcode::COMPARE | Opcode::SELECT | Opcode::PTR_TO_INT => true,
        Opcode::TRUNCATE | Opcode::ZERO_EXTEND | Opcode::SIGN_EXTEND => true,
        Opcode::OFFSET => value.arguments().len() == 2,
        Opcode::SHIFT_LEFT | Opcode::SHIFT_RIGHT | Opcode::SHIFT_RIGHT_SIGNED => {
            by().zip(bits(value)).is_some_and(|(by, bits)| (0..bits.into()).contains(&by))
        }
        Opcode::UNSIGNED_DIV | Opcode::UNSIGNED_REM => by().is_some_and(|by| by != 0),
        Opcode::CALL => {
            intervals::intrinsic(value).is_some_and(|it| ["umin", "umax", "smin", "smax", "usub.sat"].contains(&&*it))
        }
        _ => false,
    }
}

pub struct Ahead<'a> {
    module: Module,
    of: &'a Turns,
    /// By the value and the turn.
    known: HashMap<(Value, usize), Value>,
    /// The casts of counters to 64 bits that [`Self::widen`] has given their values.
    widened: Vec<Value>,
    /// The instructions that all this has been worked out from, some of them more than once.
    pub inputs: Vec<Value>,
}

impl<'a> Ahead<'a> {
    /// From these values of the phis.
    pub fn new(module: Module, of: &'a Turns, states: &[Value]) -> Self {
        let known = of.phis.iter().zip(states).map(|(it, &state)| ((it.0, 0), state)).collect();
        Self { module, of, known, widened: Vec::new(), inputs: Vec::new() }
    }

    /// Whether no counter of 32 bits wraps in so many turns. All that is worked out afterwards assumes so, and counts in 64 bits, so
    /// that the turns' addresses are constants apart.
    pub fn widen(&mut self, builder: Builder, turns: usize) -> Vec<Value> {
        let (pair, mut tests) = (Type::integer(64), Vec::new());
        for cast in self.of.blocks.iter().flat_map(|block| block.instructions()) {
            let is_of_word =
                cast.opcode() == Opcode::ZERO_EXTEND && [bits(cast.operand(0)), bits(cast)] == [Some(32), Some(64)];
            let Some(Some(step @ 1..=LONGEST_STEP)) = is_of_word.then(|| self.step(cast.operand(0))) else {
                continue;
            };
            let first = self.value(builder, cast, 0);
            for turn in 1..turns {
                self.known.insert((cast, turn), builder.operate(Opcode::ADD, first, pair.constant(step * turn as i64)));
            }
            tests.push(builder.compare(Predicate::BELOW, self.known[&(cast, turns - 1)], pair.constant(1 << 32)));
            self.widened.push(cast);
        }
        tests
    }

    /// Each widened counter, with its value in a turn.
    pub fn counters(&self, turn: usize) -> impl Iterator<Item = (Value, Value)> {
        self.widened.iter().map(move |&cast| (cast, self.known[&(cast, turn)]))
    }

    /// Tests that all pass only if a condition will have this value in each of so many turns. It makes the loads that they need.
    pub fn always(&mut self, builder: Builder, condition: Value, is_true: bool, turns: usize) -> Vec<Value> {
        if let Some(parts) = self.of_counters(condition, is_true) {
            return parts.into_iter().flat_map(|(fact, step)| self.at_once(builder, fact, step, turns)).collect();
        }
        let wanted = Type::integer(1).constant(-i64::from(is_true));
        (0..turns).map(|turn| builder.compare(Predicate::EQUAL, self.value(builder, condition, turn), wanted)).collect()
    }

    /// If a condition only compares counters with what does not change: its parts, each with its counter's step.
    pub fn of_counters(&self, condition: Value, is_true: bool) -> Option<Vec<(Fact, i64)>> {
        let with_step = |fact: Option<Fact>| {
            let fact =
                fact.filter(|it| bits(it.left) >= Some(32) && !(self.of.has(it.left) && self.of.has(it.right)))?;
            let step = self.step(if self.of.has(fact.left) { fact.left } else { fact.right })?;
            match (fact.relation, step) {
                (Relation::Unequal, -1 | 1) | (Relation::Below { .. }, 0..=LONGEST_STEP) => Some((fact, step)),
                _ => None,
            }
        };
        facts::parts(condition, is_true, true).into_iter().map(with_step).collect()
    }

    fn at_once(&mut self, builder: Builder, fact: Fact, step: i64, turns: usize) -> Vec<Value> {
        let rises_on_left = self.of.has(fact.left);
        let (counter, end) = if rises_on_left { (fact.left, fact.right) } else { (fact.right, fact.left) };
        let [first, last, end] =
            [(counter, 0), (counter, turns - 1), (end, 0)].map(|it| self.value(builder, it.0, it.1));
        let Relation::Below { gap, is_signed } = fact.relation else {
            let (from, to) = if step == 1 { (first, end) } else { (end, first) };
            let left = builder.operate(Opcode::SUB, to, from);
            return vec![builder.compare(Predicate::AT_LEAST, left, left.type_of().constant(turns as i64))];
        };
        let (low, high) = if rises_on_left { (last, end) } else { (end, first) };
        let does_not_wrap = builder.compare(Predicate::below(false, is_signed), first, last);
        vec![does_not_wrap, builder.compare(Predicate::below(gap > 0, is_signed), low, high)]
    }

    /// The constant that each turn adds to a value, which may wrap.
    fn step(&self, value: Value) -> Option<i64> {
        let scale = |offset: Value| self.module.size_bytes(offset.offset_element()) as i64;
        let of = |index| self.step(value.operand(index));
        match value.opcode() {
            _ if !self.of.has(value) => Some(0),
            Opcode::ADD => of(0)?.checked_add(of(1)?),
            Opcode::SUB => of(0)?.checked_sub(of(1)?),
            Opcode::ZERO_EXTEND if self.widened.contains(&value) => of(0),
            Opcode::PTR_TO_INT if bits(value) == Some(64) => of(0),
            Opcode::OFFSET if bits(value.operand(1)) == Some(64) => {
                of(1)?.checked_mul(scale(value))?.checked_add(of(0)?)
            }
            Opcode::PHI => {
                let next = self.of.next(value).filter(|it| [Opcode::ADD, Opcode::OFFSET].contains(&it.opcode()))?;
                let by = next.operand(1).signed_integer().filter(|_| next.operand(0) == value)?;
                by.checked_mul(if next.opcode() == Opcode::OFFSET { scale(next) } else { 1 })
            }
            _ => None,
        }
    }

    fn value(&mut self, builder: Builder, old: Value, turn: usize) -> Value {
        if let Some(&known) = self.known.get(&(old, turn)).or((!self.of.has(old)).then_some(&old)) {
            let is_input = !self.of.has(old) || turn == 0 && self.of.next(old).is_some();
            self.inputs.extend((is_input && known.as_instruction().is_some()).then_some(known));
            return known;
        }
        let new = if let Some(next) = self.of.next(old) {
            self.value(builder, next, turn - 1)
        } else {
            let operands = Vec::from_iter(old.arguments().into_iter().map(|it| self.value(builder, it, turn)));
            match (old.opcode(), &operands[..]) {
                (Opcode::CALL, all) => builder.call(old.type_of(), old.callee().expect("it is a call"), all),
                (Opcode::LOAD, &[address]) => builder.load(old.type_of(), address),
                (Opcode::OFFSET, &[start, index]) => builder.element(old.offset_element(), start, index),
                (Opcode::COMPARE, &[left, right]) => builder.compare(old.predicate(), left, right),
                (_, &[condition, then, otherwise]) => builder.select(condition, then, otherwise),
                (opcode, &[left, right]) => builder.operate(opcode, left, right),
                (opcode, all) => builder.cast(opcode, all[0], old.type_of()),
            }
        };
        *self.known.entry((old, turn)).or_insert(new)
    }
}
