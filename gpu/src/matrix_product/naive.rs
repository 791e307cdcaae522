//! A thread computes 8 x 8 sums, so that each value that it loads serves eight of them.
//! The sums alone are 64 registers, which is all that a thread of a 32 x 32 block can have.

use core::array::from_fn;

use launchfit_device::prelude::*;

use super::Size;

#[kernel]
pub fn multiply(a: &[f32], b: &[f32], c: &[Cell<f32>], size: Size, scale: f32) {
    let (a, b, c) = size.of(a, b, c);
    let (width, height) = (thread::block_dim_x() as usize, thread::block_dim_y() as usize);
    let row = |i: usize| i * height + thread::thread_idx_y() as usize;
    let column = |j: usize| j * width + thread::thread_idx_x() as usize;
    for (top, left) in size.tiles(8 * height, 8 * width) {
        let mut sums = [[0.0; 8]; 8];
        for k in 0..size.k as usize {
            let x: [f32; 8] = from_fn(|i| a.get(top + row(i), k));
            let y: [f32; 8] = from_fn(|j| b.get(k, left + column(j)));
            unroll!(8, |i| unroll!(8, |j| sums[i][j] = x[i].mul_add(y[j], sums[i][j])));
        }
        unroll!(8, |i| unroll!(8, |j| c.set(top + row(i), left + column(j), scale * sums[i][j])));
    }
}
