//! What is said about launches.

use std::fs;

use serde_json::{Value, json};

use crate::rig::{Ran, Rig, launchfit};

const TOO_MANY_REGISTERS: [&str; 3] = [
    "error: blur(float*) cannot launch 672 threads per block on ",
    "out of registers",
    "help: launch at most 640 threads per block",
];

fn report(rig: &Rig, name: &str) -> Value {
    serde_json::from_slice(&fs::read(rig.path(name)).unwrap()).unwrap()
}

/// The rows of the summary, each with single spaces and without the kernel and the architecture.
fn rows(ran: &Ran) -> Vec<String> {
    let rows = ran.stderr.lines().filter(|line| line.starts_with("blur(float*)"));
    rows.map(|row| row.split_whitespace().skip(2).collect::<Vec<_>>().join(" ")).collect()
}

pub fn explains_a_failure_before_the_program_goes_on(rig: &Rig) {
    let ran = rig.watch("", "load=r96 grid=80 block=640 plain say=BEFORE block=672 plain say=AFTER");
    ran.prints("0\n701\n").says(&TOO_MANY_REGISTERS).says(&["BEFORE", "error: ", "grid 80, block 672", "AFTER"]);
}

pub fn sees_every_launch_call(rig: &Rig) {
    let script = "load=r96 block=672 plain plain_ptsz extended extended_ptsz";
    let ran = rig.watch("", script);
    ran.prints(&"701\n".repeat(4)).says(&TOO_MANY_REGISTERS).says(&["failed 4 times"]);
    let script = "load=light block=256 grid=100000 together together_ptsz cooperative=1 extended";
    rig.watch("", script).prints(&"720\n".repeat(3)).says(&["TOO_LARGE (720)", ", cooperative", "failed 3 times"]);
}

pub fn says_nothing_of_launches_that_succeed(rig: &Rig) {
    let ran = rig.watch("", "load=r96 block=640 plain extended together node graph");
    assert_eq!(ran.prints(&"0\n".repeat(5)).stderr, "");
}

pub fn counts_repeats_across_threads_and_processes(rig: &Rig) {
    let one = "./driver_api load=r96 block=672 threads=8 repeat=250 plain grid=2 plain";
    let ran = Ran::of(&mut rig.shell(&format!("{one} & {one}; wait")));
    assert_eq!(ran.says(&["with block 672 failed 8,000 times"]).errors(), 1);
}

pub fn names_each_cause(rig: &Rig) {
    let script = "load=light shared=60000 plain opt_in=60000 plain shared=60001 plain shared=0 buffer=16 plain buffer=0 \
                  grid=0 plain grid=3 cluster=2 extended load=bounded grid=1 block=1024 plain";
    let ran = rig.watch("--report causes.json", script);
    assert_eq!(ran.errors(), 6, "{}", ran.stderr);
    assert!(!ran.stderr.contains("warning"), "{}", ran.stderr);
    let shapes = &report(rig, "causes.json")["kernels"][0]["shapes"];
    let causes: Vec<_> = shapes.as_array().unwrap().iter().map(|shape| &shape["violations"][0]["resource"]).collect();
    let expected =
        json!(["shared_memory", null, "shared_memory", "parameters", "grid_dimension", "cluster", "launch_bound"]);
    assert_eq!(json!(causes), expected);
}

pub fn names_the_heap_and_the_stack_reservation(rig: &Rig) {
    let violation = |script, results| {
        rig.watch("--report memory.json", script).prints(results);
        report(rig, "memory.json")["kernels"][0]["shapes"][0]["violations"][0].take()
    };
    let heap = violation("heap=2147483648 load=malloc leave_free=134217728 plain load=light plain", "701\n0\n");
    assert_eq!((&heap["resource"], &heap["needed"]), (&json!("heap"), &json!(1u64 << 31)));
    let stacks = violation("load=stack leave_free=134217728 plain", "2\n");
    assert_eq!(stacks["resource"], "stack_reservation");
    // The failure frees the old stacks, and they must not count as having been free.
    assert!(stacks["limit"].as_u64().unwrap().abs_diff(128 << 20) < 16 << 20, "{stacks}");
}

