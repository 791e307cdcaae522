//! Typed and checked CUDA launches, with the contexts, streams and buffers of cudarc or cust. A launch that cannot succeed
//! is refused with the resource, the amount and the fix.
//!
//! | To | Use |
//! |---|---|
//! | launch Rust kernels by their signatures, with no `unsafe` | [`kernels!`] |
//! | check the launches of any module | [`Launcher`] |
//! | find the fastest block | [`tune`] |
//! | describe a matrix to Hopper's copy engine | [`tensor_map`] |
//!
//! The feature `cust` is on by default, and links the driver. With `default-features = false` and `features = ["cudarc"]`,
//! a program builds and starts on a machine that has no CUDA.

#[cfg(not(any(feature = "cust", feature = "cudarc")))]
compile_error!("launchfit-launch needs its feature `cudarc` or its feature `cust`");

mod arguments;
mod demands;
mod driver;
mod error;
mod launcher;
mod library;
mod occupancy;
mod panics;
mod records;
mod remembered;
mod tensor_map;
#[doc(hidden)]
pub mod timer;
mod tune;
mod typed;

pub use driver::{DriverResult, current_gpu};
pub use error::Error;
pub use launcher::Launcher;
pub use launchfit_model::{Dim3, Gpu, Kernel, Launch, Resource, SharedOptIn, Verdict};
#[cfg(feature = "cudarc")]
pub use library::cudarc::{Arg, Builder, Cudarc, cudarc_context};
#[cfg(feature = "cust")]
pub use library::cust::{Argument, Cust};
pub use library::{Buffer, BufferMut, Context, Library, RawBuffer};
pub use panics::Panic;
pub use records::kernel_panic;
pub use tensor_map::tensor_map;
pub use tune::{Timing, Tuning, tune};
pub use typed::{Loaded, Pointer, PointerMut};

/// What the generated launches are made of. Not part of the API.
#[doc(hidden)]
pub mod __private {
    pub use launchfit_device::__private::{Declares, Slot};
    pub use launchfit_device::cell::AnyCell;
    pub use launchfit_device::prelude::{Chunks, Output, PerBlock, PerWarp, Plane, Rows, Tiles};
    pub use launchfit_device::vector::{Element, Vector};

    pub use crate::typed::{Parameter, Passed, Work, assert_same_layout};
    pub use crate::{__method as method, Buffer, BufferMut, Library, Pointer, PointerMut};
}

/// Compiles the code in the manual.
#[cfg(all(doctest, feature = "cust", feature = "cudarc"))]
#[doc = include_str!("manual.md")]
struct Manual;
