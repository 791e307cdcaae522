//! The builder: settings in, one PTX file out.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{env, fs};

use crate::cache::Cache;
use crate::cargo::{Cargo, Sources};
use crate::job::{Job, SIGNATURES};
use crate::options::{self, Compile};
use crate::record::Record;
use crate::single_file::Program;
use crate::sysroot::Sysroot;
use crate::toolchain::{self, Toolchain};
use crate::{Error, Panic, Profile, arch, launches, lowering, signature, single_file};

/// Builds one PTX module from a kernel crate.
///
/// A kernel that makes an indirect call is charged the registers of any function in its module that the call might
/// reach. To keep kernels apart, build the crate once for each, with its own [`name`](Self::name) and
/// [`cfg`](Self::cfg).
#[derive(Clone, Debug)]
#[must_use]
pub struct PtxBuilder {
    crate_dir: PathBuf,
    name: Option<String>,
    out_dir: Option<PathBuf>,
    pub(crate) compile: Compile,
    pub(crate) job: Job,
    /// For a file of kernels outside its build script.
    pub(crate) program: Option<Program>,
    is_quiet: bool,
}

impl PtxBuilder {
    /// Starts from the crate in this folder: a release build for `sm_75` and newer, whose panics are reported.
    ///
    /// In a build script the path can also be a module of the program's own, such as `src/kernels.rs`. That is compiled as
    /// Rust 2024, and can use `core`, `alloc` and `launchfit_device`.
    pub fn new(crate_dir: impl AsRef<Path>) -> Self {
        let job =
            Job { arch: "sm_75".into(), optimise: true, replace_libm: true, panic_reports: true, ..Job::default() };
        let crate_dir = crate_dir.as_ref().to_owned();
        Self { crate_dir, name: None, out_dir: None, compile: Compile::default(), job, program: None, is_quiet: false }
    }

    /// The output is `NAME.ptx`. The default is the name of the crate's folder, or of the module.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Where the output goes. The default is the build script's `OUT_DIR`.
    pub fn out_dir(mut self, dir: impl AsRef<Path>) -> Self {
        self.out_dir = Some(dir.as_ref().to_owned());
        self
    }

    /// The oldest architecture that the PTX runs on, such as `sm_80`.
    pub fn arch(mut self, arch: impl Into<String>) -> Self {
        self.job.arch = arch.into();
        self
    }

    /// How hard to optimise.
    pub fn profile(mut self, profile: Profile) -> Self {
        self.compile.profile = profile;
        self.job.optimise = profile == Profile::Release;
        self
    }

    /// What a panic does.
    pub fn panic(mut self, panic: Panic) -> Self {
        self.job.panic_prints = panic == Panic::Message;
        self.job.panic_reports = panic == Panic::Report;
        self
    }

    /// Records the source line of each instruction, for `launchfit inspect` and profilers.
    pub fn line_info(mut self, line_info: bool) -> Self {
        self.job.line_info = line_info;
        self
    }

    /// Compiles the code under `#[cfg(key = "value")]`.
    pub fn cfg(mut self, key: &str, value: &str) -> Self {
        self.compile.cfgs.push((key.into(), value.into()));
        self
    }

    /// Turns on a Cargo feature of the kernel crate.
    pub fn feature(mut self, feature: impl Into<String>) -> Self {
        self.compile.cargo_arguments.push(format!("--features={}", feature.into()));
        self
    }

    /// CUDA's `__launch_bounds__` on every kernel with no limits of its own: ptxas keeps registers low enough for
    /// `min_blocks` blocks of `max_threads` on one SM, and the driver refuses a larger block.
    pub fn launch_bounds(mut self, max_threads: u32, min_blocks: Option<u32>) -> Self {
        self.job.max_threads = Some(max_threads);
        self.job.min_blocks = min_blocks;
        self
    }

    /// CUDA's `-maxrregcount` on every kernel with no limits of its own: what does not fit in this many registers is
    /// spilled. Recent versions of ptxas raise a cap below 24 to that.
    pub fn max_registers(mut self, registers: u32) -> Self {
        self.job.max_registers = Some(registers);
        self
    }

    /// Lets `a * b + c` become one instruction with one rounding, as nvcc does unless it is given `--fmad=false`.
    /// It is off by default, so that floats round as they do on the CPU.
    pub fn fma_contraction(mut self, on: bool) -> Self {
        self.job.contract = on;
        self
    }

