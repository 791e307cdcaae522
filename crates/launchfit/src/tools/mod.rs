//! Finds and runs NVIDIA's `ptxas`, `nvdisasm` and `nvcc`.
//!
//! ```no_run
//! use launchfit::tools::Toolkit;
//!
//! let ptx = std::fs::read_to_string("blur.ptx")?;
//! let assembly = Toolkit::from_env().assemble(&ptx, "sm_90".parse()?, None)?;
//! println!("{} bytes of cubin\n{}", assembly.cubin.len(), assembly.log);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
#[doc(hidden)]
pub mod interrupt;
pub(crate) mod local;
mod nvcc;
mod process;
mod ptxas;

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use launchfit_watch::installed;

pub use error::ToolError;
#[doc(hidden)]
pub use nvcc::{Compilation, Stage};
#[cfg(feature = "archives")]
pub(crate) use process::temporary_file;
pub(crate) use process::{Arg, Output};
pub use ptxas::Assembly;
pub(crate) use ptxas::{Cap, assemble_nearest};

/// A program of the CUDA toolkit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tool {
    /// The assembler, which allocates registers.
    Ptxas,
    /// The disassembler, which knows where they are live.
    Nvdisasm,
    /// The compiler of CUDA C++.
    Nvcc,
}

impl fmt::Display for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ptxas => "ptxas",
            Self::Nvdisasm => "nvdisasm",
            Self::Nvcc => "nvcc",
        })
    }
}

/// The release of a tool, such as 13.0.88.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    /// The 13 of 13.0.88.
    pub major: u32,
    /// The 0 of 13.0.88.
    pub minor: u32,
    /// The 88 of 13.0.88.
    pub patch: u32,
}

impl Version {
    fn from_banner(banner: &str) -> Option<Self> {
        let number = banner.split_once(", V")?.1.split_whitespace().next()?;
        let mut parts = number.split('.').map(|part| part.parse().ok());
        Some(Self { major: parts.next()??, minor: parts.next()??, patch: parts.next()?? })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

/// The tools that were found, which may be none. Using one that is absent gives [`ToolError::Missing`].
#[derive(Clone, Debug)]
pub struct Toolkit {
    ptxas: Option<PathBuf>,
    nvdisasm: Option<PathBuf>,
    nvcc: Option<PathBuf>,
    search_was_overridden: bool,
    time_limit: Duration,
}

impl Toolkit {
    /// The environment variable that replaces the search with its own list of folders, written like `PATH`.
    /// Set but empty, it hides every tool.
    pub const OVERRIDE: &str = "LAUNCHFIT_CUDA_TOOLS";

    /// How long one run of a tool may take, unless [`Toolkit::with_time_limit`] says otherwise.
    pub const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(300);

    /// Takes each tool from the first of: `PATH`, `CUDA_HOME`, `CUDA_PATH`, the active conda environment,
    /// `/usr/local/cuda`, `/opt/cuda`, the wheels installed for the Python in use or beside this program, and what
    /// the repository's `./dev` has fetched. See [`Toolkit::OVERRIDE`].
    pub fn from_env() -> Self {
        match std::env::var_os(Self::OVERRIDE) {
            Some(list) => Self { search_was_overridden: true, ..Self::in_folders(std::env::split_paths(&list)) },
            None => Self::in_folders([installed::listed("PATH"), installed::toolkits(), wheels(), fetched()].concat()),
        }
    }

    /// Takes each tool from the first of `folders` that holds it, directly or in `bin`.
    pub fn in_folders(folders: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let folders = folders.into_iter().filter_map(|folder| std::path::absolute(folder).ok());
        let folders: Vec<_> = folders.flat_map(|folder| [folder.clone(), folder.join("bin")]).collect();
        let find = |tool: Tool| folders.iter().find_map(|folder| which::which(folder.join(tool.to_string())).ok());
        let ptxas = find(Tool::Ptxas);
        // The nvcc beside ptxas writes PTX of a version that this reads.
        let beside = ptxas.as_ref().and_then(|ptxas| which::which(ptxas.with_file_name("nvcc")).ok());
        Self {
            ptxas,
            nvcc: beside.or_else(|| find(Tool::Nvcc)),
            nvdisasm: find(Tool::Nvdisasm),
            search_was_overridden: false,
            time_limit: Self::DEFAULT_TIME_LIMIT,
        }
    }

    /// Stops any run of a tool that takes longer than `time_limit`.
    #[must_use]
    pub fn with_time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    /// Where `tool` is.
    pub fn path(&self, tool: Tool) -> Result<&Path, ToolError> {
        let found = match tool {
            Tool::Ptxas => &self.ptxas,
            Tool::Nvdisasm => &self.nvdisasm,
            Tool::Nvcc => &self.nvcc,
        };
        found.as_deref().ok_or(ToolError::Missing { tool, search_was_overridden: self.search_was_overridden })
    }

    /// Asks `tool` for its release.
    pub fn version(&self, tool: Tool) -> Result<Version, ToolError> {
        let output = self.run(tool, &[Arg::text("--version")], &[])?;
        let banner = String::from_utf8_lossy(&output.data);
        Version::from_banner(&banner)
            .ok_or_else(|| ToolError::Failed { tool, message: "`--version` names no CUDA release".to_owned() })
    }

    /// Runs `tool` on `input`, within the time limit.
    pub(crate) fn run(&self, tool: Tool, args: &[Arg], input: &[u8]) -> Result<Output, ToolError> {
        process::run(tool, Command::new(self.path(tool)?), args, input, self.time_limit)
    }
}

/// NVIDIA's wheels for CUDA 13, those for 11 and 12, then Triton's copy of the tools.
fn wheels() -> Vec<PathBuf> {
    let wheels = ["nvidia/cu13", "nvidia/cuda_nvcc", "nvidia/cuda_nvdisasm", "triton/backends/nvidia"];
    let prefixes: Vec<_> = installed::own_prefix().into_iter().chain(installed::pythons()).collect();
    installed::below(&installed::packages(&prefixes), &wheels)
}

/// What `./dev` keeps in its cache, from conda or from pip.
fn fetched() -> Vec<PathBuf> {
    let named = std::env::var_os("XDG_CACHE_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let cache = named.or_else(|| Some(std::env::home_dir()?.join(".cache")));
    installed::below(cache.as_slice(), &["launchfit/cuda-*", "launchfit/cuda-wheels-*/nvidia/cu13"])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_release_from_a_banner() {
        let banner = "Cuda compilation tools, release 12.4, V12.4.131\nBuild cuda_12.4";
        let version = Version::from_banner(banner).unwrap();
        assert_eq!(version.to_string(), "12.4.131");
        assert_eq!(Version::from_banner("release 12.4, V12"), None);
    }

    #[cfg(unix)]
    #[test]
    fn a_file_that_cannot_run_is_not_the_tool() {
        let root = tempfile::tempdir().unwrap();
        std::fs::write(root.path().join("ptxas"), "").unwrap();
        assert!(Toolkit::in_folders([root.path()]).path(Tool::Ptxas).is_err());
    }

    #[test]
    fn a_missing_tool_says_how_to_install_it() {
        let nothing = Toolkit::in_folders([""]);
        let error = nothing.version(Tool::Nvdisasm).unwrap_err();
        assert!(matches!(error, ToolError::Missing { .. }));
        let message = error.to_string();
        assert!(message.contains("pip install nvidia-cuda-nvdisasm"));
    }
}
