//! Runs a loop that still has checks or tests for an edge several turns at a time, as in a sparse matrix's product with a vector.
//!
//! With a branch before each load, a thread has one load in flight. So a new loop first works out whether all the checks and tests of
//! its next turns will pass, and then runs those turns with none. Once that is not so, or too few turns are left, the loop as it was written
//! takes over, and that is where a failing check panics.

use std::collections::HashMap;

use super::ahead::{Ahead, Turns};
use super::facts::{self, Facts, Relation};
use super::split;
use crate::llvm::{Block, Builder, Machine, Module, Opcode, Predicate, Type, Value};
use crate::{arguments, origins, signatures, unroll};

/// In instructions.
const LARGEST_BODY: usize = 48;
/// The turns of each new loop. Eight turns read a whole sector of 32-bit values, and four suit short rows and what is left of long ones.
const BATCHES: [usize; 2] = [8, 4];

/// Whether a kernel has such a loop.
pub fn help(module: Module, kernel: Value) -> bool {
    let facts = Facts::of(kernel);
    unroll::back_edges(kernel).into_keys().any(|first| Loop::at(module, &facts, first).is_some())
}

/// Does so for each such loop in these blocks.
pub fn add(machine: Machine, module: Module, kernel: Value, blocks: &[Block]) {
    let (back_edges, find) = (unroll::back_edges(kernel), |first| Loop::at(module, &Facts::of(kernel), first));
    let mut inputs = Vec::new();
    for &first in blocks.iter().filter(|&it| back_edges.contains_key(it) && find(*it).is_some()) {
        for turns in BATCHES {
            machine.run_on(kernel, "lcssa");
            inputs.extend(find(first).into_iter().flat_map(|it| it.batch(module, turns)));
        }
    }
    kernel.instructions().into_iter().filter(|it| inputs.contains(it)).for_each(take_back_promises);
}

/// A value may promise what only a check in the loop ensures, as `b - a` promises not to wrap after `b.checked_sub(a).unwrap()`. A
/// batch tests it ahead of that check, and the optimiser would drop the check's own test on the strength of the promise.
///
/// Every use gets the frozen value, so that the optimiser still sees that a turn loads what its lookup did.
fn take_back_promises(value: Value) {
    let next = if value.opcode() == Opcode::PHI { Some(value.block().after_phis()) } else { value.next_instruction() };
    let frozen = Builder::before(next.expect("it is no terminator")).freeze(value);
    value.replace_uses(frozen);
    frozen.set_operand(0, value);
}

/// A load that a check depends on. It is from a slice that nothing writes, so it can be made early if it is of an element.
struct Lookup {
    load: Value,
    start: Value,
    length: Value,
    bytes: i64,
}

impl Lookup {
    fn of(module: Module, load: Value) -> Option<Self> {
        let [slice] = origins::of([load.operand(0)]).try_into().ok()?;
        let (length, bytes) = signatures::slice_of_numbers(slice)?;
        (module.size_bytes(load.type_of()) == bytes && slice.has("noalias") && slice.has("readonly")).then_some(Self {
            load,
            start: slice,
            length,
            bytes: bytes as i64,
        })
    }

    /// Conditions in the loop that are true if it is of an element.
    fn tests(&self) -> [Value; 2] {
        let (builder, pair) = (Builder::before(self.load), Type::integer(64));
        // The slice starts at its parameter unless that is null, and then it is empty.
        let entry = Builder::before(self.load.function().first_instruction());
        let start = entry.cast(Opcode::PTR_TO_INT, arguments::start_of_slice(entry, self.start), pair);
        let address = builder.cast(Opcode::PTR_TO_INT, self.load.operand(0), pair);
        let offset = builder.operate(Opcode::SUB, address, start);
        let excess = builder.operate(Opcode::AND, offset, pair.constant(self.bytes - 1));
        [
            builder.compare(
                Predicate::BELOW,
                offset,
                entry.operate(Opcode::MUL, self.length, pair.constant(self.bytes)),
            ),
            builder.compare(Predicate::EQUAL, excess, pair.zero()),
        ]
    }
}

/// A branch that can leave the loop.
struct Exit {
    branch: Value,
    /// The value of its condition that stays in the loop.
    stays: bool,
    needs_lookup: bool,
}

