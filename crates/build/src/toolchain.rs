//! Finds Cargo, the source of `core`, LLVM, libdevice and ptxas.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use crate::Error;

/// The lowering leans on rustc's unstable flags and on what LLVM does with them, so each version must be tested.
pub(crate) const TESTED_RUST: [&str; 2] = ["1.95", "1.96"];

const RUST_SRC: &str = "LAUNCHFIT_RUST_SRC";
const LLVM: &str = "LAUNCHFIT_LLVM";
const LIBDEVICE: &str = "LAUNCHFIT_LIBDEVICE";
const UNTESTED_RUST: &str = "LAUNCHFIT_UNTESTED_RUST";
pub(crate) const SETTINGS: [&str; 4] = [RUST_SRC, LLVM, LIBDEVICE, UNTESTED_RUST];

#[derive(Clone, Debug, Hash)]
pub(crate) struct Toolchain {
    pub cargo: OsString,
    /// The `library` folder of `rust-src`.
    pub library: PathBuf,
    pub llvm: PathBuf,
    pub llvm_major: u32,
    pub libdevice: Option<PathBuf>,
    pub ptxas: Option<PathBuf>,
    /// Only hashed: another compiler makes other PTX.
    pub version: String,
}

impl Toolchain {
    /// Looks once, however many modules a build script makes.
    pub(crate) fn find() -> Result<Self, Error> {
        static FOUND: OnceLock<Toolchain> = OnceLock::new();
        if let Some(found) = FOUND.get() {
            return Ok(found.clone());
        }
        let version = rustc("-vV")?;
        let field = |key: &str| version.lines().find_map(|line| line.strip_prefix(key)).unwrap_or("unknown");
        let release = field("release: ");
        if !TESTED_RUST.iter().any(|tested| release.starts_with(&format!("{tested}.")))
            && setting(UNTESTED_RUST).is_none()
        {
            return Err(Error::UntestedRust(release.to_owned()));
        }
        let sysroot = PathBuf::from(rustc("--print=sysroot")?);
        let library = setting(RUST_SRC).unwrap_or_else(|| sysroot.join("lib/rustlib/src/rust/library"));
        let Some(library) = library.canonicalize().ok().filter(|dir| dir.join("core/Cargo.toml").is_file()) else {
            return Err(Error::MissingRustSrc(library));
        };
        let llvm_major = field("LLVM version: ").split('.').next().and_then(|major| major.parse().ok()).unwrap_or(0);
        let cargo = env::var_os("CARGO").unwrap_or_else(|| "cargo".into());
        let (llvm, ptxas) = (llvm(&sysroot)?, in_toolkit("bin/ptxas"));
        let found = Self { cargo, library, llvm, llvm_major, libdevice: libdevice()?, ptxas, version };
        Ok(FOUND.get_or_init(|| found).clone())
    }
}

fn setting(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The entries of a folder whose names start so, in order.
fn starting_with(dir: &Path, prefix: &str) -> Vec<PathBuf> {
    let entries = dir.read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix))
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    paths
}

fn llvm(sysroot: &Path) -> Result<PathBuf, Error> {
    let dir = sysroot.join("lib");
    // `libLLVM-22.so` is only a script for the linker.
    let found = setting(LLVM).or_else(|| starting_with(&dir, "libLLVM.").pop());
    let found = found.ok_or_else(|| Error::MissingLlvm(format!("there is none in {}", dir.display())))?;
    // Cargo and the lowering run in other folders. A bare name is left for the system's loader to find.
    Ok(found.canonicalize().unwrap_or(found))
}

fn libdevice() -> Result<Option<PathBuf>, Error> {
    let Some(path) = setting(LIBDEVICE) else {
        return Ok(in_toolkit("nvvm/libdevice/libdevice.10.bc"));
    };
    let found = path.canonicalize().ok().filter(|path| path.is_file());
    found.map(Some).ok_or_else(|| Error::Setting(format!("{LIBDEVICE} names {}, which is not a file", path.display())))
}

/// A file of the toolkit that the environment names, that `PATH` leads to, that pip installed, that is in a usual place, or
/// that launchfit's `./dev` fetched.
fn in_toolkit(file: &str) -> Option<PathBuf> {
    let named = ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CONDA_PREFIX"].into_iter().filter_map(setting);
    let path = env::var_os("PATH").unwrap_or_default();
    let programs = env::split_paths(&path).flat_map(|dir| ["nvcc", "ptxas"].map(|name| dir.join(name)));
    let on_path = programs.filter_map(|program| Some(program.canonicalize().ok()?.parent()?.parent()?.to_owned()));
    let pythons = setting("VIRTUAL_ENV").into_iter().flat_map(|dir| starting_with(&dir.join("lib"), "python"));
    let wheels = pythons.flat_map(|dir| starting_with(&dir.join("site-packages/nvidia"), "cu"));
    let usual = ["/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda"].map(PathBuf::from);
    let cache = setting("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    let fetched = cache.into_iter().flat_map(|dir| starting_with(&dir.join("launchfit"), "cuda-"));
    let fetched = fetched.flat_map(|dir| [dir.join("nvidia/cu13"), dir]);
    let toolkits = named.chain(on_path).chain(wheels).chain(usual).chain(fetched);
    toolkits.map(|dir| dir.join(file)).find(|path| path.is_file())
}

fn rustc(question: &str) -> Result<String, Error> {
    let rustc = env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
    let output = Command::new(&rustc).arg(question).output().map_err(Error::io("run", &rustc))?;
    if !output.status.success() {
        return Err(Error::io("run", &rustc)(std::io::Error::other(String::from_utf8_lossy(&output.stderr))));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
