//! Holds a build to a baseline.

use std::collections::HashSet;

use serde::Serialize;

use super::diff::{dropped_ptx, loses_a_launch};
use super::{Build, Entry, Error, Excess, Id, Measure, Tolerance};
use crate::load::pair::{ids, kin, lasting_name, pair};
use crate::model::verdict::linker_decides;
use crate::{Arch, Dim3, Gpu, Kernel, Launch, Loads, Verdict, explain, loads};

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
    /// What is above an absolute limit. See [`Ceilings`](super::Ceilings).
    pub over_limit: Vec<Excess>,
    /// Growth within the tolerance.
    pub tolerated: Vec<Movement>,
    /// Resources that have shrunk.
    pub improvements: Vec<Movement>,
    /// Resources that the baseline gives and the build does not.
    pub unchecked: Vec<Measure>,
    /// Declared and recorded launches that are refused, and kernels that do not compile or load.
    pub refusals: Vec<Verdict>,
    /// The kernels that only the build has.
    pub added: Vec<Id>,
    /// The kernels that only the baseline has.
    pub removed: Vec<Id>,
    /// Those of `removed` whose architecture is no longer built.
    pub dropped_architectures: Vec<Id>,
    /// The kernels that have lost the PTX which newer GPUs would compile.
    pub dropped_ptx: Vec<Id>,
    /// Those of `removed` that have declared launches, which no kernel of the build has taken over.
    pub dropped_declarations: Vec<Declared>,
}

/// What a baseline declares for a kernel.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Declared {
    /// The kernel.
    #[serde(flatten)]
    pub id: Id,
    /// Its blocks.
    pub blocks: Vec<Dim3>,
}

