//! The parts of the report on one kernel.

use super::advice;
use super::diagnostic::Diagnostic;
use super::words::{self, short};
use crate::inspect::{Cause, Finding, Inspection, LocalMemory, Profile, Sources};
use crate::render::{Align, Document, Table, Tone, count, number, or_unknown, percent};

const MOST_SITES: usize = 5;
const MOST_HOLDERS: usize = 4;
const CHART_COLUMNS: usize = 64;
const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub(super) fn describe(document: &mut Document, inspection: &Inspection, sources: &Sources) {
    summary(document, inspection);
    for outer in inspection.findings.iter().filter(|f| f.inside.is_none()) {
        finding(outer, inspection, sources).add_to(document);
    }
    joint_savings(document, inspection);
    if let Some(profile) = &inspection.profile {
        if !profile.roles.is_empty() {
            document.message(Tone::Note, "its warp groups move registers with `setmaxnreg`").table(roles(profile));
        }
        peak(profile, inspection, sources).add_to(document);
    }
    if !inspection.caps.is_empty() {
        document.table(caps(inspection));
    }
    if let Some(sass) = &inspection.sass {
        document.detail(sass.lines());
    }
}

fn summary(document: &mut Document, inspection: &Inspection) {
    let kernel = &inspection.kernel;
    let gpu = inspection.gpu.as_ref().map(|gpu| gpu.name().to_owned());
    let arch = kernel.arch.map(|arch| arch.to_string());
    let mut heading = format!("`{}`", short(&kernel.name));
    match (gpu, arch) {
        (Some(gpu), Some(arch)) if !arch.starts_with(&gpu) => heading += &format!(" on {gpu} ({arch})"),
        (_, Some(arch)) => heading += &format!(" on {arch}"),
        _ => {}
    }
    if let Some(footprint) = inspection.footprint() {
        heading += &format!(": {}", count(footprint.registers, "register"));
        heading += if kernel.register_moves.is_empty() { "" } else { " at launch" };
        if let Some(threads) = footprint.max_block {
            heading += &format!(", at most {threads} threads per block");
        }
    }
    document.heading(heading);
    if let Some(bytes) = kernel.stack_bytes.filter(|&bytes| bytes > 0) {
        let bound = if kernel.stack_is_lower_bound { "at least " } else { "" };
        let split = inspection.local_memory.map(split).unwrap_or_default();
        document.paragraph(format!("stack: {bound}{} bytes{split}", number(bytes)));
    }
    // A cubin that could not be disassembled has no findings, but is not known to be clean.
    if inspection.findings.is_empty() && inspection.was_searched {
        match kernel.registers {
            Some(_) => document.message(Tone::Ok, "no findings"),
            None => document.message(Tone::Unknown, "no findings in the text, but spills and stack were not checked"),
        };
    }
}

fn split(memory: LocalMemory) -> String {
    let parts = [
        (memory.array_bytes, "declared arrays"),
        (memory.call_buffer_bytes, "call buffers and frames"),
        (memory.spill_bytes, "spills"),
    ];
    let parts = parts.map(|(bytes, name)| format!("{} of {name}", number(bytes)));
    format!(" = {}", parts.join(" + "))
}

fn finding(finding: &Finding, inspection: &Inspection, sources: &Sources) -> Diagnostic {
    let tone = if inspection.saves_nothing(finding) { Tone::Note } else { Tone::Warning };
    let mut diagnostic = Diagnostic::new(tone, words::title(finding, inspection));
    for site in finding.sites.iter().take(MOST_SITES) {
        diagnostic.mark(site, words::label(finding, site), true, sources);
    }
    let mut notes = Vec::from_iter(finding.reason.clone());
    if let Some(more @ 1..) = finding.sites.len().checked_sub(MOST_SITES) {
        notes.push(format!("and in {}", count(more as u64, "more place")));
    }
    let nested = inspection.findings.iter().filter(|f| f.inside == Some(finding.cause));
    notes.extend(nested.map(|nested| words::title(nested, inspection)));
    if finding.cause == Cause::IndirectCall {
        notes.push("the kernel is charged for every function in the module whose address is taken".to_owned());
    }
    if finding.without.is_some() {
        notes.push(format!("measured by assembling again, with {}", advice::method(finding.cause)));
    }
    diagnostic.footers.extend(notes.into_iter().map(|note| (Tone::Note, note)));
    diagnostic.footers.push((Tone::Help, advice::help(finding.cause, inspection).to_owned()));
    diagnostic
}

