//! Rust, compiled code, and what goes wrong.

use std::path::Path;

use launchfit::tools::Toolkit;
use libtest_mimic::Failed;
use serde_json::{Value, json};

use crate::cuda::add_filter;
use crate::project::{Project, figures, option};

pub fn compiled_code_gets_less_and_no_patch(project: &Project) -> Result<(), Failed> {
    add_filter(project)?;
    project.run("nvcc -arch=sm_90 -ptx -I 'my include' -DTAPS=80 src/filter.cu", 0)?;
    project.run("ptxas -arch=sm_90 filter.ptx -o filter.cubin", 0)?;
    let kernel = project.fit("filter.ptx --kernel 'filter<80>'", 0)?.remove(0);
    assert!(kernel["options"].as_array().ok_or("no options")?.iter().all(|option| option["patch"].is_null()));
    let (_, log) = project.run("ptxas -v -arch=sm_90 -maxrregcount=64 filter.ptx -o /dev/null", 0)?;
    let capped = launchfit::select(launchfit::read::log(&log)?.kernels, "filter<80>")?;
    assert_eq!(figures(option(&kernel, "register_cap")), figures(&json!(capped[0])));

    let kernel = project.fit("filter.cubin --kernel 'filter<80>'", 1)?.remove(0);
    let kinds: Vec<_> = kernel["options"].as_array().into_iter().flatten().map(|option| &option["kind"]).collect();
    assert_eq!(json!([kernel["outcome"], kinds]), json!(["refused", ["smaller_block"]]));
    Ok(())
}

pub fn what_needs_no_search_is_explained(project: &Project) -> Result<(), Failed> {
    let header = ".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry k(.param .u64 p) {\n";
    let tile = ".shared .u32 t[20000]; .reg .u32 r; ld.volatile.shared.u32 r, [t]; st.volatile.shared.u32 [t+4], r;";
    project.write("tile.ptx", &format!("{header}{tile} ret; }}\n"))?;
    let (report, _) = project.run("launchfit fit tile.ptx --block 64 --gpu h100", 1)?;
    assert!(report.contains("80,000 of 49,152 bytes"), "{report}");

    let loads: String = (0..300).map(|n| format!("ld.volatile.global.u32 r{n}, [a];\n")).collect();
    let stores: String = (0..300).map(|n| format!("st.volatile.global.u32 [a], r{n};\n")).collect();
    let body = format!(".reg .u32 r<300>; .reg .u64 a; ld.param.u64 a, [p];\n{loads}{stores}");
    project.write("full.ptx", &format!("{header}{body} ret; }}\n"))?;
    let (report, _) = project.run("launchfit fit full.ptx --block 64 --gpu h100", 0)?;
    assert!(report.contains("it spills") && !report.contains("limit"), "{report}");
    assert!(report.lines().all(|line| line.len() <= 100), "{report}");
    project.write("capped.ptx", &project.text("full.ptx")?.replace("p) {", "p) .maxnreg 64 {"))?;
    let (report, _) = project.run("launchfit fit capped.ptx --block 64 --gpu h100", 0)?;
    assert!(report.contains("build it optimised and with no limit"), "{report}");
    Ok(())
}

pub fn a_rust_crate_keeps_its_checks_by_default(project: &Project) -> Result<(), Failed> {
    let device = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("device");
    let manifest =
        format!("package = {{ name = 'k', edition = '2024' }}\ndependencies.launchfit-device.path = {device:?}");
    project.write("kernels/Cargo.toml", &manifest)?;
    project.write("kernels/src/lib.rs", include_str!("data/lib.rs"))?;
    let before = project.snapshot();

    let kernel = project.fit("kernels --apply", 0)?.remove(0);
    let (first, unchecked) = (&kernel["options"][0], option(&kernel, "bounds_check"));
    assert_eq!(json!([first["default"], first["keeps_results"], first["spill_store_bytes"]]), json!([true, true, 0]));
    assert_eq!(json!([unchecked["default"], unchecked["effects"]]), json!([false, ["drops_check"]]));
    assert_eq!(before.len(), project.snapshot().len());
    let applied = project.fit("kernels/src/lib.rs", 0)?.remove(0);
    assert_eq!((figures(&applied), &applied["launches"]), (figures(first), &json!(true)));

    // `inspect` measures the same checks in the PTX.
    project.write("kernels/src/lib.rs", include_str!("data/lib.rs"))?;
    let builder = launchfit_build::PtxBuilder::new(project.path("kernels")).line_info(true).name("fit-test");
    let ptx = builder.out_dir(env!("CARGO_TARGET_TMPDIR")).build()?;
    let (report, _) = project.run(&format!("launchfit inspect {ptx:?} --gpu h100"), 0)?;
    assert!(report.contains("warning: bounds checking costs") && report.contains("src/lib.rs:9"), "{report}");
    Ok(())
}

