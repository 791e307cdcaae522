//! CUDA C++, through nvcc.

use std::path::{Path, PathBuf};

use super::{Assembled, Code, Error, Job, Module, Profile};
use crate::tools::interrupt::Folder;
use crate::tools::{Compilation, Stage};

/// Arguments of nvcc's that leave no trace in the PTX.
const FOR_PTXAS: [&str; 4] = ["-Xptxas", "--ptxas-options", "-maxrregcount", "--maxrregcount"];

pub(super) fn module(job: &Job<'_>, path: &Path, folder: &Path) -> Result<Module, Error> {
    let lines = (job.settings.profile == Profile::Release).then_some("-lineinfo");
    let words = &job.settings.nvcc;
    let is_verbose = |at: usize| words[at] == "-Xptxas=-v" || words[at..].starts_with(&["-Xptxas".into(), "-v".into()]);
    if is_relocatable(words) || (0..words.len()).any(|at| is_one_of(&words[at], &FOR_PTXAS) && !is_verbose(at)) {
        let Assembled { cubin, sources, .. } = assembled(job, path, folder, lines)?;
        return Ok(Module { code: Code::Cubin(cubin), sources });
    }
    let Compilation { ptx, headers, .. } = job.toolkit.compile(folder, path, &arguments(job, lines), Stage::Ptx)?;
    Ok(Module { code: Code::Ptx(job.settings.limit(&ptx, job.kernels)?.into()), sources: sources(path, headers) })
}

/// With a limit, nvcc runs twice: to PTX, which gets the limit, and on from there with the same arguments.
pub(super) fn assembled(job: &Job<'_>, path: &Path, folder: &Path, more: Option<&str>) -> Result<Assembled, Error> {
    let mut arguments = arguments(job, more);
    let stage = if is_relocatable(&arguments) { Stage::Linked } else { Stage::Cubin };
    if stage == Stage::Cubin {
        // nvcc would take a comma for the end of the option.
        arguments.extend((job.kernels.len() == 1).then(|| format!("-Xptxas=--entry={}", job.kernels[0])));
    }
    if !job.settings.has_limit() {
        let Compilation { ptx, cubin, log, headers } = job.toolkit.compile(folder, path, &arguments, stage)?;
        return Assembled::new(ptx, cubin, log, sources(path, headers));
    }
    let first = job.toolkit.compile(folder, path, &arguments, Stage::Ptx)?;
    let (scratch, ptx) = (Folder::new()?, job.settings.limit(&first.ptx, job.kernels)?);
    let limited = scratch.path().join("limited.ptx");
    std::fs::write(&limited, &ptx)?;
    let Compilation { cubin, log, .. } = job.toolkit.compile(folder, &limited, &arguments, stage)?;
    Assembled::new(ptx, cubin, log, sources(path, first.headers))
}

fn arguments(job: &Job<'_>, more: Option<&str>) -> Vec<String> {
    let own = &job.settings.nvcc;
    let arch = (!names_arch(own)).then(|| match job.settings.arch {
        // The PTX is for the one, and any machine code for the other.
        Some(own) if own.base() != job.arch.base() && own.compiles_for(job.arch) => {
            format!("-gencode=arch={},code={}", own.to_string().replace("sm", "compute"), job.arch)
        }
        own => format!("-arch={}", own.unwrap_or(job.arch)),
    });
    let debug = (job.settings.profile == Profile::Debug).then_some("-G");
    arch.into_iter().chain(debug.into_iter().chain(more).map(str::to_owned)).chain(own.iter().cloned()).collect()
}

pub(super) fn names_arch(words: &[String]) -> bool {
    words.iter().any(|word| is_one_of(word, &["-arch", "--gpu-architecture", "-gencode", "--generate-code"]))
}

fn is_one_of(word: &str, options: &[&str]) -> bool {
    options.contains(&word.split('=').next().unwrap_or_default())
}

fn is_relocatable(words: &[String]) -> bool {
    let is_rdc = |at: &usize| is_one_of(&words[*at], &["-rdc", "--relocatable-device-code"]);
    let value = |at: usize| words[at].split_once('=').map(|parts| parts.1).or(words.get(at + 1).map(String::as_str));
    (0..words.len()).rfind(is_rdc).and_then(value) == Some("true")
}

fn sources(path: &Path, headers: Vec<PathBuf>) -> Vec<PathBuf> {
    [path.to_owned()].into_iter().chain(headers).collect()
}
