//! Follows a kernel's calls, and charges each cause to the user's line that leads to it.
//!
//! Panics and `core::fmt` are not entered: what they contain is reported as inside them.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use super::code::{Act, Code, Event, Name};
use super::{Cause, Finding, Site};
use crate::ptx::CallGraph;

/// The causes that are not entered.
const OUTER: [Option<Cause>; 3] = [None, Some(Cause::PanicPath), Some(Cause::Formatting)];
/// What is worth reporting inside them.
const NESTED: u64 = bit(Cause::Formatting)
    | bit(Cause::Printf)
    | bit(Cause::IndirectCall)
    | bit(Cause::Recursion)
    | bit(Cause::DeviceHeap);
/// A set of causes is a mask, with this many bits for each of [`OUTER`].
const BITS: usize = 16;

const fn bit(cause: Cause) -> u64 {
    1 << cause as u32
}

/// What an event means.
#[derive(Clone, Copy, Default)]
struct Meaning {
    cause: Option<Cause>,
    /// `cause` and what is inside it.
    causes: u64,
    /// The routine that it leads on to.
    enters: Option<usize>,
}

/// What one kernel has.
pub(super) struct Trace {
    pub findings: Vec<Finding>,
    /// The start of the kernel.
    pub start: Site,
    pub has_lines: bool,
    /// The size of each array.
    pub array_bytes: Vec<u64>,
    /// For each cause that can be taken out, the instructions to rewrite.
    pub removable: BTreeMap<Cause, Vec<Range<usize>>>,
}

pub(super) struct Tracer<'a> {
    code: &'a Code,
    meanings: Vec<Vec<Meaning>>,
    /// The routines of the user's that a pointer may lead to.
    pointer_targets: Vec<usize>,
    /// For each routine, every cause that it can reach.
    reachable: Vec<u64>,
    /// For each routine, the causes that are charged to its callers.
    passed_up: Vec<u64>,
}

impl<'a> Tracer<'a> {
    pub fn new(code: &'a Code) -> Self {
        // One extra last node stands for any call through a pointer.
        let pointer = code.routines.len();
        let callee = |event: &Event| match event.act {
            Act::Call(_, callee) => callee,
            Act::CallPointer => Some(pointer),
            _ => None,
        };
        let calls = code.routines.iter().map(|routine| {
            let callees = routine.events.iter().filter_map(callee);
            callees.collect::<Vec<_>>()
        });
        let components = CallGraph::new(calls.clone().chain([vec![]]).collect()).components();
        let all_calls = CallGraph::new(calls.chain([code.pointer_targets.clone()]).collect());

        let plain_cause = |caller: usize, event: &Event| match &event.act {
            Act::Call(name, callee) => {
                let recurs = callee.is_some_and(|callee| components[callee] == components[caller]);
                name.cause.or(recurs.then_some(Cause::Recursion))
            }
            Act::CallPointer => Some(Cause::IndirectCall),
            Act::Array(_) => Some(Cause::LocalArray),
            Act::Packs(_) => None,
            Act::Is(cause) => Some(*cause),
        };
        let own = code.routines.iter().zip(0..).map(|(routine, number)| {
            let causes = routine.events.iter().flat_map(|event| {
                let is_check = matches!(&event.act, Act::Call(name, _) if name.is_debug_check());
                [plain_cause(number, event), is_check.then_some(Cause::DebugBuild)]
            });
            causes.flatten().fold(0, |set, cause| set | bit(cause))
        });
        let reachable = all_calls.gather(own.chain([0]).collect());

        let (formatters, pointer_targets): (Vec<usize>, Vec<usize>) =
            (code.pointer_targets.iter()).partition(|&&target| code.routines[target].name.cause.is_some());
        let is_library = |&target: &usize| code.routines[target].name.is_library();
        let only_formatters = pointer_targets.iter().all(is_library) && !formatters.is_empty();
        let meaning = |caller: usize, event: &Event| {
            let plain = plain_cause(caller, event);
            let formats = event.origin.in_formatting && plain.is_some_and(|cause| cause != Cause::PanicPath)
                || only_formatters && matches!(event.act, Act::CallPointer);
            let cause = if formats { Some(Cause::Formatting) } else { plain };
            let own = cause.map_or(0, bit);
            match OUTER.iter().position(|&outer| outer == cause) {
                None | Some(0) => Meaning { cause, causes: own, enters: callee(event) },
                Some(outer) => {
                    let within = plain.map_or(0, bit) | callee(event).map_or(0, |n| reachable[n]);
                    Meaning { cause, causes: own | (within & NESTED & !own) << (outer * BITS), enters: None }
                }
            }
        };
        let meanings: Vec<Vec<_>> = (code.routines.iter().zip(0..))
            .map(|(routine, n)| routine.events.iter().map(|e| meaning(n, e)).collect())
            .collect();

        Self { passed_up: passed_up(code, &meanings, &pointer_targets), code, meanings, pointer_targets, reachable }
    }

