//! Builds the CUDA C++ peers into a shared library. Their source is embedded, so the benchmark runs from anywhere.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use launchfit::Arch;
use rayon::prelude::*;

macro_rules! sources {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("cuda/", $name)))),*] };
}

const SOURCES: [(&str, &str); 11] = sources!(
    "peer.cuh",
    "reciprocal.cu",
    "work_queue.cu",
    "printf.cu",
    "stack_table.cu",
    "heap_table.cu",
    "rounding.cu",
    "register_cap.cu",
    "matrix_product.cu",
    "tensor_cores_same.cu",
    "conversions.cu"
);

/// Whether nvcc finds cuBLAS, which is not part of every toolkit.
pub fn has_cublas() -> bool {
    run(Command::new("nvcc").args(["-E", "-x", "cu", "-include", "cublasLt.h", "/dev/null"])).is_ok()
}

/// Builds the library in `dir`.
pub fn build(dir: &Path, arch: Arch, with_cublas: bool) -> Result<PathBuf> {
    for (name, text) in SOURCES {
        fs::write(dir.join(name), text)?;
    }
    let nvcc = || {
        let mut nvcc = Command::new("nvcc");
        nvcc.current_dir(dir).args(["-O3", "-std=c++17", "-Xcompiler=-fPIC", &format!("-arch={arch}")]);
        nvcc
    };
    let mut stems: Vec<&str> = SOURCES.iter().filter_map(|(name, _)| name.strip_suffix(".cu")).collect();
    stems.retain(|&stem| with_cublas || stem != "matrix_product");
    let libraries: &[&str] = if with_cublas { &["-lcublas", "-lcublasLt"] } else { &[] };
    stems.par_iter().try_for_each(|stem| run(nvcc().args(["-c", &format!("{stem}.cu")])).map(drop))?;
    run(nvcc().args(["-shared", "-o", "peers.so"]).args(stems.iter().map(|stem| format!("{stem}.o"))).args(libraries))?;
    Ok(dir.join("peers.so"))
}

/// Such as `13.0.88`.
pub fn version() -> Result<String> {
    let text = run(Command::new("nvcc").arg("--version"))?;
    let version = text.split_once(", V").and_then(|(_, rest)| rest.split_whitespace().next());
    Ok(version.context("nvcc did not give its version")?.to_owned())
}

fn run(nvcc: &mut Command) -> Result<String> {
    let output = nvcc.output().context("the peers need nvcc on PATH")?;
    ensure!(output.status.success(), "nvcc failed\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
