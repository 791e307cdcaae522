//! How a warp passes unfinished sums to the same warp of the next cluster, through global memory.

use core::array::from_fn;

use launchfit_device::atomic::fence;
use launchfit_device::hopper::Sums;
use launchfit_device::prelude::*;
use launchfit_device::vector::Vector;

/// The launch gives one for each of the 8 warps that multiply in each block. They start as zeros, and can then be used again.
#[repr(C)]
pub struct Parcel {
    /// A column for each lane, so that a warp's accesses are side by side.
    sums: [[Cell<Vector<f32>>; 32]; 32],
    is_sent: [Cell<u32>; 32],
}

impl Parcel {
    /// Where its flags start, in bytes. A launch leaves them all 0.
    pub const FLAGS_AT: usize = core::mem::offset_of!(Self, is_sent);

    /// Stores this thread's sums.
    #[inline(always)]
    pub fn send(&self, sums: Sums) {
        let (sums, lane) = (sums.finish(), warp::lane_id() as usize);
        unroll!(32, |i| self.sums[i][lane].set(Vector(from_fn(|j| sums[4 * i + j]))));
        fence();
        self.is_sent[lane].exchange(1);
    }

    /// Waits for them. The sender is an earlier block, which the GPU has therefore started.
    #[inline(always)]
    pub fn receive(&self) -> Sums {
        let (mut sums, lane) = ([0.0; 128], warp::lane_id() as usize);
        while self.is_sent[lane].exchange(0) == 0 {}
        fence();
        warp::sync_warp();
        unroll!(32, |i| sums[4 * i..][..4].copy_from_slice(&self.sums[i][lane].get().0));
        Sums::resume(sums)
    }
}
