//! Two kernels share the rows, so that each holds about half of the sums.
//! The price is reading the first eight channels twice.

use launchfit_device::prelude::*;

use super::{CHANNELS, Grams, Samples, gram_rows};

const SPLIT_ROW: usize = 8;

#[kernel]
pub fn gram_top(samples: &[Samples], grams: &[Grams], pixels: usize) {
    for pixel in thread::grid_stride_x(pixels) {
        gram_rows::<0, SPLIT_ROW>(samples, grams, pixel);
    }
}

#[kernel]
pub fn gram_bottom(samples: &[Samples], grams: &[Grams], pixels: usize) {
    for pixel in thread::grid_stride_x(pixels) {
        gram_rows::<SPLIT_ROW, CHANNELS>(samples, grams, pixel);
    }
}