    /// Takes subnormal `f32` values as zero: nvcc's `--ftz=true`.
    pub fn flush_to_zero(mut self, on: bool) -> Self {
        self.job.flush_to_zero = on;
        self
    }

    /// Divides `f32` values to within 2 units in the last place: nvcc's `--prec-div=false`.
    pub fn fast_div(mut self, on: bool) -> Self {
        self.job.fast_div = on;
        self
    }

    /// Approximates the square root of `f32` values: nvcc's `--prec-sqrt=false`.
    pub fn fast_sqrt(mut self, on: bool) -> Self {
        self.job.fast_sqrt = on;
        self
    }

    /// Whether the `libm` crate's functions become those of NVIDIA's libdevice. This is on by default, and a call of
    /// one such as `expf` then needs libdevice. Off, they are slower and give the CPU's bits.
    pub fn libm_from_libdevice(mut self, on: bool) -> Self {
        self.job.replace_libm = on;
        self
    }

    /// Prints nothing, for `launchfit fit`, which builds many edited copies.
    #[doc(hidden)]
    pub fn quiet(self) -> Self {
        Self { is_quiet: true, ..self }
    }

    /// For a file of kernels that is built outside its program's build script.
    #[doc(hidden)]
    pub fn program(self, program: Program) -> Self {
        Self { program: Some(program), ..self }
    }

    /// The settings that only launchfit-cuda-builder offers.
    #[doc(hidden)]
    pub fn with(mut self, cargo_arguments: &[String], change: impl FnOnce(&mut Job)) -> Self {
        self.compile.cargo_arguments.extend_from_slice(cargo_arguments);
        change(&mut self.job);
        self
    }

    /// Builds the module, unless nothing that went into it has changed, and returns the path of its PTX.
    ///
    /// In a build script it also writes the launches for `launchfit_launch::kernels!`, tells Cargo which files and variables
    /// to watch, and passes rustc's warnings on. Elsewhere it prints those to standard error.
    pub fn build(&self) -> Result<PathBuf, Error> {
        options::check_limits(&self.job)?;
        let target = arch::Target::parse(&self.job.arch)?;
        let is_source = |path: &PathBuf| path.join("Cargo.toml").is_file() || single_file::module(path).is_some();
        let source = self.crate_dir.canonicalize().ok().filter(is_source);
        let source = source.ok_or_else(|| Error::NoCrate(self.crate_dir.clone()))?;
        let out_dir = self.out_dir.clone().or_else(|| env::var_os("OUT_DIR").map(PathBuf::from));
        let out_dir = out_dir.ok_or_else(|| Error::Setting("outside a build script, set `out_dir`".into()))?;
        fs::create_dir_all(&out_dir).map_err(Error::io("create", &out_dir))?;
        let out_dir = out_dir.canonicalize().map_err(Error::io("find", &out_dir))?;

        let module = single_file::module(&source);
        let own_name =
            module.map_or_else(|| source.file_name().unwrap_or_default().to_string_lossy(), |it| it.0.into());
        let name = self.name.as_deref().unwrap_or(&own_name);
        let program = module.map(|_| self.program.clone().map_or_else(Program::from_env, Ok)).transpose()?;
        if let Some(dir) = script_out_dir() {
            Record::write(self, &source, name, program.as_ref(), &dir)?;
        }

        let (compiled, sources) = match module.zip(program) {
            None => self.compile(&source, &target, &out_dir)?,
            Some((module, program)) => {
                let crate_dir = single_file::make_crate(module, &program, &out_dir)?;
                let builder = self.clone().with(&[], |job| job.package = program.package);
                let (compiled, mut sources) =
                    builder.compile(&crate_dir, &target, &out_dir).map_err(|error| match error {
                        Error::Compile(said)
                            if ["unresolved", "cannot find"].iter().any(|words| said.contains(words)) =>
                        {
                            Error::Compile(format!("{said}\n{}", single_file::HELP))
                        }
                        Error::NoKernel(_) => Error::NoKernel(source.clone()),
                        other => other,
                    })?;
                sources.files.retain(|file| !file.starts_with(&crate_dir));
                (compiled, sources)
            }
        };
        if !self.is_quiet {
            report(&sources);
        }

        let parts = compiled.split_once(SIGNATURES).and_then(|(ptx, rest)| Some((ptx, signature::parse(rest)?)));
        let (ptx, signatures) =
            parts.ok_or_else(|| Error::Unsupported("the kernels' signatures cannot be read".into()))?;
        let (path, demands) = (out_dir.join(format!("{name}.ptx")), signatures.iter().filter_map(|it| it.demands()));
        let ptx = ptx.to_owned() + &demands.collect::<String>();
        write_if_changed(&path, &ptx)?;
        if let Some(dir) = script_out_dir() {
            // Builds with other settings may share `out_dir`, so the launches have a copy that only this one writes.
            let copy = dir.join(format!("{name}.launches.txt"));
            write_if_changed(&copy, &ptx)?;
            write_if_changed(&copy.with_extension("rs"), &launches::source(&copy, &signatures))?;
        }
        Ok(path)
    }

