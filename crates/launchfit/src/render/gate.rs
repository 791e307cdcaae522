//! Diffs and checks as reports.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::Align::{self, Left, Right};
use super::fix::Asker;
use super::kernel_table::section;
use super::names::{clip, shortened};
use super::verdict::describe;
use super::{Document, Length, Tone, count, json, number, or_unknown, percent};
use crate::gate::{Added, Check, Delta, Diff, Impact, Movement, Narrowed};
use crate::load::{Build, Id, Measure};
use crate::{Arch, Dim3, Outcome};

const NO_PTX: &str = "No longer with PTX, so newer GPUs may find no code";

/// A report that is being written.
struct Report {
    document: Document,
    length: Length,
}

impl Report {
    /// A table with a row for each kernel, under a heading. Nothing if there are no rows.
    fn section(&mut self, heading: &str, columns: &[(&str, Align)], rows: Vec<(&Id, Vec<String>)>) {
        section(&mut self.document, self.length, heading, columns, &rows);
    }

    fn listed(&mut self, heading: &str, ids: &[Id]) {
        self.section(heading, &[], ids.iter().map(|id| (id, Vec::new())).collect());
    }

    fn declarations(&mut self, heading: &str, check: &Check) {
        let blocks = |blocks: &[Dim3]| blocks.iter().map(Dim3::to_string).collect::<Vec<_>>().join(", ");
        let rows = check.dropped_declarations.iter().map(|declared| (&declared.id, vec![blocks(&declared.blocks)]));
        self.section(heading, &[("blocks", Left)], rows.collect());
    }

    fn compilers(&mut self, old: Option<&str>, new: Option<&str>) {
        if let Some((old, new)) = old.zip(new).filter(|(old, new)| old != new) {
            let (old, new) = (clip(old, self.length.room(0)), clip(new, self.length.room(0)));
            self.document.message(
                Tone::Note,
                format!("the compiler was {old} and is now {new}, which alone can change these figures"),
            );
        }
    }

    fn architectures(&mut self, what: &str, counts: &BTreeMap<Arch, usize>) {
        if !counts.is_empty() {
            let all = counts.values().sum::<usize>();
            let (are, all) = (if all == 1 { "is" } else { "are" }, number(all as u64));
            self.document.paragraph(format!("Of those, {all} {are} {what} {}.", architectures(counts.keys())));
        }
    }

    fn added(&mut self, added: &[Added]) {
        let columns = ["registers", "stack", "spills", "shared", "largest block"].map(|heading| (heading, Right));
        let rows = added.iter().map(|Added { id, figures }| {
            let (registers, block) = (figures.registers.map(u64::from), figures.max_block.map(u64::from));
            let cells = [registers, figures.stack_bytes, figures.spill_store_bytes, figures.static_shared_bytes, block];
            (id, cells.map(or_unknown).into())
        });
        self.section("Added", &columns, rows.collect());
    }

    fn excesses(&mut self, check: &Check) {
        let rows = check.over_limit.iter().map(|excess| {
            (&excess.id, vec![measure(excess.resource).to_owned(), number(excess.amount), number(excess.limit)])
        });
        self.section("Above a limit", &[("resource", Left), ("needs", Right), ("limit", Right)], rows.collect());
    }

    /// Says how to see the rest, if a table with `most` rows was cut down.
    fn cut(&mut self, most: impl IntoIterator<Item = usize>) {
        if most.into_iter().any(|rows| rows > self.length.rows()) {
            let text = "a row for several kernels or architectures has the figures of the first; --full lists each";
            self.document.message(Tone::Note, text);
        }
    }

    fn movements(&mut self, heading: &str, movements: &[Movement]) {
        let columns = [("resource", Left), ("baseline", Right), ("now", Right), ("allowed", Right)];
        let mut movements: Vec<_> = movements.iter().collect();
        if movements.len() > self.length.rows() {
            movements.sort_by_key(|moved| (moved.resource, Reverse(moved.old.abs_diff(moved.new))));
        }
        let rows = movements.iter().map(|moved| {
            (
                &moved.id,
                vec![measure(moved.resource).to_owned(), number(moved.old), number(moved.new), number(moved.allowed)],
            )
        });
        self.section(heading, &columns, rows.collect());
    }
}

pub(super) fn measure(measure: Measure) -> &'static str {
    match measure {
        Measure::Registers => "registers",
        Measure::StackBytes => "stack",
        Measure::SpillStoreBytes => "spill stores",
        Measure::SpillLoadBytes => "spill loads",
        Measure::StaticSharedBytes => "shared",
    }
}

/// `sm_80, 86`.
fn architectures<'a>(archs: impl IntoIterator<Item = &'a Arch>) -> String {
    archs.into_iter().map(Arch::to_string).collect::<Vec<_>>().join(", ").replace(", sm_", ", ")
}

/// The blocks that a kernel now declares.
pub(super) fn declared(narrowed: &Narrowed) -> String {
    match narrowed.required_block {
        Some(block) => format!("only {block}"),
        None => format!("at most {}", or_unknown(narrowed.launch_bound)),
    }
}

