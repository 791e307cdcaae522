//! The factors come through stages of shared memory, by copies that hold no registers and run several steps ahead.
//! The registers go to the sums and to the next product's tiles, so the tensor cores seldom wait.

use core::mem::replace;

use launchfit_device::mma::Sums;
use launchfit_device::prelude::*;
use launchfit_device::vector::split_cells;

use super::stages::{self, COLUMNS, Factors, PARTS, ROWS, STAGES, Stages, THREADS};
use super::{Matrix, Size, pitch};

#[kernel(max_threads = THREADS, min_blocks = 1)]
pub fn multiply(a: &[bf16], b: &[bf16], c: &[Cell<bf16>], size: Size) {
    assert!(thread::block_dim_x() as usize == THREADS);
    let c = Matrix::new(c, size.m, size.n);
    for (top, left) in size.tiles(ROWS, COLUMNS) {
        let stages = Stages::new(a, b, size, top, left);
        thread::sync_threads();
        stages.fetch_first();
        unroll!(STAGES - 1, |step| stages.fetch(step as u32 + 1));
        copy::wait::<{ STAGES - 1 }>();
        thread::sync_threads();

        let (mut sums, mut factors) = ([[Sums::ZERO; 4]; 4], stages.read(0, 0));
        for step in 0..stages.steps() {
            unroll!(PARTS - 1, |part| add(&mut sums, replace(&mut factors, stages.read(step, part + 1))));
            // After this the next step's stage is full, and no warp still needs this step's.
            copy::wait::<{ STAGES - 2 }>();
            thread::sync_threads();
            let last = replace(&mut factors, stages.read(step + 1, 0));
            stages.fetch(step + STAGES as u32);
            add(&mut sums, last);
        }

        let (top, left) = (top + stages::warp_row(), left + stages::warp_column());
        unroll!(4, |i| unroll!(4, |j| store(&c, top + 16 * i, left + 16 * j, sums[i][j])));
    }
}

#[inline(always)]
fn add(sums: &mut [[Sums; 4]; 4], (a, b): Factors) {
    unroll!(4, |i| unroll!(4, |j| sums[i][j].add_product(a[i], b[j])));
}

/// Each lane stores 8 neighbours, at once unless they cross an edge.
#[inline(always)]
fn store(c: &Matrix<Cell<bf16>>, top: usize, left: usize, sums: Sums) {
    let (row, column, values) = sums.to_vector(bf16::from_f32);
    let (row, column) = (top + row, left + column);
    match split_cells(c.values).0.get((row * pitch(c.columns) + column) / 8) {
        Some(vector) if column + 8 <= c.columns as usize => vector.set(values),
        _ => unroll!(8, |i| c.set(row, column + i, values[i])),
    }
}
