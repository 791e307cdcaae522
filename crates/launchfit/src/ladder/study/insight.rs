//! What `inspect` says of a module: the part that a study shows.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use crate::inspect::{Inspection, LiveRegisters, Note, Options, OwnFiles, Role, Site, inspect};
use crate::ptx::apart::with_lines_apart;
use crate::tools::{Tool, ToolError, Toolkit};
use crate::{Arch, Gpu};
use anyhow::{Context, Result};
use indicatif::ParallelProgressIterator;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::listing::{self, Excerpt};
use crate::compile::assemble::Assembler;
use crate::compile::cache::Entry;
use crate::ladder::progress;
use crate::ladder::{Identity, Step};

/// Raised when `inspect` answers differently within one version, so that answers in the cache are not taken for its own.
const REVISION: u32 = 8;

/// One kernel, inspected.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Insight {
    /// The kernel's name.
    pub name: String,
    /// The registers that a thread has at the peak, such as `of 96 allocated`.
    pub allowance: Option<String>,
    /// What each `setmaxnreg` gives a thread, and how much of that it uses.
    pub roles: Vec<String>,
    /// The causes, with the largest saving first.
    pub causes: Vec<Finding>,
    /// Where the most registers are live.
    pub peak: Option<Live>,
    /// The most that are live on each line.
    pub lines: Option<Vec<Live>>,
    /// Its machine code.
    pub listing: Option<Excerpt>,
    /// What could not be answered.
    pub notes: Vec<String>,
}

/// Something that costs registers or stack.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    /// What it is and what it costs.
    pub message: String,
    /// Whether taking it out was measured to gain nothing.
    #[serde(default)]
    pub saves_nothing: bool,
    /// What to do about it.
    pub help: String,
    /// Where it is.
    pub places: Vec<Place>,
    /// What it brings with it, or why it is there.
    pub brings: Vec<String>,
}

/// A count of live registers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Live {
    /// How many.
    pub live_registers: u32,
    /// Where.
    #[serde(flatten)]
    pub place: Place,
}

/// A place in the source.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Place {
    file: Option<String>,
    line: Option<u32>,
    function: String,
    /// The function that is called there.
    pub callee: Option<String>,
}

impl Place {
    /// Its line, if it is in `file` of the case of `step`.
    pub fn line_in(&self, step: &Step, file: &str) -> Option<u32> {
        self.line.filter(|_| self.file.as_ref().is_some_and(|path| step.is_source(path, file)))
    }

    /// `naive.rs:13`, or else the function. The rest of the path is of the machine that built the suite.
    pub fn short(&self) -> String {
        let name = self.file.iter().flat_map(|file| file.rsplit(['/', '\\'])).next();
        match name.zip(self.line) {
            Some((name, line)) => format!("{name}:{line}"),
            None => self.function.clone(),
        }
    }
}

/// The kernels of each of `steps`, by its PTX. Each step comes with the files that are shown of it.
pub(super) fn of_modules(steps: Vec<(&Step, OwnFiles)>, arch: Arch) -> HashMap<Identity<'_>, Result<Vec<Insight>>> {
    let (toolkit, assembler) = (Toolkit::from_env(), Assembler::find(arch));
    let tools = [Tool::Ptxas, Tool::Nvdisasm].map(|tool| match toolkit.version(tool) {
        Ok(version) => version.to_string(),
        Err(error) => error.to_string(),
    });
    let of_module = |step: &Step, own_files: OwnFiles| -> Result<_> {
        let key = (env!("CARGO_PKG_VERSION"), REVISION, &tools, arch, step.identity(), &own_files);
        let entry = Entry::new("inspected", key);
        if let Some(kept) = entry.read().and_then(|json| serde_json::from_slice(&json).ok()) {
            return Ok(kept);
        }
        let (gpu, kernel, toolkit) = (Some(Gpu::from_arch(arch)?), step.kernel.clone(), Some(toolkit.clone()));
        let assembler = assembler.as_ref().ok().filter(|_| !step.ptx().is_empty());
        let assembly = assembler.and_then(|assembler| assembler.assemble(&to_assemble(step, &own_files)).ok());
        let options = Options { gpu, sass: true, kernel, toolkit, assembly, own_files, ..Options::default() };
        let inspections = inspect(step.module(), &options)?;
        let kernels: Vec<_> = inspections.iter().map(|inspection| reduce(inspection, &options.own_files)).collect();
        let mut notes = inspections.iter().flat_map(|inspection| &inspection.notes);
        if !notes.any(may_pass) {
            entry.write(&serde_json::to_vec(&kernels)?);
        }
        Ok(kernels)
    };
    let bar = progress::bar(steps.len()).with_message(format!("inspect for {arch}"));
    let steps = steps.into_iter().par_bridge().progress_with(bar);
    steps.map(|(step, shown)| (step.identity(), of_module(step, shown).context("`inspect` failed"))).collect()
}

/// The step's PTX, which the run has assembled already, unless ptxas would lose one of its `shown` lines.
fn to_assemble<'a>(step: &'a Step, shown: &OwnFiles) -> Cow<'a, str> {
    let loses_a_line = step.scan().is_some_and(|module| {
        let own: HashSet<_> = module.files().filter(|(_, path)| shown.contains_key(path)).map(|file| file.0).collect();
        module.loses_a_line(|file| own.contains(&file))
    });
    if loses_a_line { with_lines_apart(step.ptx()).into() } else { step.ptx().into() }
}

/// Whether a tool failed in a way that another try might not repeat, as when it is killed.
fn may_pass(note: &Note) -> bool {
    match note {
        Note::NotAssembled(error)
        | Note::NotDisassembled(error)
        | Note::NoLifeRanges(error)
        | Note::NotMeasured(error) => !matches!(error, ToolError::Missing { .. }),
        _ => false,
    }
}

fn reduce(inspection: &Inspection, shown: &OwnFiles) -> Insight {
    let place = |site: &Site| Place {
        file: site.location.as_ref().map(|at| at.file.to_string()),
        line: site.location.as_ref().map(|at| at.line),
        function: site.function.to_string(),
        callee: site.callee.as_deref().map(str::to_owned),
    };
    let live = |live: &LiveRegisters| Live { live_registers: live.registers, place: place(&live.site) };
    let role = |role: &Role| {
        format!("from {} a thread has {} and uses {}", place(&role.site).short(), role.registers, role.live_registers)
    };
    let inside = |cause| inspection.findings.iter().filter(move |finding| finding.inside == cause);
    let causes = inside(None).map(|finding| Finding {
        message: inspection.describe(finding),
        saves_nothing: inspection.saves_nothing(finding),
        help: inspection.advise(finding).to_owned(),
        places: finding.sites.iter().map(place).collect(),
        brings: inside(Some(finding.cause))
            .map(|inner| inspection.describe(inner))
            .chain(finding.reason.clone())
            .collect(),
    });
    let profile = inspection.profile.as_ref();
    Insight {
        name: inspection.kernel.name.clone(),
        allowance: inspection.allowance(),
        roles: profile.iter().flat_map(|profile| &profile.roles).map(role).collect(),
        causes: causes.collect(),
        peak: profile.map(|profile| live(&profile.peak)),
        lines: profile.map(|profile| profile.lines.iter().map(live).collect()),
        listing: inspection.sass.as_deref().map(|sass| listing::sass(sass, shown)),
        notes: inspection.remarks().collect(),
    }
}
