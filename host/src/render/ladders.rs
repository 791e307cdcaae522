//! The suite's table: every step of every case, then each case before and after.

use launchfit::render::{Align, Document, Table, Tone, number, or_unknown};

use super::{columns, words};
use crate::report::{CaseReport, Report, StepReport};

/// A table for each case, the summary, and whatever went wrong.
pub fn ladders(report: &Report) -> Document {
    let mut document = Document::new();
    document.paragraph(words::origin(report));
    for case in &report.cases {
        document.heading(title(case)).append(ladder(report, case));
    }
    let kind = if report.measured { "measured" } else { "predicted" };
    document
        .heading(format!("Before and after, {kind} on {}", report.gpu))
        .table(summary(report))
        .append(remarks(report));
    document
}

/// A row for each case: its first step, and its first fixed one.
pub fn summary(report: &Report) -> Table {
    let mut headings = vec![
        ("case", Align::Left),
        ("registers", Align::Right),
        ("stack", Align::Right),
        ("first step", Align::Left),
        ("fix", Align::Left),
    ];
    headings.extend(columns::speed(report).map(|column| (column.heading, column.align)));
    let mut table = Table::new(&headings);
    for case in &report.cases {
        let Some((first, fixed)) = ends(case) else {
            continue;
        };
        let change = |figure: fn(&StepReport) -> Option<u64>| {
            let [before, after] = [first, fixed].map(figure).map(or_unknown);
            format!("{before} to {after:>2}")
        };
        let cells = [
            case.name.clone(),
            change(|step| step.registers.map(u64::from)),
            change(|step| step.stack_bytes),
            words::outcome(first.result()),
            fixed.change.clone(),
        ];
        let speed = columns::speed(report).map(|column| (column.cell)(report, fixed));
        table.row(cells.into_iter().chain(speed));
    }
    table
}

/// Before and after: a case's first step, and its first fixed one.
pub(super) fn ends(case: &CaseReport) -> Option<(&StepReport, &StepReport)> {
    let fixed = case.steps.iter().find(|step| step.fixed);
    case.steps.first().zip(fixed)
}

/// `rounding: Registers x threads fits, and the launch fails (2,097,152 points)`.
pub(super) fn title(case: &CaseReport) -> String {
    let size = format!("{} {}", number(case.len), case.unit);
    let name = if case.title.is_empty() { case.name.clone() } else { format!("{}: {}", case.name, case.title) };
    format!("{name} ({})", size.trim_end())
}

/// One case's steps.
pub(super) fn ladder(report: &Report, case: &CaseReport) -> Document {
    let mut headings = vec![("step", Align::Left), ("change", Align::Left)];
    headings.extend(columns::of(report).map(|column| (column.heading, column.align)));
    let mut table = Table::new(&headings);
    for (index, step) in case.steps.iter().enumerate() {
        let names = [step.name.clone(), words::change(case, index)];
        let figures = columns::of(report).map(|column| (column.cell)(report, step));
        table.row(names.into_iter().chain(figures));
    }
    let mut document = Document::new();
    document.table(table).append(notes(&words::notes(report, case)));
    document
}

/// Notes, each with any further lines as its detail.
pub fn notes<'a>(notes: impl IntoIterator<Item = &'a String>) -> Document {
    let mut document = Document::new();
    for note in notes {
        let (first, rest) = note.split_once('\n').unwrap_or((note, ""));
        document.message(Tone::Note, first);
        if !rest.is_empty() {
            document.detail(rest.lines());
        }
    }
    document
}

/// The run's notes, and whatever went wrong.
pub(super) fn remarks(report: &Report) -> Document {
    let mut document = notes(&report.notes);
    for problem in report.problems() {
        document.message(Tone::Error, problem);
    }
    document
}
