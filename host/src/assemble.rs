//! Steps through ptxas. A module with a float formatter takes it many seconds, so its output is kept on disk, in
//! `launchfit/assembled` under the user's cache folder.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use indicatif::ParallelProgressIterator;
use launchfit::tools::{Tool, Toolkit};
use launchfit::{Arch, Kernel};
use rayon::prelude::*;

use crate::cache::Entry;
use crate::ladder::{Code, Ladder, Step};
use crate::progress;

/// ptxas, for one architecture.
pub struct Assembler {
    toolkit: Toolkit,
    /// What it assembles for.
    pub arch: Arch,
    name: String,
}

/// A step's machine code, and what ptxas said of it.
pub struct Assembled {
    /// The module.
    pub cubin: Vec<u8>,
    /// The output of `ptxas -v`.
    pub log: String,
}

impl Assembler {
    /// The installed ptxas. The error says how to get one.
    pub fn find(arch: Arch) -> Result<Self> {
        let toolkit = Toolkit::from_env();
        let name = format!("ptxas {}", toolkit.version(Tool::Ptxas)?);
        Ok(Self { toolkit, arch, name })
    }

    /// Such as `ptxas 13.0.88`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Assembles the steps of `cases` in parallel, each distinct module once, so that later calls find them kept.
    pub fn prepare(&self, cases: &[&Ladder]) -> Result<()> {
        let distinct = distinct(cases.iter().flat_map(|case| &case.steps));
        let bar = progress::bar(distinct.len()).with_message(format!("ptxas for {}", self.arch));
        distinct.into_iter().par_bridge().progress_with(bar).try_for_each(|step| self.assemble(step).map(drop))
    }

    /// Whether `step` has been assembled before.
    pub fn has_kept(&self, step: &Step) -> bool {
        self.entry(step).read().is_some()
    }

    /// An entry is the log, a NUL, and the cubin.
    fn entry(&self, step: &Step) -> Entry {
        Entry::new("assembled", (&self.name, self.arch, step.ptx()))
    }

    /// One step.
    pub fn assemble(&self, step: &Step) -> Result<Assembled> {
        if let Code::Cubin(cubin) = &step.code {
            return Ok(Assembled { cubin: cubin.clone(), log: String::new() });
        }
        let entry = self.entry(step);
        if let Some(bytes) = entry.read()
            && let Some(end) = bytes.iter().position(|&byte| byte == 0)
        {
            return Ok(Assembled {
                log: String::from_utf8_lossy(&bytes[..end]).into_owned(),
                cubin: bytes[end + 1..].to_vec(),
            });
        }
        let assembly = self.toolkit.assemble(step.ptx(), self.arch, None);
        let assembly = assembly.with_context(|| format!("assembling {}", step.path()))?;
        entry.write(&[assembly.log.as_bytes(), &[0], &assembly.cubin].concat());
        Ok(Assembled { cubin: assembly.cubin, log: assembly.log })
    }
}

/// One step for each module that is at hand, the longest first, so that the slowest work does not start last.
pub fn distinct<'a>(steps: impl Iterator<Item = &'a Step>) -> Vec<&'a Step> {
    let by_module: BTreeMap<_, _> =
        steps.filter(|step| step.code != Code::Unknown).map(|step| (step.identity(), step)).collect();
    let mut steps: Vec<_> = by_module.into_values().collect();
    steps.sort_by_key(|step| std::cmp::Reverse(step.module().len()));
    steps
}

/// The kernels of `step` in the order in which they run, with what its PTX and a compiler's `log` say of each.
pub fn kernels(step: &Step, log: &str) -> Result<Vec<Kernel>> {
    Ok(launchfit::read::ptx(step.ptx(), log)?)
}
