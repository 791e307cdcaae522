//! The options of `fit`, as text and Markdown.

mod json;
mod options;
mod words;

use std::collections::HashSet;
use std::path::Path;

pub use json::fittings_json;

use super::inspect::bare;
use super::{Document, Tone, count, or_unknown, percent};
use crate::fit::{Fitting, Goal, Reference, Shortfall, Standing, Way};
use crate::{Outcome, Resource};

/// Each kernel that misses the goal or was run, with its options, and then those that need nothing. Unless it `is_full`,
/// only the default's patch is shown.
pub fn fittings(fittings: &[Fitting], is_full: bool) -> Document {
    let mut document = Document::new();
    let is_searched =
        |it: &Fitting| it.builds > 0 || it.ran_out_of_time || it.failure.is_some() || it.shortfall.is_some();
    let (fit, rest): (Vec<_>, Vec<_>) =
        fittings.iter().partition(|it| it.outcome() == Outcome::Fits && !is_searched(it));
    for fitting in rest {
        match is_searched(fitting) {
            true => searched(&mut document, fitting, is_full),
            false => beyond_help(&mut document, fitting),
        }
    }
    match fit[..] {
        [] => {}
        [only] => as_it_is(&mut document, only),
        [first, ..] => {
            let kernels = count(fit.len() as u64, if fit.len() < fittings.len() { "other kernel" } else { "kernel" });
            let (verdict, gpu) = (&first.verdict, &first.verdict.gpu);
            let text = match first.goal == Goal::default() {
                true => format!("{kernels} launch {} per block on {gpu} as they are", words::threads(verdict)),
                false => format!("{kernels} reach the goal on {gpu} as they are"),
            };
            document.message(Tone::Ok, text);
        }
    }
    fit.iter()
        .filter(|it| fit.len() == 1 || it.standing() == Standing::Other)
        .for_each(|it| own_block(&mut document, it));
    let mut seen = HashSet::new();
    for note in fittings.iter().flat_map(|fitting| &fitting.notes).filter(|&note| seen.insert(note)) {
        document.message(Tone::Note, note);
    }
    document
}

fn as_it_is(document: &mut Document, fitting: &Fitting) {
    let (verdict, kernel) = (&fitting.verdict, &fitting.verdict.kernel);
    let has = match fitting.goal == Goal::default() {
        true => format!("launches {}", words::threads(verdict)),
        false => format!("reaches {}", words::goal(fitting)),
    };
    let (name, registers) = (bare(&kernel.name), or_unknown(kernel.registers));
    document.message(Tone::Ok, format!("`{name}` {has} on {} as it is, with {registers} registers", verdict.gpu));
    if let Some(bytes) = kernel.all_spill_store_bytes().filter(|&bytes| bytes > 0) {
        // A kernel with all the registers that a thread can have spills with no limit. With fewer, so does a debug build.
        let is_limited = kernel.registers < Some(verdict.gpu.limits().registers_per_thread);
        let advice = if is_limited { "build it optimised and with no limit" } else { "give a capture of its launch" };
        document.message(Tone::Note, format!("it spills {}: for options, {advice}", count(bytes, "byte")));
    }
}

/// Says which block the kernel is written for, if a line shows that.
fn own_block(document: &mut Document, fitting: &Fitting) {
    let Some(written) = fitting.written_for.as_ref().filter(|it| it.place.is_some() || it.standing != Standing::Same)
    else {
        return;
    };
    let text = words::written_for(written, &fitting.verdict);
    match written.standing {
        Standing::Same => document.message(Tone::Note, text),
        Standing::Other if fitting.reference.is_some() => document.message(Tone::Warning, text),
        Standing::Other => {
            document.message(Tone::Warning, format!("{text}; only a run can show that another block is right"))
        }
        Standing::Excluded => {
            document.message(Tone::Error, text).message(Tone::Note, words::exclusion(written, &fitting.verdict))
        }
    };
}

/// A kernel that no other build would help.
fn beyond_help(document: &mut Document, fitting: &Fitting) {
    let verdict = &fitting.verdict;
    let is_of_block = |resource| matches!(resource, Resource::Registers | Resource::LaunchBound);
    let is_excluded = fitting.standing() == Standing::Excluded;
    match (&fitting.written_for, fitting.obstacle()) {
        (Some(written), _) if is_excluded => {
            own_block(document, fitting);
            let block = written.block;
            let help = match fitting.options.is_empty() {
                true => format!("its registers do not allow that block either: ask for `--block {block}`"),
                false => format!(
                    "launch {}; to use fewer registers there, ask for `--regs N` or `--blocks-per-sm N`",
                    words::block(block)
                ),
            };
            document.message(Tone::Help, help);
        }
        (_, Some((limiter, best))) if verdict.violations.iter().all(|it| is_of_block(it.resource)) => {
            let (name, goal, why) = (bare(&verdict.kernel.name), words::goal(fitting), words::limiter(limiter));
            document
                .message(Tone::Error, format!("`{name}` cannot reach {goal} with any registers: {why} allows {best}"));
        }
        // `explain` says what would help.
        _ => drop(document.append(super::verdict(verdict, None))),
    }
}

