//! The block first copies its rows of `A` and its columns of `B` to shared memory, as many terms as the launch has room for.
//! Each value then comes from global memory once for the block, and not once for each thread that needs it.

use core::array::from_fn;

use launchfit_device::prelude::*;

use super::Size;

#[kernel]
pub fn multiply(a: &[f32], b: &[f32], c: &[Cell<f32>], size: Size, scale: f32) {
    let (a, b, c) = size.of(a, b, c);
    let (width, height) = (16, 16);
    assert!(thread::block_dim_x() == 16 && thread::block_dim_y() == 16);
    let row = |i: usize| i * height + thread::thread_idx_y() as usize;
    let column = |j: usize| j * width + thread::thread_idx_x() as usize;
    let depth = shared::dynamic::<f32>().len() / (8 * height + 8 * width);
    let (of_a, of_b) = shared::dynamic().split_at(8 * height * depth);
    for (top, left) in size.tiles(8 * height, 8 * width) {
        let mut sums = [[0.0; 8]; 8];
        for first in (0..size.k as usize).step_by(depth) {
            for k in (column(0)..depth).step_by(width) {
                let x: [f32; 8] = from_fn(|i| a.get(top + row(i), first + k));
                unroll!(8, |i| of_a[row(i) * depth + k].set(x[i]));
            }
            for k in (row(0)..depth).step_by(height) {
                let y: [f32; 8] = from_fn(|j| b.get(first + k, left + column(j)));
                unroll!(8, |j| of_b[k * 8 * width + column(j)].set(y[j]));
            }
            thread::sync_threads();
            for k in 0..depth {
                // SAFETY: the loops above have just stored these.
                let x: [f32; 8] = from_fn(|i| unsafe { of_a.get_unchecked(row(i) * depth + k) }.get());
                // SAFETY: as above.
                let y: [f32; 8] = from_fn(|j| unsafe { of_b.get_unchecked(k * 8 * width + column(j)) }.get());
                unroll!(8, |i| unroll!(8, |j| sums[i][j] = x[i].mul_add(y[j], sums[i][j])));
            }
            thread::sync_threads();
        }
        unroll!(8, |i| unroll!(8, |j| c.set(top + row(i), left + column(j), scale * sums[i][j])));
    }
}
