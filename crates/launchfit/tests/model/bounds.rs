//! A lower bound stays one, a launch bound takes blocks away, and a baseline keeps both.

use serde_json::json;

use crate::audit::FATBIN;
use crate::project::{CHECK, Project, column, log};

const MODULE: &str = "ptxas info : 0 bytes gmem\n";
const FUNCTION: &str =
    "ptxas info : Function properties for f\n0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\n";

#[test]
fn the_log_of_separate_compilation_gives_lower_bounds() {
    let kernels = format!("{MODULE}{}", log(&[("calls", 24), ("leaf", 8)]));
    let project = Project::new(&kernels);
    let bounds =
        |text: &str| column(&project.write("k.log", text).json("list k.log")["kernels"], "registers_are_lower_bound");
    assert_eq!(
        bounds(&format!("{kernels}{FUNCTION}")),
        [false, false],
        "a whole program's callees follow their kernel"
    );
    for separate in [format!("nvcc -rdc=true -c a.cu\n{kernels}"), format!("{kernels}{MODULE}{FUNCTION}")] {
        let linker = "nvlink info : Function properties for 'calls':\nnvlink info : used 40 registers, 0 stack";
        assert_eq!(bounds(&format!("{separate}{linker}")), [false, false]);
        assert_eq!(bounds(&separate), [true, false]);
        for line in
            ["explain k.log --block 1024", "audit k.log --gpus h100 --block 1024", "check k.log --limit regs=64", CHECK]
        {
            project.says(line, 2, "link");
        }
        project.says("explain k.log --block 256", 0, "fits");
    }
    project.says(&format!("{CHECK} --update"), 0, "wrote");
    project.says("explain base.json --block 1024", 2, "device linker");
    project.says(CHECK, 0, "not checked, since the input does not give them: registers");
}

#[test]
fn a_folder_takes_a_linked_kernel_for_its_log() {
    let project = Project::new(&log(&[("a", 8)]));
    project.write("out/k.cubin", include_bytes!("../read/data/13.0.cubin"));
    let alone = project.json("list out");
    project.write("out/build.log", include_bytes!("../read/data/13.0.log"));
    assert_eq!(project.json("list out")["kernels"], alone["kernels"]);
    project.write("out/build.log", log(&[("empty", 128)])).says(
        "explain out --kernel empty --block 1024",
        1,
        "out of registers",
    );
}

#[test]
fn a_bound_that_takes_blocks_away_fails_a_check() {
    let project = Project::new(&log(&[("a", 96)]));
    let declare = |key: &str, value| {
        let kernel = json!({ "name": "a", "symbol": "a", "arch": "sm_90", "registers": 96, key: value });
        project.write("k.log", json!({ "schema": 1, "kernels": [kernel] }).to_string())
    };
    declare("launch_bound", json!(640)).says(CHECK, 0, "ok: ");
    declare("required_block", json!([640, 1, 1])).says(CHECK, 1, "only 640");
    for flags in ["", " --fail-on launch", " --format sarif"] {
        declare("launch_bound", json!(639)).says(&format!("{CHECK}{flags}"), 1, "at most 639");
    }
    project.says(&format!("{CHECK} --update"), 0, "wrote");
    project.says(CHECK, 0, "ok: ");
}

#[test]
fn a_baseline_groups_what_is_equal_and_loses_nothing() {
    let project = Project::new(&log(&[("a", 8)]));
    project.write("out/a.so", FATBIN).write("out/b.so", FATBIN);
    project.says("check out --baseline new.json --update --block empty=64", 0, "wrote 30 kernels");
    let text = std::fs::read_to_string(project.0.path().join("new.json")).unwrap();
    let lines: Vec<_> = text.lines().filter(|line| line.contains(r#""name":"empty""#)).collect();
    assert!(
        matches!(lines[..], [line] if line.contains(r#"{"a.so":["sm_80","sm_90a"],"b.so":["sm_80","sm_90a"]}"#)),
        "{text}"
    );
    assert_eq!(project.json("diff new.json out")["unchanged"], 30);
    assert_eq!(project.json("diff new.json out --gpu a100")["added"], json!([]));
    project.write("out/a.so", include_bytes!("../read/data/13.0.cubin")).write("out/b.so", "INPUT(a.so)");
    project.says("check out --baseline new.json", 1, "lost an architecture (sm_80, 90a)");
    project.write("new.json", text.replace(r#""name":"empty""#, r#""arch":"sm_80","name":"empty""#));
    project.says("check out --baseline new.json", 2, "needs one of");
}

/// It is what the release before the grouping wrote of two copies of the fatbin, with `--block empty=64`.
#[test]
fn a_baseline_with_a_line_for_each_file_and_architecture_opens_whole() {
    let project = Project::new(&log(&[("a", 8)]));
    project.write("out/a.so", FATBIN).write("out/b.so", FATBIN);
    project.write("base.json", include_str!("data/released-modules.json"));
    project.says("check out --baseline base.json", 0, "30 kernels within the baseline");
    project.says("check out --baseline base.json --update", 0, "30 unchanged");
    project.says("check out --baseline new.json --update --block empty=64", 0, "wrote");
    assert_eq!(project.baseline(), std::fs::read_to_string(project.0.path().join("new.json")).unwrap());
}
