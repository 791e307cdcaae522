//! Names and sentences for causes, sites and savings.

use super::advice;
use crate::inspect::{Cause, Finding, Footprint, Inspection, Language, Location, Note, Site};
use crate::render::{count, number, or_unknown};

const MAX_NAME_CHARS: usize = 100;

/// A function's name, cut if it is very long.
pub(in crate::render) fn short(name: &str) -> String {
    match name.char_indices().nth(MAX_NAME_CHARS) {
        Some((end, _)) => format!("{}...", &name[..end]),
        None => name.to_owned(),
    }
}

/// The same without its parameters and its result, which leaves room for what tells instances apart.
pub(in crate::render) fn bare(name: &str) -> String {
    short(crate::model::select::without_parameters(name).trim_start_matches("void "))
}

/// What a cause is called in this kernel, as the subject of a sentence in the singular.
pub(super) fn subject(cause: Cause, inspection: &Inspection) -> &'static str {
    let formats = |f: &Finding| f.cause == Cause::Formatting && f.inside == Some(Cause::PanicPath);
    match (cause, inspection.language) {
        (Cause::PanicPath, Language::Rust) if inspection.findings.iter().any(formats) => "panic formatting",
        (Cause::PanicPath, Language::Rust) if inspection.finding(Cause::BoundsCheck).is_some() => {
            "the call of the panic"
        }
        (Cause::PanicPath, Language::Rust) => "panicking",
        (Cause::PanicPath, Language::Numba | Language::Julia) => "exception handling",
        (Cause::PanicPath, _) => "assertion reporting",
        (Cause::Formatting, _) => "`core::fmt`",
        (Cause::Printf, _) => "printf",
        (Cause::DeviceHeap, _) => "device `malloc`",
        (Cause::DivisionI64, _) => "64-bit integer division",
        (Cause::DivisionF64, _) => "f64 division",
        (Cause::DivisionF32, _) => "correctly rounded f32 division",
        (Cause::Conversion, _) => "the round trip from f32 to f64",
        (Cause::DebugBuild, _) => "the debug build",
        (Cause::Spill, _) => "spilling",
        (Cause::LocalArray, _) => "a local array",
        (Cause::IndirectCall, _) => "an indirect call",
        (Cause::Recursion, _) => "recursion",
        (Cause::Unrolling, _) => "unrolling",
        (Cause::BoundsCheck, _) => "bounds checking",
        (Cause::IgnoredRegisterMove | Cause::RegisterSupply, _) => "`setmaxnreg`",
        (Cause::SerialisedProducts, _) => "`wgmma`",
    }
}

/// The first line of a finding.
pub(super) fn title(finding: &Finding, inspection: &Inspection) -> String {
    let name = subject(finding.cause, inspection);
    if let Some(outer) = finding.inside {
        let outer = if outer == Cause::PanicPath { "the panic path" } else { "`core::fmt`" };
        return match finding.cause {
            Cause::IndirectCall | Cause::Recursion => {
                format!("{outer} has {name}, so the reported stack is only a lower bound")
            }
            _ => format!("{outer} uses {name}"),
        };
    }
    let plain = unmeasured(finding, name);
    let Some((before, after)) = inspection.footprint().zip(finding.without) else { return plain };
    match finding.cause {
        Cause::Spill => {
            let left = or_unknown(after.spill_store_bytes);
            format!("{plain}; with no limit it takes {} and stores {left}", count(after.registers, "register"))
        }
        Cause::LocalArray => format!("{plain}, which {}", cost(&before, &after, "costs")),
        Cause::IndirectCall => format!("{plain}, and {}", cost(&before, &after, "costs")),
        Cause::DebugBuild => format!("this is a debug build, which {}", cost(&before, &after, "costs")),
        _ if finding.reason.is_some() => format!("{name} {}", cost(&before, &after, "seems to cost")),
        _ => format!("{name} {}", cost(&before, &after, "costs")),
    }
}

fn unmeasured(finding: &Finding, name: &str) -> String {
    let bytes = number(finding.bytes.unwrap_or(0));
    match finding.cause {
        Cause::DebugBuild => "this is a debug build, whose figures say little about a release build".to_owned(),
        Cause::Spill => format!("registers spill: {bytes} bytes are stored to local memory"),
        Cause::LocalArray => format!("{bytes} bytes of arrays live in local memory"),
        Cause::IndirectCall | Cause::Recursion => {
            format!("{name} makes the reported stack only a lower bound")
        }
        Cause::DivisionI64 | Cause::DivisionF64 | Cause::DivisionF32 => {
            format!("{name} calls a subroutine")
        }
        Cause::Conversion => "f32 values make a round trip through f64".to_owned(),
        Cause::IgnoredRegisterMove => {
            format!("ptxas ignores {name}, so every thread keeps the registers that it starts with")
        }
        Cause::RegisterSupply => format!("{name} may hang, waiting for registers that the block does not have"),
        Cause::SerialisedProducts => format!("ptxas serialises {name}, so each product waits for the one before"),
        _ => format!("the kernel pays for {name}"),
    }
}

