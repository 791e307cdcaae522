//! CUDA C++ to PTX or machine code.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::interrupt::Folder;
use super::{Tool, ToolError, Toolkit, process};

/// How far nvcc goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// To PTX.
    Ptx,
    /// On to machine code.
    Cubin,
    /// On through the device linker, as relocatable code must before its figures are final.
    Linked,
}

/// What nvcc made of one source file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compilation {
    /// The module.
    pub ptx: String,
    /// Its machine code, unless only PTX was asked for.
    pub cubin: Vec<u8>,
    /// What `ptxas -v` and `nvlink -v` printed.
    pub log: String,
    /// The files that it included, but for the system's and the toolkit's.
    pub headers: Vec<PathBuf>,
}

impl Toolkit {
    /// Uses this compiler in place of the one that was found.
    #[doc(hidden)]
    #[must_use]
    pub fn with_nvcc(self, nvcc: PathBuf) -> Self {
        Self { nvcc: Some(nvcc), ..self }
    }

    /// Compiles `source` in `folder` for the host and for every architecture of `arguments`, and keeps nothing.
    pub(crate) fn compile_whole(&self, folder: &Path, source: &Path, arguments: &[String]) -> Result<(), ToolError> {
        let scratch = Folder::new().map_err(broken)?;
        let mut nvcc = self.nvcc_in(folder, &scratch, arguments)?;
        nvcc.args(["-c", "-x", "cu", "-o"]).arg(scratch.path().join("out.o")).arg(source);
        process::run(Tool::Nvcc, nvcc, &[], &[], self.time_limit).map(drop)
    }

    fn nvcc_in(&self, folder: &Path, scratch: &Folder, arguments: &[String]) -> Result<Command, ToolError> {
        let mut nvcc = Command::new(self.path(Tool::Nvcc)?);
        nvcc.current_dir(folder).env("TMPDIR", scratch.path()).args(arguments);
        #[cfg(target_os = "linux")]
        std::os::unix::process::CommandExt::process_group(&mut nvcc, 0);
        Ok(nvcc)
    }

    /// Runs nvcc in `folder`. `arguments` name one architecture, and no input, output or phase. `source` is CUDA C++, or
    /// PTX in a file whose name ends in `.ptx`.
    #[doc(hidden)]
    pub fn compile(
        &self,
        folder: &Path,
        source: &Path,
        arguments: &[String],
        stage: Stage,
    ) -> Result<Compilation, ToolError> {
        let scratch = Folder::new().map_err(broken)?;
        let [rule, ptx, cubin, linked] =
            ["out.d", "out.ptx", "out.cubin", "linked.cubin"].map(|n| scratch.path().join(n));
        let nvcc = || self.nvcc_in(folder, &scratch, arguments);
        let run = |command| process::run(Tool::Nvcc, command, &[], &[], self.time_limit).map(|output| output.log);

        let mut compile = nvcc()?;
        match stage {
            Stage::Ptx => compile.args(["-ptx", "-o"]).arg(&ptx),
            _ => compile
                .args(["-cubin", "-Xptxas=-v", "-o"])
                .arg(&cubin)
                .args(["-keep", "-keep-dir"])
                .arg(scratch.path()),
        };
        let is_ptx = |path: &Path| path.extension().is_some_and(|extension| extension == "ptx");
        if !is_ptx(source) {
            compile.args(["-x", "cu", "-MMD", "-MF"]).arg(&rule);
        }
        // The name that it is given is the one that `assert` and `__FILE__` put in the code.
        let inside = source.strip_prefix(folder).ok().filter(|inside| !inside.to_string_lossy().starts_with('-'));
        compile.arg(inside.unwrap_or(source));
        let mut log = run(compile)?;
        if stage == Stage::Linked {
            let mut link = nvcc()?;
            link.args(["-dlink", "-cubin", "-Xnvlink=-v", "-o"]).arg(&linked).arg(&cubin);
            log += &run(link)?;
        }

        let kept = fs::read_dir(scratch.path()).map_err(broken)?.flatten().map(|entry| entry.path());
        let ptx = [source.to_owned()].into_iter().chain(kept).find(|path| is_ptx(path));
        let ptx = ptx.ok_or_else(|| failed("it wrote no PTX".to_owned()))?;
        let text = |path| fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).map_err(broken);
        Ok(Compilation {
            ptx: text(ptx)?,
            cubin: match stage {
                Stage::Ptx => Vec::new(),
                Stage::Cubin => fs::read(cubin).map_err(broken)?,
                Stage::Linked => fs::read(linked).map_err(broken)?,
            },
            log,
            headers: if is_ptx(source) { Vec::new() } else { headers(&text(rule)?, folder) },
        })
    }
}

fn failed(message: String) -> ToolError {
    ToolError::Failed { tool: Tool::Nvcc, message }
}

fn broken(error: std::io::Error) -> ToolError {
    failed(format!("its temporary files: {error}"))
}

/// `rule` is a Makefile's, with one file on each line after the first.
fn headers(rule: &str, folder: &Path) -> Vec<PathBuf> {
    let names = rule.lines().skip(1).map(|line| line.trim_end_matches('\\').trim().replace("\\ ", " "));
    let files = names.filter_map(|name| folder.join(name).canonicalize().ok()).filter(|path| path.is_file());
    files.filter(|file| !file.ancestors().any(|folder| folder.join("cuda_runtime.h").is_file())).collect()
}
