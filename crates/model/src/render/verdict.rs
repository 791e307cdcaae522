//! A verdict in words.

use std::collections::BTreeMap;
use std::fmt;

use super::Align::{Code, Left, Right};
use super::arithmetic::{Sum, sum, summary};
use super::fix::Asker;
use super::remaining::{if_it_still_fails, remaining_causes};
use super::{Document, Table, Tone, count, fix, number, or_unknown, percent, size};
use crate::Rule;
use crate::budget::Memory;
use crate::failure::Stated;
use crate::occupancy::Shared;
use crate::{Kernel, Launch, Limiter, Loads, Outcome, Resource, SharedOptIn, Verdict, Violation, loads, violations};

/// Of many verdicts, this many refusals are given in full.
const MOST_IN_FULL: usize = 5;

/// A verdict as a report. `file` is where `launchfit inspect` would find the kernel, if that is known.
pub fn verdict(verdict: &Verdict, file: Option<&str>) -> Document {
    describe(verdict, Asker { file, ..Asker::default() })
}

pub fn describe(verdict: &Verdict, asker: Asker<'_>) -> Document {
    let mut document = Document::new();
    match &verdict.unknown {
        _ if !verdict.launches() => refused(&mut document, verdict, asker),
        Some(reason) => {
            let (name, block, gpu) = (name(&verdict.kernel), block(verdict), &verdict.gpu);
            document.message(Tone::Unknown, format!("whether {name} can launch{block} on {gpu}: {reason}"));
            if let (None, Some(most)) =
                (verdict.kernel.registers, verdict.max_registers.filter(|_| !gpu.is_described()))
            {
                document.message(Tone::Note, format!("this launch allows {most} registers or fewer"));
            }
        }
        None => accepted(&mut document, verdict),
    }
    for caveat in caveats(verdict) {
        document.message(Tone::Note, caveat);
    }
    if verdict.outcome() == Outcome::Fits {
        if_it_still_fails(&mut document, verdict);
    }
    document
}

/// The verdicts on one launch of several kernels: a table of them all, then the first refusals in full.
pub fn verdicts(verdicts: &[Verdict], file: Option<&str>) -> Document {
    describe_all(verdicts, Asker { file, ..Asker::default() })
}

pub fn describe_all(verdicts: &[Verdict], asker: Asker<'_>) -> Document {
    if let [only] = verdicts {
        return describe(only, asker);
    }
    let mut table = Table::new(&[
        ("kernel", Code),
        ("GPU", Left),
        ("registers", Right),
        ("largest block", Right),
        ("blocks/SM", Right),
        ("launch", Left),
    ]);
    for verdict in verdicts {
        let fits = if verdict.launch.block.is_some() { "fits" } else { "-" };
        let fits = if verdict.unknown.is_some() { "unknown" } else { fits };
        table.row([
            verdict.kernel.name.clone(),
            verdict.gpu.to_string(),
            or_unknown(verdict.kernel.registers),
            or_unknown(verdict.max_block),
            or_unknown(verdict.blocks_per_sm()),
            verdict.violations.first().map_or(fits, summary).to_owned(),
        ]);
    }
    let mut document = Document::new();
    document.table(table);
    let refusals: Vec<_> = verdicts.iter().filter(|verdict| !verdict.launches()).collect();
    let in_full = &refusals[..refusals.len().min(MOST_IN_FULL)];
    // What would be said of each of the others, once, with the kernels that it holds for.
    let mut remarks: BTreeMap<(bool, String), Vec<&str>> = BTreeMap::new();
    let said: Vec<_> = in_full.iter().filter_map(|refusal| unchecked(refusal)).collect();
    for verdict in verdicts.iter().filter(|verdict| verdict.launches()) {
        let notes = caveats(verdict).into_iter().filter(|note| !said.contains(note)).map(|note| (true, note));
        for remark in verdict.unknown.clone().map(|reason| (false, reason)).into_iter().chain(notes) {
            remarks.entry(remark).or_default().push(name(&verdict.kernel));
        }
    }
    for ((is_note, text), names) in remarks {
        let kernels = match names[..] {
            [name] => name.to_owned(),
            _ => count(names.len() as u64, "kernel"),
        };
        document.message(if is_note { Tone::Note } else { Tone::Unknown }, format!("for {kernels}, {text}"));
    }
    for refusal in in_full {
        document.append(describe(refusal, asker));
    }
    if refusals.is_empty() || refusals.len() > MOST_IN_FULL {
        document.message(Tone::Help, "to see one of these in full, choose it with --kernel and --gpu");
    }
    let least_known = verdicts.iter().max_by_key(|verdict| remaining_causes(verdict).len());
    if let Some(verdict) = least_known.filter(|_| verdicts.iter().all(|one| one.outcome() == Outcome::Fits)) {
        if_it_still_fails(&mut document, verdict);
    }
    document
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(verdict(self, None).to_string().trim_end())
    }
}