pub fn a_macros_kernel_in_two_crates(project: &Project) -> Result<(), Failed> {
    let device = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("device");
    let package = |name| format!("[package]\nname = '{name}'\nedition = '2024'\n");
    let dependencies = format!("[dependencies]\nlaunchfit-device.path = {device:?}\ntaps.path = '../taps'\n");
    project.write("gpu/Cargo.toml", &(package("gpu") + &dependencies))?;
    project.write("gpu/src/lib.rs", include_str!("data/by_macro.rs"))?;
    project.write("taps/Cargo.toml", &package("taps"))?;
    project.write("taps/src/lib.rs", include_str!("data/taps.rs"))?;

    let kernel = project.fit("gpu --kernel filter", 0)?.remove(0);
    let rolled = option(&kernel, "unroll");
    assert_eq!(json!([rolled["changes"][0]["file"], rolled["spill_store_bytes"]]), json!(["taps/src/lib.rs", 0]));
    assert_eq!(option(&kernel, "launch_bounds")["changes"][0]["file"], "gpu/src/lib.rs");
    let (report, _) = project.run("launchfit fit gpu --kernel reverse --block 1024 --gpu h100 --time-budget 900", 0)?;
    assert!(report.contains("from gpu/src/lib.rs:"), "{report}");
    // Nothing of a trial, or of another project with the same names, is left for the next search to take as the user's.
    project.write("other/gpu/Cargo.toml", &project.text("gpu/Cargo.toml")?)?;
    project.write(
        "other/gpu/src/lib.rs",
        &include_str!("data/by_macro.rs").replace("taps::taps(weights, &x[i])", "0.0"),
    )?;
    project.write("other/taps/Cargo.toml", &package("taps"))?;
    project.write("other/taps/src/lib.rs", "#![no_std]")?;
    assert_eq!(project.fit("other/gpu --kernel filter", 0)?[0]["launches"], true);
    let (report, _) = project.run("launchfit fit gpu --kernel filter --block 32 --gpu h100", 0)?;
    assert!(report.contains(&format!("with {} registers", kernel["registers"])), "{report}");

    project.write("option.patch", rolled["patch"].as_str().ok_or("no patch")?)?;
    project.run("git apply option.patch", 0)?;
    assert_eq!(figures(&project.fit("gpu --kernel filter", 0)?[0]), figures(rolled));
    Ok(())
}

pub fn a_search_that_is_cut_short_is_unknown(project: &Project) -> Result<(), Failed> {
    add_filter(project)?;
    // An nvcc that hangs from its second run on.
    let nvcc = crate::needs::program("nvcc").map_err(|_| "no nvcc")?;
    let flag = project.path("ran");
    project.write("script", &format!("#!/bin/sh\nmkdir {flag:?} || sleep 600\nexec {nvcc:?} \"$@\"\n"))?;
    project.run("install script nvcc", 0)?;
    let line = "launchfit fit src/filter.cu --block 1024 --gpu h100 --time-budget 1 --format json -- -I 'my include' -DTAPS=80";
    let output = project.command(line).env(Toolkit::OVERRIDE, project.path("")).output()?;
    let document: Value = serde_json::from_slice(&output.stdout)?;
    assert_eq!((output.status.code(), &document["outcome"]), (Some(2), &json!("unknown")));
    Ok(())
}

pub fn bad_input_names_its_cause(project: &Project) -> Result<(), Failed> {
    for (file, text) in
        [("k.cu", ""), ("notes.txt", "words"), ("host/Cargo.toml", "[package]"), ("compile_commands.json", "[")]
    {
        project.write(file, text)?;
    }
    for (arguments, cause) in [
        ("absent.cu --block 64", "absent.cu: No such file"),
        ("k.cu", "--block <X[,Y[,Z]]>|--regs <N>"),
        ("k.cu --block 32x33", "from 1 to 1024 threads"),
        ("k.cu --block 64", "compile_commands.json: EOF"),
        ("k.cu --block 64 --gpu h100 -- -O3", "nvcc was not found"),
        ("k.cu --block 64 --gpu t4 -- -arch=sm_80", "no code that runs on T4"),
        ("k.cu --block 64 -- -I", "-I needs a value"),
        ("k.cu --block 64 --ladder host", "host is in the way"),
        ("notes.txt --block 64", "nothing to compile"),
        ("notes.txt --block 64 -- -O3", "nvcc's arguments are for CUDA C++"),
        ("host --block 64", "not a kernel crate"),
    ] {
        let output = project.command(&format!("launchfit fit {arguments}")).env(Toolkit::OVERRIDE, "").output()?;
        let message = String::from_utf8(output.stderr)?;
        assert!(output.status.code() == Some(2) && message.contains(cause), "{arguments}: {message}");
    }
    Ok(())
}
