//! How much growth a check lets through.

use std::str::FromStr;

use crate::load::Measure;
use crate::parse_size;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Growth {
    By(u64),
    Percent(u32),
}

/// How far each resource may grow. By default, not at all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tolerance([Option<Growth>; 5]);

impl Tolerance {
    /// The most that a resource may be now, if it was `old`.
    pub(super) fn allowed(&self, measure: Measure, old: u64) -> u64 {
        old.saturating_add(match self.0[measure as usize] {
            None => 0,
            Some(Growth::By(amount)) => amount,
            Some(Growth::Percent(percent)) => old.saturating_mul(percent.into()) / 100,
        })
    }
}

/// The text is not a tolerance.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "expected amounts or percentages of registers, stack, spills and shared, such as `5%` or `registers=4,stack=10%`"
)]
#[non_exhaustive]
pub struct ParseToleranceError;

impl FromStr for Tolerance {
    type Err = ParseToleranceError;

    /// Reads `registers=4,stack=10%,shared=1KiB`. An amount without a name is for every resource, and later ones win.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut tolerance = Self::default();
        for (index, part) in text.split(',').enumerate() {
            let (name, amount) = part.split_once('=').unwrap_or(("", part));
            let measures: &[Measure] = match name.trim() {
                // After the first, a bare number is more likely the end of `stack=1,024`.
                "" if index == 0 => &Measure::ALL,
                "registers" | "regs" => &[Measure::Registers],
                "stack" => &[Measure::StackBytes],
                "spills" => &[Measure::SpillStoreBytes, Measure::SpillLoadBytes],
                "shared" => &[Measure::StaticSharedBytes],
                _ => return Err(ParseToleranceError),
            };
            let growth = match amount.trim().strip_suffix('%') {
                Some(percent) => percent.parse().ok().map(Growth::Percent),
                None => parse_size(amount).ok().map(Growth::By),
            };
            for &measure in measures {
                tolerance.0[measure as usize] = Some(growth.ok_or(ParseToleranceError)?);
            }
        }
        Ok(tolerance)
    }
}