pub fn leaves_a_capture_intact(rig: &Rig) {
    let ran = rig.watch("--summary", "load=r96 begin_capture block=640 plain plain end_capture graph");
    ran.prints("0\n0\n0\n").says(&["launches seen by launchfit: 2"]);
}

pub fn finds_the_node_that_keeps_a_graph_from_instantiating(rig: &Rig) {
    for script in [
        "load=r96 begin_capture block=640 plain block=672 plain end_capture graph",
        "load=r96 block=640 node block=672 node graph",
    ] {
        let ran = rig.watch("", script);
        ran.prints("0\n0\n701\n").says(&TOO_MANY_REGISTERS);
        assert_eq!(ran.says(&["in a graph"]).errors(), 1);
    }
}

pub fn sees_what_an_old_runtime_refuses_itself(rig: &Rig) {
    let ran = rig.watch("", "load=r96 block=2048 runtime block=672 runtime block=0 runtime block=32 runtime");
    ran.prints("9\n701\n9\n0\n").says(&["blur(float*) cannot launch 2,048", "with cudaErrorInvalidConfiguration (9)"]);
    assert_eq!(ran.errors(), 3, "{}", ran.stderr);
}

pub fn summarises_and_reports(rig: &Rig) {
    let script = "name=_Z4blurPf load=r60 repeat=100 block=1024 plain grid=2 plain load=r96 repeat=1 block=672 plain \
                  block=128 plain";
    let ran = rig.watch("--summary --report all.json", script);
    let rows = rows(ran.says(&["launches seen by launchfit: 202"]));
    assert!(rows[0].starts_with("1 96 128 0 ") && rows[0].ends_with("% registers"), "{rows:?}");
    assert_eq!(rows[1], "1 96 672 0 failed: CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES");
    assert!(rows[2].starts_with("200 60 1024 0 ") && rows[2].ends_with(" 5 registers from refusal"), "{rows:?}");

    let report = report(rig, "all.json");
    assert_eq!((&report["schema"], report["kernels"].as_array().unwrap().len()), (&json!(1), 1));
    let entry = &report["kernels"][0];
    assert_eq!((&entry["launch_count"], &entry["failure_count"]), (&json!(202), &json!(1)));
    assert_eq!(entry["shapes"][0]["observed"], "CUDA_SUCCESS");
    let kernel: launchfit::Kernel = serde_json::from_value(entry.clone()).unwrap();
    assert_eq!((kernel.name.as_str(), kernel.registers, kernel.parameter_bytes), ("blur(float*)", Some(96), Some(8)));
}

pub fn diff_reads_the_report(rig: &Rig) {
    rig.watch("--report old.json", "load=r40 plain");
    rig.watch("--report new.json", "load=r96 plain");
    let diff = Ran::of(rig.command(launchfit()).args(["diff", "old.json", "new.json"]));
    for text in ["blur(float*)", "40", "96"] {
        assert!(diff.stdout.contains(text), "{diff:?}");
    }
}

pub fn tells_a_new_kernel_from_an_unloaded_one(rig: &Rig) {
    let rows = rows(&rig.watch("--summary", "load=r40 plain unload load=r96 plain"));
    assert!(rows[0].starts_with("1 40 ") && rows[1].starts_with("1 96 "), "{rows:?}");
}

pub fn keeps_counts_through_a_crash(rig: &Rig) {
    let ran = rig.watch("--summary", "load=light repeat=7 plain abort");
    assert_eq!(ran.says(&["launches seen by launchfit: 7"]).status.code(), None);
}

pub fn says_when_an_earlier_kernel_is_at_fault(rig: &Rig) {
    let ran = rig.watch("", "load=r40 pointer=16 plain sync plain");
    ran.says(&["returned CUDA_ERROR_ILLEGAL_ADDRESS (700)", "an earlier kernel has faulted"]);
}

