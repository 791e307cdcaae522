//! The figures that the page's script needs: diffs, live registers and curves, all worked out here.

use std::collections::{BTreeMap, HashSet};

use crate::render::plain;
use maud::PreEscaped;
use serde_json::{Value, json};

use crate::ladder::report::Report;
use crate::ladder::study::code::{self, File};
use crate::ladder::study::{BLOCK_STEP, CaseStudy, Curve, Curves, StepStudy, Study, diff};
use crate::render::ladder::words;

/// JSON that cannot end the element that holds it.
pub fn json(study: &Study<'_>, curves: &Curves) -> PreEscaped<String> {
    let report = study.report;
    let cases = study.cases.iter().map(|study| (&study.case.name, case(report, study, curves)));
    let data = json!({ "blockStep": BLOCK_STEP, "cases": cases.collect::<BTreeMap<_, _>>() });
    PreEscaped(data.to_string().replace('<', "\\u003c"))
}

/// Every file that a case's steps show, once. The script knows a file by its place here.
pub fn files(case: &CaseStudy<'_>) -> Vec<File> {
    let mut files = Vec::new();
    for file in case.steps.iter().flat_map(|step| files_of(case, step)) {
        if !files.contains(&file) {
            files.push(file);
        }
    }
    files
}

/// The step whose article holds the machine code of `step`.
pub fn first_with_module(case: &CaseStudy<'_>, step: &StepStudy<'_>) -> usize {
    let mut steps = case.steps.iter();
    let first = steps.position(|other| other.step.identity() == step.step.identity());
    first.unwrap_or_default()
}

/// The kernel, its settings, and the shared files. Two steps are compared file by file, in this order.
fn files_of(case: &CaseStudy<'_>, step: &StepStudy<'_>) -> Vec<File> {
    let own = code::source(case.case, step.step)
        .into_iter()
        .flat_map(|source| [source, code::settings(case.case, step.step)]);
    own.chain(code::shared(case.case)).collect()
}

fn case(report: &Report, case: &CaseStudy<'_>, curves: &Curves) -> Value {
    let all = files(case);
    let place = |file: &File| all.iter().position(|other| other == file).unwrap_or_default();
    let shown: Vec<_> = case.steps.iter().map(|step| files_of(case, step)).collect();

    let mut hunks = BTreeMap::new();
    let pairs = shown.iter().flat_map(|old| shown.iter().map(move |new| (old, new)));
    for (old, new) in pairs.flat_map(|(old, new)| old.iter().zip(new)) {
        let lengths = |hunk: diff::Hunk| [hunk.changed.into(), hunk.old.len(), hunk.new.len()];
        hunks
            .entry(format!("{},{}", place(old), place(new)))
            .or_insert_with(|| diff::hunks(old, new).into_iter().map(lengths).collect::<Vec<_>>());
    }

    let step = |(step, files): (&StepStudy<'_>, &Vec<File>)| {
        let (ptx, files_used) = (case.ptx(step), case.files_used(step));
        let listings = step.kernels.iter().flat_map(|kernel| &kernel.listing).chain([ptx]);
        let marks: HashSet<&String> =
            listings.flat_map(|listing| &listing.stretches).flat_map(|stretch| &stretch.place).collect();
        let file = |(index, file): (usize, &File)| {
            let name = &file.name;
            let used = index < 2 || files_used.contains(name);
            let numbers = file.lines.iter().filter_map(|line| line.number);
            let traced: Vec<_> = numbers.filter(|number| used && marks.contains(&format!("{name}:{number}"))).collect();
            let findings = step.kernels.iter().flat_map(|kernel| &kernel.causes);
            let places = findings.flat_map(|finding| &finding.places);
            let found = places.filter_map(|place| place.line_in(step.step, &file.name));
            let live = step.live_registers(&file.name);
            json!({ "file": place(file), "used": used, "traced": traced, "live": live, "found": found.collect::<Vec<_>>() })
        };
        let by_arch = curves.by_arch.iter();
        let curve = |curve: &Curve| json!({ "summary": words::curve(curve, step), "maxWarps": curve.max_warps, "warps": curve.warps });
        let curves = by_arch.map(|(arch, curves)| (arch.to_string(), curves.get(&step.step.path()).map(curve)));
        json!({
            "name": step.step.name,
            "parent": case.parent(step),
            "module": first_with_module(case, step),
            "block": step.run.block,
            "files": files.iter().enumerate().map(file).collect::<Vec<_>>(),
            "curves": curves.collect::<BTreeMap<_, _>>(),
        })
    };
    let steps: Vec<_> = case.steps.iter().zip(&shown).map(step).collect();
    let rows = &case.run.steps;
    let contrasts = rows
        .iter()
        .map(|before| rows.iter().map(|after| plain(&words::contrast(report, before, after)).into_owned()).collect());
    json!({ "steps": steps, "hunks": hunks, "contrasts": contrasts.collect::<Vec<Vec<_>>>() })
}
