//! Copies from global to shared memory that go on while the thread computes, and hold no registers: `cp.async`. They need
//! `sm_80`.
//!
//! A thread [`start`]s its copies, and later waits for them. It waits only for its own, so a barrier must follow before
//! another thread reads them.
//!
//! ```
//! use launchfit_device::prelude::*;
//! use launchfit_device::vector::{self, Vector};
//!
//! #[kernel(block = 64)]
//! pub fn reverse(values: &[Vector<f32>], out: Output<Vector<f32>>) {
//!     let tile = shared!([Cell<Vector<f32>>; 64]);
//!     let me = thread::index_in_block() as usize;
//!     copy::start(&tile[me], &values[thread::index()]);
//!     copy::wait_all();
//!     thread::sync_threads();
//!     if let Some((_, out)) = out.own() {
//!         *out = tile[63 - me].get();
//!     }
//! }
//!
//! let values: [Vector<f32>; 64] = core::array::from_fn(|i| Vector([i as f32; 4]));
//! let mut out = values;
//! launchfit_device::cpu::Launch::new(64).run_with(Output::new(&mut out), |out| reverse(&values, out));
//! assert_eq!(*out[0], [63.0; 4]);
//! ```
//!
//! To work on one tile while the next ones arrive, [`commit`] each tile's copies as a group, and [`wait`] for all but the
//! latest groups.
//!
//! Until the wait, the destination holds arbitrary values, and a [launch on the CPU](crate::cpu) fails if any thread
//! touches it. If the source changes before the wait, the copy has arbitrary values too. Safe code can change only an output
//! or its own memory on the heap, and the launch fails for an output.

use bytemuck::{bytes_of, cast_slice};

use crate::cell::Cell;
#[cfg(not(target_arch = "nvptx64"))]
use crate::cpu::copies as instructions;
use crate::target;
use crate::vector::{Element, Vector};

/// Starts to copy 16 bytes. A source that is not in global memory is copied at once.
///
/// # Panics
///
/// If `to` is not in shared memory.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn start<T: Element>(to: &'static Cell<Vector<T>>, from: &Vector<T>) {
    start_bytes(to, bytes_of(from));
}

/// Starts to copy the last elements of a row, which may be none, and fills the rest of the vector with zeros.
///
/// # Panics
///
/// If `to` is not in shared memory, or if `from` is longer than a vector or has elements that do not start on a 16-byte
/// boundary.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn start_part<T: Element>(to: &'static Cell<Vector<T>>, from: &[T]) {
    assert!(size_of_val(from) <= size_of::<Vector<T>>(), "a copy takes at most 16 bytes");
    assert!(from.is_empty() || from.as_ptr().cast::<Vector<T>>().is_aligned(), "a copy starts on a 16-byte boundary");
    start_bytes(to, cast_slice(from));
}

/// `from` is empty, or is the start of a vector.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
fn start_bytes<T: Element>(to: &'static Cell<Vector<T>>, from: &[u8]) {
    assert!(target::is_shared(to.as_ptr().cast()), "an asynchronous copy goes to shared memory");
    // SAFETY: a cell of a vector is one of 16 aligned bytes, which may be any.
    let to: &Cell<Vector<u8>> = unsafe { &*core::ptr::from_ref(to).cast() };
    #[cfg(not(target_arch = "nvptx64"))]
    instructions::start(to, from);
    #[cfg(target_arch = "nvptx64")]
    if from.is_empty() {
        // An empty slice may have any address.
        to.set(Vector([0; 16]));
    } else if target::is_global(from.as_ptr()) {
        // SAFETY: each is aligned and in its memory, as checked. `to` stays a cell for as long as the copy can take.
        unsafe { instructions::start(to, from) };
    } else {
        to.set(padded(from));
    }
}

#[inline(always)]
pub(crate) fn padded(bytes: &[u8]) -> Vector<u8> {
    Vector(core::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0)))
}

/// Makes a group of the copies that this thread has started since its last group. A group can be empty.
#[inline(always)]
pub fn commit() {
    instructions::commit();
}

/// Waits for this thread's groups, except for the latest `PENDING`. It does not wait for copies that are in no group yet.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn wait<const PENDING: usize>() {
    instructions::wait::<PENDING>();
}

/// Waits for every copy that this thread has started.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn wait_all() {
    commit();
    wait::<0>();
}

#[cfg(target_arch = "nvptx64")]
mod instructions {
    use core::arch::asm;

    use super::{Cell, Vector, target};

    /// # Safety
    ///
    /// `to` is in shared memory. `from` is in global memory, starts on a 16-byte boundary, and has at most 16 bytes.
    #[inline(always)]
    pub unsafe fn start(to: &'static Cell<Vector<u8>>, from: &[u8]) {
        // SAFETY: the caller's promise. Memory that the kernel frees meanwhile is on its heap, which stays readable.
        unsafe {
            asm!(
                "cp.async.cg.shared.global [{}], [{}], 16, {};",
                in(reg32) target::shared_address(to.as_ptr().cast()),
                in(reg64) target::global_address(from.as_ptr()),
                in(reg32) from.len() as u32,
                options(nostack),
            );
        }
    }

    #[inline(always)]
    pub fn commit() {
        // SAFETY: it touches no memory.
        unsafe { asm!("cp.async.commit_group;", options(nostack)) };
    }

    #[inline(always)]
    pub fn wait<const PENDING: usize>() {
        // SAFETY: it only waits, and the compiler takes it to have written the cells.
        unsafe { asm!("cp.async.wait_group {};", const PENDING, options(nostack)) };
    }
}