pub(super) fn name(kernel: &Kernel) -> &str {
    match (kernel.symbol.as_str(), kernel.name.as_str()) {
        ("", "" | "kernel") => "the kernel",
        (_, name) => name,
    }
}

fn block(verdict: &Verdict) -> String {
    match verdict.launch.block {
        Some(block) if block.0[1..] == [1, 1] => {
            format!(" {} per block", count(block.count(), "thread"))
        }
        Some(block) => format!(" {block} threads per block"),
        None => String::new(),
    }
}

fn refused(document: &mut Document, verdict: &Verdict, asker: Asker<'_>) {
    let mut reasons: Vec<_> = verdict.violations.iter().map(summary).collect();
    reasons.dedup();
    let (name, block, gpu, reasons) = (name(&verdict.kernel), block(verdict), &verdict.gpu, reasons.join("; "));
    document.message(
        Tone::Error,
        match verdict.violations[0].rule {
            Rule::Stated(Stated::Compilation) => format!("the build failed: {reasons}"),
            Rule::Stated(Stated::TensorMemory | Stated::Blocks) => format!("{name} cannot launch: {reasons}"),
            Rule::Stated(Stated::NoCode(_) | Stated::NewerPtx(..) | Stated::NewerRuntime) => {
                format!("{name} does not load: {reasons}")
            }
            Rule::Stated(_) => format!("{name} does not compile: {reasons}"),
            _ => format!("{name} cannot launch{block} on {gpu}: {reasons}"),
        },
    );
    for lines in verdict.violations.iter().map(|violation| sum(violation, verdict).lines()) {
        if !lines.is_empty() {
            document.detail(lines);
        }
    }
    let is_costly = |broken: &Violation| {
        matches!(broken.resource, Resource::Registers | Resource::Stack | Resource::StackReservation)
    };
    if verdict.kernel.is_debug && verdict.violations.iter().any(is_costly) {
        let advice = "this is a debug build (`-G`), which takes more registers and stack: try one without first; `-lineinfo` keeps the lines";
        document.message(Tone::Help, advice);
    }
    for (index, fix) in verdict.fixes.iter().enumerate() {
        let or = if index > 0 { "or " } else { "" };
        document.message(Tone::Help, format!("{or}{}", fix::advice(fix, verdict, asker)));
    }
    for advice in verdict.violations.iter().filter_map(|broken| fix::other_build(broken, verdict)) {
        document.message(Tone::Help, advice);
    }
    // A framework's levers for registers are caps and smaller blocks.
    let has_lever = |one: &&Violation| one.resource != Resource::Registers || verdict.kernel.register_moves.is_empty();
    let mut levers: Vec<_> = verdict
        .violations
        .iter()
        .filter(has_lever)
        .filter_map(|one| fix::lever(asker.framework?, one.resource))
        .collect();
    levers.dedup();
    for lever in levers {
        document.message(Tone::Help, lever);
    }
    if let Some(words) = &verdict.reported {
        document.message(Tone::Note, format!("the compiler says: {words}"));
    }
    if let Some(error) = verdict.error {
        if verdict.fixes.is_empty() && verdict.violations[0].resource != Resource::Driver {
            document.message(Tone::Help, "no launch satisfies what the kernel declares; change its declarations");
        }
        if !gpu.is_described() {
            document.message(Tone::Note, format!("the driver returns {error} ({})", error.code()));
        }
    }
}

