//! What a ladder of one's own gets with no GPU.

use launchfit::ladder::report::HANGS;
use launchfit::tools::Toolkit;
use libtest_mimic::{Failed, Trial};
use serde_json::json;

use crate::command::{assert_has, printed};
use crate::needs::{self, Missing};
use crate::support::{Folder, column};

const REFUSED: &str = "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES";
const RUNS: &str = "CUDA_SUCCESS";

pub fn trials() -> Vec<Trial> {
    type Test = fn() -> Result<(), Failed>;
    let tests: [(&str, Test); 9] = [
        ("a_step_that_may_hang_is_told_apart", a_step_that_may_hang_is_told_apart),
        ("a_step_that_the_gpu_cannot_load_is_left_out", a_step_that_the_gpu_cannot_load_is_left_out),
        ("a_step_names_its_architecture", a_step_names_its_architecture),
        ("a_released_ladder_and_its_run_open_whole", a_released_ladder_and_its_run_open_whole),
        ("no_output_replaces_an_input", no_output_replaces_an_input),
        ("a_saved_run_has_no_path_of_its_author", a_saved_run_has_no_path_of_its_author),
        ("a_saved_run_outlives_its_sources", a_saved_run_outlives_its_sources),
        ("a_sweep_tries_each_fix", a_sweep_tries_each_fix),
        ("shapes_have_several_dimensions", shapes_have_several_dimensions),
    ];
    let has = |tools: &[&str]| tools.iter().try_for_each(|tool| needs::program(tool).map(drop));
    let tools = move || has(&["nvcc", "ptxas", "nvdisasm"]);
    // A machine that only runs the built tests has no Cargo, even where the CUDA tools are required.
    let cargo = move || has(&["cargo"]).map_err(|_| Missing::Optional("cargo is not on PATH".into()));
    let with_cargo = move || tools().and_then(|()| cargo());
    let mixed = needs::test("predicted::every_kind_of_step_is_mixed", with_cargo, |()| every_kind_of_step_is_mixed());
    tests
        .map(|(name, test)| needs::test(format!("predicted::{name}"), tools, move |()| test()))
        .into_iter()
        .chain([mixed])
        .collect()
}

fn every_kind_of_step_is_mixed() -> Result<(), Failed> {
    let folder = Folder::new();
    folder.printed("--ladder rows.toml --ptx .", 0);
    let cubin = Toolkit::from_env().assemble(&folder.read("rows.capped.ptx"), "sm_90".parse()?, None)?.cubin;
    folder.write("rows.cubin", cubin);
    folder.add_step("rows.toml", "ptx", "rows.wide.ptx", "build = { launch_bound = 1024 }\nlaunch = { block = 1024 }");
    folder.add_step("rows.toml", "cubin", "rows.cubin", "launch = { block = 1024 }");
    folder.add_rust_step();

    let story = folder.printed("--ladder rows.toml --gpu h100 --save run.json", 0);
    let parts =
        ["@@ rows.cu, with live registers @@", "capped: max_registers = 64", "pub fn normalise", "out of registers"];
    assert_has(&story, &parts);
    assert!(!story.contains("of `clear"), "only the named kernel is told");
    let case = folder.case("--from run.json", 0);
    assert_eq!((&case["name"], &case["len"]), (&json!("rows"), &json!(4096)));
    assert_eq!(column(&case, "predicted"), json!([REFUSED, RUNS, RUNS, RUNS, RUNS]));
    let registers: Vec<u32> = serde_json::from_value(column(&case, "registers"))?;
    assert!(registers[0] > 64 && registers[1..4].iter().all(|&count| count <= 64), "{registers:?}");
    assert_eq!(registers[1], registers[3]);
    Ok(())
}

fn a_saved_run_outlives_its_sources() -> Result<(), Failed> {
    let folder = Folder::new();
    let saved = folder.case("--ladder rows.toml --gpu h100 --save run.json", 0);
    assert_eq!(folder.case("--ladder rows.toml --from run.json", 0), saved);
    assert_eq!(folder.case("--from run.json", 0)["code_changed"], json!(null));

    folder.write("width.cuh", "constexpr int WIDTH = 4;");
    for arguments in ["--from run.json", "--ladder rows.toml --from run.json"] {
        let case = folder.case(arguments, 0);
        assert_eq!((&case["code_changed"], &case["steps"]), (&json!(true), &saved["steps"]));
    }
    std::fs::remove_file(folder.path().join("rows.cu"))?;
    let story = folder.printed("--ladder rows.toml --from run.json", 0);
    assert_has(&story, &["row[k] / sum", "live registers", "has changed", "could not be compared"]);
    printed(folder.suite("--from run.json --html page.html").env("LAUNCHFIT_CUDA_TOOLS", ""), 0);
    assert_has(&folder.read("page.html"), &["width.cuh", ">32<", ".entry"]);
    Ok(())
}

