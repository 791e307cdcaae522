//! Whether a replay has written what the reference writes. The reference is first measured against itself.

mod areas;
mod compare;
mod element;
mod judgement;

use anyhow::{Context, Result};

use self::areas::{Area, areas};
use self::compare::Reading;
pub use self::judgement::{Difference, Judgement};
use super::Capture;
use super::written::{Blocks, blocks};

/// How many runs of the reference show how much it differs from itself.
pub const REFERENCE_RUNS: usize = 5;
/// A few runs show only a part of the reference's spread, so a run may be this many times as far off.
const NOISE_MARGIN: f64 = 4.0;
/// A run that is this many times as far off is wrong. Between the two, nothing is known.
const NOISE_BOUND: f64 = 32.0;

pub struct Judge {
    capture: Capture,
    areas: Vec<Area>,
    /// What the reference has written, without repeats.
    references: Vec<Vec<u8>>,
    runs: usize,
    /// The relative difference that counts as rounding, in place of that of each type.
    pub rounding: Option<f64>,
}

impl Judge {
    pub fn new(capture: Capture) -> Self {
        Self { areas: areas(&capture), capture, references: Vec::new(), runs: 0, rounding: None }
    }

    pub fn lacks_reference(&self) -> bool {
        self.runs < REFERENCE_RUNS
    }

    /// Takes what one run of the reference has written.
    pub fn adopt(&mut self, written: Vec<u8>) {
        self.runs += 1;
        if !self.references.contains(&written) {
            self.references.push(written);
        }
    }

    /// Forgets the reference.
    pub fn reject(&mut self) {
        (self.references, self.runs) = (Vec::new(), 0);
    }

    /// Whether every run of the reference has written the same.
    pub fn is_repeatable(&self) -> bool {
        self.references.len() == 1
    }

    /// Whether the reference changes anything.
    pub fn is_telling(&self) -> bool {
        self.references.iter().any(|written| !written.is_empty())
    }

    pub fn judge(&self, written: &[u8]) -> Result<Judgement> {
        if written.is_empty() && !self.is_telling() {
            return Ok(Judgement::Unknown("the reference changes no memory, so there is nothing to compare".into()));
        }
        if self.references.iter().any(|reference| reference == written) {
            return Ok(Judgement::Same);
        }
        let references = self.references.iter().map(|written| blocks(written)).collect::<Result<Vec<_>>>()?;
        let ((first, others), run) = (references.split_first().context("there is no reference")?, blocks(written)?);
        let judgements =
            self.areas.iter().map(|area| judge(&Reading::new(&self.capture, area, first), others, &run, self.rounding));
        Ok(judgements.fold(Judgement::Same, |worst, next| if next.weight() > worst.weight() { next } else { worst }))
    }
}

/// Judges one area of `run`. `others` are the reference's further runs.
fn judge(reading: &Reading<'_>, others: &[Blocks<'_>], run: &Blocks<'_>, rounding: Option<f64>) -> Judgement {
    let Some(mut difference) = reading.difference(run) else { return Judgement::Same };
    let rounding = rounding.unwrap_or(reading.element.rounding());
    for spread in others.iter().filter_map(|other| reading.difference(other)) {
        match spread.relative.filter(|&noise| noise <= reading.element.most_noise().max(rounding)) {
            Some(noise) => difference.noise = Some(noise.max(difference.noise.unwrap_or(0.0))),
            None => return Judgement::Unknown(format!("the reference's own runs differ in {spread}")),
        }
    }
    match (difference.relative, difference.noise) {
        (Some(error), Some(noise)) if error <= NOISE_MARGIN * noise => Judgement::WithinNoise(difference),
        (Some(error), _) if error <= rounding => Judgement::Rounding(difference),
        (Some(error), Some(noise)) if error <= NOISE_BOUND * noise => {
            Judgement::Unknown(format!("the order of its sums may or may not explain a difference in {difference}"))
        }
        _ => Judgement::Differs(difference),
    }
}
