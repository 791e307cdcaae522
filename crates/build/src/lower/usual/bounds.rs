//! Replaces checks by conditions on the launch's sizes.
//!
//! Where `x < width` and `y < height`, the index `y * width + x` is at most `height * width - 1`. So its check passes in every
//! launch whose slice has `height * width` elements. A bound is only used if some thread is likely to reach it, because a
//! condition that fails sends the launch to the slower body.

use super::conditions;
use super::facts::{self, Fact, Facts, Relation};
use super::intervals::{self, Interval, Intervals, bits};
use super::polynomial::{Polynomial, Source, Symbol};
use super::sizes::{self, BETWEEN};
use super::sum::Sum;
use crate::llvm::{Block, Opcode, Value};

/// How many values one check's search may look at.
const STEPS: u32 = 400;
/// Every thread tests each condition.
const MOST_CONDITIONS: usize = 12;

/// Takes the checks that it can out of these blocks. That is right if none of the polynomials that it gives is negative.
pub fn remove_checks(facts: &Facts, blocks: &[Block]) -> Vec<Polynomial> {
    let (intervals, mut conditions, mut removed) = (Intervals::of(facts), Vec::new(), Vec::new());
    for branch in blocks.iter().map(|block| block.terminator()) {
        let Some((condition, passing)) = branch.condition().zip(facts::passing_side(branch)) else {
            continue;
        };
        let prove_all = |search: &mut Search<'_>, known: &[Fact]| {
            facts::parts(condition, passing, true).into_iter().try_for_each(|part| search.prove(part?, known))
        };
        if Search::attempt_at(facts, &intervals, branch.block(), &mut conditions, prove_all) {
            removed.push((branch, condition.type_of().constant(-i64::from(passing))));
        }
    }
    removed.into_iter().for_each(|(branch, passing)| branch.set_condition(passing));
    conditions
}

/// Some number between these two has the value's bits as its lowest bits. So sums and products need no care for wrapping, and
/// [`Search::within`] is asked where the value itself matters.
#[derive(Clone)]
struct Bounds {
    least: Polynomial,
    most: Polynomial,
}

impl Bounds {
    fn exactly(value: Polynomial) -> Self {
        Self { least: value.clone(), most: value }
    }

    fn is_exact(&self) -> bool {
        self.least == self.most
    }

    /// `self + scale * other`
    fn plus(&self, scale: i128, other: &Self) -> Option<Self> {
        let (low, high) = if scale < 0 { (&other.most, &other.least) } else { (&other.least, &other.most) };
        Some(Self { least: self.least.plus(scale, low)?, most: self.most.plus(scale, high)? })
    }
}

/// A search for the bounds of values at one place.
pub struct Search<'a> {
    facts: &'a Facts,
    intervals: &'a Intervals<'a>,
    /// The conditions under which the check runs.
    guards: Vec<Value>,
    /// All that has been found holds if none of these is negative.
    conditions: Vec<Polynomial>,
    /// The values whose bounds are being looked for, which cannot rest on themselves.
    open: Vec<Value>,
    steps: u32,
}

impl<'a> Search<'a> {
    /// Says whether a search in a block succeeds, and if it does, adds what that takes to `conditions`.
    pub fn attempt_at(
        facts: &'a Facts,
        intervals: &'a Intervals<'a>,
        block: Block,
        conditions: &mut Vec<Polynomial>,
        goal: impl FnOnce(&mut Self, &[Fact]) -> Option<()>,
    ) -> bool {
        let (guards, open) = (facts.guards(block), Vec::new());
        let mut search = Self { facts, intervals, guards, conditions: conditions.clone(), open, steps: STEPS };
        let succeeds = goal(&mut search, facts.at(block)).is_some() && search.conditions.len() <= MOST_CONDITIONS;
        succeeds.then(|| *conditions = search.conditions).is_some()
    }

    /// Shows that a sum of 64 bits is a signed number of 32, and unless `is_signed`, that it is not negative.
    pub fn fits_word(&mut self, sum: &Sum, is_signed: bool, known: &[Fact]) -> Option<()> {
        let bounds = self.of_sum(sum.clone(), 64, false, known)?;
        if !is_signed {
            self.require(bounds.least.clone())?;
        }
        self.unwrapped(32, bounds).map(drop)
    }