fn a_sweep_tries_each_fix() -> Result<(), Failed> {
    let folder = Folder::new();
    let case = folder.case("--ladder rows.toml --gpu h100 --sweep --save run.json", 0);
    let steps = case["steps"].as_array().unwrap();
    let step = |name: &str| steps.iter().find(|step| step["name"] == name).unwrap_or_else(|| panic!("no {name}"));
    assert!(steps[2..].iter().all(|step| step["swept"] == true && step["predicted"] == RUNS), "{case}");
    assert_eq!(step("sweep-cap-64")["spill_store_bytes"], step("capped")["spill_store_bytes"]);
    assert!(step("sweep-cap-32")["registers"].as_u64() <= Some(32) && step("sweep-bound-1024")["block"] == 1024);
    assert_eq!(
        [&step("sweep-block-256")["registers"], &step("sweep-block-256")["grid"]],
        [&steps[0]["registers"], &json!(16)]
    );
    assert_eq!(case["cheapest"], json!(null));
    assert_eq!(folder.case("--ladder rows.toml --from run.json", 0), case);
    assert_has(&folder.printed("--from run.json", 0), &["only a run on a GPU says which fix is cheapest"]);
    Ok(())
}

fn shapes_have_several_dimensions() -> Result<(), Failed> {
    let folder = Folder::new();
    folder.edit("twice.toml", "twice.toml", "block = 128", "block = [16, 8], grid = { threads = [100, 10] }");
    folder.add_step("twice.toml", "too-large", "twice.ptx", "launch = { block = [64, 32] }");
    folder.add_step("twice.toml", "shared", "twice.ptx", "launch = { block = 32, dynamic_shared_bytes = 65536 }");
    folder.add_step(
        "twice.toml",
        "allowed",
        "twice.ptx",
        "launch = { dynamic_shared_bytes = 65536, shared_opt_in = true }",
    );
    let case = folder.case("--ladder twice.toml --gpu h100", 0);
    assert_eq!([&case["steps"][0]["block"], &case["steps"][0]["grid"]], [128, 7 * 2]);
    let invalid = "CUDA_ERROR_INVALID_VALUE";
    assert_eq!(column(&case, "predicted"), json!([RUNS, invalid, invalid, RUNS]));
    Ok(())
}

fn a_step_that_the_gpu_cannot_load_is_left_out() -> Result<(), Failed> {
    let folder = Folder::new();
    folder.edit("twice.ptx", "hopper.ptx", "7.4\n.target sm_75", "8.0\n.target sm_90a");
    folder.edit("twice.toml", "only.toml", "twice.ptx", "hopper.ptx");
    folder.add_step("twice.toml", "hopper", "hopper.ptx", "fixed = true");
    assert_eq!(column(&folder.case("--ladder twice.toml --gpu h100", 0), "predicted"), json!([RUNS, RUNS]));
    for gpu in ["t4", "b200"] {
        let case = folder.case(&format!("--ladder twice.toml --gpu {gpu} --save run.json"), 0);
        assert_eq!(column(&case, "needs"), json!([null, "sm_90a"]));
        assert_eq!(column(&case, "predicted"), json!([RUNS, "CUDA_ERROR_NO_BINARY_FOR_GPU"]));
        assert_eq!(folder.case("--ladder twice.toml --from run.json", 0), case);
        assert_has(&folder.printed(&format!("--ladder only.toml --gpu {gpu}"), 2), &["no step can run", "sm_90a"]);
    }
    let story = folder.printed("--ladder twice.toml --from run.json", 0);
    assert_has(&story, &["needs sm_90a", "It is built for sm_90a"]);
    assert!(!story.contains(['?']) && !story.contains("error"), "{story}");
    assert_eq!(folder.printed("--ladder only.toml --architectures", 0).matches("needs sm_90a").count(), 6);

    folder.add_step("only.toml", "any", "twice.ptx", "");
    let case = folder.case("--ladder only.toml --gpu t4", 0);
    assert_eq!([&case["cause"], &case["cure"]], [&json!(null); 2]);
    assert_has(&folder.printed("--ladder only.toml --gpu t4 --sweep", 2), &["`plain`, which needs sm_90a"]);
    Ok(())
}

fn a_step_that_may_hang_is_told_apart() -> Result<(), Failed> {
    let folder = Folder::with_roles();
    let case = folder.case("--ladder roles.toml --gpu h100", 0);
    assert_eq!(column(&case, "predicted"), json!([RUNS, HANGS, HANGS]));
    assert_has(&folder.printed("--ladder roles.toml --gpu h100 --table", 0), &["168 (40, 232)", "may hang"]);
    assert_has(&folder.printed("--ladder roles.toml --gpu h100 --sweep", 2), &["can make it hang"]);
    Ok(())
}

