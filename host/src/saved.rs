//! A run kept in a file: the suite's JSON, and a fingerprint of what each case ran.

use std::collections::BTreeMap;
use std::fs::File;
use std::hash::Hasher;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::file;
use crate::ladder::{self, Ladder};
use crate::report::{CaseReport, Report};

/// The newest `schema` that this version reads, and the one that it writes.
const SCHEMA: u64 = 1;
/// The longest file that is read. A run of the whole suite is a hundredth of it.
const MAX_BYTES: u64 = 8 << 20;

#[derive(Serialize, Deserialize)]
struct Saved {
    fingerprints: BTreeMap<String, String>,
    #[serde(flatten)]
    report: Report,
}

/// Writes `report` to `path`, whole or not at all.
pub fn save(report: &Report, path: &Path) -> Result<()> {
    let entry = |case: &CaseReport| Ok((case.name.clone(), fingerprint(ladder::case(&case.name)?)));
    let saved = Saved { fingerprints: report.cases.iter().map(entry).collect::<Result<_>>()?, report: report.clone() };
    file::write(path, launchfit::render::json(&saved).as_bytes())
}

/// Whether `path` holds a run that took a GPU to make.
pub fn is_measured(path: &Path) -> bool {
    path.is_file() && read(path).is_ok_and(|saved| saved.report.measured)
}

/// The run in `path`, of the `wanted` cases or else of all that it has. Its wording is brought up to date.
pub fn load(path: &Path, wanted: &[&Ladder]) -> Result<Report> {
    read(path)
        .and_then(|saved| accept(saved, wanted))
        .with_context(|| format!("cannot use the run in {}", path.display()))
}

fn read(path: &Path) -> Result<Saved> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "it is larger than {}", launchfit::render::size(MAX_BYTES));
    ensure!(!bytes.starts_with(b"\xff\xfe") && !bytes.starts_with(b"\xfe\xff"), "it is UTF-16: convert it to UTF-8");
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let json: Value = serde_json::from_slice(text).context("it is not JSON")?;
    match json["schema"].as_u64() {
        Some(newer) if newer > SCHEMA => {
            bail!("it has format {newer}, and this launchfit-suite reads up to {SCHEMA}: use a newer one")
        }
        Some(SCHEMA) if json["fingerprints"].is_object() => Saved::deserialize(json).context("it is damaged"),
        _ => bail!("it was not written by `launchfit-suite --save`"),
    }
}

fn accept(saved: Saved, wanted: &[&Ladder]) -> Result<Report> {
    let Saved { fingerprints, mut report } = saved;
    for case in wanted {
        let present = report.cases.iter().any(|run| run.name == case.name);
        ensure!(present, "it has no run of {}", case.name);
    }
    report.cases.retain(|run| wanted.is_empty() || wanted.iter().any(|case| case.name == run.name));
    ensure!(!report.cases.is_empty(), "it has no cases");

    let mut stale = Vec::new();
    let mut seen = Vec::new();
    for run in &mut report.cases {
        let same = |case: &&Ladder| case.name == run.name && fingerprints.get(&run.name) == Some(&fingerprint(case));
        match ladder::cases().iter().find(same) {
            Some(case) => refresh(run, case)?,
            None => stale.push(run.name.clone()),
        }
        ensure!(!seen.contains(&run.name), "it is damaged: it has {} twice", run.name);
        seen.push(run.name.clone());
    }
    ensure!(
        stale.is_empty(),
        "it was saved from other kernel sources or settings of {}\n\
         Run the suite again with --save, or name only the cases that have not changed.",
        stale.join(", ")
    );
    check_figures(&report)?;
    Ok(report)
}

/// Takes what the fingerprint leaves out from today's ladder.
fn refresh(run: &mut CaseReport, case: &Ladder) -> Result<()> {
    let names = run.steps.iter().map(|step| &step.name);
    ensure!(
        names.eq(case.steps.iter().map(|step| &step.name)) && run.len == case.len,
        "it is damaged: the steps of {} are not those of its fingerprint",
        case.name
    );
    (run.title, run.unit) = (case.title.clone(), case.unit.clone());
    for (row, step) in run.steps.iter_mut().zip(&case.steps) {
        row.from.clone_from(&step.from);
        row.change.clone_from(&step.change);
        row.fixed = step.fixed;
    }
    Ok(())
}

/// Refuses figures that no run gives, which a chart could not draw or would pass off as measured.
fn check_figures(report: &Report) -> Result<()> {
    let positive = |figure: Option<f64>| figure.is_none_or(|figure| figure > 0.0);
    ensure!(positive(report.copy_bytes_per_second), "it is damaged: the copy rate is not positive");
    for case in &report.cases {
        for step in &case.steps {
            let observed = step.observed.is_some() || step.time_ms.is_some() || step.correct.is_some();
            let fraction = step.occupancy.unwrap_or_default();
            ensure!(
                positive(step.time_ms) && (0.0..=1.0).contains(&fraction) && (report.measured || !observed),
                "it is damaged: {}/{} has a time, an occupancy or a result that no run gives",
                case.name,
                step.name
            );
        }
    }
    Ok(())
}

/// A hash of what decides a case's figures: its code without comment lines or indentation, its size, and how each step
/// is built and launched. Stored files hold it, so it must stay the same from version to version.
pub fn fingerprint(case: &Ladder) -> String {
    let sources: Vec<_> = case.sources.iter().map(|(name, text)| (name.trim_end_matches(".rs"), code(text))).collect();
    let steps: Vec<_> = case
        .steps
        .iter()
        .map(|step| {
            let settings = [settings(&step.build), settings(&step.launch)];
            json!([step.name, step.source, step.variant, settings])
        })
        .collect();
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(json!([case.len, sources, steps]).to_string().as_bytes());
    format!("{:016x}", hasher.finish())
}

fn code(text: &str) -> Vec<&str> {
    let lines = text.lines().map(str::trim);
    lines.filter(|line| !line.is_empty() && !line.starts_with("//")).collect()
}

/// The settings that are not at their defaults, so that a new kind of setting voids no run.
fn settings<T: Default + Serialize>(chosen: &T) -> BTreeMap<String, Value> {
    let defaults = json!(T::default());
    let chosen = json!(chosen);
    let fields = chosen.as_object().into_iter().flatten();
    fields
        .filter(|&(name, value)| defaults[name] != *value)
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}
