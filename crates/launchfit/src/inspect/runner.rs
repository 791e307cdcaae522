//! Runs the tools for an inspection, and counts the runs.

use std::string::FromUtf8Error;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::Arch;
use crate::tools::{Arg, Assembly, Cap, Tool, ToolError, Toolkit};

/// How far an inspection has got, in runs of a tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The runs that have ended.
    pub done: usize,
    /// The runs that are known to be needed. It grows as findings call for more.
    pub planned: usize,
}

pub(super) struct Runner<'a> {
    toolkit: &'a Toolkit,
    /// A module that has been assembled already.
    known: Option<(&'a [u8], &'a Assembly)>,
    report: &'a (dyn Fn(Progress) + Sync),
    done: AtomicUsize,
    planned: AtomicUsize,
}

impl<'a> Runner<'a> {
    pub fn new(
        toolkit: &'a Toolkit,
        known: Option<(&'a [u8], &'a Assembly)>,
        report: &'a (dyn Fn(Progress) + Sync),
    ) -> Self {
        Self { toolkit, known, report, done: AtomicUsize::new(0), planned: AtomicUsize::new(0) }
    }

    pub fn plan(&self, runs: usize) {
        self.count(&self.planned, runs);
    }

    fn count(&self, counter: &AtomicUsize, runs: usize) {
        counter.fetch_add(runs, Ordering::Relaxed);
        let done = self.done.load(Ordering::Relaxed);
        let planned = self.planned.load(Ordering::Relaxed).max(done);
        (self.report)(Progress { done, planned });
    }

    pub fn assemble(&self, ptx: &str, arch: Arch, cap: Option<Cap>, entries: &[&str]) -> Result<Assembly, ToolError> {
        let result = match self.known {
            Some((text, assembly)) if cap.is_none() && text == ptx.as_bytes() => Ok(assembly.clone()),
            _ => self.toolkit.assemble_entries(ptx, arch, cap, entries),
        };
        self.count(&self.done, 1);
        result
    }

    /// The listing of the code of `cubin`, or only of the functions with these symbol indices.
    pub fn disassemble(&self, cubin: &[u8], options: &[&str], only: Option<&str>) -> Result<String, ToolError> {
        let only = only.into_iter().flat_map(|indices| ["-fun", indices]);
        let words = ["-c"].into_iter().chain(options.iter().copied()).chain(only);
        let args: Vec<_> = words.map(Arg::text).chain([Arg::Input]).collect();
        let result = self.toolkit.run(Tool::Nvdisasm, &args, cubin);
        self.count(&self.done, 1);
        let lossy = |error: FromUtf8Error| String::from_utf8_lossy(error.as_bytes()).into_owned();
        result.map(|output| String::from_utf8(output.data).unwrap_or_else(lossy))
    }
}
