//! Which levers make a captured launch faster. No figure of the compiler's tells that, so they are timed.
//!
//! The first heat has each lever alone, and the second has the best of them together. The best of both are then compared
//! with the reference and timed again, because of many options one always looks fast by chance.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use super::lever::{Kind, Lever, Levers};
use super::subject::Built;
use super::timing::{self, Reference, Results, Run, Time};
use super::trial::{Set, Trial, Trials, part_way_to};
use super::way::Way;
use crate::Verdict;

/// How many of the heaviest loops are unrolled by other factors, and of the heaviest callees kept out of line.
const MOST_SAVERS: [(Kind, usize); 2] = [(Kind::Unroll, 4), (Kind::NoInline, 2)];
/// How many of the best limits, and of the best other levers, meet in the second heat.
const MOST_PAIRED: usize = 3;
/// The final has this many of the fastest, and the fastest of each other sort.
const FASTEST: usize = 3;
const MOST_FINALISTS: usize = 6;
/// While no finalist can be the default, the next that were fast get a final too, up to this many finals.
const MOST_FINALS: usize = 3;
/// The least launches of each build in a heat, and in a final.
const LAUNCHES: [usize; 2] = [5, 11];

/// A build, and the kernel in it.
#[derive(Clone, Copy)]
pub(super) struct Entrant<'a> {
    pub built: &'a Built,
    pub verdict: &'a Verdict,
}

/// Runs builds on the captured launch. An error says why none could be run.
pub(super) trait Track: Sync {
    /// The file that holds the launch.
    fn capture(&self) -> &Path;

    /// The threads of the largest block that the program gives the kernel, in this launch or another.
    fn most_block_threads(&self) -> u64;

    /// Fails if the untouched build is seen to compute something other than the program's own kernel does.
    fn confirm(&self, _untouched: Entrant<'_>) -> Result<(), String> {
        Ok(())
    }

    /// The milliseconds of at least `least` launches of each, taking turns.
    fn race(&self, entrants: &[Entrant<'_>], least: usize) -> Result<Vec<Vec<f64>>, String>;

    /// For each of `options`, how its results compare with those of `reference`, and whether it ran to its end.
    fn check(&self, reference: Entrant<'_>, options: &[Entrant<'_>]) -> Result<Vec<(Results, bool)>, String>;
}

pub(super) struct Contest<'a> {
    trials: &'a Trials<'a>,
    track: &'a dyn Track,
    reference: Trial<'a>,
    /// Each with its time as a share of the reference's, the fastest first.
    timed: Vec<(f64, Trial<'a>)>,
    /// Those that did not run to their end.
    failed: Vec<Trial<'a>>,
}

impl<'a> Contest<'a> {
    pub fn new(trials: &'a Trials<'a>, track: &'a dyn Track, reference: Trial<'a>) -> Self {
        Self { trials, track, reference, timed: Vec::new(), failed: Vec::new() }
    }

    /// Times `found`, which reach the goal, and what `levers` can add. It gives the best, ranked.
    pub fn run(
        mut self,
        found: Vec<Trial<'a>>,
        release: Option<&'a Lever>,
        levers: &'a Levers,
        own_array_bytes: u64,
    ) -> Result<(Reference, Vec<Way>), String> {
        self.track.confirm(entrant(&self.reference))?;
        // Where the kernel as it is misses the goal, a lever is tried under the limit that reaches it.
        let is_met = self.trials.goal.is_met(self.trials.asked);
        let base =
            Vec::from_iter(found.iter().flat_map(|it| &it.levers).find(|it| !is_met && it.kind.is_limit()).copied());
        let limits = levers.limits.iter().chain(release).map(|lever| vec![lever]);
        let savers = savers(levers).into_iter().map(|lever| [&base[..], &[lever]].concat());
        let built = self.trials.each(limits.chain(savers), part_way_to(self.trials.end));
        self.heat(found.into_iter().chain(built.into_iter().flatten()))?;
        let pairs = self.trials.each(self.pairs(), self.trials.end);
        self.heat(pairs.into_iter().flatten())?;

        let tried = self.timed.len() + self.failed.len();
        let (mut options, mut finals) = (Vec::new(), 1);
        loop {
            let finalists = self.finalists();
            let reference =
                self.run_final(Way::finish(self.trials, finalists, own_array_bytes), &mut options, tried)?;
            self.timed.retain(|(share, _)| reference.cap.is_some() || share * (1.0 + reference.time.noise) < 1.0);
            if timing::choose(&options, &reference, self.trials.asked).is_some()
                || self.timed.is_empty()
                || !self.trials.bench.subject.has_source()
                || finals == MOST_FINALS
            {
                return Ok((reference, options));
            }
            finals += 1;
        }
    }

    /// Compares the results of `new`, adds them to `options`, and times and ranks them all.
    fn run_final(&self, mut new: Vec<Way>, options: &mut Vec<Way>, tried: usize) -> Result<Reference, String> {
        let checked = self.track.check(entrant(&self.reference), &Vec::from_iter(new.iter().map(Way::entrant)))?;
        // Until the race, any time marks those that can run.
        for (way, (results, has_ended)) in new.iter_mut().zip(checked) {
            way.run = Some(Run { time: Time::of(&[1.0]).filter(|_| has_ended), results });
        }
        options.append(&mut new);
        let (time, times) =
            self.race(options.iter().filter(|way| way.time().is_some()).map(Way::entrant), LAUNCHES[1])?;
        options
            .iter_mut()
            .filter_map(|way| way.run.as_mut()?.time.as_mut())
            .zip(times)
            .for_each(|(old, new)| *old = new);
        timing::rank(options);
        let cap = self.reference.verdict.kernel.registers.filter(|_| !self.reference.levers.is_empty());
        Ok(Reference { time, cap, tried })
    }

