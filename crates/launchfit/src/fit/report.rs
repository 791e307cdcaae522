//! What is found for one kernel.

use std::path::PathBuf;

use super::block::{Standing, WrittenFor};
use super::timing::{self, Reference};
use super::{Goal, Way};
use crate::inspect::LiveRegisters;
use crate::{Limiter, Outcome, Verdict, occupancy};

/// One kernel, and what was asked of it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fitting {
    /// The launch as the kernel is.
    pub verdict: Verdict,
    /// What is wanted besides.
    pub goal: Goal,
    /// The block that its source says it is for.
    pub written_for: Option<WrittenFor>,
    /// The options. With a capture the fastest is first, and without one the cheapest of those that are safe.
    pub options: Vec<Way>,
    /// What the options were run against, with a capture.
    pub reference: Option<Reference>,
    /// What stands in the way, if no option reaches the goal without spills or a larger stack.
    pub shortfall: Option<Shortfall>,
    /// How many builds its search took. 0 if there was no search.
    pub builds: usize,
    /// Whether the budget ended the search, so that there may be better or smaller options.
    pub ran_out_of_time: bool,
    /// Why the search or the runs could not be made.
    pub failure: Option<String>,
    /// Why the runs may not stand for the program's launches.
    pub warnings: Vec<String>,
    /// How it was built, and what was not tried.
    pub notes: Vec<String>,
    /// The files of a ladder of its options, if that was asked for, by their paths within the ladder's folder.
    pub ladder: Vec<(PathBuf, Vec<u8>)>,
}

/// How near the search came, and what holds the rest.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Shortfall {
    /// Of the builds that miss the goal, the one that came nearest, unless none beat the kernel as it is.
    pub nearest: Option<Way>,
    /// The lines that hold the most registers at the peak of the kernel as it is, with the most first.
    pub holders: Vec<LiveRegisters>,
}

impl Fitting {
    /// With no options.
    pub(super) fn of(verdict: Verdict, goal: Goal) -> Self {
        let (written_for, options, reference, shortfall, failure, warnings, notes, ladder) = Default::default();
        let (builds, ran_out_of_time) = (0, false);
        Self {
            verdict,
            goal,
            written_for,
            options,
            reference,
            shortfall,
            builds,
            ran_out_of_time,
            failure,
            warnings,
            notes,
            ladder,
        }
    }

    /// How the block that was asked for stands to the kernel's own.
    pub fn standing(&self) -> Standing {
        self.written_for.as_ref().map_or(Standing::Same, |it| it.standing)
    }

    /// Whether the kernel has what was asked for as it is.
    pub fn is_met(&self) -> bool {
        self.goal.is_met(&self.verdict) && self.standing() != Standing::Excluded
    }

    /// What keeps the wanted blocks off an SM with any number of registers, and how many it holds at best.
    pub fn obstacle(&self) -> Option<(Limiter, u32)> {
        let Verdict { kernel, gpu, launch, .. } = &self.verdict;
        let mut lightest = kernel.clone();
        lightest.registers = Some(1);
        let best = occupancy(&lightest, gpu, launch).filter(|it| Some(it.blocks_per_sm) < self.goal.blocks_per_sm)?;
        Some((best.limiter, best.blocks_per_sm))
    }

    /// Fits if the goal is reached, as the kernel is or with an option. Unknown if the search or the runs could not say.
    pub fn outcome(&self) -> Outcome {
        if self.options.iter().any(|way| way.reaches_goal && !way.is_wrong()) && self.failure.is_none() {
            Outcome::Fits
        } else if self.standing() == Standing::Excluded {
            Outcome::Refused
        } else if self.failure.is_some() || self.verdict.unknown.is_some() && self.is_met() {
            Outcome::Unknown
        } else if self.is_met() && !(self.ran_out_of_time && self.options.is_empty()) {
            Outcome::Fits
        } else if self.ran_out_of_time {
            Outcome::Unknown
        } else {
            Outcome::Refused
        }
    }

    /// Why the outcome is unknown, if it is.
    pub fn unknown(&self) -> Option<&str> {
        let reason = self.failure.as_deref().or(self.verdict.unknown.as_deref()).unwrap_or("the time ran out");
        (self.outcome() == Outcome::Unknown).then_some(reason)
    }

    /// The place in `options` of the one to apply unless another is named.
    pub fn default_option(&self) -> Option<usize> {
        match &self.reference {
            Some(reference) => timing::choose(&self.options, reference, &self.verdict),
            None => self.options.iter().position(Way::is_safe),
        }
    }
}
