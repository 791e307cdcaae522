//! Holds a build to a baseline.

use serde::Serialize;

use super::{Build, Entry, Error, Id, Measure, Tolerance};
use crate::load::pair::{ids, pair};
use crate::{Gpu, Verdict, explain};

/// How a build compares with a baseline.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// The version of the compiler behind the baseline.
    pub baseline_compiler: Option<String>,
    /// The version of the compiler behind the build.
    pub compiler: Option<String>,
    /// How many kernels are in both.
    pub compared: usize,
    /// Growth past the tolerance.
    pub regressions: Vec<Movement>,
    /// Growth within it.
    pub tolerated: Vec<Movement>,
    /// Resources that have shrunk.
    pub improvements: Vec<Movement>,
    /// Resources that the baseline gives and the build does not.
    pub unchecked: Vec<Measure>,
    /// Declared blocks that do not launch.
    pub refusals: Vec<Verdict>,
    /// The kernels that only the build has.
    pub added: Vec<Id>,
    /// The kernels that only the baseline has.
    pub removed: Vec<Id>,
}

impl Check {
    /// Whether something was compared, nothing grew too much and every declared block launches.
    pub fn passed(&self) -> bool {
        self.compared > 0 && self.regressions.is_empty() && self.refusals.is_empty()
    }
}

/// A change in one resource of one kernel.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Movement {
    /// The kernel.
    #[serde(flatten)]
    pub id: Id,
    /// The resource.
    pub resource: Measure,
    /// Its amount in the baseline.
    pub old: u64,
    /// Its amount in the build.
    pub new: u64,
    /// The most that would pass.
    pub allowed: u64,
}

/// Compares `build` with `baseline`. The blocks that `build` declares for a kernel replace those of the baseline.
///
/// It is an error if a kernel's registers are unknown, since such a check could not fail.
pub fn check(baseline: &Build, build: &Build, tolerance: &Tolerance) -> Result<Check, Error> {
    let mut build = build.clone();
    build.inherit(baseline);
    let pairing = pair(&baseline.entries, &build.entries);
    let mut check = Check {
        baseline_compiler: baseline.compiler.clone(),
        compiler: build.compiler.clone(),
        compared: pairing.matched.len(),
        refusals: refusals(&build)?,
        added: ids(&build.entries, &pairing.added),
        removed: ids(&baseline.entries, &pairing.removed),
        ..Check::default()
    };
    for (old, new) in pairing.matched {
        check.compare(&baseline.entries[old], &build.entries[new], tolerance);
    }
    for movements in [&mut check.regressions, &mut check.tolerated, &mut check.improvements] {
        movements.sort();
    }
    check.unchecked.sort();
    check.unchecked.dedup();
    Ok(check)
}

impl Check {
    fn compare(&mut self, before: &Entry, after: &Entry, tolerance: &Tolerance) {
        for resource in Measure::ALL {
            match (resource.of(&before.kernel), resource.of(&after.kernel)) {
                (Some(old), Some(new)) if old != new => {
                    let allowed = tolerance.allowed(resource, old);
                    let list = match new {
                        _ if new < old => &mut self.improvements,
                        _ if new <= allowed => &mut self.tolerated,
                        _ => &mut self.regressions,
                    };
                    list.push(Movement { id: after.id(), resource, old, new, allowed });
                }
                (Some(_), None) => self.unchecked.push(resource),
                _ => {}
            }
        }
    }
}

fn refusals(build: &Build) -> Result<Vec<Verdict>, Error> {
    let mut refusals = Vec::new();
    for entry in &build.entries {
        let unknown = |what| Error::Unknown { kernel: entry.kernel.name.clone(), what, notes: build.notes.clone() };
        entry.kernel.registers.ok_or_else(|| unknown("register count"))?;
        for &block in &entry.blocks {
            let gpu = entry.kernel.arch.and_then(|arch| Gpu::from_arch(arch).ok());
            let gpu = gpu.ok_or_else(|| unknown("architecture's limits"))?;
            let launch = Entry::launch_of(Some(block), entry.dynamic_shared_bytes);
            let mut verdict = explain(&entry.kernel, &gpu, &launch);
            if let Some(module) = &entry.module {
                verdict.kernel.name += &format!(" in {module}");
            }
            refusals.extend((!verdict.launches()).then_some(verdict));
        }
    }
    Ok(refusals)
}
