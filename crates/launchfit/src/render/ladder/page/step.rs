//! One step: its figures, its findings and its machine code.

use crate::render::{number, plain};
use maud::{Markup, html};

use super::parts::{cell, failure, lines, prose};
use crate::ladder::report::Report;
use crate::ladder::study::code;
use crate::ladder::study::listing::Excerpt;
use crate::ladder::study::{CaseStudy, StepStudy};
use crate::render::ladder::{columns, words};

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
                    @for column in headline.filter(|column| !column.cell(report, run).is_empty()) {
                        div { dt { (column.heading) } dd { (cell(report, run, column)) } }
                    }
                }
                @if index > 0 && run.fails() {
                    details data-panel="why" {
                        summary { "Why it fails" }
                        (failure(run))
                    }
                }
            }
            div.findings { h4 { (plain(&run.name)) } (findings(step)) }
            @if super::data::first_with_module(case, step) == index {
                div.machine { @if step.has_code() { (machine(case, step)) } }
            }
        }
    }
}

fn findings(step: &StepStudy<'_>) -> Markup {
    html! {
        @if let Some(why) = words::left_out(step.run) { p.quiet { (why) } }
        @else if !step.has_code() { p.quiet { "Its code has changed since the run." } }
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

fn machine(case: &CaseStudy<'_>, step: &StepStudy<'_>) -> Markup {
    let ptx = case.ptx(step);
    html! {
        @if !ptx.is_empty() { (folded("PTX", "ptx", ptx, "`launchfit-suite --ptx DIR` writes the whole module.")) }
        @for kernel in &step.kernels {
            @let title = if step.kernels.len() > 1 { format!("SASS of {}", kernel.name) } else { "SASS".to_owned() };
            @match &kernel.listing {
                Some(listing) => (folded(&title, "sass", listing, "`launchfit inspect --sass` prints all of it.")),
                None => p.quiet { "No SASS: it needs ptxas and nvdisasm." },
            }
        }
    }
}

/// The script finds a source line's code by `data-at`, and takes the last text of each such stretch.
fn folded(title: &str, panel: &str, excerpt: &Excerpt, for_the_rest: &str) -> Markup {
    html! {
        details data-panel=(panel) data-title=(plain(title)) {
            summary { span.owner {} (plain(title)) " " span.quiet { (number(excerpt.len() as u64)) " lines" } }
            pre tabindex="0" {
                @for stretch in &excerpt.stretches {
                    @let code = lines(&stretch.lines.join("\n")) + "\n";
                    @match stretch.place.as_deref().map(plain) {
                        Some(place) => span data-at=(place) { i { "// " (place) "\n" } (code) },
                        None => (code),
                    }
                }
            }
            @if excerpt.left_out > 0 {
                p.caption { (number(excerpt.left_out as u64)) " lines of other functions are left out. " (prose(for_the_rest)) }
            }
        }
    }
}