    fn prove(&mut self, check: Fact, known: &[Fact]) -> Option<()> {
        let (left, right) = (check.left, check.right);
        let is_signed = matches!(check.relation, Relation::Below { is_signed: true, .. });
        if self.attempt(|search| search.prove_below_quotient(check, known)).is_some() {
            return Some(());
        }
        let (low, high) = (self.within(left, is_signed, known)?, self.within(right, is_signed, known)?);
        match check.relation {
            Relation::Below { gap, .. } => self.require(high.least.plus(-1, &low.most)?.offset(-gap)?),
            // LLVM also checks so an index that counts up, and a length that is known to be no less.
            Relation::Unequal => [(&low, &high), (&high, &low)]
                .into_iter()
                .filter(|(_, high)| high.most != Polynomial::default())
                .find_map(|(low, high)| self.require(high.least.plus(-1, &low.most)?.offset(-1)?)),
            Relation::Equal if low.is_exact() && high.is_exact() => {
                self.require(high.least.plus(-1, &low.most)?)?;
                self.require(low.least.plus(-1, &high.most)?)
            }
            _ => None,
        }
    }

    /// LLVM checks `32 * row` against a length by checking `row` against a 32nd of it, which is no polynomial.
    fn prove_below_quotient(&mut self, check: Fact, known: &[Fact]) -> Option<()> {
        [Relation::Unequal, Relation::Below { gap: 1, is_signed: false }].contains(&check.relation).then_some(())?;
        let by = || check.right.operand(1).signed_integer().map(i128::from);
        let divisor = match check.right.opcode() {
            Opcode::SHIFT_RIGHT => 1 << by().filter(|by| (1..24).contains(by))?,
            Opcode::UNSIGNED_DIV => by().filter(|by| (1..1 << 24).contains(by))?,
            _ => return None,
        };
        let (row, whole) = (self.within(check.left, false, known)?, self.within(check.right.operand(0), false, known)?);
        self.require(whole.least.plus(-divisor, &row.most.offset(1)?)?)
    }

    /// Makes it a condition that this is not negative, unless that is certain. It fails if that is unlikely.
    fn require(&mut self, condition: Polynomial) -> Option<()> {
        let is_likely = condition.interval().most >= 0 && !condition.only_allows_little();
        is_likely.then(|| conditions::add(&mut self.conditions, condition))
    }

    /// Keeps the conditions of a search only if it succeeds.
    fn attempt<T>(&mut self, search: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let before = self.conditions.clone();
        search(self).or_else(|| {
            self.conditions = before;
            None
        })
    }

    /// The bounds of the value itself as a signed number. Unless `is_signed`, it is not negative, so it is the unsigned number too.
    fn within(&mut self, value: Value, is_signed: bool, known: &[Fact]) -> Option<Bounds> {
        let bounds = self.bounds(value, known)?;
        let mut bounds = self.unwrapped(bits(value)?, bounds)?;
        let least = self.intervals.given(value, known).least;
        if !bounds.is_exact() && least > bounds.least.interval().most {
            bounds.least = Polynomial::constant(least);
        }
        if !is_signed && least < 0 {
            self.require(bounds.least.clone())?;
        }
        Some(bounds)
    }

    /// Requires that the number between these bounds is a signed one of this width, and so is the value itself.
    fn unwrapped(&mut self, width: u32, bounds: Bounds) -> Option<Bounds> {
        let limits = Interval::signed(width);
        self.require(Polynomial::constant(limits.most).plus(-1, &bounds.most)?)?;
        self.require(bounds.least.offset(-limits.least)?).map(|()| bounds)
    }

    fn bounds(&mut self, value: Value, known: &[Fact]) -> Option<Bounds> {
        self.steps = self.steps.checked_sub(1)?;
        // An earlier check's length may be far more than the index ever is.
        let mut ways = [false, true].into_iter().take(if self.open.is_empty() { 2 } else { 1 });
        let (sum, width) = (Sum::of(value, false, self.intervals), bits(value)?);
        ways.find_map(|trusts_checks| self.attempt(|search| search.of_sum(sum.clone(), width, trusts_checks, known)))
    }

