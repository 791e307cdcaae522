#![no_std]

use launchfit_device::prelude::*;

#[kernel(max_threads = 2 * 64)] // here: bounded
pub fn bounded(x: &[Cell<f32>]) {
    x[thread::index()].set(1.0);
}

#[kernel]
pub fn asserted(x: &[Cell<f32>]) {
    assert!(thread::block_dim_x() == 128); // here: asserted
    x[thread::index()].set(1.0);
}

#[kernel]
pub fn tiled(x: &[Cell<f32>]) {
    let tile = shared!([Cell<f32>; 128]);
    let slot = thread::thread_idx_x() as usize;
    tile[slot].set(x[thread::index()].get()); // here: tiled
    thread::sync_threads();
    x[thread::index()].set(tile[0].get());
}

#[cfg(more = "yes")]
#[kernel(block = 128)] // here: required
pub fn required(x: &[Cell<f32>]) {
    x[thread::index()].set(1.0);
}
