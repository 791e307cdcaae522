//! Makes one branch of a run of checks, so that the loads between them can be in flight together.
//!
//! ```text
//!   check, load, check, load, check, load    ->    all three pass?  yes: load, load, load
//!                                                                   no:  check, check, panic
//! ```
//!
//! The check that panics is still the first that fails. It assumes that the optimiser is done.

use std::collections::HashSet;

use super::ahead::is_total;
use super::facts::{self, Relation};
use crate::llvm::{Block, Builder, Machine, Opcode, Predicate, Value, space};
use crate::origins;

const FEWEST_CHECKS: usize = 4;
/// Each index is held in registers from the one branch to its load. Those that differ by constants count once.
const MOST_INDICES: usize = 8;

/// Does so in these blocks, each of which comes after all that lie on every path to it.
pub fn join(machine: Machine, kernel: Value, blocks: &[Block]) {
    let mut joined = HashSet::new();
    for &block in blocks {
        let run = (!joined.contains(&block)).then(|| Run::from(block));
        if let Some(run) = run.filter(|run| run.checks.len() >= FEWEST_CHECKS) {
            joined.extend(run.checks.iter().map(|check| check.branch.block()));
            run.join();
        }
    }
    if !joined.is_empty() {
        machine.run_on(kernel, "simplifycfg,early-cse,adce");
    }
}

#[derive(Clone, Copy)]
struct Check {
    branch: Value,
    /// The value of its condition that passes.
    passes: bool,
}

/// The check that `start + offset` is below `length`.
#[derive(Clone, Copy, PartialEq)]
struct Bound {
    start: Value,
    length: Value,
    offset: i64,
}

impl Check {
    fn ending(block: Block) -> Option<Self> {
        facts::passing_side(block.terminator()).map(|passes| Self { branch: block.terminator(), passes })
    }

    fn condition(self) -> Value {
        self.branch.condition().expect("a check has two sides")
    }

    /// The block that follows if it passes, and the one that panics.
    fn sides(self) -> [Block; 2] {
        [!self.passes, self.passes].map(|side| self.branch.block().successors()[usize::from(side)])
    }

    fn bound(self) -> Option<Bound> {
        let [Some(fact)] = facts::parts(self.condition(), self.passes, true)[..] else {
            return None;
        };
        let is_sum = fact.left.opcode() == Opcode::ADD || fact.left.opcode() == Opcode::OR && fact.left.is_disjoint();
        let offset = is_sum.then(|| fact.left.operand(1).signed_integer()).flatten();
        let start = if offset.is_some() { fact.left.operand(0) } else { fact.left };
        let bound = Bound { start, length: fact.right, offset: offset.unwrap_or(0) };
        (fact.relation == Relation::Below { gap: 1, is_signed: false }).then_some(bound)
    }
}

/// Checks that follow each other, with nothing between them that a panic must wait for.
struct Run {
    checks: Vec<Check>,
    /// The arithmetic that the later checks and their panics need, each after its operands.
    early: Vec<Value>,
}

impl Run {
    fn from(first: Block) -> Self {
        let mut run = Self { checks: Vec::from_iter(Check::ending(first)), early: Vec::new() };
        while run.grow().is_some() {}
        run
    }

    fn grow(&mut self) -> Option<()> {
        let [block, _] = self.checks.last()?.sides();
        let check = Check::ending(block).filter(|_| block.ways_in() == 1 && block.phis().is_empty())?;
        block.instructions().into_iter().all(can_be_skipped).then_some(())?;
        let all = || self.checks.iter().copied().chain([check]);
        let indices: HashSet<Value> = all().map(|it| it.bound().map_or(it.branch, |bound| bound.start)).collect();
        (indices.len() <= MOST_INDICES).then_some(())?;

        let later: HashSet<Block> = all().skip(1).map(|it| it.branch.block()).collect();
        let stores = later.iter().flat_map(|it| it.instructions()).any(|it| it.opcode() == Opcode::STORE);
        (!stores || check.sides()[1].instructions().into_iter().all(only_reports)).then_some(())?;
        let needed = |it: Value| if it.opcode() == Opcode::PHI { vec![it.value_from(block)] } else { it.arguments() };
        let mut early = self.early.clone();
        let mut wanted = check.sides()[1].instructions().into_iter().flat_map(needed).chain([check.condition()]);
        wanted.try_for_each(|value| gather(value, &later, &mut early))?;
        self.early = early;
        self.checks.push(check);
        Some(())
    }

