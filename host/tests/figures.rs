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

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::LazyLock;
use std::{env, fs};

use anyhow::{Context, Result, anyhow, bail, ensure};
use launchfit::compile::assemble::Assembler;
use launchfit::ladder::Ladder;
use launchfit::ladder::report::Report;
use launchfit::ladder::saved::Run;
use launchfit::ladder::{predict, saved};
use launchfit::render::ladder as render;
use launchfit::render::{Align, Document, Table, number, percent};
use libtest_mimic::{Arguments, Failed, Trial};

use crate::needs::Missing;
use crate::results::{Everyday, Race, Results};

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

/// It is loaded once, because loading compares it with every module of today.
fn saved_run() -> Result<&'static Run> {
    static RUN: LazyLock<Result<Run>> = LazyLock::new(|| {
        saved::load(&root().join("benches/results/suite.json"), &[], |_| launchfit_suite::cases().to_vec())
    });
    let run = RUN.as_ref().map_err(|error| anyhow!("{error:#}"))?;
    ensure!(run.report.measured && run.report.problems().is_empty(), "the saved run is not a clean one on a GPU");
    Ok(run)
}

fn suite() -> Result<&'static Report> {
    Ok(&saved_run()?.report)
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
        ("origin", _) => render::ladders(suite()?).markdown().lines().next().unwrap_or_default().to_owned(),
        ("causes", _) => causes(suite()?),
        ("kernel", step) => kernel(saved_run()?, step)?,
        ("summary", _) => render::summary(suite()?).markdown(),
        ("case", name) => {
            let all = render::ladders(suite()?).markdown();
            let mut sections = all.split("\n#").map(|section| section.trim_start_matches(['#', ' ']));
            let section = sections.find(|section| section.starts_with(name)).context("no such case")?;
            let (heading, table) = section.split_once('\n').unwrap_or_default();
            format!("## {heading}\n\n{}\n{table}", launchfit::render::markdown(&launchfit_suite::case(name)?.why))
        }
        ("peers", heading) => peers_section(&peers()?, heading)?,
        ("race", name) => one_race(&peers()?, name)?,
        ("headline", _) => headline(&peers()?)?,
        ("architectures", _) => return Ok(None),
        _ => bail!("nothing generates `{what}`"),
    }))
}

/// Why each case's first step fails.
fn causes(report: &Report) -> String {
    let mut table = Table::new(&[("Case", Align::Left), ("Why its first kernel fails", Align::Left)]);
    for case in &report.cases {
        table.row([case.name.clone(), case.cause.clone().unwrap_or_default()]);
    }
    Document::new().table(table).markdown()
}

/// The kernel of `case/step` as it ran, without its header and imports, and what became of its launch.
fn kernel(run: &Run, path: &str) -> Result<String> {
    let (case, name) = path.split_once('/').context("a step is named `case/step`")?;
    let mut cases = run.ladders.iter().zip(&run.report.cases);
    let (ladder, figures) = cases.find(|(ladder, _)| ladder.name == case).context("no such case")?;
    let source = ladder.sources.get(&ladder.step(name)?.file).context("the run does not hold the step's source")?;
    let code = &source[source.find("#[kernel").context("the step's file has no kernel")?..];
    let step = figures.step(Some(&name.to_owned())).context("the step did not run")?;
    let (registers, block) = (step.registers.context("the step has no registers")?, number(step.block));
    let outcome = match step.works() {
        true => "launches".to_owned(),
        false => format!("is refused, and the largest that launches has {}", number(step.max_block.unwrap_or(0))),
    };
    let gpu = &run.report.gpu;
    Ok(format!("```rust\n{code}```\n\n**{registers} registers** on an {gpu}. A block of {block} threads {outcome}."))
}

/// What the benchmark prints under `heading`. With none, it is the card and the tools, which come before the first.
fn peers_section(results: &Results, heading: &str) -> Result<String> {
    let all = format!("\n{}", tables::results(results).markdown());
    let mut sections = all.split("\n### ").filter_map(|section| section.split_once('\n'));
    Ok(sections.find(|section| section.0 == heading).context("no such heading")?.1.to_owned())
}

fn speed_up(race: &Race) -> Option<f64> {
    Some(race.best_peer()?.ms / race.tuned.ms)
}

fn copy_share(results: &Results, race: &Race) -> Option<f64> {
    Some(results.copy_share(race.moved_bytes?, race.tuned.ms))
}

/// One row of the races, in words.
fn one_race(results: &Results, name: &str) -> Result<String> {
    let race = results.races.iter().find(|race| race.name == name).context("no such race")?;
    let (peer, speed_up) = race.best_peer().zip(speed_up(race)).context("the race has no library")?;
    let share = percent(copy_share(results, race).context("memory does not bound the race")?);
    Ok(format!(
        "On an {}, the Rust kernel takes {:.3} ms for {} values, and {} takes {:.3} ms. That is a speed-up of \
         {speed_up:.2}x. The kernel moves its bytes at {share} of the rate of a device-to-device copy.",
        results.card.name,
        race.tuned.ms,
        number(race.len),
        peer.name,
        peer.ms,
    ))
}

/// The README's rows: a job, and the steps that do it.
const JOBS: [(&str, &[&str]); 6] = [
    ("Multiply `bf16` matrices on tensor cores", &["tensor-cores/even-shares"]),
    ("Multiply `f32` matrices", &["matrix-product/pipelined"]),
    ("Take 1/x of an array", &["reciprocal/wide", "reciprocal/f32-wide"]),
    ("Select indices, in order", &["work-queue/ordered"]),
    ("Select indices, in any order", &["work-queue/staged"]),
    ("Count the commonest symbol of each record", &["stack-table/banked"]),
];

/// Each job's worst and best race, so that no loss is hidden.
fn headline(results: &Results) -> Result<String> {
    let mut text = format!("| Job | Against | Speed-up on an {} |\n| --- | --- | --: |\n", results.card.name);
    for (job, steps) in JOBS {
        let races = || results.races.iter().filter(|race| steps.contains(&race.step.as_str()));
        let peers = BTreeSet::from_iter(races().filter_map(|race| Some(race.best_peer()?.name.as_str())));
        let ends = [f64::min, f64::max].map(|pick| races().filter_map(speed_up).reduce(pick));
        let mut range = Vec::from_iter(ends.into_iter().flatten().map(|speed_up| format!("{speed_up:.2}x")));
        ensure!(!range.is_empty(), "{steps:?} were not raced");
        range.dedup();
        text += &format!("| {job} | {} | {} |\n", Vec::from_iter(peers).join(" or "), range.join(" to "));
    }
    let (count, speed) = (results.everyday.len(), results.everyday_speed());
    Ok(text + &format!("| {count} everyday kernels in safe Rust, geometric mean | the same in C++ | {speed:.2}x |\n"))
}

/// Another ptxas gives other counts.
fn published_ptxas() -> Result<(), Missing> {
    let assembler =
        Assembler::find(launchfit::Arch::new(9, 0)).map_err(|_| Missing::Tool("ptxas is not installed".into()))?;
    let published = suite().map_or_else(|_| assembler.name().to_owned(), |report| report.compiler.clone());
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
