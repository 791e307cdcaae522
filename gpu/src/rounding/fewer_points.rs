//! A thread evaluates 4 points, which needs no cap and fits any block.
//! Each coefficient is still reused enough for the arithmetic, not shared memory, to set the pace.

use core::array;

use launchfit_device::prelude::*;

use super::FEWER_POINTS as POINTS;

#[kernel]
pub fn evaluate(coefficients: &[f64], points: &[Cell<f64>]) {
    let table = shared::dynamic::<f64>();
    let table = &table[..table.len().min(coefficients.len())];
    for i in thread::block_stride(table.len()) {
        table[i].set(coefficients[i]);
    }
    thread::sync_threads();

    let threads = thread::count_1d();
    for first in thread::stride(thread::index_1d(), threads * POINTS, points.len()) {
        let point = |k: usize| points.get(first + k * threads);
        let x: [f64; POINTS] = array::from_fn(|k| point(k).map_or(0.0, Cell::get));
        let y = super::chebyshev(x, table.iter().rev().map(|cell| cell.get()));
        for (k, &y) in y.iter().enumerate() {
            if let Some(point) = point(k) {
                point.set(y);
            }
        }
    }
}
