//! A case told step by step: why it fails, each change, what `inspect` found, and the table.

use std::collections::HashSet;

use crate::render::{Document, Tone, or_unknown};

use super::{Markup, table, words};
use crate::ladder::report::SUCCESS;
use crate::ladder::study::code::{self, File};
use crate::ladder::study::{CaseStudy, StepStudy, Study, diff};

/// The unchanged lines that are shown around a change.
const CONTEXT_LINES: usize = 3;

/// Tells each case of `study`. A sweep's steps are only in the table.
pub fn story(study: &Study<'_>, markup: Markup) -> String {
    let mut parts = vec![markup.document(Document::new().paragraph(words::origin(study.report)))];
    let mut advised = HashSet::new();
    for case in &study.cases {
        let mut opening = Document::new();
        opening.heading(table::title(case.run));
        if let Some(changed) = words::changed(case) {
            opening.message(Tone::Warning, changed);
        }
        parts.extend([markup.document(&opening), markup.prose(&case.case.why)]);
        for (index, step) in case.steps.iter().enumerate().filter(|(_, step)| !step.run.swept) {
            let parent = case.parent(step).map(|parent| &case.steps[parent]);
            let heading = format!("{}. {}: {}", index + 1, step.step.name, words::change(case.run, index));
            parts.push(markup.document(Document::new().heading(heading)));
            parts.extend([markup.prose(&code::about(case.case, step.step)), markup.diff(&edits(case, step, parent))]);
            parts.push(markup.document(result(step, parent).append(findings(step, &mut advised))));
        }
        let heading = format!("{}: every step", case.case.name);
        parts.push(markup.document(Document::new().heading(heading).append(table::ladder(study.report, case.run))));
    }
    parts.push(markup.document(&table::summary(study.report)));
    parts.push(markup.document(table::notes(&study.notes).append(table::remarks(study.report))));
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

/// The diff of a step's source and of its settings.
fn edits(case: &CaseStudy<'_>, step: &StepStudy<'_>, parent: Option<&StepStudy<'_>>) -> Vec<String> {
    let Some(source) = code::source(case.case, step.step) else {
        return Vec::new();
    };
    let old_source = parent.and_then(|parent| code::source(case.case, parent.step));
    let old_settings = parent.map(|parent| code::settings(case.case, parent.step));
    let settings = code::settings(case.case, step.step);
    [changes(parent.zip(old_source), step, &source), changes(parent.zip(old_settings), step, &settings)].concat()
}

fn result(step: &StepStudy<'_>, parent: Option<&StepStudy<'_>>) -> Document {
    let (run, mut document) = (step.run, Document::new());
    if let Some(why) = words::left_out(run) {
        document.paragraph(why);
        return document;
    }
    let registers = match parent.filter(|parent| parent.run.needs.is_none() && parent.run.registers != run.registers) {
        Some(parent) => [parent.run, run].map(|run| or_unknown(run.registers)).join(" -> "),
        None => or_unknown(run.registers),
    };
    let moves = words::register_moves(run).map_or_else(String::new, |moves| format!(", and its {moves}"));
    if run.result() == SUCCESS {
        let verb = if run.observed.is_some() { "runs" } else { "is predicted to run" };
        let time = run.time_ms.map(words::milliseconds);
        let time = time.map_or_else(String::new, |ms| format!(" in {ms} ms"));
        let gain =
            parent.and_then(|parent| Some(format!(", {} as {}", words::gain(parent.run, run)?, parent.run.name)));
        let time = time + &gain.unwrap_or_default();
        let tone = if run.problem().is_some() { Tone::Warning } else { Tone::Ok };
        document.message(tone, format!("{registers} registers{moves}; it {verb}{time}"));
        return document;
    }
    let (who, error) = (words::who_says(run), run.result());
    document
        .message(Tone::Error, format!("{registers} registers{moves}; {who} \"{}\" ({error})", words::as_met(error)));
    if let Some(explanation) = &run.explanation {
        document.detail(explanation.lines());
    }
    document
}

/// Each piece of advice is given once.
fn findings<'a>(step: &'a StepStudy<'_>, advised: &mut HashSet<&'a str>) -> Document {
    let mut document = Document::new();
    for kernel in &step.kernels {
        for finding in &kernel.causes {
            let text = format!("{} ({})", finding.message, words::places(finding));
            document.message(if finding.saves_nothing { Tone::Note } else { Tone::Warning }, text);
            if advised.insert(&finding.help) {
                for brought in &finding.brings {
                    document.message(Tone::Note, brought);
                }
                document.message(Tone::Help, &finding.help);
            }
        }
        if let Some(peak) = words::peak(kernel) {
            document.message(Tone::Note, peak);
        }
    }
    document
}

/// What changed from `old` to `file`, with live registers in the margin. With no old file it is the whole of `file`.
fn changes(old: Option<(&StepStudy<'_>, File)>, step: &StepStudy<'_>, file: &File) -> Vec<String> {
    let mut lines = Vec::new();
    let mut title = file.name.clone();
    let new_lines = margined(step, file);
    match old {
        None => lines.extend(new_lines.iter().map(|line| format!(" {line}"))),
        Some((parent, old)) => {
            let (old_lines, hunks) = (margined(parent, &old), diff::hunks(&old, file));
            if !hunks.iter().any(|hunk| hunk.changed) {
                return lines;
            }
            if old.name != file.name {
                title = format!("{} -> {title}", old.name);
            }
            for (index, hunk) in hunks.iter().enumerate() {
                let (before, after) = (&old_lines[hunk.old.clone()], &new_lines[hunk.new.clone()]);
                if hunk.changed {
                    lines.extend(before.iter().map(|line| format!("-{line}")));
                    lines.extend(after.iter().map(|line| format!("+{line}")));
                } else {
                    lines.extend(context(after, index > 0, index + 1 < hunks.len()));
                }
            }
        }
    }
    if !step.live_registers(&file.name).is_empty() {
        title += ", with live registers";
    }
    lines.insert(0, format!("@@ {title} @@"));
    lines
}

fn margined(step: &StepStudy<'_>, file: &File) -> Vec<String> {
    let live = step.live_registers(&file.name);
    let line = |line: &code::Line| {
        let count = line.number.and_then(|number| live.get(&number));
        let count = count.map_or_else(String::new, u32::to_string);
        format!("{count:>4} | {}", line.text).trim_end().to_owned()
    };
    file.lines.iter().map(line).collect()
}

/// The unchanged `lines` that are near a change above or below them.
fn context(lines: &[String], above: bool, below: bool) -> Vec<String> {
    let [head, tail] = [above, below].map(|near| usize::from(near) * CONTEXT_LINES);
    let mut kept: Vec<_> = lines.iter().map(|line| format!(" {line}")).collect();
    if lines.len() > head + tail + 1 {
        let gap = (above && below).then(|| "      :".to_owned());
        kept.splice(head..lines.len() - tail, gap);
    }
    kept
}
