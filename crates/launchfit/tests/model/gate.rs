//! `launchfit diff` and `launchfit check`.

use std::fs;

use launchfit::gate::{self, Tolerance};
use launchfit::load::Build;
use launchfit::{Kernel, render};
use proptest::prelude::*;
use serde_json::json;

use crate::project::{CHECK, Project, column, log, record};
use crate::properties::config;

#[test]
fn a_diff_puts_launches_first_then_occupancy() {
    let project = Project::new(&log(&[("a", 10), ("b", 32), ("c", 64), ("d", 72), ("same", 8), ("gone", 8)]));
    project.write("new.log", log(&[("a", 30), ("b", 33), ("c", 65), ("d", 40), ("same", 8), ("new", 8)]));
    for old in ["k.log", "base.json"] {
        let diff = project.json(&format!("diff {old} new.log"));
        assert_eq!(column(&diff["changed"], "name"), ["c", "d", "b", "a"]);
        assert_eq!(column(&diff["changed"], "impact"), ["launch", "launch", "occupancy", "resources"]);
        assert_eq!(column(&diff["changed"], "worse"), [true, false, true, true]);
        assert_eq!(diff["changed"][0]["new"]["max_block"], 896);
        assert_eq!([column(&diff["added"], "name"), column(&diff["removed"], "name")], [["new"], ["gone"]]);
        assert_eq!(diff["unchanged"], 1);
    }
    project.says("diff k.log new.log --block 1024", 0, "now refused");
}

#[test]
fn rust_kernels_match_across_hashes() {
    let symbol = |hash: u64| format!("_ZN4mesh4lerp17h{:016x}E", hash * 0x0123_4567_89ab_cdef);
    let project = Project::new(&log(&[(&symbol(1), 20), (&symbol(2), 90)]));
    let baseline = project.baseline();
    project.write("k.log", log(&[(&symbol(3), 90), (&symbol(4), 20)]));
    project.says(&format!("{CHECK} --update"), 0, "2 unchanged");
    assert_eq!(project.baseline(), baseline);
    project.write("k.log", log(&[(&symbol(5), 91), (&symbol(6), 19)]));
    let check = project.json(CHECK);
    assert_eq!([column(&check["regressions"], "old"), column(&check["improvements"], "old")], [[90], [20]]);
}