/// An innermost loop that writes only to fixed places, and that only its last block leaves without a panic.
struct Loop {
    turns: Turns,
    before: Block,
    exits: Vec<Exit>,
    /// The branches that skip a load at an edge, as in `if i + k < len`, each with the value of its condition that does not.
    edges: Vec<(Value, bool)>,
    lookups: Vec<Lookup>,
}

impl Loop {
    /// The one that starts at this block.
    fn at(module: Module, facts: &Facts, first: Block) -> Option<Self> {
        let back_edges = unroll::back_edges(first.terminator().function());
        let [last] = back_edges.get(&first)?[..] else {
            return None;
        };
        let body = unroll::body(first, &[last]);
        let blocks = Vec::from_iter(facts.blocks.iter().copied().filter(|it| body.contains(it)));
        let is_innermost = blocks.iter().all(|it| *it == first || !back_edges.contains_key(it));
        (is_innermost && blocks[0] == first && blocks.last() == Some(&last)).then_some(())?;

        let all = Vec::from_iter(blocks.iter().flat_map(|block| block.instructions()));
        let is_harmless = |&it: &Value| match it.opcode() {
            Opcode::LOAD | Opcode::STORE if !it.is_plain() => false,
            Opcode::LOAD => true,
            // A loop that stores to other places strides over the grid, and often takes one turn.
            Opcode::STORE => it.operand(1).as_instruction().is_none_or(|address| !body.contains(&address.block())),
            _ if it.calls_one_of("llvm.assume") => true,
            // Its copies would be taken for one scope, which matters only to stores.
            _ if it.calls_one_of("llvm.experimental.noalias") => all.iter().all(|it| it.opcode() != Opcode::STORE),
            _ => it.only_computes() && (it.as_terminator().is_none() || it.opcode() == Opcode::BRANCH),
        };
        let is_worth_it = all.len() <= LARGEST_BODY && all.iter().any(|it| it.opcode() == Opcode::LOAD);
        (is_worth_it && all.iter().all(is_harmless) && first.ways_in() == 2 && !last.terminator().stays_rolled())
            .then_some(())?;

        let before = first.phis().first()?.incoming().into_iter().find(|way| way.1 != last)?.1;
        let phis = first.phis().into_iter().map(|phi| (phi, phi.value_from(before), phi.value_from(last))).collect();
        Self::with_branches(module, facts, Turns { blocks, phis }, before)
    }

    fn with_branches(module: Module, facts: &Facts, turns: Turns, before: Block) -> Option<Self> {
        let (last, mut exits, mut lookups) = (*turns.blocks.last()?, Vec::new(), Vec::new());
        let (ahead, mut edges, mut is_straight) = (Ahead::new(module, &turns, &[]), Vec::new(), true);
        for &block in turns.blocks.iter().filter(|it| it.successors().len() == 2) {
            let branch = block.terminator();
            let Some(side) = block.successors().iter().position(|it| !turns.blocks.contains(it)) else {
                let loads = |to: Block| {
                    facts
                        .only_after(block, to)
                        .iter()
                        .flat_map(|it| it.instructions())
                        .any(|it| it.opcode() == Opcode::LOAD)
                };
                let [then, otherwise] = [0, 1].map(|side| loads(block.successors()[side]));
                let parts = ahead.of_counters(branch.condition()?, then).filter(|_| then != otherwise);
                let is_edge = parts.is_some_and(|it| it.iter().all(|part| part.0.relation != Relation::Unequal));
                edges.extend(is_edge.then_some((branch, then)));
                is_straight &= is_edge;
                continue;
            };
            let loads = turns.loads_behind(branch.condition()?)?;
            let is_check =
                facts::passing_side(branch).is_some() && (is_straight || facts.only_through(block).contains(&last));
            (if block == last { loads.is_empty() } else { is_check }).then_some(())?;
            exits.push(Exit { branch, stays: side == 1, needs_lookup: !loads.is_empty() });
            for load in loads {
                turns.loads_behind(load.operand(0))?.is_empty().then_some(())?;
                lookups.push(Lookup::of(module, load)?);
            }
        }
        (exits.len() + edges.len() > 1 && exits.last()?.branch == last.terminator()).then_some(Self {
            turns,
            before,
            exits,
            edges,
            lookups,
        })
    }

