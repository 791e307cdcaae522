//! One build of a search, and how far it is from the goal.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection};
use rayon::prelude::*;

use super::Goal;
use super::bench::{Bench, Miss};
use super::edit::Variant;
use super::lever::Lever;
use super::subject::Built;
use crate::model::moves;
use crate::{Kernel, Launch, Verdict, explain};

/// A register too many weighs as much as this many bytes of spill stores and loads.
const BYTES_PER_REGISTER: u64 = 16;
/// ptxas spills the values that are used least, but an array on the stack is in memory for every use.
const ARRAY_WEIGHT: u64 = 4;

pub(super) type Set<'a> = Vec<&'a Lever>;

/// Some levers, and what the compiler made of them.
#[derive(Clone)]
pub(super) struct Trial<'a> {
    pub levers: Set<'a>,
    pub built: Arc<Built>,
    pub verdict: Verdict,
    meets_goal: bool,
    /// How far it is from the goal with no more in local memory than the optimised kernel declares. 0 is there.
    pub distance: u64,
}

impl<'a> Trial<'a> {
    pub fn fits(&self) -> bool {
        self.meets_goal
    }

    pub fn spills(&self) -> bool {
        self.verdict.kernel.all_spill_store_bytes() != Some(0)
    }

    pub fn is_clean(&self) -> bool {
        self.fits() && self.distance == 0
    }

    pub fn array_bytes(&self) -> u64 {
        self.built.array_bytes(&self.verdict.kernel)
    }

    /// A hash of the kernel's machine code and its bound, which is the same for edits that change nothing.
    pub fn code(&self) -> u64 {
        let (kernel, mut hasher) = (&self.verdict.kernel, DefaultHasher::new());
        let is_other =
            |symbol: &str| symbol != kernel.symbol && self.built.kernels.iter().any(|it| it.symbol == symbol);
        machine_code(&self.built.cubin, |symbol| !is_other(symbol)).hash(&mut hasher);
        (kernel.registers, kernel.launch_bound).hash(&mut hasher);
        hasher.finish()
    }

    pub fn has(&self, lever: &Lever) -> bool {
        self.levers.iter().any(|own| ptr::eq(*own, lever))
    }

    pub fn with(&self, more: impl IntoIterator<Item = &'a Lever>) -> Set<'a> {
        self.levers.iter().copied().chain(more.into_iter().filter(|lever| !self.has(lever))).collect()
    }

    pub fn without(&self, gone: &[&Lever]) -> Set<'a> {
        self.levers.iter().copied().filter(|own| !gone.iter().any(|lever| ptr::eq(*own, *lever))).collect()
    }

    pub fn unlimited(&self) -> Set<'a> {
        self.levers.iter().copied().filter(|lever| !lever.kind.is_limit()).collect()
    }
}

/// The instructions of the functions in `cubin` whose symbols are `wanted`. All of it, if it cannot be read.
pub(super) fn machine_code(cubin: &[u8], wanted: impl Fn(&str) -> bool) -> Vec<&[u8]> {
    let Ok(file) = ElfFile64::<Endianness>::parse(cubin) else { return vec![cubin] };
    let is_wanted = |name: &str| name.strip_prefix(".text.").is_some_and(&wanted);
    file.sections().filter(|it| it.name().is_ok_and(is_wanted)).filter_map(|it| it.data().ok()).collect()
}

/// Makes the trials of one kernel.
pub(super) struct Trials<'a> {
    pub bench: &'a Bench<'a>,
    pub asked: &'a Verdict,
    pub goal: Goal,
    /// The stack of the optimised kernel, but for its spills.
    pub own_stack_bytes: u64,
    /// The kernel's symbol, if it has the same figures when it is assembled alone.
    pub only: Option<String>,
    /// When a build that is still running is stopped.
    pub end: Instant,
    misses: Mutex<Vec<Miss>>,
    has_made_any: AtomicBool,
}

impl<'a> Trials<'a> {
    pub fn new(bench: &'a Bench<'a>, asked: &'a Verdict, goal: Goal, end: Instant) -> Self {
        Self {
            bench,
            asked,
            goal,
            own_stack_bytes: 0,
            only: None,
            end,
            misses: Mutex::default(),
            has_made_any: false.into(),
        }
    }

