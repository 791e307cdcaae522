//! The queue keeps the order of the indices, as CUB's does: a block's slots follow those of the blocks before it.
//! It publishes its count at once, and gathers its hits in shared memory before it needs theirs.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU16, AtomicU32};

use cuda_std::cell::Cell;
use cuda_std::{address_space, kernel, thread, warp};

use super::look_back::LookBack;
use super::{ORDERED_THREADS as THREADS, ORDERED_TILE as TILE, lanes, run};

#[address_space(shared)]
static WARP_HITS: [AtomicU32; THREADS as usize / 32] = [const { AtomicU32::new(0) }; _];
#[address_space(shared)]
static BLOCK_START: AtomicU32 = AtomicU32::new(0);
#[address_space(shared)]
static OFFSETS: [AtomicU16; TILE] = [const { AtomicU16::new(0) }; _];

// With more registers, an SM of an H100 would hold three blocks and not four.
#[kernel(max_registers = 32)]
pub fn enqueue(values: &[f32], threshold: f32, queue: &[Cell<u32>], hits: &Cell<u32>, states: &[Cell<u64>]) {
    assert!(thread::block_dim_x() == THREADS);
    let (me, start) = (thread::thread_idx_x() % THREADS, thread::block_idx_x() as usize * TILE);
    let (look_back, run_start) = (LookBack::new(states), me as usize / 32 * run::LEN);
    let mine = run::test(values.get(start + run_start..).unwrap_or_default(), threshold);
    let of_run = lanes::sum(mine.count_ones());
    if warp::lane_id() == 0 {
        WARP_HITS[me as usize / 32].store(of_run, Relaxed);
    }
    thread::sync_threads();

    let of_warp = WARP_HITS.get(warp::lane_id() as usize).map_or(0, |hits| hits.load(Relaxed));
    let up_to_warp = lanes::scan(of_warp, |a, b| a + b);
    let count = lanes::broadcast(up_to_warp, 31);
    if me == 0 {
        look_back.publish_count(count);
    }
    run::each_hit(mine, lanes::broadcast(up_to_warp - of_warp, me / 32), |slot, offset| {
        // SAFETY: the tile has no more hits than values.
        unsafe { OFFSETS.get_unchecked(slot as usize) }.store((run_start as u32 + offset) as u16, Relaxed);
    });
    if me < lanes::SIZE {
        let before = look_back.hits_before(count);
        if me == 0 {
            BLOCK_START.store(before, Relaxed);
        }
    }
    thread::sync_threads();

    let first = BLOCK_START.load(Relaxed);
    if me == 0 && thread::block_idx_x() + 1 == thread::grid_dim_x() {
        hits.set(first + count);
    }
    // Counting from the start of the first slot's line keeps the warps aligned.
    let room = queue.get(first as usize..).unwrap_or_default();
    let mut i = me.wrapping_sub(first % lanes::SIZE) % THREADS;
    while i < room.len().min(count as usize).min(TILE) as u32 {
        room[i as usize].set(start as u32 + u32::from(OFFSETS[i as usize].load(Relaxed)));
        i += THREADS;
    }
}
