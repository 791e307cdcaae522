//! The host allocates as many tables as fit in free memory, and no more than there are resident threads.
//! One thread works in each table. Too little memory now means fewer workers, not a refused launch.

use launchfit_device::prelude::*;

use super::{RECORD_LEN, TABLE_LEN};

#[kernel]
pub fn top_counts(records: &[[u32; RECORD_LEN]], tops: &[Cell<u32>], pool: &[[Cell<u32>; TABLE_LEN]]) {
    // Numbering across the blocks first spreads a few workers over all SMs.
    let worker = thread::thread_idx_x() as usize * thread::grid_dim_x() as usize + thread::block_idx_x() as usize;
    let Some(table) = pool.get(worker) else {
        return;
    };
    for r in thread::stride(worker, pool.len().min(thread::count_1d()), records.len().min(tops.len())) {
        tops[r].set(super::top_count(&records[r], table));
    }
}
