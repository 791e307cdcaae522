//! A block takes a record, and its threads count it together in one table in shared memory.
//! There is no stack left to reserve, and the loads coalesce.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use cuda_std::cell::Cell;
use cuda_std::thread::{block_stride, stride_by_block};
use cuda_std::{address_space, kernel, thread};

use super::{BINS, RECORD_LEN, Record};

#[address_space(shared)]
static TABLE: [AtomicU32; BINS] = [const { AtomicU32::new(0) }; _];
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

        for i in block_stride(RECORD_LEN) {
            if let Some(bin) = TABLE.get(usize::from(records[r].0[i])) {
                bin.fetch_add(1, Relaxed);
            }
        }
        thread::sync_threads();

        TOP.fetch_max(block_stride(BINS).map(|bin| TABLE[bin].load(Relaxed)).fold(0, u32::max), Relaxed);
        thread::sync_threads();
        if thread::thread_idx_x() == 0 {
            tops[r].set(TOP.load(Relaxed));
        }
    }
}
