//! 16-byte access, as for `f64`: four values to a load.
//! With one `f32` to a load, even a full SM has too few bytes in flight.

use cuda_std::cell::Cell;
use cuda_std::kernel;
use cuda_std::thread::grid_stride_x;
use launchfit_device::vector::{self, Vector};

#[kernel]
pub fn reciprocal(values: &[Cell<f32>]) {
    let (vectors, rest) = vector::split_cells(values);
    for i in grid_stride_x(vectors.len()) {
        vectors[i].set(Vector(vectors[i].get().map(super::reciprocal_f32)));
    }
    for i in grid_stride_x(rest.len()) {
        rest[i].set(super::reciprocal_f32(rest[i].get()));
    }
}
