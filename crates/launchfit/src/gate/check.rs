//! Holds a build to a baseline.

use std::collections::HashSet;

use serde::Serialize;

use super::diff::{dropped_ptx, loses_a_launch};
use super::{Excess, Tolerance};
use crate::load::pair::{ids, kin, lasting_name, pair};
use crate::load::{Build, Entry, Error, Id, Measure};
use crate::model::verdict::linker_decides;
use crate::{
    Arch, Dim3, Gpu, Kernel, Launch, Loads, Outcome, Resource, Verdict, explain, loads, max_block, violations,
};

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
    /// The kernels whose launch bound or required block now refuses a block that launched.
    pub lost_blocks: Vec<Narrowed>,
    /// Why it cannot pass, though nothing is seen to fail.
    pub unknown: Vec<String>,
}

/// A kernel that declares fewer blocks than it could launch.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Narrowed {
    /// The kernel.
    #[serde(flatten)]
    pub id: Id,
    /// Its largest block in the baseline.
    pub old_max_block: u32,
    /// Its launch bound in the build.
    pub launch_bound: Option<u32>,
    /// The only block that it takes in the build.
    pub required_block: Option<Dim3>,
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
        self.outcome() == Outcome::Fits
    }

    /// Whether it passes, fails, or could not be decided.
    pub fn outcome(&self) -> Outcome {
        let is_whole = self.dropped_architectures.is_empty()
            && self.dropped_ptx.is_empty()
            && self.dropped_declarations.is_empty();
        let is_within = self.regressions.is_empty() && self.over_limit.is_empty() && self.lost_blocks.is_empty();
        match self.compared > 0 && is_within && self.refusals.is_empty() && is_whole {
            true if self.unknown.is_empty() => Outcome::Fits,
            true => Outcome::Unknown,
            false => Outcome::Refused,
        }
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
    if let Some(reported) = build.reported_launch().filter(|_| check.refusals.is_empty()) {
        return Err(Error::Reported(reported));
    }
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
    check.lost_blocks.sort();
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
        self.lost_blocks.extend(narrowed(before, after, target));
        let (old, new) = (&before.kernel, &after.kernel);
        if new.registers_are_lower_bound && !old.registers_are_lower_bound {
            self.unknown
                .push(format!("{} is not device-linked yet, which can add registers; give the linked file", new.name));
        }
        let is_harmless = tolerance.is_for_launches && !loses_a_launch(before, after, target);
        for resource in Measure::ALL {
            // A figure that has become a lower bound has not shrunk, and one that stays so has not been seen whole.
            let is_open = match resource {
                Measure::Registers => new.registers_are_lower_bound,
                Measure::StackBytes => new.stack_is_lower_bound && !old.stack_is_lower_bound,
                _ => false,
            };
            match (resource.of(old), resource.of(new)) {
                (Some(old), Some(new)) if is_open && new <= old => self.unchecked.push(resource),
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

/// The kernel, if what it declares has taken away a block that launched.
fn narrowed(before: &Entry, after: &Entry, target: Option<Arch>) -> Option<Narrowed> {
    let (old, new) = (&before.kernel, &after.kernel);
    let gpu = target.or(old.arch).and_then(|arch| Gpu::from_arch(arch).ok()).unwrap_or(Gpu::described(None));
    let old_max_block = max_block(old, &gpu)?;
    let is_lost = match new.required_block {
        Some(_) => new.required_block != old.required_block,
        None => new.launch_bound.is_some_and(|bound| bound < old_max_block),
    };
    let required_block = new.required_block.map(Dim3);
    is_lost.then(|| Narrowed { id: after.id(), old_max_block, launch_bound: new.launch_bound, required_block })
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
        let gpu = build.gpu.clone().or_else(|| Gpu::from_arch(build.target.or(kernel.arch)?).ok());
        if launches.is_empty() {
            // Some kernels take no launch at all, as for their stack.
            let launch = amended!(Launch { cluster: entry.assumed_cluster(), ..Entry::launch_of(None, 0) });
            let any = Gpu::described(None);
            let broken = violations(kernel, gpu.as_ref().unwrap_or(&any), &launch);
            launches.extend(
                broken.iter().any(|broken| gpu.is_some() || broken.resource != Resource::Code).then_some(launch),
            );
        }
        for mut launch in launches {
            let gpu = gpu.clone().or_else(|| launch.block.is_none().then(|| Gpu::described(None)));
            let gpu = gpu.ok_or_else(|| unknown("architecture's limits"))?;
            launch.cluster = launch.cluster.or(entry.assumed_cluster());
            if linker_decides(kernel, &gpu, &launch) {
                unlinked.get_or_insert_with(|| unknown("final register count"));
            }
            if crate::model::moves::may_hang(kernel, &gpu, &launch) {
                unlinked.get_or_insert_with(|| unknown("supply of registers for `setmaxnreg`"));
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
