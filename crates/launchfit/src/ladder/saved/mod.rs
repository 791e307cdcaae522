//! A run kept in a file: the suite's JSON, with each case's fingerprint and the ladder that it ran.

mod fingerprint;
pub(crate) mod portable;

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::Arch;
use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::compile::Code;
use crate::ladder::own;
use crate::ladder::report::{CaseReport, Report, StepReport};
use crate::ladder::{self, Ladder, Packed, Step};
pub use fingerprint::{code_fingerprint, fingerprint, is_current};
use portable::Portable;

/// The newest `schema` that this version reads, and the one that it writes.
const SCHEMA: u64 = 1;
/// The longest file that is read. A run of the whole suite is a thousandth of it.
const MAX_BYTES: u64 = 128 << 20;

/// A report, and for each of its cases the ladder that gave those figures, as far as that is known.
pub struct Run {
    /// The figures.
    pub report: Report,
    /// In the report's order.
    pub ladders: Vec<Ladder>,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    fingerprints: BTreeMap<String, String>,
    #[serde(flatten)]
    report: Report,
    /// Each is read alone, so that a setting that this version lacks does not cost the figures.
    #[serde(default)]
    ladders: BTreeMap<String, Value>,
}

/// Writes `run` to `path`, whole or not at all. A ladder of one's own keeps its modules, if they fit.
pub fn save(run: &Run, path: &Path) -> Result<()> {
    let place = crate::file::target(path)?;
    let text = |with_modules: bool| -> Result<String> {
        let packed = |ladder: &Ladder| {
            let (portable, mut ladder) = (Portable::new(ladder), ladder.clone());
            ladder.steps.iter_mut().for_each(|step| portable.blank(&mut step.code));
            ladder.own.iter_mut().for_each(|own| own.path = portable::way_to(&own.path, &place));
            let packed = json!(Packed::new(&ladder, with_modules && ladder.own.is_some())?);
            Ok((ladder.name, portable.json(packed)))
        };
        let mut report = run.report.clone();
        for ladder in run.ladders.iter().filter(|ladder| ladder.own.is_some()) {
            report = Report::deserialize(Portable::new(ladder).json(json!(report)))?;
        }
        Ok(crate::model::render::json(&Saved {
            fingerprints: run.ladders.iter().map(|ladder| (ladder.name.clone(), fingerprint(ladder))).collect(),
            report,
            ladders: run.ladders.iter().map(packed).collect::<Result<_>>()?,
        }))
    };
    let whole = text(true)?;
    let text = if whole.len() as u64 <= MAX_BYTES { whole } else { text(false)? };
    crate::file::write(path, text.as_bytes()).with_context(|| format!("cannot write {}", path.display()))
}

/// Whether `path` holds a run that took a GPU to make.
pub fn is_measured(path: &Path) -> bool {
    path.is_file() && read(path).is_ok_and(|saved| saved.report.measured)
}

/// The run in `path`, of the `wanted` cases or else of all that it has, set against the ladders that `today`
/// gives for its architecture.
pub fn load(path: &Path, wanted: &[String], today: impl FnOnce(Arch) -> Vec<Ladder>) -> Result<Run> {
    read(path)
        .and_then(|saved| {
            let today = today(saved.report.arch);
            accept(saved, wanted, &today, &crate::file::target(path)?)
        })
        .with_context(|| format!("cannot use the run in {}", path.display()))
}

fn read(path: &Path) -> Result<Saved> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "it is larger than {}", crate::text::size(MAX_BYTES));
    let json: Value = serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).context("it is not JSON")?;
    match json["schema"].as_u64() {
        Some(newer) if newer > SCHEMA => {
            bail!("it has format {newer}, and this launchfit-suite reads up to {SCHEMA}: use a newer one")
        }
        Some(SCHEMA) if json["fingerprints"].is_object() => Saved::deserialize(json).context("it is damaged"),
        _ => bail!("it was not written by `launchfit-suite --save`"),
    }
}