    /// The reference's time, and that of each of `entrants`.
    fn race<'b>(
        &'b self,
        entrants: impl Iterator<Item = Entrant<'b>>,
        least: usize,
    ) -> Result<(Time, Vec<Time>), String> {
        let reference = entrant(&self.reference);
        let all: Vec<_> = [reference].into_iter().chain(entrants).chain([reference]).collect();
        let times: Option<Vec<_>> = self.track.race(&all, least)?.iter().map(|launches| Time::of(launches)).collect();
        match times.as_deref().filter(|times| times.len() == all.len()) {
            Some([first, between @ .., last]) => Ok((Time::of_twins(*first, *last), between.to_vec())),
            _ => Err("a launch has no time".to_owned()),
        }
    }

    /// Whether it launches every block of the program's that the reference launches.
    fn takes_all_blocks(&self, trial: &Trial<'_>) -> bool {
        let most = |trial: &Trial<'_>| u64::from(trial.verdict.max_block.unwrap_or(0));
        most(trial) >= most(&self.reference).min(self.track.most_block_threads())
    }

    /// Times those of `trials` that reach the goal, refuse none of the program's launches, and are new code.
    fn heat(&mut self, trials: impl Iterator<Item = Trial<'a>>) -> Result<(), String> {
        let known = self.timed.iter().map(|(_, trial)| trial).chain(&self.failed);
        let untouched = Some(&self.reference).filter(|it| it.levers.is_empty());
        let mut seen: HashSet<_> = known.chain(untouched).map(Trial::code).collect();
        let trials = trials.filter(|trial| trial.fits() && self.takes_all_blocks(trial));
        let mut trials: Vec<_> = trials.filter(|trial| seen.insert(trial.code())).collect();
        if trials.is_empty() {
            return Ok(());
        }
        let (reference, times) = match self.race(trials.iter().map(entrant), LAUNCHES[0]) {
            Ok(times) => times,
            // One that faults ends the race for all.
            Err(_) => {
                let checked =
                    self.track.check(entrant(&self.reference), &Vec::from_iter(trials.iter().map(entrant)))?;
                let mut checked = checked.into_iter();
                self.failed.extend(trials.extract_if(.., |_| checked.next().is_none_or(|(_, has_ended)| !has_ended)));
                self.race(trials.iter().map(entrant), LAUNCHES[0])?
            }
        };
        self.timed.extend(times.into_iter().map(|time| time.ms / reference.ms).zip(trials));
        self.timed.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(())
    }

    /// The best limits, each with the best other levers, one by one and all together.
    fn pairs(&self) -> Vec<Set<'a>> {
        let (mut limits, mut savers, mut gains) = (Vec::new(), Set::new(), Set::new());
        for (share, trial) in &self.timed {
            match trial.levers[..] {
                [limit] if limit.kind.is_limit() => limits.push(vec![limit]),
                _ => match trial.unlimited()[..] {
                    // Two factors for one loop exclude each other.
                    [saver] if saver.effect.is_none() && savers.iter().all(|known| known.place != saver.place) => {
                        savers.push(saver);
                        gains.extend((*share < 1.0).then_some(saver));
                    }
                    _ => {}
                },
            }
        }
        let mut sets: Vec<Set<'a>> = savers.into_iter().take(MOST_PAIRED).map(|saver| vec![saver]).collect();
        sets.splice(0..0, (gains.len() > 1).then_some(gains));
        let limits = [Vec::new()].into_iter().chain(limits.into_iter().take(MOST_PAIRED));
        limits.flat_map(|limit| Vec::from_iter(sets.iter().map(|set| [&limit[..], set].concat()))).collect()
    }

    /// Takes out the fastest, the fastest of each other sort of option, and a few that failed.
    fn finalists(&mut self) -> Vec<Trial<'a>> {
        let (mut sorts, mut places) = (HashSet::new(), Vec::new());
        for (place, (_, trial)) in self.timed.iter().enumerate() {
            let kinds = BTreeSet::from_iter(trial.levers.iter().map(|lever| lever.kind.name()));
            let is_new_sort = sorts.insert((kinds, trial.verdict.max_block < self.trials.asked.max_block));
            places.extend((is_new_sort || place < FASTEST).then_some(place));
        }
        // One edit may do as well as several.
        places.sort_by_key(|&place| place >= FASTEST && self.timed[place].1.levers.len() > 1);
        places.truncate(MOST_FINALISTS);
        let mut place = 0..;
        let best = self.timed.extract_if(.., |_| place.next().is_some_and(|place| places.contains(&place)));
        best.map(|(_, trial)| trial).chain(self.failed.drain(..).take(FASTEST)).collect()
    }
}

impl Way {
    fn entrant(&self) -> Entrant<'_> {
        Entrant { built: &self.built, verdict: &self.verdict }
    }
}

fn entrant<'a>(trial: &'a Trial<'_>) -> Entrant<'a> {
    Entrant { built: &trial.built, verdict: &trial.verdict }
}

/// The levers that keep the results and bear on the most code, each in all its forms.
fn savers(levers: &Levers) -> Set<'_> {
    let mut all: Set<'_> = levers.savers.iter().filter(|lever| lever.effect.is_none()).collect();
    all.sort_by_key(|lever| (lever.moves_array, Reverse(lever.weight)));
    let heaviest = |(kind, most)| all.iter().copied().filter(move |lever| lever.kind == kind).take(most);
    let heaviest: Set<'_> = MOST_SAVERS.into_iter().flat_map(heaviest).collect();
    let forms = heaviest.iter().filter(|lever| !lever.moves_array).flat_map(|lever| &lever.milder);
    heaviest.iter().copied().chain(forms).collect()
}

#[cfg(test)]
mod tests;
