//! Ladders: kernels that are changed one step at a time, with each step's code.

use anyhow::{Result, anyhow};

mod built_in;
mod schema;

pub use built_in::{case, cases};
pub use schema::{Build, Code, FreeMemory, Grid, Ladder, Panic, Profile, Saving, Setup, Step};

/// Whether `typed` is this name, in any case and with `_` for `-`.
pub fn is_named(name: &str, typed: &str) -> bool {
    name.replace('_', "-").eq_ignore_ascii_case(&typed.replace('_', "-"))
}

impl Ladder {
    /// Its step of this name.
    pub fn step(&self, name: &str) -> Result<&Step> {
        self.steps.iter().find(|step| step.name == name).ok_or_else(|| anyhow!("{} has no step `{name}`", self.name))
    }
}

impl Step {
    /// Its PTX module, or nothing if it has none.
    pub fn ptx(&self) -> &str {
        match &self.code {
            Code::Ptx(ptx) => ptx,
            _ => "",
        }
    }

    /// `case/step`.
    pub fn path(&self) -> String {
        format!("{}/{}", self.case, self.name)
    }
}
