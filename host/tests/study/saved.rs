//! `--save` and `--from`.

use std::fs;

use launchfit::compile::Code;
use launchfit::ladder::Ladder;
use launchfit::ladder::saved::{self, Run, fingerprint, is_current};
use libtest_mimic::{Failed, Trial};
use serde_json::{Value, json};

use crate::needs;
use crate::support::{assert_has, made_up_run, printed, released, save, suite};

pub fn trials() -> Vec<Trial> {
    vec![
        needs::test("saved::every_format_is_made_again", || needs::program("ptxas"), |_| every_format_is_made_again()),
        Trial::test("saved::only_code_and_settings_count", only_code_and_settings_count),
        Trial::test("saved::a_bad_file_names_its_cause", a_bad_file_names_its_cause),
        Trial::test("saved::cases_are_chosen_and_reworded", cases_are_chosen_and_reworded),
        Trial::test("saved::a_released_run_opens_whole", a_released_run_opens_whole),
        Trial::test("saved::a_run_keeps_the_sources_that_it_measured", a_run_keeps_the_sources_that_it_measured),
        Trial::test("saved::unchanged_sources_are_shown", unchanged_sources_are_shown),
        Trial::test("saved::nothing_is_lost", nothing_is_lost),
    ]
}

fn every_format_is_made_again() -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("run.json");
    for format in ["text", "json", "markdown"] {
        let mut first = suite(&["rounding", "--format", format, "--gpu", "a100", "--save"]);
        let mut again = suite(&["rounding", "--format", format, "--from"]);
        assert_eq!(printed(first.arg(&path), 0), printed(again.arg(&path), 0));
    }
    assert_eq!(fs::read_dir(folder.path())?.count(), 1);
    Ok(())
}

fn only_code_and_settings_count() -> Result<(), Failed> {
    let case = json!({
        "order": 1, "title": "", "why": "", "len": 8, "unit": "", "sources": { "a": "fn a() {}\n" },
        "step": [{ "name": "a", "change": "", "build": { "panic": "trap" }, "launch": { "block": 32 } }],
    });
    let with = |pointer: &str, value: Value| {
        let mut case = case.clone();
        *case.pointer_mut(pointer).unwrap() = value;
        fingerprint(&serde_json::from_value::<Ladder>(case).unwrap())[..16].to_owned()
    };
    // The 64-bit FNV-1a of [8,[["a",["fn a() {}"]]],[["a","",null,[{},{"block":32}]]]]. Saved runs depend on it.
    let original = "390b5832c6925734";
    assert_eq!(with("/why", json!("reworded")), original);
    assert_eq!(with("/step/0/change", json!("reworded")), original);
    assert_eq!(with("/sources/a", json!("//! New.\r\n\r\n  fn a() {}\r\n")), original);
    assert_ne!(with("/sources/a", json!("fn b() {}\n")), original);
    assert_ne!(with("/len", json!(9)), original);
    assert_ne!(with("/step/0/build/panic", json!("message")), original);
    assert_ne!(with("/step/0/launch/block", json!(64)), original);

    let mut rounding = launchfit_suite::case("rounding")?.clone();
    let stored = fingerprint(&rounding);
    assert!(is_current(&stored, &rounding) && !is_current(&stored[..16], &rounding));
    rounding.steps[0].code = Code::Ptx(rounding.steps[0].ptx().replacen("ret;", "exit;", 1).into());
    assert!(!is_current(&stored, &rounding), "another compiler gives another module");
    Ok(())
}

fn a_bad_file_names_its_cause() -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let path = save(&made_up_run(&["rounding", "printf"]), folder.path());
    let good: Value = serde_json::from_slice(&fs::read(&path)?)?;
    let refusal = || printed(suite(&["--from"]).arg(&path), 2);
    for (pointer, value, cause) in [
        ("/schema", json!(2), "it has format 2"),
        ("/fingerprints", json!(null), "not written by"),
        ("/cases/0/steps/1/name", json!("other"), "not those of its fingerprint"),
        ("/cases", json!([]), "no cases"),
        ("/cases/1", good["cases"][0].clone(), "rounding twice"),
        ("/cases/0/steps", json!([]), "the steps of rounding"),
        ("/cases/0/steps/1/time_ms", json!(-1), "no run gives"),
        ("/cases/0/steps/1/registers", json!(-1), "damaged"),
        ("/copy_bytes_per_second", json!(0), "copy rate"),
        ("/measured", json!(false), "no run gives"),
    ] {
        let mut bad = good.clone();
        *bad.pointer_mut(pointer).unwrap() = value;
        fs::write(&path, bad.to_string())?;
        assert_has(&refusal(), &["run.json", cause]);
    }
    fs::write(&path, &good.to_string()[..200])?;
    assert_has(&refusal(), &["not JSON"]);
    fs::write(&path, "[".repeat(1 << 20))?;
    assert_has(&refusal(), &["recursion limit"]);
    fs::File::create(&path)?.set_len(1 << 30)?;
    assert_has(&refusal(), &["larger than 128 MiB"]);
    Ok(())
}

fn cases_are_chosen_and_reworded() -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let mut run = made_up_run(&["rounding", "printf"]);
    run.cases[0].steps[0].change = "old words".into();
    let path = save(&run, folder.path());
    let mut file: Value = serde_json::from_slice(&fs::read(&path)?)?;
    file["fingerprints"]["printf"] = json!("0");
    fs::write(&path, format!("\u{feff}{file}"))?;

    let text = printed(suite(&["rounding", "--format", "json", "--from"]).arg(&path), 0);
    assert_eq!(text, launchfit::render::json(&made_up_run(&["rounding"])));
    let absent = printed(suite(&["heap-table", "--from"]).arg(&path), 2);
    assert_has(&absent, &["no run of heap-table"]);
    Ok(())
}

