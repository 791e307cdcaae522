//! One option: its changes, what the compiler made of them, and what is known of its results.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;

use super::bench::Miss;
use super::edit::{self, Rewrite, Variant};
use super::lever::{Effect, Kind, Lever, Place, Setting};
use super::others::{self, Other};
use super::subject::Built;
use super::timing::{Results, Run, Time};
use super::trial::{Trial, Trials};
use crate::{Dim3, Launch, Verdict, explain, inspect};

/// One option.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Way {
    /// What to do, all of which is needed.
    pub changes: Vec<Alteration>,
    /// The launch with those changes, from the figures that the compiler gave.
    pub verdict: Verdict,
    /// Whether it has what was asked for.
    pub reaches_goal: bool,
    /// How many loops are around its deepest spill. `None` if it has no spill, or nvdisasm did not say.
    pub spill_loop_depth: Option<u32>,
    /// The size of the arrays that it moves from registers to local memory.
    pub moved_array_bytes: u64,
    /// The other kernels and instances of the file that it changes.
    pub others: Vec<Other>,
    /// What a run on the capture showed.
    pub run: Option<Run>,
    /// The files that it edits.
    pub rewrites: Vec<Rewrite>,
    /// Whether its block is one that the kernel may not be written for.
    pub(super) has_other_block: bool,
    /// How much it adds to local memory, weighed. 0 is no spills, and no more stack than the optimised kernel has.
    pub(super) cost: u64,
    pub(super) settings: BTreeSet<Setting>,
    pub(super) built: Arc<Built>,
}

/// One change of an option.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Alteration {
    /// What sort it is.
    pub kind: Kind,
    /// What to do, as an order.
    pub what: String,
    /// How the kernel then differs in what it does.
    pub effect: Option<Effect>,
    /// The line that the patch edits. Without one, the change is to the launch or the build, and is made by hand.
    pub place: Option<Place>,
}

impl Way {
    pub(super) fn new(trial: Trial<'_>) -> Self {
        let Variant { rewrites, settings, .. } = Variant::of(&trial.levers);
        let alteration = |lever: &&Lever| Alteration {
            kind: lever.kind,
            what: lever.what.clone(),
            effect: lever.effect,
            place: lever.place.clone(),
        };
        let mut changes: Vec<_> = trial.levers.iter().map(alteration).collect();
        changes.sort_by(|a, b| (a.kind, &a.place).cmp(&(b.kind, &b.place)));
        let (reaches_goal, cost) = (trial.fits(), trial.distance);
        Self { changes, reaches_goal, cost, rewrites, settings, ..Self::unchanged(trial.verdict, trial.built) }
    }

    pub(super) fn unchanged(verdict: Verdict, built: Arc<Built>) -> Self {
        Self {
            changes: Vec::new(),
            verdict,
            reaches_goal: false,
            spill_loop_depth: None,
            moved_array_bytes: 0,
            others: Vec::new(),
            run: None,
            rewrites: Vec::new(),
            has_other_block: false,
            cost: 0,
            settings: BTreeSet::new(),
            built,
        }
    }

    /// The kernel as it is with another block, if that launches.
    pub(super) fn other_block(asked: &Verdict, block: Dim3, what: String, built: &Arc<Built>) -> Option<Self> {
        let verdict = explain(&asked.kernel, &asked.gpu, &amended!(Launch { block: Some(block), ..asked.launch }));
        let changes = vec![Alteration { kind: Kind::SmallerBlock, what, effect: None, place: None }];
        let is_safe =
            verdict.launches() && !crate::model::moves::may_hang(&verdict.kernel, &verdict.gpu, &verdict.launch);
        is_safe.then(|| Self { changes, has_other_block: true, ..Self::unchanged(verdict, built.clone()) })
    }