    /// The findings of the kernel that is routine `entry`, without savings.
    pub fn trace(&self, entry: usize) -> Trace {
        let mut sites: BTreeMap<(usize, Cause), Vec<Site>> = BTreeMap::new();
        let mut removable: BTreeMap<Cause, Vec<_>> = BTreeMap::new();
        let (mut array_bytes, mut packing) = (Vec::new(), Vec::new());

        for number in self.entered_from(entry) {
            let routine = &self.code.routines[number];
            for (event, meaning) in routine.events.iter().zip(&self.meanings[number]) {
                if let Some(cause) = meaning.cause.filter(|_| !event.spans.is_empty()) {
                    let spans = event.spans.iter().cloned();
                    removable.entry(cause).or_default().extend(spans);
                }
                match event.act {
                    Act::Array(bytes) if meaning.cause == Some(Cause::LocalArray) => array_bytes.push(bytes),
                    Act::Packs(ahead) => packing.push((ahead, &event.spans)),
                    _ => {}
                }
                let causes = meaning.causes | meaning.enters.map_or(0, |n| self.passed_up[n]);
                if causes != 0 && routine.owns(&event.origin) {
                    let site = routine.site(&event.origin, callee_name(event));
                    for key in members(causes) {
                        sites.entry(key).or_default().push(site.clone());
                    }
                }
            }
        }
        // A message's arguments go with the call that they are for.
        let formats = removable.contains_key(&Cause::Formatting).then_some(Cause::Formatting);
        for (ahead, spans) in packing {
            let cause = ahead.or(formats).unwrap_or(Cause::PanicPath);
            removable.entry(cause).and_modify(|all| all.extend(spans.iter().cloned()));
        }
        let kernel = &self.code.routines[entry];
        let start = kernel.site(&kernel.start, None);
        if self.code.unoptimised || self.reachable[entry] & bit(Cause::DebugBuild) != 0 {
            sites.insert((0, Cause::DebugBuild), vec![start.clone()]);
        }

        let finding = |((outer, cause), sites): ((usize, Cause), _)| Finding {
            cause,
            inside: OUTER[outer],
            sites: one_for_each_line(telling(cause, sites)),
            bytes: None,
            reason: None,
            without: None,
        };
        Trace {
            findings: sites.into_iter().map(finding).collect(),
            start,
            has_lines: kernel.start.charged.is_some(),
            array_bytes,
            removable,
        }
    }

    /// `entry` and the routines that it reaches without passing through a panic or `core::fmt`.
    fn entered_from(&self, entry: usize) -> Vec<usize> {
        let mut seen = HashSet::from([entry]);
        let mut order = vec![entry];
        let mut next = 0;
        while let Some(&number) = order.get(next) {
            let callees = match self.meanings.get(number) {
                Some(meanings) => meanings.iter().filter_map(|m| m.enters).collect(),
                None => self.pointer_targets.clone(),
            };
            order.extend(callees.into_iter().filter(|&callee| seen.insert(callee)));
            next += 1;
        }
        order.retain(|&number| number < self.code.routines.len());
        order
    }
}

fn passed_up(code: &Code, meanings: &[Vec<Meaning>], pointer_targets: &[usize]) -> Vec<u64> {
    let (mut own, mut calls) = (Vec::new(), Vec::new());
    for (routine, meanings) in code.routines.iter().zip(meanings) {
        let events = routine.events.iter().zip(meanings);
        let passed = events.filter(|(event, _)| !routine.owns(&event.origin));
        own.push(passed.clone().fold(0, |set, (_, m)| set | m.causes));
        calls.push(passed.filter_map(|(_, meaning)| meaning.enters).collect());
    }
    own.push(0);
    calls.push(pointer_targets.to_vec());
    CallGraph::new(calls).gather(own)
}

fn callee_name(event: &Event) -> Option<&Name> {
    match &event.act {
        Act::Call(name, _) => Some(name),
        _ => None,
    }
}

/// The causes in a mask, each with the place in [`OUTER`] of the cause that it is inside.
fn members(causes: u64) -> impl Iterator<Item = (usize, Cause)> {
    (0..OUTER.len())
        .flat_map(|outer| Cause::ALL.map(|cause| (outer, cause)))
        .filter(move |&(outer, cause)| causes >> (outer * BITS) & bit(cause) != 0)
}

/// Code that LLVM has merged from several lines has none, and adds nothing to those. A division is one of its own.
fn telling(cause: Cause, mut sites: Vec<Site>) -> Vec<Site> {
    let placed: HashSet<_> = sites.iter().filter(|it| it.location.is_some()).map(|it| it.function.clone()).collect();
    sites.retain(|site| site.location.is_some() || cause == Cause::DivisionI64 || !placed.contains(&site.function));
    sites
}

/// Sorts by line, with the sites that have none last.
pub(super) fn one_for_each_line(mut sites: Vec<Site>) -> Vec<Site> {
    sites.sort_by(|a, b| a.order().cmp(&b.order()));
    sites.dedup_by(|a, b| a.order() == b.order());
    sites
}

impl Site {
    /// A key that is equal for sites on one line, or in one function if they have no line.
    pub(crate) fn order(&self) -> (bool, &str, u32) {
        match &self.location {
            Some(location) => (false, &location.file, location.line),
            None => (true, &self.function, 0),
        }
    }
}
