//! Reports on large builds, and what a check fails on.

use crate::project::{CHECK, Project, column, log, record};

/// 200 instances of one template, for each of `archs`.
fn instances(archs: &[&str], registers: u32) -> String {
    let one = |size| record(&format!("_Z4foldILi{size}EEvPf"), [registers, 0, 0, 0]);
    let all: String = (0..200).map(one).collect();
    archs.iter().map(|arch| all.replace("sm_90", arch)).collect()
}

#[test]
fn a_diff_groups_instances_and_architectures() {
    let project = Project::new(&instances(&["sm_80", "sm_86"], 64));
    project.write("new.log", instances(&["sm_80", "sm_86", "sm_89"], 72) + &log(&[("fresh", 96)]));
    let (_, text) = project.run("diff k.log new.log");
    let lines: Vec<_> = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    for line in [
        "Of those, 201 are added for new architectures: sm_89, 90.",
        "fold<…> ×200 sm_80,86 64 → 72 0 0 0 1,024 → 896 50% → 44%",
        "fresh sm_90 96 0 0 0 640",
    ] {
        assert!(lines.iter().any(|found| found == line) && lines.len() < 20, "{text}");
    }
    assert!(project.run("diff k.log new.log --full").1.lines().count() > 400);
    project.write("k.log", instances(&["sm_80", "sm_86", "sm_89"], 40));
    let (status, text) = project.run(CHECK);
    assert!(
        status == 0 && text.lines().count() <= 5 && text.contains("400 resources shrank; 200 kernels joined the build"),
        "{text}"
    );
}

/// What ptxas says of a function that was not inlined.
fn callee(frame: u32, spills: u32) -> String {
    format!(
        "ptxas info : Function properties for heavy\n{frame} bytes stack frame, {spills} bytes spill stores, 8 bytes spill loads\n"
    )
}

#[test]
fn a_callee_that_spills_is_above_the_limit_and_not_past_the_baseline() {
    let (caller, other) = (record("caller", [64, 288, 0, 0]), log(&[("other", 8)]));
    let project = Project::new(&(caller.clone() + &other));
    project.write("k.log", caller + &callee(0, 352) + &other);
    let kernels = &project.json("list k.log")["kernels"];
    assert_eq!(column(kernels, "spill_store_bytes"), [0, 0]);
    assert_eq!(column(kernels, "callee_spill_store_bytes"), [352, 0]);
    project.says("list k.log", 0, " 352 ");
    project.says("check k.log --limit spills=0", 1, "352");
    project.says("check k.log --limit spills=0 --kernel other", 0, "ok");
    project.says(CHECK, 0, "ok");
}

#[test]
fn only_ptx_says_who_calls_a_function_with_a_frame_of_its_own() {
    let text = callee(464, 524) + &log(&[("caller", 24), ("other", 8)]);
    let project = Project::new(&text);
    project.says("list k.log", 0, " 0+ ");
    project.says("check k.log --limit spills=0", 2, "only the PTX says");
    let ptx = ".version 8.0\n.target sm_90\n.func heavy() { ret; }\n\
        .entry caller() { call.uni heavy, (); ret; }\n.entry other() { ret; }\n";
    let kernels = launchfit::read::ptx(ptx, &text).unwrap();
    assert_eq!(Vec::from_iter(kernels.iter().map(launchfit::Kernel::all_spill_store_bytes)), [Some(524), Some(0)]);
}

#[test]
fn a_narrow_terminal_keeps_what_changed() {
    let build = |registers| {
        let mut kernel = launchfit::Kernel::new("_ZN9cufinufft12spreadinterp22interp_3d_nupts_drivenILi4EEEvPf");
        (kernel.arch, kernel.registers) = ("sm_90".parse().ok(), Some(registers));
        launchfit::load::Build::from_iter([kernel])
    };
    let diff = launchfit::gate::diff(&build(64), &build(255), None);
    let text = launchfit::render::diff(&diff, launchfit::render::Length::Screen(80)).to_string();
    assert!(text.lines().all(|line| line.chars().count() <= 80), "{text}");
    assert!(text.contains("interp_3d_nupts_driven<4>") && text.contains("1,024 → 256"), "{text}");
}

#[test]
fn a_long_check_leads_with_the_largest_growth() {
    let names: Vec<_> = (0..20).map(|index| format!("k{index:02}")).collect();
    let build =
        |registers: fn(u32) -> u32| log(&Vec::from_iter(names.iter().map(String::as_str).zip((0..).map(registers))));
    let (_, text) = Project::new(&build(|_| 32)).write("k.log", build(|index| 33 + index)).run(CHECK);
    assert!(text.contains("k19") && !text.contains("k00"), "{text}");
}

#[test]
fn cubs_kernels_stay_themselves_in_another_release() {
    let project = Project::new(&log(&[("_ZN3cub17CUB_200302_800_NS4scanEPf", 32)]));
    let diff = project.write("new.log", log(&[("_ZN3cub17CUB_200500_900_NS4scanEPf", 40)])).json("diff k.log new.log");
    assert_eq!(column(&diff["changed"], "impact"), ["occupancy"]);
}

#[test]
fn a_check_can_fail_only_on_a_lost_block() {
    let project = Project::new(&log(&[("a", 32), ("b", 64)]));
    project.write("k.log", log(&[("a", 64), ("b", 64)])).says(&format!("{CHECK} --fail-on launch"), 0, "ok: ");
    project.says(&format!("{CHECK} --fail-on launch"), 0, "1 resource grew by no more than this check allows");
    let check = project.write("k.log", log(&[("a", 64), ("b", 65)])).json(&format!("{CHECK} --fail-on launch"));
    assert_eq!([column(&check["regressions"], "name"), column(&check["tolerated"], "name")], [["b"], ["a"]]);
}

#[test]
fn limits_hold_with_or_without_a_baseline() {
    let project = Project::new(&(record("a", [64, 0, 0, 0]) + &record("b", [32, 16, 8, 0])));
    project.says("check k.log --limit registers=64", 0, "2 kernels within the limits");
    let check = project.json(&format!("{CHECK} --limit registers=63,spills=0"));
    assert_eq!(column(&check["over_limit"], "amount"), [64, 8]);
    project.says(&format!("{CHECK} --limit spills=0 --update"), 1, "was not written");
    project.write("bare.log", "ptxas info : Used 40 registers").says("check bare.log --limit spills=0", 2, "spills");
}

#[test]
fn a_table_of_kernels_cuts_long_names_unless_asked_not_to() {
    let policy = "P".repeat(200);
    let symbols = [4, 8].map(|size| format!("_Z4foldI200{policy}Li{size}EEvPf"));
    let project = Project::new(&log(&[(&symbols[0], 8), (&symbols[1], 96), ("plain", 8)]));
    for line in ["list k.log", "explain k.log --block 1024"] {
        let text = project.run(line).1;
        assert!(text.lines().all(|line| line.chars().count() <= 140), "{text}");
        assert!(["fold<…4>", "fold<…8>", "plain", "--full"].iter().all(|words| text.contains(words)), "{text}");
        let whole = format!("void fold<{policy}, 4>(float*)");
        assert!(project.run(&format!("{line} --full")).1.contains(&whole));
        assert_eq!(project.json(line)["kernels"][0]["name"], whole);
    }
}
