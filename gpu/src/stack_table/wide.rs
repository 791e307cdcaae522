//! A thread loads eight symbols at once.
//! Two bytes to a load kept far too few in flight to fill the memory bus.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use cuda_std::cell::Cell;
use cuda_std::thread::{block_stride, stride_by_block};
use cuda_std::{address_space, kernel, thread};

use super::{BINS, Record, VECTORS};

#[address_space(shared)]
static TABLE: [AtomicU32; BINS + 1] = [const { AtomicU32::new(0) }; _];
#[address_space(shared)]
static TOP: AtomicU32 = AtomicU32::new(0);

#[kernel]
pub fn top_counts(records: &[Record], tops: &[Cell<u32>]) {
    for r in stride_by_block(records.len().min(tops.len())) {
        for bin in block_stride(BINS) {
            TABLE[bin].store(0, Relaxed);
        }
        if thread::thread_idx_x() == 0 {
            TOP.store(0, Relaxed);
        }
        thread::sync_threads();

        for i in block_stride(VECTORS) {
            super::each_bin(records[r].vectors()[i], |bin| _ = TABLE[bin].fetch_add(1, Relaxed));
        }
        thread::sync_threads();

        TOP.fetch_max(block_stride(BINS).map(|bin| TABLE[bin].load(Relaxed)).fold(0, u32::max), Relaxed);
        thread::sync_threads();
        if thread::thread_idx_x() == 0 {
            tops[r].set(TOP.load(Relaxed));
        }
    }
}