#[test]
fn saved_json_is_a_side_of_a_diff_in_any_encoding() {
    let project = Project::new(&log(&[("a", 10)]));
    project.write("new.log", log(&[("a", 12)]));
    let (_, saved) = project.run("list k.log --format json");
    let wide: Vec<u8> =
        format!("\u{feff}{}", saved.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let launch =
        |block| json!({ "name": "a", "symbol": "a", "arch": "sm_90", "registers": 10, "block": [block, 1, 1] });
    let report = json!({ "schema": 1, "kernels": [launch(32), launch(64)] }).to_string();
    for contents in [saved.into_bytes(), wide, report.into_bytes()] {
        let diff = project.write("saved", contents).json("diff saved new.log");
        assert_eq!((&diff["changed"][0]["old"]["registers"], &diff["removed"]), (&json!(10), &json!([])));
    }
}

#[test]
fn markdown_fits_a_comment_and_names_stay_text() {
    let build = |first: usize, registers: [u32; 3]| -> Build {
        let kernel = |index: usize| {
            let mut kernel = Kernel::new(format!("<b>|`{}{index}", "x".repeat(2000)));
            (kernel.arch, kernel.registers) = ("sm_90".parse().ok(), Some(registers[index % 3]));
            kernel
        };
        (first..first + 600).map(kernel).collect()
    };
    let diff = gate::diff(&build(0, [10, 32, 64]), &build(100, [11, 33, 65]), None);
    let text = render::diff(&diff, render::Length::Comment).markdown();
    assert!(text.len() < 65_536 / 2 && text.contains("and 70 more"), "{}", text.len());
    assert!(text.contains("| `` <b>\\|`xxx"));
}

#[test]
fn each_resource_fails_past_its_tolerance() {
    let project = Project::new(&record("a", [40; 4]));
    for (index, name) in ["registers", "stack", "spills", "shared"].into_iter().enumerate() {
        let mut resources = [40; 4];
        resources[index] = 44;
        project.write("k.log", record("a", resources));
        project.says(CHECK, 1, "1 resource grew");
        for (tolerance, status) in [("=3", 1), ("=4", 0), ("=9%", 1), ("=9.9%", 1), ("=10%", 0), ("=12.5%", 0)] {
            assert_eq!(project.run(&format!("{CHECK} --tolerance {name}{tolerance}")).0, status);
        }
        resources[index] = 36;
        project.write("k.log", record("a", resources)).says(&format!("{CHECK} --full"), 0, "Improvements");
    }
    for text in ["", "-1", "heap=1", "stack=1,024", "5.5", "nan%"] {
        assert!(text.parse::<Tolerance>().is_err(), "{text}");
    }
}

#[test]
fn a_declared_block_must_launch_and_survives_updates() {
    let project = Project::new(&log(&[("a", 60), ("b", 100)]));
    project.says(&format!("{CHECK} --update --block a=32x32"), 0, "wrote 2 kernels");
    project.write("k.log", log(&[("a", 64), ("b", 100)])).says(&format!("{CHECK} --update"), 0, "60 → 64");
    let baseline = project.baseline();
    project.write("k.log", log(&[("a", 65), ("b", 100)]));
    project.says(&format!("{CHECK} --tolerance 10%"), 1, "a cannot launch 32x32");
    project.says(&format!("{CHECK} --update"), 1, "was not written");
    assert_eq!(project.baseline(), baseline);
    project.says(&format!("{CHECK} --update --block a=512"), 0, "wrote");
    project.says(&format!("{CHECK} --block 1024"), 1, "2 declared blocks");
    project.says(&format!("{CHECK} --block c=1024"), 2, "no kernel matches");
    let edited = project.baseline().replace("[512]", r#"[512],"dynamic_shared_bytes":240000"#);
    project.write("base.json", edited).says(CHECK, 1, "out of shared memory");
}

#[test]
fn a_check_that_could_not_fail_does_not_pass() {
    let project = Project::new(&log(&[("a", 10)]));
    project.write("k.log", log(&[("b", 10)])).says(CHECK, 1, "no kernel of the baseline");
    let cut = log(&[("b", 10)]) + "ptxas info : Compiling entry function 'a' for 'sm_90'";
    project.write("k.log", cut).says(CHECK, 2, "register count of a");
    project.says("check k.log --baseline absent.json", 2, "--update");
}

#[test]
fn registers_that_cannot_be_read_neither_pass_nor_reach_the_baseline() {
    let project = Project::new(&log(&[("a", 10), ("whole", 10)]));
    let baseline = project.baseline();
    let interleaved = "Compiling entry function 'a' for 'sm_90'\nCompiling entry function 'b' for 'sm_90'
                       Used 10 registers\nUsed 96 registers\n";
    for (input, why) in [
        (log(&[("whole", 10)]) + interleaved, "interleaved"),
        (".version 8.0\n.target sm_90\n.entry a() { ret; }".to_owned(), "not assembled"),
    ] {
        project.write("k.log", input);
        project.says(CHECK, 2, why);
        project.says(&format!("{CHECK} --update"), 2, "register count of a");
        assert_eq!(project.baseline(), baseline);
    }
}

#[test]
fn a_baseline_is_a_text_file() {
    let project = Project::new(&log(&[("a", 10)]));
    project.says("check k.log --baseline - --update", 2, "must be a file");
    project.write("base.json", b"\x7fELF\x02\x01\x01\x03");
    project.says(&format!("{CHECK} --update"), 2, "not a baseline");
}

#[test]
fn a_build_for_another_gpu_is_pointed_out() {
    let project = Project::new(&log(&[("a", 10)]));
    for (command, status) in [(CHECK, 1), ("diff base.json k.log", 0)] {
        project.says(&format!("{command} --gpu t4"), status, "sm_75 cannot run code for sm_90");
    }
}

#[test]
fn a_pasted_baseline_matches_or_says_what_is_wrong() {
    let project = Project::new(&log(&[("_Z4blurPfi", 10)]));
    let baseline = project.baseline();
    project.write("base.json", baseline.replace("*, int", "*,\u{a0}int")).says(CHECK, 0, "1 kernel within");
    project.write("base.json", format!("```json\n{baseline}```")).says("diff base.json k.log", 2, "line 1 column 1");
}

#[test]
fn a_change_of_compiler_is_pointed_out() {
    let built_by = |version| format!("Cuda compilation tools, release 12.4, V{version}\n{}", log(&[("a", 10)]));
    let project = Project::new(&built_by("12.4.99"));
    project.write("k.log", built_by("12.4.131")).says(CHECK, 0, "was 12.4.99 and is now 12.4.131");
}

#[test]
fn a_failed_update_leaves_the_file_as_it_was() {
    let project = Project::new(&log(&[("a", 10)]));
    let (good, update) = (project.baseline(), format!("{CHECK} --update"));
    for (contents, cause) in [
        (r#"{"schema": 2, "modules": {}}"#.to_owned(), "newer launchfit"),
        ("int main() {}".to_owned(), "not a baseline"),
        (good.replace(r#""name""#, r#""block":256,"name""#), "unknown field `block`"),
        (good[..good.len() / 2].to_owned(), "EOF"),
    ] {
        project.write("base.json", &contents).says(&update, 2, cause);
        assert_eq!(project.baseline(), contents);
    }
    project.write("base.json", &good).write("k.log", "make: nothing to do").says(&update, 2, "no kernel");
    assert_eq!((project.baseline(), fs::read_dir(&project.0).unwrap().count()), (good, 2));
}

#[cfg(unix)]
#[test]
fn an_update_keeps_links_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let project = Project::new(&log(&[("a", 10)]));
    let path = |name| project.0.path().join(name);
    let mode = |name| fs::metadata(path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!(mode("base.json"), mode("k.log"));
    fs::set_permissions(path("base.json"), PermissionsExt::from_mode(0o640)).unwrap();
    symlink("base.json", path("link")).unwrap();
    project.write("k.log", log(&[("a", 77)])).says("check k.log --baseline link --update", 0, "wrote");
    assert!(project.baseline().contains("77") && mode("base.json") == 0o640);
}

#[test]
fn kernels_of_one_name_are_told_apart_by_module() {
    let project = Project::new(&log(&[("other", 10)]));
    let write = |naive, fixed| {
        project.write("out/a/naive.ptx", log(&[("k", naive)])).write("out/b/fixed.ptx", log(&[("k", fixed)]))
    };
    write(90, 20).write("out/notes.txt", "no kernels");
    project.says("check out --baseline base.json --update --block b/fixed.ptx=1024", 0, "wrote 2");
    project.says("check out/b/fixed.ptx out/a/naive.ptx --baseline base.json", 0, "2 kernels");
    let check = write(20, 90).json("check out --baseline base.json");
    assert_eq!(column(&check["regressions"], "module"), ["b/fixed.ptx"]);
    assert_eq!(column(&check["refusals"], "name"), ["k in b/fixed.ptx"]);
}

fn builds() -> impl Strategy<Value = Build> {
    let kernel = (
        "[a-c\"\\\\\n]{0,2}",
        any::<u32>(),
        proptest::option::of(0..600_000u64),
        proptest::option::of(0..52_000u64),
        8..14u8,
    );
    let kernel = kernel.prop_map(|(symbol, registers, stack, shared, major)| {
        let mut kernel = Kernel::new(symbol);
        (kernel.registers, kernel.stack_bytes, kernel.static_shared_bytes) = (Some(registers % 300), stack, shared);
        kernel.arch = Some(launchfit::Arch::new(major, 0));
        kernel
    });
    proptest::collection::vec(kernel, 1..12).prop_map(Build::from_iter)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: ProptestConfig::default().cases, ..config() })]

    #[test]
    fn a_diff_accounts_for_every_kernel(old in builds(), new in builds()) {
        let diff = gate::diff(&old, &new, None);
        let matched = diff.changed.len() + diff.unchanged;
        prop_assert_eq!((matched + diff.removed.len(), matched + diff.added.len()), (old.entries.len(), new.entries.len()));
    }

    #[test]
    fn a_baseline_passes_its_build_and_damage_never_panics(build in builds(), at: prop::sample::Index, byte: u8) {
        let file = tempfile::NamedTempFile::new().unwrap().into_temp_path();
        build.write_baseline(&file).unwrap();
        let checked = || gate::check(&Build::read_baseline(&file)?, &build, &Tolerance::default());
        let check = checked().unwrap();
        prop_assert!(check.compared == build.entries.len() && check.improvements.is_empty() && check.regressions.is_empty());
        // What no launch can have fails against any baseline.
        prop_assert_eq!(check.passed(), check.refusals.is_empty());

        let mut bytes = fs::read(&file).unwrap();
        *at.get_mut(&mut bytes) = byte;
        fs::write(&file, bytes).unwrap();
        if let Err(error) = checked() {
            prop_assert!(error.to_string().contains(&*file.to_string_lossy()));
        }
    }
}

/// A file as users have stored it. It never changes: a new format gets a test of its own.
#[test]
fn a_baseline_of_schema_1_opens_whole() {
    let stored = r#"{"schema": 1, "kind": "baseline", "compiler": null, "target": null, "kernels": [
        {"name":"a","arch":"sm_90","registers":64,"stack_bytes":0,"spill_store_bytes":0,"spill_load_bytes":0,
         "static_shared_bytes":0,"blocks":[[32,32,1]]}]}"#;
    let project = Project::new(&log(&[("a", 64)]));
    project.write("base.json", stored);
    project.says(CHECK, 0, "1 kernel within the baseline");
    project.write("k.log", log(&[("a", 65)]));
    assert_eq!(column(&project.json(CHECK)["regressions"], "old")[0], 64);
    project.says(CHECK, 1, "32x32");
}
