//! The order in which the blocks take the tiles of C. Those that run together should read the same rows of A and of B, which
//! are then in L2. So they go down a band of 2,048 rows before they go across.

use launchfit_device::prelude::*;

use super::Size;

/// The first row and column of each of this block's tiles. The `BLOCKS` of a cluster get tiles that lie one below the other.
#[inline(always)]
pub fn corners<const BLOCKS: u32>(size: Size) -> impl Iterator<Item = (u32, u32)> {
    let (down, across, band) = (size.m.div_ceil(128 * BLOCKS), size.n.div_ceil(256), 2048 / (128 * BLOCKS));
    let (cluster, rank) = (thread::block_idx_x() / BLOCKS, thread::block_idx_x() % BLOCKS);
    let numbers = thread::stride(cluster as usize, (thread::grid_dim_x() / BLOCKS) as usize, (down * across) as usize);
    numbers.map(move |number| {
        let per_band = (band * across).max(1);
        let (first, within) = (number as u32 / per_band * band, number as u32 % per_band);
        let height = (down - first).clamp(1, band);
        (128 * (BLOCKS * (first + within % height) + rank), 256 * (within / height))
    })
}
