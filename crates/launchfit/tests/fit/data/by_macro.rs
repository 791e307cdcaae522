#![no_std]

use launchfit_device::prelude::*;

macro_rules! filter {
    ($name:ident) => {
        #[kernel]
        pub fn $name(weights: &[[f64; 7]; 7], x: &[[[f64; 7]; 7]], out: Output<f64>) {
            for (i, out) in out {
                *out = taps::taps(weights, &x[i]);
            }
        }
    };
}
filter!(filter);

#[kernel]
pub fn reverse(rows: &[[Cell<f64>; 32]]) {
    let (row, mut held) = (&rows[thread::index()], [0.0; 32]);
    unroll!(32, |k| held[k] = row[k].get());
    thread::sync_threads();
    unroll!(32, |k| row[k].set(held[31 - k]));
}
