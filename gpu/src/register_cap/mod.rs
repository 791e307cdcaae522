//! The Gram matrix of each pixel's samples: for 11 channels, 66 sums of products that a thread holds at once.
//!
//! Pixels are stored in groups of 32, side by side, so that a warp's accesses coalesce.

use launchfit_device::prelude::*;

#[cfg(any(test, step = "split"))]
mod split;
#[cfg(test)]
mod tests;
#[cfg(any(test, step = "whole"))]
mod whole;

/// Pixels in a group.
pub const GROUP: usize = 32;
/// Values in a sample.
pub const CHANNELS: usize = 11;
/// Samples of each pixel.
pub const SAMPLES: usize = 32;
/// Entries in the lower triangle.
pub const ENTRIES: usize = entries_above(CHANNELS);

/// How many entries of the triangle come before this row.
pub const fn entries_above(row: usize) -> usize {
    row * (row + 1) / 2
}

/// The samples of a group of pixels.
pub type Samples = [[[f32; GROUP]; CHANNELS]; SAMPLES];
/// The lower triangles of a group of pixels, row by row.
pub type Grams = [[Cell<f32>; GROUP]; ENTRIES];

/// Computes rows `FIRST..END` of one pixel's matrix. A pixel past either array does nothing.
#[inline(always)]
pub fn gram_rows<const FIRST: usize, const END: usize>(samples: &[Samples], grams: &[Grams], pixel: usize) {
    let (group, lane) = (pixel / GROUP, pixel % GROUP);
    if group >= samples.len() || group >= grams.len() {
        return;
    }
    let (samples, gram) = (&samples[group], &grams[group]);
    let mut sums = [[0.0; CHANNELS]; CHANNELS];
    for x in samples {
        each_entry::<FIRST, END>(|row, column| {
            sums[row][column] = x[row][lane].mul_add(x[column][lane], sums[row][column]);
        });
    }
    each_entry::<FIRST, END>(|row, column| gram[entries_above(row) + column][lane].set(sums[row][column]));
}

/// Visits rows `FIRST..END` of the lower triangle with constant indices, so that the sums can stay in registers.
#[inline(always)]
fn each_entry<const FIRST: usize, const END: usize>(mut visit: impl FnMut(usize, usize)) {
    unroll!(CHANNELS, |row| {
        unroll!(CHANNELS, |column| {
            if FIRST <= row && row < END && column <= row {
                visit(row, column);
            }
        });
    });
}
