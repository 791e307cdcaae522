//! One case: its error and cause, its table, and the place where two steps are compared.

use crate::render::{Align, number, plain};
use maud::{Markup, html};

use super::parts::{cell, failure, prose, remark};
use super::{highlight, step};
use crate::ladder::report::Report;
use crate::ladder::study::code::File;
use crate::ladder::study::{CaseStudy, Curves};
use crate::render::ladder::{columns, words};

pub fn section(report: &Report, case: &CaseStudy<'_>, curves: &Curves) -> Markup {
    let name = &case.case.name;
    html! {
        section.case id=(name) aria-label=(name) {
            p.eyebrow { (plain(name)) " · " (number(case.run.len)) " " (plain(&case.case.unit)) a href="#overview" data-case="overview" { "all cases" } }
            h2 tabindex="-1" { (plain(if case.case.title.is_empty() { name } else { &case.case.title })) }
            @if let Some(changed) = words::changed(case) { p.changed-code { (plain(&changed)) } }
            p.lede { (prose(&case.case.why)) }
            @if let Some(first) = case.run.steps.first() { (failure(first)) }
            h3 { "The steps" }
            (table(report, case))
            @for note in words::notes(report, case.run) { (remark(&note)) }
            (comparison(report, case, curves))
            div.parts {
                @for index in 0..case.steps.len() { (step::article(report, case, index)) }
                @for (index, file) in super::data::files(case).iter().enumerate() { (listing(index, file)) }
            }
        }
    }
}

fn table(report: &Report, case: &CaseStudy<'_>) -> Markup {
    html! {
        div.scroll tabindex="0" role="group" aria-label={ "The steps of " (case.case.name) } {
            table.ladder {
                thead { tr {
                    th scope="col" { "step" }
                    th scope="col" { "change" }
                    @for column in columns::of(report) {
                        th.figure[column.align == Align::Right] scope="col" { (column.heading) }
                    }
                } }
                tbody {
                    @for (index, step) in case.run.steps.iter().enumerate() {
                        tr {
                            th scope="row" {
                                button type="button" { (plain(&step.name)) }
                                @if case.run.is_cure(step) { " " span.tag { "cure" } }
                                @if case.run.fastest.as_ref() == Some(&step.name) { " " span.tag.fastest { "fastest" } }
                            }
                            td.change { (plain(&words::change(case.run, index))) }
                            @for column in columns::of(report) {
                                td.figure[column.align == Align::Right] { (cell(report, step, column)) }
                            }
                        }
                    }
                }
            }
        }
        p.caption {
            b.scroll-hint { "The table scrolls sideways. → " }
            "Pick a step to see its change. A cure runs where the step that it changes does not. Stack and spills are in bytes; a + means that indirect calls can take more."
            @if case.run.steps.iter().any(|step| !step.register_moves.is_empty()) {
                " In brackets are the registers that a step's warp groups move to with " code { "setmaxnreg" } "."
            }
        }
    }
}

/// The frame that the script fills.
fn comparison(report: &Report, case: &CaseStudy<'_>, curves: &Curves) -> Markup {
    html! {
        div.compare hidden {
            div.pair.pickers tabindex="-1" role="group" aria-label={ "The two steps of " (case.case.name) " to compare" } {
                @for side in ["Before", "After"] {
                    label { span { (side) } select.step-picker autocomplete="off" {
                        @for step in &case.run.steps { option { (plain(&step.name)) } }
                    } }
                }
            }
            div.pair data-part="summary" {}
            p.contrast aria-live="polite" {}
            div.diffs {}
            p.caption hidden[!case.steps.iter().any(|step| step.has_code() && step.run.needs.is_none())] {
                "Beside each line are the most registers that are live on it, in the machine code for " (report.arch)
                ". A dot marks a finding. Pick a line whose number is underlined to see its PTX and SASS."
            }
            h3 { "What " code { "inspect" } " found" }
            div.pair data-part="findings" {}
            @if !curves.by_arch.is_empty() {
                div.occupancy-head {
                    h3 { "Occupancy against block size" }
                    label { span { "GPU" } select.gpu-picker autocomplete="off" {} }
                }
                div.pair.occupancy {}
                p.caption {
                    span.predicted { "Predicted" } " by the launch model, with that architecture's registers from "
                    (plain(&curves.compiler)) ". Shaded blocks are refused, and the ring is the run's own block. "
                    "Free memory for stacks and the heap is not counted."
                }
            }
            div.pair data-part="machine" {}
        }
    }
}

fn listing(index: usize, file: &File) -> Markup {
    html! {
        div.file data-file=(index) {
            p.file-name { (plain(&file.name)) }
            @for (line, text) in file.lines.iter().zip(highlight::lines(file)) {
                div.line data-line=[line.number] { code { (text) } }
            }
        }
    }
}
