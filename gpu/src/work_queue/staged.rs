//! The block gathers its hits in shared memory while its atomic is under way, then copies them out together.
//! Each warp's store now covers one whole 128-byte line of the queue, wherever the block's slots begin.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU16, AtomicU32};

use cuda_std::cell::Cell;
use cuda_std::{address_space, kernel, thread, warp};
use launchfit_device::unroll;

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
    if first_thread {
        BLOCK_HITS.store(0, Relaxed);
    }
    thread::sync_threads();
    let mine = tile::test(values, threshold);

    // Warps claim their parts of the block's slots in shared memory, then the block claims those in the queue.
    let up_to_me = lanes::scan(mine.count_ones(), |a, b| a + b);
    let claimed = if warp::lane_id() == lanes::last_lane() { BLOCK_HITS.fetch_add(up_to_me, Relaxed) } else { 0 };
    let warp_start = lanes::broadcast(claimed, lanes::last_lane());
    thread::sync_threads();
    let count = BLOCK_HITS.load(Relaxed);
    let first = if first_thread { super::claim(hits, count) } else { 0 };
    let mut next = warp_start + up_to_me - mine.count_ones();
    unroll!(VALUES_PER_THREAD, |bit| if mine >> bit & 1 == 1 {
        // SAFETY: a block has no more hits than values.
        unsafe { OFFSETS.get_unchecked(next as usize) }.store(tile::offset(bit as u32) as u16, Relaxed);
        next += 1;
    });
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
        unroll!(4, |_| {
            let i = at.wrapping_sub(skipped);
            if i < count {
                // SAFETY: `count` is within both.
                let (slot, offset) = unsafe { (room.get_unchecked(i as usize), OFFSETS.get_unchecked(i as usize)) };
                slot.set(tile::start() as u32 + u32::from(offset.load(Relaxed)));
            }
            at += thread::block_dim_x();
        });
    }
}