fn accepted(document: &mut Document, verdict: &Verdict) {
    let (name, block, gpu) = (name(&verdict.kernel), block(verdict), &verdict.gpu);
    let headline = match (verdict.launch.block, verdict.max_block) {
        (Some(_), Some(_)) => format!("{name} can launch{block} on {gpu}"),
        (None, Some(most)) => match largest_block(verdict, most) {
            Some(most) => format!("{name} can launch up to {} per block on {gpu}", count(most, "thread")),
            None => format!("{name} can launch on {gpu}"),
        },
        (_, None) => match verdict.max_registers {
            Some(most) => {
                format!("{name} can launch{block} on {gpu} if it has {most} registers or fewer")
            }
            None => format!("nothing that is known keeps {name} from launching on {gpu}"),
        },
    };
    let condition = dynamic_shared_room(verdict).map(|_| ", if its dynamic shared memory fits");
    document.message(Tone::Ok, headline + condition.unwrap_or_default());
    let figures = figures(verdict).lines();
    if !figures.is_empty() {
        document.detail(figures);
    }
    if let Some(step) = verdict.next_step {
        let registers = step.registers.map(|registers| count(registers, "register"));
        let shared = step.shared_bytes.map(|bytes| format!("{} bytes of shared memory", number(bytes)));
        let savings: Vec<_> = registers.into_iter().chain(shared).collect();
        let gain = format!("{} blocks ({})", step.blocks_per_sm, percent(step.occupancy));
        document.message(Tone::Help, format!("at {} an SM would hold {gain}", savings.join(" and ")));
    }
}

/// Of the blocks up to `most` threads, the largest with which a cooperative grid is resident too.
fn largest_block(Verdict { kernel, gpu, launch, .. }: &Verdict, most: u32) -> Option<u32> {
    let launches =
        |&threads: &u32| violations(kernel, gpu, &Launch { block: Some(threads.into()), ..*launch }).is_empty();
    if launch.cooperative && kernel.required_block.is_none() { (1..=most).rfind(launches) } else { Some(most) }
}

fn figures(verdict: &Verdict) -> Sum {
    let mut sum = Sum::default();
    if let Some((registers, most)) = verdict.kernel.registers.zip(verdict.max_registers) {
        let shape = if verdict.launch.cooperative { "launch" } else { "block" };
        sum = sum.value("registers per thread", registers, format!("of the {most} that this {shape} allows"));
    }
    if let Some(threads) = verdict.max_block {
        sum = sum.value("largest block", threads, "threads");
    }
    if let Some(threads) = verdict.suggested_block.filter(|_| verdict.kernel.register_moves.is_empty()) {
        sum = sum.value("block with the best occupancy", threads, "threads");
    }
    if let Some(occupancy) = verdict.occupancy {
        let limiter = match occupancy.limiter {
            Limiter::Warps => "warps per SM",
            Limiter::Blocks => "blocks per SM",
            Limiter::Registers => "registers",
            Limiter::SharedMemory => "shared memory",
            Limiter::Barriers => "barriers",
        };
        let warps = format!("{} of {} warps", occupancy.warps_per_sm, occupancy.max_warps_per_sm);
        sum = sum
            .value("blocks per SM", occupancy.blocks_per_sm, format!("(limited by {limiter})"))
            .words("occupancy", format!("{} ({warps})", percent(occupancy.fraction())));
    }
    sum
}

