//! What a CUDA kernel written in Rust imports. `launchfit-build` compiles the kernel's crate to PTX.
//!
//! ```
//! use launchfit_device::prelude::*;
//!
//! #[kernel]
//! pub fn lengths(x: &[f32], y: &[f32], out: Output<f32>) {
//!     for (i, length) in out {
//!         *length = x[i].hypot(y[i]);
//!     }
//! }
//!
//! let mut out = [0.0; 2];
//! lengths(&[3.0, 5.0], &[4.0, 12.0], Output::new(&mut out));
//! assert_eq!(out, [5.0, 13.0]);
//! ```
//!
//! # Memory that a kernel writes
//!
//! Every thread gets the same arguments, so none can hold a `&mut`. The types in [`output`] hand each thread only its own
//! elements, so a kernel that writes through them cannot race. Any other pattern uses [`Cell`]s, which keep slices'
//! bounds checks and iterators.
//!
//! # What the launcher promises
//!
//! A typed launch sees to the first two of these, and [`cpu::Launch`] tests the others. Any other launch is `unsafe`, and
//! promises them all:
//!
//! - The arguments have the parameters' types, and their memory stays valid until the kernel ends.
//! - Nothing writes memory that the kernel has a plain `&` to, and nothing else reads or writes an output's memory.
//! - Two threads touch one cell, in global or shared memory, only through [`atomic`] or with a barrier between them,
//!   unless both only read. No thread uses a reference to another's local variable.
//! - Every running thread of a block reaches each barrier, and every named lane of a warp each [`warp`] operation.
//!
//! # On the CPU
//!
//! For any other target a kernel is a plain function that runs as a grid of one block of one thread, so ordinary unit
//! tests can call it. [`cpu::Launch`] runs it with many threads and blocks, and finds its races.
//!
//! [`Cell`]: cell::Cell

#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(asm_experimental_arch, auto_traits, marker_trait_attr, negative_impls))]
#![cfg_attr(target_arch = "nvptx64", feature(const_type_name, freeze))]

#[cfg(not(target_arch = "nvptx64"))]
extern crate std;

pub mod atomic;
pub mod block;
pub mod cell;
pub mod constant;
pub mod copy;
#[cfg(not(target_arch = "nvptx64"))]
pub mod cpu;
pub mod heap;
pub mod hopper;
pub mod math;
pub mod mma;
pub mod output;
pub mod print;
pub mod shared;
pub mod thread;
pub mod vector;
pub mod warp;

mod parameter;
mod raw_atomic;
mod rolled;
#[cfg(target_arch = "nvptx64")]
mod runtime;
mod signature;
mod unroll;

#[cfg_attr(target_arch = "nvptx64", path = "target/gpu.rs")]
#[cfg_attr(not(target_arch = "nvptx64"), path = "target/cpu.rs")]
mod target;

/// Plain data: any bytes make one. Numbers, vectors and their arrays are, and `bytemuck` derives it for a struct.
pub use bytemuck::Pod;
#[cfg(feature = "half")]
pub use half::{bf16, f16};
/// Makes a function a kernel that the host can launch by its name. It returns nothing.
///
/// A slice, an [`Output`](output::Output) or [`Chunks`](output::Chunks) is two launch arguments, its pointer and its length as a
/// `usize`. [`Rows`](output::Rows), [`Plane`](output::Plane) and [`Tiles`](output::Tiles) are three. Every other parameter is one.
///
/// | Option | Meaning |
/// |---|---|
/// | `max_threads = 256`, and perhaps `min_blocks = 2` | CUDA's `__launch_bounds__` |
/// | `block = 256` or `block = (16, 16)` | The one block that it is written for. A launch with any other is refused |
/// | `max_registers = 64` | CUDA's `__maxnreg__` |
/// | `instances(scale_f32 = <f32>, scale_f64 = <f64>)` | The kernels to make of a generic function |
///
/// The limits are constant expressions. They are for this kernel alone, in the place of the builder's. Among a generic
/// kernel's parameters, write an associated type in full: `<T as Op>::Input`.
///
/// ```
/// use launchfit_device::prelude::*;
///
/// #[kernel(max_threads = 256, instances(decay_f32 = <f32>, decay_f64 = <f64>))]
/// pub fn decay<T: Float>(values: Output<T>, rate: T) {
///     for (i, value) in values {
///         *value *= (-rate * T::from_usize(i)).exp();
///     }
/// }
/// ```
pub use launchfit_device_macros::kernel;
pub use print::DeviceDebug;

/// What most kernels use: `use launchfit_device::prelude::*;`
pub mod prelude {
    pub use crate::atomic::{AtomicAdd, AtomicFloat, AtomicInteger};
    pub use crate::cell::Cell;
    pub use crate::math::Float;
    pub use crate::output::{Chunks, Output, PerBlock, PerWarp, Plane, Rows, Tiles};
    pub use crate::print::DeviceDebug;
    #[cfg(feature = "half")]
    pub use crate::{bf16, f16};
    pub use crate::{block, constant, copy, kernel, math, mma, no_unroll, shared, thread, unroll, warp};
}

mod sealed {
    use core::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64, AtomicUsize};

    pub trait Sealed {}

    impl<T> Sealed for core::cell::Cell<T> {}
    #[cfg(not(target_arch = "nvptx64"))]
    impl<T> Sealed for crate::cell::Cell<T> {}
    impl<T: Sealed, const N: usize> Sealed for [T; N] {}

    macro_rules! seal {
        ($($type:ty),*) => { $(impl Sealed for $type {})* };
    }
    seal!(u8, i8, u16, i16, u32, i32, u64, i64, usize, isize, f32, f64);
    seal!(AtomicU32, AtomicI32, AtomicU64, AtomicI64, AtomicUsize, crate::output::PerWarp, crate::output::PerBlock);
    #[cfg(feature = "half")]
    seal!(half::f16, half::bf16);
}

/// What the macros expand to, and what launchfit-cuda-std is built on. Not part of the API.
#[doc(hidden)]
pub mod __private {
    pub use launchfit_device_macros::{address_space, cuda_std_kernel, externally_visible, gpu_only, print};

    pub use crate::parameter::{Otherwise, Parameter, Probe, check_block, check_limits};
    pub use crate::print::format::{Piece, c_format};
    pub use crate::print::formatter::{Options, Text};
    pub use crate::print::value::{Address, Debugged, Fixed, Hex, Plain, Print};
    pub use crate::raw_atomic::*;
    pub use crate::rolled::no_unroll;
    pub use crate::shared::takes_any_bytes;
    pub use crate::signature::*;
    pub use crate::target::*;
    pub use crate::unroll::repeat;
    pub use crate::warp::{exchange, source};
}
