//! The suite's built-in cases, shared with its worker, its tests and its benchmarks. It is not an API: use the command
//! and its JSON. `launchfit::ladder` predicts, runs, checks and times them.

#![doc(hidden)]

#[cfg(feature = "cuda")]
pub mod bench;
mod cases;

use std::env;

use anyhow::{Context, Result};
pub use cases::{case, cases, checked_cases};
use launchfit::ladder::Runner;

/// The worker that is installed beside this program. Cargo keeps tests and benchmarks one folder below it.
///
/// It is a program of its own because cust links the driver, and so cannot start without one.
pub fn runner() -> Result<Runner> {
    let name = format!("launchfit-suite-worker{}", env::consts::EXE_SUFFIX);
    let program = env::current_exe()?;
    let beside = program.ancestors().skip(1).take(2).map(|folder| folder.join(&name));
    let mut found = beside.filter(|path| cfg!(feature = "cuda") && path.is_file());
    let path = found.next().context("this build has no worker, which is behind the `cuda` feature")?;
    Ok(Runner { program: path.into(), arguments: Vec::new() })
}
