//! Compares builds, and holds a build to a baseline.
//!
//! ```no_run
//! use launchfit::gate::{Tolerance, check};
//! use launchfit::load::Build;
//!
//! let baseline = Build::read_baseline("launchfit.json".as_ref())?;
//! let build = Build::read(&["kernels".into()], baseline.target)?;
//! assert!(check(&baseline, &build, &Tolerance::default())?.passed());
//! # Ok::<(), launchfit::load::Error>(())
//! ```

mod check;
mod diff;
mod limits;
mod tolerance;

pub use check::{Check, Declared, Movement, Narrowed, check};
pub use diff::{Added, Delta, Diff, Figures, Impact, diff};
pub use limits::{Ceilings, Excess, ParseCeilingsError};
pub use tolerance::{ParseToleranceError, Tolerance};