fn kernels(amount: usize) -> String {
    count(amount as u64, "kernel")
}

/// `40 -> 72`, or one value if there is no change to show.
fn arrow<T: PartialEq + Copy>(old: Option<T>, new: Option<T>, show: impl Fn(T) -> String) -> String {
    match (old, new) {
        (Some(old), Some(new)) if old != new => format!("{} → {}", show(old), show(new)),
        (Some(_), Some(new)) => show(new),
        _ => "-".to_owned(),
    }
}

fn cells(Delta { old, new, .. }: &Delta) -> Vec<String> {
    let spills = match old.spill_store_bytes == new.spill_store_bytes && old.spill_load_bytes != new.spill_load_bytes {
        true => arrow(old.spill_load_bytes, new.spill_load_bytes, number) + " loaded",
        false => arrow(old.spill_store_bytes, new.spill_store_bytes, number),
    };
    let occupancy = match (old.launches, new.launches) {
        (Some(true), Some(false)) => "now refused".to_owned(),
        (Some(false), Some(true)) => "now launches".to_owned(),
        (_, Some(false)) => "refused".to_owned(),
        _ => arrow(old.occupancy, new.occupancy, percent),
    };
    vec![
        arrow(old.registers, new.registers, number),
        arrow(old.stack_bytes, new.stack_bytes, number),
        spills,
        arrow(old.static_shared_bytes, new.static_shared_bytes, number),
        arrow(old.max_block, new.max_block, number),
        occupancy,
    ]
}

/// A diff as a report: what changes a launch, then what changes occupancy, then the rest.
pub fn diff(diff: &Diff, length: Length) -> Document {
    let mut report = Report { document: Document::new(), length };
    let [added, removed, unchanged] =
        [diff.added.len(), diff.removed.len(), diff.unchanged].map(|all| number(all as u64));
    let changed = kernels(diff.changed.len());
    report.document.paragraph(format!("{changed} changed, {added} added, {removed} removed, {unchanged} unchanged."));
    report.architectures("added for new architectures:", &diff.new_architectures);
    report.architectures("removed for architectures that are gone:", &diff.gone_architectures);
    for gap in &diff.unknown {
        report.document.message(Tone::Unknown, format!("not all was compared: {gap}"));
    }
    let occupancy = diff.block.map_or("best occupancy".to_owned(), |block| format!("occupancy at {block}"));
    let columns =
        ["registers", "stack", "spills", "shared", "largest block", &occupancy].map(|heading| (heading, Right));
    for (impact, heading) in [
        (Impact::Launch, "Changes which blocks launch"),
        (Impact::Occupancy, "Changes occupancy"),
        (Impact::Resources, "Other changes"),
    ] {
        let deltas = diff.changed.iter().filter(|delta| delta.impact == impact);
        report.section(heading, &columns, deltas.map(|delta| (&delta.id, cells(delta))).collect());
    }
    report.listed(NO_PTX, &diff.dropped_ptx);
    report.added(&diff.new_kernels);
    report.listed("Removed", &diff.gone_kernels);
    report.cut([diff.changed.len(), diff.dropped_ptx.len(), diff.new_kernels.len(), diff.gone_kernels.len()]);
    report.compilers(diff.old_compiler.as_deref(), diff.new_compiler.as_deref());
    report.document
}

/// A check as a report.
pub fn check(check: &Check, length: Length) -> Document {
    held(check, length, "the baseline")
}

/// A check against absolute limits alone.
pub fn limits(check: &Check, length: Length) -> Document {
    held(check, length, "the limits")
}

