//! The suite's table: every step of every case, then each case's cause, cure and fastest step.

use crate::render::{Align, Document, Table, Tone, number, or_unknown, percent};

use super::{columns, words};
use crate::ladder::report::{CaseReport, Report, SUCCESS};

/// A table for each case, the summary, and whatever went wrong.
pub fn ladders(report: &Report) -> Document {
    let mut document = Document::new();
    document.paragraph(words::origin(report));
    for case in &report.cases {
        document.heading(title(case)).append(ladder(report, case));
    }
    document.append(summary(report)).append(remarks(report));
    document
}

/// Each case's cause and cure, and apart from them its fastest step.
pub fn summary(report: &Report) -> Document {
    use Align::{Left, Right};
    let mut cures =
        Table::new(&[("case", Left), ("first step", Left), ("cause", Left), ("cure", Left), ("registers", Right)]);
    let mut speeds = Table::new(&[
        ("case", Left),
        ("step", Left),
        ("change", Left),
        ("registers", Right),
        ("ms", Right),
        ("speed-up", Right),
        ("of copy", Right),
    ]);
    for case in &report.cases {
        if let Some(first) = case.steps.first().filter(|first| first.result() != SUCCESS) {
            let cure = case.step(case.cure.as_ref()).filter(|_| case.lacks_registers());
            let registers =
                cure.map(|cure| format!("{} to {}", or_unknown(first.registers), or_unknown(cure.registers)));
            let (result, cause) = (words::result(first), case.cause.clone().unwrap_or_default());
            cures.row([case.name.clone(), result, cause, words::cure(case), registers.unwrap_or_default()]);
        }
        if let Some((fastest, start)) = case.step(case.fastest.as_ref()).zip(words::start(case)) {
            speeds.row([
                case.name.clone(),
                fastest.name.clone(),
                fastest.change.clone(),
                or_unknown(fastest.registers),
                fastest.time_ms.map(words::milliseconds).unwrap_or_default(),
                words::speed_up(start, fastest).map(|ratio| format!("{ratio:.2}x")).unwrap_or_default(),
                report.copy_fraction(fastest).map(percent).unwrap_or_default(),
            ]);
        }
    }
    let kind = if report.measured { "measured" } else { "predicted" };
    let mut document = Document::new();
    if !cures.is_empty() {
        document.heading(format!("Cause and cure, {kind} on {}", report.gpu)).table(cures);
    }
    if !speeds.is_empty() {
        document.heading("The fastest step, against the first that runs").table(speeds);
    }
    document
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
        let figures = columns::of(report).map(|column| column.cell(report, step));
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
