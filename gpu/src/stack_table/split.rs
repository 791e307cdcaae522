//! How `banked` counts four or eight records in a block. Each record is split among several of the 16 tables, so that still
//! only two lanes can collide, and its tables are added up when they are read. With four records:
//!
//! ```text
//! lanes     0 to 7    8 to 15    16 to 23    24 to 31
//! record    0         1          2           3
//! tables    0 to 3    4 to 7     8 to 11     12 to 15
//! ```

use core::array::from_fn;

use launchfit_device::prelude::*;
use launchfit_device::vector::Vector;

use super::banks::{self, BIN_WORDS, THREADS, Top};
use super::{GROUP, Record};

shared! {
    static TOPS: [Cell<u32>; GROUP / 2];
}

/// Counts this block's `RECORDS` records, each in `TABLES` tables.
#[inline(always)]
pub fn top_counts<const RECORDS: usize, const TABLES: usize>(records: &[Record], tops: &[Cell<u32>], me: usize) {
    const { assert!(RECORDS * TABLES == GROUP) };
    let (first, lane, team) = (thread::block_idx_x() as usize * RECORDS, me % 32, 2 * TABLES);
    if first >= records.len() {
        return;
    }
    // A group that is not full repeats its last record, in tables whose top is not stored.
    let last = (records.len() - first - 1).min(RECORDS - 1);
    let record = &records[first + last.min(lane / team)];
    // SAFETY: the records are a kernel argument that nothing writes.
    let load = |k: usize| unsafe { record.vectors()[me / 32 * 32 + k * team + lane % team].load_once() };
    let vectors: [_; RECORDS] = from_fn(load);
    // If this loop were unrolled, ptxas would mix it with the counting, and so make it wait for the loads.
    for i in thread::stride(me, THREADS, banks::VECTORS) {
        no_unroll!();
        banks::vectors()[i].set(Vector([0; 4]));
    }
    if me < RECORDS {
        TOPS[me].set(0);
    }
    thread::sync_threads();

    let words = banks::words();
    unroll!(RECORDS, |k| for symbols in *vectors[k] {
        banks::count(words, lane / 2, symbols);
    });
    thread::sync_threads();

    // A record's tables are neighbours in a row, and a thread sees the same record in every row.
    let (parts, mut top) = (words[..BIN_WORDS].as_chunks::<TABLES>().0, Top::default());
    unroll!(banks::PAIRS.div_ceil(THREADS), |i| if i * THREADS + me < parts.len() {
        top = top.with(parts[i * THREADS + me].iter().map(Cell::get).fold(0, u32::wrapping_add));
    });
    let top = top.of_every(RECORDS);
    if lane < RECORDS {
        TOPS[lane].fetch_max(top);
    }
    thread::sync_threads();
    if me <= last {
        tops[first + me].set(TOPS[me].get());
    }
}
