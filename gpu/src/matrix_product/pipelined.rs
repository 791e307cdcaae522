//! A thread holds 8 x 16 sums, and also the factors of its next term and its part of the step after next.
//! That takes nearly every register and leaves an SM 8 warps, but none of them has anything to wait for.

use core::array::from_fn;
use core::mem::replace;

use launchfit_device::prelude::*;
use launchfit_device::vector::Vector;

use super::Size;
use super::stages::{self, COLUMNS, DEPTH, Factors, ROWS, THREADS};

#[kernel(max_threads = THREADS, min_blocks = 1)]
pub fn multiply(a: &[f32], b: &[f32], c: &[Cell<f32>], size: Size, scale: f32) {
    assert!(thread::block_dim_x() as usize == THREADS);
    let (a, b, c) = size.of(a, b, c);
    for (top, left) in size.tiles(ROWS, COLUMNS) {
        let load = stages::loader(&a, &b, top, left);
        thread::sync_threads();
        stages::store(0, load(0));
        let mut loaded = load(1);
        thread::sync_threads();

        let (mut sums, mut factors) = ([[0.0; 16]; 8], stages::read(0, 0));
        for step in 0..size.k.div_ceil(DEPTH as u32) {
            unroll!(DEPTH - 1, |term| add(&mut sums, replace(&mut factors, stages::read(step, term + 1))));
            stages::store(step + 1, loaded);
            thread::sync_threads();
            add(&mut sums, replace(&mut factors, stages::read(step + 1, 0)));
            loaded = load(step + 2);
        }

        let place = |i: usize, j: usize| (top + stages::row(i / 4) + i % 4, left + stages::column(j));
        let quad = |i: usize, j: usize| Vector(from_fn(|element| scale * sums[i][4 * j + element]));
        if top + ROWS <= c.rows && left + COLUMNS <= c.columns && c.is_aligned() {
            // SAFETY: the tile is inside the matrix, which is aligned, and these elements are this thread's.
            unroll!(32, |n| unsafe { *c.address(place(n / 4, n % 4)) = quad(n / 4, n % 4) });
        } else {
            unroll!(32, |n| c.set_quad(place(n / 4, n % 4), quad(n / 4, n % 4)));
        }
    }
}

/// Adds one term to each sum. Going up one column and down the next, each product shares a factor with the one before,
/// which the SM then need not read again.
#[inline(always)]
fn add(sums: &mut [[f32; 16]; 8], (a, b): Factors) {
    unroll!(16, |j| unroll!(8, |i| {
        let i = if j.is_multiple_of(2) { i } else { 7 - i };
        sums[i][j] = a[i / 4][i % 4].mul_add(b[j / 4][j % 4], sums[i][j]);
    }));
}
