//! Each load and store moves 16 bytes: two values.
//! The same threads keep twice the bytes in flight, which is enough to fill the memory bus.

use cuda_std::cell::Cell;
use cuda_std::kernel;
use cuda_std::thread::grid_stride_x;
use launchfit_device::vector::{self, Vector};

#[kernel]
pub fn reciprocal(values: &[Cell<f64>]) {
    let (vectors, rest) = vector::split_cells(values);
    for i in grid_stride_x(vectors.len()) {
        vectors[i].set(Vector(vectors[i].get().map(super::reciprocal)));
    }
    for i in grid_stride_x(rest.len()) {
        rest[i].set(super::reciprocal(rest[i].get()));
    }
}