    fn join(&self) {
        let (first, function) = (self.checks[0], self.checks[0].branch.function());
        self.early.iter().for_each(|value| value.move_before(first.branch));
        let all_pass = self.all_pass(Builder::before(first.branch));

        let (test, [next, _]) = (function.add_block(), first.sides());
        let again = Vec::from_iter(self.checks.iter().map(|_| function.add_block()));
        test.move_before(next);
        Builder::at_end(test).branch(all_pass, next, again[0]);
        for (at, &check) in self.checks.iter().enumerate() {
            let (builder, [_, panic]) = (Builder::at_end(again[at]), check.sides());
            match again.get(at + 1) {
                Some(&next) if check.passes => builder.branch(check.condition(), next, panic),
                Some(&next) => builder.branch(check.condition(), panic, next),
                None => builder.jump(panic),
            };
            panic.phis().into_iter().for_each(|phi| phi.add_incoming(phi.value_from(check.branch.block()), again[at]));
            check.branch.set_condition(all_pass.type_of().constant(-i64::from(check.passes)));
        }
        first.branch.block().redirect(next, test);
    }

    /// A test that is true exactly if every check passes.
    fn all_pass(&self, builder: Builder) -> Value {
        let bounds = Vec::from_iter(self.checks.iter().filter_map(|check| check.bound()));
        let tests = self.checks.iter().flat_map(|check| {
            let Some((bound, [least, most])) = check.bound().and_then(|it| Some((it, neighbours(it, &bounds)?))) else {
                let fails = check.condition().type_of().constant(i64::from(check.passes) - 1);
                return vec![builder.operate(Opcode::XOR, check.condition(), fails)];
            };
            // Neighbours that wrap would include the largest number, which is below no length.
            let at = |offset| builder.operate(Opcode::ADD, bound.start, bound.start.type_of().constant(offset));
            let ends = [(Predicate::BELOW, at(least), at(most)), (Predicate::BELOW, at(most), bound.length)];
            Vec::from(ends.map(|(predicate, left, right)| builder.compare(predicate, left, right)))
        });
        // A later value may promise what only an earlier check ensures.
        let tests = Vec::from_iter(tests).into_iter();
        tests.reduce(|all, one| builder.select(all, one, one.type_of().zero())).expect("there are checks")
    }
}

/// The least and the most offset of the unbroken row of checks that this one is in, if it has at least three.
fn neighbours(bound: Bound, all: &[Bound]) -> Option<[i64; 2]> {
    let [least, most] = [-1, 1].map(|step| {
        let next =
            |it: &Bound| Some(Bound { offset: it.offset.checked_add(step)?, ..*it }).filter(|it| all.contains(it));
        std::iter::successors(Some(bound), next).last().unwrap_or(bound).offset
    });
    (most - least >= 2).then_some([least, most])
}

/// Whether no one can tell that it did not run before a panic, which ends the grid and its shared memory.
fn can_be_skipped(instruction: Value) -> bool {
    match instruction.opcode() {
        Opcode::LOAD | Opcode::STORE if !instruction.is_plain() => false,
        Opcode::LOAD => true,
        Opcode::STORE => origins::space(instruction.address()) == space::SHARED,
        _ => {
            instruction.only_computes()
                || ["llvm.assume", "llvm.experimental.noalias"].iter().any(|it| instruction.calls_one_of(it))
        }
    }
}

/// Whether a part of a panic is sure to read no shared memory, as a message's value or a function of the user's could.
fn only_reports(instruction: Value) -> bool {
    instruction.only_computes() || ["launchfit.panic", "llvm.trap"].iter().any(|it| instruction.calls_one_of(it))
}

/// Adds to `early` what a value is computed from in these blocks, if that can run at any time.
fn gather(value: Value, blocks: &HashSet<Block>, early: &mut Vec<Value>) -> Option<()> {
    if value.as_instruction().is_some_and(|it| blocks.contains(&it.block())) && !early.contains(&value) {
        is_total(value).then_some(())?;
        value.arguments().into_iter().try_for_each(|operand| gather(operand, blocks, early))?;
        early.push(value);
    }
    Some(())
}
