//! The host checks the threshold once, so that every thread need not.
//! `unwrap` can still panic, and it formats its error with `Debug`.

use cuda_std::cell::Cell;
use cuda_std::kernel;
use cuda_std::thread::grid_stride_x;

#[kernel]
pub fn enqueue(values: &[f32], threshold: f64, queue: &[Cell<u32>], hits: &Cell<u32>) {
    for i in grid_stride_x(values.len()) {
        if f64::from(values[i]) > threshold {
            let slot = usize::try_from(super::claim(hits, 1)).unwrap();
            if slot < queue.len() {
                queue[slot].set(u32::try_from(i).unwrap());
            }
        }
    }
}
