//! `launchfit audit`.

use serde_json::{Value, json};

use crate::project::{Project, column, log};

pub const FATBIN: &[u8] = include_bytes!("../read/data/zstd.fatbin");

fn cubin(name: &str, arch: &str, registers: u32) -> Value {
    json!({ "name": name, "symbol": name, "arch": arch, "registers": registers, "static_shared_bytes": 0, "code": "cubin" })
}

fn with(mut object: Value, key: &str, value: Value) -> Value {
    object[key] = value;
    object
}

/// A project with these kernels in `lib.json`, and in `run.json` these launches on an H100.
fn project(kernels: &[Value], launches: &[(&str, Value)]) -> Project {
    let shape = |(name, changes): &(&str, Value)| {
        let mut launch = serde_json::to_value(launchfit::Launch::new(1024).with_grid(7)).unwrap();
        launch.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        json!({ "shapes": [with(with(cubin(name, "sm_90", 56), "launch", launch), "gpu", json!({ "sms": 132 }))] })
    };
    let project = Project::new(&log(&[("a", 8)]));
    project.write("lib.json", json!({ "schema": 1, "kernels": kernels }).to_string());
    project
        .write("run.json", json!({ "schema": 1, "kernels": Vec::from_iter(launches.iter().map(shape)) }).to_string());
    project
}

const REPLAY: &str = "audit lib.json --launches run.json --gpus h100,rtx5090";

#[test]
fn each_gpu_loads_a_cubin_ptx_some_or_nothing() {
    let project = project(&[cubin("a", "sm_80", 8), cubin("a", "sm_90", 8), cubin("b", "sm_90a", 8)], &[]);
    // One of its kernels is only for sm_90a.
    let audit = project.write("k.fatbin", FATBIN).json("audit k.fatbin --gpus t4,rtx3090,h100,rtx5090");
    assert_eq!(column(&audit["gpus"], "code"), ["none", "partial", "cubin", "partial"]);
    assert_eq!(column(&audit["gpus"], "arch"), ["sm_75", "sm_86", "sm_90", "sm_120"]);
    let audit = project.json("audit k.fatbin --gpus t4,rtx3090,h100,rtx5090 --exclude clustered");
    assert_eq!(column(&audit["gpus"], "code"), ["none", "cubin", "cubin", "ptx"]);
    project.says("audit k.fatbin", 1, "1 would find no code");
    assert_eq!(column(&project.json("audit lib.json --gpus a100,h100")["gpus"], "code"), ["partial", "cubin"]);
    project.says("audit lib.json --gpus a100", 0, "would lack some kernels");
    project.says("audit lib.json --gpus a100 --block 256", 1, "NO_BINARY_FOR_GPU");
    project.says("audit lib.json --gpus a100 --block a=256", 0, "would lack some kernels");
    project.says("audit lib.json --gpus a100 --block b=256", 1, "NO_BINARY_FOR_GPU");
}

#[test]
fn what_cannot_be_known_is_not_passed() {
    let project = project(&[cubin("a", "sm_90", 8)], &[("other", json!({}))]);
    project.write("k.fatbin", FATBIN).says(
        "audit k.fatbin --gpus rtx5090 --block 1024 --exclude bounded --exclude clustered",
        2,
        "are not known",
    );
    project.says("audit k.log --gpus rtx5090", 2, "give the binary");
    project.says("audit lib.json --gpus h100 --launches run.json", 2, "none of the recorded launches");
    project.says("audit lib.json --gpus h100 --launches run.json", 2, "not checked for registers: 1 more launch,");
    project.says("audit lib.json --launches lib.json", 2, "not a report of `launchfit run`");
}

#[test]
fn a_report_that_lacks_launches_is_not_passed() {
    let project = project(&[cubin("a", "sm_90", 8)], &[("a", json!({}))]);
    let line = "audit lib.json --gpus h100 --launches run.json";
    project.says(line, 0, "ok: ");
    let report = serde_json::from_slice(&std::fs::read(project.0.path().join("run.json")).unwrap()).unwrap();
    project.write("run.json", with(report, "unknown", json!(["too many"])).to_string());
    project.says(line, 2, "unknown: run.json: too many");
}

#[test]
fn a_replay_finds_the_gpu_with_more_registers() {
    let kernels = [cubin("pool", "sm_90", 60), cubin("pool", "sm_120", 68)];
    let project = project(&kernels, &[("pool", json!({}))]);
    project.says(REPLAY, 1, "pool cannot launch 1,024 threads per block on RTX 5090: out of registers");
    project.says(REPLAY, 1, "assumes that the host picks the same shape");
    let gpus = &project.json(REPLAY)["gpus"];
    assert_eq!((&gpus[0]["refusals"], &gpus[1]["refusals"][0]["max_block"]), (&json!([]), &json!(896)));
    assert_eq!(column(&gpus[0]["warnings"], "registers_from_refusal"), [5]);
    assert_eq!(gpus[1]["warnings"], json!([]), "the refusal says it all");
    project.says(&format!("{REPLAY} --block pool=256 --exclude po*"), 2, "leaves no kernel");
}

