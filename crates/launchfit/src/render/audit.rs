//! An audit as a report.

use super::Align::{Code, Left, Right};
use super::arithmetic::summary;
use super::fix::Asker;
use super::kernel_table::{group, instances, label};
use super::names::{clip, shorten};
use super::verdict::describe;
use super::{Document, Length, Table, Tone, count, loading, number};
use crate::Outcome;
use crate::audit::{Audit, Coverage, Risk, Row, Sign, Warning};
use crate::model::select::family;

/// About the most that a row of findings takes beside its kernel.
const GPUS_AND_WORDS: usize = 75;

/// A row for each GPU, then the refusals, then the warnings.
pub fn audit(audit: &Audit, length: Length) -> Document {
    let mut document = Document::new();
    headline(&mut document, audit);
    let columns = [
        ("GPU", Left),
        ("arch", Left),
        ("loads", Left),
        ("oldest driver", Left),
        ("refused", Right),
        ("warnings", Right),
    ];
    let mut table = Table::new(&columns);
    for row in &audit.gpus {
        let has_code = row.code != Coverage::None;
        let refused = match row.outcome {
            Outcome::Unknown => "unknown".to_owned(),
            _ if row.refusals.is_empty() && (!has_code || audit.launch_count == 0) => "-".to_owned(),
            _ => number(row.refusals.len() as u64),
        };
        let shown = row.warnings.iter().filter(|warning| is_shown(warning, length)).count();
        let warnings = if has_code { number(shown as u64) } else { "-".to_owned() };
        table.row([row.gpu.clone(), row.arch.to_string(), code(row), loading::oldest_driver(row), refused, warnings]);
    }
    document.table(table);
    loading::describe(&mut document, audit, length);
    refusals(&mut document, audit, length);
    warnings(&mut document, audit, length);

    for gap in audit.unknown.iter().take(length.rows()) {
        document.message(Tone::Unknown, gap);
    }
    more(&mut document, audit.unknown.len(), length.rows());
    let gaps = each(audit, |row| &row.unknown);
    let gaps = group(&gaps, |(_, gap)| *gap);
    for found in gaps.iter().take(length.verdicts()) {
        let gpus = names(found.iter().map(|(row, _)| *row), audit);
        document.message(Tone::Unknown, format!("on {gpus}, {}", clip(found[0].1, length.room(0) * 2)));
    }
    more(&mut document, gaps.len(), length.verdicts());
    for assumption in &audit.assumptions {
        document.message(Tone::Note, *assumption);
    }
    if audit.launch_count == 0 {
        document
            .message(Tone::Help, "no launch was checked: give --block, or --launches with a report of `launchfit run`");
    }
    document
}

fn headline(document: &mut Document, audit: &Audit) {
    let gpus = |has: fn(&Row) -> bool| audit.gpus.iter().filter(|row| has(row)).count();
    let (all, kernels) = (count(audit.gpus.len() as u64, "GPU"), count(audit.kernel_count as u64, "kernel"));
    let launches = match audit.launch_count {
        0 => String::new(),
        1 => " and 1 launch".to_owned(),
        many => format!(" and {} launches", number(many as u64)),
    };
    let findings = [
        (gpus(|row| row.code == Coverage::None), "would find no code"),
        (
            gpus(|row| row.code != Coverage::None && !row.modules_without_code.is_empty()),
            "would find no code in a file",
        ),
        (gpus(|row| !row.modules_for_newer_drivers.is_empty()), "would need a newer driver"),
        (gpus(|row| !row.refusals.is_empty()), "would refuse a launch"),
        (gpus(|row| row.code == Coverage::Partial && row.modules_without_code.is_empty()), "would lack some kernels"),
        (gpus(|row| row.outcome == Outcome::Unknown), "could not be checked in full"),
    ];
    let findings = findings.iter().filter(|(gpus, _)| *gpus > 0).map(|(gpus, what)| format!("{gpus} {what}"));
    let findings = findings.collect::<Vec<_>>().join(", ");
    let (tone, findings) = match audit.outcome {
        Outcome::Refused => (Tone::Error, findings),
        Outcome::Fits if !findings.is_empty() => (Tone::Warning, findings),
        Outcome::Fits if audit.foreign_launch_count > 0 => {
            (Tone::Warning, "none would refuse those, but other launches were not checked".to_owned())
        }
        Outcome::Fits if audit.launch_count == 0 => (Tone::Ok, "each has code".to_owned()),
        Outcome::Fits => (Tone::Ok, "each has code, and none would refuse a launch".to_owned()),
        _ if findings.is_empty() => (Tone::Unknown, "not all could be checked".to_owned()),
        _ => (Tone::Unknown, findings),
    };
    document.message(tone, format!("predicted for {kernels}{launches} on {all}: {findings}"));
    if let Some(text) = left_out(audit) {
        document.message(Tone::Warning, text);
    }
}

