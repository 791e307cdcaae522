//! Ported from the CPU: `usize` and `f64` throughout, checked conversions, and an assertion on the argument.
//! The assertion prints a float, which brings in the largest formatter of `core::fmt`.

use cuda_std::cell::Cell;
use cuda_std::kernel;
use cuda_std::thread::grid_stride_x;

#[kernel]
pub fn enqueue(values: &[f32], threshold: f64, queue: &[Cell<u32>], hits: &Cell<u32>) {
    assert!(!threshold.is_nan(), "cannot compare with {threshold}");
    for i in grid_stride_x(values.len()) {
        if f64::from(values[i]) > threshold {
            let slot = usize::try_from(super::claim(hits, 1)).unwrap();
            if slot < queue.len() {
                queue[slot].set(u32::try_from(i).unwrap());
            }
        }
    }
}
