//! A Chebyshev series. The kernels sum it backwards; the reference builds each polynomial in turn and sums forwards.

use anyhow::Result;
use approx::abs_diff_eq;
use launchfit::ladder::protocol::Input;
use launchfit_kernels::rounding::TERMS;
use rayon::prelude::*;

use super::{Arguments, Loaded, Mismatch, Workload};
use crate::buffer::Buffer;
use crate::data;

/// A point costs the CPU thousands of operations, so the input repeats after this many. It is prime, so that a wrong
/// index does not land on the same point.
const PERIOD: u64 = 20_011;

pub struct Series {
    input: Input,
    expected: Vec<f64>,
    coefficients: Buffer<f64>,
    points: Buffer<f64>,
}

fn series(coefficients: &[f64], x: f64) -> f64 {
    let (mut sum, mut polynomial, mut next) = (0.0, 1.0, x);
    for coefficient in coefficients {
        sum += coefficient * polynomial;
        (polynomial, next) = (next, 2.0 * x * next - polynomial);
    }
    sum
}

impl Series {
    pub fn new(input: Input) -> Result<Self> {
        let terms: Vec<f64> =
            (0..TERMS as u64).map(|k| (data::unit(input.seed + 1, k) - 0.5) / (k + 1) as f64).collect();
        let expected =
            (0..input.len.min(PERIOD)).into_par_iter().map(|i| series(&terms, data::double(input, i))).collect();
        let coefficients = Buffer::new(TERMS as u64, input.misaligned)?;
        coefficients.fill(|k| terms[k as usize])?;
        Ok(Self { input, expected, coefficients, points: Buffer::new(input.len, input.misaligned)? })
    }
}

impl Workload for Series {
    fn arguments(&self, _: Loaded<'_>) -> Arguments {
        arguments![self.coefficients.pointer(), self.coefficients.len(), self.points.pointer(), self.points.len()]
    }

    fn reset(&self, _: Loaded<'_>) -> Result<()> {
        let input = self.input;
        self.points.fill(|i| data::double(input, i % PERIOD))
    }

    fn check(&self, _printed: &str) -> Result<Mismatch> {
        let expected = &self.expected;
        let agrees = |a: f64, &b: &f64| abs_diff_eq!(a, b, epsilon = 1e-9) || (a.is_nan() && b.is_nan());
        self.points.compare(|i| expected[(i % PERIOD) as usize], agrees)
    }
}
