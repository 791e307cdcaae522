//! The host knows that the length fits in a `u32`, so the conversions need no checks.
//! No path to a panic is left, and `core::fmt` goes with it.

use cuda_std::cell::Cell;
use cuda_std::kernel;
use cuda_std::thread::grid_stride_x;

#[kernel]
pub fn enqueue(values: &[f32], threshold: f64, queue: &[Cell<u32>], hits: &Cell<u32>) {
    for i in grid_stride_x(values.len()) {
        if f64::from(values[i]) > threshold {
            let slot = super::claim(hits, 1) as usize;
            if slot < queue.len() {
                queue[slot].set(i as u32);
            }
        }
    }
}
