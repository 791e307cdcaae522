//! A block counts 16 records at once, in tables that are interleaved so that each record has two banks of its own.
//! Only two lanes of a warp can now collide, where 32 random symbols took three or four passes.

use core::array::from_fn;

use launchfit_device::prelude::*;
use launchfit_device::vector::Vector;

use super::banks::{self, THREADS, Top};
use super::{GROUP, Record, alone, split};

/// A team of eight lanes loads one 128-byte line at a time.
const TEAM: usize = 8;

shared! {
    static TOPS: [Cell<u32>; GROUP];
}

/// Groups of 16 would leave most SMs idle on a short input, so a block takes as few records as the grid allows.
/// The bound on threads caps the registers at 64, which lets an SM hold two blocks of `THREADS`.
#[kernel(max_threads = 2 * THREADS, min_blocks = 1)]
pub fn top_counts(records: &[Record], tops: &[Cell<u32>]) {
    let len = records.len().min(tops.len());
    let (records, tops) = (&records[..len], &tops[..len]);
    let (block, blocks) = (thread::block_idx_x() as usize, thread::grid_dim_x() as usize);
    // The remainder tells the compiler the range of the index.
    let me = thread::thread_idx_x() as usize % THREADS;
    let has_own_block =
        (thread::block_dim_x() as usize == THREADS) & (thread::block_dim_y() * thread::block_dim_z() == 1);

    // With `&` and `|`, each condition is one branch.
    if has_own_block & (len <= blocks) & (block < len) {
        alone::top_count(&records[block], &tops[block], me, THREADS);
    } else if !has_own_block | (len <= 2 * blocks) {
        let (me, threads) = (thread::index_in_block() as usize, thread::block_size() as usize);
        thread::stride(block, blocks, len).for_each(|r| alone::top_count(&records[r], &tops[r], me, threads));
    } else if len <= 4 * blocks {
        split::top_counts::<4, { GROUP / 4 }>(records, tops, me);
    } else if len <= 8 * blocks {
        split::top_counts::<8, { GROUP / 8 }>(records, tops, me);
    } else {
        whole_groups(records, tops, me);
    }
}

/// Counts this block's groups of 16 records.
#[inline(always)]
fn whole_groups(records: &[Record], tops: &[Cell<u32>], me: usize) {
    let (len, table) = (records.len(), banks::vectors());
    let mut first = thread::block_idx_x() as usize * GROUP;
    if first >= len {
        return;
    }
    // Two rounds are always in flight while the two before them are counted.
    let load = |first: usize, round: usize| load_round(&records[first..len], me, round);
    let mut ahead = [load(first, 0), load(first, 1)];
    unroll!(banks::VECTORS.div_ceil(THREADS), |i| _ = table.get(i * THREADS + me).map(|it| it.set(Vector([0; 4]))));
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

        // A thread sees the same two records in every row.
        let mut mine = [Top::default(); 2];
        unroll!(banks::PAIRS.div_ceil(THREADS), |i| banks::take_pair(i * THREADS + me, &mut mine));
        unroll!(2, |k| {
            let top = mine[k].of_every(GROUP / 2);
            if me % 32 < GROUP / 2 {
                TOPS[me % (GROUP / 2) * 2 + k].fetch_max(top);
            }
        });
        thread::sync_threads();
        if me < GROUP && first + me < len {
            tops[first + me].set(TOPS[me].replace(0));
        }
        first = next;
    }
}

/// The `k`th of the four records that this thread's team works on.
///
/// ```text
/// lanes      0 to 7    8 to 15    16 to 23    24 to 31
/// records    0 to 3    4 to 7     8 to 11     12 to 15
/// ```
#[inline(always)]
fn team_record(me: usize, k: usize) -> usize {
    me % 32 / TEAM * 4 + k
}

/// A vector of each of the team's records. A warp's four rounds are neighbouring lines, so that each round of the block is
/// spread over the whole record: DRAM is slower when every block reads the same quarter.
///
/// ```text
/// line of the record    0  1  2  3    4  5  6  7    ...    60 61 62 63
/// warp                  0  0  0  0    1  1  1  1    ...    15 15 15 15
/// round                 0  1  2  3    0  1  2  3    ...    0  1  2  3
/// ```
#[inline(always)]
fn load_round(group: &[Record], me: usize, round: usize) -> [Vector<u32>; 4] {
    // A group that is not full repeats its last record, in tables that nobody reads.
    let last = (group.len() - 1).min(GROUP) as u32;
    from_fn(|k| {
        // SAFETY: `last` is in the group.
        let record = unsafe { group.get_unchecked((team_record(me, k) as u32).min(last) as usize) };
        let vector = &record.vectors()[me / 32 * (4 * TEAM) + round * TEAM + me % TEAM];
        // SAFETY: the records are a kernel argument that nothing writes.
        unsafe { vector.load_once() }
    })
}

/// Counts what `load_round` gave. Neighbouring lanes take the four records in different orders, and so use different banks.
///
/// ```text
/// lane % 4    0          1          2          3
/// order       0 1 2 3    1 0 3 2    2 3 0 1    3 2 1 0
/// ```
#[inline(always)]
fn count(mut vectors: [Vector<u32>; 4], me: usize) {
    let words = banks::words();
    // An index that depends on the lane would put `vectors` on the stack, so they are swapped into that order.
    for (low, high) in [(0, 1), (2, 3), (0, 2), (1, 3)] {
        let (pair, swaps) = ([vectors[low], vectors[high]], me & (high - low) != 0);
        let choose = |side: usize| Vector(from_fn(|i| if swaps { pair[1 - side][i] } else { pair[side][i] }));
        (vectors[low], vectors[high]) = (choose(0), choose(1));
    }
    unroll!(4, |k| for symbols in *vectors[k] {
        banks::count(words, team_record(me, k ^ (me % 4)), symbols);
    });
}
