//! Makes a loop over `(start..end).step_by(step)` compare its index with `end`.
//!
//! `core` divides to count the turns, because the index might overflow, and counts those down, or in `fold` up. The division is slow, and the
//! count hides that the index is below the end.

use super::facts::{Fact, Facts, Relation};
use super::intervals::{self, Interval, Intervals, bits};
use super::sum::Sum;
use crate::llvm::{Block, Builder, Opcode, Predicate, Type, Value};

/// A phi of a loop that has one way in and one way back.
struct Counter {
    start: Value,
    next: Value,
    step: Value,
    before: Block,
    latch: Block,
}

impl Counter {
    fn of(phi: Value) -> Option<Self> {
        let ways: [(Value, Block); 2] = (phi.opcode() == Opcode::PHI).then(|| phi.incoming())?.try_into().ok()?;
        [ways, [ways[1], ways[0]]].into_iter().find_map(|[(start, before), (next, latch)]| {
            let operands = (next.opcode() == Opcode::ADD).then(|| next.arguments()).filter(|it| it.contains(&phi))?;
            Some(Self { start, next, step: operands.into_iter().find(|&it| it != phi)?, before, latch })
        })
    }
}

/// What a loop will test in the place of its count.
struct Range {
    count: Counter,
    turns: Value,
    index: Counter,
    end: Sum,
}

pub fn compare_with_ends(facts: &Facts, blocks: &[Block]) {
    let intervals = Intervals::of(facts);
    let find = |block: &Block| {
        let phis = Vec::from_iter(block.phis().into_iter().filter(|&it| bits(it).is_some()));
        let mut pairs = phis.iter().flat_map(|&count| phis.iter().map(move |&index| (count, index)));
        pairs.find_map(|(count, index)| range(Counter::of(count)?, Counter::of(index)?, *block, facts, &intervals))
    };
    for Range { count, turns, index, end } in blocks.iter().filter_map(find).collect::<Vec<_>>() {
        // The last step is now compared, so it must have a value.
        index.next.set_no_signed_wrap(0);
        for (block, index) in [(count.latch, index.next), (count.before, index.start)] {
            let branch = block.terminator();
            if let Some(test) = branch.condition().filter(|&test| block == count.latch || tests_for_zero(test, turns)) {
                let (builder, wide) = (Builder::before(branch), Type::integer(64));
                let widened = |value: Value| builder.cast(Opcode::ZERO_EXTEND, value, wide);
                let end = end.terms.first().map_or_else(|| wide.wide_constant(end.constant), |term| widened(term.0));
                let predicate = if test.tests_equality() { Predicate::AT_LEAST } else { Predicate::BELOW };
                branch.set_condition(builder.compare(predicate, widened(index), end));
            }
        }
    }
}

fn is_equality(test: Value) -> bool {
    test.opcode() == Opcode::COMPARE && [Predicate::EQUAL, Predicate::UNEQUAL].contains(&test.predicate())
}

fn tests_for_zero(test: Value, value: Value) -> bool {
    is_equality(test) && test.operand(0) == value && test.operand(1).is_null()
}

