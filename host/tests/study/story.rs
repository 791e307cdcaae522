//! `launchfit-suite CASE`, and the page as a file.

use std::collections::HashSet;
use std::fs;

use libtest_mimic::{Failed, Trial};

use crate::needs;
use crate::support::{HOSTILE, assert_has, hostile_run, made_up_run, printed, save, suite, tools};

pub fn trials() -> Vec<Trial> {
    vec![
        needs::test("story::is_told_in_order", tools, |()| is_told_in_order()),
        needs::test("story::survives_a_damaged_cache", tools, |()| survives_a_damaged_cache()),
        Trial::test("story::needs_no_tools_for_a_saved_run", needs_no_tools_for_a_saved_run),
        Trial::test("story::names_stay_text", names_stay_text),
        Trial::test("story::the_page_never_replaces_a_run", the_page_never_replaces_a_run),
        Trial::test("story::completions_know_the_cases", completions_know_the_cases),
    ]
}

fn is_told_in_order() -> Result<(), Failed> {
    let told = |more: &[&str]| printed(suite(&["rounding", "--gpu", "h100"]).args(more), 0);
    let (text, case) = (told(&[]), launchfit_suite::case("rounding")?);
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let header = case.sources["naive.rs"].lines().next().unwrap().trim_start_matches("//! ");
    let mut rest = words.as_str();
    for part in [
        "Predicted for H100",
        &case.why,
        "1. naive",
        header,
        "@@ naive.rs, with live registers @@",
        "is predicted to say \"too many resources requested for launch\"",
        "73,728 of 65,536",
        "warning: registers spill",
        "peak at",
        "2. whole-fours",
        "- | launch.block = 672 + | launch.block = 640",
        "3. lower-cap: naive + ",
        "- | build.max_registers = 96 + | build.max_registers = 80",
        "ok: 96 -> 80 registers",
        "@@ naive.rs -> fewer_points.rs",
        "step change regs",
    ] {
        assert_has(rest, &[part]);
        rest = rest.split_once(part).unwrap().1;
    }
    assert!(!text.contains('\x1b'));
    let manual = include_str!("../../../docs/suite.md");
    let example = manual.split(['`']).find_map(|part| part.strip_prefix("text\n"));
    assert_has(&text, &[example.unwrap()]);
    assert_has(&told(&["--format", "markdown"]), &["```diff\n@@ naive.rs", "| step | change |"]);
    assert!(!told(&["--table"]).contains("@@"));
    Ok(())
}

fn survives_a_damaged_cache() -> Result<(), Failed> {
    let cache = tempfile::tempdir()?;
    let run = save(&made_up_run(&["rounding"]), cache.path());
    let told = || printed(suite(&["rounding", "--from"]).arg(&run).env("XDG_CACHE_HOME", cache.path()), 0);
    let first = told();
    let entries = fs::read_dir(cache.path().join("launchfit/inspected"))?;
    let entries: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    let modules: HashSet<_> = launchfit_suite::case("rounding")?.steps.iter().map(|step| &step.code).collect();
    assert_eq!(entries.len(), modules.len(), "steps that share a module share an entry");

    // An entry that is written again is a new file, and so no longer the one behind this link.
    let (whole, link) = (fs::read(&entries[0])?, cache.path().join("link"));
    fs::hard_link(&entries[0], &link)?;
    assert_eq!(told(), first);
    let mut renamed = whole.clone();
    renamed[whole.windows(8).position(|key| key == b"\"name\":\"").ok_or("it has no name")? + 8] = b'X';
    fs::write(&link, &renamed)?;
    assert_eq!(fs::read(&entries[0])?, renamed, "a whole entry is used as it is");
    assert_eq!(told(), first);
    assert_ne!(fs::read(&entries[0])?, renamed);
    fs::write(&entries[0], "[{")?;
    assert_eq!(told(), first);
    Ok(())
}

fn needs_no_tools_for_a_saved_run() -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let mut run = made_up_run(&["reciprocal"]);
    run.cases[0].steps[2].register_moves.add(true, 232);
    let run = save(&run, folder.path());
    let told = |case: &[&str]| printed(suite(case).arg("--from").arg(&run).env("LAUNCHFIT_CUDA_TOOLS", ""), 0);
    let story = told(&["reciprocal"]);
    assert_has(&story, &["CUDA said", "it runs in 1.125 ms", "warning: the kernel pays for panic", "because ptxas"]);
    assert_has(&story, &["199 registers, and its warp groups move to 232 registers; it runs"]);
    assert!(!story.contains("live registers"), "{story}");
    let table = told(&[]);
    assert!(table.contains("Cause and cure") && !table.contains("@@"), "{table}");
    Ok(())
}

fn names_stay_text() -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let run = save(&hostile_run(), folder.path());
    let told = |format: &str| {
        let mut command = suite(&["rounding", "--format", format, "--from"]);
        command.arg(&run).env("LAUNCHFIT_CUDA_TOOLS", "");
        printed(command.env("CLICOLOR_FORCE", "1").env_remove("NO_COLOR"), 1)
    };
    let text = told("text");
    assert_has(&text, &[&launchfit::render::plain(HOSTILE), "\x1b[32m+"]);
    assert!(!text.contains("\x1b[2J") && !text.contains('\u{202e}'));
    let markdown = told("markdown");
    // A cause stands in a fence that is longer than its own backticks, where nothing is markup.
    let outside: String = markdown.split("````").step_by(2).collect();
    assert!(outside.contains("&lt;img") && !outside.contains("<img"), "{outside}");
    Ok(())
}

fn the_page_never_replaces_a_run() -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    save(&made_up_run(&["rounding"]), folder.path());
    for (arguments, cause) in [
        (&["--html", "run.json"][..], "is a run's file"),
        (&["--html", "new", "--save", "./new"], "is a run's file"),
        (&["--html", "absent/page.html"], "cannot write absent/page.html"),
    ] {
        assert_has(&printed(suite(arguments).current_dir(&folder), 2), &[cause]);
    }
    assert_eq!(fs::read_dir(&folder)?.count(), 1);
    Ok(())
}

fn completions_know_the_cases() -> Result<(), Failed> {
    for shell in ["bash", "zsh", "fish"] {
        assert_has(&printed(&mut suite(&["--completions", shell]), 0), &["html", "work-queue"]);
    }
    Ok(())
}
