//! How far apart two runs are in one area.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::Difference;
use super::areas::{Area, OUTSIDE};
use super::element::Element;
use crate::capture::Capture;
use crate::capture::layout::BLOCK_BYTES;
use crate::capture::written::Blocks;

/// How many changed values of each block tell an area's type and the size of its values.
const SAMPLES: usize = 64;
/// The share of them that must be likely floats. Of random bits, about half are.
const LIKELY_SHARE: f64 = 0.85;

/// An area, read as the reference has written it.
pub(super) struct Reading<'a> {
    capture: &'a Capture,
    area: &'a Area,
    reference: &'a Blocks<'a>,
    pub element: Element,
    /// The median size of its values. An error in a smaller value is measured against this, as sums can cancel.
    scale: f64,
}

impl<'a> Reading<'a> {
    pub fn new(capture: &'a Capture, area: &'a Area, reference: &'a Blocks<'a>) -> Self {
        let mut reading = Self { capture, area, reference, element: Element::Whole, scale: 0.0 };
        let is_float = |&element: &Element| {
            let sizes = reading.sizes(element);
            let likely = sizes.iter().filter(|&&size| element.is_likely(size)).count();
            likely > 0 && likely as f64 >= LIKELY_SHARE * sizes.len() as f64
        };
        let inferred = || [Element::F32, Element::F64].into_iter().find(is_float);
        reading.element = area.declared.or_else(inferred).unwrap_or(Element::Whole);
        if reading.element != Element::Whole {
            let mut sizes = reading.sizes(reading.element);
            sizes.retain(|size| size.is_finite());
            sizes.sort_by(f64::total_cmp);
            reading.scale = sizes.get(sizes.len().saturating_sub(1) / 2).copied().unwrap_or(0.0);
        }
        reading
    }

    /// The sizes of some of the values that the reference has changed to other than zero.
    fn sizes(&self, element: Element) -> Vec<f64> {
        let mut sizes = Vec::new();
        self.pairs(&Blocks::new(), |_, after, before| {
            let pairs = after.chunks(element.bytes()).zip(before.chunks(element.bytes()));
            let changed = pairs.filter(|(after, before)| after != before).map(|(after, _)| element.read(after).abs());
            sizes.extend(changed.filter(|&size| size != 0.0).take(SAMPLES));
        });
        sizes
    }

    /// Gives `visit` the place of each piece of the area in which `run` differs, with the reference's bytes and its own.
    fn pairs(&self, run: &Blocks<'_>, mut visit: impl FnMut(u64, &[u8], &[u8])) {
        let places = &self.area.places;
        let blocks = places.start / BLOCK_BYTES * BLOCK_BYTES..places.end;
        let changed = self.reference.range(blocks.clone()).chain(run.range(blocks));
        for (place, length) in changed.map(|(&place, bytes)| (place, bytes.len())).collect::<BTreeSet<_>>() {
            let [expected, actual] = [self.reference, run].map(|blocks| match blocks.get(&place) {
                Some(&bytes) if bytes.len() == length => Cow::Borrowed(bytes),
                _ => {
                    let mut before = vec![0; length];
                    self.capture.image(place, &mut before);
                    Cow::Owned(before)
                }
            });
            let [start, end] =
                [places.start, places.end].map(|edge| edge.saturating_sub(place).min(length as u64) as usize);
            if expected[start..end] != actual[start..end] {
                visit(place + start as u64, &expected[start..end], &actual[start..end]);
            }
        }
    }

    pub fn difference(&self, run: &Blocks<'_>) -> Option<Difference> {
        let (bytes, mut count, mut first, mut largest) = (self.element.bytes(), 0, None, Some(0.0_f64));
        self.pairs(run, |place, expected, actual| {
            let pairs = expected.chunks(bytes).zip(actual.chunks(bytes)).enumerate();
            for (index, (expected, actual)) in pairs.filter(|(_, (expected, actual))| expected != actual) {
                count += 1;
                first.get_or_insert((place - self.area.places.start) / bytes as u64 + index as u64);
                largest = largest.and_then(|largest| Some(largest.max(self.error(expected, actual)?)));
            }
        });
        Some(Difference {
            place: self.area.name.clone(),
            element: self.element.name().to_owned(),
            count,
            first: Some(first?).filter(|_| self.area.name != OUTSIDE),
            relative: largest,
            noise: None,
        })
    }

    /// The relative difference of two floats, if they are both numbers.
    fn error(&self, expected: &[u8], actual: &[u8]) -> Option<f64> {
        let [expected, actual] = [expected, actual].map(|bytes| self.element.read(bytes));
        let is_declared = self.area.declared.is_some_and(|element| element != Element::Whole);
        if is_declared && expected.is_nan() && actual.is_nan() {
            return Some(0.0);
        }
        // A struct can have integers among its floats.
        let is_integer = !is_declared && [expected, actual].iter().any(|&value| self.element.is_subnormal(value));
        let error = if expected == actual { 0.0 } else { (actual - expected).abs() / expected.abs().max(self.scale) };
        Some(error).filter(|error| error.is_finite() && !is_integer)
    }
}
