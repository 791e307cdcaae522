//! Where a thread is in its block and its grid, and the block's barrier.
//!
//! The functions with no axis in their name count along x, then y, then z, so they suit a launch of any shape.

use core::hint::assert_unchecked;

use crate::signature::{mark_any_grid, mark_any_shape, mark_index};
use crate::target;

const LARGEST_BLOCK: u32 = 1024;

macro_rules! coordinates {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name() -> u32 {
            target::$name()
        }
    )*};
}

coordinates! {
    /** `threadIdx.x` */ thread_idx_x /** `threadIdx.y` */ thread_idx_y /** `threadIdx.z` */ thread_idx_z
    /** `blockDim.x` */ block_dim_x /** `blockDim.y` */ block_dim_y /** `blockDim.z` */ block_dim_z
    /** `blockIdx.x` */ block_idx_x /** `blockIdx.y` */ block_idx_y /** `blockIdx.z` */ block_idx_z
    /** `gridDim.x` */ grid_dim_x /** `gridDim.y` */ grid_dim_y /** `gridDim.z` */ grid_dim_z
}

/// This thread's index along x in the whole grid. It is a `usize` because a grid can hold more than 2^32 threads.
#[inline(always)]
pub fn index_1d() -> usize {
    mark_index();
    block_idx_x() as usize * block_dim_x() as usize + thread_idx_x() as usize
}

/// The number of threads along x in the whole grid.
#[inline(always)]
pub fn count_1d() -> usize {
    grid_dim_x() as usize * block_dim_x() as usize
}

/// This thread's x and y in the whole grid.
#[inline(always)]
pub fn index_2d() -> (usize, usize) {
    (index_1d(), block_idx_y() as usize * block_dim_y() as usize + thread_idx_y() as usize)
}

/// This thread's number in its block.
#[inline(always)]
pub fn index_in_block() -> u32 {
    mark_any_grid();
    mark_any_shape();
    let index = (thread_idx_z() * block_dim_y() + thread_idx_y()) * block_dim_x() + thread_idx_x();
    // SAFETY: no GPU launches a larger block.
    unsafe { assert_unchecked(index < LARGEST_BLOCK) };
    index
}

/// The number of threads in a block.
#[inline(always)]
pub fn block_size() -> u32 {
    mark_any_shape();
    let size = block_dim_x() * block_dim_y() * block_dim_z();
    // SAFETY: as above.
    unsafe { assert_unchecked(size <= LARGEST_BLOCK) };
    size
}

/// This block's number in the grid.
#[inline(always)]
pub fn block_index() -> usize {
    mark_any_shape();
    (block_idx_z() * grid_dim_y() + block_idx_y()) as usize * grid_dim_x() as usize + block_idx_x() as usize
}

/// The number of blocks in the grid.
#[inline(always)]
pub fn block_count() -> usize {
    mark_any_shape();
    (grid_dim_z() * grid_dim_y()) as usize * grid_dim_x() as usize
}

/// This thread's number in the whole grid. No other thread has it.
#[inline(always)]
pub fn index() -> usize {
    mark_index();
    if is_along_x() { index_1d() } else { block_index() * block_size() as usize + index_in_block() as usize }
}

/// The number of threads in the whole grid.
#[inline(always)]
pub fn count() -> usize {
    if is_along_x() { count_1d() } else { block_count() * block_size() as usize }
}

/// Most launches have no y or z. The sizes are at hand, while each index takes time to read, which delays the first load.
#[inline(always)]
fn is_along_x() -> bool {
    mark_any_shape();
    block_dim_y() | block_dim_z() | grid_dim_y() | grid_dim_z() == 1
}

/// Whether this thread's z in the whole grid is 0.
#[inline(always)]
pub(crate) fn is_in_first_layer() -> bool {
    mark_any_shape();
    thread_idx_z() | block_idx_z() == 0
}

/// This thread's share of `0..len`, when the whole grid divides it. Neighbouring threads get neighbouring indices, so
/// their accesses coalesce, and a grid of any size and shape gives each index to one thread.
#[inline(always)]
pub fn grid_stride(len: usize) -> Stride {
    mark_any_grid();
    if is_along_x() { grid_stride_x(len) } else { stride(index(), count(), len) }
}

/// [`grid_stride`] along x alone. It saves a few instructions and registers in a launch that has no y or z. In any other,
/// threads that differ only in those get the same indices.
#[inline(always)]
pub fn grid_stride_x(len: usize) -> Stride {
    mark_any_grid();
    stride(index_1d(), count_1d(), len)
}

/// This thread's share of `0..len`, when its block divides it.
#[inline(always)]
pub fn block_stride(len: usize) -> Stride {
    stride(index_in_block() as usize, block_size() as usize, len)
}

/// This block's share of `0..len`: the same for all its threads, so the loop may hold a barrier.
#[inline(always)]
pub fn stride_by_block(len: usize) -> Stride {
    mark_any_grid();
    stride(block_index(), block_count(), len)
}

/// `(first..end).step_by(step)`, without the 64-bit division and the panic path that `step_by` brings.
/// `step` is not 0, and `end + step` fits in a `usize`.
#[inline(always)]
pub fn stride(first: usize, step: usize, end: usize) -> Stride {
    Stride { next: first, step, end }
}

/// Evenly spaced indices. See [`grid_stride`].
#[derive(Clone, Debug)]
pub struct Stride {
    next: usize,
    step: usize,
    end: usize,
}

impl Iterator for Stride {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let index = self.next;
        if index >= self.end {
            return None;
        }
        self.next = index + self.step;
        Some(index)
    }

    /// Takes four indices at a time while there are that many, so that a sum has four loads in flight and not one.
    #[inline(always)]
    fn fold<T, F: FnMut(T, usize) -> T>(mut self, mut value: T, mut combine: F) -> T {
        let fourth = self.step.saturating_mul(3);
        while self.next < self.end.saturating_sub(fourth) {
            // Each index comes from the one before, which leaves ptxas the registers to overlap the loads.
            for _ in 0..4 {
                // SAFETY: the fourth is below the end. Saying so for each lets their bounds checks go.
                unsafe { assert_unchecked(self.next < self.end) };
                value = combine(value, self.next);
                self.next += self.step;
            }
        }
        for index in self {
            value = combine(value, index);
        }
        value
    }

    /// One index at a time, as the body may be large or hold a barrier.
    #[inline(always)]
    fn for_each<F: FnMut(usize)>(self, mut body: F) {
        for index in self {
            body(index);
        }
    }
}

/// Waits until every thread of the block is here, and makes their writes visible to each other: `__syncthreads()`.
/// Every thread of the block that is still running must reach the same call.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn sync_threads() {
    target::barrier(0);
}
