//! The chart of every case before and after.

use launchfit::render::{or_unknown, plain};
use maud::{Markup, html};

use super::parts::basis;
use crate::render::{ladders, words};
use crate::report::{Report, StepReport};
use crate::study::{CaseStudy, Study};

/// The most registers that a thread can have, and so the end of their scale.
const MOST_REGISTERS: f64 = 255.0;

/// A row of bars for each case.
pub fn overview(study: &Study<'_>) -> Markup {
    let report = study.report;
    html! {
        section #overview aria-labelledby="overview-title" {
            h2 #overview-title { "Before and after" }
            div.chart-row.chart-head aria-hidden="true" {
                span { "Case" } span { "Registers per thread" } span { "Time" }
            }
            ol.chart { @for case in &study.cases { (row(report, case)) } }
            p.caption {
                "The upper bar is before and the lower one after. "
                @if report.measured {
                    "A refused launch has no time, so time starts from the first step that runs. Each case's times have their own scale. "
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

fn row(report: &Report, case: &CaseStudy<'_>) -> Markup {
    let Some((first, fixed)) = ladders::ends(case.run) else {
        return html! {};
    };
    let registers = |step: &StepReport, stage: &str| {
        let mut label = words::outcome(step.result());
        if first.stack_bytes > Some(words::NOTABLE_STACK_BYTES) {
            label += &format!(", {} B of stack", or_unknown(step.stack_bytes));
        }
        let fraction = f64::from(step.registers.unwrap_or(0)) / MOST_REGISTERS;
        bar(stage, !report.measured, fraction, &or_unknown(step.registers), &label)
    };
    let timed = case.run.steps.iter().find(|step| step.time_ms.is_some());
    html! {
        li.chart-row {
            a href={ "#" (case.case.name) } { b { (case.case.name) } span { (plain(&case.case.title)) } }
            div.bars role="group" aria-label="Registers per thread" {
                (registers(first, "before"))
                (registers(fixed, "after"))
            }
            div.bars.times role="group" aria-label="Time" {
                (timed.and_then(|timed| times(report, timed, fixed)).unwrap_or_else(|| html! { span.quiet { "not measured" } }))
            }
        }
    }
}

fn times(report: &Report, first: &StepReport, fixed: &StepReport) -> Option<Markup> {
    let (before, after) = (first.time_ms?, fixed.time_ms?);
    let time = |stage, ms: f64, label: &str| {
        let figure = format!("{} ms", words::milliseconds(ms));
        bar(stage, false, ms / before.max(after), &figure, label)
    };
    let gain = (first.name != fixed.name).then(|| format!("{:.1}× as fast", before / after));
    let copy = report.copy_fraction(fixed).map(launchfit::render::percent);
    let label: Vec<_> = gain.into_iter().chain(copy.map(|copy| copy + " of copy")).collect();
    Some(html! {
        @if first.name == fixed.name {
            div.bar { span.quiet { "nothing runs before the fix" } }
        } @else {
            (time("before", before, &first.name))
        }
        (time("after", after, &label.join(", ")))
    })
}

fn bar(stage: &str, is_predicted: bool, fraction: f64, figure: &str, label: &str) -> Markup {
    html! {
        div.bar.(stage) style={ "--fraction:" (format!("{:.4}", fraction.clamp(0.0, 1.0))) } {
            span.unseen { (stage) ": " }
            svg.(basis(is_predicted)) aria-hidden="true" { rect width="100%" height="100%" rx="2" {} }
            b.(basis(is_predicted)) { (figure) }
            span.label { (plain(label)) }
        }
    }
}
