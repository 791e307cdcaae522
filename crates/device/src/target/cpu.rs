//! The operations of `gpu.rs` for a grid of one block of one thread, on the CPU.

#![allow(missing_docs, clippy::missing_safety_doc, reason = "the public wrappers document these")]

use core::alloc::Layout;
use core::cell::RefCell;
use core::ffi::{CStr, c_void};
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};
use std::collections::HashMap;

use crate::parameter::Probe;
use crate::raw_atomic::operation::*;

/// What memory with arbitrary contents holds. Like the real thing, it is not zeros.
const GARBAGE: u8 = 0xA5;

unsafe extern "C" {
    safe fn malloc(bytes: usize) -> *mut u8;
    pub fn free(address: *mut u8);
}

macro_rules! one_thread {
    ($(fn $($name:ident)|+: $parameters:tt -> $result:ty $body:block)*) => {
        $($(#[inline] pub fn $name $parameters -> $result $body)+)*
    };
}

one_thread! {
    fn thread_idx_x | thread_idx_y | thread_idx_z | block_idx_x | block_idx_y | block_idx_z: () -> u32 { 0 }
    fn block_dim_x | block_dim_y | block_dim_z | grid_dim_x | grid_dim_y | grid_dim_z: () -> u32 { 1 }
    fn lane_id | lanes_below: () -> u32 { 0 }
    fn warp_width | active_lanes: () -> u32 { 1 }
    fn barrier | warp_barrier: (_which: u32) -> () {}
    fn ballot | barrier_count: (_which: u32, vote: bool) -> u32 { vote.into() }
    fn match_any: (_lanes: u32, _key: u64) -> u32 { 1 }
}

pub fn shuffle<const SOURCE: u8>(_lanes: u32, value: u32, _from: u32, _bounds: u32) -> u32 {
    value
}

/// Stands in for one declaration's shared memory, which `key` is unique to.
pub fn static_shared(key: &'static AtomicU8, layout: Layout) -> *const u8 {
    std::thread_local!(static MEMORY: RefCell<HashMap<*const AtomicU8, *const u8>> = RefCell::default());
    let leak = || {
        let memory = std::vec![GARBAGE; layout.size() + layout.align()].leak().as_mut_ptr();
        memory.wrapping_add(memory.align_offset(layout.align())).cast_const()
    };
    MEMORY.with_borrow_mut(|memory| *memory.entry(key).or_insert_with(leak))
}

/// As much dynamic shared memory as a launch can have without opting in.
pub fn dynamic_shared() -> (*const u8, usize) {
    static KEY: AtomicU8 = AtomicU8::new(0);
    let layout = Layout::new::<[crate::vector::Vector<u8>; 48 * 1024 / 16]>();
    (static_shared(&KEY, layout), layout.size())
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
            unsafe fn atomic<const OPERATION: u32, const ORDERING: u32, const SCOPE: u32>(
                address: *mut Self,
                value: Self,
                expected: Self,
            ) -> Self {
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
                unsafe { <$atomic>::from_ptr(address) }.try_update(SeqCst, SeqCst, new).unwrap_or_else(|old| old)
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