    /// Puts before it a loop that takes `count` turns at a time. It assumes that only phis use its values after it. Gives the
    /// instructions that its tests start from.
    fn batch(&self, module: Module, count: usize) -> Vec<Value> {
        let Turns { blocks, phis } = &self.turns;
        let (first, last) = (blocks[0], blocks[blocks.len() - 1]);
        let [counting, looking, rest] = [(); 3].map(|()| first.terminator().function().add_block());
        [counting, looking].into_iter().for_each(|block| block.move_before(first));
        let states = Vec::from_iter(phis.iter().map(|it| Builder::at_end(counting).phi(it.0.type_of())));
        let mut ahead = Ahead::new(module, &self.turns, &states);
        let [can_look, can_run] = self.tests(&mut ahead, [counting, looking], count);
        let ([start, end], values) = self.copies(&ahead, &states, count, counting);

        self.before.redirect(first, counting);
        Builder::at_end(counting).branch(can_look, looking, rest);
        Builder::at_end(looking).branch(can_run, start, rest);
        Builder::at_end(rest).jump(first);
        rest.move_before(first);
        end.terminator().keep_rolled();
        let resumed = Vec::from_iter(phis.iter().map(|it| Builder::before(it.0).phi(it.0.type_of())));
        for (at, &(_, initial, next)) in phis.iter().enumerate() {
            states[at].add_incoming(initial, self.before);
            states[at].add_incoming(values[at], end);
            resumed[at].add_incoming(states[at], rest);
            resumed[at].add_incoming(next, last);
        }
        phis.iter().zip(resumed).for_each(|(old, new)| old.0.replace(new));
        ahead.inputs
    }

    /// Writes two tests. The first says that the lookups can be made, and the two together that the loop takes `count` more turns.
    fn tests(&self, ahead: &mut Ahead<'_>, blocks: [Block; 2], count: usize) -> [Value; 2] {
        let of_lookups = self.lookups.iter().flat_map(Lookup::tests).map(|test| (false, test, true, count));
        let of_exits = self.exits.iter().enumerate().map(|(at, exit)| {
            // The batch's last turn may be the loop's last too.
            let turns = count - usize::from(at + 1 == self.exits.len());
            (exit.needs_lookup, exit.branch.condition().expect("it has two ways"), exit.stays, turns)
        });
        let all = Vec::from_iter(
            of_exits
                .chain(of_lookups)
                .chain(self.edges.iter().map(|it| (false, it.0.condition().expect("it has two ways"), it.1, count))),
        );
        [false, true].map(|needs_lookup| {
            let builder = Builder::at_end(blocks[usize::from(needs_lookup)]);
            let unwrapped = if needs_lookup { Vec::new() } else { ahead.widen(builder, count) };
            let each =
                all.iter().filter(|it| it.0 == needs_lookup).flat_map(|it| ahead.always(builder, it.1, it.2, it.3));
            each.chain(unwrapped).fold(Type::integer(1).constant(-1), |all, one| builder.operate(Opcode::AND, all, one))
        })
    }

    /// Writes `count` turns with no checks, from these values of the phis and on to `next`. Gives the first block and the last, and the
    /// values for the turn after them.
    fn copies(&self, ahead: &Ahead<'_>, states: &[Value], count: usize, next: Block) -> ([Block; 2], Vec<Value>) {
        let (mut values, mut ends) = (states.to_vec(), Vec::new());
        for turn in 0..count {
            let mut copies: HashMap<Value, Value> =
                self.turns.phis.iter().map(|it| it.0).zip(values).chain(ahead.counters(turn)).collect();
            let blocks = split::copy(&self.turns.blocks, &mut copies);
            let copy_of = |value: Value| copies.get(&value).copied().unwrap_or(value);
            for (at, &Exit { branch, stays, .. }) in self.exits.iter().enumerate() {
                if turn + 1 < count || at + 1 < self.exits.len() {
                    copy_of(branch).set_condition(Type::integer(1).constant(-i64::from(stays)));
                }
                for phi in branch.block().successors()[usize::from(stays)].phis() {
                    phi.add_incoming(copy_of(phi.value_from(branch.block())), copy_of(branch).block());
                }
            }
            for &(branch, loads) in &self.edges {
                copy_of(branch).set_condition(Type::integer(1).constant(-i64::from(loads)));
            }
            values = self.turns.phis.iter().map(|it| copy_of(it.2)).collect();
            ends.push([blocks[0], blocks[blocks.len() - 1]]);
        }
        let nexts = ends.iter().skip(1).map(|it| it[0]).chain([next]);
        ends.iter().zip(nexts).for_each(|(&[own, last], next)| last.redirect(own, next));
        ([ends[0][0], ends[count - 1][1]], values)
    }
}
