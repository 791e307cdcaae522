//! An `f32` version that reuses the `f64` function, converting there and back.
//! LLVM proves that the result is the same and drops the trip here; more arithmetic in between would keep it.

use cuda_std::cell::Cell;
use cuda_std::kernel;
use cuda_std::thread::grid_stride_x;

#[kernel]
pub fn reciprocal(values: &[Cell<f32>]) {
    for i in grid_stride_x(values.len()) {
        values[i].set(super::reciprocal(values[i].get() as f64) as f32);
    }
}
