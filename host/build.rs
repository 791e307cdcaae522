//! Compiles each step of every case to its own PTX module, and embeds those with the case's files.

use std::path::{Path, PathBuf};
use std::{env, fs, thread};

use anyhow::{Context, Result};
use cuda_builder::{CudaBuilder, NvvmArch};
use launchfit_build::{Panic, Profile, PtxBuilder};
use serde::Deserialize;

/// The keys of a `ladder.toml` that decide its modules. The program reads the whole file, as `launchfit::ladder::form`.
#[derive(Deserialize)]
struct Case {
    step: Vec<Step>,
}

#[derive(Deserialize)]
struct Step {
    name: String,
    source: Option<String>,
    #[serde(default)]
    build: Build,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Build {
    profile: Profile,
    panic: Option<Panic>,
    max_registers: Option<u32>,
    launch_bound: Option<u32>,
    arch: Option<String>,
}

/// One module.
struct Job {
    case: String,
    source: String,
    build: Build,
    module: PathBuf,
}

fn main() -> Result<()> {
    let kernels = PathBuf::from(env::var("DEP_LAUNCHFIT_KERNELS_DIR")?);
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    println!("cargo::rerun-if-changed={}", kernels.join("src").display());

    let (mut jobs, mut embedded) = (Vec::new(), String::new());
    for (case, folder) in entries(&kernels.join("src"))? {
        let (name, path) = (case.replace('_', "-"), folder.join("ladder.toml"));
        let Ok(text) = fs::read_to_string(&path) else { continue };
        let pair = |name: &str, file: &Path| format!("({name:?}, include_str!({file:?})), ");
        let files = entries(&folder)?.into_iter().filter(|(name, _)| name.ends_with(".rs") && name != "tests.rs");
        let (sources, mut modules) = (files.map(|(name, file)| pair(&name, &file)).collect::<String>(), String::new());
        for step in toml::from_str::<Case>(&text).with_context(|| format!("in {}", path.display()))?.step {
            let source = step.source.unwrap_or_else(|| step.name.replace('-', "_"));
            let module = out_dir.join(format!("{name}.{}.ptx", step.name));
            modules += &pair(&source, &module);
            jobs.push(Job { case: case.clone(), source, build: step.build, module });
        }
        embedded += &format!(
            "({name:?}, {text:?}, &[{sources}], &[{modules}]),
"
        );
    }

    let crate_dir = buildable(&kernels, &out_dir)?;
    let compile_all = |profile: Profile| {
        let mut jobs = jobs.iter().filter(|job| job.build.profile == profile);
        jobs.try_for_each(|job| compile(&crate_dir, job).with_context(|| format!("for {}", job.module.display())))
    };
    // Each profile compiles its own `core`.
    thread::scope(|scope| {
        let debug = scope.spawn(|| compile_all(Profile::Debug));
        compile_all(Profile::Release).and(debug.join().expect("a failed build is an error, not a panic"))
    })?;
    Ok(fs::write(out_dir.join("cases.rs"), format!("[{embedded}]"))?)
}

/// The name and the path of all that is in `folder`.
fn entries(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let named = |entry: fs::DirEntry| (entry.file_name().to_string_lossy().into_owned(), entry.path());
    fs::read_dir(folder)?.map(|entry| Ok(named(entry?))).collect()
}

/// The crate to compile for the GPU. In the repository that is `kernels` itself.
///
/// A package of it has its own lock file, which Cargo might rewrite, and asks a registry for launchfit-device, which a
/// release that is being verified has not reached yet. So it gets a manifest in `out_dir` that names this build's copies.
fn buildable(kernels: &Path, out_dir: &Path) -> Result<PathBuf> {
    let Ok(lock) = fs::read(kernels.join("Cargo.lock")) else {
        return Ok(kernels.to_owned());
    };
    let source = kernels.join("src/lib.rs").display().to_string();
    let device = env::var("DEP_LAUNCHFIT_KERNELS_DEVICE_DIR")?;
    let macros = env::var("DEP_LAUNCHFIT_KERNELS_MACROS_DIR")?;
    let cuda_std = env::var("DEP_LAUNCHFIT_KERNELS_CUDA_STD_DIR")?;
    let manifest = toml::toml! {
        package = { name = "launchfit-kernels", edition = "2024" }
        lib = { path = source }
        workspace = {}

        [dependencies]
        cuda_std = { package = "launchfit-cuda-std", path = cuda_std, default-features = false }
        launchfit-device = { path = (device.as_str()), features = ["half"] }

        [patch.crates-io]
        launchfit-device = { path = (device.as_str()) }
        launchfit-device-macros = { path = macros }
    };
    let dir = out_dir.join("kernels");
    let (path, manifest) = (dir.join("Cargo.toml"), manifest.to_string());
    // Cargo watches both files, so writing them every time would rebuild every time.
    if !fs::read_to_string(&path).is_ok_and(|old| old == manifest) {
        fs::create_dir_all(&dir)?;
        fs::write(dir.join("Cargo.lock"), lock)?;
        fs::write(path, manifest)?;
    }
    Ok(dir)
}

/// These limits yield to a kernel's own, where those of `launchfit::compile` replace them. A test holds that no case has both.
fn compile(kernels: &Path, Job { case, source, build, module }: &Job) -> Result<()> {
    let settings = |builder: PtxBuilder| {
        // Two are built at once, so each needs a name of its own.
        let builder = builder.name(module.file_stem().unwrap_or_default().to_string_lossy());
        let builder = builder.cfg("case", case).cfg("step", source).panic(build.panic.unwrap_or(Panic::Trap));
        let builder = build.max_registers.into_iter().fold(builder, PtxBuilder::max_registers);
        build.launch_bound.into_iter().fold(builder, |builder, threads| builder.launch_bounds(threads, None))
    };
    // Without contraction, every result has the bits of the CPU's.
    let builder = CudaBuilder::new(kernels).fma_contraction(false).release(build.profile == Profile::Release);
    let arch = build.arch.as_ref().map(|arch| arch.replace("sm_", "compute_").parse::<NvvmArch>()).transpose();
    let builder = builder.arch(arch.ok().context("`build.arch` is no architecture such as sm_80")?.unwrap_or_default());
    builder.launchfit(settings).copy_to(module).build()?;
    Ok(())
}
