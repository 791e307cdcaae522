//! One element at a time, in the loop that Rust users write first: a range and `step_by`.
//! Unoptimised, every iterator step and overflow check is a real call, and the calls' registers add up.

use launchfit_device::prelude::*;

#[kernel]
pub fn reciprocal(values: &[Cell<f64>]) {
    for i in (thread::index_1d()..values.len()).step_by(thread::count_1d()) {
        values[i].set(1.0 / values[i].get());
    }
}