/// Words on the recorded launches that the answer does not cover.
pub(super) fn left_out(audit: &Audit) -> Option<String> {
    let launches = match audit.foreign_launch_count {
        0 => return None,
        1 => "1 more launch".to_owned(),
        many => format!("{} more launches", number(many as u64)),
    };
    Some(format!("not checked for registers: {launches}, of kernels from a JIT or a library outside the input"))
}

fn code(row: &Row) -> String {
    let loaded = (row.cubin_count + row.ptx_count) as u64;
    match row.code {
        Coverage::Cubin => "cubins".to_owned(),
        Coverage::Ptx if row.is_compiled_again => "what Triton compiles".to_owned(),
        Coverage::Ptx if row.cubin_count == 0 => "PTX, through the JIT".to_owned(),
        Coverage::Ptx => format!("cubins, and PTX for {}", count(row.ptx_count as u64, "kernel")),
        Coverage::Partial => format!("{} of {} kernels", number(loaded), number(loaded + row.missing_count as u64)),
        Coverage::None => "nothing".to_owned(),
        Coverage::Unknown => "unknown".to_owned(),
    }
}

/// The findings of one kind, each with its GPU.
pub(super) fn each<'a, T>(audit: &'a Audit, of: impl Fn(&'a Row) -> &'a Vec<T>) -> Vec<(&'a Row, &'a T)> {
    audit.gpus.iter().flat_map(|row| of(row).iter().map(move |item| (row, item))).collect()
}

/// The GPUs of some rows, which are in the audit's order.
pub(super) fn names<'a>(rows: impl Iterator<Item = &'a Row>, audit: &Audit) -> String {
    let mut names: Vec<_> = rows.map(|row| row.gpu.as_str()).collect();
    names.dedup();
    match names.len() {
        all if all > 2 && all == audit.gpus.len() => format!("all {all}"),
        _ => names.join(", "),
    }
}

pub(super) fn more(document: &mut Document, all: usize, shown: usize) {
    if all > shown {
        document.paragraph(format!("and {} more, which --full shows", number((all - shown) as u64)));
    }
}

/// A table of findings: each has a kernel's name, words on it and a GPU. A template's instances share a row.
fn findings(document: &mut Document, audit: &Audit, length: Length, heading: &str, found: &[(&str, String, &Row)]) {
    let mut groups = group(found, |(name, words, _)| (*name, words.as_str()));
    let is_by_family = groups.len() > length.rows();
    if is_by_family {
        groups = group(found, |(name, ..)| family(name));
    }
    let all = groups.len();
    groups.truncate(length.rows());
    let gpus = |group: &[&(_, _, &Row)]| {
        let rows = audit.gpus.iter().filter(|row| group.iter().any(|found| found.2.gpu == row.gpu));
        let (gpus, many) = (names(rows.clone(), audit), rows.count());
        let few = if length.is_tight(GPUS_AND_WORDS) { 1 } else { 4 };
        if many > few && many < audit.gpus.len() && length != Length::Full { format!("{many} GPUs") } else { gpus }
    };
    let cells: Vec<_> = groups.iter().map(|group| [gpus(group), group[0].1.clone()]).collect();
    let width = |index: usize| cells.iter().map(|cells| cells[index].chars().count() + 2).max().unwrap_or(0);
    let room = length.room(width(0) + width(1));
    let kernels: Vec<_> = groups.iter().map(|group| instances(group.iter().map(|found| found.0))).collect();
    let short = shorten(kernels.iter().flatten().copied(), room);
    let mut table =
        Table::new(&[("kernel", Code), ("on", Left), (if is_by_family { "why, for the first" } else { "why" }, Left)]);
    for (names, cells) in kernels.iter().zip(cells) {
        table.row([label(names, &short, room)].into_iter().chain(cells));
    }
    if all > 0 {
        document.heading(heading).table(table);
        more(document, all, length.rows());
    }
}

