//! The order in which the blocks take the tiles of C. Those that run together should read the same rows of A and of B, which
//! are then in L2. So the tiles are numbered down a band of 2,048 rows before they go across.
//!
//! The `BLOCKS` of a cluster share a number, and have tiles that lie one below the other.

use launchfit_device::prelude::*;

use super::Size;

/// How many numbers there are down and across.
#[inline(always)]
pub fn extents<const BLOCKS: u32>(size: Size) -> (u32, u32) {
    (size.m.div_ceil(128 * BLOCKS), size.n.div_ceil(256))
}

/// This cluster's place in the grid, and how many there are.
#[inline(always)]
pub fn cluster<const BLOCKS: u32>() -> (u32, u32) {
    (thread::block_idx_x() / BLOCKS, thread::grid_dim_x() / BLOCKS)
}

/// The first row and column of this block's tile with a number.
#[inline(always)]
pub fn corner<const BLOCKS: u32>(size: Size, number: u32) -> (u32, u32) {
    let ((down, across), band) = (extents::<BLOCKS>(size), 2048 / (128 * BLOCKS));
    let per_band = (band * across).max(1);
    let (first, within) = (number / per_band * band, number % per_band);
    let height = (down - first).clamp(1, band);
    (128 * (BLOCKS * (first + within % height) + thread::block_idx_x() % BLOCKS), 256 * (within / height))
}

/// The corners of this block's tiles, if the clusters take whole tiles in turn.
#[inline(always)]
#[allow(dead_code, reason = "the last step splits tiles")]
pub fn corners<const BLOCKS: u32>(size: Size) -> impl Iterator<Item = (u32, u32)> {
    let ((down, across), (own, clusters)) = (extents::<BLOCKS>(size), cluster::<BLOCKS>());
    let numbers = thread::stride(own as usize, clusters as usize, (down * across) as usize);
    numbers.map(move |number| corner::<BLOCKS>(size, number as u32))
}
