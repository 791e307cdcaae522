//! Sentences that the table, the story and the page share. They are not escaped, and `backticks` mark code.

use crate::Resource;
use crate::model::render::arithmetic;
use crate::render::{number, or_unknown, percent, size};

use crate::ladder::report::{CaseReport, HANGS, Report, SUCCESS, StepReport, TIMED_OUT};
use crate::ladder::study::{BLOCK_STEP, CaseStudy, Curve, Finding, Insight, Place, StepStudy};

/// A frame above this has its reservation shown.
const NOTABLE_STACK_BYTES: u64 = 2048;
/// The most characters that are shown of what a kernel prints.
const MOST_PRINTED: usize = 400;
/// The most places that are named for one finding.
const MOST_PLACES: usize = 4;

/// The driver's name for error 701.
const OUT_OF_RESOURCES: &str = "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES";
/// The errors of the suite: the driver's name, a word or two, and what `cudaGetErrorString` says.
const ERRORS: [(&str, &str, &str); 3] = [
    (OUT_OF_RESOURCES, "error 701", "too many resources requested for launch"),
    ("CUDA_ERROR_ILLEGAL_ADDRESS", "crashes", "an illegal memory access was encountered"),
    ("CUDA_ERROR_OUT_OF_MEMORY", "out of memory", "out of memory"),
];

/// A result in a word or two.
pub fn outcome(result: &str) -> String {
    match ERRORS.iter().find(|error| error.0 == result) {
        Some(&(_, short, _)) => short.to_owned(),
        None if result == SUCCESS => "runs".to_owned(),
        None => {
            result.trim_start_matches("CUDA_ERROR_").trim_start_matches("LAUNCHFIT_").replace('_', " ").to_lowercase()
        }
    }
}

/// What is predicted of a step, in a word or two.
pub fn predicted(step: &StepReport) -> String {
    step.needs.map_or_else(|| outcome(&step.predicted), |arch| format!("needs {arch}"))
}

/// The same for what it did, if it was launched.
pub fn result(step: &StepReport) -> String {
    step.observed.as_deref().map_or_else(|| predicted(step), outcome)
}

/// Why a step is left out, if the GPU cannot load it.
pub fn left_out(step: &StepReport) -> Option<String> {
    step.needs.map(|arch| format!("It is built for {arch}, which this GPU cannot load."))
}

/// A time, with more places where three would hide a difference.
pub fn milliseconds(ms: f64) -> String {
    if ms < 0.05 { format!("{ms:.4}") } else { format!("{ms:.3}") }
}

/// An error as a program's user meets it.
pub fn as_met(result: &str) -> String {
    let known = ERRORS.iter().find(|error| error.0 == result);
    known.map_or_else(|| outcome(result), |error| error.2.to_owned())
}

/// What error 701 is, if a step of `report` meets it.
pub fn error_701(report: &Report) -> Option<String> {
    let mut steps = report.cases.iter().flat_map(|case| &case.steps);
    steps.any(|step| step.result() == OUT_OF_RESOURCES).then(|| {
        format!(
            "Error 701 is `{OUT_OF_RESOURCES}`, or “{}”. The driver refuses to start the kernel, \
             most often because its block needs more registers than an SM has.",
            as_met(OUT_OF_RESOURCES)
        )
    })
}

/// Whose word it is that a step fails.
pub fn who_says(step: &StepReport) -> &'static str {
    match step.observed {
        Some(_) if step.result() == TIMED_OUT => "the suite said",
        Some(_) => "CUDA said",
        None if step.result() == HANGS => "the launch model says",
        None => "CUDA is predicted to say",
    }
}

/// Where the figures come from.
pub fn origin(report: &Report) -> String {
    let Report { gpu, arch, compiler, .. } = report;
    if !report.measured {
        return format!("Predicted for {gpu} ({arch}) from {compiler} and the launch model. Nothing was run.");
    }
    let copy = report.copy_bytes_per_second.map(|rate| {
        let rate = number((rate / 1e9).round() as u64);
        format!(" A device-to-device copy runs at {rate} GB/s.")
    });
    format!("Measured on {gpu} ({arch}) with {compiler}.{}", copy.unwrap_or_default())
}

/// What a study of `case` leaves out because its code has changed, if it has.
pub fn changed(case: &CaseStudy<'_>) -> Option<String> {
    let shown = match (case.case.sources.is_empty(), case.steps.iter().any(StepStudy::has_code)) {
        (true, _) => "The run does not hold its sources, so only its figures are shown",
        (false, false) => "These are the sources that it ran, without their PTX, SASS, live registers or findings",
        (false, true) => "This is the code that it ran",
    };
    let changed = case.run.code_changed == Some(true);
    changed.then(|| format!("the code of {} has changed since this run was saved. {shown}.", case.run.name))
}

