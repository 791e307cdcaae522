//! Shared memory now sets the pace, so it gets less to do: one exchange reads and clears two bins, and loads skip L1.
//! A thread also loads its part of the next record before it reads the table, so that shared memory is never idle.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicU64};

use cuda_std::cell::Cell;
use cuda_std::thread::{block_stride, stride_by_block};
use cuda_std::{address_space, kernel, thread};
use launchfit_device::unroll;
use launchfit_device::vector::Vector;

use super::{BINS, Record, VECTORS};

/// The threads that share a record, and so the best size for a block.
const TEAM: usize = 128;
const AHEAD: usize = VECTORS / TEAM;
const PAIRS: usize = BINS / 2;

#[address_space(shared)]
static TABLE: [AtomicU64; PAIRS + 1] = [const { AtomicU64::new(0) }; _];
#[address_space(shared)]
static TOP: AtomicU32 = AtomicU32::new(0);

#[kernel]
pub fn top_counts(records: &[Record], tops: &[Cell<u32>]) {
    let me = thread::thread_idx_x() as usize;
    let records = &records[..records.len().min(tops.len())];
    block_stride(PAIRS).for_each(|pair| TABLE[pair].store(0, Relaxed));
    if me == 0 {
        TOP.store(0, Relaxed);
    }
    thread::sync_threads();
    if (thread::block_dim_x() as usize) < TEAM {
        return without_a_team(records, tops);
    }
    let Some(first) = records.get(thread::block_idx_x() as usize).filter(|_| me < TEAM) else {
        return;
    };

    // SAFETY: the records are a kernel argument that nothing writes.
    let load = |record: &Record, k: usize| unsafe { record.vectors()[k * TEAM + me].load_once() };
    let mut ahead: [Vector<u32>; AHEAD] = core::array::from_fn(|k| load(first, k));
    // A 32-bit index saves registers, and 2^32 records would be 32 TiB.
    let mut r = thread::block_idx_x();
    let len = records.len().min(u32::MAX as usize) as u32;
    while r < len {
        unroll!(AHEAD, |k| count(ahead[k]));
        let result = &tops[r as usize];
        r += thread::grid_dim_x();
        if r < len {
            unroll!(AHEAD, |k| ahead[k] = load(&records[r as usize], k));
        }
        thread::sync_threads();
        let mut top = 0;
        unroll!(PAIRS.div_ceil(TEAM), |k| top = top.max(take_top(k * TEAM + me)));
        report(top, result);
    }
}

/// The same work in a block that is smaller than the team.
#[inline(always)]
fn without_a_team(records: &[Record], tops: &[Cell<u32>]) {
    for r in stride_by_block(records.len()) {
        block_stride(VECTORS).for_each(|i| count(records[r].vectors()[i]));
        thread::sync_threads();
        report(block_stride(PAIRS).map(take_top).fold(0, u32::max), &tops[r]);
    }
}

#[inline(always)]
fn count(symbols: Vector<u32>) {
    // SAFETY: two `u32` atomics make a `u64` one, and a barrier separates the uses of the two views.
    let bins: &[AtomicU32; BINS + 1] = unsafe { &*TABLE.as_ptr().cast() };
    super::each_bin(symbols, |bin| _ = bins[bin].fetch_add(1, Relaxed));
}

/// Clears two bins, and returns the larger of their counts.
#[inline(always)]
fn take_top(pair: usize) -> u32 {
    let counts = TABLE[..PAIRS].get(pair).map_or(0, |cell| cell.swap(0, Relaxed));
    (counts as u32).max((counts >> 32) as u32)
}

/// Stores the largest `top` of any thread.
#[inline(always)]
fn report(top: u32, result: &Cell<u32>) {
    TOP.fetch_max(top, Relaxed);
    thread::sync_threads();
    if thread::thread_idx_x() == 0 {
        result.set(TOP.swap(0, Relaxed));
    }
}
