//! What runs on a capture show, and which option they favour.

use super::way::Way;
use crate::Verdict;

/// A gain of less than this does not carry over from one run of a program to the next, however steady the timer was.
const LEAST_NOISE: f64 = 0.02;
/// Nor does a gain of less than this, which is about what the place of a kernel's code in memory can make.
const LEAST_GAIN_MS: f64 = 0.001;

/// How long a launch takes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Time {
    /// The median.
    pub ms: f64,
    /// The range of the middle half of the launches, as a fraction of the median.
    pub noise: f64,
}

impl Time {
    /// `None` if there is no launch, or none that took any time.
    pub(super) fn of(launches: &[f64]) -> Option<Self> {
        let mut sorted = launches.to_vec();
        sorted.sort_by(f64::total_cmp);
        let last = sorted.len().checked_sub(1)?;
        let ms = Some(sorted[last / 2].midpoint(sorted[last.div_ceil(2)])).filter(|&ms| ms > 0.0)?;
        Some(Self { ms, noise: ((sorted[last - last / 4] - sorted[last / 4]) / ms).max(LEAST_NOISE) })
    }

    /// The time of code that was loaded and timed twice. It is the faster of the two, and their gap is noise too.
    pub(super) fn of_twins(one: Self, other: Self) -> Self {
        let ms = one.ms.min(other.ms);
        Self { ms, noise: one.noise.max(other.noise).max((one.ms - other.ms).abs() / ms) }
    }

    /// Whether it would beat `other` if both were steady.
    pub fn may_beat(self, other: Self) -> bool {
        (self.ms * (1.0 + LEAST_NOISE)).max(self.ms + LEAST_GAIN_MS) < other.ms
    }

    /// Whether it is shorter than `other` by more than the noise of either.
    pub fn beats(self, other: Self) -> bool {
        self.may_beat(other) && self.ms * (1.0 + self.noise.max(other.noise)) < other.ms
    }
}

/// How all that an option wrote compares with what the reference wrote.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Results {
    /// Bit for bit, or as closely as this says, where the reference differs from itself.
    Same(Option<String>),
    /// It differs or it fails, as this says.
    Wrong(String),
    /// Why the comparison does not decide it.
    Unknown(String),
}

/// An option on the captured launch.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Run {
    /// `None` if it did not run to its end.
    pub time: Option<Time>,
    /// What it wrote.
    pub results: Results,
}

/// What the options are compared with.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reference {
    /// Its time.
    pub time: Time,
    /// The registers that it was held to, because the untouched kernel is refused.
    pub cap: Option<u32>,
    /// How many different builds were timed. The options are the best of those.
    pub tried: usize,
}

/// Puts the fastest first, and those that are wrong last.
pub(super) fn rank(options: &mut [Way]) {
    let ms = |way: &Way| way.time().map_or(f64::INFINITY, |time| time.ms);
    options.sort_by(|a, b| a.is_wrong().cmp(&b.is_wrong()).then(ms(a).total_cmp(&ms(b))));
}

/// The option to apply, of those that are ranked: the fastest that is safe and beats the untouched kernel.
///
/// A capture shows one launch of one kernel. So of options that are as fast as that, the one wins that takes every block
/// which the kernel took, changes no other kernel, and has the fewest edits.
pub(super) fn choose(options: &[Way], reference: &Reference, original: &Verdict) -> Option<usize> {
    let timed = options.iter().enumerate().filter_map(|(index, way)| Some((index, way, way.time()?)));
    let good = timed.filter(|&(_, way, time)| way.is_safe() && (reference.cap.is_some() || time.beats(reference.time)));
    let fastest = good.clone().next()?.2;
    let reach = |way: &Way| (way.narrows_block(original).is_some(), !way.others.is_empty(), way.changes.len());
    good.filter(|&(.., time)| !fastest.beats(time)).min_by_key(|&(_, way, _)| reach(way)).map(|(index, ..)| index)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn noise_is_the_larger_of_the_spread_and_the_gap_between_twins() {
        let steady = Time::of(&[10.0, 10.0, 99.0, 10.0, 10.0]).unwrap();
        assert_eq!(steady, Time { ms: 10.0, noise: LEAST_NOISE });
        assert_eq!(Time::of(&[8.0, 9.0, 10.0, 11.0, 12.0]).unwrap().noise, 0.2);
        let twins = Time::of_twins(steady, Time { ms: 11.0, ..steady });
        assert!(Time { ms: 9.5, ..steady }.beats(steady) && !Time { ms: 9.5, ..steady }.beats(twins));
        assert!(!Time { ms: 0.0056, ..steady }.beats(Time { ms: 0.0064, ..steady }));
        assert_eq!([Time::of(&[]), Time::of(&[0.0])], [None, None]);
    }
}
