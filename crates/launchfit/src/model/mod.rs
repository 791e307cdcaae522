//! The launch model: from a kernel, a GPU and a launch to a verdict. It does no I/O.
#![forbid(unsafe_code)]

mod arch;
pub(crate) mod budget;
pub(crate) mod code;
pub(crate) mod driver;
pub(crate) mod failure;
mod fix;
mod framework;
pub(crate) mod gpu;
pub(crate) mod kernel;
mod launch;
mod loaded;
pub(crate) mod occupancy;
mod rules;
pub(crate) mod select;
mod units;
pub(crate) mod verdict;
mod violation;

pub use arch::{Arch, ParseArchError};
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
pub use occupancy::{Limiter, Occupancy, OccupancyStep, max_block, occupancy, suggested_block};
pub use rules::violations;
pub use select::{SelectError, select};
pub use units::{Dim3, ParseUnitError, parse_size};
pub use verdict::{Outcome, Verdict, explain};
pub(crate) use violation::Rule;
pub use violation::{DriverError, Resource, Violation};
