//! Which levers to pull together.
//!
//! Registers are a poor guide: a kernel keeps its count until the last of several loops is rolled. Under a limit the
//! same pressure shows as spills, which fall with each lever that helps. So the search pins a limit, climbs until nothing
//! goes to local memory, and then gives back every lever that is not needed, the limit included.

use std::cmp::Reverse;
use std::collections::{BTreeSet, VecDeque};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use super::bench::Miss;
use super::lever::{Kind, Lever, Levers};
use super::trial::{Set, Trial, Trials, is_as_good, part_way_to};

/// Only this many of the heaviest levers are tried one by one. The rest are tried with their kind.
const MOST_SINGLES: usize = 32;

pub(super) struct Search<'a> {
    maker: &'a Trials<'a>,
    /// How many builds can run at once.
    width: usize,
    end: Instant,
    /// When the present stage must stop, so that later ones get time.
    stage_end: Instant,
    seen: Mutex<Vec<Trial<'a>>>,
}

impl<'a> Search<'a> {
    pub fn new(maker: &'a Trials<'a>, end: Instant) -> Self {
        Self { maker, width: maker.bench.subject.width(), end, stage_end: end, seen: Mutex::default() }
    }

    /// The options, each of which reaches the goal, and the best of the trials that do not.
    pub fn run(mut self, release: Option<&'a Lever>, levers: &'a Levers) -> (Vec<Trial<'a>>, Option<Trial<'a>>) {
        let mut options = Vec::new();
        if let Some(start) = self.trial(Vec::from_iter(release)) {
            let limited = |base: &[&'a Lever]| {
                let with = |limits: &'a [Lever]| self.trials(limits.iter().map(|limit| [base, &[limit]].concat()));
                let fitting = |limits| Vec::from_iter(with(limits).into_iter().filter(Trial::fits));
                Some(fitting(&levers.limits))
                    .filter(|all| !all.is_empty())
                    .unwrap_or_else(|| fitting(levers.last_resort.as_slice()))
            };
            // A debug build may be wanted, so it is given its limits too.
            options = limited(&[]);
            if start.fits() {
                options.push(start);
            } else {
                let optimised = if release.is_some() { limited(&start.levers) } else { std::mem::take(&mut options) };
                options.extend(self.save(&start, optimised, &levers.savers));
            }
        }
        let mut failed = self.seen.into_inner().unwrap_or_else(PoisonError::into_inner);
        failed.retain(|trial| !trial.fits());
        (options, failed.into_iter().min_by_key(|trial| (trial.distance, trial.levers.len())))
    }