fn range(count: Counter, index: Counter, header: Block, facts: &Facts, intervals: &Intervals<'_>) -> Option<Range> {
    let says_not_zero = |fact: &&Fact| fact.relation == Relation::Unequal && fact.right.is_null();
    let test =
        count.latch.terminator().condition().filter(|&test| is_equality(test) && test.operand(0) == count.next)?;
    let turns = match count.step.signed_integer()? {
        -1 if test.operand(1).is_null() => count.start,
        1 if count.start.is_null() => test.operand(1),
        _ => return None,
    };
    let [stays, leaves] = [0, 1].map(|side| count.latch.successors()[side ^ usize::from(test.tests_equality())]);
    let in_loop = facts.only_through(header);
    let is_fixed = turns.as_instruction().is_none_or(|it| !in_loop.contains(&it.block()));
    (stays == header && leaves != header && is_fixed && count.latch == index.latch).then_some(())?;
    (in_loop.contains(&count.latch) && !in_loop.contains(&count.before)).then_some(())?;

    let exact = |value: Value| Sum::of(value, true, intervals);
    let gap = |one: &Sum, other: &Sum| one.clone().plus(-1, other)?.as_constant();
    let (start, step) = (exact(index.start), exact(index.step));
    let (distance, divisor) = rounded_up_quotient(turns, intervals)?;
    // The distance is 0 if the end is before the start.
    let end = match distance.terms[..] {
        [(call, 1)] if distance.constant == 0 && intervals::intrinsic(call).is_some_and(|it| it == "usub.sat") => {
            (gap(&exact(call.operand(1)), &start) == Some(0)).then(|| exact(call.operand(0)))?
        }
        _ => distance.plus(1, &start)?,
    };
    let is_small = |value: Value| intervals.given(value, &[]).is_within(Interval::new(0, 1 << 31));
    let is_plain_end = match end.terms[..] {
        [] => (0..1 << 31).contains(&end.constant),
        [(term, 1)] => end.constant == 0 && is_small(term),
        _ => false,
    };
    let is_natural = intervals.given(index.start, &[]).least >= 0;
    (is_plain_end
        && is_natural
        && is_small(index.step)
        && bits(index.next) >= Some(32)
        && gap(&divisor, &step) == Some(0))
    .then_some(())?;

    let has_a_turn = intervals.given(turns, &[]).least > 0
        || facts.on_edge(count.before, header).iter().any(|fact| match fact.relation {
            Relation::Below { gap: 1, .. } => {
                gap(&exact(fact.left), &start) == Some(0) && gap(&exact(fact.right), &end) == Some(0)
            }
            _ => {
                says_not_zero(&fact)
                    && (fact.left == turns || start.as_constant() == Some(0) && gap(&exact(fact.left), &end) == Some(0))
            }
        });
    has_a_turn.then_some(Range { count, turns, index, end })
}

/// If a value is a quotient that is rounded up, its dividend and its divisor.
fn rounded_up_quotient(value: Value, intervals: &Intervals<'_>) -> Option<(Sum, Sum)> {
    let exact = |value: Value| Sum::of(value, true, intervals);
    let uncast = |value: Value| if value.opcode() == Opcode::ZERO_EXTEND { value.operand(0) } else { value };
    let constant = |number: i128| Sum { constant: number, terms: Vec::new() };
    let quotient = |value: Value| {
        let divisor = match value.opcode() {
            Opcode::UNSIGNED_DIV => exact(value.operand(1)),
            Opcode::SHIFT_RIGHT => constant(1 << value.operand(1).signed_integer().filter(|by| (0..31).contains(by))?),
            _ => return None,
        };
        (intervals.given(value.operand(0), &[]).least >= 0).then(|| (value.operand(0), divisor))
    };
    let value = uncast(value);
    if let Some((dividend, divisor)) = quotient(value) {
        return Some((exact(dividend).plus(-1, &divisor)?.plus(1, &constant(1))?, divisor));
    }
    let parts: [Value; 2] = (value.opcode() == Opcode::ADD).then(|| value.arguments())?.try_into().ok()?;
    [parts, [parts[1], parts[0]]].into_iter().find_map(|[whole, extra]| {
        let ((dividend, divisor), test) = (quotient(uncast(whole))?, uncast(extra));
        let rest = (test != extra && test.opcode() == Opcode::COMPARE).then(|| test.operand(0))?;
        let by = match rest.opcode() {
            Opcode::UNSIGNED_REM => exact(rest.operand(1)),
            Opcode::AND if uncast(whole).opcode() == Opcode::SHIFT_RIGHT => {
                exact(rest.operand(1)).plus(1, &constant(1))?
            }
            _ => return None,
        };
        let is_same = rest.operand(0) == dividend && by.plus(-1, &divisor)?.as_constant() == Some(0);
        (is_same && tests_for_zero(test, rest) && !test.tests_equality()).then(|| (exact(dividend), divisor))
    })
}
