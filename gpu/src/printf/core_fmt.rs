//! One debugging print, with `cuda_std`'s `println!`, which formats as on the CPU.
//! Only one thread prints, but every thread is charged the registers of `core::fmt`.

use cuda_std::cell::Cell;
use cuda_std::thread::grid_stride_x;
use cuda_std::{kernel, println};

#[kernel]
pub fn affine(values: &[Cell<f64>], scale: f64, shift: f64, watched: usize) {
    for i in grid_stride_x(values.len()) {
        let x = values[i].get();
        let y = super::affine(x, scale, shift);
        if i == watched {
            println!("element {i}: {x} -> {y}, 100% done");
        }
        values[i].set(y);
    }
}