    /// What the lowering writes for a crate, and what that comes from.
    fn compile(&self, crate_dir: &Path, target: &arch::Target, out_dir: &Path) -> Result<(String, Sources), Error> {
        let toolchain = Toolchain::find()?;
        let settings = (crate_dir, &self.compile, &self.job, &toolchain, lowering::version(), Cargo::FLAGS);
        let variant = format!("{}-{}", self.compile.profile.name(), target.cpu);
        let cache = Cache::open(out_dir, &variant, settings)?;
        // Only the PTX is kept.
        let wants_ir = !self.job.ir.is_empty() || self.job.bitcode.is_some();
        let sources = match cache.unchanged().filter(|_| !wants_ir) {
            Some(sources) => sources,
            None => {
                cache.forget();
                let (toolchain, settings, dir) = (&toolchain, &self.compile, &cache.dir);
                // Well before it runs: a process that another thread starts holds the new file open for a moment.
                let program = lowering::install(dir, &variant)?;
                let cargo = Cargo { toolchain, crate_dir, settings, target, dir };
                let sysroot = Sysroot::of(&cargo)?;
                let built = cargo.compile(&sysroot.dir)?;
                let job = Job {
                    llvm: toolchain.llvm.clone(),
                    llvm_major: toolchain.llvm_major,
                    libdevice: toolchain.libdevice.clone(),
                    ptxas: toolchain.ptxas.clone(),
                    crates: built.crates,
                    libraries: sysroot.libraries,
                    ptx: cache.ptx_path.clone(),
                    arch: target.cpu.clone(),
                    ..self.job.clone()
                };
                lowering::run(&program, &job, crate_dir)?;
                cache.record(&built.sources)?;
                built.sources
            }
        };
        Ok((fs::read_to_string(&cache.ptx_path).map_err(Error::io("read", &cache.ptx_path))?, sources))
    }
}

/// Says whether it wrote. An untouched file does not make Cargo recompile the code that embeds it.
pub(crate) fn write_if_changed(path: &Path, text: &str) -> Result<bool, Error> {
    if fs::read_to_string(path).is_ok_and(|old| old == text) {
        return Ok(false);
    }
    fs::write(path, text).map(|()| true).map_err(Error::io("write", path))
}

/// `OUT_DIR`, if this is a build script. Cargo also sets it for the tests of a package that has one.
fn script_out_dir() -> Option<PathBuf> {
    env::var_os("HOST").and(env::var_os("OUT_DIR")).map(PathBuf::from)
}

fn report(sources: &Sources) {
    /// Modules of one crate have the same warnings.
    static SHOWN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let is_new = |warning: &&String| SHOWN.lock().is_ok_and(|mut shown| shown.insert((*warning).clone()));
    let warnings = sources.warnings.iter().filter(is_new);
    if script_out_dir().is_none() {
        return warnings.for_each(|warning| eprint!("{warning}"));
    }
    for warning in warnings {
        let text = warning.strip_prefix("warning: ").unwrap_or(warning);
        text.trim_end().lines().for_each(|line| println!("cargo::warning={line}"));
    }
    let variables = toolchain::SETTINGS.into_iter().chain(sources.variables.iter().map(String::as_str));
    variables.for_each(|variable| println!("cargo::rerun-if-env-changed={variable}"));
    sources.files.iter().for_each(|file| println!("cargo::rerun-if-changed={}", file.display()));
}
