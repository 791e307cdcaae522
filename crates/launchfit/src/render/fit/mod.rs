//! The options of `fit`, as text and Markdown.

mod json;

use std::collections::HashSet;
use std::path::Path;

pub use json::fittings_json;

use super::Align::{Left, Right};
use super::inspect::short;
use super::{Document, Table, Tone, count, number, or_unknown, percent};
use crate::fit::{Alteration, Effect, Fitting, Kind, Shortfall, Way};
use crate::{Outcome, Resource, Verdict};

/// Of the changes of an option that read alike, this many places are named.
const MOST_PLACES: usize = 6;

/// Each kernel that is refused with its options, then those that launch as they are. Without `all_patches`, only the
/// default's is shown.
pub fn fittings(fittings: &[Fitting], all_patches: bool) -> Document {
    let mut document = Document::new();
    for fitting in fittings.iter().filter(|fitting| fitting.verdict.outcome() != Outcome::Fits) {
        match fitting.builds > 0 || fitting.ran_out_of_time || fitting.shortfall.is_some() {
            true => searched(&mut document, fitting, all_patches),
            // No other build would help, and `explain` says what would.
            false => drop(document.append(super::verdict(&fitting.verdict, None))),
        }
    }
    let fit: Vec<_> = fittings.iter().map(|it| &it.verdict).filter(|it| it.outcome() == Outcome::Fits).collect();
    match fit[..] {
        [] => {}
        [only] => as_it_is(&mut document, only),
        [first, ..] => {
            let kernels = count(fit.len() as u64, if fit.len() < fittings.len() { "other kernel" } else { "kernel" });
            let text = format!("{kernels} launch {} per block on {} as they are", threads(first), first.gpu);
            document.message(Tone::Ok, text);
        }
    }
    let mut seen = HashSet::new();
    for note in fittings.iter().flat_map(|fitting| &fitting.notes).filter(|&note| seen.insert(note)) {
        document.message(Tone::Note, note);
    }
    document
}

fn as_it_is(document: &mut Document, verdict: &Verdict) {
    let (kernel, registers) = (&verdict.kernel, or_unknown(verdict.kernel.registers));
    let launch = format!("{} on {} as it is, with {registers} registers", threads(verdict), verdict.gpu);
    document.message(Tone::Ok, format!("`{}` launches {launch}", short(&kernel.name)));
    if let Some(bytes) = kernel.all_spill_store_bytes().filter(|&bytes| bytes > 0) {
        // A kernel with all the registers that a thread can have spills with no limit. With fewer, so does a debug build.
        let is_limited = kernel.registers < Some(verdict.gpu.limits().registers_per_thread);
        let advice = if is_limited { "build it optimised and with no limit" } else { "ask for a larger block" };
        document.message(Tone::Note, format!("it spills {}: for options, {advice}", count(bytes, "byte")));
    }
}

fn threads(verdict: &Verdict) -> String {
    count(verdict.launch.threads().unwrap_or(0), "thread")
}

/// "`blur` has 96 registers on H100, and 1,024 threads can have 64".
fn standing(verdict: &Verdict) -> String {
    let (kernel, allowed) = (&verdict.kernel, or_unknown(verdict.max_registers));
    let (name, registers) = (short(&kernel.name), or_unknown(kernel.registers));
    let is_bounded = verdict.violations.iter().any(|violation| violation.resource == Resource::LaunchBound);
    let bound =
        kernel.launch_bound.filter(|_| is_bounded).map(|bound| format!(" and a bound of {}", count(bound, "thread")));
    let bound = bound.unwrap_or_default();
    format!("`{name}` has {registers} registers{bound} on {}, and {} can have {allowed}", verdict.gpu, threads(verdict))
}

