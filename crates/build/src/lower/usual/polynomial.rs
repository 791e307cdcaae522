//! Sums of products of a launch's sizes.

use std::collections::BTreeMap;

use super::intervals::Interval;

/// Limits that keep every value of a polynomial far inside an `i128`.
const MOST_FACTORS: usize = 3;
const MOST_TERMS: usize = 16;
const LARGEST_TERM: i128 = 1 << 110;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Source {
    Parameter(u32),
    Register(String),
}

/// A number below 2^31 that is the same for all threads.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Symbol {
    pub source: Source,
    pub least: i128,
    pub most: i128,
}

/// Each product's factors in order, and its coefficient, which is not 0.
#[derive(Clone, Default, PartialEq, Debug)]
pub struct Polynomial(BTreeMap<Vec<Symbol>, i128>);

impl Polynomial {
    pub fn constant(number: i128) -> Self {
        Self((number != 0).then_some((Vec::new(), number)).into_iter().collect())
    }

    pub fn of(symbol: Symbol) -> Self {
        Self([(vec![symbol], 1)].into())
    }

    /// It is `None` if it would be too large.
    fn sum(terms: impl Iterator<Item = Option<(Vec<Symbol>, i128)>>) -> Option<Self> {
        let mut sum = BTreeMap::new();
        for term in terms {
            let (mut factors, coefficient) = term?;
            factors.sort();
            let total: &mut i128 = sum.entry(factors).or_default();
            *total = total.checked_add(coefficient)?;
        }
        sum.retain(|_, coefficient| *coefficient != 0);
        let is_small = |(factors, coefficient): (&Vec<Symbol>, &i128)| {
            let largest = factors.iter().try_fold(*coefficient, |product, it| product.checked_mul(it.most.max(1)));
            factors.len() <= MOST_FACTORS && largest.is_some_and(|it| (-LARGEST_TERM..LARGEST_TERM).contains(&it))
        };
        (sum.len() <= MOST_TERMS && sum.iter().all(is_small)).then_some(Self(sum))
    }

    /// `self + scale * other`
    pub fn plus(&self, scale: i128, other: &Self) -> Option<Self> {
        let scaled =
            other.0.iter().map(|(factors, coefficient)| Some((factors.clone(), coefficient.checked_mul(scale)?)));
        Self::sum(self.0.clone().into_iter().map(Some).chain(scaled))
    }

    pub fn offset(&self, number: i128) -> Option<Self> {
        self.plus(number, &Self::constant(1))
    }

    pub fn times(&self, other: &Self) -> Option<Self> {
        let pairs = self.0.iter().flat_map(|one| other.0.iter().map(move |other| (one, other)));
        Self::sum(pairs.map(|(one, other)| Some(([&one.0[..], other.0].concat(), one.1.checked_mul(*other.1)?))))
    }

    /// An interval that holds all its values.
    pub fn interval(&self) -> Interval {
        self.0.iter().fold(Interval::new(0, 0), |sum, (factors, &coefficient)| {
            let ends = [|it: &Symbol| it.least, |it: &Symbol| it.most];
            let [one, other] = ends.map(|end| factors.iter().map(end).fold(coefficient, |product, it| product * it));
            Interval::new(sum.least + one.min(other), sum.most + one.max(other))
        })
    }

    /// Whether it is negative for all but tiny amounts of work. So is one that can be far below zero and never far above, and one that
    /// needs a size below 3.
    pub fn only_allows_little(&self) -> bool {
        let Interval { least, most } = self.interval();
        let from_three = self.counted_from(|symbol| if symbol.most > 1024 { 3 } else { 1 });
        least < -(1 << 30) && most < 1 << 30 || from_three.is_some_and(|it| it.interval().most < 0)
    }

    /// It in terms of how far each symbol is above its `floor`. Where none is below that, a term's sign is plain to see.
    fn counted_from(&self, floor: impl Fn(&Symbol) -> i128) -> Option<Self> {
        let above = |symbol: &Symbol| Self::of(Symbol { least: 0, ..symbol.clone() }).offset(floor(symbol));
        self.0.iter().try_fold(Self::default(), |sum, (factors, &coefficient)| {
            sum.plus(
                coefficient,
                &factors.iter().try_fold(Self::constant(1), |product, it| product.times(&above(it)?))?,
            )
        })
    }

    /// It without the positive terms that only take back a part of a negative product. That is never more.
    pub fn without_slack(&self) -> Self {
        let is_slack = |factors: &[Symbol]| {
            let is_larger =
                |other: &[Symbol]| other.len() > factors.len().max(1) && factors.iter().all(|it| other.contains(it));
            self.0.iter().any(|(other, &coefficient)| coefficient < 0 && is_larger(other))
        };
        Self(
            self.0
                .clone()
                .into_iter()
                .filter(|(factors, coefficient)| !(0..1 << 16).contains(coefficient) || !is_slack(factors))
                .collect(),
        )
    }

    /// Its negative terms, with their signs turned.
    pub fn needed(&self) -> Self {
        Self(
            self.0
                .iter()
                .filter(|term| *term.1 < 0)
                .map(|(factors, coefficient)| (factors.clone(), -coefficient))
                .collect(),
        )
    }

    /// Its symbols, if it is not negative whenever they are all at least 1.
    pub fn holds_unless_zero(&self) -> Option<Vec<Symbol>> {
        (self.counted_from(|_| 1)?.interval().least >= 0).then(|| self.0.keys().flatten().cloned().collect())
    }

    /// Whether it is at least `other` for any sizes.
    pub fn covers(&self, other: &Self) -> bool {
        self.plus(-1, other).is_some_and(|difference| difference.interval().least >= 0)
    }

    /// Each product's factors, and its coefficient.
    pub fn terms(&self) -> impl Iterator<Item = (&[Symbol], i128)> {
        self.0.iter().map(|(factors, &coefficient)| (&factors[..], coefficient))
    }
}