fn joint_savings(document: &mut Document, inspection: &Inspection) -> Option<()> {
    let before = inspection.footprint()?;
    for joint in &inspection.joint_savings {
        let names: Vec<_> = joint.causes.iter().map(|&c| words::subject(c, inspection)).collect();
        let (last, others) = names.split_last()?;
        let cost = words::cost(&before, &joint.without, "cost");
        let others = others.join(", ");
        let pays_alone = |&cause| {
            let after = inspection.finding(cause).and_then(|finding| finding.without);
            after.is_some_and(|after| after.registers < before.registers)
        };
        let how = if joint.causes.iter().any(pays_alone) { "more" } else { "only" };
        document.message(Tone::Note, format!("removing {others} and {last} pays off {how} together: they {cost}"));
    }
    Some(())
}

fn roles(profile: &Profile) -> Table {
    let mut table = Table::new(&[("registers", Align::Right), ("most live", Align::Right), ("set at", Align::Left)]);
    for role in &profile.roles {
        let place = role.site.location.as_ref().map(words::file_and_line);
        table.row([number(role.registers), number(role.live_registers), place.unwrap_or_default()]);
    }
    table
}

fn peak(profile: &Profile, inspection: &Inspection, sources: &Sources) -> Diagnostic {
    let peak = &profile.peak;
    let allocated = inspection.allowance().map(|words| format!(", {words}"));
    let title = format!("live registers peak at {}{}", peak.registers, allocated.unwrap_or_default());
    let mut diagnostic = Diagnostic::new(Tone::Note, title);

    let (own, others): (Vec<_>, Vec<_>) =
        (profile.holders.iter().take(MOST_HOLDERS)).partition(|holder| holder.site.order() == peak.site.order());
    let mut label = format!("{} live", peak.registers);
    if let Some(callee) = &peak.site.callee {
        label += &format!(" inside `{}`", short(callee));
    } else if let [own] = own[..]
        && own.registers < peak.registers
    {
        label += &format!(", {} of them written here", own.registers);
    }
    diagnostic.mark(&peak.site, label, true, sources);
    for holder in others {
        diagnostic.mark(&holder.site, format!("{} written here", holder.registers), false, sources);
    }
    let instructions = count(profile.live_registers.len() as u64, "instruction");
    let chart = chart(&profile.live_registers);
    diagnostic.footers.push((Tone::Note, format!("along {instructions}: {chart}")));
    diagnostic
}

/// One bar for each stretch of instructions, as high as its highest count.
fn chart(counts: &[u8]) -> String {
    let highest = |counts: &[u8]| usize::from(counts.iter().copied().max().unwrap_or(0));
    let peak = highest(counts).max(1);
    let stretches = counts.chunks(counts.len().div_ceil(CHART_COLUMNS).max(1));
    stretches.map(|stretch| BARS[highest(stretch) * (BARS.len() - 1) / peak]).collect()
}

fn caps(inspection: &Inspection) -> Table {
    let headings =
        ["cap", "registers", "spill stores", "spill loads", "stack", "largest block", "occupancy", "at block"];
    let mut table = Table::new(&headings.map(|heading| (heading, Align::Right)));
    let sum = |own: Option<u64>, callees: Option<u64>| or_unknown(own.zip(callees).map(|(own, more)| own + more));
    for cap in &inspection.caps {
        let footprint = cap.footprint;
        table.row([
            cap.max_registers.map_or_else(|| "as built".to_owned(), number),
            number(footprint.registers),
            sum(footprint.spill_store_bytes, footprint.callee_spill_store_bytes),
            sum(footprint.spill_load_bytes, footprint.callee_spill_load_bytes),
            or_unknown(footprint.stack_bytes),
            or_unknown(footprint.max_block),
            percent(cap.occupancy.fraction()),
            number(cap.block),
        ]);
    }
    table
}
