//! The launch model: from a kernel, a GPU and a launch to a verdict, and the verdict's wording. It does no I/O.
//!
//! Use it through `launchfit` or `launchfit-launch`, which re-export it. Items that these pages leave out serve those
//! two crates, and can change in any release.
#![forbid(unsafe_code)]

mod arch;
mod budget;
#[doc(hidden)]
pub mod code;
#[doc(hidden)]
pub mod driver;
#[doc(hidden)]
pub mod failure;
mod fix;
mod framework;
mod gpu;
#[doc(hidden)]
pub mod kernel;
mod launch;
mod loaded;
#[doc(hidden)]
pub mod moves;
mod occupancy;
pub mod render;
mod rules;
#[doc(hidden)]
pub mod select;
#[doc(hidden)]
pub mod text;
mod units;
#[doc(hidden)]
pub mod verdict;
mod violation;

pub use arch::{Arch, ParseArchError};
#[doc(hidden)]
pub use budget::DEFAULT_STACK_BYTES;
pub use budget::{Budget, BudgetError, HeapUse, budget, stack_reservation};
pub use code::{Code, Loads, built_for, loads};
pub use driver::{Driver, ParseDriverError, Release};
pub use failure::Failure;
pub use fix::{Change, Fix};
pub use framework::Framework;
pub use gpu::{Gpu, Limits, UnknownGpu};
pub use kernel::Kernel;
pub use launch::{Launch, SharedOptIn};
pub use loaded::LoadedKernel;
pub use moves::RegisterMoves;
pub use occupancy::{Limiter, Occupancy, OccupancyStep, max_block, occupancy, suggested_block};
pub use rules::violations;
pub use select::{SelectError, select};
pub use units::{Dim3, ParseUnitError, parse_size};
pub use verdict::{Outcome, Verdict, explain};
pub use violation::{DriverError, Resource, Violation};
#[doc(hidden)]
pub use {gpu::WARP, violation::Rule};
