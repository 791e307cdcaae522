//! Hopper's own way to multiply `bf16` matrices. Build for `sm_90a`, in the release profile.
//!
//! The copy engine brings a [`Tile`] of a matrix to shared memory, as a [`TensorMap`] describes it, and tells a [`Barrier`]
//! when it is there. A *warp group*, which is 128 threads from a multiple of 128 on, multiplies tiles into its [`Sums`].
//! One thread can start all the copies, so its group can [release](release_registers) its registers to those that multiply.
//! The blocks of a [`cluster`] can share one copy.
//!
//! All of this compiles for the CPU, so that `cargo check` and the host's build work, but panics if it is run there.
//! For tensor cores that [`cpu::Launch`](crate::cpu::Launch) can test, and that older GPUs have, see [`mma`](crate::mma).

#![cfg_attr(not(target_arch = "nvptx64"), allow(unused, reason = "the CPU has none of the instructions"))]

/// `asm!`, on the GPU.
#[cfg(target_arch = "nvptx64")]
macro_rules! instruction {
    ($($operands:tt)*) => { core::arch::asm!($($operands)* options(nostack)) };
}

#[cfg(not(target_arch = "nvptx64"))]
macro_rules! instruction {
    ($($operands:tt)*) => {
        panic!("`launchfit_device::hopper` runs only on a GPU")
    };
}

mod barrier;
pub mod cluster;
mod map;
mod sums;
mod tile;

pub use barrier::Barrier;
pub use map::{TensorMap, wait_for_stores};
pub use sums::{Rounded, Sums};
pub use tile::Tile;

/// This warp's number in its block. ptxas can see that all its lanes agree, and so computes what follows from it once a warp.
#[inline(always)]
pub fn warp_index() -> u32 {
    crate::warp::shuffle(crate::thread::index_in_block() / crate::warp::SIZE, 0)
}

/// Whether this is the one lane that acts for its warp, which is the same lane each time. Every lane makes the call.
#[inline(always)]
pub fn is_elected() -> bool {
    let elected: u32;
    // SAFETY: it touches no memory.
    unsafe { instruction!("{{ .reg .pred p; elect.sync _|p, -1; selp.b32 {}, 1, 0, p; }}", out(reg32) elected,) };
    elected != 0
}

/// Lowers each thread of this warp group to `COUNT` registers, and leaves the rest to its block.
///
/// The kernel needs `min_blocks` or `max_registers`, which fix the registers that it is launched with.
///
/// # Safety
///
/// All 128 threads make the call, and now have at least `COUNT`.
/// If they have moved registers before, they have passed a barrier since.
#[inline(always)]
pub unsafe fn release_registers<const COUNT: u32>() {
    const { check_registers(COUNT) };
    // SAFETY: the caller's promise, and ptxas keeps the code after it within the count.
    unsafe { instruction!("setmaxnreg.dec.sync.aligned.u32 {};", const COUNT,) }
}

/// Raises each thread of this warp group to `COUNT` registers. They wait until other groups of the
/// block have [released](release_registers) enough. If those never do, the kernel hangs.
///
/// # Safety
///
/// All 128 threads make the call, and now have at most `COUNT`.
/// If they have moved registers before, they have passed a barrier since.
#[inline(always)]
pub unsafe fn claim_registers<const COUNT: u32>() {
    const { check_registers(COUNT) };
    // SAFETY: the caller's promise.
    unsafe { instruction!("setmaxnreg.inc.sync.aligned.u32 {};", const COUNT,) }
}

const fn check_registers(count: u32) {
    assert!(matches!(count, 24..=256) && count.is_multiple_of(8), "a thread takes from 24 to 256 registers, in eights");
}

/// The address of something that only `shared!` can make.
#[inline(always)]
fn address<T: crate::shared::Cells>(shared: &T) -> u32 {
    #[cfg(not(target_arch = "nvptx64"))]
    instruction!();
    #[cfg(target_arch = "nvptx64")]
    crate::target::shared_address(core::ptr::from_ref(shared).cast())
}
