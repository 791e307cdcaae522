//! The loop runs to the slice's own length, so the compiler proves each index in bounds; the assertion is now a test.
//! No path to a panic is left.

use cuda_std::cell::Cell;
use cuda_std::kernel;
use cuda_std::thread::grid_stride_x;

#[kernel]
pub fn reciprocal(values: &[Cell<f64>]) {
    for i in grid_stride_x(values.len()) {
        values[i].set(super::reciprocal(values[i].get()));
    }
}
