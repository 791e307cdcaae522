//! An integer as a constant plus multiples of other values. LLVM regroups sums and changes their width, so two values that are
//! the same number, or one that is a part of another, seldom look so.

use super::intervals::{Interval, Intervals, bits};
use crate::llvm::{Opcode, Value};

const DEPTH: u32 = 10;
const LARGEST_SCALE: i128 = 1 << 24;

/// Each term counts as a signed number.
#[derive(Clone, Default)]
pub struct Sum {
    pub constant: i128,
    pub terms: Vec<(Value, i128)>,
}

impl Sum {
    /// A sum that has the value's bits as its lowest bits. With `is_exact`, it is the value itself as a signed number.
    pub fn of(value: Value, is_exact: bool, intervals: &Intervals<'_>) -> Self {
        let mut sum = Self::default();
        sum.expand(value, 1, is_exact, DEPTH, intervals);
        sum
    }

    fn expand(&mut self, value: Value, scale: i128, is_exact: bool, depth: u32, intervals: &Intervals<'_>) {
        if let Some(number) = value.signed_integer() {
            return self.constant += scale * i128::from(number);
        }
        let constant = || value.operand(1).signed_integer().map(i128::from);
        let may_wrap = || intervals.given(value, &[]) == Interval::signed(bits(value).unwrap_or(64));
        let (scales, is_exact) = match value.opcode() {
            _ if depth == 0 || scale.abs() > LARGEST_SCALE => (None, is_exact),
            Opcode::ZERO_EXTEND if intervals.given(value.operand(0), &[]).least >= 0 => (Some(vec![1]), true),
            Opcode::SIGN_EXTEND => (Some(vec![1]), true),
            _ if is_exact && may_wrap() => (None, is_exact),
            Opcode::TRUNCATE if bits(value.operand(0)).is_some() => (Some(vec![1]), is_exact),
            Opcode::ADD => (Some(vec![1, 1]), is_exact),
            Opcode::OR if value.is_disjoint() => (Some(vec![1, 1]), is_exact),
            Opcode::SUB => (Some(vec![1, -1]), is_exact),
            // `!x` is `-1 - x`.
            Opcode::XOR if constant() == Some(-1) => (Some(vec![-1, 1]), is_exact),
            Opcode::MUL => (constant().filter(|factor| factor.abs() < LARGEST_SCALE).map(|it| vec![it]), is_exact),
            Opcode::SHIFT_LEFT => (constant().filter(|by| (0..24).contains(by)).map(|by| vec![1 << by]), is_exact),
            _ => (None, is_exact),
        };
        let Some(scales) = scales else {
            return self.add_term(value, scale);
        };
        for (index, factor) in (0..).zip(scales) {
            self.expand(value.operand(index), scale * factor, is_exact, depth - 1, intervals);
        }
    }

    fn add_term(&mut self, value: Value, scale: i128) {
        match self.terms.iter_mut().find(|term| term.0 == value) {
            Some(term) => term.1 += scale,
            None => self.terms.push((value, scale)),
        }
        self.terms.retain(|term| term.1 != 0);
    }

    /// `self + times * other`
    pub fn plus(mut self, times: i128, other: &Self) -> Option<Self> {
        other.terms.iter().for_each(|&(term, scale)| self.add_term(term, times * scale));
        self.constant = self.constant.checked_add(times.checked_mul(other.constant)?)?;
        Some(self)
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// The multiple of `part` whose terms are all among these.
    pub fn multiple_of(&self, part: &Self) -> Option<i128> {
        let scale_of = |value: Value| self.terms.iter().find(|term| term.0 == value).map(|term| term.1);
        let times = part.terms.first().and_then(|first| Some(scale_of(first.0)? / first.1))?;
        let is_all = part.terms.iter().all(|&(value, scale)| scale_of(value) == times.checked_mul(scale));
        is_all.then_some(times)
    }
}