fn refusals(document: &mut Document, audit: &Audit, length: Length) {
    let refusals = each(audit, |row| &row.refusals);
    let line = |&(row, refusal): &(_, &crate::audit::Refusal)| {
        let block = refusal.verdict.launch.block.map(|block| format!("block {block}: ")).unwrap_or_default();
        (block + summary(&refusal.verdict.violations[0]), row)
    };
    let named = refusals.iter().map(|found| (found.1.verdict.kernel.name.as_str(), line(found)));
    let found: Vec<_> = named.map(|(name, (words, row))| (name, words, row)).collect();
    if found.len() > 1 {
        findings(document, audit, length, "Refused launches", &found);
    }
    let is_full = length == Length::Full;
    let kinds = group(&refusals, |(row, refusal)| {
        let (name, verdict) = (refusal.verdict.kernel.name.as_str(), &refusal.verdict);
        let instance = is_full.then_some((name, &row.gpu, verdict.launch.block, verdict.launch.dynamic_shared_bytes));
        (family(name), verdict.violations[0].resource, instance)
    });
    let short = shorten(found.iter().map(|found| found.0), length.room(0));
    for kind in kinds.iter().take(length.verdicts()) {
        let (row, refusal) = kind[0];
        let mut verdict = refusal.verdict.clone();
        verdict.kernel.name.clone_from(&short[refusal.verdict.kernel.name.as_str()]);
        verdict.unchecked.clear();
        document.append(describe(&verdict, Asker { gpu: Some(&row.gpu), ..Asker::default() }));
    }
}

fn warnings(document: &mut Document, audit: &Audit, length: Length) {
    let mut warnings = each(audit, |row| &row.warnings);
    let hidden: Vec<_> = warnings.extract_if(.., |(_, warning)| !is_shown(warning, length)).collect();
    warnings.sort_by_key(|(_, warning)| match warning.kind {
        Risk::SmallerBlock { max_block, max_block_elsewhere } => (u32::MAX - max_block_elsewhere, max_block),
        Risk::NearRefusal { registers_from_refusal, .. } => (0, registers_from_refusal),
        Risk::HostChooses { .. } => (0, 0),
    });
    for rule in ["smaller_block", "near_refusal", "host_chooses"] {
        let of_rule = warnings.iter().filter(|(_, warning)| title(warning.kind).0 == rule);
        let found: Vec<_> = of_rule.clone().map(|&(row, warning)| (warning.name.as_str(), why(warning), row)).collect();
        let heading = of_rule.map(|(_, warning)| title(warning.kind).1).next().unwrap_or_default();
        findings(document, audit, length, &format!("Warning: {heading}"), &found);
    }
    let largest =
        |warning: &Warning| if let Risk::SmallerBlock { max_block, .. } = warning.kind { max_block } else { 0 };
    if let Some((row, least)) = hidden.iter().min_by_key(|(_, warning)| largest(warning)) {
        let kernels = count(group(&hidden, |(_, warning)| &warning.name).len() as u64, "kernel");
        let (name, threads) = (clip(family(&least.name), length.room(0)), number(largest(least)));
        let text =
            format!("some GPUs allow a smaller block than others for {kernels} with no bound and no known launch");
        document.message(
            Tone::Note,
            format!("{text}, down to {threads} threads for {name} on {}; --full lists them", row.gpu),
        );
    }
}

/// A smaller limit matters only to a larger block, and most kernels are launched with small ones.
fn is_shown(warning: &Warning, length: Length) -> bool {
    length == Length::Full || !matches!(warning.kind, Risk::SmallerBlock { .. })
}

/// A warning's `kind` in JSON, and what it means.
pub(super) fn title(risk: Risk) -> (&'static str, &'static str) {
    match risk {
        Risk::SmallerBlock { .. } => ("smaller_block", "no launch bound, and a smaller block than on other GPUs"),
        Risk::NearRefusal { .. } => ("near_refusal", "a few registers from refusal"),
        Risk::HostChooses { .. } => ("host_chooses", "refused if repeated, but the host probably chooses otherwise"),
    }
}

pub(super) fn why(warning: &Warning) -> String {
    let registers = count(warning.registers.unwrap_or(0), "register");
    match warning.kind {
        Risk::SmallerBlock { max_block, max_block_elsewhere } => {
            format!("{registers}: {} threads, not {}", number(max_block), number(max_block_elsewhere))
        }
        Risk::NearRefusal { block, registers_from_refusal } => {
            format!("{registers}: block {block} fails with {registers_from_refusal} more")
        }
        Risk::HostChooses { sign, .. } => match sign {
            Sign::BoundDiffers => "its launch bound differs by GPU",
            Sign::NotBuilt => "it is not built for this GPU",
            Sign::Stub => "it is compiled out",
            Sign::NvidiaLibrary => "it is in a library of NVIDIA's",
            Sign::GridFollowsSms => "its grid is a multiple of the SMs",
            Sign::NotInInput => "it is from a JIT or another library",
        }
        .to_owned(),
    }
}
