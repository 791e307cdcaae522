//! Ladders: kernels that are changed one step at a time, with each step's code.

use anyhow::{Result, anyhow};
use launchfit::ptx::Module;
use serde_json::{Value, json};

mod built_in;
mod packed;
mod schema;

pub use built_in::{case, cases};
pub use packed::Packed;
pub use schema::data::{Argument, Array, Class, Element, Own, Role, Tolerance};
pub use schema::{Build, Code, FreeMemory, Grid, Ladder, Panic, Profile, Saving, Setup, Shape, Step};

/// A module, and the kernel that is chosen from it.
pub type Identity<'a> = (&'a [u8], Option<&'a str>);

/// Whether `typed` is this name, in any case and with `_` for `-`.
pub fn is_named(name: &str, typed: &str) -> bool {
    name.replace('_', "-").eq_ignore_ascii_case(&typed.replace('_', "-"))
}

impl Ladder {
    /// Its step of this name.
    pub fn step(&self, name: &str) -> Result<&Step> {
        self.steps.iter().find(|step| step.name == name).ok_or_else(|| anyhow!("{} has no step `{name}`", self.name))
    }

    /// Adds a sweep's steps, each with the first step's module under its own cap or bound.
    pub fn add_swept(&mut self, steps: impl IntoIterator<Item = Step>) {
        for mut step in steps {
            step.code = match self.steps.first() {
                Some(Step { code: Code::Ptx(ptx), build, .. }) if *build != step.build => {
                    Code::Ptx(step.build.bounded(ptx).into())
                }
                first => first.map(|first| first.code.clone()).unwrap_or_default(),
            };
            self.steps.push(step);
        }
    }

    /// Whether it is one of the suite's cases as that was built, which a worker has already.
    pub fn is_built_in(&self) -> bool {
        self.own.is_none() && !self.steps.iter().any(|step| step.swept)
    }
}

impl Build {
    /// `ptx` with the cap or the launch bound on every kernel, in place of those that would contradict it.
    pub fn bounded(&self, ptx: &str) -> String {
        let (dropped, added): (&[&str], _) = match (self.max_registers, self.launch_bound) {
            (Some(registers), _) => (&[".maxnreg", ".minnctapersm"], format!(".maxnreg {registers}")),
            (None, Some(threads)) => (&[".maxnreg", ".minnctapersm", ".maxntid"], format!(".maxntid {threads}")),
            (None, None) => return ptx.to_owned(),
        };
        // What is no PTX is refused when its kernels are read.
        Module::scan(ptx).map_or_else(|_| ptx.to_owned(), |module| module.with_directives(|_| true, dropped, &added))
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

    /// Its PTX module, scanned.
    pub fn scan(&self) -> Option<Module<'_>> {
        Module::scan(self.ptx()).ok()
    }

    /// `case/step`.
    pub fn path(&self) -> String {
        format!("{}/{}", self.case, self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_every_kernel_and_no_function() {
        let ptx = ".version 8.0 // .entry a\n.visible .entry a(\n.param .u64 p, // {first}\n.param .f32 q\n)\n\
            .maxntid 8, 8, 1\n.minnctapersm 2\n{\n}\n.func f()\n{\n}\n.entry b() {}";
        let capped = Build { max_registers: Some(64), ..Build::default() }.bounded(ptx);
        assert!(
            capped.ends_with(")\n.maxntid 8, 8, 1\n.maxnreg 64\n{\n}\n.func f()\n{\n}\n.entry b()\n.maxnreg 64\n{}")
        );
        let bound = Build { launch_bound: Some(512), ..Build::default() }.bounded(&capped);
        assert!(bound.ends_with("q\n)\n.maxntid 512\n{\n}\n.func f()\n{\n}\n.entry b()\n.maxntid 512\n{}"), "{bound}");
    }
}
