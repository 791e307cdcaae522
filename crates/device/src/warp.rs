//! Operations across the 32 threads of a warp, through registers.
//!
//! Every thread of the warp that is still running must reach the same call. When the block's size is not a multiple of
//! 32, the missing lanes of its last warp do not vote, and a shuffle from one gives an arbitrary value.
//! [`Lanes`] has the same operations for part of a warp.
//!
//! A shuffle moves any [plain data](Pod), with one instruction for every 4 bytes.

use core::ops::Add;

use crate::{Pod, no_unroll, target, thread};

/// Threads in a full warp.
pub const SIZE: u32 = 32;

/// This thread's place in its warp, from 0 to 31.
#[inline(always)]
pub fn lane_id() -> u32 {
    target::lane_id()
}

/// The highest lane that this warp has.
#[inline(always)]
pub fn last_lane() -> u32 {
    (thread::index_in_block() | (SIZE - 1)).min(thread::block_size() - 1) % SIZE
}

/// A bit for each lane below this one. `(ballot(x) & lanes_below()).count_ones()` ranks the lanes where `x` holds.
#[inline(always)]
pub fn lanes_below() -> u32 {
    target::lanes_below()
}

/// A bit for each lane that votes `true`.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn ballot(vote: bool) -> u32 {
    Lanes::ALL.ballot(vote)
}

/// Whether some lane votes `true`.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn any(vote: bool) -> bool {
    Lanes::ALL.any(vote)
}

/// Whether every lane votes `true`.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn all(vote: bool) -> bool {
    Lanes::ALL.all(vote)
}

/// Waits for the warp's other threads and makes their writes visible: `__syncwarp()`.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn sync_warp() {
    Lanes::ALL.sync();
}

/// The `value` of lane `lane`.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn shuffle<T: Pod>(value: T, lane: u32) -> T {
    Lanes::ALL.shuffle(value, lane)
}

/// The `value` of the lane `delta` below, or this lane's own if there is none. `delta` is below 32.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn shuffle_up<T: Pod>(value: T, delta: u32) -> T {
    Lanes::ALL.shuffle_up(value, delta)
}

/// The `value` of the lane `delta` above, or this lane's own if that is past lane 31. `delta` is below 32.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn shuffle_down<T: Pod>(value: T, delta: u32) -> T {
    Lanes::ALL.shuffle_down(value, delta)
}

/// The `value` of lane `lane_id() ^ mask`.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn shuffle_xor<T: Pod>(value: T, mask: u32) -> T {
    Lanes::ALL.shuffle_xor(value, mask)
}

/// Combines the values of this lane and all running lanes below it. If none has returned, [`last_lane`] gets the result
/// for the whole warp.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn scan<T: Pod>(value: T, combine: impl Fn(T, T) -> T) -> T {
    scan_among(ballot(true), value, &combine)
}

/// [`scan`], where `running` has a bit for each lane that is here.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub(crate) fn scan_among<T: Pod>(running: u32, mut value: T, combine: &impl Fn(T, T) -> T) -> T {
    if running & running.wrapping_add(1) != 0 {
        // There are gaps. Each lane finds the nearest one below it, and learns from that one where to look next.
        let mut from = (running & lanes_below()).checked_ilog2().unwrap_or(SIZE);
        for _ in 0..SIZE.ilog2() {
            no_unroll!();
            let source = if from < SIZE { from } else { lane_id() };
            let (below, further) = (shuffle(value, source), shuffle(from, source));
            if from < SIZE {
                (value, from) = (combine(below, value), further);
            }
        }
        return value;
    }
    scan_up_to(value, SIZE - 1, combine)
}

/// [`scan`] with no gaps. The values of the lanes above `last` are never combined.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub(crate) fn scan_up_to<T: Pod>(mut value: T, last: u32, combine: &impl Fn(T, T) -> T) -> T {
    for delta in [1, 2, 4, 8, 16] {
        let below = shuffle_up(value, delta);
        if (delta..=last).contains(&lane_id()) {
            value = combine(below, value);
        }
    }
    value
}

/// Combines the values of all the warp's running lanes, and gives each the result. `combine` is associative and
/// commutative. Some lanes may have returned, and a block's last warp may be short of some.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn reduce<T: Pod>(value: T, combine: impl Fn(T, T) -> T) -> T {
    reduce_among(ballot(true), value, &combine)
}

