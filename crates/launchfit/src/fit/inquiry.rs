//! The work on one kernel: find its block, search for options, and run them if there is a capture.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use super::bench::{Bench, Miss};
use super::block::{self, Evidence, Standing, WrittenFor};
use super::edit::{self, Variant};
use super::lever::{Kind, Lever, Levers, Place, Setting};
use super::report::{Fitting, Shortfall};
use super::search::Search;
use super::speed::{Contest, Track};
use super::subject::Built;
use super::trial::{Trial, Trials, part_way_to};
use super::{Error, Goal, Way, goal, ladder, others};
use crate::inspect::{self, LiveRegisters};
use crate::ptx::{Module, Position};
use crate::{Change, Kernel, Launch, Resource, explain};

pub(super) struct Inquiry<'a> {
    pub bench: &'a Bench<'a>,
    pub kernel: &'a Kernel,
    /// Without a block, the kernel's own is taken.
    pub launch: Launch,
    pub goal: Goal,
    pub track: Option<&'a dyn Track>,
    /// Whether no other kernel of the subject is asked about.
    pub is_alone: bool,
}

impl Inquiry<'_> {
    /// What the user's own build shows.
    pub fn at_sight(&self) -> Fitting {
        self.judged(block::written_for(self.kernel, &self.bench.original.ptx, self.launch.block, &|_, _| None))
    }

    fn judged(&self, mut written_for: Option<WrittenFor>) -> Fitting {
        let block = self.launch.block.or(written_for.as_ref().map(|it| it.block));
        let verdict = explain(self.kernel, self.bench.subject.gpu(), &amended!(Launch { block, ..self.launch }));
        // A block that the program has launched is its own, and the runs show the rest.
        written_for.take_if(|it| self.track.is_some() && verdict.launches() && it.standing != Standing::Same);
        Fitting { written_for, notes: self.bench.subject.notes(), ..Fitting::of(verdict, self.goal) }
    }

    /// Whether another build could do better.
    pub fn needs_search(&self, fitting: &Fitting) -> bool {
        fitting.verdict.violations.iter().all(|violation| violation.resource == Resource::Registers)
            && fitting.standing() != Standing::Excluded
            && fitting.obstacle().is_none()
            && (self.track.is_some() || !fitting.is_met())
    }

    /// `fitting` is what was found at sight. No search goes on after `end`.
    pub fn complete(&self, mut fitting: Fitting, end: Instant, wants_ladder: bool) -> Result<Fitting, Error> {
        let (subject, before) = (self.bench.subject, self.bench.count());
        let release = subject.release();
        let names_line = |it: &WrittenFor| it.standing != Standing::Same || self.launch.block.is_none();
        let is_hidden = subject.has_source() && (release.is_some() || subject.hides_assertions());
        let mut parameters = Vec::new();
        if self.needs_search(&fitting) || is_hidden || fitting.written_for.as_ref().is_some_and(names_line) {
            match self.survey(release.as_ref(), None, self.is_alone, end) {
                Ok(survey) => {
                    let levers = subject.levers(&[], &survey, survey.find(self.kernel).unwrap_or(self.kernel));
                    fitting = self.judged(self.written_for(&survey, &levers, release.as_ref(), end));
                    parameters = levers.parameters;
                    if self.needs_search(&fitting)
                        && (self.goal.blocks_per_sm.is_none() || fitting.verdict.launch.block.is_some())
                    {
                        self.search(&mut fitting, &survey, release.as_ref(), end);
                        fitting.builds = self.bench.count() - before;
                    }
                }
                Err(miss) if self.needs_search(&fitting) => fitting.miss(&miss),
                Err(_) => {}
            }
        }
        if self.goal.blocks_per_sm.is_some() && fitting.verdict.launch.block.is_none() {
            let name = &self.kernel.name;
            return Err(Error::Input(format!(
                "--blocks-per-sm needs --block, as nothing in `{name}` says which block it is for"
            )));
        }
        if self.goal.blocks_per_sm.is_some() && self.kernel.takes_dynamic_shared && self.track.is_none() {
            fitting.notes.push("its dynamic shared memory is not counted: a capture has the size of that".to_owned());
        }
        fitting.options.extend(self.other_block(&fitting));
        if wants_ladder && !fitting.options.is_empty() {
            fitting.ladder = ladder::files(&fitting, self.bench, &parameters, self.track.map(Track::capture))?;
        }
        Ok(fitting)
    }

    /// An optimised build with source lines.
    fn survey(
        &self,
        release: Option<&Lever>,
        more: Option<Setting>,
        is_alone: bool,
        end: Instant,
    ) -> Result<Arc<Built>, Miss> {
        let mut variant = Variant::of(&Vec::from_iter(release));
        variant.settings.extend([Setting::Lines].into_iter().chain(more));
        variant.only = self.own_symbol().filter(|_| is_alone);
        self.bench.build(&variant, "with source lines", Some((end, end)))
    }

    /// The symbol to assemble alone, if there are others, and it does not depend on the folder that the source is in.
    fn own_symbol(&self) -> Option<String> {
        let is_local =
            ["_GLOBAL__N_", "_INTERNAL_", "__nv_static_"].iter().any(|mark| self.kernel.symbol.contains(mark));
        (self.bench.original.kernels.len() > 1 && !is_local).then(|| self.kernel.symbol.clone())
    }

    fn written_for(
        &self,
        survey: &Built,
        levers: &Levers,
        release: Option<&Lever>,
        end: Instant,
    ) -> Option<WrittenFor> {
        let (subject, asked) = (self.bench.subject, self.launch.block);
        let asserting =
            subject.hides_assertions().then(|| self.survey(release, Some(Setting::Assertions), self.is_alone, end));
        let asserting = asserting.and_then(Result::ok);
        let place = |module: &Module<'_>, lines: &[Position]| {
            let place = |at: &Position| {
                let path = subject.folder().join(module.files().find(|file| file.0 == at.file)?.1);
                Some((path.canonicalize().unwrap_or(path), u32::try_from(at.line).ok()?))
            };
            let places: Vec<_> = lines.iter().filter_map(place).collect();
            let (path, line) = places.iter().rfind(|(path, _)| subject.owns(path)).or(places.first())?;
            Some(Place { file: if Path::is_file(path) { edit::shown(path) } else { path.clone() }, line: *line })
        };
        let found = block::written_for(self.kernel, &asserting.as_deref().unwrap_or(survey).ptx, asked, &place);
        let asserted = levers.asserted_threads.clone().map(|(threads, place)| WrittenFor {
            block: threads.into(),
            evidence: Evidence::StaticAssertion,
            place: Some(place),
            standing: if asked.is_none_or(|it| it.count() == u64::from(threads)) {
                Standing::Same
            } else {
                Standing::Other
            },
        });
        let is_declared = |it: &WrittenFor| matches!(it.evidence, Evidence::LaunchBound | Evidence::RequiredBlock);
        found
            .map(|it| if is_declared(&it) { WrittenFor { place: levers.bound.clone(), ..it } } else { it })
            .or(asserted)
    }

    /// The option of launching another block: the kernel's own, or else the largest that its registers allow.
    fn other_block(&self, fitting: &Fitting) -> Option<Way> {
        let (asked, built) = (&fitting.verdict, &self.bench.original);
        match fitting.written_for.as_ref().filter(|it| it.standing != Standing::Same) {
            _ if fitting.is_met() || fitting.reference.is_some() => None,
            Some(WrittenFor { block, .. }) => {
                Way::other_block(asked, *block, format!("launch the block that it is written for, {block}"), built)
            }
            None => asked.fixes.iter().find_map(|fix| match fix.changes[..] {
                [Change::Block(block)] => Way::other_block(
                    asked,
                    block,
                    format!("launch a block of {block}, if the kernel works with any"),
                    built,
                ),
                _ => None,
            }),
        }
    }

    fn search(&self, fitting: &mut Fitting, survey: &Built, release: Option<&Lever>, end: Instant) {
        let (asked, subject) = (fitting.verdict.clone(), self.bench.subject);
        let kernel = survey.find(self.kernel).unwrap_or(self.kernel);
        let most = self.goal.most_registers(&asked).unwrap_or(asked.gpu.limits().registers_per_thread);
        let levers = subject.levers(&goal::limits(&asked, most), survey, kernel);
        let steps = goal::steps(&asked, most).into_iter().flat_map(|registers| goal::limits(&asked, registers));
        let mut seen = BTreeSet::new();
        let steps: Vec<_> = steps.filter(|limit| seen.insert(*limit)).collect();
        let for_speed = self.track.map(|_| subject.levers(&steps, survey, kernel));
        let capped = Lever::new(Kind::Cap, "").setting(Setting::Cap(most));

        let mut trials = Trials::new(self.bench, &asked, self.goal, end);
        let own_array_bytes = survey.array_bytes(kernel);
        trials.own_stack_bytes = match kernel.all_spill_store_bytes() {
            Some(1..) => own_array_bytes,
            _ => kernel.stack_bytes.unwrap_or(0),
        };
        trials.only = self.own_symbol().filter(|_| {
            let alone = self.survey(release, None, true, end);
            alone.is_ok_and(|it| it.find(self.kernel).map(others::figures) == Some(others::figures(self.kernel)))
        });
        fitting.notes.extend(levers.notes.iter().cloned());

        let mut found = Vec::new();
        if !fitting.is_met() {
            let search = Search::new(&trials, if self.track.is_some() { part_way_to(end) } else { end });
            let (options, nearest) = search.run(release, &levers);
            if !options.iter().any(Trial::is_clean) {
                let nearest = nearest.filter(|trial| trial.verdict.kernel.registers < asked.kernel.registers);
                let holders = holders(self.bench, survey, kernel);
                fitting.shortfall = Some(Shortfall { nearest: nearest.map(Way::new), holders });
            }
            found = distinct(options);
        }
        match self.track.zip(for_speed.as_ref()).filter(|_| fitting.is_met() || !found.is_empty()) {
            Some((track, for_speed)) => {
                // A kernel's own limit overrides the compiler's cap, and is then replaced in the source.
                let forms = [vec![], vec![&capped]].into_iter().chain(levers.limits.iter().map(|limit| vec![limit]));
                let reference = forms.filter_map(|levers| trials.whole(levers)).find(|it| it.verdict.launches());
                let reference =
                    reference.ok_or_else(|| "no register cap makes it launch, so there is no reference".to_owned());
                let contest = reference.map(|reference| Contest::new(&trials, track, reference));
                match contest.and_then(|contest| contest.run(found, release, for_speed, own_array_bytes)) {
                    Ok((reference, options)) => (fitting.reference, fitting.options) = (Some(reference), options),
                    Err(why) => fitting.failure = Some(why),
                }
            }
            None => fitting.options = by_cost(Way::finish(&trials, found, own_array_bytes)),
        }
        // A block that has never launched may overrun shared memory in a way that the PTX does not show.
        let has_shared = self.kernel.static_shared_bytes > Some(0) || self.kernel.takes_dynamic_shared;
        let is_untried = has_shared && !asked.launches() && fitting.written_for.is_none();
        if is_untried && self.track.is_none() {
            let note = "it uses shared memory, and nothing shows which block that is sized for: check that, then use `--apply N`";
            fitting.notes.push(note.to_owned());
        }
        let (has_options, is_other) =
            (!fitting.options.is_empty(), is_untried || fitting.standing() == Standing::Other);
        fitting.options.iter_mut().for_each(|way| way.has_other_block = is_other);
        let misses = trials.misses();
        // An edit that the compiler refuses is dropped. But if it refuses all, nothing has been tried.
        let refuses_all = !has_options && !fitting.is_met() && !trials.has_made_any();
        misses
            .iter()
            .filter(|miss| refuses_all || !matches!(miss, Miss::Refused(_)))
            .for_each(|miss| fitting.miss(miss));
        if fitting.options.iter().filter_map(Way::patch).any(|patch| str::from_utf8(&patch).is_err()) {
            fitting
                .notes
                .push("JSON leaves out a patch that is not UTF-8: `--patches` and `--apply` take it".to_owned());
        }
    }
}

