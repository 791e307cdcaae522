//! Operations across the lanes of a warp.
//!
//! # Safety
//!
//! A `mask` has a bit for each lane that takes part. The calling lane is among them, and each of them that is still running
//! makes the same call with the same mask.

#![allow(clippy::missing_safety_doc, reason = "the module says it once")]

use launchfit_device::__private::{exchange, source};
use launchfit_device::Pod;
pub use launchfit_device::warp::lane_id;
use launchfit_device::warp::{Lanes, SIZE};

/// Waits for these lanes, and makes their writes visible to each other.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub unsafe fn sync_warp(mask: u32) {
    Lanes::from_mask(mask).sync();
}

/// The lanes that happen to run this call together.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn activemask() -> u32 {
    Lanes::active().mask()
}

/// Whether every lane's `predicate` holds.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub unsafe fn warp_vote_all(mask: u32, predicate: bool) -> bool {
    Lanes::from_mask(mask).all(predicate)
}

/// Whether some lane's `predicate` holds.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub unsafe fn warp_vote_any(mask: u32, predicate: bool) -> bool {
    Lanes::from_mask(mask).any(predicate)
}

/// A bit for each lane whose `predicate` holds.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub unsafe fn warp_vote_ballot(mask: u32, predicate: bool) -> u32 {
    Lanes::from_mask(mask).ballot(predicate)
}

/// Which lane a shuffle reads.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum WarpShuffleMode {
    /// The one with this number.
    Idx,
    /// The one this far below.
    Up,
    /// The one this far above.
    Down,
    /// The one whose number differs in these bits.
    Xor,
}

/// A number that lanes can exchange.
pub trait WarpShuffleValue: Sized {
    /// Reads another lane's `value`, within groups of `width` lanes, and says whether that lane is in the group. If it is not,
    /// the result is this lane's own. It panics unless `width` is a power of two up to 32.
    unsafe fn shuffle(mode: WarpShuffleMode, mask: u32, value: Self, b: u32, width: u32) -> (Self, bool);
}

#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
fn shuffle<T: Pod>(mode: WarpShuffleMode, mask: u32, value: T, b: u32, width: u32) -> (T, bool) {
    assert!(width.is_power_of_two() && width <= SIZE, "a shuffle's width is a power of two up to 32");
    let (lane, last, b) = (lane_id(), width - 1, b % SIZE);
    match mode {
        WarpShuffleMode::Idx => (exchange::<T, { source::LANE }>(mask, value, b, width), true),
        WarpShuffleMode::Up => (exchange::<T, { source::BELOW }>(mask, value, b, width), lane & last >= b),
        WarpShuffleMode::Down => (exchange::<T, { source::ABOVE }>(mask, value, b, width), (lane & last) + b <= last),
        WarpShuffleMode::Xor => (exchange::<T, { source::XOR }>(mask, value, b, width), lane ^ b <= lane | last),
    }
}

macro_rules! shuffle_values {
    ($($number:ty),*) => {$(
        impl WarpShuffleValue for $number {
            #[inline(always)]
            #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
            unsafe fn shuffle(mode: WarpShuffleMode, mask: u32, value: Self, b: u32, width: u32) -> (Self, bool) {
                shuffle(mode, mask, value, b, width)
            }
        }
    )*};
}

shuffle_values!(u8, u16, u32, u64, u128, i8, i16, i32, i64, i128, f32, f64);
#[cfg(feature = "half")]
shuffle_values!(half::f16, half::bf16);

