//! The phrases of `fit`'s report.

use crate::fit::{Alteration, Effect, Evidence, Fitting, Harm, Other, Standing, WrittenFor};
use crate::render::inspect::bare;
use crate::render::{count, or_unknown};
use crate::{Dim3, Limiter, Verdict};

/// Of the changes of an option that read alike, this many places are named.
const MOST_PLACES: usize = 6;

/// "256 threads", or "16x16 threads".
pub(super) fn block(block: Dim3) -> String {
    if block.0[1..] == [1, 1] { count(block.count(), "thread") } else { format!("{block} threads") }
}

pub(super) fn threads(verdict: &Verdict) -> String {
    count(verdict.launch.threads().unwrap_or(0), "thread")
}

/// "3 blocks of 256 threads to an SM", to follow "reaches".
pub(super) fn goal(fitting: &Fitting) -> String {
    let registers = fitting.goal.registers.map(|most| format!("{} or fewer", count(most, "register")));
    let blocks =
        fitting.goal.blocks_per_sm.map(|it| format!("{} of {} per SM", count(it, "block"), threads(&fitting.verdict)));
    match (registers, blocks) {
        (Some(registers), Some(blocks)) => format!("{registers} and {blocks}"),
        (one, other) => one.or(other).unwrap_or_else(|| format!("a block of {}", threads(&fitting.verdict))),
    }
}

/// "`blur` has 96 registers on H100, and 1,024 threads can have 64".
pub(super) fn standing(fitting: &Fitting) -> String {
    let verdict = &fitting.verdict;
    let (name, registers) = (bare(&verdict.kernel.name), or_unknown(verdict.kernel.registers));
    let (most, threads) = (fitting.goal.most_registers(verdict), threads(verdict));
    let rest = match (fitting.goal.blocks_per_sm, verdict.blocks_per_sm()) {
        (_, Some(blocks)) if fitting.is_met() => format!("an SM holds {} of {threads}", count(blocks, "block")),
        _ if most == fitting.goal.registers => format!("the goal is {}", or_unknown(most)),
        (Some(blocks), _) => format!("{} of {threads} can have {}", count(blocks, "block"), or_unknown(most)),
        (None, _) => format!("{threads} can have {}", or_unknown(most)),
    };
    format!("`{name}` has {registers} registers on {}, and {rest}", verdict.gpu)
}

/// "`tiled` is written for 128 threads: tiled.cu:10 indexes a shared array by the thread".
pub(super) fn written_for(written: &WrittenFor, verdict: &Verdict) -> String {
    let place = written.place.as_ref().map_or("it".to_owned(), |it| format!("{}:{}", it.file.display(), it.line));
    let (most, why) = match written.evidence {
        Evidence::LaunchBound => ("at most ", "declares that launch bound"),
        Evidence::RequiredBlock => ("", "declares that block"),
        Evidence::Check => ("", "has a check that depends on the block"),
        Evidence::SharedArray => ("", "indexes a shared array by the thread"),
        Evidence::StaticAssertion => ("", "has a `static_assert` of that number"),
    };
    let is = if written.standing == Standing::Other { "seems" } else { "is" };
    format!("`{}` {is} written for {most}{}: {place} {why}", bare(&verdict.kernel.name), block(written.block))
}

/// What the block that was asked for would do to a kernel that excludes it.
pub(super) fn exclusion(written: &WrittenFor, verdict: &Verdict) -> String {
    let asked = verdict.launch.block.map(block).unwrap_or_default();
    match written.evidence {
        Evidence::SharedArray => format!("a block of {asked} would overrun the array, so no patch is offered for it"),
        Evidence::Check => format!("the check would stop a block of {asked}, so no patch is offered for it"),
        _ => format!("the driver refuses a block of {asked}, and no patch overrides what the author declared"),
    }
}

pub(super) fn limiter(limiter: Limiter) -> &'static str {
    match limiter {
        Limiter::SharedMemory => "its shared memory",
        Limiter::Barriers => "its named barriers",
        Limiter::Blocks => "the GPU's limit on blocks",
        _ => "the GPU's limit on threads",
    }
}

pub(super) fn consequence(effect: Effect) -> &'static str {
    match effect {
        Effect::DropsOutput => "drops what the kernel prints",
        Effect::ChangesRounding => "changes rounding",
        Effect::DropsCheck => "drops a check, so what would have stopped the kernel can corrupt memory",
    }
}

/// "sums<128, 200>: registers 214 to 64, spill stores 0 to 764 (worse: more local memory)".
pub(super) fn other(Other { before, after, harm }: &Other) -> String {
    let figures = [
        ("registers", before.registers.map(u64::from), after.registers.map(u64::from)),
        ("spill stores", before.all_spill_store_bytes(), after.all_spill_store_bytes()),
        ("stack", before.stack_bytes, after.stack_bytes),
        ("launch bound", before.launch_bound.map(u64::from), after.launch_bound.map(u64::from)),
    ];
    let shown = |figure: Option<u64>| figure.map_or("none".to_owned(), crate::render::number);
    let changed = figures.into_iter().filter(|(_, old, new)| old != new);
    let changed: Vec<_> = changed.map(|(name, old, new)| format!("{name} {} to {}", shown(old), shown(new))).collect();
    let harm = match harm {
        None => "",
        Some(Harm::Block) => " (worse: it takes other blocks)",
        Some(Harm::LocalMemory) => " (worse: more local memory)",
        Some(Harm::Code) => " (worse: less unrolled or inlined)",
        Some(Harm::Occupancy) => " (worse: fewer blocks per SM)",
    };
    let changed = if changed.is_empty() { "other code, with the same figures".to_owned() } else { changed.join(", ") };
    format!("{}: {changed}{harm}", bare(&before.name))
}

/// With three digits that count.
pub(super) fn milliseconds(ms: f64) -> String {
    format!("{ms:.*} ms", (2.0 - ms.log10().floor()).clamp(0.0, 6.0) as usize)
}

/// "`#pragma unroll 1` at blur.cu:7, 9; declare ...".
pub(super) fn changes(changes: &[Alteration]) -> String {
    let sentence = |alike: &[Alteration]| {
        let mut file = None;
        let places = alike.iter().filter_map(|change| change.place.as_ref()).take(MOST_PLACES);
        let places = places.map(|place| match file.replace(&place.file) == Some(&place.file) {
            true => place.line.to_string(),
            false => format!("{}:{}", place.file.display(), place.line),
        });
        let (what, places) = (&alike[0].what, places.collect::<Vec<_>>().join(", "));
        match alike.len().saturating_sub(MOST_PLACES) {
            _ if places.is_empty() => what.clone(),
            0 => format!("{what} at {places}"),
            more => format!("{what} at {places} and {more} more"),
        }
    };
    changes.chunk_by(|a, b| a.what == b.what).map(sentence).collect::<Vec<_>>().join("; ")
}
