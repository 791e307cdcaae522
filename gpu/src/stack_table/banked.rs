//! A block counts 16 records at once, in tables that are interleaved so that each record has two banks of its own.
//! Only two lanes of a warp can now collide, where 32 random symbols took three or four passes.

use core::array::from_fn;

use launchfit_device::prelude::*;
use launchfit_device::vector::Vector;

use super::{BINS, GROUP, Record};

const THREADS: usize = 512;
/// A row of the table has two bins of each record, in 16 bits each. The last row is the spare bin's.
const ROWS: usize = BINS / 2 + 1;

shared! {
    static TOPS: [Cell<u32>; GROUP];
}

#[kernel(max_threads = THREADS, min_blocks = 2)]
pub fn top_counts(records: &[Record], tops: &[Cell<u32>]) {
    assert!(thread::block_dim_x() as usize == THREADS);
    let (me, len) = (thread::thread_idx_x() as usize % THREADS, records.len().min(tops.len()));
    let table = &shared::dynamic::<Vector<u32>>()[..ROWS * GROUP / 4];
    let mut first = thread::block_idx_x() as usize * GROUP;
    if first >= len {
        return;
    }
    // Eight lanes load a line of each of four records. A record is four rounds, and two are always on their way.
    let load = |first: usize, round: usize| {
        let record = |k: usize| &records[(first + me % 32 / 8 * 4 + k).min(len - 1)];
        // SAFETY: the records are a kernel argument that nothing writes.
        from_fn(|k| unsafe { record(k).vectors()[round * 128 + me / 32 * 8 + me % 8].load_once() })
    };
    let mut ahead = [load(first, 0), load(first, 1)];
    unroll!(8, |i| _ = table.get(i * THREADS + me).map(|counts| counts.set(Vector([0; 4]))));
    TOPS.get(me).inspect(|top| top.set(0));
    thread::sync_threads();

    while first < len {
        let next = first + thread::grid_dim_x() as usize * GROUP;
        unroll!(4, |round| {
            count(ahead[round % 2], me);
            if round < 2 || next < len {
                ahead[round % 2] = if round < 2 { load(first, round + 2) } else { load(next, round - 2) };
            }
        });
        thread::sync_threads();

        // A thread sees the same four records in every row, and so does each fourth lane.
        let mut best = [0; 4];
        unroll!(8, |i| if let Some(counts) = table[..BINS / 2 * GROUP / 4].get(i * THREADS + me) {
            let counts = counts.replace(Vector([0; 4]));
            unroll!(4, |k| best[k] = counts[k].max(counts[k] << 16).max(best[k]));
        });
        unroll!(4, |k| {
            let best = [4, 8, 16].into_iter().fold(best[k], |best, lane| best.max(warp::shuffle_xor(best, lane)));
            if me % 32 < 4 {
                TOPS[me % 4 * 4 + k].fetch_max(best >> 16);
            }
        });
        thread::sync_threads();
        if me < GROUP && first + me < len {
            tops[first + me].set(TOPS[me].replace(0));
        }
        first = next;
    }
}

/// Counts a vector of each of four records. Neighbouring lanes take them in different orders, and so use different banks.
#[inline(always)]
fn count(mut vectors: [Vector<u32>; 4], me: usize) {
    let table = &shared::dynamic::<u32>()[..ROWS * GROUP];
    for (low, high) in [(0, 1), (2, 3), (0, 2), (1, 3)] {
        let (pair, swaps) = ([vectors[low], vectors[high]], me & (high - low) != 0);
        let choose = |side: usize| Vector(from_fn(|i| if swaps { pair[1 - side][i] } else { pair[side][i] }));
        (vectors[low], vectors[high]) = (choose(0), choose(1));
    }
    unroll!(4, |k| {
        let record = me % 32 / 8 * 4 + (k ^ (me % 4));
        super::each_bin(vectors[k], |bin| _ = table[bin / 2 * GROUP + record].fetch_add((bin % 2) as u32 * 0xFFFF + 1));
    });
}
