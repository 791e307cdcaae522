//! The floors that `fit` and the suite share: one meaning for a limit in every language, and the tool as its own worker.

#[path = "../../../tests/support/needs.rs"]
mod needs;

use std::path::{Path, PathBuf};
use std::{env, fs};

use launchfit::compile::{Code, Job, Settings, Source};
use launchfit::ladder::{Runner, own, worker};
use launchfit::tools::Toolkit;
use launchfit::{Arch, Kernel};
use libtest_mimic::{Arguments, Failed};
use needs::Missing;
use tempfile::TempDir;

/// Each thread holds 32 doubles, and allows itself the registers for them.
const CPP: &str = r#"extern "C" __global__ void __maxnreg__(200) normalise(double* rows, int len) {
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= len) return;
    double row[32], sum = 0;
    for (int k = 0; k < 32; k++) sum += row[k] = rows[index * 32 + k];
    for (int k = 0; k < 32; k++) rows[index * 32 + k] = row[k] / sum;
}"#;

fn main() -> std::process::ExitCode {
    // SAFETY: there is no other thread yet. Within the target folder, `core` is already compiled for the GPU.
    unsafe { env::set_var("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR")) };
    let has = |tools: &'static [&str]| move || tools.iter().try_for_each(|tool| needs::program(tool).map(drop));
    let gpu = move || runner().card().map_err(|why| Missing::Gpu(format!("{why:#}"))).and_then(|_| has(&["nvcc"])());
    let trials = vec![
        needs::test("a_limit_replaces_that_of_cpp", has(&["nvcc", "ptxas"]), |()| a_limit_replaces_that_of_cpp()),
        needs::test("a_limit_replaces_that_of_rust", has(&["cargo", "ptxas"]), |()| a_limit_replaces_that_of_rust()),
        needs::test("the_tool_runs_a_ladder_itself", gpu, |()| the_tool_runs_a_ladder_itself()),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// The tool, which Cargo puts one folder above the tests.
fn runner() -> Runner {
    let program = env::current_exe().unwrap().ancestors().nth(2).unwrap().join("launchfit").into();
    Runner { program, arguments: vec![worker::SUBCOMMAND.into()] }
}

fn write(folder: &TempDir, name: &str, text: &str) -> PathBuf {
    let path = folder.path().join(name);
    fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, text)).unwrap();
    path
}

/// The one kernel at `path`, both as a ladder gets it and as `fit` does, which must agree.
fn kernel(path: &Path, settings: &Settings) -> Result<Kernel, Failed> {
    let (arch, toolkit) = (Arch::new(9, 0), &Toolkit::from_env());
    let job = Job { source: Source::at(path, path.parent().unwrap())?, settings, arch, toolkit, kernels: &[] };
    let module = Job { source: Source::Code(job.module()?.code), settings: &Settings::default(), ..job };
    let [direct, through_module] = [job.assembled()?, module.assembled()?].map(|mut it| it.kernels.remove(0));
    assert_eq!(direct.registers, through_module.registers);
    Ok(direct)
}

fn obeys_every_limit(path: &Path, usual: &Settings) -> Result<(), Failed> {
    assert!(kernel(path, usual)?.registers > Some(64));
    assert_eq!(kernel(path, &Settings { max_registers: Some(40), ..usual.clone() })?.registers, Some(40));
    let bound = kernel(path, &Settings { launch_bound: Some(512), min_blocks: Some(2), ..usual.clone() })?;
    assert!(bound.registers <= Some(64) && bound.launch_bound == Some(512), "{bound:?}");
    Ok(())
}

fn a_limit_replaces_that_of_cpp() -> Result<(), Failed> {
    let folder = TempDir::with_prefix("my kernels ")?;
    let with = |word: &str| Settings { nvcc: vec![word.to_owned()], ..Settings::default() };
    obeys_every_limit(&write(&folder, "rows.cu", CPP), &Settings::default())?;
    obeys_every_limit(&write(&folder, "rows.cu", CPP), &with("-Xptxas=-O2"))?;
    // nvcc's own cap leaves no trace in the PTX.
    let free = write(&folder, "free.cu", &CPP.replace("__maxnreg__(200)", ""));
    assert_eq!(kernel(&free, &with("-maxrregcount=48"))?.registers, Some(48));
    Ok(())
}

/// The kernel is a file of a program that has no build script.
fn a_limit_replaces_that_of_rust() -> Result<(), Failed> {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let example = fs::read_to_string(top.join("examples/own-kernel/src/kernels.rs"))?;
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("a program");
    fs::create_dir_all(folder.join("src"))?;
    let device = top.join("crates/device");
    let manifest = format!("package.name = 'rows'\nworkspace = {{}}\ndependencies.launchfit-device.path = {device:?}");
    fs::write(folder.join("Cargo.toml"), manifest)?;
    fs::copy(top.join("Cargo.lock"), folder.join("Cargo.lock"))?;
    fs::write(folder.join("src/main.rs"), "fn main() {}")?;
    let path = folder.join("src/kernels.rs");
    fs::write(&path, example.replace("#[kernel]", "#[kernel(max_registers = 200)]"))?;
    obeys_every_limit(&path, &Settings::default())
}

fn the_tool_runs_a_ladder_itself() -> Result<(), Failed> {
    let (folder, runner) = (TempDir::new()?, runner());
    write(&folder, "rows.cu", CPP);
    write(&folder, "wrong.cu", &CPP.replace("/ sum", "* sum"));
    let text = r#"len = 65536
        arguments = [{ inout = "f64", len = 2_097_152 }, { i32 = "len" }]
        step = [
            { name = "wide", file = "rows.cu", launch = { block = 1024 } },
            { name = "capped", file = "rows.cu", build = { max_registers = 24 }, launch = { block = 1024 } },
            { name = "wrong", file = "wrong.cu" },
            { name = "cubin", file = "rows.cu", build = { nvcc = ["-Xptxas=-O3"] } },
        ]"#;
    let card = runner.card()?;
    let ladder = own::load(&write(&folder, "rows.toml", text), card.arch)?;
    assert!(matches!(ladder.step("cubin")?.code, Code::Cubin(_)));
    let steps = runner.run_one(&ladder, &card)?.steps;
    let results: Vec<_> = steps.iter().map(|step| (step.correct, step.reference, step.time_ms.is_some())).collect();
    let expected =
        [(None, false, false), (Some(true), true, true), (Some(false), false, false), (Some(true), false, true)];
    assert_eq!(results, expected, "{steps:#?}");
    assert_eq!(steps[0].observed.as_deref(), Some("CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES"));

    let times = runner.race(&ladder, &["capped", "cubin"], 10)?;
    assert!(times.len() == 2 && times.iter().all(|times| times.len() == 10 && times.iter().all(|&ms| ms > 0.0)));
    let refusal = runner.race(&ladder, &["capped", "wide"], 10).unwrap_err().to_string();
    assert_eq!(refusal, "wide gave CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES");
    Ok(())
}
