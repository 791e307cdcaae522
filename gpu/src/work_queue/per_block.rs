//! A thread tests 16 values from 16-byte loads and keeps one bit for each; a block claims its slots with one atomic.
//! Atomics on one address take turns, so making a few hundred times fewer is what lets memory set the pace.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use cuda_std::cell::Cell;
use cuda_std::{address_space, kernel, thread, warp};
use launchfit_device::unroll;

use super::{VALUES_PER_THREAD, lanes, tile};

#[address_space(shared)]
static BLOCK_HITS: AtomicU32 = AtomicU32::new(0);
#[address_space(shared)]
static BLOCK_START: AtomicU32 = AtomicU32::new(0);

#[kernel]
pub fn enqueue(values: &[f32], threshold: f32, queue: &[Cell<u32>], hits: &Cell<u32>) {
    let first_thread = thread::thread_idx_x() == 0;
    let mine = tile::test(values, threshold);
    if first_thread {
        BLOCK_HITS.store(0, Relaxed);
    }
    thread::sync_threads();

    // Warps claim their parts of the block's slots in shared memory, then the block claims those in the queue.
    let up_to_me = lanes::scan(mine.count_ones(), |a, b| a + b);
    let claimed = if warp::lane_id() == lanes::last_lane() { BLOCK_HITS.fetch_add(up_to_me, Relaxed) } else { 0 };
    let warp_start = lanes::broadcast(claimed, lanes::last_lane());
    thread::sync_threads();
    if first_thread {
        BLOCK_START.store(super::claim(hits, BLOCK_HITS.load(Relaxed)), Relaxed);
    }
    thread::sync_threads();

    // Going bit by bit gives neighbouring lanes neighbouring slots, so the stores coalesce.
    let mut next = BLOCK_START.load(Relaxed) + warp_start;
    unroll!(VALUES_PER_THREAD, |bit| {
        let hit = mine >> bit & 1 == 1;
        let votes = lanes::ballot(hit);
        let slot = (next + (votes & lanes::lanes_below()).count_ones()) as usize;
        if hit && slot < queue.len() {
            queue[slot].set(tile::start() as u32 + tile::offset(bit as u32));
        }
        next += votes.count_ones();
    });
}
