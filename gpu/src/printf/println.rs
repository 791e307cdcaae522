//! launchfit's `println!` takes the same format, and turns it into one `vprintf` call at compile time.
//! The kernel only stores the three values; the host formats them.

use cuda_std::cell::Cell;
use cuda_std::kernel;
use cuda_std::thread::grid_stride_x;
use launchfit_device::println;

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