#[test]
fn shared_memory_clusters_and_cooperative_grids_count() {
    let kernels = [cubin("k", "sm_90", 32), cubin("k", "sm_89", 32)];
    for (launch, resource) in [
        (json!({ "dynamic_shared_bytes": 120_000, "shared_opt_in": { "bytes": 232_448 } }), "shared_memory"),
        (json!({ "cluster": [7, 1, 1] }), "cluster"),
        (json!({ "cooperative": true, "grid": [200, 1, 1] }), "cooperative"),
    ] {
        let audit = project(&kernels, &[("k", launch)]).json("audit lib.json --launches run.json --gpus h100,rtx4090");
        assert_eq!(column(&audit["gpus"], "outcome"), ["fits", "refused"]);
        assert_eq!(audit["gpus"][1]["refusals"][0]["violations"][0]["resource"], resource);
    }
}

#[test]
fn a_launch_that_the_host_chooses_is_only_a_warning() {
    let bound = |kernel, threads: u32| with(kernel, "launch_bound", threads.into());
    let large = json!({ "dynamic_shared_bytes": 200_000, "shared_opt_in": "as_needed" });
    let kernels = [
        bound(cubin("cub", "sm_90", 32), 1024),
        bound(cubin("cub", "sm_120", 32), 256),
        with(cubin("hopper", "sm_90", 32), "ptx_arch", "sm_90".into()),
        cubin("stub", "sm_90", 64),
        cubin("stub", "sm_120", 4),
        cubin("sync", "sm_90", 32),
        cubin("sync", "sm_120", 32),
    ];
    let together = json!({ "cooperative": true, "grid": [264, 1, 1] });
    let launches =
        [("cub", json!({})), ("hopper", large.clone()), ("stub", large.clone()), ("sync", together), ("jit", large)];
    let project = project(&kernels, &launches);
    project.says(REPLAY, 0, "the host probably chooses otherwise");
    let mut signs = column(&project.json(REPLAY)["gpus"][1]["warnings"], "sign");
    signs.sort_by_key(Value::to_string);
    assert_eq!(signs, ["bound_differs", "grid_follows_sms", "not_built", "not_in_input", "stub"]);
}

#[test]
fn a_report_of_the_first_release_is_replayed() {
    let blur = |arch, registers| with(cubin("blur(float*)", arch, registers), "symbol", "_Z4blurPf".into());
    let project = project(&[blur("sm_90", 64), blur("sm_120", 104)], &[]);
    let audit = project.write("run.json", include_str!("data/released-report.json")).json(REPLAY);
    assert_eq!(column(&audit["gpus"], "outcome"), ["fits", "refused"]);
    assert_eq!(audit["launch_count"], 2);
}

