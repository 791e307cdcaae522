//! The JSON of `fit`.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde::Serialize;

use crate::fit::{Alteration, Effect, Fitting, Way};
use crate::inspect::{Footprint, LiveRegisters};
use crate::render::inspect::live;
use crate::{Dim3, Gpu, Kernel, Outcome};

#[derive(Serialize)]
struct Body<'a> {
    outcome: Outcome,
    kernels: Vec<Entry<'a>>,
}

#[derive(Serialize)]
struct Entry<'a> {
    #[serde(flatten)]
    kernel: &'a Kernel,
    gpu: &'a Gpu,
    block: Option<Dim3>,
    max_block: Option<u32>,
    max_registers: Option<u32>,
    launches: Option<bool>,
    outcome: Outcome,
    unknown: Option<&'a str>,
    options: Vec<Choice<'a>>,
    nearest: Option<Choice<'a>>,
    holders: Option<serde_json::Value>,
    builds: usize,
    ran_out_of_time: bool,
    notes: &'a [String],
}

#[derive(Serialize)]
struct Choice<'a> {
    kind: &'static str,
    default: bool,
    keeps_results: bool,
    effects: BTreeSet<Effect>,
    changes: Vec<Change<'a>>,
    #[serde(flatten)]
    footprint: Option<Footprint>,
    callee_spill_store_bytes: Option<u64>,
    spill_loop_depth: Option<u32>,
    block: Option<Dim3>,
    blocks_per_sm: Option<u32>,
    occupancy: Option<f64>,
    patch: Option<String>,
}

#[derive(Serialize)]
struct Change<'a> {
    kind: &'static str,
    message: &'a str,
    file: Option<Cow<'a, str>>,
    line: Option<u32>,
}

/// The whole document.
pub fn fittings_json(fittings: &[Fitting]) -> String {
    let outcome = fittings.iter().map(Fitting::outcome).max().unwrap_or(Outcome::Unknown);
    crate::render::json(&Body { outcome, kernels: fittings.iter().map(entry).collect() })
}

fn entry(fitting: &Fitting) -> Entry<'_> {
    let (verdict, shortfall) = (&fitting.verdict, fitting.shortfall.as_ref());
    let options = fitting.options.iter().enumerate();
    let holders = |holders: &[LiveRegisters]| serde_json::to_value(Vec::from_iter(holders.iter().map(live))).ok();
    let reason = verdict.unknown.as_deref().unwrap_or("the time ran out");
    Entry {
        kernel: &verdict.kernel,
        gpu: &verdict.gpu,
        block: verdict.launch.block,
        max_block: verdict.max_block,
        max_registers: verdict.max_registers,
        launches: (verdict.outcome() != Outcome::Unknown).then(|| verdict.launches()),
        outcome: fitting.outcome(),
        unknown: (fitting.outcome() == Outcome::Unknown).then_some(reason),
        options: options.map(|(index, way)| choice(way, fitting.default_option() == Some(index))).collect(),
        nearest: shortfall.and_then(|shortfall| shortfall.nearest.as_ref()).map(|way| choice(way, false)),
        holders: shortfall.and_then(|shortfall| holders(&shortfall.holders)),
        builds: fitting.builds,
        ran_out_of_time: fitting.ran_out_of_time,
        notes: &fitting.notes,
    }
}

fn choice(way: &Way, default: bool) -> Choice<'_> {
    let verdict = &way.verdict;
    Choice {
        kind: way.kind().name(),
        default,
        keeps_results: way.effects().is_empty(),
        effects: way.effects(),
        changes: way.changes.iter().map(change).collect(),
        footprint: Footprint::of(&verdict.kernel, Some(&verdict.gpu)),
        callee_spill_store_bytes: verdict.kernel.callee_spill_store_bytes,
        spill_loop_depth: way.spill_loop_depth,
        block: verdict.launch.block,
        blocks_per_sm: verdict.blocks_per_sm(),
        occupancy: verdict.occupancy.map(|occupancy| occupancy.fraction()),
        // JSON cannot hold bytes that are not UTF-8, and a patch with others in their place would not apply.
        patch: way.patch().and_then(|patch| String::from_utf8(patch).ok()),
    }
}

fn change(change: &Alteration) -> Change<'_> {
    let place = change.place.as_ref();
    Change {
        kind: change.kind.name(),
        message: &change.what,
        file: place.map(|place| place.file.to_string_lossy()),
        line: place.map(|place| place.line),
    }
}