    fn of_sum(&mut self, mut sum: Sum, width: u32, trusts_checks: bool, known: &[Fact]) -> Option<Bounds> {
        let mut total = Bounds::exactly(Polynomial::default());
        let usable = known.iter().rev().filter(|fact| trusts_checks || !fact.is_check);
        let part = |fact: &Fact| Sum::of(fact.left, bits(fact.left) < Some(width), self.intervals);
        let mut tested: Vec<(Sum, &Fact)> = usable.map(|fact| (part(fact), fact)).collect();
        tested.retain(|(part, _)| part.terms.iter().any(|term| symbol(term.0).is_none()));
        tested.sort_by_key(|(part, _)| std::cmp::Reverse(part.terms.len()));
        for (part, fact) in tested {
            let Some(times) = sum.multiple_of(&part) else {
                continue;
            };
            if let Some(bounds) = self.attempt(|search| search.of_tested(fact, known)) {
                total = total.plus(times, &bounds)?;
                sum = sum.plus(-times, &part)?;
            }
        }
        total = total.plus(sum.constant, &Bounds::exactly(Polynomial::constant(1)))?;
        sum.terms.into_iter().try_fold(total, |total, (term, scale)| {
            let bounds = self.of_term(term, known)?;
            total.plus(scale, &if bits(term)? < width { self.unwrapped(bits(term)?, bounds)? } else { bounds })
        })
    }

    /// The bounds of a fact's left side, from its right.
    fn of_tested(&mut self, fact: &Fact, known: &[Fact]) -> Option<Bounds> {
        let Relation::Below { gap, is_signed } = fact.relation else {
            return None;
        };
        // A branch may have said more of the terms since their sum was made.
        let sum = Sum::of(fact.left, true, self.intervals);
        let least_of = |&(term, scale): &(Value, i128)| {
            let Interval { least, most } = self.intervals.given(term, known);
            (least * scale).min(most * scale)
        };
        // Or of a neighbour, as in `x - 1 >= 0`.
        let of_neighbour = |other: &Fact| {
            let floor = i128::from(other.left.signed_integer()?);
            let apart = sum.clone().plus(-1, &Sum::of(other.right, true, self.intervals))?.as_constant()?;
            matches!(other.relation, Relation::Below { gap: 1, is_signed: true }).then_some(floor + 1 + apart)
        };
        let of_terms = sum.constant + sum.terms.iter().map(least_of).sum::<i128>();
        let least = known
            .iter()
            .filter_map(of_neighbour)
            .fold(self.intervals.given(fact.left, known).least.max(of_terms), i128::max);
        (!is_signed || least >= 0).then_some(())?;
        let of_limit = |search: &mut Self| search.within(fact.right, is_signed, known);
        // A phi is held open where its own bounds are looked for.
        let limit =
            if fact.right.opcode() == Opcode::PHI { of_limit(self) } else { self.nested(fact.right, of_limit) }?;
        Some(Bounds { least: Polynomial::constant(least.max(0)), most: limit.most.offset(-gap)? })
    }

    fn nested(&mut self, value: Value, search: impl FnOnce(&mut Self) -> Option<Bounds>) -> Option<Bounds> {
        (!self.open.contains(&value)).then(|| self.open.push(value))?;
        let found = search(self);
        self.open.pop();
        found
    }

