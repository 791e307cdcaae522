//! Where a thread is in its block and its grid, and the block's barriers.

use core::sync::atomic::Ordering::SeqCst;

#[cfg(feature = "glam")]
use glam::{UVec2, UVec3};
use launchfit_device::__private::{fence, scope};
pub use launchfit_device::thread::{
    block_dim_x, block_dim_y, block_dim_z, block_idx_x, block_idx_y, block_idx_z, grid_dim_x, grid_dim_y, grid_dim_z,
    sync_threads, thread_idx_x, thread_idx_y, thread_idx_z,
};
/// A loop that the grid or the block shares, which rust-cuda lacks.
pub use launchfit_device::thread::{block_stride, grid_stride_x, stride_by_block};
use launchfit_device::{block, thread, warp};

macro_rules! vectors {
    ($($(#[$doc:meta])* $name:ident: $x:ident $y:ident $z:ident)*) => {$(
        $(#[$doc])*
        #[cfg(feature = "glam")]
        #[inline(always)]
        pub fn $name() -> UVec3 {
            UVec3::new($x(), $y(), $z())
        }
    )*};
}

vectors! {
    /** `threadIdx` */ thread_idx: thread_idx_x thread_idx_y thread_idx_z
    /** `blockDim` */ block_dim: block_dim_x block_dim_y block_dim_z
    /** `blockIdx` */ block_idx: block_idx_x block_idx_y block_idx_z
    /** `gridDim` */ grid_dim: grid_dim_x grid_dim_y grid_dim_z
}

/// This thread's number in the whole grid, counting along x, then y, then z.
#[inline(always)]
pub fn index() -> u32 {
    thread::index() as u32
}

/// This thread's x in the whole grid.
#[inline(always)]
pub fn index_1d() -> u32 {
    crate::__private::mark_index();
    block_idx_x() * block_dim_x() + thread_idx_x()
}

/// This thread's x and y in the whole grid.
#[cfg(feature = "glam")]
#[inline(always)]
pub fn index_2d() -> UVec2 {
    index_3d().truncate()
}

/// This thread's x, y and z in the whole grid.
#[cfg(feature = "glam")]
#[inline(always)]
pub fn index_3d() -> UVec3 {
    block_idx() * block_dim() + thread_idx()
}

/// Whether this is the first thread of the first block.
#[inline(always)]
pub fn first() -> bool {
    thread::index() == 0
}

/// Threads in a warp.
#[inline(always)]
pub fn warp_size() -> u32 {
    warp::SIZE
}

/// [`sync_threads`], which also counts the threads whose `predicate` is not 0.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn sync_threads_count(predicate: u32) -> u32 {
    block::count(predicate != 0)
}

/// [`sync_threads`], which also gives 1 if no thread's `predicate` is 0.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn sync_threads_and(predicate: u32) -> u32 {
    block::all(predicate != 0).into()
}

/// [`sync_threads`], which also gives 1 unless every thread's `predicate` is 0.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn sync_threads_or(predicate: u32) -> u32 {
    block::any(predicate != 0).into()
}

/// Every thread of the grid sees this thread's earlier writes before its later ones.
#[inline(always)]
pub fn grid_fence() {
    device_fence();
}

/// The same for every thread of the device: `__threadfence()`.
#[inline(always)]
pub fn device_fence() {
    fence::<{ scope::DEVICE }>(SeqCst);
}

/// The same for the host and other devices too: `__threadfence_system()`.
#[inline(always)]
pub fn system_fence() {
    fence::<{ scope::SYSTEM }>(SeqCst);
}

assembly! {
    /// Sleeps for up to twice this many nanoseconds.
    fn nanosleep(nanos: u32) = "nanosleep.u32 {};";
}
