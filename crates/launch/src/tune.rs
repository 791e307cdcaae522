//! Finds the fastest launch by timing, since the best occupancy is often not the best time.

use std::cell::Cell;
use std::time::Duration;

use launchfit_model::Launch;

use crate::driver::Handle;
use crate::timer::Span;
use crate::{Error, Library, driver};

/// Each heat times the launches still in the race so many times more, and then drops those that are slower than the
/// leader by more than a factor. The margin narrows as the medians firm up.
const HEATS: [(usize, f64); 3] = [(3, 1.15), (6, 1.03), (12, 1.0)];

/// The time of one launch shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timing {
    /// What was launched.
    pub launch: Launch,
    /// The median time between device events on either side of it.
    pub median: Duration,
    /// How many runs the median is of.
    pub runs: usize,
}

/// What the tuner found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tuning {
    /// The fastest launch.
    pub best: Timing,
    /// Every legal launch, in the order given.
    pub timings: Vec<Timing>,
}

thread_local! {
    /// While the tuner runs a candidate on this thread, the time of its launches if it has made any.
    static STOPWATCH: Cell<Option<Option<Duration>>> = const { Cell::new(None) };
}

/// Times `run` with each of `candidates`, and keeps the fastest. It leaves out those that are refused, and if all are, it
/// says why the first is.
///
/// Only the launches that `run` makes through this crate are timed, each alone on the GPU. So `run` can first restore
/// whatever the kernel consumes. A candidate is run at most 22 times, and a clearly slow one 4 times.
pub fn tune(
    candidates: impl IntoIterator<Item = Launch>,
    mut run: impl FnMut(Launch) -> Result<(), Error>,
) -> Result<Tuning, Error> {
    struct Stop(Option<Option<Duration>>);
    impl Drop for Stop {
        fn drop(&mut self) {
            STOPWATCH.set(self.0);
        }
    }
    let mut time = |launch: Launch| {
        let _stop = Stop(STOPWATCH.replace(Some(None)));
        run(launch).and_then(|()| STOPWATCH.get().flatten().ok_or(Error::NothingToTune))
    };

    // The first run also pays for loading the kernel, cold caches and an idle clock.
    let (mut legal, mut refusal) = (Vec::new(), None);
    for launch in candidates {
        match time(launch) {
            Ok(_) => legal.push(launch),
            Err(error @ (Error::Refused(_) | Error::Uncovered { .. } | Error::TooFewBlocks { .. })) => {
                refusal = refusal.or(Some(error))
            }
            Err(error) => return Err(error),
        }
    }
    if legal.is_empty() { Err(refusal.unwrap_or(Error::NothingToTune)) } else { race(&legal, time) }
}

/// Calls `queue`. Under the tuner it also waits for all that came before, and times what is queued.
#[inline]
pub(crate) fn timed<L: Library>(
    stream: &L::Stream,
    handle: Handle,
    queue: impl FnOnce() -> Result<(), Error>,
) -> Result<(), Error> {
    let Some(so_far) = STOPWATCH.get() else {
        return queue();
    };
    driver::synchronize_context()?;
    let span = Span::new()?;
    span.around(handle, queue)?;
    L::synchronize(stream)?;
    STOPWATCH.set(Some(Some(so_far.unwrap_or_default() + span.time()?)));
    Ok(())
}

/// Runs the heats. Each round times every launch that is still in the race, so that drift falls on all of them alike.
fn race(launches: &[Launch], mut time: impl FnMut(Launch) -> Result<Duration, Error>) -> Result<Tuning, Error> {
    let mut entrants: Vec<_> = (0..launches.len()).collect();
    let mut times = vec![Vec::new(); launches.len()];
    for (rounds, margin) in HEATS {
        for &index in entrants.iter().cycle().take(rounds * entrants.len()) {
            times[index].push(time(launches[index])?);
        }
        entrants.sort_by_cached_key(|&index| median(&times[index]));
        let leader = median(&times[entrants[0]]);
        entrants.retain(|&index| median(&times[index]) <= leader.mul_f64(margin).max(leader));
        if entrants.len() == 1 {
            break;
        }
    }
    let timing =
        |index: usize| Timing { launch: launches[index], median: median(&times[index]), runs: times[index].len() };
    Ok(Tuning { best: timing(entrants[0]), timings: (0..launches.len()).map(timing).collect() })
}

fn median(times: &[Duration]) -> Duration {
    *times.to_vec().select_nth_unstable(times.len() / 2).1
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Races launches whose true times are `micros`, and of whose runs every seventh takes ten times as long.
    fn noisy_race(micros: &[u64]) -> Tuning {
        let launches: Vec<_> = (0..micros.len() as u32).map(Launch::new).collect();
        let mut runs = 0;
        let mut run = |index: usize| {
            runs += 1;
            Duration::from_micros(micros[index] * if runs % 7 == 0 { 10 } else { 1 })
        };
        race(&launches, |launch| Ok(run(launch.threads().unwrap() as usize))).unwrap()
    }

    #[test]
    fn outliers_do_not_hide_the_fastest() {
        let tuning = noisy_race(&[2000, 1010, 1000, 1100, 1005]);
        assert_eq!((tuning.best.launch, tuning.best.median), (Launch::new(2), Duration::from_millis(1)));
    }

    #[test]
    fn runs_go_to_the_close_contenders() {
        let runs: Vec<_> =
            noisy_race(&[2000, 1010, 1000, 1100, 1005]).timings.iter().map(|timing| timing.runs).collect();
        assert_eq!(runs, [3, 21, 21, 9, 21]);
    }
}
