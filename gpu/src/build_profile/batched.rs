//! A thread loads 32 elements before it divides any, to hide the wait for memory.
//! Unoptimised, the batch is an array on the stack. Optimised, it is 64 registers.

use launchfit_device::prelude::*;

use super::BATCH;

#[kernel]
pub fn reciprocal(values: &[Cell<f64>]) {
    let threads = thread::count_1d();
    for first in thread::stride(thread::index_1d(), threads * BATCH, values.len()) {
        let mut batch = [1.0; BATCH];
        unroll!(BATCH, |k| {
            if let Some(cell) = values.get(first + k * threads) {
                batch[k] = cell.get();
            }
        });
        unroll!(BATCH, |k| {
            if let Some(cell) = values.get(first + k * threads) {
                cell.set(1.0 / batch[k]);
            }
        });
    }
}
