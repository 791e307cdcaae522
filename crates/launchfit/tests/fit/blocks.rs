//! The block that a kernel is written for, goals at that block, and the kernels beside it.

use std::path::Path;

use libtest_mimic::Failed;
use serde_json::{Value, json};

use crate::project::{Project, figures, option};

/// Each kernel that `source` marks is written for 128 threads, by the marked line, and has no patch for 1,024.
fn check_marked(source: &str, kernels: &[Value]) {
    for (text, line) in source.lines().zip(1..) {
        let Some((_, name)) = text.split_once("// here: ") else { continue };
        let kernel =
            kernels.iter().find(|kernel| kernel["name"].as_str().is_some_and(|it| it.contains(name))).expect(name);
        let written = &kernel["written_for"];
        let threads: u64 = written["block"].as_array().into_iter().flatten().filter_map(Value::as_u64).product();
        assert_eq!(json!([threads, written["line"], kernel["outcome"]]), json!([128, line, "refused"]), "{kernel:#}");
        let own = option(kernel, "smaller_block");
        assert_eq!(json!([kernel["options"], own["keeps_results"], own["reaches_goal"]]), json!([[own], null, false]));
    }
}

pub fn the_source_says_which_block_it_is_for(project: &Project) -> Result<(), Failed> {
    let source = include_str!("data/blocks.cu");
    project.write("k.cu", source)?;
    let kernels = project.fit("k.cu --apply -- -DNDEBUG", 1)?;
    check_marked(source, &kernels);
    let free = kernels.iter().find(|kernel| kernel["name"] == "any_block").ok_or("no kernel")?;
    assert_eq!(json!([free["written_for"], free["outcome"]]), json!([null, "fits"]));
    let (report, _) = project.run("launchfit fit k.cu --kernel indirect --block 512 --gpu h100", 1)?;
    assert!(report.contains("is written for 128 threads: k.cu:23 indexes a shared array"), "{report}");
    Ok(())
}

pub fn a_goal_keeps_the_bound_and_spares_other_instances(project: &Project) -> Result<(), Failed> {
    let source = include_str!("data/instances.cu");
    project.write("k.cu", source)?;
    project.fit("k.cu --kernel 'decay<256, 40>' --apply", 1)?;
    assert_eq!(project.text("k.cu")?, source);

    let before = project.search("k.cu --regs 255", 0)?;
    let kernel = project.search("k.cu --kernel 'decay<256, 40>' --blocks-per-sm 6 --apply", 0)?.remove(0);
    let first = &kernel["options"][0];
    assert_eq!(json!([first["default"], first["blocks_per_sm"]]), json!([true, 6]));
    let others = first["other_kernels"].as_array().ok_or("no list")?;
    assert!(project.text("k.cu")?.contains("__launch_bounds__(max_launch_bounds, (max_launch_bounds == 256) ? 6 : 0)"));
    for (before, after) in before.iter().zip(project.search("k.cu --regs 255", 0)?) {
        let shown = others.iter().find(|other| other["symbol"] == after["symbol"]).map_or(before, |it| &it["new"]);
        assert_eq!(figures(&after), figures(if after["symbol"] == kernel["symbol"] { first } else { shown }));
        assert_eq!(after["launch_bound"], before["launch_bound"]);
    }
    Ok(())
}

pub fn what_makes_another_kernel_worse_is_not_applied(project: &Project) -> Result<(), Failed> {
    // Types alone tell the instances apart, so no limit can be given to one of them.
    let source = "template <class T> __global__ void hold(T* y) {\n T v[40];\n#pragma unroll\n\
        for (int i = 0; i < 40; i++) v[i] = y[i * 256 + threadIdx.x];\n __syncthreads();\n#pragma unroll\n\
        for (int i = 0; i < 40; i++) y[i * 256 + threadIdx.x] = v[39 - i];\n}\n\
        template __global__ void hold(float*);\ntemplate __global__ void hold(double*);\n";
    project.write("k.cu", source)?;
    let kernel = project.search("k.cu --kernel 'hold<float>' --regs 32 --apply 1", 2)?.remove(0);
    let other = &option(&kernel, "register_cap")["other_kernels"][0];
    assert_eq!(json!([other["worse"], other["new"]["registers"]]), json!(["local_memory", 32]), "{kernel:#}");
    let options = kernel["options"].as_array().ok_or("no options")?;
    assert!(options.iter().all(|option| option["default"] == false));
    let rolled = options.iter().find(|option| option["spill_store_bytes"] == 0).ok_or("none is rolled")?;
    assert_eq!((&rolled["moved_array_bytes"], project.text("k.cu")?), (&json!(160), source.to_owned()));
    assert_eq!(options[0]["moved_array_bytes"], 0);

    // With fewer registers the other kernel has only lost its unrolling.
    let source = "__device__ float sum(const float* x, int n) {\n float s = 0;\n#pragma unroll 32\n\
        for (int i = 0; i < n; i++) s += x[i * 256 + threadIdx.x];\n return s;\n}\n\
        __global__ void one(float* y, int n) { y[0] = sum(y, n); }\n__global__ void two(float* y, int n) { y[1] = sum(y, n); }\n";
    project.write("k.cu", source)?;
    let kernel = project.search("k.cu --kernel one --regs 24", 0)?.remove(0);
    let rolled = option(&kernel, "unroll");
    assert_eq!(json!([rolled["default"], rolled["other_kernels"][0]["worse"]]), json!([false, "code"]), "{kernel:#}");
    Ok(())
}

