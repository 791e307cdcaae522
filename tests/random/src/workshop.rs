//! Compiles a batch of kernels for the GPU, and runs them on the CPU.

use std::ffi::c_void;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use launchfit_build::{Error, Profile, PtxBuilder};
use libloading::Library;

use crate::batch::{self, Case, PROFILES, Work};
use crate::data::{self, Processor};
use crate::indexing::{self, Checked, Lowered};
use crate::program::Program;

/// Where the compiler leaves its last IR of the kernels that index.
const IR: &str = "lowered.ll";

/// A kernel crate that is written anew for each batch.
pub struct Workshop {
    dir: PathBuf,
    arch: String,
}

impl Workshop {
    pub fn new(dir: PathBuf, arch: &str) -> Result<Self> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        let manifest = format!(
            "[package]\nname = 'random'\nedition = '2024'\n[workspace]\n[profile.dev]\ndebug = false\nincremental = false\n\
             [dependencies]\nlaunchfit-device = {{ path = {:?}, features = ['half'] }}\n",
            root.join("crates/device")
        );
        fs::create_dir_all(dir.join("src"))?;
        fs::write(dir.join("Cargo.toml"), manifest)?;
        fs::copy(root.join("Cargo.lock"), dir.join("Cargo.lock"))?;
        Ok(Self { dir, arch: arch.to_owned() })
    }

    fn write(&self, programs: &[&Program]) -> Result<()> {
        let modules = programs.iter().enumerate().map(|(index, program)| program.module(&batch::kernel_name(index)));
        Ok(fs::write(
            self.dir.join("src/lib.rs"),
            include_str!("prelude.txt").to_owned() + &modules.collect::<String>(),
        )?)
    }

    /// The PTX in each profile, or the profile in which the compiler fails and what it says.
    pub fn compile(&self, programs: &[&Program]) -> Result<Result<Vec<String>, (Profile, String)>> {
        self.write(programs)?;
        let mut modules = Vec::new();
        // A debug build has neither of the stages that the kernels which index are for.
        let is_indexing = programs[0].indexing.is_some();
        for profile in PROFILES.into_iter().filter(|&profile| !is_indexing || profile == Profile::Release) {
            let builder = PtxBuilder::new(&self.dir).out_dir(self.dir.join("out")).arch(&self.arch).profile(profile);
            match builder.with(&[], |job| job.ir.extend(is_indexing.then(|| self.dir.join(IR)))).build() {
                Ok(path) if is_indexing => modules.push(indexing::counting_panics(&fs::read_to_string(path)?)),
                Ok(path) => modules.push(fs::read_to_string(path)?),
                Err(Error::Unsupported(why) | Error::Undefined(why)) => return Ok(Err((profile, why))),
                Err(other) => bail!("{} cannot be built: {other}", self.dir.display()),
            }
        }
        Ok(Ok(modules))
    }

    /// Nothing is optimised, so a fault of LLVM's optimiser shows too.
    fn build_for_cpu(&self, programs: &[&Program]) -> Result<Library> {
        self.write(programs)?;
        let target = self.dir.join("cpu");
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        cargo
            .current_dir(&self.dir)
            .args(["rustc", "--quiet", "--lib", "--crate-type=cdylib", "--target-dir"])
            .arg(&target);
        if programs[0].indexing.is_some() {
            // Their indices wrap, as in a release build.
            cargo.args(["--", "-Cdebug-assertions=off", "-Coverflow-checks=off"]);
        }
        let output = cargo.output().context("cannot run cargo")?;
        ensure!(
            output.status.success(),
            "the kernels do not build for the CPU\n{}",
            String::from_utf8_lossy(&output.stderr)
        );
        // A library with thread-local data is never unloaded, so each needs a path of its own.
        let copy = tempfile::NamedTempFile::new_in(&self.dir)?;
        fs::copy(target.join("debug").join(libloading::library_filename("random")), &copy)?;
        // SAFETY: it was built just now, and loading it runs none of its code.
        Ok(unsafe { Library::new(copy.path()) }?)
    }

    /// For kernels that index, which have just been compiled.
    pub fn check_on_cpu(&self, programs: &[&Program]) -> Result<Vec<Checked>> {
        let (library, lowered) = (self.build_for_cpu(programs)?, Lowered::new(fs::read_to_string(self.dir.join(IR))?)?);
        let check = |(index, program): (usize, &&Program)| {
            let signature = program.indexing.as_ref().context("a batch has one family")?;
            indexing::check(&library, &lowered, &batch::kernel_name(index), signature, program.seed)
        };
        programs.iter().enumerate().map(check).collect()
    }

    /// Each kernel's case and its output.
    pub fn run_on_cpu(&self, programs: &[&Program]) -> Result<Vec<(Case, Vec<u8>)>> {
        let mut cpu = Cpu { library: self.build_for_cpu(programs)?, memory: Vec::new() };
        let run = |(index, program): (usize, &&Program)| {
            let arguments: Vec<_> = program.parameters().into_iter().map(|parameter| parameter.1).collect();
            let output = data::run(&mut cpu, &batch::kernel_name(index), &arguments)?;
            Ok((Case { seed: program.seed, work: Work::Once(arguments, batch::digest(&output)) }, output))
        };
        programs.iter().enumerate().map(run).collect()
    }
}

struct Cpu {
    library: Library,
    /// Each upload, with its length in bytes.
    memory: Vec<(Vec<u128>, usize)>,
}

impl Processor for Cpu {
    fn upload(&mut self, bytes: &[u8]) -> Result<u64> {
        let mut words = vec![0; bytes.len() / 16 + 1];
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        Ok(self.memory.push_mut((words, bytes.len())).0.as_mut_ptr().expose_provenance() as u64)
    }

    fn launch(&mut self, kernel: &str, arguments: &[*mut c_void]) -> Result<()> {
        // SAFETY: `Program::module` wrote this function, for these arguments.
        unsafe {
            self.library.get::<unsafe extern "C" fn(*const *mut c_void)>(format!("cpu_{kernel}").as_bytes())?(
                arguments.as_ptr(),
            )
        };
        Ok(())
    }

    fn download(&mut self) -> Result<Vec<u8>> {
        let (words, len) = self.memory.drain(..).next_back().context("nothing was uploaded")?;
        Ok(bytemuck::cast_slice(&words)[..len].to_vec())
    }
}
