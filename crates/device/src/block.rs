//! Operations across all the threads of a block. Each holds a barrier, so every running thread must reach the call.

use core::ops::Add;

use crate::cell::Cell;
use crate::{Pod, no_unroll, shared, target, thread, warp};

/// The slot of a reduction's result, after one for each warp.
const RESULT: usize = 32;

/// A barrier that also counts the threads that vote `true`: `__syncthreads_count`.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn count(vote: bool) -> u32 {
    target::barrier_count(0, vote)
}

/// A barrier that also tells whether some thread votes `true`.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn any(vote: bool) -> bool {
    count(vote) != 0
}

/// A barrier that also tells whether every thread votes `true`.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn all(vote: bool) -> bool {
    count(!vote) == 0
}

/// Combines the values of all the block's running threads, and gives each the result. `combine` is associative and
/// commutative. The order is fixed for a set of threads, so floats give the same bits every time. It takes shared memory
/// for 33 values.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn reduce<T: Pod>(value: T, combine: impl Fn(T, T) -> T) -> T {
    let (slots, lane, running) = (slots::<T>(), warp::lane_id(), warp::ballot(true));
    let (of_warp, own_warp) = (warp::reduce_among(running, value, &combine), thread::index_in_block() / warp::SIZE);
    if running & warp::lanes_below() == 0 {
        slots[own_warp as usize].set(of_warp);
    }
    if count(true) != thread::block_size() {
        return combine_after_returns(slots, own_warp, warp::SIZE, &combine).unwrap_or(of_warp);
    }
    // The first warp is whole if there is a second, so it has a lane for each.
    if thread::index_in_block() < warp::SIZE {
        let last = (thread::block_size() - 1) / warp::SIZE;
        let total = warp::reduce_to_first(slots[lane as usize].get(), last, &combine);
        if lane == 0 {
            slots[RESULT].set(total);
        }
    }
    thread::sync_threads();
    // A next call writes this only after its first barrier, which every thread reaches after it has read it.
    slots[RESULT].get()
}

/// Combines the values of this thread and of all the running threads before it, in the order of [`thread::index_in_block`].
/// `combine` is associative, and gets the earlier value first. The last running thread gets the result for the whole block.
/// It takes shared memory for 32 values beside those of [`reduce`].
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn scan<T: Pod>(value: T, combine: impl Fn(T, T) -> T) -> T {
    let (slots, lane, running) = (slots::<T>(), warp::lane_id(), warp::ballot(true));
    let (in_warp, own_warp) = (warp::scan_among(running, value, &combine), thread::index_in_block() / warp::SIZE);
    if running >> lane == 1 {
        slots[own_warp as usize].set(in_warp);
    }
    let before = if count(true) != thread::block_size() {
        combine_after_returns(slots, own_warp, own_warp, &combine)
    } else {
        let up_to_warp = scanned_slots::<T>();
        if own_warp == 0 {
            let last = (thread::block_size() - 1) / warp::SIZE;
            up_to_warp[lane as usize].set(warp::scan_up_to(slots[lane as usize].get(), last, &combine));
        }
        thread::sync_threads();
        // A next call writes these only after its first barrier.
        own_warp.checked_sub(1).map(|previous| up_to_warp[previous as usize].get())
    };
    before.map_or(in_warp, |before| combine(before, in_warp))
}

/// Combines the slots of the warps below `end` that still have a thread. A barrier for each warp finds out whether it has.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
fn combine_after_returns<T: Pod>(
    slots: &[Cell<T>],
    own_warp: u32,
    end: u32,
    combine: &impl Fn(T, T) -> T,
) -> Option<T> {
    let mut total = None;
    for (warp, slot) in (0..thread::block_size().div_ceil(warp::SIZE)).zip(slots) {
        no_unroll!();
        if any(warp == own_warp) && warp < end {
            total = Some(total.map_or(slot.get(), |so_far| combine(so_far, slot.get())));
        }
    }
    // A next call may write the slots at once.
    thread::sync_threads();
    total
}

/// The sum of all the block's values. See [`reduce`].
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn sum<T: Pod + Add<Output = T>>(value: T) -> T {
    reduce(value, T::add)
}

/// Apart from [`reduce`], so that all its uses for one type share them.
#[inline(always)]
fn slots<T: Pod>() -> &'static [Cell<T>; RESULT + 1] {
    shared!([Cell<T>; RESULT + 1])
}

/// The same for [`scan`].
#[inline(always)]
fn scanned_slots<T: Pod>() -> &'static [Cell<T>; warp::SIZE as usize] {
    shared!([Cell<T>; warp::SIZE as usize])
}
