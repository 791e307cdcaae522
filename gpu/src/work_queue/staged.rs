//! The block gathers its hits in shared memory while its atomic is under way, then copies them out together.
//! Each warp's store now covers one whole 128-byte line of the queue, wherever the block's slots begin.

use core::cell::Cell;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU16, AtomicU32};

use cuda_std::{address_space, kernel, thread, warp};

use super::{VALUES_PER_THREAD, lanes, tile};

const LARGEST_TILE: usize = 1024 * VALUES_PER_THREAD;

#[address_space(shared)]
static BLOCK_HITS: AtomicU32 = AtomicU32::new(0);
#[address_space(shared)]
static BLOCK_START: AtomicU32 = AtomicU32::new(0);
#[address_space(shared)]
static OFFSETS: [AtomicU16; LARGEST_TILE] = [const { AtomicU16::new(0) }; _];

#[kernel]
pub fn enqueue(values: &[f32], threshold: f32, queue: &[Cell<u32>], hits: &Cell<u32>) {
    let first_thread = thread::thread_idx_x() == 0;
    let mut mine = tile::test(values, threshold);
    if first_thread {
        BLOCK_HITS.store(0, Relaxed);
    }
    thread::sync_threads();

    // Warps claim their parts of the block's slots in shared memory, then the block claims those in the queue.
    let up_to_me = lanes::scan(mine.count_ones(), |a, b| a + b);
    let claimed = if warp::lane_id() == lanes::last_lane() { BLOCK_HITS.fetch_add(up_to_me, Relaxed) } else { 0 };
    let warp_start = lanes::broadcast(claimed, lanes::last_lane());
    thread::sync_threads();
    let count = BLOCK_HITS.load(Relaxed);
    let first = if first_thread { super::claim(hits, count) } else { 0 };
    let mut next = warp_start + up_to_me - mine.count_ones();
    while mine != 0 {
        OFFSETS[next as usize % LARGEST_TILE].store(tile::offset(mine.trailing_zeros()) as u16, Relaxed);
        mine &= mine - 1;
        next += 1;
    }
    if first_thread {
        BLOCK_START.store(first, Relaxed);
    }
    thread::sync_threads();

    // Counting from the start of the first slot's line keeps the warps aligned.
    let first = BLOCK_START.load(Relaxed);
    let room = queue.get(first as usize..).unwrap_or_default();
    let (count, skipped) = (room.len().min(count as usize) as u32, first % lanes::SIZE);
    let mut at = thread::thread_idx_x();
    while at < skipped + count {
        let i = at.wrapping_sub(skipped) as usize;
        if let Some(slot) = room.get(i).filter(|_| at >= skipped) {
            slot.set(tile::start() as u32 + u32::from(OFFSETS[i % LARGEST_TILE].load(Relaxed)));
        }
        at += thread::block_dim_x();
    }
}
