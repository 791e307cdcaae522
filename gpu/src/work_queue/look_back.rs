//! How many hits the tiles before this one have, without a second pass: Merrill and Garland's decoupled look-back.
//!
//! A tile publishes its own count as soon as it has it, and later the total up to itself. The next tiles add up counts
//! until they meet a total. Like CUB, this relies on blocks starting in the order of their indices.
//!
//! A state's upper half says which of the two it holds, by a tag that grows with each launch. So nothing is ever cleared.

use core::sync::atomic::Ordering::Relaxed;

use cuda_std::atomic::mid::{atomic_load_64_device, atomic_store_64_device};
use cuda_std::cell::Cell;
use cuda_std::{thread, warp};

use super::{STATE_STRIDE, lanes};

pub struct LookBack<'a> {
    /// The last launch's tag, and then each tile's state.
    states: &'a [Cell<u64>],
    counted: u32,
    totalled: u32,
}

impl<'a> LookBack<'a> {
    #[inline(always)]
    pub fn new(states: &'a [Cell<u64>]) -> Self {
        let last = load(&states[0]) as u32;
        Self { states, counted: last.wrapping_add(1), totalled: last.wrapping_add(2) }
    }

    /// One thread calls this.
    #[inline(always)]
    pub fn publish_count(&self, count: u32) {
        self.publish(self.counted, count);
    }

    /// One whole warp calls this, after that.
    #[inline(always)]
    pub fn hits_before(&self, count: u32) -> u32 {
        let (mut before, mut end) = (0, thread::block_idx_x());
        loop {
            let tile = end.checked_sub(warp::lane_id() + 1);
            let state = tile.map_or(u64::from(self.totalled) << 32, |tile| load(self.state(tile)));
            let tag = (state >> 32) as u32;
            let totals = lanes::ballot(tag == self.totalled);
            // The lanes up to the nearest total, or all.
            let is_needed = totals & lanes::lanes_below() == 0;
            if lanes::ballot(is_needed && tag != self.counted && tag != self.totalled) != 0 {
                continue;
            }
            before += lanes::sum(if is_needed { state as u32 } else { 0 });
            if totals != 0 {
                break;
            }
            end -= lanes::SIZE;
        }
        if warp::lane_id() == 0 {
            self.publish(self.totalled, before + count);
            // Every other tile has published, and so has read the old tag.
            if thread::block_idx_x() + 1 == thread::grid_dim_x() {
                store(&self.states[0], self.totalled.into());
            }
        }
        before
    }

    #[inline(always)]
    fn publish(&self, tag: u32, hits: u32) {
        store(self.state(thread::block_idx_x()), u64::from(tag) << 32 | u64::from(hits));
    }

    #[inline(always)]
    fn state(&self, tile: u32) -> &Cell<u64> {
        &self.states[(tile as usize + 1) * STATE_STRIDE]
    }
}

#[inline(always)]
fn load(state: &Cell<u64>) -> u64 {
    // SAFETY: every access to a state is atomic.
    unsafe { atomic_load_64_device(state.as_ptr(), Relaxed) }
}

#[inline(always)]
fn store(state: &Cell<u64>, value: u64) {
    // SAFETY: as above.
    unsafe { atomic_store_64_device(state.as_ptr(), Relaxed, value) }
}
