//! The threshold has the values' own type, so nothing is converted.
//! A conversion to `f64` and a comparison there both run on the double-precision unit.

use cuda_std::cell::Cell;
use cuda_std::kernel;
use cuda_std::thread::grid_stride_x;

#[kernel]
pub fn enqueue(values: &[f32], threshold: f32, queue: &[Cell<u32>], hits: &Cell<u32>) {
    for i in grid_stride_x(values.len()) {
        if super::is_hit(values[i], threshold) {
            let slot = super::claim(hits, 1) as usize;
            if slot < queue.len() {
                queue[slot].set(i as u32);
            }
        }
    }
}
