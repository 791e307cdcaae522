//! Nothing is called ok that cannot launch, or that was not checked.

use serde_json::{Value, json};

use crate::project::{CHECK, Project, log, record};

const CUBIN: &[u8] = include_bytes!("../read/data/13.0.cubin");
const FATBIN: &[u8] = include_bytes!("../read/data/zstd.fatbin");
const DYNAMIC: &[u8] = include_bytes!("../read/data/dynamic.cubin");
const PTX: &str = ".version 8.0\n.target sm_80\n.entry a() { ret; }";

fn project() -> Project {
    Project::new(&log(&[("a", 32)]))
}

#[test]
fn code_that_the_gpu_cannot_load_is_refused() {
    let project = project();
    project.write("k.cubin", CUBIN).write("k.fatbin", FATBIN).write("k.ptx", PTX);
    for (file, gpu, words) in [
        ("k.cubin", "b200", "there is no PTX"),
        ("k.fatbin", "t4", "the PTX, which is for sm_80"),
        ("k.fatbin --kernel clustered", "b200", "there is no PTX"),
        ("k.ptx", "t4", "the PTX, which is for sm_80"),
    ] {
        let line = format!("explain {file} --block 32 --gpu {gpu}");
        project.says(&line, 1, words);
        let kernel = &project.json(&line)["kernels"][0];
        assert_eq!((&kernel["launches"], &kernel["error_code"]), (&json!(false), &json!(209)));
    }
}

#[test]
fn what_could_not_be_checked_is_unknown_in_every_format() {
    let project = project();
    project.write("k.fatbin", FATBIN).write("k.ptx", PTX);
    for question in
        ["k.ptx", "k.fatbin --gpu b200 --kernel empty", "k.fatbin --gpu b200 --exclude clustered", "k.log --gpu b200"]
    {
        let line = format!("explain {question} --block 32");
        project.says(&line, 2, "unknown:");
        project.says(&format!("{line} --format Markdown"), 2, "**unknown:**");
        let answer = project.json(&line);
        assert_eq!((&answer["outcome"], &answer["kernels"][0]["launches"]), (&json!("unknown"), &Value::Null));
    }
    project.says("diff k.ptx k.ptx", 2, "0 unchanged");
    project.says("explain k.ptx --block 32 --regs 40", 0, "ok:");
}

#[test]
fn a_module_that_cannot_be_read_fails_a_check_and_stays_in_the_baseline() {
    let project = project();
    let program = |ptx: &str| [b"MZ\x90\0", CUBIN, ptx.as_bytes(), b"\0"].concat();
    project.write("k.log", program("")).says(&format!("{CHECK} --update"), 0, "wrote 8");
    let baseline = project.baseline();
    project.write("k.log", program(&PTX[..PTX.len() - 4]));
    for line in [CHECK, &format!("{CHECK} --update"), "diff base.json k.log", "explain k.log"] {
        project.says(line, 2, "left out");
    }
    assert_eq!(project.baseline(), baseline);
}

#[test]
fn a_damaged_cubin_in_a_folder_is_an_error() {
    let project = project();
    let word = |at: usize| u64::from_le_bytes(CUBIN[at..at + 8].try_into().unwrap()) as usize;
    let table = (word(40)..).step_by(64).find(|&header| CUBIN[header + 4] == 2).unwrap();
    let mut damaged = CUBIN.to_vec();
    damaged[word(table + 24)..][..word(table + 32)].fill(0);
    project.write("out/good.cubin", CUBIN).write("out/bad.cubin", damaged);
    project.says("check out --baseline base.json --update", 2, "bad.cubin: the file is cut short or corrupt");
    project.says("list out", 2, "bad.cubin: the file is cut short or corrupt");
}

#[test]
fn a_failed_build_fails() {
    let project = project();
    project.write("k.log", log(&[("a", 32)]) + "ptxas k.ptx, line 9; error   : Unknown symbol 'x'");
    for line in ["explain k.log --block 32", CHECK, &format!("{CHECK} --update")] {
        project.says(line, 1, "Unknown symbol 'x'");
    }
    project.write("saved.json", project.json("list k.log").to_string());
    project.says("check saved.json --baseline base.json", 2, "a compiler refused some of it");
}