    /// The options that `found` make, each with all that it does to local memory and to the other kernels.
    /// `own_array_bytes` are in local memory already.
    pub(super) fn finish<'a>(trials: &Trials<'a>, found: Vec<Trial<'a>>, own_array_bytes: u64) -> Vec<Self> {
        let finish = |trial: &Trial<'a>| {
            let mut way = Self::with_others(trials, trial.clone())?;
            // A limit that is right for one instance of a template can be given to that one alone.
            if way.harmed().next().is_some() && trial.levers.iter().any(|lever| lever.narrowed.is_some()) {
                let levers = trial.levers.iter().map(|&lever| lever.narrowed.as_deref().unwrap_or(lever)).collect();
                let narrowed = trials.whole(levers).filter(Trial::fits).and_then(|it| Self::with_others(trials, it));
                way = narrowed.filter(|it| it.harmed().count() < way.harmed().count()).unwrap_or(way);
            }
            let checked = trials.bench.subject.check_whole(&way.variant(), trials.bench.toolkit);
            checked.map_err(|error| trials.misses().push(Miss::Breaks(error.to_string()))).ok()?;
            let kernel = &way.verdict.kernel;
            // ptxas can take an array back into registers.
            let on_stack = kernel.stack_bytes.unwrap_or(0).saturating_sub(trials.own_stack_bytes);
            way.moved_array_bytes = way.built.array_bytes(kernel).saturating_sub(own_array_bytes).min(on_stack);
            if kernel.all_spill_store_bytes() > Some(0) {
                way.spill_loop_depth =
                    inspect::spill_loop_depth(trials.bench.toolkit, &way.built.cubin, &kernel.symbol);
            }
            Some(way)
        };
        let few = found.chunks(trials.bench.subject.width());
        few.flat_map(|few| few.par_iter().filter_map(finish).collect::<Vec<_>>()).collect()
    }

    /// `None` if the rest of the file does not compile with it.
    fn with_others<'a>(trials: &Trials<'a>, mut trial: Trial<'a>) -> Option<Self> {
        let (original, kernel) = (&trials.bench.original, &trials.asked.kernel);
        if !trials.bench.subject.has_source() {
            return Some(Self::new(trial));
        }
        let is_for_all = trial.levers.iter().any(|lever| lever.setting.is_some());
        if trials.only.is_some() && (is_for_all || !others::touched(original, &trial.built, kernel).is_empty()) {
            trial = trials.whole(trial.levers).filter(Trial::fits)?;
        }
        let others = others::changed(original, &trial.built, kernel, &trials.asked.gpu);
        Some(Self { others, ..Self::new(trial) })
    }

    pub(super) fn variant(&self) -> Variant {
        Variant { rewrites: self.rewrites.clone(), settings: self.settings.clone(), only: None }
    }

    /// The kind of its changes, or [`Kind::Combined`].
    pub fn kind(&self) -> Kind {
        crate::read::only(self.kinds()).unwrap_or(Kind::Combined)
    }

    /// The kinds of its changes.
    pub fn kinds(&self) -> BTreeSet<Kind> {
        self.changes.iter().map(|change| change.kind).collect()
    }

    /// How its changes are known to alter what the kernel does.
    pub fn effects(&self) -> BTreeSet<Effect> {
        self.changes.iter().filter_map(|change| change.effect).collect()
    }

    /// Whether the kernel gives the same results with it. `None` if nothing has shown that, or the opposite.
    pub fn keeps_results(&self) -> Option<bool> {
        match self.run.as_ref().map(|run| &run.results) {
            _ if !self.effects().is_empty() => Some(false),
            Some(Results::Same(_)) => Some(true),
            Some(Results::Wrong(_)) => Some(false),
            Some(Results::Unknown(_)) => None,
            None => (!self.has_other_block).then_some(true),
        }
    }

    /// How long it takes on the capture.
    pub fn time(&self) -> Option<Time> {
        self.run.as_ref()?.time
    }

    /// Whether a run gave other results than the kernel's own, or did not end well.
    pub fn is_wrong(&self) -> bool {
        self.run.as_ref().is_some_and(|run| matches!(run.results, Results::Wrong(_)))
    }

    /// The other kernels that it makes worse.
    pub fn harmed(&self) -> impl Iterator<Item = &Other> {
        self.others.iter().filter(|other| other.harm.is_some())
    }

    /// Whether it reaches the goal with no spills, and no more stack than the optimised kernel has.
    pub fn is_clean(&self) -> bool {
        self.reaches_goal && self.cost == 0
    }

    /// Whether nothing speaks against applying it unasked: it is a patch and no more, is right, and harms no other kernel.
    pub(super) fn is_safe(&self) -> bool {
        let is_patch = self.changes.iter().all(|change| change.place.is_some());
        self.reaches_goal && is_patch && self.keeps_results() == Some(true) && self.harmed().next().is_none()
    }

    /// The largest block that it takes, if the kernel as it is takes a larger one.
    pub fn narrows_block(&self, original: &Verdict) -> Option<u32> {
        self.verdict.max_block.filter(|&most| Some(most) < original.max_block)
    }

    /// Its edits as a unified diff that `git apply` takes in the current folder, if it has any.
    pub fn patch(&self) -> Option<Vec<u8>> {
        (!self.rewrites.is_empty()).then(|| edit::patch(&self.rewrites))
    }

    /// A name for the files of option `number`, such as `2-launch-bounds`.
    pub fn label(&self, number: usize) -> String {
        format!("{number}-{}", self.kind().name().replace('_', "-"))
    }
}