    /// `None` if it does not compile, may hang, or cannot start before `last_start`.
    pub fn one(&self, levers: Set<'a>, last_start: Instant) -> Option<Trial<'a>> {
        self.make(levers, self.only.clone(), Some((last_start, self.end)))
    }

    /// The trial of each set, as many at once as can be built.
    pub fn each(&self, sets: impl IntoIterator<Item = Set<'a>>, last_start: Instant) -> Vec<Option<Trial<'a>>> {
        let sets: Vec<_> = sets.into_iter().collect();
        let few = sets.chunks(self.bench.subject.width());
        few.flat_map(|few| few.par_iter().map(|set| self.one(set.clone(), last_start)).collect::<Vec<_>>()).collect()
    }

    /// With the figures of every kernel, however late it is.
    pub fn whole(&self, levers: Set<'a>) -> Option<Trial<'a>> {
        self.make(levers, None, None)
    }

    fn make(&self, levers: Set<'a>, only: Option<String>, times: Option<(Instant, Instant)>) -> Option<Trial<'a>> {
        let (asked, kinds) = (self.asked, BTreeSet::from_iter(levers.iter().map(|lever| lever.kind.name())));
        let label = format!("{}: {}", asked.kernel.name, Vec::from_iter(kinds).join(", "));
        let only = only.filter(|_| !levers.is_empty());
        let built = self.bench.build(&Variant { only, ..Variant::of(&levers) }, &label, times);
        let built = built.map_err(|miss| self.misses().push(miss)).ok()?;
        self.has_made_any.fetch_or(!levers.is_empty(), Ordering::Relaxed);
        // Whatever an edit turns out to do, the author's bound stays.
        let is_bounded_alike = |kernel: &&Kernel| {
            asked.kernel.launch_bound.is_none_or(|bound| kernel.launch_bound == Some(bound))
                && kernel.required_block == asked.kernel.required_block
        };
        let verdict = explain(built.find(&asked.kernel).filter(is_bounded_alike)?, &asked.gpu, &asked.launch);
        // A cap for the whole file also reaches its other kernels.
        let hangs = |kernel: &Kernel| moves::may_hang(kernel, &asked.gpu, &Launch::default());
        let is_harmed = |other: &Kernel| hangs(other) && !self.bench.original.find(other).is_some_and(hangs);
        let mut others = built.kernels.iter().filter(|other| other.symbol != verdict.kernel.symbol);
        if !levers.is_empty() && (moves::may_hang(&verdict.kernel, &asked.gpu, &asked.launch) || others.any(is_harmed))
        {
            return None;
        }
        let (meets_goal, distance) = (self.goal.is_met(&verdict), self.distance(&verdict));
        Some(Trial { levers, built, verdict, meets_goal, distance })
    }

    fn distance(&self, verdict: &Verdict) -> u64 {
        let kernel = &verdict.kernel;
        let excess = kernel.registers.unwrap_or(0).saturating_sub(self.goal.most_registers(verdict).unwrap_or(0));
        let stores = kernel.all_spill_store_bytes().unwrap_or(0);
        let loads = kernel.spill_load_bytes.unwrap_or(0) + kernel.callee_spill_load_bytes.unwrap_or(0);
        let stack = kernel.stack_bytes.unwrap_or(0).saturating_sub(self.own_stack_bytes);
        let arrays = stack.saturating_sub(stores);
        u64::from(excess) * BYTES_PER_REGISTER + stores + loads + stack + arrays * ARRAY_WEIGHT
    }

    /// Whether any changed copy has compiled.
    pub fn has_made_any(&self) -> bool {
        self.has_made_any.load(Ordering::Relaxed)
    }

    /// Why each trial that was asked for and not made was not.
    pub fn misses(&self) -> MutexGuard<'_, Vec<Miss>> {
        self.misses.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A smaller option is worth a twentieth more in local memory, but not the first spill.
pub(super) fn is_as_good(trial: &Trial<'_>, goal: &Trial<'_>) -> bool {
    trial.fits() && trial.distance <= goal.distance + goal.distance / 20 && (goal.spills() || !trial.spills())
}

/// When a stage must stop that leaves time for another before `end`.
pub(super) fn part_way_to(end: Instant) -> Instant {
    Instant::now() + end.saturating_duration_since(Instant::now()) * 2 / 3
}
