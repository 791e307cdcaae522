//! A block's share of the input, for the two tiled kernels. Neighbouring threads load neighbouring vectors.

use cuda_std::thread;
use launchfit_device::{unroll, vector};

use super::{VALUES_PER_THREAD, is_hit};

/// The values that a block tests at once.
#[inline(always)]
pub fn len() -> usize {
    thread::block_dim_x() as usize * VALUES_PER_THREAD
}

/// Where this block's tile starts. The grid has a block for every tile.
#[inline(always)]
pub fn start() -> usize {
    thread::block_idx_x() as usize * len()
}

/// Where this thread's `bit`th value is in the tile.
#[inline(always)]
pub fn offset(bit: u32) -> u32 {
    (bit / 4 * thread::block_dim_x() + thread::thread_idx_x()) * 4 + bit % 4
}

/// A bit for each of this thread's values in the tile, set where it is a hit.
#[inline(always)]
pub fn test(values: &[f32], threshold: f32) -> u32 {
    let values = values.get(start()..).unwrap_or_default();
    let (vectors, _) = vector::split(values);
    let mut mine = 0;
    if vectors.len() * 4 >= len() {
        unroll!(VALUES_PER_THREAD / 4, |k| {
            // SAFETY: `offset` is below `len()`, and the vectors cover that many values.
            let vector = unsafe { *vectors.get_unchecked(offset(4 * k as u32) as usize / 4) };
            unroll!(4, |j| mine |= u32::from(is_hit(vector[j], threshold)) << (4 * k + j));
        });
    } else {
        // The last tile, or input that is not aligned.
        let mut bit = 0;
        while bit < VALUES_PER_THREAD as u32
            && let Some(&value) = values.get(offset(bit) as usize)
        {
            mine |= u32::from(is_hit(value, threshold)) << bit;
            bit += 1;
        }
    }
    mine
}
