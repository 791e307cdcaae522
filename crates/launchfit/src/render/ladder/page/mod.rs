//! The study as one page that needs nothing else.
//!
//! Everything that the page says is written here as HTML. Its script only arranges that: it copies two steps side by
//! side, and draws the curves in [`data`].

mod case;
mod data;
mod highlight;
mod overview;
mod parts;
mod step;

use crate::Gpu;
use crate::render::plain;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use self::parts::remark;
use super::words;
use crate::ladder::report::Report;
use crate::ladder::study::{Curves, Study};

const STYLE: &str = concat!(include_str!("page.css"), include_str!("compare.css"));
const SCRIPT: &str = concat!(
    include_str!("occupancy.js"),
    include_str!("address.js"),
    include_str!("place.js"),
    include_str!("diff.js"),
    include_str!("trace.js"),
    include_str!("compare.js")
);
/// The page may load nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

/// The HTML of `study`.
pub fn page(study: &Study<'_>, curves: &Curves) -> String {
    let report = study.report;
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { "launchfit on " (plain(&report.gpu)) }
                link rel="icon" href="data:,";
                style { (PreEscaped(STYLE)) }
            }
            body {
                (masthead(study, curves))
                main {
                    (overview::overview(report))
                    @for case in &study.cases { (case::section(report, case, curves)) }
                }
                footer { "Made by " code { "launchfit-suite --html" } ", version " (env!("CARGO_PKG_VERSION")) "." }
                template { (gpus(report, curves)) }
                script type="application/json" { (data::json(study, curves)) }
                script { (PreEscaped(SCRIPT)) }
            }
        }
    };
    page.into_string()
}

fn masthead(study: &Study<'_>, curves: &Curves) -> Markup {
    let (report, is_own) = (study.report, study.cases.iter().any(|case| case.case.own.is_some()));
    html! {
        header.masthead {
            p.eyebrow { "launchfit" }
            h1 { @if is_own { "A kernel, step by step" } @else { "Why a kernel does not launch" } }
            p.lede { (if is_own { "Kernels compared one change at a time. " } else { "Rust kernels that CUDA refuses, each fixed one change at a time. " }) (plain(&words::origin(report))) }
            p.legend {
                span { (overview::swatch(false)) span.measured { "measured on the GPU" } }
                span { (overview::swatch(true)) span.predicted { "predicted" } }
            }
            @for problem in report.problems() { p.remark.problem { b { "error: " } (plain(&problem)) } }
            @for note in report.notes.iter().chain(&study.notes).chain(&curves.notes) { (remark(note)) }
            noscript { (remark("comparing steps and drawing occupancy need JavaScript; without it every step is listed")) }
        }
    }
}

/// The GPUs to pick from: every product of each architecture that has curves. The run's own is picked.
fn gpus(report: &Report, curves: &Curves) -> Markup {
    html! {
        @for &arch in curves.by_arch.keys() {
            @let family = Gpu::from_arch(arch).ok().and_then(|gpu| gpu.family());
            optgroup label={ (arch) " " (family.unwrap_or_default()) } {
                @if arch == report.arch {
                    option value=(arch) selected { (plain(&report.gpu)) " (this run)" }
                }
                @for gpu in Gpu::products().filter(|gpu| gpu.arch() == arch) {
                    option value=(arch) { (gpu.name()) }
                }
            }
        }
    }
}
