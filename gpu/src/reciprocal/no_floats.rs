//! The message no longer shows floats, so their formatter leaves the module.
//! What is left of `core::fmt` prints integers, for this message and for the bounds checks.

use cuda_std::cell::Cell;
use cuda_std::kernel;
use cuda_std::thread::grid_stride_x;

#[kernel]
pub fn reciprocal(values: &[Cell<f64>], len: usize) {
    for i in grid_stride_x(len) {
        let x = values[i].get();
        let y = super::reciprocal(x);
        assert!(y.is_nan() == x.is_nan(), "element {i}: a new NaN");
        values[i].set(y);
    }
}