/// What a step changes, and in which step unless that is the one before.
pub fn change(case: &CaseReport, index: usize) -> String {
    let step = &case.steps[index];
    let previous = index.checked_sub(1).map(|index| &case.steps[index].name);
    match step.from.as_ref().filter(|&from| Some(from) != previous) {
        Some(from) => format!("{from} + {}", step.change),
        None => step.change.clone(),
    }
}

/// The changes that cure a case.
pub fn cure(case: &CaseReport) -> String {
    match case.cure {
        Some(_) => case.curing_changes().join(", then "),
        None if case.steps.first().is_some_and(|first| first.result() == SUCCESS) => "none is needed".to_owned(),
        None if case.steps.iter().all(|step| step.needs.is_some()) => "no step is built for this GPU".to_owned(),
        None if case.steps.first().is_some_and(|first| first.needs.is_some()) => "none is needed".to_owned(),
        None if case.steps.iter().any(|step| step.needs.is_some()) => "no step for this GPU cures it".to_owned(),
        None => "no step cures it".to_owned(),
    }
}

/// The first step that has a time, from which a case's speed-up is counted.
pub fn start(case: &CaseReport) -> Option<&StepReport> {
    case.steps.iter().find(|step| step.time_ms.is_some())
}

/// How many times as fast `after` is, if both were timed on the same work.
pub fn speed_up(before: &StepReport, after: &StepReport) -> Option<f64> {
    Some(before.time_ms? / after.time_ms?).filter(|_| before.moved_bytes == after.moved_bytes)
}

/// `1.27× as fast` or `312× as slow`, for two different steps.
pub fn gain(before: &StepReport, after: &StepReport) -> Option<String> {
    let ratio = speed_up(before, after).filter(|_| before.name != after.name)?;
    // Nothing is "1.00× as slow".
    let (times, pace) = if ratio.recip() >= 1.005 { (ratio.recip(), "slow") } else { (ratio, "fast") };
    let times = if times < 100.0 { format!("{times:.2}") } else { number(times.round() as u64) };
    Some(format!("{times}× as {pace}"))
}

/// What a curve of `step` shows: its registers, which blocks are refused, and the occupancy of its own block.
pub fn curve(curve: &Curve, step: &StepStudy<'_>) -> String {
    let registers = format!("{} registers", curve.registers);
    if let Some(refusal) = &curve.refusal {
        let cause = match refusal.resource {
            Resource::SharedMemory => {
                let (needed, limit) = (size(refusal.needed), size(refusal.limit));
                let is_default = step.run.dynamic_shared_bytes > 0 && !step.step.launch.shared_opt_in;
                let remark = if is_default { " without an opt-in" } else { "" };
                format!("it needs {needed} of shared memory, and the limit is {limit}{remark}")
            }
            _ => arithmetic::summary(refusal).to_owned(),
        };
        return format!("{registers}, every block is refused: {cause}");
    }
    let limit = match (curve.required_block, curve.warps.iter().position(Option::is_none)) {
        (Some(threads), _) => format!("takes only a block of {} threads", number(threads)),
        (None, Some(warps)) => format!("refused above {} threads", number(warps as u32 * BLOCK_STEP)),
        (None, None) => "no block is refused".to_owned(),
    };
    let block = step.run.block;
    if block == 0 {
        return format!("{registers}, {limit}");
    }
    match curve.warps.get(block.saturating_sub(1) as usize / BLOCK_STEP as usize).copied().flatten() {
        Some(warps) => {
            let occupancy = percent(f64::from(warps) / f64::from(curve.max_warps));
            format!("{registers}, {limit}, {occupancy} at {}", number(block))
        }
        None => format!("{registers}, {limit}, asks for {}", number(block)),
    }
}

/// What a step's `setmaxnreg` instructions do, if it has any.
pub fn register_moves(step: &StepReport) -> Option<String> {
    let counts = Vec::from_iter(step.register_moves.counts().map(number));
    (!counts.is_empty()).then(|| format!("warp groups move to {} registers", counts.join(" and ")))
}

