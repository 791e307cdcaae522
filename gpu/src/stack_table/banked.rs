//! A block counts 16 records at once, in tables that are interleaved so that each record has two banks of its own.
//! Only two lanes of a warp can now collide, where 32 random symbols took three or four passes.

use core::array::from_fn;

use launchfit_device::prelude::*;
use launchfit_device::vector::Vector;

use super::{BINS, GROUP, Record};

const THREADS: usize = 512;
/// A row of the table has a word for each record and two bins. Negated, it has their total in its lower half, and the even
/// bin's count above. The last row is for symbols past the table.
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
    // Eight lanes load a line of each of four records. A warp's four rounds are neighbouring lines, so that each round
    // is spread over the whole record: DRAM is slower when every block reads the same quarter.
    let load = |first: usize, round: usize| {
        let (group, last) = (&records[first..len], (len - first - 1).min(GROUP) as u32);
        let record = |k: usize| ((me % 32 / 8 * 4 + k) as u32).min(last) as usize;
        // SAFETY: `last` is in the group, and the records are a kernel argument that nothing writes.
        from_fn(|k| unsafe { group.get_unchecked(record(k)).vectors()[me / 32 * 32 + round * 8 + me % 8].load_once() })
    };
    let mut ahead = [load(first, 0), load(first, 1)];
    unroll!(8, |i| _ = table.get(i * THREADS + me).map(|counts| counts.set(Vector([0; 4]))));
    TOPS.get(me).inspect(|top| top.set(0));
    thread::sync_threads();

    while first < len {
        let next = first + thread::grid_dim_x() as usize * GROUP;
        unroll!(2, |round| count(ahead[round], me));
        ahead = [load(first, 2), load(first, 3)];
        unroll!(2, |round| count(ahead[round], me));
        if next < len {
            ahead = [load(next, 0), load(next, 1)];
        }
        thread::sync_threads();

        // One exchange reads and clears. A thread sees the same two records in every row, and so does each eighth lane.
        let mut best = [0; 2];
        unroll!(15, |i| if let Some(words) = shared::dynamic::<u64>()[..BINS / 2 * GROUP / 2].get(i * THREADS + me) {
            let words = words.exchange(0);
            let counts = [words as u32, (words >> 32) as u32].map(u32::wrapping_neg);
            // The product has the odd bin's count in its upper half.
            unroll!(2, |k| best[k] = counts[k].max((counts[k] + 1).wrapping_mul(0xFFFF)).max(best[k]));
        });
        unroll!(2, |k| {
            let best = [8, 16].into_iter().fold(best[k], |best, lane| best.max(warp::shuffle_xor(best, lane)));
            if me % 32 < 8 {
                TOPS[me % 8 * 2 + k].fetch_max(best >> 16);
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
        for pair in *vectors[k] {
            // Integer instructions would set the pace. One makes -1 of an odd symbol, and -0x1_0001 of an even one.
            let (low, high) = ((pair & 0xFFFE).min(BINS as u32), (pair >> 17).min(BINS as u32 / 2));
            table[low as usize * (GROUP / 2) + record].fetch_add(pair << 16 | !0x1_0000);
            table[high as usize * GROUP + record].fetch_add(pair | !0x1_0000);
        }
    });
}
