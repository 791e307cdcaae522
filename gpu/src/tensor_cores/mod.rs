//! `C = A * transpose(B)` in `bf16` with sums in `f32`, for row-major matrices of any size. `A` is `m` by `k`, `B` is `n` by
//! `k`, and `C` is `m` by `n`. The steps for Hopper need a `k` of at least 1, because no tensor map is empty.
//!
//! Every row starts on a 16-byte boundary. The padding that follows a row is never used. Hopper's copy engine overwrites that
//! of `C`, because it stores 16 bytes at a time.

use launchfit_device::prelude::*;

pub use crate::size::Size;

#[cfg(any(test, step = "naive"))]
mod naive;
#[cfg(any(test, step = "pipelined"))]
mod pipelined;
#[cfg(any(test, step = "pipelined"))]
mod stages;
#[cfg(test)]
mod tests;

// The steps for Hopper run only on a GPU.
#[cfg(step = "clusters")]
mod clusters;
#[cfg(step = "even_shares")]
mod even_shares;
#[cfg(step = "hand_over")]
mod hand_over;
#[cfg(step = "held")]
mod held;
#[cfg(any(test, target_feature = "compute_90a"))]
mod order;
#[cfg(step = "producer")]
mod producer;
#[cfg(target_feature = "compute_90a")]
mod results;
#[cfg(target_feature = "compute_90a")]
mod ring;
#[cfg(any(test, step = "even_shares"))]
mod share;
#[cfg(step = "warp_groups")]
mod warp_groups;

/// The elements from the start of one row to the next, for rows of this length.
#[inline(always)]
pub const fn pitch(columns: u32) -> usize {
    (columns as usize).next_multiple_of(8)
}

/// A matrix that is zero past its edges, so that a tile can hang over them.
pub struct Matrix<'a, T> {
    values: &'a [T],
    columns: u32,
}

impl<'a, T> Matrix<'a, T> {
    /// It panics if the slice is too short.
    #[inline(always)]
    pub fn new(values: &'a [T], rows: u32, columns: u32) -> Self {
        Self { values: &values[..rows as usize * pitch(columns)], columns }
    }

    #[inline(always)]
    fn at(&self, row: usize, column: usize) -> Option<&'a T> {
        self.values.get(row * pitch(self.columns) + column).filter(|_| column < self.columns as usize)
    }
}

impl Matrix<'_, bf16> {
    /// One element.
    #[inline(always)]
    pub fn get(&self, row: usize, column: usize) -> bf16 {
        self.at(row, column).copied().unwrap_or(bf16::ZERO)
    }
}

impl Matrix<'_, Cell<bf16>> {
    /// Stores one element, unless it is past an edge.
    #[inline(always)]
    pub fn set(&self, row: usize, column: usize, value: bf16) {
        self.at(row, column).inspect(|cell| cell.set(value));
    }
}
