//! What the branches on the way to each block have found out about integers.

use std::collections::{HashMap, HashSet};

use crate::flow;
use crate::llvm::{Block, Opcode, Predicate, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Relation {
    /// The right side is larger by at least `gap`, which is 0 or 1.
    Below {
        gap: i128,
        is_signed: bool,
    },
    Equal,
    Unequal,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Fact {
    pub left: Value,
    pub relation: Relation,
    pub right: Value,
    /// Whether the kernel panics otherwise.
    pub is_check: bool,
}

pub struct Facts {
    /// The blocks that can be reached. Each comes after all that lie on every path to it.
    pub blocks: Vec<Block>,
    /// The last of those, for each block but the first.
    parents: HashMap<Block, Block>,
    /// The one block that leads to it, for each that has only one way in.
    sources: HashMap<Block, Block>,
    holding: HashMap<Block, Vec<Fact>>,
}

impl Facts {
    pub fn of(function: Value) -> Self {
        let all = function.blocks();
        let numbers: HashMap<Block, usize> = all.iter().copied().zip(0..).collect();
        let edges = all.iter().flat_map(|&from| from.successors().into_iter().map(move |to| (from, to)));
        let (order, parents) = flow::tree(edges.clone().map(|(from, to)| (numbers[&from], numbers[&to])), all.len(), 0);
        let mut ways_in: HashMap<Block, Vec<Block>> = HashMap::new();
        edges.for_each(|(from, to)| ways_in.entry(to).or_default().push(from));
        let mut facts = Self {
            blocks: order.into_iter().map(|number| all[number]).collect(),
            parents: all.iter().zip(parents).filter_map(|(&block, parent)| Some((block, all[parent?]))).collect(),
            sources: ways_in.into_iter().filter(|it| it.1.len() == 1).map(|(to, from)| (to, from[0])).collect(),
            holding: HashMap::new(),
        };
        for block in facts.blocks.clone() {
            let holding = match (facts.sources.get(&block), facts.parents.get(&block)) {
                (Some(&source), _) => facts.on_edge(source, block),
                (None, parent) => parent.map_or_else(Vec::new, |&parent| facts.at(parent).to_vec()),
            };
            facts.holding.insert(block, holding);
        }
        facts
    }

    /// What holds throughout a block, from the earliest.
    pub fn at(&self, block: Block) -> &[Fact] {
        self.holding.get(&block).map_or(&[], Vec::as_slice)
    }

    /// What holds as one block goes on to another.
    pub fn on_edge(&self, from: Block, to: Block) -> Vec<Fact> {
        let (branch, mut facts) = (from.terminator(), self.at(from).to_vec());
        if let (Some(condition), &[then, otherwise]) = (branch.condition(), &from.successors()[..])
            && then != otherwise
        {
            facts.extend(parts(condition, to == then, passing_side(branch).is_some()).into_iter().flatten());
        }
        facts
    }

    /// The conditions that decide whether a block runs, apart from checks and from those that only keep small values out.
    pub fn guards(&self, block: Block) -> Vec<Value> {
        let ancestors = std::iter::successors(Some(block), |it| self.parents.get(it).copied());
        let is_floor = |fact: &Option<Fact>| {
            fact.is_some_and(|it| matches!(it.relation, Relation::Below { .. }) && it.left.as_constant().is_some())
        };
        let guard = |to: Block| {
            let from = self.sources.get(&to).filter(|from| passing_side(from.terminator()).is_none())?;
            from.terminator()
                .condition()
                .filter(|&it| !parts(it, from.successors()[0] == to, false).iter().all(is_floor))
        };
        ancestors.filter_map(guard).collect()
    }

    pub fn is_in_loop(&self, block: Block) -> bool {
        let (mut pending, mut seen) = (vec![block], HashSet::new());
        while let Some(from) = pending.pop() {
            pending.extend(from.successors().into_iter().filter(|&to| seen.insert(to)));
        }
        seen.contains(&block)
    }

    /// The blocks that run only after `from` has gone on to `to`.
    pub fn only_after(&self, from: Block, to: Block) -> Vec<Block> {
        if self.sources.get(&to) == Some(&from) { self.only_through(to) } else { Vec::new() }
    }

    /// The blocks that have `first` on every path to them.
    pub fn only_through(&self, first: Block) -> Vec<Block> {
        let ancestors = |block: Block| std::iter::successors(Some(block), |it| self.parents.get(it).copied());
        self.blocks.iter().copied().filter(|&block| ancestors(block).any(|it| it == first)).collect()
    }
}

/// For a branch that panics on one side, the value of its condition that passes.
pub fn passing_side(branch: Value) -> Option<bool> {
    branch.condition()?;
    let panics = branch.block().successors().into_iter().map(|to| to.terminator().opcode() == Opcode::UNREACHABLE);
    match panics.collect::<Vec<_>>()[..] {
        [then, otherwise] if then != otherwise => Some(otherwise),
        _ => None,
    }
}

/// The things that are all true exactly if `condition` has this value. One that is no comparison of integers is `None`.
pub fn parts(condition: Value, is_true: bool, is_check: bool) -> Vec<Option<Fact>> {
    let both =
        |one, other| [one, other].into_iter().flat_map(|it| parts(condition.operand(it), is_true, is_check)).collect();
    let is = |index, truth: bool| condition.operand(index).as_integer().is_some_and(|it| it.is_null() != truth);
    match (condition.opcode(), is_true) {
        (Opcode::AND, true) | (Opcode::OR, false) => both(0, 1),
        (Opcode::SELECT, true) if is(2, false) => both(0, 1),
        (Opcode::SELECT, false) if is(1, true) => both(0, 2),
        (Opcode::XOR, _) if is(1, true) => parts(condition.operand(0), !is_true, is_check),
        (Opcode::COMPARE, _) => match comparison(condition, is_true, is_check) {
            // This is how LLVM tests that two values are not negative.
            Some(fact) if fact.right.opcode() == Opcode::OR && says_natural(fact) => {
                fact.right.arguments().into_iter().map(|right| Some(Fact { right, ..fact })).collect()
            }
            fact => vec![fact],
        },
        _ => vec![None],
    }
}

fn says_natural(fact: Fact) -> bool {
    matches!(fact.relation, Relation::Below { gap, is_signed: true } if fact.left.signed_integer() == Some(-gap as i64))
}

fn comparison(test: Value, is_true: bool, is_check: bool) -> Option<Fact> {
    let (left, right, predicate) = (test.operand(0), test.operand(1), test.predicate());
    left.type_of().integer_bits().filter(|bits| (8..=64).contains(bits))?;
    let fact = |left, relation, right| Some(Fact { left, relation, right, is_check });
    let (is_rising, is_strict) = match predicate.unsigned() {
        Predicate::BELOW => (true, true),
        Predicate::AT_MOST => (true, false),
        Predicate::ABOVE => (false, true),
        Predicate::AT_LEAST => (false, false),
        _ if (predicate == Predicate::EQUAL) == is_true => return fact(left, Relation::Equal, right),
        _ => return fact(left, Relation::Unequal, right),
    };
    let relation = Relation::Below { gap: (is_strict == is_true).into(), is_signed: predicate != predicate.unsigned() };
    if is_rising == is_true { fact(left, relation, right) } else { fact(right, relation, left) }
}
