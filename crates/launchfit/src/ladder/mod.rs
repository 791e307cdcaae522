//! Ladders: kernels that are changed one step at a time, and are then predicted, or run, checked and timed.
//!
//! ```text
//! form (a file) or any other maker -> Ladder -> predict (ptxas, the model) or measure (worker, driver) -> report
//! ```
//!
//! All device work is in a child process, the [`worker`], which a [`Runner`] starts.

mod captured;
mod cure;
mod data;
pub mod form;
pub mod judge;
pub mod measure;
pub mod own;
mod packed;
mod plan;
pub mod predict;
pub mod progress;
pub mod protocol;
pub mod random;
pub mod report;
mod resources;
pub mod runner;
pub mod saved;
mod schema;
pub mod study;
pub mod sweep;
pub mod worker;

use std::path::Path;

use anyhow::{Result, anyhow};
pub use data::{Argument, Array, Class, Element, Own, Role, Tolerance};
pub use packed::Packed;
pub use runner::Runner;
pub use schema::{FreeMemory, Grid, Ladder, Saving, Setup, Shape, Step};
use serde_json::{Value, json};

use crate::compile::Code;
use crate::ptx::{Header, Module};

/// A module, and the kernel that is chosen from it.
pub type Identity<'a> = (&'a [u8], Option<&'a str>);

/// Whether `typed` is this name, in any case and with `_` for `-`.
pub fn is_named(name: &str, typed: &str) -> bool {
    name.replace('_', "-").eq_ignore_ascii_case(&typed.replace('_', "-"))
}

impl Ladder {
    /// A ladder of ready-made `steps`, each with its module, its kernel and its launch, on the data of a capture.
    pub fn of_capture(name: &str, capture: &Path, mut steps: Vec<Step>) -> Self {
        steps.iter_mut().for_each(|step| name.clone_into(&mut step.case));
        let own = Some(Own { capture: Some(capture.to_owned()), ..Own::default() });
        Self { name: name.to_owned(), len: 1, unit: "launch".to_owned(), steps, own, ..Self::default() }
    }

    /// Its step of this name.
    pub fn step(&self, name: &str) -> Result<&Step> {
        self.steps.iter().find(|step| step.name == name).ok_or_else(|| anyhow!("{} has no step `{name}`", self.name))
    }

    /// Adds a sweep's steps, each with the first step's module under its own cap or bound.
    pub fn add_swept(&mut self, steps: impl IntoIterator<Item = Step>) -> Result<()> {
        for mut step in steps {
            step.code = match self.steps.first() {
                Some(Step { code: Code::Ptx(ptx), build, .. }) if *build != step.build => {
                    Code::Ptx(step.build.limit(ptx, step.kernel.as_deref().as_slice())?.into())
                }
                first => first.map(|first| first.code.clone()).unwrap_or_default(),
            };
            self.steps.push(step);
        }
        Ok(())
    }

    /// Whether it is one of the suite's cases as that was built, which a worker has already.
    pub fn is_built_in(&self) -> bool {
        self.own.is_none() && !self.steps.iter().any(|step| step.swept)
    }
}

impl Step {
    /// Its module's bytes.
    pub fn module(&self) -> &[u8] {
        match &self.code {
            Code::Cubin(cubin) => cubin,
            _ => self.ptx().as_bytes(),
        }
    }

    /// What decides its machine code. Steps for which this is equal are inspected and assembled once.
    pub fn identity(&self) -> Identity<'_> {
        (self.module(), self.kernel.as_deref())
    }

    /// Whether a path in its module's line information is the source of this name.
    pub fn is_source(&self, path: &str, name: &str) -> bool {
        if !self.includes.is_empty() {
            return self.paths.get(path).is_some_and(|known| known == name);
        }
        let mut parts = path.rsplit(['/', '\\']);
        parts.next() == Some(name) && parts.next().is_some_and(|folder| is_named(&self.case, folder))
    }

    /// How it is built and launched, as keys and values of its ladder's file. What is off or absent is left out.
    pub fn settings(&self) -> Vec<(String, Value)> {
        fn flatten(key: String, value: Value) -> Vec<(String, Value)> {
            match value {
                Value::Object(fields) => {
                    fields.into_iter().flat_map(|(name, field)| flatten(format!("{key}.{name}"), field)).collect()
                }
                _ if value.is_null() || value == false || value == 0 => Vec::new(),
                _ => vec![(key, value)],
            }
        }
        let mut settings =
            [flatten("build".into(), json!(self.build)), flatten("launch".into(), json!(self.launch))].concat();
        settings.retain(|(key, _)| key != "build.panic" || self.file.ends_with(".rs"));
        settings
    }

    /// Its PTX module, or nothing if it has none.
    pub fn ptx(&self) -> &str {
        match &self.code {
            Code::Ptx(ptx) => ptx,
            _ => "",
        }
    }

    /// The architecture that it is built for, if a GPU of architecture `gpu` cannot load it.
    pub fn needs(&self, gpu: crate::Arch) -> Option<crate::Arch> {
        match &self.code {
            Code::Ptx(ptx) => Header::scan(ptx).target.filter(|target| !target.compiles_for(gpu)),
            Code::Cubin(_) => {
                resources::kernels(self, &Default::default()).ok()?.first()?.arch.filter(|own| !own.runs_on(gpu))
            }
            Code::Unknown => None,
        }
    }

    /// Its PTX module, scanned.
    pub fn scan(&self) -> Option<Module<'_>> {
        Module::scan(self.ptx()).ok()
    }

    /// `case/step`.
    pub fn path(&self) -> String {
        format!("{}/{}", self.case, self.name)
    }
}