    fn of_term(&mut self, value: Value, known: &[Fact]) -> Option<Bounds> {
        if let Some(symbol) = symbol(value) {
            return Some(Bounds::exactly(Polynomial::of(symbol)));
        }
        let Interval { least, most } = self.intervals.given(value, known);
        let numeric = Bounds { least: Polynomial::constant(least), most: Polynomial::constant(most) };
        match value.opcode() {
            _ if least == most => Some(numeric),
            Opcode::ZERO_EXTEND => self.within(value.operand(0), false, known),
            Opcode::ADD | Opcode::SUB | Opcode::OR | Opcode::SHIFT_LEFT => {
                self.nested(value, |search| search.bounds(value, known))
            }
            Opcode::SELECT => {
                let [one, other] = [(1, true), (2, false)].map(|(side, is_true)| {
                    let tested = facts::parts(value.operand(0), is_true, false).into_iter().flatten();
                    self.within(value.operand(side), false, &Vec::from_iter(known.iter().copied().chain(tested)))
                });
                self.either(one?, other?)
            }
            Opcode::MUL => self.of_product(value, known),
            Opcode::UNSIGNED_REM if value.operand(1).as_constant().is_none() => {
                let divisor = self.within(value.operand(1), false, known).filter(Bounds::is_exact)?;
                Some(Bounds { least: Polynomial::default(), most: divisor.most.offset(-1)? })
            }
            // A remainder of an index takes all its values, and so does its quotient.
            Opcode::UNSIGNED_REM | Opcode::AND | Opcode::UNSIGNED_DIV | Opcode::SHIFT_RIGHT => {
                let index = self.within(value.operand(0), false, known)?;
                let by = i128::from(value.operand(1).signed_integer().filter(|&by| by > 0)?);
                // An earlier check may have limited the index, as that of a shared array does the block's width.
                let limits = self.conditions.iter().filter_map(|it| Some(it.plus(1, &index.most)?.interval()));
                let largest =
                    limits.chain([index.most.interval()]).filter(|it| it.least == it.most).map(|it| it.most).min();
                let most = match value.opcode() {
                    Opcode::UNSIGNED_REM | Opcode::AND => most,
                    Opcode::UNSIGNED_DIV => largest? / by,
                    _ => largest? >> by.min(63),
                };
                Some(Bounds { most: Polynomial::constant(most), ..numeric })
            }
            Opcode::PHI => self.nested(value, |search| search.of_choice(value)),
            Opcode::CALL => self.of_index(value, numeric.clone()).or_else(|| self.of_clamp(value, numeric, known)),
            _ => None,
        }
    }

    fn of_product(&mut self, product: Value, known: &[Fact]) -> Option<Bounds> {
        let (one, other) = (self.bounds(product.operand(0), known)?, self.bounds(product.operand(1), known)?);
        // A factor that is exact only has to keep the order of the other's bounds.
        for (factor, beside) in [(&one, &other), (&other, &one)] {
            if !beside.is_exact() || factor.is_exact() {
                self.require(factor.least.clone())?;
            }
        }
        Some(Bounds { least: one.least.times(&other.least)?, most: one.most.times(&other.most)? })
    }

    /// A thread's or a block's index reaches its extent, unless a branch has tested something that comes from it.
    fn of_index(&self, call: Value, numeric: Bounds) -> Option<Bounds> {
        let is_limited = call.calls_one_of(BETWEEN);
        let name = sizes::register(if is_limited { call.operand(0) } else { call })?;
        if name == "laneid" || is_limited && name.starts_with("tid") {
            return Some(numeric);
        }
        let derived = sizes::computed_from([call].into_iter(), |_| true);
        // A test that also depends on the block is one for an edge, and leaves a whole block somewhere.
        let is_block =
            |it: &Value| name.starts_with("tid") && sizes::register(*it).is_some_and(|it| it.starts_with("ctaid"));
        let for_edges = sizes::computed_from(call.function().instructions().into_iter().filter(is_block), |_| true);
        let limits_it = |guard: &Value| derived.contains(guard) && !for_edges.contains(guard);
        let extent = extent(&format!("n{name}")).filter(|_| !self.guards.iter().any(limits_it))?;
        Some(Bounds { most: Polynomial::of(extent).offset(-1)?, ..numeric })
    }

    fn of_clamp(&mut self, call: Value, numeric: Bounds, known: &[Fact]) -> Option<Bounds> {
        let name = intervals::intrinsic(call)?;
        if name == "usub.sat" {
            let (from, taken) =
                (self.within(call.operand(0), false, known)?, self.within(call.operand(1), false, known)?);
            return Some(Bounds { least: from.least.plus(-1, &taken.most)?, most: from.most });
        }
        ["umin", "smin", "umax", "smax"].contains(&&*name).then_some(())?;
        let is_signed = name.starts_with('s');
        if name.ends_with("max") {
            let Some(floor) = call.operand(1).signed_integer() else {
                let size = call
                    .arguments()
                    .into_iter()
                    .find_map(symbol)
                    .filter(|_| is_signed || numeric.least.interval().least >= 0)?;
                return Some(Bounds { least: Polynomial::of(size), ..numeric });
            };
            let own = self.within(call.operand(0), is_signed, known)?;
            (is_signed || floor >= 0).then_some(())?;
            if numeric.most.interval().most <= 1024 {
                // A thread's index may well stay below the floor.
                return Some(numeric);
            }
            self.require(own.most.offset(-i128::from(floor))?)?;
            return Some(Bounds { most: own.most, ..numeric });
        }
        let (limit, other) = [(1, 0), (0, 1)].into_iter().find_map(|(side, other)| {
            let limit =
                self.attempt(|search| search.within(call.operand(side), is_signed, known).filter(Bounds::is_exact));
            Some((limit?.most, call.operand(other)))
        })?;
        if is_signed && self.intervals.given(other, known).least < 0 {
            return Some(Bounds { most: limit, ..numeric });
        }
        self.require(limit.clone())?;
        Some(Bounds { least: Polynomial::default(), most: limit })
    }