/// A kernel that holds `N` values at once.
const HOLD: &str = "float v[N];\n#pragma unroll\nfor (int i = 0; i < N; i++) v[i] = y[i * 256 + threadIdx.x];\n__syncthreads();\n\
    #pragma unroll\nfor (int i = 0; i < N; i++) y[i * 256 + threadIdx.x] = v[N - 1 - i];\n";

pub fn a_patch_spares_what_this_build_does_not_show(project: &Project) -> Result<(), Failed> {
    project.write("k.h", &format!("template <int N> __global__ void hold(float* y) {{\n{HOLD}}}\n"))?;
    project.write("k.cu", "#include \"k.h\"\ntemplate __global__ void hold<40>(float*);\n")?;
    // An SM of sm_86 cannot hold eight such blocks, and ptxas warns of that.
    let strict = "-- -gencode=arch=compute_86,code=sm_86 -gencode=arch=compute_90,code=sm_90 -Xptxas -Werror";
    let kernel = project.search(&format!("k.cu --block 256 --blocks-per-sm 8 {strict}"), 1)?.remove(0);
    assert!(!kernel["options"].to_string().contains("launch_bounds"), "{kernel:#}");
    assert!(["your whole command fails", "code for sm_86"].iter().all(|it| kernel["notes"].to_string().contains(it)));

    // Another file may make `hold<200>`.
    project.search("k.cu --block 256 --blocks-per-sm 6 --apply", 0)?;
    assert!(project.text("k.h")?.contains("__launch_bounds__((N == 40) ? 256 : 0, (N == 40) ? 6 : 0)"));
    Ok(())
}

pub fn shared_memory_leaves_a_new_block_unknown(project: &Project) -> Result<(), Failed> {
    let tile = "__shared__ float tile[4][128];\ntile[k][threadIdx.x] = *y;\n__syncthreads();\n*y = tile[k][0];\n";
    let source = format!("constexpr int N = 80;\n__global__ void staged(float* y, int k) {{\n{tile}{HOLD}}}\n");
    project.write("k.cu", &source)?;
    let kernel = project.fit("k.cu --apply", 2)?.remove(0);
    assert_eq!((&option(&kernel, "register_cap")["keeps_results"], project.text("k.cu")?), (&Value::Null, source));
    Ok(())
}

pub fn a_file_of_rust_kernels_is_built_as_its_script_built_it(project: &Project) -> Result<(), Failed> {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("");
    let (device, build) = (crates.join("device"), crates.join("build"));
    let dependencies =
        format!("dependencies.launchfit-device.path = {device:?}\nbuild-dependencies.launchfit-build.path = {build:?}");
    project.write("Cargo.toml", &format!("package = {{ name = 'app', edition = '2024' }}\n{dependencies}"))?;
    project.write("Cargo.lock", &std::fs::read_to_string(crates.join("../Cargo.lock"))?)?;
    // There `core` is already compiled for the GPU.
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("");
    project.write(".cargo/config.toml", &format!("build.target-dir = {target:?}"))?;
    project.write("src/main.rs", "fn main() {}")?;
    let source = include_str!("data/blocks.rs").replace("#![no_std]", "");
    project.write("src/kernels.rs", &source)?;
    let builder = "launchfit_build::PtxBuilder::new(\"src/kernels.rs\").cfg(\"more\", &\"YES\".to_lowercase())";
    project.write("build.rs", &format!("fn main() {{ {builder}.build().unwrap(); }}"))?;

    let (_, message) = project.run("launchfit fit src/kernels.rs --block 1024 --gpu h100", 2)?;
    assert!(message.contains("run `cargo check`"), "{message}");
    project.run("cargo check --offline", 0)?;
    check_marked(&source, &project.fit("src/kernels.rs", 1)?);
    Ok(())
}