fn searched(document: &mut Document, fitting: &Fitting, is_full: bool) {
    document.heading(words::standing(fitting));
    own_block(document, fitting);
    if let Some(Reference { time, cap, tried }) = &fitting.reference {
        let what = cap.map_or("as it is".to_owned(), |cap| format!("under a cap of {cap} registers"));
        let (ms, noise, tried) =
            (words::milliseconds(time.ms), percent(time.noise), count(*tried as u64, "other build"));
        document
            .paragraph(format!("The captured launch takes {ms} {what}, give or take {noise}. The best of {tried}:"));
    }
    options::options(document, fitting, is_full);
    let (tone, text) = conclusion(fitting);
    document.message(tone, text);
    for warning in &fitting.warnings {
        document.message(Tone::Warning, warning);
    }
    if let Some(shortfall) = fitting.shortfall.as_ref().filter(|_| fitting.reference.is_none()) {
        near_miss(document, shortfall);
    }
    if fitting.ran_out_of_time {
        let builds = count(fitting.builds as u64, "build");
        document.message(
            Tone::Note,
            format!("the search was cut short after {builds}: a larger --time-budget may find more"),
        );
    }
}

fn conclusion(fitting: &Fitting) -> (Tone, String) {
    let goal = words::goal(fitting);
    let has = |test: &dyn Fn(&Way) -> bool| fitting.options.iter().any(|way| way.reaches_goal && test(way));
    let is_harmless = |way: &Way| way.harmed().next().is_none();
    match (fitting.unknown(), &fitting.reference) {
        (Some(reason), _) if fitting.is_met() => (Tone::Unknown, format!("whether an option is faster: {reason}")),
        (Some(reason), _) => (Tone::Unknown, format!("whether an option reaches {goal}: {reason}")),
        _ if fitting.outcome() == Outcome::Refused => (Tone::Error, format!("no option reaches {goal}")),
        (_, Some(reference)) => measured(fitting, reference),
        _ if has(&|way| way.keeps_results().is_none()) => {
            (Tone::Warning, format!("options reach {goal}, but none is known to keep the results"))
        }
        _ if !has(&is_harmless) => {
            (Tone::Warning, format!("options reach {goal}, but each makes another kernel worse"))
        }
        _ if has(&|way| way.is_clean() && is_harmless(way) && way.effects().is_empty()) => {
            (Tone::Ok, format!("option 1 reaches {goal} with no spills"))
        }
        _ if has(&|way| way.is_clean() && is_harmless(way)) => {
            (Tone::Warning, format!("no option reaches {goal} free of spills and stack, unless its behaviour changes"))
        }
        _ => (Tone::Warning, format!("it reaches {goal}, but only with spills or a larger stack")),
    }
}

fn measured(fitting: &Fitting, reference: &Reference) -> (Tone, String) {
    let default = fitting.default_option().and_then(|index| Some((index + 1, fitting.options[index].time()?.ms)));
    // A refused kernel gains from any option that runs.
    let helps = |way: &Way| {
        reference.cap.is_some() || !way.is_wrong() && way.time().is_some_and(|time| time.beats(reference.time))
    };
    let is_by_hand = |way: &Way| helps(way) && way.keeps_results() == Some(true) && way.rewrites.is_empty();
    let timed = (1..).zip(&fitting.options).filter(|(_, way)| !way.is_wrong());
    let hidden = timed.filter_map(|(number, way)| Some((number, way.time()?))).find(|it| it.1.may_beat(reference.time));
    match default {
        Some((number, ms)) if reference.cap.is_some() => (
            Tone::Ok,
            format!(
                "option {number} makes the launch work, in {} and with the reference's results",
                words::milliseconds(ms)
            ),
        ),
        Some((number, ms)) => {
            (Tone::Ok, format!("option {number} is {:.2}x as fast, with the same results", reference.time.ms / ms))
        }
        None if fitting.options.first().is_some_and(is_by_hand) => {
            (Tone::Ok, "option 1 is the fastest and keeps the results, and is a change to make by hand".to_owned())
        }
        None if reference.cap.is_some() || fitting.options.iter().any(helps) => (
            Tone::Warning,
            "no option is the default: each that helps needs a change by hand, may be wrong, or harms another kernel"
                .to_owned(),
        ),
        None if let Some((number, time)) = hidden => {
            let (gain, noise) = (reference.time.ms / time.ms, percent(time.noise.max(reference.time.noise)));
            let why = "run this again while nothing else uses the GPU";
            (Tone::Unknown, format!("option {number} may be {gain:.2}x as fast, but the times vary by {noise}: {why}"))
        }
        None if fitting.is_met() => {
            (Tone::Ok, "nothing is faster by more than the noise, so the kernel is best left as it is".to_owned())
        }
        None => (
            Tone::Warning,
            format!("options reach {}, but nothing is faster, so none is the default", words::goal(fitting)),
        ),
    }
}

fn near_miss(document: &mut Document, shortfall: &Shortfall) {
    if let Some(nearest) = &shortfall.nearest {
        let registers = or_unknown(nearest.verdict.kernel.registers);
        let note =
            format!("with no limit, the nearest has {registers} registers: {}", words::changes(&nearest.changes));
        document.message(Tone::Note, note);
    }
    let here = std::env::current_dir().unwrap_or_default();
    let holders = shortfall.holders.iter().map(|holder| match &holder.site.location {
        Some(at) => {
            let file = Path::new(&*at.file);
            format!("{} from {}:{}", holder.registers, file.strip_prefix(&here).unwrap_or(file).display(), at.line)
        }
        None => format!("{} in `{}`", holder.registers, bare(&holder.site.function)),
    });
    if !shortfall.holders.is_empty() {
        let holders = holders.collect::<Vec<_>>().join(", ");
        document.message(Tone::Note, format!("what holds the registers at the kernel's peak: {holders}"));
    }
}
