//! A declaration follows its kernel from build to build, and is never lost without a word.

use std::thread;

use crate::project::{CHECK, Project, column, log};

fn declaring(kernels: &[(&str, u32)], flags: &str) -> Project {
    let project = Project::new(&log(kernels));
    project.says(&format!("{CHECK} --update {flags}"), 0, "wrote");
    project
}

#[test]
fn a_kernel_is_itself_with_another_parameter_or_in_another_folder() {
    let local = |hash| format!("__nv_static_23__{hash}_4_s_cu__Z2gov__ZN34_GLOBAL__N__{hash}_4_s_cu__Z2gov4blurEPf");
    for [before, after] in [["_Z4blurPf", "_Z4blurPfi"].map(String::from), ["b6c81d85", "4d798852"].map(local)] {
        let project = declaring(&[(&before, 32), ("other", 8)], "--block blur=1024");
        project.write("k.log", log(&[(&after, 132), ("other", 8)]));
        project.says(&format!("{CHECK} --tolerance 1000%"), 1, "cannot launch 1,024");
        project.write("k.log", log(&[(&after, 32), ("other", 8)])).says(&format!("{CHECK} --update"), 0, "2 unchanged");
        assert!(project.baseline().contains("[1024]"));
    }
}

#[test]
fn a_hash_in_a_path_is_not_part_of_a_kernel() {
    let project = Project::new(&log(&[("other", 8)]));
    for (cache, letters, registers) in [("old", ["A", "B"], [40, 64]), ("new", ["D", "C"], [40, 90])] {
        for (letter, registers) in letters.into_iter().zip(registers) {
            project.write(&format!("{cache}/{}/matmul.ptx", letter.repeat(52)), log(&[("matmul", registers)]));
        }
    }
    project.says("check old --baseline base.json --update", 0, "wrote 2");
    assert_eq!(column(&project.json("check new --baseline base.json")["regressions"], "old"), [64]);
}

#[test]
fn a_dropped_architecture_fails_and_a_new_one_inherits() {
    let both = log(&[("a", 32)]) + &log(&[("a", 32)]).replace("sm_90", "sm_80");
    let project = Project::new(&both);
    project.says(&format!("{CHECK} --update --block a=1024"), 0, "wrote 2");
    project.write("k.log", log(&[("a", 32)])).says(CHECK, 1, "lost an architecture");
    project.says(&format!("{CHECK} --gpu h100"), 0, "1 kernel within");
    project.write("k.log", both + &log(&[("a", 70)]).replace("sm_90", "sm_120")).says(CHECK, 1, "on sm_120");
}

#[test]
fn a_block_for_all_holds_for_new_kernels_and_one_for_some_does_not() {
    let grown = log(&[("a", 32), ("b", 32), ("new", 100)]);
    declaring(&[("a", 32)], "--block 1024").write("k.log", &grown).says(CHECK, 1, "new cannot launch");
    declaring(&[("a", 32), ("b", 32)], "--block a=1024 --block b=1024").write("k.log", &grown).says(CHECK, 0, "ok");
}

#[test]
fn a_declared_kernel_that_goes_missing_fails_and_an_update_says_so() {
    let project = declaring(&[("a", 32), ("b", 32)], "--block a=32x32");
    project.write("k.log", log(&[("renamed", 32), ("b", 32)])).says(CHECK, 1, "went missing");
    let update = project.json(&format!("{CHECK} --update"));
    assert_eq!(column(&update["dropped_declarations"], "name"), ["a"]);
}

#[test]
fn updates_at_once_keep_each_others_declarations() {
    let names: Vec<_> = (0..8).map(|number| format!("k{number}")).collect();
    let project = Project::new(&log(&names.iter().map(|name| (name.as_str(), 32)).collect::<Vec<_>>()));
    thread::scope(|scope| {
        for name in &names {
            scope.spawn(|| project.says(&format!("{CHECK} --update --block {}=512", name.clone()), 0, "wrote"));
        }
    });
    assert_eq!(project.baseline().matches("[512]").count(), 8);
}

#[test]
fn numbers_that_look_like_one_shape_are_not_three_blocks() {
    let project = declaring(&[("a", 32)], "--block a=32 --block a=8 --block a=1");
    project.says(CHECK, 0, "ok");
    let baseline = project.baseline();
    let with = |blocks| project.write("base.json", baseline.replace("[[32,1,1],[8,1,1],[1,1,1]]", blocks));
    with("[32, 32, 1]").says(CHECK, 2, "write [[32, 32, 1]]");
    with("[32, 8]").says(CHECK, 0, "is 2 blocks");
}

/// These files were written by the first release, and never change.
#[test]
fn stored_files_open_whole() {
    let local = "__nv_static_23__4d798852_4_s_cu__Z2gov__Z2skPf";
    let project = Project::new(&log(&[("_Z4blurPf", 64), (local, 16)]));
    project.write("base.json", include_str!("data/released-baseline.json")).says(CHECK, 0, "2 kernels within");
    project.write("report.json", include_str!("data/released-report.json")).says(
        "diff report.json k.log",
        0,
        "96 → 64",
    );
    project.write("k.log", log(&[("_Z4blurPf", 64), (local, 16), ("new", 200)])).says(
        CHECK,
        1,
        "new cannot launch 512",
    );
    project.write("k.log", log(&[("_Z4blurPf", 65), (local, 16)])).says(CHECK, 1, "cannot launch 32x32");
}