/// What two steps differ by: registers, speed and block.
pub fn contrast(report: &Report, before: &StepReport, after: &StepReport) -> String {
    if before.name == after.name {
        return format!("Both sides show {}.", after.name);
    }
    if let Some((step, arch)) = [after, before].into_iter().find_map(|step| Some((step, step.needs?))) {
        return format!("There are no figures to compare: {} needs {arch}.", step.name);
    }
    let registers = match before.registers.zip(after.registers) {
        Some((old, new)) if old == new => format!("{new} in both"),
        Some((old, new)) => {
            format!("{old} → {new}, {} {}", old.abs_diff(new), if new < old { "fewer" } else { "more" })
        }
        None => format!("{} → {}", or_unknown(before.registers), or_unknown(after.registers)),
    };
    let moves = [before, after].into_iter().filter(|_| before.register_moves != after.register_moves);
    let moves = moves.filter_map(|step| Some(format!(" In {}, {}.", step.name, register_moves(step)?)));
    let moves = String::from_iter(moves);
    let failing = [before, after].into_iter().find(|step| !step.works());
    let speed = match (before.time_ms.zip(after.time_ms), failing) {
        (Some((old, new)), _) => {
            let gain = gain(before, after).unwrap_or_else(|| "but on different data".to_owned());
            format!("Time: {} → {} ms, {gain}.", milliseconds(old), milliseconds(new))
        }
        _ if !report.measured => "The speed-up needs a run on a GPU.".to_owned(),
        (None, Some(step)) if step.result() == SUCCESS => format!("No speed-up: {} is wrong.", step.name),
        (None, Some(step)) => format!("No speed-up: {} does not run ({}).", step.name, outcome(step.result())),
        (None, None) => "They were not both timed.".to_owned(),
    };
    let block = (before.block != after.block)
        .then(|| format!(" Block: {} → {} threads.", number(before.block), number(after.block)));
    let label = if report.measured { "Registers" } else { "Predicted registers" };
    format!("{label}: {registers}.{moves} {speed}{}", block.unwrap_or_default())
}

/// What a case shows that has no column.
pub fn notes(report: &Report, case: &CaseReport) -> Vec<String> {
    let mut notes: Vec<String> = case.steps.iter().filter(|step| !step.swept).filter_map(note).collect();
    notes.extend(case.notes.iter().cloned());
    let swept = || case.steps.iter().filter(|step| step.swept);
    notes.extend(swept().filter_map(|step| Some(format!("{} is no fix: {}", step.name, step.problem()?))));
    notes.extend(swept().next().map(|_| match swept().find(|step| case.cheapest.as_ref() == Some(&step.name)) {
        Some(step) => {
            let ms = step.time_ms.map(milliseconds).unwrap_or_default();
            format!("the cheapest fix that needs no edit is {}: {}, at {ms} ms", step.name, step.change)
        }
        None if !swept().any(StepReport::works) => "no block, cap or launch bound is a fix".to_owned(),
        None if report.measured => "the sweep has no times".to_owned(),
        None => "only a run on a GPU says which fix is cheapest".to_owned(),
    }));
    notes
}

fn note(step: &StepReport) -> Option<String> {
    if let Some(judgement) =
        step.judgement.as_ref().filter(|it| step.mismatch.is_none() && **it != crate::capture::Judgement::Same)
    {
        return Some(format!("{}: {judgement}", step.name));
    }
    if let Some(printed) = &step.printed {
        return Some(format!("{} printed: {:.MOST_PRINTED$}", step.name, printed.trim_end()));
    }
    let predicted = step
        .predicted_reservation_bytes
        .filter(|_| step.stack_bytes > Some(NOTABLE_STACK_BYTES) && step.result() == SUCCESS)?;
    let measured =
        step.measured_reservation_bytes.map_or_else(String::new, |bytes| format!(", {} measured", size(bytes)));
    let (name, predicted) = (&step.name, size(predicted));
    Some(format!(
        "{name} reserves memory for its stack, for only {} x {} threads: {predicted} predicted{measured}",
        step.grid, step.block
    ))
}

/// `naive.rs:11, naive.rs:13`.
pub fn places(finding: &Finding) -> String {
    let named = finding.places.iter().take(MOST_PLACES).map(Place::short);
    let named = named.collect::<Vec<_>>().join(", ");
    match finding.places.len().saturating_sub(MOST_PLACES) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

/// Where a kernel's live registers peak.
pub fn peak(kernel: &Insight) -> Option<String> {
    let peak = kernel.peak.as_ref()?;
    let callee = peak.place.callee.as_ref();
    Some(format!(
        "live registers of `{}` peak at {}, {}, at {}{}{}",
        kernel.name,
        peak.live_registers,
        kernel.allowance.as_ref()?,
        peak.place.short(),
        callee.map_or_else(String::new, |callee| format!(" inside `{callee}`")),
        kernel.roles.iter().map(|role| format!("; {role}")).collect::<String>(),
    ))
}
