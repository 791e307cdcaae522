//! A thread computes its pixel's whole matrix, reading each sample once.
//! Its 66 sums and 11 values must all stay in registers, and a block of 1,024 leaves 64 to a thread.

use launchfit_device::prelude::*;

use super::{CHANNELS, Grams, Samples, gram_rows};

#[kernel]
pub fn gram(samples: &[Samples], grams: &[Grams], pixels: usize) {
    for pixel in thread::grid_stride_x(pixels) {
        gram_rows::<0, CHANNELS>(samples, grams, pixel);
    }
}