/// `place` is where the file is.
fn accept(saved: Saved, wanted: &[String], today: &[Ladder], place: &Path) -> Result<Run> {
    let Saved { fingerprints, mut report, ladders: kept } = saved;
    for name in wanted {
        let names = || report.cases.iter().map(|run| run.name.as_str());
        let present = names().any(|known| ladder::is_named(known, name));
        ensure!(present, "it has no run of {name}, only of {}", names().collect::<Vec<_>>().join(", "));
    }
    report.cases.retain(|run| wanted.is_empty() || wanted.iter().any(|name| ladder::is_named(&run.name, name)));
    ensure!(!report.cases.is_empty(), "it has no cases");
    check_figures(&report).context("it is damaged")?;

    let mut ladders = Vec::new();
    for run in &mut report.cases {
        let stored = fingerprints.get(&run.name).map_or("", String::as_str);
        let kept = kept.get(&run.name).and_then(|kept| Packed::deserialize(kept).ok()?.unpack().ok());
        let mut kept = kept
            .filter(|kept| matches(run, kept) && kept.steps.iter().all(|step| kept.sources.contains_key(&step.file)));
        for own in kept.iter_mut().flat_map(|kept| &mut kept.own) {
            let path = place.with_file_name("").join(&own.path);
            own.path = crate::file::target(&path).unwrap_or(path);
        }
        let is_own = kept.as_ref().is_some_and(|kept| kept.own.is_some());
        let today = today.iter().find(|ladder| ladder.name == run.name && ladder.own.is_some() == is_own);
        let ladder;
        (ladder, run.code_changed) = match (today, kept) {
            (Some(today), kept) if is_current(stored, today) => {
                let mut current = today.clone();
                current.add_swept(kept.into_iter().flat_map(|kept| kept.steps).filter(|step| step.swept))?;
                (current, Some(false))
            }
            (None, Some(kept)) if is_own && !own::has_been_edited(&kept) => (kept, None),
            (_, Some(kept)) => (kept, Some(true)),
            (today, None) => (earlier(run, stored, today), Some(true)),
        };
        ensure!(matches(run, &ladder), "it is damaged: the steps of {} are not those of its fingerprint", run.name);
        reword(run, &ladder);
        ladders.push(ladder);
    }
    let changed = report.cases.iter().filter(|run| run.code_changed == Some(true));
    let changed = changed.map(|run| run.name.as_str()).collect::<Vec<_>>().join(", ");
    if !changed.is_empty() {
        report.notes.push(format!(
            "the code has changed since this run was saved, and these are the run's own figures: {changed}"
        ));
    }
    if report.cases.iter().any(|run| run.code_changed.is_none()) {
        report.notes.push("this is the code that the run holds: with --ladder it is also compared with today's".into());
    }
    Ok(Run { report, ladders })
}

/// What is known of a ladder that is not today's and that the file does not hold: today's sources if they are the
/// same, or else only the names of its steps. It never has today's modules.
fn earlier(run: &CaseReport, stored: &str, today: Option<&Ladder>) -> Ladder {
    if let Some(mut same) =
        today.filter(|today| fingerprint::has_same_sources(stored, today) && matches(run, today)).cloned()
    {
        same.steps.iter_mut().for_each(|step| step.code = Code::Unknown);
        return same;
    }
    let step = |row: &StepReport| Step {
        name: row.name.clone(),
        case: run.name.clone(),
        from: row.from.clone(),
        change: row.change.clone(),
        fixed: row.fixed,
        ..Step::default()
    };
    let (title, unit) = match today.filter(|_| run.title.is_empty()) {
        Some(today) => (today.title.clone(), today.unit.clone()),
        None => (run.title.clone(), run.unit.clone()),
    };
    Ladder {
        name: run.name.clone(),
        title,
        unit,
        len: run.len,
        steps: run.steps.iter().map(step).collect(),
        ..Ladder::default()
    }
}

fn matches(run: &CaseReport, ladder: &Ladder) -> bool {
    let names = run.steps.iter().map(|row| (&run.name, &row.name));
    names.eq(ladder.steps.iter().map(|step| (&step.case, &step.name)))
        && (&run.name, run.len) == (&ladder.name, ladder.len)
}

/// Takes the prose, which the fingerprint leaves out, from the ladder.
fn reword(run: &mut CaseReport, ladder: &Ladder) {
    (run.title, run.unit) = (ladder.title.clone(), ladder.unit.clone());
    for (row, step) in run.steps.iter_mut().zip(&ladder.steps) {
        (row.from, row.change, row.fixed) = (step.from.clone(), step.change.clone(), step.fixed);
    }
    run.conclude(&ladder.cause);
}

/// Refuses figures that no run gives, which a chart could not draw or would pass off as measured.
fn check_figures(report: &Report) -> Result<()> {
    let positive = |figure: Option<f64>| figure.is_none_or(|figure| figure > 0.0);
    ensure!(positive(report.copy_bytes_per_second), "the copy rate is not positive");
    let mut seen = HashSet::new();
    for CaseReport { name, steps, .. } in &report.cases {
        ensure!(seen.insert(name.clone()), "it has {name} twice");
        ensure!(!steps.is_empty(), "the steps of {name} are missing");
        for step in steps {
            let path = format!("{name}/{}", step.name);
            let observed = step.observed.is_some() || step.time_ms.is_some() || step.correct.is_some();
            let fraction = step.occupancy.unwrap_or_default();
            ensure!(
                positive(step.time_ms) && (0.0..=1.0).contains(&fraction) && (report.measured || !observed),
                "{path} has a time, an occupancy or a result that no run gives"
            );
            ensure!(step.needs.is_none() || !observed, "{path} has a result, though the GPU cannot load it");
            ensure!(seen.insert(path.clone()), "it has {path} twice");
        }
    }
    Ok(())
}
