//! Every step's registers on several architectures, side by side.

use crate::render::{Align, Document, Table, number, or_unknown};

use super::words;
use crate::ladder::report::{Report, SUCCESS, StepReport};

/// A column for each of `reports`, which are of the same cases.
pub fn architectures(reports: &[Report]) -> Document {
    let mut document = Document::new();
    let Some(first) = reports.first() else {
        return document;
    };
    let headings = reports.iter().map(|report| (report.gpu.as_str(), Align::Right));
    let mut table = Table::new(&[("step", Align::Left)].into_iter().chain(headings).collect::<Vec<_>>());
    for (c, case) in first.cases.iter().enumerate() {
        for (s, step) in case.steps.iter().enumerate() {
            let cells = reports.iter().map(|report| cell(&report.cases[c].steps[s]));
            table.row([format!("{}/{}", case.name, step.name)].into_iter().chain(cells));
        }
    }
    document.paragraph(format!(
        "Registers per thread from {}, with any bytes spilled in brackets. An x marks a step that is predicted to fail.",
        first.compiler
    ));
    document.table(table);
    document
}

fn cell(step: &StepReport) -> String {
    if step.needs.is_some() {
        return words::predicted(step);
    }
    let mark = if step.predicted == SUCCESS { "" } else { "x " };
    let spills = step.spill_store_bytes.filter(|&bytes| bytes > 0).map(|bytes| format!(" ({})", number(bytes)));
    format!("{mark}{}{}", or_unknown(step.registers), spills.unwrap_or_default())
}
