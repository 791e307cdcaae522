//! The choices that shape a module.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::job::Job;

/// How hard rustc optimises. The host's own profile has no say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Profile {
    /// Cargo's release profile: `opt-level = 3`, no debug assertions, no overflow checks.
    #[default]
    Release,
    /// Cargo's dev profile: `opt-level = 0`, with debug assertions and overflow checks.
    ///
    /// Such a kernel often has indirect calls, and then its reported stack leaves out the functions that it calls. If it
    /// dies with an illegal address, raise the context's stack limit.
    Debug,
}

impl Profile {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Release => "release",
            Self::Debug => "debug",
        }
    }
}

/// What a panic does before it traps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Panic {
    /// It records its place and its values, and the `Launcher` of `launchfit-launch` makes the message of them. Under
    /// any other host it only traps.
    #[default]
    Report,
    /// Nothing.
    Trap,
    /// It prints its place, and then its message through `core::fmt`, which costs tens to hundreds of registers.
    Message,
}

/// What Cargo and rustc are told.
#[derive(Clone, Debug, Default, Hash, PartialEq, Serialize, Deserialize)]
pub(crate) struct Compile {
    pub profile: Profile,
    /// Each as its key and its value.
    pub cfgs: Vec<(String, String)>,
    pub cargo_arguments: Vec<String>,
}

/// Refuses limits that no GPU can meet, which ptxas would ignore with only a warning.
pub(crate) fn check_limits(job: &Job) -> Result<(), Error> {
    let within = |what: &str, value: Option<u32>, range: RangeInclusive<u32>| match value {
        Some(value) if !range.contains(&value) => {
            Err(Error::Setting(format!("{what} must be from {} to {}, not {value}", range.start(), range.end())))
        }
        _ => Ok(()),
    };
    within("a launch bound's threads", job.max_threads, 1..=1024)?;
    within("a launch bound's blocks", job.min_blocks, 1..=32)?;
    within("a register cap", job.max_registers, 16..=255)?;
    let resident = job.max_threads.zip(job.min_blocks).map(|(threads, blocks)| threads * blocks);
    within("a launch bound's threads times its blocks", resident, 1..=2048)?;
    if job.max_threads.is_some() && job.max_registers.is_some() {
        return Err(Error::Setting("a kernel takes launch bounds or a register cap, not both".into()));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_limits_that_cannot_hold() {
        for (max_threads, min_blocks, max_registers, cause) in [
            (None, None, Some(0), "from 16 to 255, not 0"),
            (Some(2048), None, None, "not 2048"),
            (Some(1024), Some(4), None, "not 4096"),
            (Some(64), None, Some(32), "not both"),
        ] {
            let error = check_limits(&Job { max_threads, min_blocks, max_registers, ..Job::default() }).unwrap_err();
            assert!(error.to_string().contains(cause), "{error}");
        }
    }
}