fn a_step_names_its_architecture() -> Result<(), Failed> {
    let folder = Folder::new();
    folder.write("k.cu", "__global__ void k(int* x) { asm volatile(\"wgmma.fence.sync.aligned;\"); *x = 1; }");
    folder.write("k.toml", "len = 1\narguments = [{ output = 'i32' }]\n[[step]]\nname = 'a'\nfile = 'k.cu'\n");
    assert_has(&folder.printed("--ladder k.toml --gpu h100 --table", 2), &["not supported on .target"]);
    folder.write("k.toml", folder.read("k.toml") + "build = { arch = 'sm_90a' }");
    assert_eq!(column(&folder.case("--ladder k.toml --gpu h100", 0), "predicted"), json!([RUNS]));
    folder.edit("twice.toml", "twice.toml", "launch =", "build = { arch = 'sm_80' }\nlaunch =");
    assert_has(&folder.printed("--ladder twice.toml --gpu h100", 2), &["`build.arch` is for Rust and CUDA C++"]);
    Ok(())
}

fn no_output_replaces_an_input() -> Result<(), Failed> {
    let folder = Folder::new();
    folder.npy("x.npy", "<f4", 1000, [[0; 4]; 1000]);
    folder.edit("twice.toml", "twice.toml", r#"input = "f32""#, r#"input = "f32", file = "x.npy""#);
    folder.write("twice.plain.ptx", folder.read("twice.ptx"));
    folder.add_step("twice.toml", "again", "twice.plain.ptx", "");
    folder.printed("--ladder twice.toml --gpu h100 --table --save run.json", 0);
    let inputs =
        || ["twice.ptx", "twice.plain.ptx", "x.npy"].map(|name| std::fs::read(folder.path().join(name)).unwrap());
    let before = inputs();
    for flags in ["--gpu h100 --save x.npy", "--gpu h100 --html ./twice.ptx", "--from run.json --html x.npy", "--ptx ."]
    {
        assert_has(&folder.printed(&format!("--ladder twice.toml {flags}"), 2), &["is one of the ladder's files"]);
    }
    assert_eq!(inputs(), before);
    folder.add_step("twice.toml", "a/b", "twice.ptx", "");
    folder.add_step("twice.toml", "a_b", "twice.ptx", "");
    assert_has(&folder.printed("--ladder twice.toml --ptx out", 2), &["would both be written"]);
    Ok(())
}

fn a_saved_run_has_no_path_of_its_author() -> Result<(), Failed> {
    let (folder, other) = (Folder::new(), Folder::new());
    folder.npy("x.npy", "<f4", 1000, [[0; 4]; 1000]);
    folder.write(
        "k.cu",
        "#include <cassert>\n#include <width.cuh>\n__global__ void k(float* x) { assert(x[0] < WIDTH); }",
    );
    let step = format!("file = 'k.cu'\nbuild = {{ nvcc = ['-I{}'] }}", other.path().display());
    folder.write(
        "k.toml",
        format!("len = 1000\narguments = [{{ inout = 'f32', file = 'x.npy' }}]\n[[step]]\nname = 'a'\n{step}"),
    );
    folder.printed("--ladder k.toml --gpu h100 --table --save run.json", 0);
    let saved = folder.read("run.json");
    for path in [folder.path(), other.path()].map(|path| path.display().to_string()) {
        // PTX spells out the file that an assertion names as a list of bytes.
        let bytes = format!("{:?}", path.as_bytes());
        assert!(!saved.contains(&path) && !saved.contains(bytes.trim_matches(['[', ']'])), "{path}");
    }
    assert_eq!(folder.case("--from run.json", 0)["code_changed"], json!(null));
    assert_eq!(folder.case("--ladder k.toml --from run.json", 0)["code_changed"], json!(false));
    Ok(())
}

/// Both files are as a release wrote and read them, and never change. The run has its ladder's absolute path.
fn a_released_ladder_and_its_run_open_whole() -> Result<(), Failed> {
    let folder = Folder::new();
    let text = include_str!("data/released-run.json");
    folder.write("twice.toml", include_str!("data/released-ladder.toml"));
    folder.write("run.json", text.replace("/tmp/ladders", &folder.path().display().to_string()));
    let stored: serde_json::Value = serde_json::from_str(text)?;
    let case = folder.case("--from run.json", 0);
    assert_eq!((&case["steps"], &case["code_changed"]), (&stored["cases"][0]["steps"], &json!(null)));
    assert_eq!(folder.case("--ladder twice.toml --from run.json", 0)["code_changed"], json!(false));
    folder.edit("twice.toml", "twice.toml", "block = 128", "block = 64");
    assert_eq!(folder.case("--from run.json", 0)["code_changed"], json!(true));
    Ok(())
}