#[test]
fn tritons_metadata_gives_the_launch() {
    let project = project();
    let explain = "explain out/tile.cubin --gpu rtx3090";
    project.write("out/tile.cubin", DYNAMIC).says(explain, 0, "dynamic shared memory of unknown size: 101,376");
    project.write("out/tile.json", r#"{"name": "tile", "shared": 147456, "num_warps": 8}"#);
    project.says(explain, 1, "`num_stages`");
    project.says("explain out/tile.cubin --gpu a100", 0, "can launch 256 threads");
    project.says("check out --baseline base.json --update --gpu rtx3090", 1, "147,456 of 101,376");
    project.write("out/tile.json", r#"{"name": "tile", "shared": 147"#).says(explain, 2, "tile.json");
}

#[test]
fn a_check_is_by_the_limits_of_the_gpu_that_was_named() {
    let project = Project::new(&log(&[("a", 32)]).replace("sm_90", "sm_80"));
    project.says(&format!("{CHECK} --update --block 128"), 0, "wrote");
    let declared = r#""static_shared_bytes":0,"dynamic_shared_bytes":140000"#;
    project.write("base.json", project.baseline().replace(r#""static_shared_bytes":0"#, declared));
    project.says(&format!("{CHECK} --gpu a100"), 0, "ok");
    project.says(&format!("{CHECK} --gpu rtx4090"), 1, "140,000 of 101,376");
}

#[test]
fn a_tolerance_for_what_is_unknown_is_not_met() {
    let project = project();
    project.write("k.log", CUBIN).says(&format!("{CHECK} --update"), 0, "wrote");
    project.says(&format!("{CHECK} --tolerance spills=0"), 2, "only ptxas reports spills");
    project.says(&format!("{CHECK} --tolerance 2.5% --format JSON"), 0, r#""passed": true"#);
}

#[test]
fn a_name_for_several_sizes_bounds_a_budget() {
    let project = project();
    for (stack, status, words) in [("100K", 0, "ok:"), ("300K", 2, "of 40 GiB to 80 GiB"), ("400K", 1, "of 80 GiB")] {
        project.says(&format!("budget --gpu a100 --stack {stack}"), status, words);
    }
}

#[test]
fn a_table_keeps_the_caveats_of_its_kernels() {
    let unbounded = "ptxas warning : Stack size for entry function 'b' cannot be statically determined\n";
    let project = project();
    project.write("k.log", log(&[("a", 32)]) + &record("b", [32, 64, 0, 0]) + unbounded);
    project.says("explain k.log --block 32", 0, "for b, indirect calls or recursion");
    project.says("explain k.log --block 32", 0, "for a, not checked: grid");
    project.says("check k.log --limit stack=64", 2, "the whole stack of b");
    project.says("check k.log --limit stack=63", 1, "above a limit");
}

#[test]
fn commas_in_a_grid_are_not_misread_in_silence() {
    let project = project();
    project.says("explain k.log --grid 1,500", 2, "write 1500 for one number, 1x500");
    project.says("explain k.log --grid 128,128", 0, "read as 128x128");
}

#[test]
fn help_is_a_command_that_runs() {
    let project = project();
    project.write("it's.cubin", CUBIN);
    project.says(
        "explain it's.cubin --kernel table --gpu h100 --regs 90 --block 1024",
        1,
        r#"inspect "it's.cubin" --gpu h100`"#,
    );
    project.says("explain k.log --regs 90 --block 1024", 1, "`launchfit inspect FILE` on its PTX or binary");
}

#[test]
fn losing_the_ptx_drops_every_newer_architecture() {
    let project = project();
    let list = |ptx_arch: Option<&str>| {
        let kernel = json!({ "name": "a", "symbol": "a", "arch": "sm_80", "registers": 8, "code": "cubin", "ptx_arch": ptx_arch });
        json!({ "schema": 1, "kernels": [kernel] }).to_string()
    };
    project.write("k.log", list(Some("sm_80"))).says(&format!("{CHECK} --update"), 0, "wrote");
    project.write("k.log", list(Some("sm_90"))).says(CHECK, 0, "ok:");
    for ptx_arch in [None, Some("sm_90a")] {
        project.write("k.log", list(ptx_arch)).says(CHECK, 1, "1 kernel lost the PTX");
        project.says(&format!("{CHECK} --format sarif"), 1, "dropped_ptx");
        project.says("diff base.json k.log", 0, "No longer with PTX");
    }
    project.says(&format!("{CHECK} --gpu a100"), 0, "ok:");
    project.says(&format!("{CHECK} --update"), 0, "No longer with PTX");
    project.says(CHECK, 0, "ok:");
}

#[test]
fn a_runs_report_is_explained_by_the_launches_that_failed() {
    let project = project();
    project.write("run.json", include_str!("data/released-report.json"));
    project.says("explain run.json", 1, "out of registers");
    project.says("explain run.json --block 256", 0, "can launch 256 threads");
}
