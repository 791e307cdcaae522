//! Builds a stand-in for the CUDA driver and for CUPTI, so that the code around them is tested without a GPU.

#![allow(dead_code, reason = "each test binary uses its own part of this file")]

use std::fs;
use std::path::Path;
use std::process::Command;

/// Writes `libcuda.so.1` into `folder`.
pub fn build_driver(folder: &Path) {
    build_driver_without(folder, &[]);
}

/// The same, as an older driver that lacks these functions.
pub fn build_driver_without(folder: &Path, functions: &[&str]) {
    build_driver_from(folder, functions, "");
}

/// The same, with memory and a kernel that runs.
pub fn build_driver_with_memory(folder: &Path) {
    let replaced = [
        "cuMemAlloc_v2",
        "cuModuleLoadData",
        "cuModuleGetGlobal_v2",
        "cuLaunchKernel",
        "cuLaunchKernelEx",
        "cuCtxSynchronize",
        "cuStreamSynchronize",
    ];
    let restored: String = replaced.iter().map(|name| format!("#undef {name}\n")).collect();
    build_driver_from(folder, &replaced, &(restored + include_str!("mock_memory.c")));
}

fn build_driver_from(folder: &Path, hidden: &[&str], more: &str) {
    let renamed: String = hidden.iter().map(|name| format!("#define {name} hidden_{name}\n")).collect();
    let flags = ["-shared", "-fPIC", "-Wl,-soname,libcuda.so.1,-Bsymbolic", "-ldl"];
    compile(&(renamed + include_str!("mock_driver.c") + more), &folder.join("libcuda.so.1"), &flags);
}

/// Writes `libcupti.so.13` into `folder`.
pub fn build_cupti(folder: &Path) {
    compile(include_str!("mock_cupti.c"), &folder.join("libcupti.so.13"), &["-shared", "-fPIC"]);
}

/// Compiles C with the compiler that Rust links with.
pub fn compile(source: &str, output: &Path, flags: &[&str]) {
    let file = output.with_extension("c");
    fs::create_dir_all(output.parent().unwrap()).unwrap();
    fs::write(&file, source).unwrap();
    let mut cc = Command::new("cc");
    cc.arg(&file).arg("-o").arg(output).args(flags);
    assert!(cc.status().unwrap().success(), "{cc:?} failed");
    fs::remove_file(file).unwrap();
}
