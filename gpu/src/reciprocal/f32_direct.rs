//! The division stays in `f32`, so the kernel no longer depends on the optimiser to keep out of double precision.
//! That saves nothing here, as LLVM had already done it.

use cuda_std::cell::Cell;
use cuda_std::kernel;
use cuda_std::thread::grid_stride_x;

#[kernel]
pub fn reciprocal(values: &[Cell<f32>]) {
    for i in grid_stride_x(values.len()) {
        values[i].set(super::reciprocal_f32(values[i].get()));
    }
}