fn held(check: &Check, length: Length, standard: &str) -> Document {
    let mut report = Report { document: Document::new(), length };
    let (grown, refused) = (check.regressions.len() as u64, check.refusals.len() as u64);
    let over = check.over_limit.len() as u64;
    let blocks = check.refusals.iter().filter(|refusal| refusal.launch.block.is_some()).count() as u64;
    let (archs, gone) = (check.dropped_architectures.len(), check.dropped_declarations.len());
    let ptx = check.dropped_ptx.len();
    let lost: BTreeSet<_> = check.dropped_architectures.iter().filter_map(|id| id.arch).collect();
    let bounded = check.lost_blocks.len();
    let failures = [
        (bounded > 0).then(|| format!("{} lost blocks to a launch bound", kernels(bounded))),
        (grown > 0).then(|| format!("{} grew past the baseline", count(grown, "resource"))),
        (over > 0).then(|| format!("{} went above a limit", count(over, "resource"))),
        (blocks > 0).then(|| format!("{} cannot launch", count(blocks, "declared block"))),
        (refused > blocks).then(|| format!("{} cannot run at all", count(refused - blocks, "kernel"))),
        (archs > 0).then(|| format!("{} lost an architecture ({})", kernels(archs), architectures(&lost))),
        (ptx > 0).then(|| format!("{} lost the PTX for newer GPUs", kernels(ptx))),
        (gone > 0).then(|| format!("{} with declared launches went missing", kernels(gone))),
        (check.compared == 0)
            .then(|| "no kernel of the baseline was found; are these the same files and the same --gpu?".to_owned()),
    ];
    let failures: Vec<_> = failures.into_iter().flatten().collect();
    match check.outcome() {
        Outcome::Fits => report.document.message(Tone::Ok, format!("{} within {standard}", kernels(check.compared))),
        Outcome::Refused => report.document.message(Tone::Error, failures.join(", and ")),
        _ => report.document.message(Tone::Unknown, format!("whether the build is within {standard}")),
    };
    for gap in check.unknown.iter().take(length.verdicts()) {
        report.document.message(Tone::Note, clip(gap, length.room(0) * 3));
    }
    let rows = check.lost_blocks.iter().map(|lost| (&lost.id, vec![number(lost.old_max_block), declared(lost)]));
    report.section("Blocks that no longer launch", &[("largest before", Right), ("now", Left)], rows.collect());
    report.movements("Regressions", &check.regressions);
    report.excesses(check);
    report.document.append(refusals(check, length));
    report.listed("No longer built for this architecture", &check.dropped_architectures);
    report.listed(NO_PTX, &check.dropped_ptx);
    report.declarations("Declared, and not in the build", check);
    let others = check.removed.iter().filter(|id| check.dropped_architectures.binary_search(id).is_err());
    let others: Vec<_> = others.cloned().collect();
    let harmless = [
        (check.tolerated.len(), "resource", "grew by no more than this check allows"),
        (check.improvements.len(), "resource", "shrank"),
        (check.added.len(), "kernel", "joined the build, with no baseline to compare"),
        (others.len(), "kernel", "left the build"),
    ];
    let all: usize = harmless.iter().map(|(amount, ..)| amount).sum();
    if length == Length::Full || !check.passed() && all <= length.rows() {
        report.movements("Growth that this check allows", &check.tolerated);
        report.movements("Improvements", &check.improvements);
        report.listed("Not in the baseline, so not checked", &check.added);
        report.listed("Only in the baseline", &others);
    } else if all > 0 {
        let parts = harmless.iter().filter(|(amount, ..)| *amount > 0);
        let parts: Vec<_> =
            parts.map(|(amount, noun, what)| format!("{} {what}", count(*amount as u64, noun))).collect();
        report.document.message(Tone::Note, format!("{}; --full lists them", parts.join("; ")));
    }
    report.cut([check.regressions.len(), check.over_limit.len(), archs, ptx, gone, bounded]);
    if !check.unchecked.is_empty() {
        let names: Vec<_> = check.unchecked.iter().copied().map(measure).collect();
        report
            .document
            .message(Tone::Note, format!("not checked, since the input does not give them: {}", names.join(", ")));
    }
    report.compilers(check.baseline_compiler.as_deref(), check.compiler.as_deref());
    let movements = [&check.regressions, &check.tolerated, &check.improvements];
    let differs = movements.iter().any(|list| !list.is_empty())
        || check.added.len() + check.removed.len() + ptx + bounded + check.unknown.len() > 0;
    if differs && check.compared > 0 && refused == 0 {
        report.document.message(Tone::Help, "`--update` makes this build the baseline");
    }
    report.document
}

/// What `--update` did to the baseline called `name`.
pub fn update(name: &str, baseline: &Build, build: &Build, check: &Check, length: Length) -> Document {
    let mut report = Report { document: refusals(check, length), length };
    report.excesses(check);
    if !check.refusals.is_empty() || !check.over_limit.is_empty() {
        let other = if check.refusals.is_empty() { "raise --limit" } else { "declare another block with --block" };
        let text = format!("{name} was not written; fix the kernel, or {other}");
        report.document.message(Tone::Error, text);
        return report.document;
    }
    report.document.message(Tone::Ok, format!("wrote {} to {name}", kernels(build.entries.len())));
    if !check.dropped_declarations.is_empty() {
        let text = "declared blocks were dropped with their kernels; if one was renamed, declare it again with --block";
        report.document.message(Tone::Warning, text);
        report.declarations("Declarations dropped", check);
    }
    if !baseline.entries.is_empty() {
        report.document.append(diff(&crate::gate::diff(baseline, build, None), length));
    }
    report.document
}

/// The verdicts on the declared blocks that do not launch.
pub fn refusals(check: &Check, length: Length) -> Document {
    let shown = length.verdicts();
    let mut document = Document::new();
    for mut refusal in shortened(check.refusals.iter(), length.room(0)).take(shown) {
        refusal.unchecked.clear();
        document.append(describe(&refusal, Asker { gpu: Some(refusal.gpu.name()), ..Asker::default() }));
    }
    if check.refusals.len() > shown {
        document.paragraph(format!("and {} more", check.refusals.len() - shown));
    }
    document
}

/// A check as JSON. `updated` is whether the baseline was written, if that was asked for.
pub fn check_json(check: &Check, updated: Option<bool>) -> String {
    #[derive(Serialize)]
    struct Body<'a> {
        passed: bool,
        updated: bool,
        #[serde(flatten)]
        check: &'a Check,
    }
    json(&Body { passed: updated.unwrap_or(check.passed()), updated: updated == Some(true), check })
}
