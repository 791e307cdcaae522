//! How a warp passes unfinished sums to the same warp of the next cluster, through global memory.

use core::array::from_fn;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use cuda_std::atomic::mid::{atomic_load_32_device, atomic_store_32_device};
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
    /// Stores this thread's sums.
    #[inline(always)]
    pub fn send(&self, sums: Sums) {
        let (sums, lane) = (sums.finish(), warp::lane_id() as usize);
        unroll!(32, |i| self.sums[i][lane].set(Vector(from_fn(|j| sums[4 * i + j]))));
        // SAFETY: every access to the flag is atomic.
        unsafe { atomic_store_32_device(self.is_sent[lane].as_ptr(), Release, 1) };
    }

    /// Waits for them. The sender is an earlier block, which the GPU has therefore started.
    #[inline(always)]
    pub fn receive(&self) -> Sums {
        let (mut sums, lane) = ([0.0; 128], warp::lane_id() as usize);
        // SAFETY: every access to the flag is atomic.
        unsafe {
            while atomic_load_32_device(self.is_sent[lane].as_ptr(), Acquire) == 0 {}
            atomic_store_32_device(self.is_sent[lane].as_ptr(), Relaxed, 0);
        }
        warp::sync_warp();
        unroll!(32, |i| sums[4 * i..][..4].copy_from_slice(&self.sums[i][lane].get().0));
        Sums::resume(sums)
    }
}
