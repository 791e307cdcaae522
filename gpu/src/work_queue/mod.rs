//! Appends the indices of the values above a threshold to a bounded queue, in any order.
//!
//! `hits` starts at 0 and ends as the number of such values, whether or not they fitted. Indices are `u32`, so there
//! are fewer than 2^32 values.

use core::cell::Cell;
use core::sync::atomic::Ordering::Relaxed;

use cuda_std::atomic::mid::atomic_fetch_add_u32_device;

#[cfg(any(test, step = "per_warp", step = "per_block", step = "staged"))]
#[allow(dead_code, unused_imports, reason = "each step uses its own part")]
mod lanes;
#[cfg(any(test, step = "naive"))]
mod naive;
#[cfg(any(test, step = "no_assert"))]
mod no_assert;
#[cfg(any(test, step = "no_f64"))]
mod no_f64;
#[cfg(any(test, step = "no_unwrap"))]
mod no_unwrap;
#[cfg(any(test, step = "per_block"))]
mod per_block;
#[cfg(any(test, step = "per_warp"))]
mod per_warp;
#[cfg(any(test, step = "staged"))]
mod staged;
#[cfg(test)]
mod tests;
#[cfg(any(test, step = "per_block", step = "staged"))]
mod tile;

/// How many values a thread of the tiled kernels tests: four 16-byte loads.
pub const VALUES_PER_THREAD: usize = 16;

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
