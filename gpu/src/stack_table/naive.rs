//! A thread takes a record and counts it in a local array: a 7,440-byte stack frame.
//! The driver reserves that for every thread that the GPU could hold, however few are launched.

use cuda_std::cell::Cell;
use cuda_std::kernel;
use cuda_std::thread::grid_stride_x;

use super::{BINS, Record};

#[kernel]
pub fn top_counts(records: &[Record], tops: &[Cell<u32>]) {
    for r in grid_stride_x(records.len().min(tops.len())) {
        let table = [const { Cell::new(0) }; BINS];
        tops[r].set(super::top_count(&records[r], &table));
    }
}
