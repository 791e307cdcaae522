//! Operations across all the threads of a block. Each holds a barrier, so every thread of the block must reach the call.

use core::cell::Cell;
use core::ops::Add;

use crate::{Pod, shared, target, thread, warp};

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

/// Combines the values of all the block's threads, and gives each the result. `combine` is associative and commutative.
/// The order is fixed for a size of block, so floats give the same bits every time. It takes shared memory
/// for 33 values.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn reduce<T: Pod>(value: T, combine: impl Fn(T, T) -> T) -> T {
    let (slots, lane) = (slots::<T>(), warp::lane_id());
    let of_warp = warp::reduce(value, &combine);
    if lane == 0 {
        slots[(thread::index_in_block() / warp::SIZE) as usize].set(of_warp);
    }
    thread::sync_threads();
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
