//! A warp computes 64 x 64 sums on the tensor cores, so that each tile of factors that it loads serves four products.
//! The sums alone are 128 registers, which is all that a thread of a block of 512 can have.

use core::array::from_fn;

use launchfit_device::mma::{A, B, Sums};
use launchfit_device::prelude::*;

use super::{Matrix, Size};

#[kernel]
pub fn multiply(a: &[bf16], b: &[bf16], c: &[Cell<bf16>], size: Size) {
    let Size { m, n, k } = size;
    let (a, b, c) = (Matrix::new(a, m, k), Matrix::new(b, n, k), Matrix::new(c, m, n));
    let (warps_across, warps_down) = (thread::block_dim_x() as usize / 32, thread::block_dim_y() as usize);
    for (top, left) in size.tiles(64 * warps_down, 64 * warps_across) {
        let top = top + 64 * thread::thread_idx_y() as usize;
        let left = left + 64 * (thread::thread_idx_x() as usize / 32);
        let mut sums = [[Sums::ZERO; 4]; 4];
        for first in (0..k as usize).step_by(16) {
            let x: [_; 4] = from_fn(|i| A::from_fn(|row, term| a.get(top + 16 * i + row, first + term)));
            unroll!(4, |j| {
                let y = B::from_fn(|row, term| b.get(left + 16 * j + row, first + term));
                unroll!(4, |i| sums[i][j].add_product(x[i], y));
            });
        }
        unroll!(4, |i| unroll!(4, |j| sums[i][j].for_each(|row, column, sum| {
            c.set(top + 16 * i + row, left + 16 * j + column, bf16::from_f32(sum));
        })));
    }
}