impl Fitting {
    fn miss(&mut self, miss: &Miss) {
        const BREAKS: &str = "an option was dropped, because your whole command fails with it";
        let start = |words: &str| Vec::from_iter(words.lines().take(2)).join(": ");
        match miss {
            Miss::OutOfTime => self.ran_out_of_time = true,
            Miss::Refused(words) => {
                self.failure.get_or_insert(format!("a changed copy could not be built: {}", start(words)));
            }
            Miss::Breaks(_) if self.notes.iter().any(|note| note.starts_with(BREAKS)) => {}
            Miss::Breaks(words) => self.notes.push(format!("{BREAKS}: {}", start(words))),
        }
    }
}

/// Of trials with the same sorts of change and the same figures, the first stands for all.
fn distinct(mut trials: Vec<Trial<'_>>) -> Vec<Trial<'_>> {
    let mut seen = BTreeSet::new();
    trials.retain(|trial| {
        let sorts = BTreeSet::from_iter(trial.levers.iter().map(|lever| (lever.kind, lever.effect)));
        seen.insert((sorts, trial.levers.len(), trial.verdict.kernel.registers, trial.distance))
    });
    trials
}

/// The options that harm nothing first, and among those, the ones that use local memory least.
fn by_cost(mut options: Vec<Way>) -> Vec<Way> {
    // Each loop around a spill doubles its cost. An array in local memory is there for every use, so it ranks below any spill.
    let deepest = options.iter().filter_map(|way| way.spill_loop_depth).max().unwrap_or(0);
    options.sort_by_key(|way| {
        let cost = way.cost.saturating_mul(2_u64.saturating_pow(way.spill_loop_depth.unwrap_or(deepest)));
        let (effect, is_harmful) = (way.effects().last().copied(), way.harmed().next().is_some());
        let reach = (std::cmp::Reverse(way.verdict.max_block), way.changes.len());
        (effect.is_some(), is_harmful, way.moved_array_bytes > 0, cost, effect, reach)
    });
    options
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