/// [`reduce`], where `running` has a bit for each lane that is here.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub(crate) fn reduce_among<T: Pod>(running: u32, mut value: T, combine: &impl Fn(T, T) -> T) -> T {
    if running != u32::MAX {
        // Neighbouring groups of 1, 2, 4, 8 and 16 lanes join. Any lane that is left of a group has that group's result.
        let mut width = 1;
        while width < SIZE {
            no_unroll!();
            let neighbours = running & ((1 << width) - 1) << ((lane_id() ^ width) & !(width - 1));
            let other = shuffle(value, if neighbours == 0 { lane_id() } else { neighbours.trailing_zeros() });
            if neighbours != 0 {
                let (low, high) = if lane_id() & width == 0 { (value, other) } else { (other, value) };
                value = combine(low, high);
            }
            width *= 2;
        }
        return value;
    }
    for mask in [16, 8, 4, 2, 1] {
        value = combine(value, shuffle_xor(value, mask));
    }
    value
}

/// The sum of all the warp's values. See [`reduce`].
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn sum<T: Pod + Add<Output = T>>(value: T) -> T {
    reduce(value, T::add)
}

/// Gives lane 0 the combined values of the lanes up to `last`.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub(crate) fn reduce_to_first<T: Pod>(mut value: T, last: u32, combine: &impl Fn(T, T) -> T) -> T {
    for delta in [16, 8, 4, 2, 1] {
        let above = shuffle_down(value, delta);
        if lane_id() + delta <= last {
            value = combine(value, above);
        }
    }
    value
}

/// Some lanes of a warp. Each of them that is still running must make the same call with the same lanes, and no other
/// lane may. A shuffle from a lane that is not among them gives an arbitrary value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lanes(u32);

impl Lanes {
    /// The whole warp.
    pub const ALL: Self = Self(u32::MAX);

    /// The lanes whose bits are set, such as the result of a [`ballot`].
    #[inline(always)]
    pub const fn from_mask(mask: u32) -> Self {
        Self(mask)
    }

    /// The lanes that happen to run this call together: `__activemask()`.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn active() -> Self {
        Self(target::active_lanes())
    }

    /// A bit for each lane.
    #[inline(always)]
    pub const fn mask(self) -> u32 {
        self.0
    }

    /// Those of these lanes whose `key` is the same as this lane's. It needs `sm_70`.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn matching(self, key: u64) -> Self {
        Self(target::match_any(self.0, key))
    }

    /// See [`ballot`].
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn ballot(self, vote: bool) -> u32 {
        target::ballot(self.0, vote)
    }

    /// See [`any`].
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn any(self, vote: bool) -> bool {
        self.ballot(vote) != 0
    }

    /// See [`all`].
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn all(self, vote: bool) -> bool {
        self.ballot(!vote) == 0
    }

    /// See [`sync_warp`].
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn sync(self) {
        target::warp_barrier(self.0);
    }

    /// See [`shuffle`].
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn shuffle<T: Pod>(self, value: T, lane: u32) -> T {
        exchange::<T, { source::LANE }>(self.0, value, lane, SIZE)
    }

    /// See [`shuffle_up`].
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn shuffle_up<T: Pod>(self, value: T, delta: u32) -> T {
        exchange::<T, { source::BELOW }>(self.0, value, delta, SIZE)
    }

    /// See [`shuffle_down`].
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn shuffle_down<T: Pod>(self, value: T, delta: u32) -> T {
        exchange::<T, { source::ABOVE }>(self.0, value, delta, SIZE)
    }

    /// See [`shuffle_xor`].
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn shuffle_xor<T: Pod>(self, value: T, mask: u32) -> T {
        exchange::<T, { source::XOR }>(self.0, value, mask, SIZE)
    }
}

/// Any shuffle, within groups of `width` lanes.
#[doc(hidden)]
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn exchange<T: Pod, const SOURCE: u8>(lanes: u32, value: T, source: u32, width: u32) -> T {
    /// The value, and enough after it to fill its last word.
    #[repr(C, align(4))]
    struct Words<T>(T, [u8; 3]);

    let bounds = (SIZE - width) << 8 | if SOURCE == source::BELOW { 0 } else { SIZE - 1 };
    let mut words = Words(value, [0; 3]);
    let mut index = 0;
    while index < const { size_of::<T>().div_ceil(4) } {
        // SAFETY: the word is aligned and initialised, and any bytes make a `T`.
        let word = unsafe { &mut *(&raw mut words).cast::<u32>().add(index) };
        *word = target::shuffle::<SOURCE>(lanes, *word, source, bounds);
        index += 1;
    }
    words.0
}

/// How a shuffle names the lane that it reads.
#[doc(hidden)]
pub mod source {
    pub const LANE: u8 = 0;
    pub const BELOW: u8 = 1;
    pub const ABOVE: u8 = 2;
    pub const XOR: u8 = 3;
}