fn nothing_is_lost() -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let path = save(&made_up_run(&["rounding"]), folder.path());
    let before = fs::read(&path)?;
    for arguments in [&["--save"][..], &["--gpu", "h100", "--save"]] {
        assert_has(&printed(suite(arguments).arg(&path), 2), &["holds a measured run"]);
    }
    assert_eq!(fs::read(&path)?, before);

    // With no tools the run would fail too, so this error shows that the file is checked first.
    for path in [folder.path().join("absent/run.json"), folder.path().into()] {
        let mut command = suite(&["--save"]);
        command.arg(path).env("LAUNCHFIT_CUDA_TOOLS", "");
        assert_has(&printed(&mut command, 2), &["cannot write"]);
    }
    Ok(())
}

/// Every key of `old` has the same value in `new`, but for prose that today's ladder may have reworded.
fn assert_kept(old: &Value, new: &Value) {
    match old {
        Value::Object(fields) => {
            let figures = fields.iter().filter(|(key, _)| !["fingerprints", "notes", "change"].contains(&key.as_str()));
            figures.for_each(|(key, value)| assert_kept(value, &new[key]));
        }
        Value::Array(items) => {
            assert_eq!(Some(items.len()), new.as_array().map(Vec::len));
            items.iter().enumerate().for_each(|(index, item)| assert_kept(item, &new[index]));
        }
        _ => assert_eq!(old, new),
    }
}

fn a_released_run_opens_whole() -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let (path, page) = (folder.path().join("run.json"), folder.path().join("page.html"));
    for (kind, figure) in [("measured", "1.804"), ("predicted", "44%")] {
        let text = fs::read_to_string(released(kind))?;
        // As saved; with other sources and a step that has gone; and with a case that has gone.
        let edited = text.replace("21d213cfa2e75cfa", "0").replace("whole-fours", "retired");
        let renamed = text.replace("\"rounding\"", "\"gone\"");
        let is_unchanged = text.contains(&fingerprint(launchfit_suite::case("rounding")?)[..16]);
        for (case, text, has_source) in
            [("rounding", text, is_unchanged), ("rounding", edited, false), ("gone", renamed, false)]
        {
            fs::write(&path, &text)?;
            let shown = |arguments: &[&str]| printed(suite(arguments).arg("--from").arg(&path), 0);
            let json: Value = serde_json::from_str(&shown(&["--format", "json"]))?;
            assert_kept(&serde_json::from_str(&text)?, &json);
            assert_eq!(json["cases"][0]["code_changed"], true);
            assert_has(json["notes"][0].as_str().unwrap(), &["has changed", case]);

            let (table, story) = (shown(&["--html", page.to_str().unwrap()]), shown(&[case]));
            let page = fs::read_to_string(&page)?;
            for shown in [&table, &story, &page] {
                assert_has(shown, &[figure, "has changed since this run was saved"]);
                assert!(!shown.contains(".entry") && !shown.contains("peak at"), "today's modules are shown");
            }
            assert_eq!(story.contains("@@"), has_source, "{story}");
        }
    }
    Ok(())
}

/// Version 0.1.0 saved no sources, only a hash of them. Today's are shown if they have that hash.
fn unchanged_sources_are_shown() -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let (path, page) = (save(&made_up_run(&["rounding"]), folder.path()), folder.path().join("page.html"));
    let case = launchfit_suite::case("rounding")?;
    let signature = case.sources["naive.rs"].lines().find(|line| line.starts_with("pub fn ")).ok_or("no kernel")?;
    let mut file: Value = serde_json::from_slice(&fs::read(&path)?)?;
    file.as_object_mut().unwrap().remove("ladders");
    for (hash, is_shown) in [(&fingerprint(case)[..16], true), ("0123456789abcdef", false)] {
        file["fingerprints"]["rounding"] = json!(hash);
        fs::write(&path, file.to_string())?;
        let story = printed(suite(&["rounding", "--from"]).arg(&path), 0);
        printed(suite(&["--from"]).arg(&path).arg("--html").arg(&page), 0);
        assert_eq!(story.contains(signature), is_shown, "{story}");
        assert_eq!(fs::read_to_string(&page)?.contains(r#"<p class="file-name">naive.rs</p>"#), is_shown);
        assert_has(&story, &[if is_shown { "the sources that it ran" } else { "only its figures" }]);
    }
    Ok(())
}

fn a_run_keeps_the_sources_that_it_measured() -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let (path, mut then) = (folder.path().join("run.json"), launchfit_suite::case("rounding")?.clone());
    then.sources.insert("naive.rs".into(), "//! As it was.\nfn as_it_was() {}\n".into());
    saved::save(&Run { report: made_up_run(&["rounding"]), ladders: vec![then] }, &path)?;
    let story = || printed(suite(&["rounding", "--from"]).arg(&path), 0);
    assert_has(&story(), &["fn as_it_was() {}", "the sources that it ran", "1.125"]);
    assert!(!story().contains("peak at"));

    fs::write(&path, fs::read_to_string(&path)?.replace("\"launch\": {", "\"launch\": {\"unheard_of\": 1,"))?;
    assert_has(&story(), &["only its figures", "1.125"]);
    Ok(())
}
