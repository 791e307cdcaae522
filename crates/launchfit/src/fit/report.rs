//! What a search finds, in the order of its cost.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::bench::{Bench, Miss};
use super::edit::{self, Rewrite, Variant};
use super::lever::{Effect, Kind, Lever, Levers, Place, Setting};
use super::search::Search;
use super::subject::Built;
use super::trial::Trial;
use super::{Error, ladder};
use crate::inspect::{self, LiveRegisters};
use crate::{Change, Kernel, Outcome, Verdict, explain};

/// One kernel at the block that was asked for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fitting {
    /// The launch as the kernel is.
    pub verdict: Verdict,
    /// The ways to launch it, cheapest first. Those that keep its results come before those that do not.
    pub options: Vec<Way>,
    /// What stands in the way, if no option reaches the block without spills or a larger stack.
    pub shortfall: Option<Shortfall>,
    /// How many builds its search took.
    pub builds: usize,
    /// Whether the budget ended the search, so that there may be better or smaller options.
    pub ran_out_of_time: bool,
    /// How it was built, and what was not tried.
    pub notes: Vec<String>,
    /// The files of a ladder of its options, if that was asked for, by their paths within the ladder's folder.
    pub ladder: Vec<(PathBuf, Vec<u8>)>,
}

/// One option.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Way {
    /// What to do, all of which is needed.
    pub changes: Vec<Alteration>,
    /// The launch with those changes, from the figures that the compiler gave.
    pub verdict: Verdict,
    /// How many loops are around its deepest spill. `None` if it has no spill, or nvdisasm did not say.
    pub spill_loop_depth: Option<u32>,
    /// The files that it edits.
    pub rewrites: Vec<Rewrite>,
    /// Whether it reaches the block with no spills, and no more stack than the optimised kernel has.
    pub(crate) is_clean: bool,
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

/// How near the search came, and what holds the rest.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Shortfall {
    /// Of the builds that do not fit, the one that came nearest, unless none beat the kernel as it is.
    pub nearest: Option<Way>,
    /// The lines that hold the most registers at the peak of the kernel as it is, with the most first.
    pub holders: Vec<LiveRegisters>,
}

impl Way {
    fn new(trial: Trial<'_>) -> Self {
        let Variant { rewrites, settings } = Variant::of(&trial.levers);
        let alteration = |lever: &&Lever| Alteration {
            kind: lever.kind,
            what: lever.what.clone(),
            effect: lever.effect,
            place: lever.place.clone(),
        };
        let mut changes: Vec<_> = trial.levers.iter().map(alteration).collect();
        changes.sort_by(|a, b| (a.kind, &a.place).cmp(&(b.kind, &b.place)));
        let is_clean = trial.is_clean();
        let Trial { verdict, built, .. } = trial;
        Self { changes, verdict, spill_loop_depth: None, rewrites, is_clean, settings, built }
    }

    /// The largest block within the one that was asked for that the kernel takes as it is.
    fn smaller_block(asked: &Verdict, built: &Arc<Built>) -> Option<Self> {
        let fix = asked.fixes.iter().find(|fix| matches!(fix.changes[..], [Change::Block(_)]))?;
        let (kernel, launch) = fix.applied(&asked.kernel, &asked.launch);
        let what = format!("launch a block of {}, if the kernel works with any", launch.block?);
        Some(Self {
            changes: vec![Alteration { kind: Kind::SmallerBlock, what, effect: None, place: None }],
            verdict: explain(&kernel, &asked.gpu, &launch),
            spill_loop_depth: None,
            rewrites: Vec::new(),
            is_clean: false,
            settings: BTreeSet::new(),
            built: built.clone(),
        })
    }

    /// The kind of its changes, or [`Kind::Combined`].
    pub fn kind(&self) -> Kind {
        crate::read::only(self.kinds()).unwrap_or(Kind::Combined)
    }

    /// The kinds of its changes.
    pub fn kinds(&self) -> BTreeSet<Kind> {
        self.changes.iter().map(|change| change.kind).collect()
    }

    /// How the kernel then differs in what it does. None, if it keeps its results.
    pub fn effects(&self) -> BTreeSet<Effect> {
        self.changes.iter().filter_map(|change| change.effect).collect()
    }

    /// Its edits as a unified diff that `git apply` takes in the current folder, if it has any.
    pub fn patch(&self) -> Option<Vec<u8>> {
        (!self.rewrites.is_empty()).then(|| edit::patch(&self.rewrites))
    }

    /// A name for the files of option `number`, such as `2-launch-bounds`.
    pub fn label(&self, number: usize) -> String {
        format!("{number}-{}", self.kind().name().replace('_', "-"))
    }

    /// Whether it launches the block that was asked for.
    pub fn reaches_the_block(&self) -> bool {
        self.kind() != Kind::SmallerBlock
    }
}

impl Fitting {
    /// With no options.
    pub(super) fn of(verdict: Verdict) -> Self {
        let (options, notes, ladder) = Default::default();
        Self { verdict, options, shortfall: None, builds: 0, ran_out_of_time: false, notes, ladder }
    }

    /// Searches for at most `time`, if there is anything to search for.
    pub(super) fn new(
        bench: &Bench<'_>,
        verdict: Verdict,
        time: Option<Duration>,
        ladder: bool,
    ) -> Result<Self, Error> {
        let options = Vec::from_iter(Way::smaller_block(&verdict, &bench.original));
        let notes = bench.subject.notes();
        let mut fitting = Self { options, notes, ..Self::of(verdict) };
        let before = bench.count();
        let parameters = time.map(|time| fitting.search(bench, Instant::now() + time)).unwrap_or_default();
        fitting.builds = bench.count() - before;
        if ladder && !fitting.options.is_empty() {
            fitting.ladder = ladder::files(&fitting, bench, &parameters)?;
        }
        Ok(fitting)
    }

