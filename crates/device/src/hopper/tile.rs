//! A part of a matrix in shared memory.

use core::cell::UnsafeCell;

/// `ROWS` rows of 64 `bf16`, laid out as the copy engine and the tensor cores want them. Declare it with
/// [`shared!`](crate::shared!).
///
/// A row is eight pieces of 16 bytes, and piece `p` of row `r` is stored in place `p ^ (r % 8)`. So the same piece of eight
/// rows is in eight different banks.
#[repr(C, align(1024))]
pub struct Tile<const ROWS: usize>(UnsafeCell<[[u16; 64]; ROWS]>);

impl<const ROWS: usize> crate::sealed::Sealed for Tile<ROWS> {}
impl<const ROWS: usize> crate::shared::Cells for Tile<ROWS> {
    const KIND: crate::shared::Kind = crate::shared::Kind::Tiles;
}

impl<const ROWS: usize> Tile<ROWS> {
    /// The elements in a row.
    pub const COLUMNS: u32 = 64;
    /// What a copy into it counts at a barrier, also where the tile hangs over its matrix's edge.
    pub const BYTES: u32 = 2 * Self::COLUMNS * ROWS as u32;

    /// Its rows, as tiles of `PART` rows each.
    #[inline(always)]
    pub fn parts<const PART: usize>(&self) -> &[Tile<PART>] {
        const { assert!(PART.is_multiple_of(8) && ROWS.is_multiple_of(PART), "a tile splits into equal eights of rows") };
        // SAFETY: eight rows are 1,024 bytes, so each part is aligned, and together they are this tile.
        unsafe { core::slice::from_raw_parts(core::ptr::from_ref(self).cast(), ROWS / PART) }
    }
}