    /// `limited`, and the options that need fewer registers: first those that keep the results, then those that do not.
    fn save(&mut self, start: &Trial<'a>, limited: Vec<Trial<'a>>, savers: &'a [Lever]) -> Vec<Trial<'a>> {
        let mut savers: Set<'a> = savers.iter().collect();
        savers.sort_by_key(|lever| (lever.moves_array, Reverse(lever.weight)));
        let (safe, risky): (Set<'a>, Set<'a>) = savers.iter().partition(|lever| lever.effect.is_none());
        // Where a limit alone costs nothing, what is left to find is a way to do without one.
        let is_enough = limited.iter().any(Trial::is_clean);
        let origin = limited.iter().min_by_key(|trial| trial.distance).filter(|_| !is_enough).unwrap_or(start);

        let mut options = limited.clone();
        let end = if risky.is_empty() { self.end } else { part_way_to(self.end) };
        let best = self.improve(origin, &safe, Vec::new(), &mut options, end);
        if !risky.is_empty() {
            // The best so far may have an array on the stack, which nothing that is added to it takes away.
            let is_solved = best.is_clean() || is_enough;
            let seeds =
                [origin, &best].into_iter().filter(|_| !is_solved).map(|from| from.with(risky.clone())).collect();
            let pool = if is_solved { risky } else { [risky, safe].concat() };
            self.improve(origin, &pool, seeds, &mut options, self.end);
        }
        options
    }

    /// Adds to `options` what `pool` can gain over them, and returns the best trial.
    fn improve(
        &mut self,
        from: &Trial<'a>,
        pool: &[&'a Lever],
        seeds: Vec<Set<'a>>,
        options: &mut Vec<Trial<'a>>,
        end: Instant,
    ) -> Trial<'a> {
        self.stage_end = part_way_to(end);
        let mut seen = self.climb(from, pool, seeds);
        self.stage_end = end;
        // ptxas allocates differently under each limit, and the last few spills often go with another.
        if let Some(best) = seen.iter().min_by_key(|trial| trial.distance).filter(|best| best.fits() && best.spills()) {
            let limits = options.iter().flat_map(|trial| &trial.levers).filter(|lever| lever.kind.is_limit());
            let others: Vec<_> = limits.map(|&limit| [best.unlimited(), vec![limit]].concat()).collect();
            seen.extend(self.trials(others));
        }
        seen.sort_by_key(|trial| (trial.distance, trial.levers.len()));
        let best = seen[0].clone();
        let is_news = |trial: &Trial<'_>, options: &[Trial<'_>]| {
            let is_far_better = options.iter().all(|known| trial.distance < known.distance - known.distance / 10);
            let ends_spills = !trial.spills() && options.iter().all(Trial::spills);
            let is_more = trial.unlimited().iter().any(|lever| !from.has(lever));
            trial.fits() && is_more && (trial.is_clean() || is_far_better || ends_spills)
        };
        // An array on the stack can cost more than the spills that it ends, or less. Only a run can say.
        let without_spills = seen.iter().find(|trial| trial.fits() && !trial.spills()).filter(|_| best.spills());
        let free = self.trial(best.unlimited()).filter(|free| free.is_clean() && free.levers.len() < best.levers.len());
        let mut pruned = Vec::new();
        for trial in [Some(&best), without_spills].into_iter().flatten() {
            if is_news(trial, options) {
                pruned.push(self.prune(trial.clone()));
            }
        }
        pruned.extend(free.map(|free| self.prune(free)));
        let relaxed = pruned.first().map(|first| self.relax(first.clone()));
        options.extend(pruned.into_iter().chain(relaxed));
        best
    }

