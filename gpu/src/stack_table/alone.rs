//! How `banked` counts one record in a block. A plain table has an eighth as much to clear and to read as the banked one,
//! which saves more than its collisions cost.

use launchfit_device::prelude::*;
use launchfit_device::thread::stride;
use launchfit_device::vector::Vector;

use super::{BINS, Record, VECTORS, banks, each_bin};

shared! {
    static TOP: Cell<u32>;
}

/// Counts `record` with any number of `threads`. Where that is the constant 512, each loop has one turn and folds away.
#[inline(always)]
pub fn top_count(record: &Record, result: &Cell<u32>, me: usize, threads: usize) {
    // SAFETY: the records are a kernel argument that nothing writes.
    let load = |i: usize| unsafe { record.vectors()[i].load_once() };
    let first = load(me % VECTORS);
    // The size of shared memory is asserted only after the barrier, by `words`. ptxas moves nothing across that branch,
    // so the table is cleared while the load is in flight.
    let vectors = shared::dynamic::<Vector<u32>>();
    // Clearing as many vectors as a record has is one store for each thread, and covers the table.
    const { assert!(4 * VECTORS > BINS) };
    for i in stride(me, threads, VECTORS) {
        if i < vectors.len() {
            vectors[i].set(Vector([0; 4]));
        }
    }
    if me == 0 {
        TOP.set(0);
    }
    thread::sync_threads();

    let table = banks::words();
    for i in stride(me, threads, VECTORS) {
        each_bin(if i == me { first } else { load(i) }, |bin| _ = table[bin].fetch_add(1));
    }
    thread::sync_threads();

    let mut top = 0;
    for i in stride(me, threads, BINS / 4) {
        top = table[4 * i..][..4].iter().map(Cell::get).fold(top, u32::max);
    }
    TOP.fetch_max(top);
    thread::sync_threads();
    if me == 0 {
        result.set(TOP.get());
    }
}
