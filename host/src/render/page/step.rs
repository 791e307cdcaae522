//! One step: its figures, its findings and its machine code.

use launchfit::render::{number, plain};
use maud::{Markup, html};

use super::parts::{cell, failure, lines, prose};
use crate::render::{columns, words};
use crate::report::{Report, SUCCESS};
use crate::study::code::{self, Excerpt};
use crate::study::{CaseStudy, Insight, StepStudy};

/// The columns that are repeated above a step's code.
const HEADLINE: [&str; 6] = ["regs", "stack", "spills", "block", "occupancy", "ms"];

/// The script copies each child to the place in the comparison that has its class as `data-part`.
pub fn article(report: &Report, case: &CaseStudy<'_>, index: usize) -> Markup {
    let step = &case.steps[index];
    let run = step.run;
    let result = if run.observed.is_some() { "observed" } else { "predicted" };
    let headline = columns::of(report).filter(|column| HEADLINE.contains(&column.heading) || column.heading == result);
    html! {
        article.step {
            div.summary {
                h4 { (plain(&run.name)) ": " (plain(&words::change(case.run, index))) }
                p { (prose(&code::about(case.case, step.step))) }
                dl.figures {
                    @for column in headline.filter(|column| !(column.cell)(report, run).is_empty()) {
                        div { dt { (column.heading) } dd { (cell(report, run, column)) } }
                    }
                }
                @if index > 0 && run.result() != SUCCESS {
                    details {
                        summary { "Why it fails" }
                        (failure(run))
                    }
                }
            }
            div.findings { h4 { (plain(&run.name)) } (findings(step)) }
            @if super::data::first_with_module(case, step) == index {
                div.machine { @if step.has_code() { (machine(step)) } }
            }
        }
    }
}

fn findings(step: &StepStudy<'_>) -> Markup {
    html! {
        @if !step.has_code() { p.quiet { "Its code has changed since the run." } }
        @else if step.kernels.is_empty() { p.quiet { "It could not be inspected: see the notes at the top." } }
        @for kernel in &step.kernels {
            @for finding in &kernel.causes {
                div.finding {
                    p { b { (prose(&finding.message)) } " " span.quiet { (plain(&words::places(finding))) } }
                    @if !finding.brings.is_empty() { ul { @for brought in &finding.brings { li { (prose(brought)) } } } }
                    p { span.quiet { "help: " } (prose(&finding.help)) }
                }
            }
            @if kernel.causes.is_empty() { p { "No findings in " code { (plain(&kernel.name)) } "." } }
            @if let Some(peak) = words::peak(kernel) { p.peak { (prose(&peak)) } }
        }
    }
}

fn machine(step: &StepStudy<'_>) -> Markup {
    let sass = |kernel: &Insight| match &kernel.listing {
        Some(listing) => {
            folded(&format!("SASS of {}", kernel.name), listing, "`launchfit inspect --sass` prints all of it.")
        }
        None => html! { p.quiet { "No SASS: it needs ptxas and nvdisasm." } },
    };
    html! {
        (folded("PTX", &code::ptx(step.step), "`launchfit-suite --ptx DIR` writes the whole module."))
        @for kernel in &step.kernels { (sass(kernel)) }
    }
}

fn folded(title: &str, excerpt: &Excerpt, for_the_rest: &str) -> Markup {
    let [kept, all] = [excerpt.lines.len(), excerpt.all_lines].map(|lines| number(lines as u64));
    html! {
        details {
            summary { span.owner {} (plain(title)) " " span.quiet { (all) " lines" } }
            pre tabindex="0" { (lines(&excerpt.lines.join("\n"))) }
            @if kept != all { p.caption { "These are the first " (kept) ". " (prose(for_the_rest)) } }
        }
    }
}