    /// The bounds of a loop's counter, or of another choice between two values. Only a counter that steps by one can be negative.
    fn of_choice(&mut self, phi: Value) -> Option<Bounds> {
        let mut ways: [(Value, Block); 2] = phi.incoming().try_into().ok()?;
        let halves = |value: Value| value.opcode() == Opcode::SHIFT_RIGHT && value.operand(0) == phi;
        ways.sort_by_key(|way| halves(way.0) || Sum::of(way.0, false, self.intervals).terms.contains(&(phi, 1)));
        let [(first, before), (next, after)] = ways.map(|(value, from)| (value, self.facts.on_edge(from, phi.block())));
        let step = Sum::of(next, false, self.intervals);
        let steps_by_one = step.terms == [(phi, 1)] && step.constant == 1;
        let start = self.within(first, steps_by_one, &before)?;
        if halves(next) {
            return Some(Bounds { least: Polynomial::default(), ..start });
        }
        // A counter that starts alike in all threads and takes long steps stops short of its limit.
        if step.terms.contains(&(phi, 1)) && !steps_by_one && start.is_exact() {
            return None;
        }
        let is_end =
            |fact: &&Fact| steps_by_one && fact.relation == Relation::Unequal && [next, phi].contains(&fact.left);
        let most = match after.iter().rfind(is_end) {
            // A counter that was below its end, and has not come to it, is still below it. With `..=` it takes one more step.
            Some(end) => self
                .within(end.right, false, &after)
                .filter(Bounds::is_exact)?
                .most
                .offset(-i128::from(end.left == next))?,
            None => self.within(next, false, &after)?.most,
        };
        if !steps_by_one {
            return self.either(start, Bounds { least: Polynomial::default(), most });
        }
        self.require(most.plus(-1, &start.most)?)?;
        Some(Bounds { most, ..start })
    }

    /// Bounds that hold for both of two values that are not negative.
    fn either(&mut self, one: Bounds, other: Bounds) -> Option<Bounds> {
        let mut orders = [(&one.most, &other.most), (&other.most, &one.most)];
        orders.sort_by_key(|(high, low)| !high.covers(low));
        let most =
            orders.into_iter().find_map(|(high, low)| self.require(high.plus(-1, low)?).map(|()| high.clone()))?;
        Some(Bounds { least: Polynomial::default(), most })
    }
}

/// The size that a value is, if it is one.
pub fn symbol(value: Value) -> Option<Symbol> {
    let uncast = |value: Value, cast| if value.opcode() == cast { value.operand(0) } else { value };
    let call = uncast(value, Opcode::ZERO_EXTEND);
    let read = if call.calls_one_of(BETWEEN) { uncast(call.operand(0), Opcode::TRUNCATE) } else { call };
    match read.as_argument().filter(|_| read != call) {
        Some(parameter) => {
            let index = parameter.parameter_of().parameters().into_iter().position(|it| it == parameter)?;
            Some(Symbol { source: Source::Parameter(index as u32), least: 0, most: i32::MAX.into() })
        }
        None => extent(&sizes::register(read)?),
    }
}

fn extent(register: &str) -> Option<Symbol> {
    let most = match register.split_once('.')?.0 {
        "ntid" => 1024,
        "nctaid" => i32::MAX.into(),
        _ => return None,
    };
    Some(Symbol { source: Source::Register(register.to_owned()), least: 1, most })
}
