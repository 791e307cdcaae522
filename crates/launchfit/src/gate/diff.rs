//! What differs between two builds.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use crate::load::pair::{ids, lasting_name, pair, resources};
use crate::load::{Build, Entry, Id};
use crate::model::Rule;
use crate::model::select::without_parameters;
use crate::{Arch, Code, Dim3, Gpu, max_block, occupancy, suggested_block, violations};

/// What differs between two builds. `Serialize` gives the body of `diff`'s JSON.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// The version of the compiler behind the old build.
    pub old_compiler: Option<String>,
    /// The version of the compiler behind the new build.
    pub new_compiler: Option<String>,
    /// The block that occupancy is for; `None` for each kernel's best.
    pub block: Option<Dim3>,
    /// The kernels that differ, by impact, with those that got worse first.
    pub changed: Vec<Delta>,
    /// The kernels that only the new build has.
    pub added: Vec<Id>,
    /// The kernels that only the old build has.
    pub removed: Vec<Id>,
    /// How many of `added` are for each architecture that the old build has no code for.
    pub new_architectures: BTreeMap<Arch, usize>,
    /// How many of `removed` are for each architecture that the new build has no code for.
    pub gone_architectures: BTreeMap<Arch, usize>,
    /// The others of `added`, and any kernel that only a new architecture has, with the most registers first.
    pub new_kernels: Vec<Added>,
    /// The others of `removed`, and any kernel that only a dropped architecture had.
    pub gone_kernels: Vec<Id>,
    /// The kernels that have lost the PTX which newer GPUs would compile.
    pub dropped_ptx: Vec<Id>,
    /// How many kernels are the same in both.
    pub unchanged: usize,
    /// What could not be read of either build, and so was not compared.
    pub unknown: Vec<String>,
}

/// A kernel that only the new build has.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Added {
    /// Which kernel it is.
    #[serde(flatten)]
    pub id: Id,
    /// What it needs.
    #[serde(flatten)]
    pub figures: Figures,
}

/// One kernel before and after.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Delta {
    /// Which kernel it is in the new build.
    #[serde(flatten)]
    pub id: Id,
    /// The most that the change affects.
    pub impact: Impact,
    /// Whether that got worse.
    pub worse: bool,
    /// Before.
    pub old: Figures,
    /// After.
    pub new: Figures,
}

/// What a change affects, the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Impact {
    /// Which blocks launch.
    Launch,
    /// How many warps an SM holds.
    Occupancy,
    /// Neither.
    Resources,
}

/// A kernel's resources, and what they mean on its architecture.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Figures {
    /// Registers per thread.
    pub registers: Option<u32>,
    /// Stack per thread.
    pub stack_bytes: Option<u64>,
    /// Registers stored to local memory.
    pub spill_store_bytes: Option<u64>,
    /// Registers loaded from local memory.
    pub spill_load_bytes: Option<u64>,
    /// Static shared memory per block.
    pub static_shared_bytes: Option<u64>,
    /// The largest block.
    pub max_block: Option<u32>,
    /// From 0 to 1.
    pub occupancy: Option<f64>,
    /// Whether the block launches, or without a block whether any does.
    pub launches: Option<bool>,
}

impl Figures {
    fn new(entry: &Entry, target: Option<Arch>, block: Option<Dim3>, shared_bytes: u64) -> Self {
        let kernel = &entry.kernel;
        let gpu = target.or(kernel.arch).and_then(|arch| Gpu::from_arch(arch).ok());
        let gpu = gpu.as_ref().filter(|_| kernel.registers.is_some());
        let launch = Entry::launch_of(block, shared_bytes);
        let fraction = |gpu| {
            let best = || suggested_block(kernel, gpu, &launch).map(Dim3::from);
            let block = block.or(kernel.required_block.map(Dim3)).or_else(best);
            Some(occupancy(kernel, gpu, &Entry::launch_of(block, shared_bytes))?.fraction())
        };
        Self {
            registers: kernel.registers,
            stack_bytes: kernel.stack_bytes,
            spill_store_bytes: kernel.spill_store_bytes,
            spill_load_bytes: kernel.spill_load_bytes,
            static_shared_bytes: kernel.static_shared_bytes,
            max_block: gpu.and_then(|gpu| max_block(kernel, gpu)),
            occupancy: gpu.and_then(fraction),
            launches: gpu
                .map(|gpu| violations(kernel, gpu, &launch).iter().all(|broken| broken.rule == Rule::NeedsCluster)),
        }
    }
}

