//! The order in which the blocks take the tiles of C. Those that run together should read the same rows of A and of B, which
//! are then in L2. So the tiles are numbered down a band of 2,048 rows before they go across, and each band goes
//! back the way that the last one came.
//!
//! The `BLOCKS` of a cluster share a number, and have tiles that lie one below the other.

use launchfit_device::prelude::*;

use super::Size;

/// Where a block's tile is in C. It has 128 rows.
#[derive(Clone, Copy)]
pub struct Place {
    pub top: u32,
    pub left: u32,
    /// A multiple of 16, from 128 to 256.
    pub columns: u32,
}

/// The first row of a block's tile, for its rank in a cluster that works on this row of tiles.
#[inline(always)]
pub fn top<const BLOCKS: u32>(row: u32, rank: u32) -> u32 {
    128 * (BLOCKS * row + rank)
}

/// The row and column of the tile with a number, in a grid of `down` x `across` tiles. With bands of two rows:
///
/// ```text
///  0  2  4  6
///  1  3  5  7
/// 14 12 10  8
/// 15 13 11  9
/// ```
#[inline(always)]
pub fn in_bands<const BLOCKS: u32>((down, across): (u32, u32), number: u32) -> (u32, u32) {
    let band = 2048 / (128 * BLOCKS);
    let per_band = (band * across).max(1);
    let (first, within) = (number / per_band * band, number % per_band);
    let height = (down - first).clamp(1, band);
    let column = within / height;
    (first + within % height, if (first / band).is_multiple_of(2) { column } else { across - 1 - column })
}

/// The numbers below `count` that this cluster takes, when all take them in turn.
#[inline(always)]
pub fn own_numbers<const BLOCKS: u32>(count: u32) -> impl Iterator<Item = u32> {
    let (own, clusters) = (thread::block_idx_x() / BLOCKS, thread::grid_dim_x() / BLOCKS);
    thread::stride(own as usize, clusters as usize, count as usize).map(|number| number as u32)
}

/// The places of this block's tiles, if all have 256 columns.
#[inline(always)]
#[allow(dead_code, reason = "the last step has narrower tiles")]
pub fn places<const BLOCKS: u32>(size: Size) -> impl Iterator<Item = Place> {
    let (down, across) = (size.m.div_ceil(128 * BLOCKS), size.n.div_ceil(256));
    own_numbers::<BLOCKS>(down * across).map(move |number| {
        let (row, column) = in_bands::<BLOCKS>((down, across), number);
        Place { top: top::<BLOCKS>(row, thread::block_idx_x() % BLOCKS), left: 256 * column, columns: 256 }
    })
}
