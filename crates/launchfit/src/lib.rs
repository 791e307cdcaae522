//! Says why a CUDA kernel cannot launch: which resource, how much, and what fixes it.
//!
//! ```
//! use launchfit::{Kernel, Launch, explain};
//!
//! let mut blur = Kernel::new("blur");
//! blur.registers = Some(96);
//! let verdict = explain(&blur, &"h100".parse()?, &Launch::new(672));
//! assert!(verdict.to_string().contains("launch at most 640 threads per block"));
//! # Ok::<(), launchfit::UnknownGpu>(())
//! ```
//!
//! The launch model does no I/O and needs no feature. With `analysis`, `read` gets [`Kernel`]s from logs and compiled
//! code, `load` makes a `Build` of files and folders, `inspect` says where registers go, and `gate` compares builds.
//!
//! Items that these pages leave out serve the project's own commands, and can change in any release.

#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports, reason = "the lower floors serve the command too"))]

// `cli` names the library as any other program would.
#[cfg(feature = "cli")]
extern crate self as launchfit;

/// `Kernel { arch, ..other }`, which Rust refuses outside the crate of a struct that may gain fields.
#[cfg(feature = "analysis")]
macro_rules! amended {
    ($type:ident { $($field:ident $(: $value:expr)?,)* ..$base:expr }) => {{
        let mut amended: $type = $base;
        $(amended.$field = amended!($field $(: $value)?);)*
        amended
    }};
    ($field:ident) => { $field };
    ($field:ident: $value:expr) => { $value };
}

#[cfg(feature = "analysis")]
#[doc(hidden)]
pub mod audit;
#[cfg(feature = "ladders")]
#[doc(hidden)]
pub mod capture;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "ladders")]
#[doc(hidden)]
pub mod compile;
#[cfg(feature = "analysis")]
#[doc(hidden)]
pub mod diagnose;
#[cfg(feature = "ladders")]
#[doc(hidden)]
pub mod exit;
#[cfg(feature = "analysis")]
pub mod file;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod fit;
#[cfg(feature = "analysis")]
pub mod gate;
#[cfg(feature = "analysis")]
pub mod inspect;
#[cfg(feature = "ladders")]
#[doc(hidden)]
pub mod ladder;
#[cfg(feature = "analysis")]
pub mod load;
#[cfg(feature = "analysis")]
#[doc(hidden)]
pub mod ptx;
#[cfg(feature = "analysis")]
pub mod read;
pub mod render;
#[cfg(feature = "analysis")]
pub mod testing;
#[cfg(feature = "analysis")]
pub mod tools;
#[cfg(all(feature = "cli", target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
#[doc(hidden)]
pub mod watch;

use launchfit_model as model;
#[doc(hidden)]
pub use model::DEFAULT_STACK_BYTES;
#[doc(hidden)]
pub use model::select::{could_name, is_excluded};
#[cfg(feature = "analysis")]
use model::text;
#[doc(inline)]
pub use model::{
    Arch, Budget, BudgetError, Change, Code, Dim3, Driver, DriverError, Failure, Fix, Framework, Gpu, HeapUse, Kernel,
    Launch, Limiter, Limits, LoadedKernel, Loads, Occupancy, OccupancyStep, Outcome, ParseArchError, ParseDriverError,
    ParseUnitError, RegisterMoves, Release, Resource, SelectError, SharedOptIn, UnknownGpu, Verdict, Violation, budget,
    built_for, explain, loads, max_block, occupancy, parse_size, select, stack_reservation, suggested_block,
    violations,
};
#[cfg(feature = "analysis")]
pub use tools::local::local_gpu;