/// Compares two builds by kernel and architecture. A figure that either does not give is not compared.
///
/// Occupancy is for `block`, or else for the block at which each kernel does best.
pub fn diff(old: &Build, new: &Build, block: Option<Dim3>) -> Diff {
    let mut pairing = pair(old, new);
    let is_known = |entry: &Entry| entry.kernel.registers.is_some();
    pairing.matched.retain(|&(before, after)| is_known(&old.entries[before]) && is_known(&new.entries[after]));
    let deltas = (pairing.matched.iter())
        .map(|&(before, after)| delta(&old.entries[before], &new.entries[after], new.target, block));
    let gaps = |side: &'static str, build: &Build| {
        build.gaps().into_iter().map(move |gap| format!("in the {side} build, {gap}"))
    };
    let mut changed: Vec<_> = deltas.flatten().collect();
    changed.sort_by_cached_key(|delta| {
        let (old, new) = (delta.old, delta.new);
        let moved = old.registers.unwrap_or(0).abs_diff(new.registers.unwrap_or(0));
        (delta.impact, !delta.worse, Reverse(moved), delta.id.clone())
    });
    let (new_architectures, arrivals) = split(new, &pairing.added, old);
    let (gone_architectures, departures) = split(old, &pairing.removed, new);
    let added = |entry: &Entry| Added {
        id: entry.id(),
        figures: Figures::new(entry, new.target, block, entry.recorded_shared_bytes().unwrap_or(0)),
    };
    let mut new_kernels: Vec<_> = arrivals.iter().map(|&index| added(&new.entries[index])).collect();
    new_kernels.sort_by(|a, b| (b.figures.registers, &a.id).cmp(&(a.figures.registers, &b.id)));
    Diff {
        new_architectures,
        gone_architectures,
        new_kernels,
        gone_kernels: ids(&old.entries, &departures),
        dropped_ptx: dropped_ptx(old, new, &pairing.matched),
        old_compiler: old.compiler.clone(),
        new_compiler: new.compiler.clone(),
        block,
        unchanged: pairing.matched.len() - changed.len(),
        changed,
        unknown: gaps("old", old).chain(gaps("new", new)).collect(),
        added: ids(&new.entries, &pairing.added),
        removed: ids(&old.entries, &pairing.removed),
    }
}

/// The `matched` kernels that had PTX beside their machine code, and have none now. With a target, other GPUs do not count.
pub(super) fn dropped_ptx(old: &Build, new: &Build, matched: &[(usize, usize)]) -> Vec<Id> {
    let is_bare = |entry: &Entry| entry.kernel.code == Some(Code::Cubin) && entry.fallback_ptx().is_none();
    let has_lost = |&&(before, after): &&(usize, usize)| {
        new.target.is_none() && old.entries[before].fallback_ptx().is_some() && is_bare(&new.entries[after])
    };
    ids(&new.entries, &matched.iter().filter(has_lost).map(|&(_, after)| after).collect::<Vec<_>>())
}

/// Of the entries of `build` that `other` lacks: how many are for each architecture that `other` does not have, and
/// the indices of those that this does not account for.
fn split(build: &Build, indices: &[usize], other: &Build) -> (BTreeMap<Arch, usize>, Vec<usize>) {
    let others = || other.entries.iter().filter(|_| !indices.is_empty());
    let archs: HashSet<_> = others().map(|entry| entry.kernel.arch).collect();
    // A kernel is the same with other parameters.
    let function = |entry: &Entry| without_parameters(&lasting_name(entry)).to_owned();
    let functions: HashSet<_> = others().map(function).collect();
    let (mut counts, mut rest) = (BTreeMap::new(), Vec::new());
    for &index in indices {
        let entry = &build.entries[index];
        let arch = entry.kernel.arch.filter(|&arch| !archs.contains(&Some(arch)));
        arch.inspect(|&arch| *counts.entry(arch).or_default() += 1);
        rest.extend((arch.is_none() || !functions.contains(&function(entry))).then_some(index));
    }
    (counts, rest)
}

/// Whether a block that could launch no longer can, or it is not known.
pub(super) fn loses_a_launch(before: &Entry, after: &Entry, target: Option<Arch>) -> bool {
    let is_unknown = Figures::new(after, target, None, 0).max_block.is_none();
    is_unknown || delta(before, after, target, None).is_some_and(|delta| delta.impact == Impact::Launch && delta.worse)
}

/// Whether a figure fell, if it is known on both sides and has changed.
fn fell<T: PartialOrd>(old: Option<T>, new: Option<T>) -> Option<bool> {
    old.zip(new).filter(|(old, new)| old != new).map(|(old, new)| new < old)
}

fn delta(before: &Entry, after: &Entry, target: Option<Arch>, block: Option<Dim3>) -> Option<Delta> {
    let shared = before.recorded_shared_bytes().zip(after.recorded_shared_bytes()).unwrap_or_default();
    let (old, new) = (Figures::new(before, target, block, shared.0), Figures::new(after, target, block, shared.1));
    let growths = resources(before).into_iter().zip(resources(after)).filter_map(|(old, new)| fell(new, old));
    let impacts = [
        (Impact::Launch, fell(old.launches, new.launches).or(fell(old.max_block, new.max_block))),
        (Impact::Occupancy, fell(old.occupancy, new.occupancy)),
        (Impact::Resources, growths.chain(fell(Some(shared.1), Some(shared.0))).max()),
    ];
    let (impact, worse) = impacts.into_iter().find_map(|(impact, worse)| Some((impact, worse?)))?;
    Some(Delta { id: after.id(), impact, worse, old, new })
}
