//! What the two matrix products share.

use launchfit_device::thread::stride_by_block;

/// The size of a product `C` of two matrices.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Size {
    /// The rows of `C`.
    pub m: u32,
    /// Its columns.
    pub n: u32,
    /// The terms of each of its sums.
    pub k: u32,
}

impl Size {
    /// The first row and column of each of this block's tiles.
    #[inline(always)]
    pub fn tiles(self, rows: usize, columns: usize) -> impl Iterator<Item = (usize, usize)> {
        let (down, across) = (self.m.div_ceil(rows as u32), self.n.div_ceil(columns as u32));
        // 2^32 tiles would not fit in any memory.
        let corner = move |tile: u32| ((tile / across) as usize * rows, (tile % across) as usize * columns);
        stride_by_block((down * across) as usize).map(move |tile| corner(tile as u32))
    }
}
