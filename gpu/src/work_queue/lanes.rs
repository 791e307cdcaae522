//! `cuda_std`'s warp operations for a whole warp. Every lane that is still running must make the same call.

use cuda_std::warp::{warp_shuffle_idx, warp_vote_ballot};
pub use launchfit_device::warp::{SIZE, lanes_below, last_lane, scan, sum};

/// A bit for each lane that votes `true`.
#[inline(always)]
pub fn ballot(vote: bool) -> u32 {
    // SAFETY: all lanes take part.
    unsafe { warp_vote_ballot(u32::MAX, vote) }
}

/// The `value` of lane `lane`.
#[inline(always)]
pub fn broadcast(value: u32, lane: u32) -> u32 {
    // SAFETY: all lanes take part.
    unsafe { warp_shuffle_idx(u32::MAX, value, lane, SIZE) }.0
}
