//! A batch of 4 hides the wait for memory as well as one of 32, because more threads fit on an SM.
//! It launches in both profiles.

use launchfit_device::prelude::*;

use super::SMALL_BATCH as BATCH;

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
