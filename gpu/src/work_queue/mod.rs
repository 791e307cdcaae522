//! Appends the indices of the values above a threshold to a bounded queue. Only the last step keeps their order.
//!
//! `hits` starts at 0 and ends as the number of such values, whether or not they fitted. Indices are `u32`, so there
//! are fewer than 2^32 values.

use core::sync::atomic::Ordering::Relaxed;

use cuda_std::atomic::mid::atomic_fetch_add_u32_device;
use cuda_std::cell::Cell;

#[cfg(any(test, step = "per_warp", step = "per_block", step = "staged", step = "ordered"))]
#[allow(dead_code, unused_imports, reason = "each step uses its own part")]
mod lanes;
#[cfg(any(test, step = "ordered"))]
mod look_back;
#[cfg(any(test, step = "naive"))]
mod naive;
#[cfg(any(test, step = "no_assert"))]
mod no_assert;
#[cfg(any(test, step = "no_f64"))]
mod no_f64;
#[cfg(any(test, step = "no_unwrap"))]
mod no_unwrap;
#[cfg(any(test, step = "ordered"))]
mod ordered;
#[cfg(any(test, step = "per_block"))]
mod per_block;
#[cfg(any(test, step = "per_warp"))]
mod per_warp;
#[cfg(any(test, step = "ordered"))]
mod run;
#[cfg(any(test, step = "staged"))]
mod staged;
#[cfg(test)]
mod tests;
#[cfg(any(test, step = "per_block", step = "staged"))]
mod tile;

/// How many values a thread of the tiled kernels tests: four 16-byte loads.
pub const VALUES_PER_THREAD: usize = 16;

/// The block of the kernel that keeps order.
pub const ORDERED_THREADS: u32 = 512;
/// The values that such a block tests.
pub const ORDERED_TILE: usize = 32 * ORDERED_THREADS as usize;
/// Each tile's state has a 128-byte line of its own, as accesses to one line take turns.
pub const STATE_STRIDE: usize = 16;

/// The length of the `states` that the ordered kernel needs for this many values. They start as zeros.
pub fn states_len(values: usize) -> usize {
    (values / ORDERED_TILE + 2) * STATE_STRIDE
}

/// Whether a value belongs in the queue. NaN never does.
#[inline]
pub fn is_hit(value: f32, threshold: f32) -> bool {
    value > threshold
}

/// Takes this many slots, and returns the first.
#[inline(always)]
pub fn claim(hits: &Cell<u32>, slots: u32) -> u32 {
    // SAFETY: the threads of this device only ever add to the counter, atomically.
    unsafe { atomic_fetch_add_u32_device(hits.as_ptr(), Relaxed, slots) }
}

/// How many items did not fit.
pub fn overflow(hits: u32, capacity: usize) -> usize {
    (hits as usize).saturating_sub(capacity)
}