/// `costs 40 registers: 56 to 16; the largest block stays 1024`.
pub(super) fn cost(before: &Footprint, after: &Footprint, verb: &str) -> String {
    let (from, to) = (before.registers, after.registers);
    let mut text = match from.checked_sub(to) {
        Some(0) => format!("{verb} no registers"),
        Some(saved) => format!("{verb} {}: {from} to {to}", count(saved, "register")),
        None => format!("{verb} no registers: without it ptxas takes {to}, not {from}"),
    };
    match (before.max_block, after.max_block) {
        _ if from <= to => {}
        (Some(from), Some(to)) if from == to => text += &format!("; the largest block stays {to}"),
        (Some(from), Some(to)) => text += &format!("; the largest block goes from {from} to {to}"),
        _ => {}
    }
    if let (Some(from), Some(to)) = (before.stack_bytes, after.stack_bytes)
        && from != to
    {
        text += &format!("; the stack goes from {} to {} bytes", number(from), number(to));
    }
    text
}

/// What happens at a site of a finding.
pub(super) fn label(finding: &Finding, site: &Site) -> String {
    let callee = site.callee.as_deref().unwrap_or_default();
    let has = |part| callee.contains(part);
    let what = match finding.cause {
        Cause::PanicPath if has("bounds") || has("index") => "bounds check",
        Cause::PanicPath if has("by_zero") => "check for division by zero",
        Cause::PanicPath if has("overflow") => "overflow check",
        Cause::PanicPath if has("assert") => "assertion",
        Cause::PanicPath if has("unwrap_failed") || has("expect_failed") => "unwrap",
        Cause::PanicPath if has("panicking::") || callee.is_empty() => "can fail here",
        Cause::Printf if callee == "vprintf" => "prints here",
        Cause::Formatting if has("core::fmt::") || callee.is_empty() => "formats here",
        _ if !callee.is_empty() && !callee.starts_with("__cuda_sm") => {
            return with_origin(format!("calls `{}`", short(callee)), site);
        }
        Cause::DivisionI64 | Cause::DivisionF64 | Cause::DivisionF32 => "divides here",
        Cause::Conversion => "widened to f64 here",
        Cause::LocalArray => "used here",
        Cause::Spill => "spills here",
        Cause::Unrolling if site.location.as_ref().is_some_and(|at| at.column.is_some()) => {
            "many loads are copies of this"
        }
        Cause::Unrolling if finding.reason.is_none() => "ptxas unrolls its loops",
        Cause::RegisterSupply if site.location.is_some() => "asks for more here",
        Cause::BoundsCheck => "checked here",
        Cause::IndirectCall => "calls through a pointer",
        _ => "the kernel starts here",
    };
    with_origin(what.to_owned(), site)
}

fn with_origin(label: String, site: &Site) -> String {
    match &site.inlined_from {
        Some(location) => format!("{label} (inlined from {})", file_and_line(location)),
        None => label,
    }
}

/// `blur.cu:12`.
pub(super) fn file_and_line(Location { file, line, .. }: &Location) -> String {
    format!("{}:{line}", file.rsplit(['/', '\\']).next().unwrap_or_default())
}

/// Its notes as sentences.
pub(super) fn notes(inspection: &Inspection) -> impl Iterator<Item = String> {
    let language = inspection.language;
    inspection.notes.iter().map(move |note| match note {
        Note::NotAssembled(error) => format!("no resources, savings or caps, because {error}"),
        Note::NotDisassembled(error) => format!("the machine code was not read, because {error}"),
        Note::NoLifeRanges(error) => format!("the peak was not found, because {error}"),
        Note::NotMeasured(error) => format!("a saving or a cap was not measured, because {error}"),
        Note::NoPtx => "savings and caps need PTX, and the input has none that gives this machine code".into(),
        Note::CapsHang => "the caps under which a `setmaxnreg.inc` may wait for ever are left out".into(),
        Note::CapsTooLow => "the caps that leave one instruction too few registers are left out".into(),
        Note::OtherGpu => "the GPU that was named runs no code in this file; the figures are for what it has".into(),
        Note::Unlinked => crate::read::Note::Unlinked.to_string(),
        Note::NoLines => format!("no line information: {}", advice::line_information(language)),
        Note::BeforeLoop(Location { line, .. }) => {
            format!("line {line} may also be charged with code that nvcc has lifted out of the loop that follows it")
        }
        Note::NoInlining => {
            format!("the lines do not say where library code was inlined: {}", advice::inlining(language))
        }
    })
}
