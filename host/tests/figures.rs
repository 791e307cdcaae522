//! The figures in the README and `docs/` are those of the saved runs, and those runs are of today's kernels.
//!
//! A page has `<!-- generated: WHAT -->` and `<!-- end -->` around each. `LAUNCHFIT_UPDATE_DOCS=1` writes them.

#[path = "../../tests/support/needs.rs"]
mod needs;
#[allow(dead_code, reason = "the benchmark uses the rest")]
#[path = "../../benches/peers/results.rs"]
mod results;
#[path = "../../benches/peers/render.rs"]
mod tables;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use launchfit::compile::assemble::Assembler;
use launchfit::ladder::Ladder;
use launchfit::ladder::report::Report;
use launchfit::ladder::{predict, saved};
use launchfit::render::ladder as render;
use launchfit::render::{Align, Document, Table};
use libtest_mimic::{Arguments, Failed, Trial};

use crate::needs::Missing;
use crate::results::{Everyday, Results};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn main() -> ExitCode {
    let failed = |error: anyhow::Error| Failed::from(format!("{error:#}"));
    let mut trials = Vec::new();
    for page in ["README.md", "docs/cases.md", "docs/performance.md"] {
        trials.push(Trial::test(page, move || check(page, from_saved_runs).map_err(failed)));
    }
    trials.push(Trial::test("published_runs_are_of_todays_code", move || are_current().map_err(failed)));
    let registers = move |()| check("docs/performance.md", from_ptxas).map_err(failed);
    trials.push(needs::test("registers_on_every_architecture", published_ptxas, registers));
    // Two of them write one page.
    libtest_mimic::run(&Arguments { test_threads: Some(1), ..Arguments::from_args() }, trials).exit_code()
}

/// `generate` gives `None` for a block that is another test's.
fn check(page: &str, generate: fn(&str) -> Result<Option<String>>) -> Result<()> {
    let path = root().join(page);
    let old = fs::read_to_string(&path)?;
    let mut parts = old.split("<!-- generated: ");
    let (mut new, mut blocks) = (parts.next().unwrap_or_default().to_owned(), 0);
    for part in parts {
        let (what, rest) = part.split_once(" -->\n").context("a marker is not closed")?;
        let (body, after) = rest.split_once("<!-- end -->").context("a block has no end")?;
        let made = generate(what)?.map(|text| format!("\n{}\n\n", text.trim()));
        blocks += usize::from(made.is_some());
        new += &format!("<!-- generated: {what} -->\n{}<!-- end -->{after}", made.as_deref().unwrap_or(body));
    }
    ensure!(blocks > 0, "{page} has no figures");
    if env::var_os("LAUNCHFIT_UPDATE_DOCS").is_some() {
        return Ok(fs::write(path, new)?);
    }
    ensure!(new == old, "{page} is out of date: run this test with LAUNCHFIT_UPDATE_DOCS=1");
    Ok(())
}

fn every_case() -> Vec<&'static Ladder> {
    launchfit_suite::cases().iter().collect()
}

fn suite() -> Result<Report> {
    let report =
        saved::load(&root().join("benches/results/suite.json"), &[], |_| launchfit_suite::cases().to_vec())?.report;
    ensure!(report.measured && report.problems().is_empty(), "the saved run is not a clean one on a GPU");
    Ok(report)
}

fn peers() -> Result<Results> {
    Ok(serde_json::from_slice(&fs::read(root().join("benches/results/peers.json"))?)?)
}

fn are_current() -> Result<()> {
    let report = suite()?;
    for case in launchfit_suite::cases() {
        let is_current = report.cases.iter().any(|run| run.name == case.name && run.code_changed == Some(false));
        ensure!(is_current, "the suite's saved run is not of today's {}", case.name);
    }
    for race in &peers()?.races {
        let case = launchfit_suite::case(race.step.split('/').next().unwrap_or_default())?;
        ensure!(saved::is_current(&race.fingerprint, case), "{} was raced with other code", race.name);
    }
    let is_raced = |name: &&str| -> Result<bool> {
        Ok(peers()?.everyday.iter().any(|run| run.name == *name && run.fingerprint == Everyday::current_fingerprint()))
    };
    for name in &everyday::KERNELS {
        ensure!(is_raced(name)?, "{name} was not raced with today's code");
    }
    Ok(())
}

