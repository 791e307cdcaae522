//! The operations of `gpu.rs` on the CPU, for a thread of a [launch](crate::cpu) or for a kernel that is called alone.

#![allow(missing_docs, clippy::missing_safety_doc, reason = "the public wrappers document these")]

use core::ffi::{CStr, c_void};
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicU32, AtomicU64};

pub use inventory;

use crate::cpu::memory::GARBAGE;
pub use crate::cpu::memory::{Area, dynamic_shared, is_shared, static_shared};
use crate::cpu::races::{self, Kind};
use crate::cpu::running::{Operation, meet, place, poll, share_turn};
use crate::parameter::Probe;
use crate::raw_atomic::operation::*;
use crate::raw_atomic::scope;
use crate::warp::{SIZE, source};

const ALL_LANES: u32 = u32::MAX;
/// The orderings from this one on release.
const RELEASE: u32 = 2;

unsafe extern "C" {
    safe fn malloc(bytes: usize) -> *mut u8;
    pub fn free(address: *mut u8);
}

macro_rules! coordinates {
    ($($field:ident: $($name:ident $axis:literal),*;)*) => {
        $($(#[inline] pub fn $name() -> u32 { place().$field.0[$axis] })*)*
    };
}

coordinates! {
    thread_idx: thread_idx_x 0, thread_idx_y 1, thread_idx_z 2;
    block_idx: block_idx_x 0, block_idx_y 1, block_idx_z 2;
    block_dim: block_dim_x 0, block_dim_y 1, block_dim_z 2;
    grid_dim: grid_dim_x 0, grid_dim_y 1, grid_dim_z 2;
}

pub fn lane_id() -> u32 {
    place().lane
}

pub fn mark_output(_start: *mut u8, _alignment: usize) {}

pub fn lanes_below() -> u32 {
    (1 << lane_id()) - 1
}

pub fn warp_width() -> u32 {
    place().warp_width
}

pub fn same_in_warp(value: u32) -> u32 {
    value
}

#[track_caller]
pub fn barrier(id: u32) {
    barrier_count(id, false);
}

#[track_caller]
pub fn barrier_count(_id: u32, vote: bool) -> u32 {
    meet(Operation::Barrier, ALL_LANES, vote.into(), 0).unwrap_or(vote.into())
}

#[track_caller]
pub fn warp_barrier(lanes: u32) {
    meet(Operation::WarpBarrier, lanes, 0, 0);
}

#[track_caller]
pub fn active_lanes() -> u32 {
    meet(Operation::Active, ALL_LANES, 0, 0).unwrap_or(1)
}

#[track_caller]
pub fn ballot(lanes: u32, vote: bool) -> u32 {
    meet(Operation::Ballot, lanes, vote.into(), 0).unwrap_or(vote.into())
}

#[track_caller]
pub fn match_any(lanes: u32, key: u64) -> u32 {
    meet(Operation::Match, lanes, key, 0).unwrap_or(1)
}

/// `bounds` is as `shfl.sync` takes it: the bits of a lane that name its group, over the limit within a group.
#[track_caller]
pub fn shuffle<const SOURCE: u8>(lanes: u32, value: u32, from: u32, bounds: u32) -> u32 {
    let (lane, from, group) = (lane_id(), from % SIZE, (bounds >> 8) % SIZE);
    let limit = (lane & group) | ((bounds % SIZE) & !group);
    let (other, is_inside) = match SOURCE {
        source::BELOW => (lane.wrapping_sub(from), lane >= limit + from),
        source::ABOVE => (lane + from, lane + from <= limit),
        source::XOR => (lane ^ from, lane ^ from <= limit),
        _ => ((lane & group) | (from & !group), from & !group <= limit & !group),
    };
    meet(Operation::Shuffle(SOURCE), lanes, value.into(), if is_inside { other } else { lane }).unwrap_or(value)
}

pub trait Bits: Copy + Eq {
    unsafe fn atomic<const OPERATION: u32, const ORDERING: u32, const SCOPE: u32>(
        address: *mut Self,
        value: Self,
        expected: Self,
    ) -> Self;
}

macro_rules! bits {
    ($($bits:ty: $atomic:ty, $float:ty;)*) => {$(
        impl Bits for $bits {
            #[track_caller]
            unsafe fn atomic<const OPERATION: u32, const ORDERING: u32, const SCOPE: u32>(
                address: *mut Self,
                value: Self,
                expected: Self,
            ) -> Self {
                if ORDERING >= RELEASE && OPERATION != LOAD {
                    races::release();
                }
                if OPERATION == FENCE {
                    core::sync::atomic::fence(SeqCst);
                    return value;
                }
                let new = |old: Self| match OPERATION {
                    EXCHANGE | STORE => Some(value),
                    ADD => Some(old.wrapping_add(value)),
                    SUB => Some(old.wrapping_sub(value)),
                    AND => Some(old & value),
                    OR => Some(old | value),
                    XOR => Some(old ^ value),
                    MAX => Some(old.cast_signed().max(value.cast_signed()).cast_unsigned()),
                    MIN => Some(old.cast_signed().min(value.cast_signed()).cast_unsigned()),
                    UNSIGNED_MAX => Some(old.max(value)),
                    UNSIGNED_MIN => Some(old.min(value)),
                    FLOAT_ADD => Some((<$float>::from_bits(old) + <$float>::from_bits(value)).to_bits()),
                    COMPARE_EXCHANGE => (old == expected).then_some(value),
                    _ => None,
                };
                // SAFETY: the caller passes a valid, aligned address.
                let atomic = unsafe { <$atomic>::from_ptr(address) };
                let kind = match (new(atomic.load(SeqCst)), SCOPE) {
                    (None, _) => Kind::AtomicRead,
                    (_, scope::BLOCK) => Kind::BlockAtomicWrite,
                    _ => Kind::AtomicWrite,
                };
                races::record(address.addr(), size_of::<Self>(), kind);
                let (Ok(old) | Err(old)) = atomic.try_update(SeqCst, SeqCst, new);
                if OPERATION == LOAD {
                    share_turn();
                }
                if new(old).is_none_or(|new| new == old) {
                    poll();
                }
                old
            }
        }
    )*};
}

bits! {
    u32: AtomicU32, f32;
    u64: AtomicU64, f64;
}

pub fn allocate(bytes: usize) -> *mut u8 {
    let address = malloc(bytes);
    if !address.is_null() {
        // SAFETY: the block is that long.
        unsafe { address.write_bytes(GARBAGE, bytes) };
    }
    address
}

pub unsafe fn print_c_string(text: *const u8) {
    // SAFETY: the caller passes a C string.
    let text = unsafe { CStr::from_ptr(text.cast()) };
    std::print!("{}", text.to_string_lossy());
}

/// Prints as the GPU does, by handing each argument of the packed buffer to C's own formatter.
pub unsafe fn vprintf(format: *const u8, arguments: *const c_void) {
    // SAFETY: the caller passes a C string and the arguments that it names.
    std::print!("{}", unsafe { super::print::emulate::text(CStr::from_ptr(format.cast()), arguments.cast()) });
}

pub unsafe fn load_once(address: *const [u32; 4]) -> [u32; 4] {
    // SAFETY: the caller passes a valid address.
    unsafe { *address }
}

/// Stable Rust cannot look inside a struct, so the CPU's build refuses only these as parameters. The GPU's refuses all.
pub trait Exclusive {}

impl<T: ?Sized> Exclusive for &mut T {}
impl<T: Exclusive> Exclusive for Option<T> {}
impl<T: Exclusive, const N: usize> Exclusive for [T; N] {}

impl<T: Exclusive> Probe<T> {
    pub const SHAREABLE: bool = false;
}
