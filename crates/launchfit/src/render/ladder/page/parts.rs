//! The pieces that several parts of the page have.

use crate::render::{Align, plain};
use maud::{Markup, html};

use crate::ladder::report::{Report, StepReport};
use crate::render::ladder::columns::{Basis, Column};
use crate::render::ladder::words;

/// The error as people meet it, beside its cause. Nothing for a step that does not fail.
pub fn failure(step: &StepReport) -> Markup {
    html! {
        @if step.fails() {
            div.failure {
                div.met {
                    h3 { (words::who_says(step)) }
                    p.message.predicted[step.observed.is_none()] { (plain(&words::as_met(step.result()))) }
                    code { (plain(step.result())) }
                }
                @if let Some(explanation) = &step.explanation {
                    div.cause { h3 { "The cause" } pre tabindex="0" { (cause(explanation)) } }
                }
            }
        }
    }
}

/// A verdict. The right-hand column of its arithmetic is marked, so that a phone can give it a line of its own.
fn cause(explanation: &str) -> Markup {
    html! {
        @for line in explanation.lines().map(plain) {
            @let indent = line.len() - line.trim_start().len();
            @match line[indent..].find("  ").map(|gap| line.split_at(indent + gap)) {
                Some((working, sum)) => { (working) span.sum { (sum) } },
                None => (line),
            }
            "\n"
        }
    }
}

/// One figure of a step, marked as measured or predicted.
pub fn cell(report: &Report, step: &StepReport, column: &Column) -> Markup {
    let text = column.cell(report, step);
    let is_bad = step.needs.is_none() && column.align == Align::Left && !["runs", "yes", "reference"].contains(&&*text);
    let basis = (column.basis != Basis::Setting).then(|| basis(column.basis.is_predicted(report)));
    html! { span.(basis.unwrap_or_default()).bad[is_bad] { (plain(&text)) } }
}

pub fn remark(note: &str) -> Markup {
    html! { p.remark { b { "note: " } (prose(note)) } }
}

/// Text in which `backticks` mark code, on as many lines as it has.
pub fn prose(text: &str) -> Markup {
    let text = lines(text);
    html! {
        @if text.matches('`').count() % 2 == 1 { (text) } @else {
            @for (index, part) in text.split('`').enumerate() {
                @if index % 2 == 1 { code { (part) } } @else { (part) }
            }
        }
    }
}

/// `text` with every control character but the line break spelled out.
pub fn lines(text: &str) -> String {
    text.lines().map(plain).collect::<Vec<_>>().join("\n")
}

/// The class that tells the two kinds of figure apart.
pub fn basis(is_predicted: bool) -> &'static str {
    if is_predicted { "predicted" } else { "measured" }
}