macro_rules! shuffles {
    ($($(#[$doc:meta])* $name:ident($which:ident) = $mode:ident;)*) => {$(
        $(#[$doc])*
        /// See [`WarpShuffleValue::shuffle`].
        #[inline(always)]
        #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
        pub unsafe fn $name<T: WarpShuffleValue>(mask: u32, value: T, $which: u32, width: u32) -> (T, bool) {
            // SAFETY: the caller makes the same promises.
            unsafe { T::shuffle(WarpShuffleMode::$mode, mask, value, $which, width) }
        }
    )*};
}

shuffles! {
    /** The `value` of lane `idx`. */ warp_shuffle_idx(idx) = Idx;
    /** The `value` of the lane `delta` below. */ warp_shuffle_up(delta) = Up;
    /** The `value` of the lane `delta` above. */ warp_shuffle_down(delta) = Down;
    /** The `value` of lane `lane_id() ^ lane_mask`. */ warp_shuffle_xor(lane_mask) = Xor;
}

/// A number that lanes can compare, by its bits.
pub trait WarpMatchValue: Sized {
    /// See [`warp_match_any`].
    unsafe fn match_any(mask: u32, value: Self) -> u32;
    /// See [`warp_match_all`].
    unsafe fn match_all(mask: u32, value: Self) -> Option<u32>;
}

macro_rules! match_values {
    ($($number:ty as $bits:ty),*) => {$(
        impl WarpMatchValue for $number {
            #[inline(always)]
            #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
            unsafe fn match_any(mask: u32, value: Self) -> u32 {
                Lanes::from_mask(mask).matching(<$bits>::from_ne_bytes(value.to_ne_bytes()).into()).mask()
            }

            #[inline(always)]
            #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
            unsafe fn match_all(mask: u32, value: Self) -> Option<u32> {
                // SAFETY: the caller makes the same promises.
                let (same, running) = unsafe { (Self::match_any(mask, value), warp_vote_ballot(mask, true)) };
                (same == running).then_some(running)
            }
        }
    )*};
}

match_values!(u32 as u32, i32 as u32, f32 as u32, u64 as u64, i64 as u64, f64 as u64);

/// The lanes whose `value` is the same as this lane's.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub unsafe fn warp_match_any<T: WarpMatchValue>(mask: u32, value: T) -> u32 {
    // SAFETY: the caller makes the same promises.
    unsafe { T::match_any(mask, value) }
}

/// The lanes, if they all have the same `value`.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub unsafe fn warp_match_all<T: WarpMatchValue>(mask: u32, value: T) -> Option<u32> {
    // SAFETY: the caller makes the same promises.
    unsafe { T::match_all(mask, value) }
}

/// How [`warp_reduce`] combines values. A sum wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
#[allow(missing_docs, reason = "each is its operator")]
pub enum WarpReductionOp {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
}

/// `u32` or `i32`.
pub trait WarpReduceValue: Sized {
    /// See [`warp_reduce`].
    unsafe fn reduce(mask: u32, value: Self, op: WarpReductionOp) -> Self;
}

/// Gives each lane the combined values of all. It is one instruction from `sm_80`, and a loop over the lanes before.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub unsafe fn warp_reduce<T: WarpReduceValue>(mask: u32, value: T, op: WarpReductionOp) -> T {
    // SAFETY: the caller makes the same promises.
    unsafe { T::reduce(mask, value, op) }
}

macro_rules! reduce_values {
    ($($number:ty: $($op:ident = $instruction:literal or $combine:expr),*;)*) => {$(
        #[allow(clashing_extern_declarations, reason = "signed or not, the bits are the same")]
        impl WarpReduceValue for $number {
            #[inline(always)]
            #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
            unsafe fn reduce(mask: u32, value: Self, op: WarpReductionOp) -> Self {
                match op {$(
                    #[cfg(target_feature = "compute_80")]
                    WarpReductionOp::$op => {
                        launchfit_device::__intrinsics!($instruction fn redux(value: $number, mask: u32) -> $number;);
                        redux(value, mask)
                    }
                    #[cfg(not(target_feature = "compute_80"))]
                    WarpReductionOp::$op => {
                        let lanes = Lanes::from_mask(mask);
                        let mut rest = lanes.ballot(true);
                        let mut total = lanes.shuffle(value, rest.trailing_zeros());
                        while rest & (rest - 1) != 0 {
                            rest &= rest - 1;
                            total = $combine(total, lanes.shuffle(value, rest.trailing_zeros()));
                        }
                        total
                    }
                )*}
            }
        }
    )*};
}

reduce_values! {
    u32: Add = "nvvm.redux.sync.add" or u32::wrapping_add, Min = "nvvm.redux.sync.umin" or u32::min,
        Max = "nvvm.redux.sync.umax" or u32::max, And = "nvvm.redux.sync.and" or core::ops::BitAnd::bitand,
        Or = "nvvm.redux.sync.or" or core::ops::BitOr::bitor, Xor = "nvvm.redux.sync.xor" or core::ops::BitXor::bitxor;
    i32: Add = "nvvm.redux.sync.add" or i32::wrapping_add, Min = "nvvm.redux.sync.min" or i32::min,
        Max = "nvvm.redux.sync.max" or i32::max, And = "nvvm.redux.sync.and" or core::ops::BitAnd::bitand,
        Or = "nvvm.redux.sync.or" or core::ops::BitOr::bitor, Xor = "nvvm.redux.sync.xor" or core::ops::BitXor::bitxor;
}