pub fn judges_each_device_by_its_own_limits(rig: &Rig) {
    let ran = rig.watch("", "load=light shared=80000 plain device=1 plain");
    ran.says(&["on NVIDIA H100 80GB HBM3", "80,000", "on Tesla T4", "65,536"]);
}

pub fn keeps_errno_and_escapes_names(rig: &Rig) {
    let ran = rig.watch("--summary", "name=a\u{1b}[2Jb load=r96 block=672 errno");
    assert!(!ran.prints("errno 42\n").says(&["[2Jb cannot launch"]).stderr.contains('\u{1b}'));
}

pub fn reports_a_null_kernel(rig: &Rig) {
    rig.watch("--summary", "plain").says(&["the launch of a kernel returned CUDA_ERROR_INVALID_HANDLE (400)"]);
}

pub fn the_manual_shows_real_output(rig: &Rig) {
    let manual = include_str!("../../../../docs/diagnose.md");
    let script = "load=r96 grid=80 block=672 repeat=3 plain block=640 repeat=1000 plain block=128 plain";
    let ran = rig.watch("--summary", script);
    assert!(manual.contains(ran.stderr.trim_start()), "docs/diagnose.md should show:\n{}", ran.stderr);
}

pub fn finds_a_node_in_the_body_of_a_conditional(rig: &Rig) {
    rig.watch("", "load=r96 conditional block=672 node graph").prints("0\n701\n").says(&TOO_MANY_REGISTERS);
}

pub fn tells_apart_the_kernels_that_a_runtime_refuses(rig: &Rig) {
    let ran = rig.watch("", "block=2048 name=first load=r40 runtime name=second load=r40 runtime");
    ran.says(&["first cannot launch", "second cannot launch"]);
}

pub fn judges_a_launch_in_the_context_of_its_stream(rig: &Rig) {
    rig.watch("", "device=1 load=light context=0 shared=80000 plain").says(&["on Tesla T4"]);
}

pub fn a_launch_can_override_the_shared_memory_mode(rig: &Rig) {
    let ran = rig.watch("", "load=light shared=300000 shared_mode=2 extended");
    ran.says(&["300,000 of 232,448"]);
}

pub fn replays_launches_on_other_gpus(rig: &Rig) {
    let script = "load=light opt_in=120000 shared=120000 plain";
    let ran = Ran::of(&mut rig.run(&format!("--gpus h100 -- ./driver_api {script}")));
    assert_eq!(ran.says(&["unknown: nothing was audited"]).status.code(), Some(2));

    // The program now holds its kernel, as one from nvcc does.
    let ptx = "//\n// Generated by NVIDIA NVVM Compiler\n//\n.version 8.0\n.target sm_75\n.address_size 64\n\
               .visible .entry _Z4blurPf(.param .u64 data)\n{\nret;\n}\n\0";
    fs::write(rig.path("blur.ptx"), ptx).unwrap();
    Ran::of(rig.command("sh").args(["-c", "cat driver_api blur.ptx >whole && chmod +x whole"]));
    let ran = Ran::of(&mut rig.run(&format!("--gpus h100,rtx4090 -- ./whole {script}")));
    ran.says(&["1 would refuse a launch", "on RTX 4090: out of shared memory"]);
    assert_eq!(ran.status.code(), Some(1));
    let ran = Ran::of(&mut rig.run(&format!("--gpus all --exclude blur -- ./whole {script}")));
    assert_eq!(ran.says(&["--exclude leaves no kernel"]).status.code(), Some(2));
}

pub fn reports_the_largest_cooperative_grid(rig: &Rig) {
    rig.watch("--report grids.json", "load=light block=256 grid=2 together grid=90 together grid=5 together");
    let shapes = &report(rig, "grids.json")["kernels"][0]["shapes"];
    assert_eq!((&shapes[0]["launch"]["grid"], &shapes[0]["count"]), (&json!([90, 1, 1]), &json!(3)));
}
