//! `C = scale * A * B` in `f32`, for row-major matrices of any size. A block computes a tile of `C` at a time.

use launchfit_device::cell::Cell;

pub use crate::size::Size;

#[cfg(any(test, step = "naive"))]
mod naive;
#[cfg(any(test, step = "pipelined"))]
mod pipelined;
#[cfg(any(test, step = "pipelined"))]
mod quads;
#[cfg(any(test, step = "shared_tile"))]
mod shared_tile;
#[cfg(any(test, step = "pipelined"))]
mod stages;
#[cfg(test)]
mod tests;

/// A matrix that is zero past its edges, so that a tile can hang over them.
pub struct Matrix<'a, T> {
    values: &'a [T],
    rows: usize,
    columns: usize,
}

impl Size {
    /// `A` is `m` by `k`, `B` is `k` by `n`, and `C` is `m` by `n`. It panics if a slice is too short.
    #[inline(always)]
    pub fn of<'a>(
        self,
        a: &'a [f32],
        b: &'a [f32],
        c: &'a [Cell<f32>],
    ) -> (Matrix<'a, f32>, Matrix<'a, f32>, Matrix<'a, Cell<f32>>) {
        (Matrix::new(a, self.m, self.k), Matrix::new(b, self.k, self.n), Matrix::new(c, self.m, self.n))
    }
}

impl<'a, T> Matrix<'a, T> {
    #[inline(always)]
    fn new(values: &'a [T], rows: u32, columns: u32) -> Self {
        let (rows, columns) = (rows as usize, columns as usize);
        Self { values: &values[..rows * columns], rows, columns }
    }

    #[inline(always)]
    fn at(&self, row: usize, column: usize) -> Option<&'a T> {
        // SAFETY: there are `rows * columns` values.
        (row < self.rows && column < self.columns)
            .then(|| unsafe { self.values.get_unchecked(row * self.columns + column) })
    }
}

impl Matrix<'_, f32> {
    /// One element.
    #[inline(always)]
    pub fn get(&self, row: usize, column: usize) -> f32 {
        self.at(row, column).copied().unwrap_or(0.0)
    }
}

impl Matrix<'_, Cell<f32>> {
    /// Stores one element, unless it is past an edge.
    #[inline(always)]
    pub fn set(&self, row: usize, column: usize, value: f32) {
        self.at(row, column).inspect(|cell| cell.set(value));
    }
}
