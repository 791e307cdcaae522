//! The chart of every case: its cause, its cure and its fastest step.

use crate::render::{or_unknown, percent, plain};
use maud::{Markup, html};

use super::parts::{basis, prose};
use crate::ladder::report::{CaseReport, Report, SUCCESS, StepReport};
use crate::render::ladder::words;

/// The most registers that a thread can have, and so the end of their scale.
const MOST_REGISTERS: f64 = 255.0;

/// A row for each case.
pub fn overview(report: &Report) -> Markup {
    html! {
        section.overview #overview aria-label="Cause, cure and fastest step" {
            h2 tabindex="-1" { "Cause, cure and fastest step" }
            @if let Some(meaning) = words::error_701(report) { p.lede { (prose(&meaning)) } }
            div.chart-row.chart-head aria-hidden="true" {
                span { "Case" } span { "Cause" } span { "Cure" } span { "Fastest step" }
            }
            ol.chart { @for case in &report.cases { (row(report, case)) } }
            p.caption {
                "The cure is the first step that runs. Registers are drawn only where they are what ran out. "
                @if report.measured {
                    "Each case's times have their own scale. "
                    "“Of copy” is the bytes that a step must move per second, as a share of a device-to-device copy's rate."
                } @else {
                    "Times need a GPU: run the suite on one, or give " code { "--from" } " a saved run."
                }
            }
        }
    }
}

/// A sample of a bar, for the legend.
pub fn swatch(is_predicted: bool) -> Markup {
    html! { svg.swatch.(basis(is_predicted)) aria-hidden="true" { rect width="100%" height="100%" rx="2" {} } }
}

fn row(report: &Report, case: &CaseReport) -> Markup {
    let (first, cure, fastest) = (&case.steps[0], case.step(case.cure.as_ref()), case.step(case.fastest.as_ref()));
    let start = words::start(case);
    let registers = |step: &StepReport| {
        let fraction = f64::from(step.registers.unwrap_or(0)) / MOST_REGISTERS;
        html! { @if case.lacks_registers() { (bar(!report.measured, fraction, &or_unknown(step.registers), "registers")) } }
    };
    let time = |step: &StepReport| {
        html! {
            @if let Some((ms, longest)) = step.time_ms.zip(start.and_then(|start| start.time_ms)) {
                div.time { (bar(false, ms / longest, &format!("{} ms", words::milliseconds(ms)), "")) }
            }
        }
    };
    let link = |before: &StepReport, after: &StepReport, text: &str| {
        html! { a href={ "#" (case.name) } data-case=(case.name) data-before=(before.name) data-after=(after.name) { (plain(text)) } }
    };
    html! {
        li.chart-row {
            a.name href={ "#" (case.name) } data-case=(case.name) { b { (plain(&case.name)) } span { (plain(&case.title)) } }
            div.stage.before role="group" aria-label="Cause" {
                @if first.result() == SUCCESS { span.quiet { "the first step runs" } } @else {
                    p {
                        b.(basis(first.observed.is_none())) { (plain(&words::result(first))) }
                        @if let Some(cause) = &case.cause { " · " (prose(cause)) }
                    }
                    (registers(first))
                }
            }
            div.stage.after role="group" aria-label="Cure" {
                @match cure {
                    Some(cure) => { p { (link(first, cure, &words::cure(case))) } (registers(cure)) (time(cure)) },
                    None => span.quiet { (words::cure(case)) },
                }
            }
            div.stage.times role="group" aria-label="Fastest step" {
                @match fastest.zip(start) {
                    Some((fastest, start)) => {
                        @let copy = report.copy_fraction(fastest).map(|fraction| percent(fraction) + " of copy");
                        @let label: Vec<_> = words::gain(start, fastest).into_iter().chain(copy).collect();
                        p { (link(if start == fastest { first } else { start }, fastest, &format!("{}: {}", fastest.name, fastest.change))) }
                        (time(fastest))
                        span.quiet { (label.join(", ")) }
                    },
                    None => span.quiet { "not measured" },
                }
            }
        }
    }
}

fn bar(is_predicted: bool, fraction: f64, figure: &str, label: &str) -> Markup {
    html! {
        div.bar style={ "--fraction:" (format!("{:.4}", fraction.clamp(0.0, 1.0))) } {
            svg.(basis(is_predicted)) aria-hidden="true" { rect width="100%" height="100%" rx="2" {} }
            b.(basis(is_predicted)) { (figure) }
            span.quiet { (label) }
        }
    }
}