fn searched(document: &mut Document, fitting: &Fitting, all_patches: bool) {
    document.heading(standing(&fitting.verdict));
    if !fitting.options.is_empty() {
        document.table(table(&fitting.options));
    }
    for (index, way) in fitting.options.iter().enumerate() {
        let is_default = fitting.default_option() == Some(index);
        document.paragraph(format!("{}: {}", index + 1, changes(&way.changes)));
        if let Some(patch) = way.patch().filter(|_| all_patches || is_default) {
            let patch = String::from_utf8_lossy(&patch);
            document.detail(patch.lines().map(|line| line.trim_end().replace('\t', "    ")));
        }
        if !way.effects().is_empty() {
            let effects: Vec<_> = way.effects().into_iter().map(consequence).collect();
            document.message(Tone::Warning, format!("option {} {}", index + 1, effects.join(", and ")));
        }
    }

    let (block, builds) = (threads(&fitting.verdict), count(fitting.builds as u64, "build"));
    match (fitting.outcome(), &fitting.verdict.unknown) {
        (Outcome::Fits, _) if fitting.shortfall.is_some() => {
            document.message(Tone::Warning, format!("{block} can launch, but only with spills or a larger stack"))
        }
        (Outcome::Fits, _) if !fitting.options.iter().any(|way| way.is_clean && way.effects().is_empty()) => {
            let text = format!("{block} can launch, but with spills or a larger stack unless its behaviour changes");
            document.message(Tone::Warning, text)
        }
        (Outcome::Fits, _) => document.message(Tone::Ok, format!("{block} can launch with no spills")),
        (Outcome::Refused, _) => document.message(Tone::Error, format!("no option launches {block}")),
        (_, reason) => {
            let reason = reason.as_deref().unwrap_or("the time ran out");
            document.message(Tone::Unknown, format!("whether an option launches {block}: {reason}"))
        }
    };
    if let Some(shortfall) = &fitting.shortfall {
        near_miss(document, shortfall);
    }
    if fitting.ran_out_of_time {
        let note = format!("the search was cut short after {builds}: a larger --time-budget may find more, or smaller");
        document.message(Tone::Note, note);
    }
}

fn table(options: &[Way]) -> Table {
    let mut table = Table::new(&[
        ("", Right),
        ("option", Left),
        ("block", Right),
        ("registers", Right),
        ("spill stores", Right),
        ("in loops", Right),
        ("stack", Right),
        ("occupancy", Right),
    ]);
    for (way, place) in options.iter().zip(1_u32..) {
        let (verdict, kernel) = (&way.verdict, &way.verdict.kernel);
        let kinds: Vec<_> = way.kinds().into_iter().map(Kind::title).collect();
        let depth = match way.spill_loop_depth {
            Some(0) => "none".to_owned(),
            Some(depth) => format!("{depth} deep"),
            None if kernel.all_spill_store_bytes() == Some(0) => String::new(),
            None => "-".to_owned(),
        };
        table.row([
            number(place),
            title(&kinds),
            verdict.launch.block.map(|block| block.to_string()).unwrap_or_default(),
            or_unknown(kernel.registers),
            or_unknown(kernel.all_spill_store_bytes()),
            depth,
            or_unknown(kernel.stack_bytes) + if kernel.stack_is_lower_bound { "+" } else { "" },
            verdict.occupancy.map_or_else(|| "-".to_owned(), |occupancy| percent(occupancy.fraction())),
        ]);
    }
    table
}

/// Short enough to keep the table within 100 columns.
fn title(kinds: &[&str]) -> String {
    match kinds {
        [first, rest @ ..] if rest.len() > 1 => format!("{first} + {} more", rest.len()),
        _ => kinds.join(" + "),
    }
}

fn consequence(effect: Effect) -> &'static str {
    match effect {
        Effect::DropsOutput => "drops what the kernel prints",
        Effect::ChangesRounding => "changes rounding",
        Effect::DropsCheck => "drops a check, so what would have stopped the kernel can corrupt memory",
        Effect::NarrowsIntegers => {
            "changes results unless the operands, and the rest of their expression, fit in `u32`"
        }
    }
}

/// "`#pragma unroll 1` at blur.cu:7, 9; declare ...".
fn changes(changes: &[Alteration]) -> String {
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

fn near_miss(document: &mut Document, shortfall: &Shortfall) {
    if let Some(nearest) = &shortfall.nearest {
        let registers = or_unknown(nearest.verdict.kernel.registers);
        let note = format!("with no limit, the nearest has {registers} registers: {}", changes(&nearest.changes));
        document.message(Tone::Note, note);
    }
    let here = std::env::current_dir().unwrap_or_default();
    let holders = shortfall.holders.iter().map(|holder| match &holder.site.location {
        Some(at) => {
            let file = Path::new(&*at.file);
            format!("{} from {}:{}", holder.registers, file.strip_prefix(&here).unwrap_or(file).display(), at.line)
        }
        None => format!("{} in `{}`", holder.registers, short(&holder.site.function)),
    });
    if !shortfall.holders.is_empty() {
        let holders = holders.collect::<Vec<_>>().join(", ");
        document.message(Tone::Note, format!("what holds the registers at the kernel's peak: {holders}"));
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_title_names_two_kinds_at_most() {
        assert_eq!([super::title(&["a", "b"]), super::title(&["a", "b", "c"])], ["a + b", "a + 2 more"]);
    }
}
