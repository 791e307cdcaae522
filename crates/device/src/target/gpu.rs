//! The GPU's own operations. `cpu.rs` has the same names for the CPU.
//!
//! Symbols that start with `launchfit` are defined by `launchfit-build`, as it lowers the crate.

#![allow(missing_docs, clippy::missing_safety_doc, reason = "the public wrappers document these")]

use core::arch::asm;
use core::ffi::c_void;

use crate::output::{Chunks, Output, Plane, Rows, Tiles};
use crate::parameter::Probe;
use crate::warp::source;

/// Declares LLVM's intrinsics, by their names after `llvm.`.
#[doc(hidden)]
#[macro_export]
macro_rules! __intrinsics {
    ($($link:literal $visibility:vis fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        unsafe extern "C" {$(
            #[link_name = concat!("launchfit.llvm.", $link)]
            $visibility safe fn $name($($argument: $type),*) $(-> $result)?;
        )*}
    };
}

__intrinsics! {
    "nvvm.read.ptx.sreg.tid.x" pub fn thread_idx_x() -> u32;
    "nvvm.read.ptx.sreg.tid.y" pub fn thread_idx_y() -> u32;
    "nvvm.read.ptx.sreg.tid.z" pub fn thread_idx_z() -> u32;
    "nvvm.read.ptx.sreg.ntid.x" pub fn block_dim_x() -> u32;
    "nvvm.read.ptx.sreg.ntid.y" pub fn block_dim_y() -> u32;
    "nvvm.read.ptx.sreg.ntid.z" pub fn block_dim_z() -> u32;
    "nvvm.read.ptx.sreg.ctaid.x" pub fn block_idx_x() -> u32;
    "nvvm.read.ptx.sreg.ctaid.y" pub fn block_idx_y() -> u32;
    "nvvm.read.ptx.sreg.ctaid.z" pub fn block_idx_z() -> u32;
    "nvvm.read.ptx.sreg.nctaid.x" pub fn grid_dim_x() -> u32;
    "nvvm.read.ptx.sreg.nctaid.y" pub fn grid_dim_y() -> u32;
    "nvvm.read.ptx.sreg.nctaid.z" pub fn grid_dim_z() -> u32;
    "nvvm.read.ptx.sreg.laneid" pub fn lane_id() -> u32;
    "nvvm.read.ptx.sreg.lanemask.lt" pub fn lanes_below() -> u32;
    "nvvm.read.ptx.sreg.dynamic_smem_size" fn dynamic_shared_bytes() -> u32;
    "nvvm.barrier.cta.sync.aligned.all" pub fn barrier(id: u32);
    "nvvm.barrier.cta.red.popc.aligned.all" pub fn barrier_count(id: u32, vote: bool) -> u32;
    "nvvm.bar.warp.sync" pub fn warp_barrier(lanes: u32);
    "nvvm.activemask" pub fn active_lanes() -> u32;
    "nvvm.vote.ballot.sync" pub fn ballot(lanes: u32, vote: bool) -> u32;
    "nvvm.match.any.sync.i64" pub fn match_any(lanes: u32, key: u64) -> u32;
    "nvvm.shfl.sync.idx.i32" fn shuffle_lane(lanes: u32, value: u32, lane: u32, bounds: u32) -> u32;
    "nvvm.shfl.sync.up.i32" fn shuffle_up(lanes: u32, value: u32, delta: u32, bounds: u32) -> u32;
    "nvvm.shfl.sync.down.i32" fn shuffle_down(lanes: u32, value: u32, delta: u32, bounds: u32) -> u32;
    "nvvm.shfl.sync.bfly.i32" fn shuffle_xor(lanes: u32, value: u32, mask: u32, bounds: u32) -> u32;
    "nvvm.isspacep.shared" pub fn is_shared(address: *const u8) -> bool;
    "nvvm.isspacep.global" pub fn is_global(address: *const u8) -> bool;
    "trap" pub fn trap() -> !;
}

unsafe extern "C" {
    /// Makes its caller a kernel. The arguments are constants, and 0 is no limit.
    #[link_name = "launchfit.kernel"]
    pub safe fn mark_kernel(max_threads: u32, min_blocks: u32, max_registers: u32, x: u32, y: u32, z: u32);
    /// Shared memory that calls with other arguments do not get. They are all constants.
    #[link_name = "launchfit.shared"]
    pub safe fn new_shared(key: &core::sync::atomic::AtomicU8, bytes: usize, alignment: usize, kind: u8) -> *const u8;
    /// Says that the kernel reaches this parameter's memory in no other way. The alignment is a constant.
    #[link_name = "launchfit.output"]
    pub safe fn mark_output(start: *mut u8, alignment: usize);
    /// The address as an instruction for shared memory takes it. It is arbitrary unless [`is_shared`].
    #[link_name = "launchfit.shared_address"]
    pub safe fn shared_address(address: *const u8) -> u32;
    /// The same for global memory.
    #[link_name = "launchfit.global_address"]
    pub safe fn global_address(address: *const u8) -> u64;
    #[link_name = "launchfit.atomic.32"]
    fn atomic_32(address: *mut u32, value: u32, expected: u32, operation: u32, ordering: u32, scope: u32) -> u32;
    #[link_name = "launchfit.atomic.64"]
    fn atomic_64(address: *mut u64, value: u64, expected: u64, operation: u32, ordering: u32, scope: u32) -> u64;
    #[link_name = "launchfit_dynamic_shared"]
    static mut DYNAMIC_SHARED: [u32; 0];

    // The driver provides these.
    pub safe fn malloc(bytes: usize) -> *mut u8;
    pub fn free(address: *mut u8);
    pub fn vprintf(format: *const u8, arguments: *const c_void) -> i32;
}

/// The lanes that a whole warp has.
#[inline(always)]
pub fn warp_width() -> u32 {
    crate::warp::SIZE
}

/// Gives back a value that all lanes of the warp have. ptxas cannot tell that they have, but knows it of a shuffle's result. A
/// loop on the value then needs no registers of each thread's own, and no second copy of its shuffles for a warp that has parted.
#[inline(always)]
pub fn same_in_warp(value: u32) -> u32 {
    let lanes = active_lanes();
    shuffle_lane(lanes, value, 31 - lanes.leading_zeros(), 31)
}

#[inline(always)]
pub fn shuffle<const SOURCE: u8>(lanes: u32, value: u32, from: u32, bounds: u32) -> u32 {
    match SOURCE {
        source::LANE => shuffle_lane(lanes, value, from, bounds),
        source::BELOW => shuffle_up(lanes, value, from, bounds),
        source::ABOVE => shuffle_down(lanes, value, from, bounds),
        _ => shuffle_xor(lanes, value, from, bounds),
    }
}

/// The block's dynamic shared memory and its size in bytes. `RAW` says that it will not be used as cells.
#[inline(always)]
pub fn dynamic_shared<const RAW: bool>() -> (*const u8, usize) {
    ((&raw mut DYNAMIC_SHARED).cast(), dynamic_shared_bytes() as usize)
}

pub trait Bits: Copy + Eq {
    unsafe fn atomic<const OPERATION: u32, const ORDERING: u32, const SCOPE: u32>(
        address: *mut Self,
        value: Self,
        expected: Self,
    ) -> Self;
}

macro_rules! bits {
    ($($bits:ty: $marker:ident),*) => {$(
        impl Bits for $bits {
            #[inline(always)]
            unsafe fn atomic<const OPERATION: u32, const ORDERING: u32, const SCOPE: u32>(
                address: *mut Self,
                value: Self,
                expected: Self,
            ) -> Self {
                // SAFETY: the caller passes a valid address.
                unsafe { $marker(address, value, expected, OPERATION, ORDERING, SCOPE) }
            }
        }
    )*};
}

bits!(u32: atomic_32, u64: atomic_64);

/// Memory for [`free`], with arbitrary contents, or null.
#[inline(always)]
pub fn allocate(bytes: usize) -> *mut u8 {
    let mut address = malloc(bytes);
    // SAFETY: there is no instruction. For all the compiler knows it wrote the memory, which may therefore be read.
    unsafe { asm!("// {}", inout(reg64) address, options(nostack)) };
    address
}

/// Prints `text`, which ends in a NUL, as it is.
#[inline(always)]
pub unsafe fn print_c_string(text: *const u8) {
    // SAFETY: `%s` takes one pointer to a C string.
    unsafe { vprintf(c"%s".as_ptr().cast(), (&raw const text).cast()) };
}

#[inline(always)]
pub unsafe fn load_once(address: *const [u32; 4]) -> [u32; 4] {
    let (a, b, c, d);
    // SAFETY: the caller passes 16 aligned bytes of global memory that do not change.
    unsafe {
        asm!(
            "{{ .reg .b64 global; cvta.to.global.u64 global, {4}; ld.global.nc.L1::no_allocate.v4.b32 {{{0}, {1}, {2}, {3}}}, [global]; }}",
            out(reg32) a, out(reg32) b, out(reg32) c, out(reg32) d, in(reg64) address,
            options(nostack, readonly),
        );
    }
    [a, b, c, d]
}

/// Holds no `&mut`, however deep, and no output that one thread could hand to another.
pub auto trait Shareable {}

impl<T: ?Sized> !Shareable for &mut T {}
impl<T: ?Sized + Harmless> Shareable for &T {}
impl<T: ?Sized> Shareable for *const T {}
impl<T: ?Sized> Shareable for *mut T {}
impl<T: Harmless> Shareable for Output<'_, T> {}
impl<T: Harmless> Shareable for Plane<'_, T> {}
impl<T: Harmless, Team> Shareable for Rows<'_, T, Team> {}
impl<T: Harmless, const LEN: usize> Shareable for Chunks<'_, T, LEN> {}
impl<T: Harmless, const WIDTH: usize, const HEIGHT: usize> Shareable for Tiles<'_, T, WIDTH, HEIGHT> {}

/// An output deals its elements to the thread that uses it, so a thread with two of them would get each element twice.
pub auto trait WithoutOutput {}

impl<T> !WithoutOutput for Output<'_, T> {}
impl<T> !WithoutOutput for Plane<'_, T> {}

/// Known to hold no output. Nothing can see into a `dyn`, but an output is not `Sync`.
#[marker]
pub trait Harmless {}

impl<T: ?Sized + WithoutOutput> Harmless for T {}
impl<T: ?Sized + Sync> Harmless for T {}

impl<T: Shareable> Probe<T> {
    pub const SHAREABLE: bool = !core::mem::needs_drop::<T>();
}
