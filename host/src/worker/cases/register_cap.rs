//! Each pixel's Gram matrix. The kernels sum in `f32`; the reference sums in `f64`.

use anyhow::Result;
use approx::relative_eq;
use launchfit::ladder::protocol::Input;
use launchfit_kernels::register_cap::{CHANNELS, ENTRIES, GROUP, SAMPLES};

use super::{Arguments, Loaded, Mismatch, Workload};
use crate::buffer::{Buffer, is_poison};
use crate::data;

const GROUP_SAMPLES: usize = SAMPLES * CHANNELS * GROUP;

pub struct Pixels {
    input: Input,
    groups: usize,
    samples: Buffer<f32>,
    grams: Buffer<f32>,
}

/// One special value spoils a whole row and column, so only one value in 499 may be one.
fn sample(input: Input, index: u64) -> f32 {
    let value = data::single(input, if index.is_multiple_of(499) { 3 * (index / 499) } else { 3 * index + 1 });
    // The square of the largest `f32` would overflow in the kernel alone.
    if value.is_finite() { value.clamp(-2.0, 2.0) } else { value }
}

/// What is wrong with the matrices of one group.
fn judge(input: Input, group: usize, grams: &[f32]) -> Mismatch {
    let samples: Vec<f64> =
        (0..GROUP_SAMPLES).map(|i| sample(input, (group * GROUP_SAMPLES + i) as u64).into()).collect();
    let triangle = (0..CHANNELS).flat_map(|row| (0..=row).map(move |column| (row, column)));
    for ((row, column), entries) in triangle.zip(grams.chunks(GROUP)) {
        for (lane, &actual) in entries.iter().enumerate() {
            let pixel = group * GROUP + lane;
            let x = |sample: usize, channel: usize| samples[(sample * CHANNELS + channel) * GROUP + lane];
            let expected: f64 = (0..SAMPLES).map(|sample| x(sample, row) * x(sample, column)).sum();
            let right = match (pixel as u64) < input.len {
                true if expected.is_nan() => actual.is_nan() && !is_poison(&[actual]),
                true => relative_eq!(f64::from(actual), expected, epsilon = 2e-5, max_relative = 1e-5),
                false => is_poison(&[actual]),
            };
            if !right {
                return Some(format!("entry ({row}, {column}) of pixel {pixel} is {actual}, not {expected}"));
            }
        }
    }
    None
}

impl Pixels {
    pub fn new(input: Input) -> Result<Self> {
        let groups = (input.len as usize).div_ceil(GROUP);
        let samples = Buffer::new((groups * GROUP_SAMPLES) as u64, input.misaligned)?;
        samples.fill(|i| sample(input, i))?;
        Ok(Self { input, groups, samples, grams: Buffer::new((groups * ENTRIES * GROUP) as u64, input.misaligned)? })
    }
}

impl Workload for Pixels {
    fn arguments(&self, _: Loaded<'_>) -> Arguments {
        arguments![self.samples.pointer(), self.groups, self.grams.pointer(), self.groups, self.input.len]
    }

    fn reset(&self, _: Loaded<'_>) -> Result<()> {
        self.grams.poison()
    }

    fn check(&self, _printed: &str) -> Result<Mismatch> {
        let input = self.input;
        self.grams.check(ENTRIES * GROUP, |group, grams| judge(input, group, grams))
    }

    fn moved_bytes(&self) -> Option<u64> {
        Some(self.input.len * 4 * (SAMPLES * CHANNELS + ENTRIES) as u64)
    }
}