fn from_saved_runs(what: &str) -> Result<Option<String>> {
    Ok(Some(match what.split_once(' ').unwrap_or((what, "")) {
        ("origin", _) => render::ladders(&suite()?).markdown().lines().next().unwrap_or_default().to_owned(),
        ("ways", _) => ways(&suite()?),
        ("summary", _) => render::summary(&suite()?).markdown(),
        ("case", name) => {
            let all = render::ladders(&suite()?).markdown();
            let mut sections = all.split("\n#").map(|section| section.trim_start_matches(['#', ' ']));
            let section = sections.find(|section| section.starts_with(name)).context("no such case")?;
            let (heading, table) = section.split_once('\n').unwrap_or_default();
            format!("## {heading}\n\n{}\n{table}", launchfit::render::markdown(&launchfit_suite::case(name)?.why))
        }
        ("peers", _) => tables::results(&peers()?).markdown().replace("\n## ", "\n### "),
        ("headline", _) => headline(&peers()?),
        ("architectures", _) => return Ok(None),
        _ => bail!("nothing generates `{what}`"),
    }))
}

/// How the cases fail.
fn ways(report: &Report) -> String {
    let failing = |error: &str| report.cases.iter().filter(|case| case.steps[0].result() == error).count();
    let [resources, memory] = ["CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES", "CUDA_ERROR_OUT_OF_MEMORY"].map(failing);
    format!(
        "Its suite has {} cases in Rust: {resources} with that error, and {memory} with `out of memory`. \
         It cures and then tunes each, one step at a time:",
        report.cases.len()
    )
}

fn headline(results: &Results) -> String {
    let work = format!("on {}", results.card.name);
    let columns = [(&*work, Align::Left), ("of copy", Align::Right), ("speed-up", Align::Right), ("over", Align::Left)];
    let mut table = Table::new(&columns);
    for race in results.races.iter().filter(|race| tables::GOALS.iter().any(|goal| goal.0 == race.name)) {
        let Some(peer) = race.best_peer() else {
            continue;
        };
        let share = |bytes| format!("{:.0}%", results.copy_share(bytes, race.tuned.ms) * 100.0);
        let share = race.moved_bytes.map_or_else(String::new, share);
        table.row([race.name.clone(), share, format!("{:.2}x", peer.ms / race.tuned.ms), peer.name.clone()]);
    }
    let speed = format!("{:.2}x", results.everyday_speed());
    table.row([
        "everyday kernels in safe Rust, geometric mean".into(),
        String::new(),
        speed,
        "the same from nvcc".into(),
    ]);
    Document::new().table(table).markdown()
}

/// Another ptxas gives other counts.
fn published_ptxas() -> Result<(), Missing> {
    let assembler =
        Assembler::find(launchfit::Arch::new(9, 0)).map_err(|_| Missing::Tool("ptxas is not installed".into()))?;
    let published = suite().map_or_else(|_| assembler.name().to_owned(), |report| report.compiler);
    let differs = Missing::Optional(format!("the page is from {published}, not {}", assembler.name()));
    if published == assembler.name() { Ok(()) } else { Err(differs) }
}

fn from_ptxas(what: &str) -> Result<Option<String>> {
    if what != "architectures" {
        return Ok(None);
    }
    let predict = |&arch| predict::run(&every_case(), &launchfit::Gpu::from_arch(arch)?);
    let reports = launchfit::ladder::study::ARCHITECTURES.iter().map(predict).collect::<Result<Vec<_>>>()?;
    Ok(Some(render::architectures(&reports).markdown()))
}