impl Check {
    /// Whether something was compared, nothing grew too much or was dropped, and every declared block launches.
    pub fn passed(&self) -> bool {
        let is_whole = self.dropped_architectures.is_empty()
            && self.dropped_ptx.is_empty()
            && self.dropped_declarations.is_empty();
        self.compared > 0
            && self.regressions.is_empty()
            && self.over_limit.is_empty()
            && self.refusals.is_empty()
            && is_whole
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
/// It is an error if some of the build, a kernel's registers or a resource that `tolerance` names is unknown, since
/// such a check could not fail.
pub fn check(baseline: &Build, build: &Build, tolerance: &Tolerance) -> Result<Check, Error> {
    if !build.unknown.is_empty() {
        return Err(Error::Incomplete(build.unknown.clone()));
    }
    let pairing = pair(baseline, build);
    let mut build = build.clone();
    build.take_over(baseline, &pairing);
    let mut check = Check {
        baseline_compiler: baseline.compiler.clone(),
        compiler: build.compiler.clone(),
        compared: pairing.matched.len(),
        refusals: refusals(&build)?,
        added: ids(&build.entries, &pairing.added),
        removed: ids(&baseline.entries, &pairing.removed),
        dropped_ptx: dropped_ptx(baseline, &build, &pairing.matched),
        ..Check::default()
    };
    check.find_dropped(pairing.removed.iter().map(|&old| &baseline.entries[old]), baseline, &build);
    for &(old, new) in &pairing.matched {
        check.compare(&baseline.entries[old], &build.entries[new], tolerance, build.target);
    }
    let compared = pairing.matched.iter().map(|&(old, _)| &baseline.entries[old]).chain(&build.entries);
    let lacking = |measure: &Measure| compared.clone().find(|entry| measure.of(&entry.kernel).is_none());
    let mut named = Measure::ALL.iter().filter(|&&measure| tolerance.names(measure) && build.failures.is_empty());
    if let Some((measure, entry)) = named.find_map(|measure| Some((measure, lacking(measure)?))) {
        return Err(unread(*measure, &entry.kernel));
    }
    for movements in [&mut check.regressions, &mut check.tolerated, &mut check.improvements] {
        movements.sort();
    }
    check.unchecked.sort();
    check.unchecked.dedup();
    Ok(check)
}

pub(super) fn unread(measure: Measure, kernel: &Kernel) -> Error {
    let (what, hint) = match measure {
        Measure::Registers => ("register count", "give the compiled file, or the whole log"),
        Measure::StackBytes => ("stack", "give the compiled file, or the whole log"),
        Measure::StaticSharedBytes => ("shared memory", "give the linked file, or the whole log"),
        _ => (
            "size of the spills",
            "only ptxas reports spills: give its log or the PTX, also for a baseline, or check `stack`, which holds them",
        ),
    };
    Error::Unknown { kernel: kernel.name.clone(), what, notes: vec![hint.to_owned()] }
}

impl Check {
    fn find_dropped<'a>(&mut self, removed: impl ExactSizeIterator<Item = &'a Entry>, baseline: &Build, build: &Build) {
        if removed.len() == 0 {
            return;
        }
        let kins: HashSet<_> = build.entries.iter().map(kin).collect();
        let built: HashSet<_> = build.entries.iter().map(|entry| (lasting_name(entry), entry.kernel.arch)).collect();
        let names: HashSet<_> = built.iter().map(|(name, _)| name).collect();
        let archs: HashSet<_> = built.iter().map(|&(_, arch)| arch).collect();
        for entry in removed {
            let key = (lasting_name(entry), entry.kernel.arch);
            // With a target, the other architectures were left out on purpose.
            if build.target.is_none() && !built.contains(&key) && (names.contains(&key.0) || !archs.contains(&key.1)) {
                self.dropped_architectures.push(entry.id());
            }
            let is_own =
                entry.dynamic_shared_bytes > 0 || entry.blocks.iter().any(|block| !baseline.blocks.contains(block));
            if is_own && !kins.contains(&kin(entry)) {
                self.dropped_declarations.push(Declared { id: entry.id(), blocks: entry.blocks.clone() });
            }
        }
        self.dropped_architectures.sort();
        self.dropped_declarations.sort();
    }

    fn compare(&mut self, before: &Entry, after: &Entry, tolerance: &Tolerance, target: Option<Arch>) {
        let is_harmless = tolerance.is_for_launches && !loses_a_launch(before, after, target);
        for resource in Measure::ALL {
            match (resource.of(&before.kernel), resource.of(&after.kernel)) {
                (Some(old), Some(new)) if old != new => {
                    let allowed = tolerance.allowed(resource, old).max(if is_harmless { new } else { 0 });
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
    if !build.failures.is_empty() {
        let verdict = |failure: &crate::Failure| {
            failure.verdict(&Kernel::new(&failure.symbol), &Gpu::described(None), &Launch::default())
        };
        return Ok(build.failures.iter().map(verdict).collect());
    }
    let (mut refusals, mut unlinked) = (Vec::new(), None);
    for entry in &build.entries {
        let kernel = &entry.kernel;
        let unknown = |what| Error::Unknown { kernel: kernel.name.clone(), what, notes: build.notes.clone() };
        let loaded = build.target.map_or(Loads::This, |gpu| loads(kernel, gpu));
        let shared_bytes = entry.dynamic_shared_bytes.max(entry.recorded_shared_bytes().unwrap_or(0));
        let declared = entry.blocks.iter().map(|&block| Entry::launch_of(Some(block), shared_bytes));
        let mut launches: Vec<_> = declared.chain(entry.launches.iter().copied()).collect();
        if loaded == Loads::Nothing {
            launches = vec![Launch::default()];
        } else if kernel.registers.is_none() || loaded != Loads::This && !launches.is_empty() {
            return Err(unknown("register count"));
        }
        for mut launch in launches {
            let gpu = build.target.or(kernel.arch).and_then(|arch| Gpu::from_arch(arch).ok());
            let gpu = gpu.ok_or_else(|| unknown("architecture's limits"))?;
            launch.cluster = launch.cluster.or(entry.assumed_cluster());
            if linker_decides(kernel, &gpu, &launch) {
                unlinked.get_or_insert_with(|| unknown("final register count"));
            }
            let mut verdict = explain(kernel, &gpu, &launch);
            if let Some(module) = &entry.module {
                verdict.kernel.name += &format!(" in {module}");
            }
            refusals.extend((!verdict.launches()).then_some(verdict));
        }
    }
    unlinked.filter(|_| refusals.is_empty()).map_or(Ok(refusals), Err)
}
