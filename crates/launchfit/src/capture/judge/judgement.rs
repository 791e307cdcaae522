//! What is said of a run. It never holds a value of the program's, so it can be saved and shared.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::{count, number};

/// Whether a run wrote what the reference writes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "kind", content = "detail")]
pub enum Judgement {
    /// Bit for bit.
    Same,
    /// The reference differs from itself, as sums by atomics do, and this run by about as much.
    WithinNoise(Difference),
    /// Floats differ in their last digits, as when other multiplications and additions are fused.
    Rounding(Difference),
    Differs(Difference),
    /// With the reason.
    Unknown(String),
}

/// How one array differs from the reference's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    /// Such as `argument 2`.
    pub place: String,
    /// The type that it is read as, or `byte`.
    pub element: String,
    /// How many elements differ.
    pub count: u64,
    /// The index of the first.
    pub first: Option<u64>,
    /// The largest difference, as a share of the reference's value or of the median value, whichever is larger.
    pub relative: Option<f64>,
    /// The same among the reference's own runs, if they differ.
    pub noise: Option<f64>,
}

impl Judgement {
    /// `None` also for a difference of rounding, which only the program's author can accept.
    pub fn keeps_results(&self) -> Option<bool> {
        match self {
            Self::Same | Self::WithinNoise(_) => Some(true),
            Self::Differs(_) => Some(false),
            Self::Rounding(_) | Self::Unknown(_) => None,
        }
    }

    /// Of two judgements, the one with more of this stands for both.
    pub(super) fn weight(&self) -> (u8, f64) {
        match self {
            Self::Same => (0, 0.0),
            Self::WithinNoise(difference) => (1, difference.relative.unwrap_or(0.0)),
            Self::Rounding(difference) => (2, difference.relative.unwrap_or(0.0)),
            Self::Unknown(_) => (3, 0.0),
            Self::Differs(_) => (4, 0.0),
        }
    }
}

impl fmt::Display for Judgement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Same => write!(f, "it writes the same bytes as the reference"),
            Self::WithinNoise(difference) => {
                write!(f, "it differs about as much as the reference's own runs: {difference}")
            }
            Self::Rounding(difference) => write!(f, "it rounds differently: {difference}"),
            Self::Differs(difference) => write!(f, "it differs in {difference}"),
            Self::Unknown(reason) => write!(f, "{reason}"),
        }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let noun = if self.element == "byte" { "byte".to_owned() } else { format!("{} value", self.element) };
        write!(f, "{} of {}", count(self.count, &noun), self.place)?;
        if let Some(first) = self.first {
            write!(f, ", from index {}", number(first))?;
        }
        if let Some(relative) = self.relative {
            write!(f, ", by a relative {relative:.1e} at most")?;
        }
        self.noise.map_or(Ok(()), |noise| write!(f, ", where the reference's runs differ by {noise:.1e}"))
    }
}