#[test]
fn a_triton_cache_has_each_kernel_once_and_is_compiled_again() {
    let project = project(&[], &[]);
    for hash in ["A", "B"] {
        let stem = format!("cache/{}/k", hash.repeat(52));
        project.write(&format!("{stem}.cubin"), include_bytes!("../read/data/dynamic.cubin"));
        project.write(&format!("{stem}.ptx"), include_bytes!("../read/data/kernels.ptx"));
        project.write(&format!("{stem}.json"), r#"{"shared": 131072, "num_warps": 4}"#);
    }
    let alone = project.json(&format!("list cache/{}/k.cubin", "A".repeat(52)));
    assert_eq!(column(&project.json("list cache")["kernels"], "name"), column(&alone["kernels"], "name"));
    let audit = project.json("audit cache --gpus a100,h100,t4");
    assert_eq!(column(&audit["gpus"], "outcome"), ["fits", "fits", "refused"]);
    assert_eq!(audit["gpus"][2]["refusals"][0]["violations"][0]["limit"], 65_536);
}

#[test]
fn sarif_has_the_findings_and_the_gaps() {
    let project = project(&[cubin("a{0}", "sm_90", 96)], &[]);
    let sarif = |line: &str| serde_json::from_str::<Value>(&project.run(&format!("{line} --format sarif")).1).unwrap();
    let run = &sarif("audit lib.json --gpus t4,h100 --block 1024")["runs"][0];
    assert_eq!(column(&run["results"], "ruleId"), ["no_code", "refused_launch"]);
    assert!(run["results"][1]["message"]["text"].as_str().unwrap().starts_with("a{{0}} cannot launch"));
    let run = &sarif("audit lib.json --gpus h100,h200 --block 640")["runs"][0];
    assert_eq!(column(&run["results"], "ruleId"), ["near_refusal"], "one finding for both GPUs");
    assert_eq!(sarif("audit k.log --gpus b200")["runs"][0]["invocations"][0]["executionSuccessful"], false);
    assert_eq!(column(&sarif("check lib.json --limit regs=64")["runs"][0]["results"], "ruleId"), ["over_limit"]);
}

#[test]
fn launches_from_outside_the_input_keep_the_headline_from_ok() {
    let project = project(&[cubin("a", "sm_90", 8)], &[("a", json!({})), ("jit", json!({}))]);
    for format in ["text", "markdown"] {
        let (status, text) = project.run(&format!("audit lib.json --gpus h100 --launches run.json --format {format}"));
        let headline = text.lines().next().unwrap();
        assert!(status == 0 && headline.contains("warning:") && headline.contains("were not checked"), "{text}");
    }
}

#[test]
fn a_declared_block_does_not_vouch_for_what_was_not_read() {
    let project = project(&[], &[]);
    project.write("k.ptx", ".version 8.0\n.target sm_80\n.entry a() { ret; }");
    project.says("audit k.ptx --gpus a100 --block 32", 2, "are not known");
    project.write("k.cubin", include_bytes!("../read/data/dynamic.cubin"));
    project.says("audit k.cubin --gpus a100 --block 32", 0, "without dynamic shared memory");
}

#[test]
fn tritons_clusters_count() {
    let project = project(&[], &[]);
    project.write("k.cubin", include_bytes!("../read/data/dynamic.cubin"));
    project.write("k.json", r#"{"shared": 0, "num_warps": 4, "num_ctas": 2}"#);
    assert_eq!(column(&project.json("audit k.cubin --gpus a100,h100")["gpus"], "outcome"), ["refused", "fits"]);
    for line in ["explain k.cubin --gpu a100", "check k.cubin --limit regs=64 --gpu a100"] {
        project.says(line, 1, "cluster");
    }
}

#[test]
fn a_smaller_block_is_one_note_until_a_launch_settles_it() {
    let project = project(&[cubin("pool", "sm_90", 60), cubin("pool", "sm_120", 68)], &[]);
    let line = "audit lib.json --gpus h100,rtx5090";
    project.says(line, 0, "down to 896 threads for pool on RTX 5090");
    project.says(&format!("{line} --full"), 0, "68 registers: 896 threads, not 1,024");
    assert_eq!(column(&project.json(line)["gpus"][1]["warnings"], "max_block_elsewhere"), [1024]);
    assert_eq!(project.json(&format!("{line} --block pool=128"))["gpus"][1]["warnings"], json!([]));
}

#[test]
fn a_file_without_code_fails_unless_it_is_named_for_another_gpu() {
    let project = project(&[], &[]);
    let hopper = include_bytes!("../read/data/13.0.cubin");
    project.write("out/all.fatbin", FATBIN).write("out/solver", hopper);
    project.says("audit out --gpus a100", 1, "solver has no code for A100");
    project.says("audit out --gpus a100", 1, "`--exclude=solver`");
    project.says("audit out --gpus a100 --format sarif", 1, "would find no code in solver");
    project.says("audit out --gpus a100 --exclude=solver", 0, "would lack some kernels");
    assert_eq!(project.json("audit out --gpus a100")["gpus"][0]["missing_kernels"], json!(["clustered"]));
    project.says("audit out --gpus a100 --full", 1, "clustered  A100");

    let ampere = include_bytes!("../read/data/dynamic.cubin");
    for (folder, name, status) in [("a", "k_sm90.cubin", 0), ("b", "sm_90/k.cubin", 0), ("c", "k-cuda90.cubin", 1)] {
        project.write(&format!("{folder}/all.fatbin"), FATBIN).write(&format!("{folder}/{name}"), hopper);
        for command in ["audit", "explain"] {
            project.says(&format!("{command} {folder} --gpu a100 --exclude clustered"), status, "");
        }
    }
    // No other file has this one's kernel.
    project.write("a/other_sm80.cubin", ampere).says("audit a --gpus h100", 1, "other_sm80.cubin has no code");
}

#[test]
fn a_launch_that_failed_in_the_run_is_never_passed() {
    let project = project(&[cubin("a", "sm_90", 56)], &[("a", json!({}))]);
    let mut report: Value = serde_json::from_slice(&std::fs::read(project.0.path().join("run.json")).unwrap()).unwrap();
    report["kernels"][0]["shapes"][0]["observed"] = "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES".into();
    let kernel = cubin("a", "sm_90", 56);
    report["kernels"][0].as_object_mut().unwrap().extend(kernel.as_object().unwrap().clone());
    project.write("run.json", report.to_string());
    project.says("audit lib.json --gpus h100 --launches run.json", 2, "which its shape does not explain");
    project.says("explain run.json", 2, "which its figures do not explain");
}
