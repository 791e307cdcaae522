//! How much growth a check lets through.

use std::str::FromStr;

use crate::load::Measure;
use crate::parse_size;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Growth {
    By(u64),
    /// In millionths.
    Share(u64),
}

/// How far each resource may grow. By default, not at all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tolerance {
    growths: [Option<Growth>; 5],
    is_named: [bool; 5],
    pub(super) is_for_launches: bool,
}

impl Tolerance {
    /// The same, but any growth passes that leaves a kernel the blocks that it could launch.
    #[must_use]
    pub fn unless_a_launch_changes(self) -> Self {
        Self { is_for_launches: true, ..self }
    }

    /// The most that a resource may be now, if it was `old`.
    pub(super) fn allowed(&self, measure: Measure, old: u64) -> u64 {
        old.saturating_add(match self.growths[measure as usize] {
            None => 0,
            Some(Growth::By(amount)) => amount,
            Some(Growth::Share(millionths)) => old.saturating_mul(millionths) / 1_000_000,
        })
    }

    /// Whether it has an amount for this resource in particular, which must then be checked.
    pub(super) fn names(&self, measure: Measure) -> bool {
        self.is_named[measure as usize]
    }
}

/// The resources that a name in a flag stands for.
pub(super) fn measures(name: &str) -> Option<&'static [Measure]> {
    Some(match name.trim().to_ascii_lowercase().as_str() {
        "registers" | "regs" => &[Measure::Registers],
        "stack" => &[Measure::StackBytes],
        "spills" => &[Measure::SpillStoreBytes, Measure::SpillLoadBytes],
        "shared" => &[Measure::StaticSharedBytes],
        _ => return None,
    })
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
            // After the first, a bare number is more likely the end of `stack=1,024`.
            let is_for_all = index == 0 && name.trim().is_empty();
            let measures = if is_for_all { &Measure::ALL } else { measures(name).ok_or(ParseToleranceError)? };
            let growth = match amount.trim().strip_suffix('%') {
                Some(percent) => {
                    let percent = percent.trim().parse::<f64>().ok().filter(|percent| (0.0..1e9).contains(percent));
                    percent.map(|percent| Growth::Share((percent * 1e4).round() as u64))
                }
                None => parse_size(amount).ok().map(Growth::By),
            };
            for &measure in measures {
                tolerance.is_named[measure as usize] |= !name.trim().is_empty();
                tolerance.growths[measure as usize] = Some(growth.ok_or(ParseToleranceError)?);
            }
        }
        Ok(tolerance)
    }
}
