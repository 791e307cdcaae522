//! Operations across all the threads of a block. Each holds a barrier, so every thread of the block must reach the call.

use core::cell::Cell;
use core::ops::Add;

use crate::{Pod, shared, target, thread, warp};

/// The slot of a reduction's result, after one for each warp.
const RESULT: u32 = 32;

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
/// The order is fixed for a size of block, so floats give the same bits every time. `T` is at most 64 bytes.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn reduce<T: Pod>(value: T, combine: impl Fn(T, T) -> T) -> T {
    let lane = warp::lane_id();
    let of_warp = warp::reduce(value, &combine);
    if lane == 0 {
        slot(thread::index_in_block() / warp::SIZE).set(of_warp);
    }
    thread::sync_threads();
    // The first warp is whole if there is a second, so it has a lane for each.
    if thread::index_in_block() < warp::SIZE {
        let last = (thread::block_size() - 1) / warp::SIZE;
        let total = warp::reduce_to_first(slot(lane).get(), last, &combine);
        if lane == 0 {
            slot(RESULT).set(total);
        }
    }
    thread::sync_threads();
    // A next call writes this only after its first barrier, which every thread reaches after it has read it.
    slot(RESULT).get()
}

/// The sum of all the block's values. See [`reduce`].
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn sum<T: Pod + Add<Output = T>>(value: T) -> T {
    reduce(value, T::add)
}

/// A static cannot be generic, so there are a few sizes, and only those that are used stay in the module.
#[inline(always)]
fn slot<T: Pod>(index: u32) -> &'static Cell<T> {
    const { assert!(size_of::<T>() <= 64, "a block reduces values of up to 64 bytes") };
    macro_rules! of_size {
        ($($bytes:literal $name:ident)*) => {$(
            if const { size_of::<T>() <= $bytes } {
                #[repr(C, align($bytes))]
                #[derive(Clone, Copy)]
                struct $name([u8; $bytes]);
                // SAFETY: it is bytes, with no padding.
                unsafe impl bytemuck::Zeroable for $name {}
                // SAFETY: as above.
                unsafe impl Pod for $name {}
                shared!(static SLOTS: [Cell<$name>; RESULT as usize + 1];);
                // SAFETY: a slot is as large as a `T`, and so as aligned, and any bytes make a `T`.
                return unsafe { &*(&raw const SLOTS[index as usize]).cast() };
            }
        )*};
    }
    of_size!(4 Four 8 Eight 16 Sixteen 64 SixtyFour);
    unreachable!()
}