/// The most dynamic shared memory that a kernel can have, if it takes some and nothing said how much.
fn dynamic_shared_room(verdict: &Verdict) -> Option<u64> {
    let Verdict { kernel, gpu, launch, unchecked, .. } = verdict;
    let shared = Shared::new(kernel, gpu, &Launch { shared_opt_in: SharedOptIn::AsNeeded, ..*launch });
    let is_open = kernel.takes_dynamic_shared && launch.dynamic_shared_bytes == 0;
    (is_open && unchecked.contains(&Resource::SharedMemory))
        .then(|| shared.total_limit_bytes.saturating_sub(shared.static_bytes))
}

fn caveats(verdict: &Verdict) -> Vec<String> {
    let (kernel, gpu) = (&verdict.kernel, &verdict.gpu);
    if verdict.violations.first().is_some_and(|first| matches!(first.rule, Rule::Code | Rule::Stated(_))) {
        return Vec::new();
    }
    let other =
        kernel.arch.filter(|_| !gpu.is_described() && matches!(loads(kernel, gpu.arch()), Loads::Ptx | Loads::Unknown));
    let caveats = [
        other.map(|arch| format!("these figures are for {arch}; compiled for {} they may differ", gpu.arch())),
        dynamic_shared_room(verdict).map(|bytes| {
            format!("it may take dynamic shared memory of unknown size: {} bytes fit after opting in; give it with --dynamic-shared", number(bytes))
        }),
        kernel.stack_is_lower_bound.then(|| "indirect calls or recursion hide some of its stack; set `cudaLimitStackSize` to cover them".to_owned()),
        moved_registers(kernel),
        large_stacks(verdict),
        unchecked(verdict),
    ];
    caveats.into_iter().flatten().collect()
}

fn moved_registers(kernel: &Kernel) -> Option<String> {
    let start = kernel.registers.filter(|_| !kernel.register_moves.is_empty())?;
    let counts = Vec::from_iter(kernel.register_moves.counts().map(number)).join(" and ");
    Some(format!(
        "its warp groups move from {start} registers to {counts} with `setmaxnreg`: keep the sum of their counts within what \
         they start with, also under another cap or block"
    ))
}

/// Words on a stack that is legal, but takes so much device memory that a program may not have it free.
fn large_stacks(verdict: &Verdict) -> Option<String> {
    const LARGE_BYTES: u64 = 8 << 10;
    let Verdict { kernel, gpu, launch, .. } = verdict;
    let stack = kernel.stack_bytes.filter(|&bytes| bytes >= LARGE_BYTES && verdict.launches())?;
    let taken = match Memory::new(kernel, gpu, launch).stack_growth_bytes {
        Some(0) => return None,
        Some(bytes) => size(bytes),
        None => format!("{} for each SM", size(stack * u64::from(gpu.limits().threads_per_sm))),
    };
    Some(format!(
        "a stack of {} bytes makes its first launch reserve {taken} of device memory, whatever the grid, and fail without that",
        number(stack)
    ))
}

fn unchecked(verdict: &Verdict) -> Option<String> {
    let is_dynamic = |resource| resource == Resource::SharedMemory && verdict.kernel.static_shared_bytes.is_some();
    let name = |&resource| if is_dynamic(resource) { "dynamic shared memory" } else { unknown(resource) };
    let names: Vec<_> = verdict.unchecked.iter().map(name).collect();
    let is_moot = !verdict.launches() && verdict.gpu.is_described();
    let is_worth_saying = !names.is_empty() && !is_moot;
    is_worth_saying.then(|| format!("not checked: {}", names.join(", ")))
}

fn unknown(resource: Resource) -> &'static str {
    match resource {
        Resource::Registers => "registers",
        Resource::SharedMemory => "static shared memory",
        Resource::BlockSize | Resource::BlockDimension => "block",
        Resource::GridDimension => "grid",
        Resource::LaunchBound => "launch bound",
        Resource::Stack => "stack",
        Resource::StackReservation => "stack reservation",
        Resource::Heap => "heap",
        Resource::Parameters => "parameters",
        Resource::Cooperative => "cooperative grid",
        Resource::Cluster => "cluster",
        Resource::Code => "code",
        Resource::TensorMemory => "tensor memory",
        Resource::Driver => "driver",
    }
}