    /// Every trial on the way down from `from`, which is the first. `sets` are to be tried before any other.
    fn climb(&self, from: &Trial<'a>, pool: &[&'a Lever], mut sets: Vec<Set<'a>>) -> Vec<Trial<'a>> {
        let is_done = |seen: &[Trial<'_>]| seen.iter().any(Trial::is_clean);
        let together: Set<'a> = pool.iter().copied().filter(|lever| lever.kind != Kind::NoInline).collect();
        let likely: Set<'a> = together.iter().copied().filter(|lever| !lever.moves_array).collect();
        let kinds: BTreeSet<Kind> = likely.iter().map(|lever| lever.kind).collect();
        let of_kind = |&kind: &Kind| from.with(likely.iter().copied().filter(|lever| lever.kind == kind));
        sets.extend(kinds.iter().filter(|_| kinds.len() > 1).map(of_kind));
        sets.push(from.with(likely.iter().copied()));
        sets.extend((together.len() > likely.len()).then(|| from.with(together)));
        let mut seen = [vec![from.clone()], self.trials(sets)].concat();

        let pool = &pool[..pool.len().min(MOST_SINGLES)];
        let all_likely = self.trial(from.with(likely.iter().copied()));
        if !is_done(&seen) && all_likely.is_none_or(|trial| trial.array_bytes() > from.array_bytes()) {
            seen.extend(self.sift(from, &likely[..likely.len().min(MOST_SINGLES)]));
        }

        // From the best so far, pull or release one lever at a time, until a whole round gains nothing.
        let mut best = seen.iter().min_by_key(|trial| trial.distance).unwrap_or(from).clone();
        let (mut next, mut idle) = (0, 0);
        while idle < pool.len() && !best.is_clean() {
            let few = (0..self.width.min(pool.len() - idle)).map(|n| pool[(next + n) % pool.len()]);
            let toggled = few.map(|lever| if best.has(lever) { best.without(&[lever]) } else { best.with([lever]) });
            for trial in self.each(toggled) {
                (next, idle) = (next + 1, idle + 1);
                seen.extend(trial.clone());
                if let Some(better) = trial.filter(|trial| trial.distance < best.distance) {
                    (best, idle) = (better, 1);
                    break;
                }
            }
        }
        seen
    }

    /// One of `pool` moves an array to the stack, or does not compile. So each is tried alone, and then the rest together.
    fn sift(&self, from: &Trial<'a>, pool: &[&'a Lever]) -> Vec<Trial<'a>> {
        let (mut seen, last_start) = (Vec::new(), part_way_to(self.stage_end));
        for few in pool.chunks(self.width) {
            if Instant::now() > last_start {
                self.maker.misses().push(Miss::OutOfTime);
                break;
            }
            seen.extend(self.trials(few.iter().filter(|lever| !from.has(lever)).map(|&lever| from.with([lever]))));
            if seen.iter().any(Trial::is_clean) {
                return seen;
            }
        }
        let own_bytes = from.array_bytes();
        let harmless = seen.iter().filter(|trial| trial.array_bytes() <= own_bytes).collect::<Vec<_>>();
        let helpful = harmless.iter().filter(|trial| trial.distance < from.distance).copied().collect();
        let joined = |trials: Vec<&Trial<'a>>| from.with(trials.iter().filter_map(|it| it.levers.last().copied()));
        let joined = self.trials([harmless, helpful].map(joined));
        [seen, joined].concat()
    }

    /// Gives back the levers that `trial` is as good without, by halves.
    fn prune(&self, mut trial: Trial<'a>) -> Trial<'a> {
        let goal = trial.clone();
        let (limit, mut rest): (Set<'a>, Set<'a>) = trial.levers.iter().partition(|lever| lever.kind.is_limit());
        rest.retain(|lever| lever.kind != Kind::Release);
        rest.sort_by_key(|lever| (lever.effect.is_none(), lever.weight));
        for levers in [rest, limit] {
            let mut queue: VecDeque<&[&Lever]> = levers.chunks(levers.len().div_ceil(2).max(1)).collect();
            while !queue.is_empty() {
                let few = queue.iter().take(self.width);
                for smaller in self.each(few.map(|gone| trial.without(gone))) {
                    let gone = queue.pop_front().unwrap_or_default();
                    if let Some(smaller) = smaller.filter(|smaller| is_as_good(smaller, &goal)) {
                        trial = smaller;
                        break;
                    }
                    queue.extend(gone.chunks(gone.len().div_ceil(2)).filter(|_| gone.len() > 1));
                }
            }
        }
        trial
    }

    /// Puts the mildest form that is as good in the place of each lever: `unroll 4` for `unroll 1`.
    fn relax(&self, mut trial: Trial<'a>) -> Trial<'a> {
        let goal = trial.clone();
        for &lever in &goal.levers {
            let forms = self.trials(lever.milder.iter().map(|form| [trial.without(&[lever]), vec![form]].concat()));
            trial = forms.into_iter().find(|form| is_as_good(form, &goal)).unwrap_or(trial);
        }
        trial
    }

    fn trials(&self, sets: impl IntoIterator<Item = Set<'a>>) -> Vec<Trial<'a>> {
        self.each(sets).into_iter().flatten().collect()
    }

    fn each(&self, sets: impl IntoIterator<Item = Set<'a>>) -> Vec<Option<Trial<'a>>> {
        let trials = self.maker.each(sets, self.stage_end);
        self.seen.lock().unwrap_or_else(PoisonError::into_inner).extend(trials.iter().flatten().cloned());
        trials
    }

    fn trial(&self, levers: Set<'a>) -> Option<Trial<'a>> {
        self.trials([levers]).pop()
    }
}

#[cfg(test)]
mod tests;
