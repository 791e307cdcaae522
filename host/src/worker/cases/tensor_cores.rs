//! A product in `bf16` of normal random numbers. The CPU works each sum out again in `f64`. Where there are too many for that,
//! it takes evenly spaced diagonals, which cross every row and column of every tile, and the other sums must be finite.

use anyhow::Result;
use half::bf16;
use launchfit::ladder::protocol::{Input, Pattern};
use launchfit_kernels::tensor_cores::{Size, pitch};
use launchfit_launch::tensor_map;
use rayon::prelude::*;

use super::{Arguments, Loaded, Mismatch, Workload};
use crate::buffer::{Buffer, is_poison};
use crate::data;

/// About how many terms a check adds up.
const MOST_TERMS: usize = 1 << 31;

pub struct Product {
    size: Size,
    /// A and B, on the host and on the device. The padding of their rows is NaN.
    factors: [(Vec<bf16>, Buffer<u16>); 2],
    c: Buffer<u16>,
    /// Of A, B and C, for the steps that take them, and then one of B for narrow tiles.
    maps: Option<[[u64; 16]; 4]>,
}

impl Product {
    pub fn new(input: Input, with_maps: bool) -> Result<Self> {
        let Size { m, n, k } = match input.pattern {
            // In the tests that is a few more tiles than a GPU has SMs.
            Pattern::Skewed => Size { m: 300, n: (input.len / 28) as u32, k: 1557 },
            _ => super::matrix_product::size(input),
        };
        // No tensor map is empty.
        let k = k.max(with_maps.into());
        let factor = |matrix: u64, rows: u32| -> Result<_> {
            let value = |i: usize| match i % pitch(k) < k as usize {
                true => bf16::from_f32(data::normal(input.seed + matrix, i as u64)),
                false => bf16::NAN,
            };
            let values: Vec<bf16> = (0..rows as usize * pitch(k)).into_par_iter().map(value).collect();
            let buffer = Buffer::new(values.len() as u64, false)?;
            buffer.fill(|i| values[i as usize].to_bits())?;
            Ok((values, buffer))
        };
        let (factors, c) = ([factor(0, m)?, factor(1, n)?], Buffer::new(u64::from(m) * pitch(n) as u64, false)?);
        let maps = || -> Result<_> {
            let (m, n) = (m.max(1), n.max(1));
            Ok([
                tensor_map::<128>(factors[0].1.pointer(), m, k, pitch(k) as u32)?.words(),
                tensor_map::<128>(factors[1].1.pointer(), n, k, pitch(k) as u32)?.words(),
                tensor_map::<16>(c.pointer(), m, n, pitch(n) as u32)?.words(),
                tensor_map::<32>(factors[1].1.pointer(), n, k, pitch(k) as u32)?.words(),
            ])
        };
        Ok(Self { size: Size { m, n, k }, maps: with_maps.then(maps).transpose()?, factors, c })
    }

    /// One sum, and how far from it a result may be: half a step of `bf16`, and the error of adding in `f32`.
    fn reference(&self, row: usize, column: usize) -> (f64, f64) {
        let k = self.size.k;
        let [a, b] =
            [(0, row), (1, column)].map(|(matrix, row)| &self.factors[matrix].0[row * pitch(k)..][..k as usize]);
        let terms = a.iter().zip(b).map(|(a, b)| f64::from(a.to_f32() * b.to_f32()));
        let (sum, magnitude) = terms.fold((0.0, 0.0), |(sum, magnitude), term| (sum + term, magnitude + term.abs()));
        (sum, sum.abs() / 256.0 + magnitude / f64::from(1 << 18))
    }
}

impl Workload for Product {
    fn arguments(&self, loaded: Loaded<'_>) -> Arguments {
        let Size { m, n, k } = self.size;
        match (self.maps, loaded.step.variant.as_deref()) {
            (Some([a, _, c, b]), Some("narrow")) | (Some([a, b, c, _]), _) => arguments![a, b, c, [m, n, k]],
            (None, _) => self.peer_arguments(loaded),
        }
    }

    fn peer_arguments(&self, _: Loaded<'_>) -> Arguments {
        let Self { factors: [(_, a), (_, b)], c, size: Size { m, n, k }, .. } = self;
        arguments![a.pointer(), a.len(), b.pointer(), b.len(), c.pointer(), c.len(), [*m, *n, *k]]
    }

    fn reset(&self, _: Loaded<'_>) -> Result<()> {
        self.c.poison()
    }

    fn check(&self, _printed: &str) -> Result<Mismatch> {
        let [m, n, k] = [self.size.m, self.size.n, self.size.k].map(|extent| extent as usize);
        // It is odd and below a tile's side, so that the diagonals meet every lane and every column.
        let spacing = (m * n * k / MOST_TERMS).min(127) | 1;
        self.c.check(pitch(self.size.n).max(1), |row, elements| {
            let (sums, padding) = elements.split_at(n);
            let wrong = |(column, &bits): (usize, &u16)| {
                let actual = f64::from(bf16::from_bits(bits).to_f32());
                let is_chosen = (row + column).is_multiple_of(spacing) || !actual.is_finite();
                let (expected, tolerance) = is_chosen.then(|| self.reference(row, column))?;
                let agrees = (actual - expected).abs() <= tolerance;
                (!agrees).then(|| format!("row {row}, column {column} is {actual}, not {expected}"))
            };
            let is_overrun = self.maps.is_none() && !is_poison(padding);
            let overrun = || is_overrun.then(|| format!("the padding of row {row} was written"));
            sums.iter().enumerate().find_map(wrong).or_else(overrun)
        })
    }
}
