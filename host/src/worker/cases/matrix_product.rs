//! A matrix product. The CPU cannot afford one of its own, so it checks every row by Freivalds' test, in `f64`: for a
//! vector `x` of random signs, `C x` must be `scale * A (B x)`. One wrong term of one sum is enough to break that.

use anyhow::Result;
use launchfit::ladder::protocol::{Input, Pattern};
use launchfit_kernels::matrix_product::Size;
use rayon::prelude::*;

use super::{Arguments, Loaded, Mismatch, Workload};
use crate::buffer::Buffer;
use crate::data;

const SCALE: f32 = 0.5;

pub struct Product {
    size: Size,
    signs: Vec<f64>,
    /// `scale * A (B x)`.
    expected: Vec<f64>,
    a: Buffer<f32>,
    b: Buffer<f32>,
    c: Buffer<f32>,
}

/// A size with about `len` sums. Random input is a cube, and the other patterns are other shapes.
pub fn size(input: Input) -> Size {
    let side = input.len.isqrt() as u32;
    let (m, n, k) = match input.pattern {
        Pattern::Random | Pattern::Invalid => (side, side, side),
        Pattern::Special => (side + 1, side.next_multiple_of(4), 4 * (side / 8) + 4),
        Pattern::Skewed => (3, (input.len / 3) as u32, 21),
        Pattern::Overfull => ((input.len / 8) as u32, 8, 64),
        Pattern::Kept(terms) => (side, side.next_multiple_of(4), terms.into()),
    };
    Size { m, n, k }
}

impl Product {
    pub fn new(input: Input) -> Result<Self> {
        let size = size(input);
        let [m, n, k] = [size.m, size.n, size.k].map(u64::from);
        let value = |matrix: u64| move |i: u64| (2.0 * data::unit(input.seed + matrix, i) - 1.0) as f32;
        let (a, b) = (Buffer::new(m * k, input.misaligned)?, Buffer::new(k * n, input.misaligned)?);
        a.fill(value(0))?;
        b.fill(value(1))?;

        let times = |matrix: u64, rows: u64, x: &[f64]| -> Vec<f64> {
            let row = |row: u64| (row * x.len() as u64..).zip(x).map(|(i, x)| f64::from(value(matrix)(i)) * x).sum();
            (0..rows).into_par_iter().map(row).collect()
        };
        let signs: Vec<f64> = (0..n).map(|i| value(2)(i).signum().into()).collect();
        let expected = times(0, m, &times(1, k, &signs)).into_iter().map(|sum| f64::from(SCALE) * sum).collect();
        Ok(Self { size, signs, expected, a, b, c: Buffer::new(m * n, input.misaligned)? })
    }
}

impl Workload for Product {
    fn arguments(&self, _: Loaded<'_>) -> Arguments {
        let Self { a, b, c, size, .. } = self;
        let size = [size.m, size.n, size.k];
        arguments![a.pointer(), a.len(), b.pointer(), b.len(), c.pointer(), c.len(), size, SCALE]
    }

    fn reset(&self, _: Loaded<'_>) -> Result<()> {
        self.c.poison()
    }

    fn check(&self, _printed: &str) -> Result<Mismatch> {
        // About ten times the spread of f32's rounding in a row. TF32 is far outside it.
        let tolerance =
            f64::from(SCALE * f32::EPSILON / 2.0) * f64::from(self.size.k + 8) * f64::from(self.size.n).sqrt();
        self.c.check(self.signs.len().max(1), |row, sums| {
            let (actual, expected) =
                (sums.iter().zip(&self.signs).map(|(&sum, x)| f64::from(sum) * x), self.expected[row]);
            let actual: f64 = actual.sum();
            let agrees = (actual - expected).abs() <= tolerance;
            (!agrees).then(|| format!("row {row}, with its signs, adds up to {actual} and not {expected}"))
        })
    }
}
