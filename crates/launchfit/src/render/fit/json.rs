//! The JSON of `fit`.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde::Serialize;

use crate::fit::{Alteration, Effect, Evidence, Fitting, Harm, Other, Results, Standing, Way};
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
    goal: Goal,
    written_for: Option<WrittenFor<'a>>,
    reference: Option<Reference>,
    options: Vec<Choice<'a>>,
    nearest: Option<Choice<'a>>,
    holders: Option<serde_json::Value>,
    builds: usize,
    ran_out_of_time: bool,
    warnings: &'a [String],
    notes: &'a [String],
}

#[derive(Serialize)]
struct Goal {
    registers: Option<u32>,
    blocks_per_sm: Option<u32>,
}

#[derive(Serialize)]
struct WrittenFor<'a> {
    block: Dim3,
    evidence: Evidence,
    file: Option<Cow<'a, str>>,
    line: Option<u32>,
    takes_block: Option<bool>,
}

#[derive(Serialize)]
struct Reference {
    time_ms: f64,
    noise: f64,
    register_cap: Option<u32>,
    builds_timed: usize,
}

#[derive(Serialize)]
struct Changed<'a> {
    name: &'a str,
    symbol: &'a str,
    worse: Option<Harm>,
    old: Option<Footprint>,
    new: Option<Footprint>,
}

#[derive(Serialize)]
struct Choice<'a> {
    kind: &'static str,
    default: bool,
    reaches_goal: bool,
    keeps_results: Option<bool>,
    comparison: Option<&'a str>,
    time_ms: Option<f64>,
    speedup: Option<f64>,
    effects: BTreeSet<Effect>,
    changes: Vec<Change<'a>>,
    #[serde(flatten)]
    footprint: Option<Footprint>,
    spill_loop_depth: Option<u32>,
    moved_array_bytes: u64,
    other_kernels: Vec<Changed<'a>>,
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
    Entry {
        kernel: &verdict.kernel,
        gpu: &verdict.gpu,
        block: verdict.launch.block,
        max_block: verdict.max_block,
        max_registers: verdict.max_registers,
        launches: (verdict.outcome() != Outcome::Unknown).then(|| verdict.launches()),
        outcome: fitting.outcome(),
        unknown: fitting.unknown(),
        goal: Goal { registers: fitting.goal.registers, blocks_per_sm: fitting.goal.blocks_per_sm },
        written_for: fitting.written_for.as_ref().map(|it| WrittenFor {
            block: it.block,
            evidence: it.evidence,
            file: it.place.as_ref().map(|place| place.file.to_string_lossy()),
            line: it.place.as_ref().map(|place| place.line),
            takes_block: (it.standing != Standing::Other).then_some(it.standing == Standing::Same),
        }),
        reference: fitting.reference.as_ref().map(|it| Reference {
            time_ms: it.time.ms,
            noise: it.time.noise,
            register_cap: it.cap,
            builds_timed: it.tried,
        }),
        options: options.map(|(index, way)| choice(way, fitting, fitting.default_option() == Some(index))).collect(),
        nearest: shortfall.and_then(|shortfall| shortfall.nearest.as_ref()).map(|way| choice(way, fitting, false)),
        holders: shortfall.and_then(|shortfall| holders(&shortfall.holders)),
        builds: fitting.builds,
        ran_out_of_time: fitting.ran_out_of_time,
        warnings: &fitting.warnings,
        notes: &fitting.notes,
    }
}

fn choice<'a>(way: &'a Way, fitting: &Fitting, default: bool) -> Choice<'a> {
    let (verdict, time_ms) = (&way.verdict, way.time().map(|time| time.ms));
    let changed = |Other { before, after, harm }: &'a Other| {
        let [old, new] = [before, after].map(|kernel| Footprint::of(kernel, Some(&verdict.gpu)));
        Changed { name: &before.name, symbol: &before.symbol, worse: *harm, old, new }
    };
    Choice {
        kind: way.kind().name(),
        default,
        reaches_goal: way.reaches_goal,
        keeps_results: way.keeps_results(),
        comparison: way.run.as_ref().and_then(|run| match &run.results {
            Results::Same(how) => how.as_deref(),
            Results::Wrong(how) | Results::Unknown(how) => Some(how),
        }),
        time_ms,
        speedup: fitting.reference.as_ref().zip(time_ms).map(|(reference, ms)| reference.time.ms / ms),
        effects: way.effects(),
        changes: way.changes.iter().map(change).collect(),
        footprint: Footprint::of(&verdict.kernel, Some(&verdict.gpu)),
        spill_loop_depth: way.spill_loop_depth,
        moved_array_bytes: way.moved_array_bytes,
        other_kernels: way.others.iter().map(changed).collect(),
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
