//! Copies between a matrix and its tiles, which the copy engine makes while the threads go on.

use core::marker::PhantomData;

use super::{Barrier, Tile};

/// Describes a row-major matrix of `bf16` in global memory, for copies of `ROWS` rows and 64 columns at a time.
///
/// The host makes it with `launchfit_launch::tensor_map`. The kernel takes it as a parameter of its own, by value, and
/// passes on only references to it, because the copy engine reads it where the launch put it.
///
/// A `corner` is the row and the column of a tile's first element, each below 2^31, and the column is a multiple of 8. A tile
/// may hang over the matrix's edges: a load gives zeros there, and a store leaves that part out. But a store writes 16 bytes at
/// a time, so where the columns are not a multiple of 8, it also writes the padding that takes each row to one.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub struct TensorMap<const ROWS: usize>([u64; 16], PhantomData<*mut u16>);

#[cfg(target_arch = "nvptx64")]
unsafe extern "C" {
    /// The address of a map in the kernel's parameters. `launchfit-build` refuses any other.
    #[link_name = "launchfit.tensor_map"]
    safe fn in_place(map: &[u64; 16]) -> u64;
}

impl<const ROWS: usize> TensorMap<ROWS> {
    /// # Safety
    ///
    /// The driver has encoded these words for such tiles.
    #[doc(hidden)]
    pub unsafe fn from_words(words: [u64; 16]) -> Self {
        Self(words, PhantomData)
    }

    /// The 128 bytes of the launch argument.
    pub fn words(&self) -> [u64; 16] {
        self.0
    }

    /// Starts a copy into `tile`, which counts its [bytes](Tile::BYTES) at `done`. One thread makes the call.
    ///
    /// # Safety
    ///
    /// The corner's column is a multiple of 8, `done` has been started, and the block waits for the copy before it ends.
    #[inline(always)]
    pub unsafe fn load(&self, (row, column): (u32, u32), tile: &Tile<ROWS>, done: &Barrier) {
        // SAFETY: the tile has the size of the map's, and lasts as long as the copy.
        unsafe {
            instruction!(
                "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [{}], [{}, {{{}, {}}}], [{}];",
                in(reg32) super::address(tile), in(reg64) in_place(&self.0), in(reg32) column, in(reg32) row,
                in(reg32) super::address(done),
            )
        }
    }

    /// The same for the first `blocks` blocks of the cluster, from one read of global memory. Each gets the copy in its own
    /// `tile`, and counts it at its own `done`.
    ///
    /// # Safety
    ///
    /// As for [`load`](Self::load), in each of those blocks. The cluster has them, and none ends before the copy has reached them all.
    #[inline(always)]
    pub unsafe fn load_for_cluster(&self, blocks: u32, (row, column): (u32, u32), tile: &Tile<ROWS>, done: &Barrier) {
        // SAFETY: as in `load`, and the caller's promise.
        unsafe {
            instruction!(
                "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster \
                 [{}], [{}, {{{}, {}}}], [{}], {};",
                in(reg32) super::address(tile), in(reg64) in_place(&self.0), in(reg32) column, in(reg32) row,
                in(reg32) super::address(done), in(reg16) ((1_u32 << blocks) - 1) as u16,
            )
        }
    }

    /// Starts a copy of `tile` into the matrix. One thread makes the call.
    ///
    /// # Safety
    ///
    /// The corner's column is a multiple of 8, and that thread [waits](wait_for_stores) for the copy before it ends.
    #[inline(always)]
    pub unsafe fn store(&self, (row, column): (u32, u32), tile: &Tile<ROWS>) {
        // SAFETY: the engine keeps within the matrix, and the tile lasts as long as the copy.
        unsafe {
            instruction!(
                "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [{}, {{{}, {}}}], [{}];",
                "cp.async.bulk.commit_group;",
                in(reg64) in_place(&self.0), in(reg32) column, in(reg32) row, in(reg32) super::address(tile),
            )
        }
    }
}

/// Waits until all but the last `PENDING` of this thread's [stores](TensorMap::store) have read their tiles.
#[inline(always)]
pub fn wait_for_stores<const PENDING: u32>() {
    // SAFETY: it only waits.
    unsafe { instruction!("cp.async.bulk.wait_group.read {};", const PENDING,) }
}
