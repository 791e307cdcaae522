//! Everyday Rust: index a slice, and assert with a message that shows the values.
//! To print an `f64` the kernel must be able to call `core::fmt`, and is charged every register that it uses.

use cuda_std::cell::Cell;
use cuda_std::kernel;
use cuda_std::thread::grid_stride_x;

#[kernel]
pub fn reciprocal(values: &[Cell<f64>], len: usize) {
    for i in grid_stride_x(len) {
        let x = values[i].get();
        let y = super::reciprocal(x);
        assert!(y.is_nan() == x.is_nan(), "element {i}: 1/{x} gave {y}");
        values[i].set(y);
    }
}