    /// Fills in the options, and returns the types of the kernel's parameters, which are found on the way.
    fn search(&mut self, bench: &Bench<'_>, end: Instant) -> Vec<String> {
        let (asked, release) = (self.verdict.clone(), bench.subject.release());
        let mut with_lines = Variant::of(&Vec::from_iter(&release));
        with_lines.settings.insert(Setting::Lines);
        let survey = match bench.build(&with_lines, "with source lines", end, end) {
            Ok(survey) => survey,
            Err(miss) => {
                match miss {
                    Miss::OutOfTime => self.ran_out_of_time = true,
                    Miss::Refused(words) => self.unknown(&words),
                }
                return Vec::new();
            }
        };
        let kernel = survey.find(&asked.kernel).unwrap_or(&asked.kernel);
        let levers: Levers = bench.subject.levers(&asked, &survey, kernel);
        let own_stack_bytes = match kernel.all_spill_store_bytes() {
            Some(1..) => survey.array_bytes(kernel),
            _ => kernel.stack_bytes.unwrap_or(0),
        };
        let found = Search::new(bench, &asked, own_stack_bytes, end).run(release.as_ref(), &levers);
        self.ran_out_of_time = found.ran_out_of_time;
        self.notes.extend(levers.notes.iter().cloned());
        found.refusal.inspect(|words| self.unknown(words));

        let is_solved = found.options.iter().any(Trial::is_clean);
        self.options = ranked(found.options, self.options.pop(), bench);
        if self.options.iter().filter_map(Way::patch).any(|patch| str::from_utf8(&patch).is_err()) {
            self.notes.push("JSON leaves out a patch that is not UTF-8: `--patches` and `--apply` take it".to_owned());
        }
        if !is_solved {
            let nearest = found.nearest.filter(|trial| trial.verdict.kernel.registers < asked.kernel.registers);
            self.shortfall =
                Some(Shortfall { nearest: nearest.map(Way::new), holders: holders(bench, &survey, kernel) });
        }
        levers.parameters.clone()
    }

    fn unknown(&mut self, words: &str) {
        let words: Vec<_> = words.lines().take(2).collect();
        self.verdict.unknown = Some(format!("a changed copy could not be built: {}", words.join(": ")));
    }

    /// Fits if the block launches, as the kernel is or with an option. Unknown if the search could not say.
    pub fn outcome(&self) -> Outcome {
        match self.verdict.outcome() {
            Outcome::Refused if self.options.iter().any(Way::reaches_the_block) => Outcome::Fits,
            Outcome::Refused if self.ran_out_of_time || self.verdict.unknown.is_some() => Outcome::Unknown,
            outcome => outcome,
        }
    }

    /// The place in `options` of the one to apply unless another is named: the first that keeps the kernel's results and
    /// is a patch and nothing else.
    pub fn default_option(&self) -> Option<usize> {
        let is_patch = |way: &Way| way.changes.iter().all(|change| change.place.is_some());
        self.options.iter().position(|way| way.effects().is_empty() && is_patch(way))
    }
}

/// The options in the order of their cost, each once.
fn ranked(trials: Vec<Trial<'_>>, smaller_block: Option<Way>, bench: &Bench<'_>) -> Vec<Way> {
    let mut options: Vec<_> = trials.into_iter().map(|trial| (trial.distance, Way::new(trial))).collect();
    // Of options with the same sorts of change and the same figures, the first stands for all.
    let mut seen = BTreeSet::new();
    options.retain(|(distance, way)| {
        seen.insert((way.kinds(), way.changes.len(), way.effects(), way.verdict.kernel.registers, *distance))
    });
    // A smaller block adds nothing to local memory, but is not what was asked for.
    options.extend(smaller_block.map(|way| (0, way)));
    options.par_iter_mut().filter(|(_, way)| way.verdict.kernel.all_spill_store_bytes() > Some(0)).for_each(
        |(_, way)| {
            way.spill_loop_depth =
                inspect::spill_loop_depth(bench.toolkit, &way.built.cubin, &way.verdict.kernel.symbol);
        },
    );
    // Each loop around a spill doubles its cost. An array on the stack is taken to be used as deep as any spill.
    let deepest = options.iter().filter_map(|(_, way)| way.spill_loop_depth).max().unwrap_or(0);
    options.sort_by_key(|(distance, way)| {
        let cost = distance.saturating_mul(2_u64.saturating_pow(way.spill_loop_depth.unwrap_or(deepest)));
        let effect = way.effects().last().copied();
        (effect.is_some(), cost, !way.reaches_the_block(), effect, way.changes.len())
    });
    options.into_iter().map(|(_, way)| way).collect()
}

fn holders(bench: &Bench<'_>, survey: &Built, kernel: &Kernel) -> Vec<LiveRegisters> {
    const MOST: usize = 4;
    let (kernel, toolkit) = (Some(kernel.symbol.clone()), Some(bench.toolkit.clone()));
    let inspections = inspect::inspect(&survey.cubin, &inspect::Options { kernel, toolkit, ..Default::default() });
    let profile = inspections.into_iter().flatten().find_map(|inspection| inspection.profile);
    let mut holders: Vec<_> = profile.into_iter().flat_map(|profile| profile.holders).take(MOST).collect();
    for at in holders.iter_mut().filter_map(|holder| holder.site.location.as_mut()) {
        at.file = bench.subject.folder().join(&*at.file).to_string_lossy().into();
    }
    holders
}
