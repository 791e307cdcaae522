//! Where CUPTI may be. The driver does not include it: toolkits, conda environments and wheels do.

use std::cmp::Reverse;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::CUPTI_VARIABLE;
use crate::installed::{self, below, entries, listed, name};
use crate::{INJECTION_VARIABLE, PREFIX_LINK};

const LIBRARY: &str = "libcupti.so";
const OLDEST_MAJOR: u32 = 10;

/// Below a folder of Python packages. The first is `nvidia/cuda_cupti` up to CUDA 12, and `nvidia/cu13` since.
const IN_PACKAGES: [&str; 3] = ["nvidia/cu*/lib", "torch/lib", "triton/backends/nvidia/lib/cupti*"];
/// Below a toolkit, a conda environment or a virtual environment.
const IN_PREFIX: [&str; 5] = ["lib", "lib64", "extras/CUPTI/lib64", "extras/CUPTI/lib", "targets/*/lib"];

/// The files to try, best first.
///
/// A process can hold only one library of a name, so the program's own copy comes before any other: first the one
/// that it has loaded, then the one that it would load.
pub fn candidates(driver_major: u32) -> Vec<PathBuf> {
    if let Some(chosen) = env::var_os(CUPTI_VARIABLE).filter(|chosen| !chosen.is_empty()) {
        let chosen = std::path::absolute(&chosen).unwrap_or_else(|_| chosen.into());
        return match chosen.is_dir() {
            true => in_folder(&chosen, driver_major),
            false => vec![chosen],
        };
    }
    let mapped = mapped_files(&fs::read("/proc/self/maps").unwrap_or_default());
    let mut files: Vec<_> = mapped.iter().filter(|file| is_cupti(file)).cloned().collect();
    for folder in folders(&mapped) {
        files.extend(in_folder(&folder, driver_major));
    }
    let majors = (OLDEST_MAJOR..=driver_major).rev();
    files.extend(majors.map(|major| PathBuf::from(format!("{LIBRARY}.{major}"))));
    files
}

fn folders(mapped: &[PathBuf]) -> Vec<PathBuf> {
    // The name that a program was started by is in its virtual environment; the executable behind it is not.
    let started_in = env::args_os().next().and_then(|name| match name.as_bytes().contains(&b'/') {
        true => Some(std::path::absolute(name).ok()?.parent()?.parent()?.to_owned()),
        false => installed::prefix_of(name),
    });
    let prefixes = started_in.into_iter().chain(["VIRTUAL_ENV", "CONDA_PREFIX"].map(listed).concat());
    let prefixes = prefixes.chain(installed::toolkits()).chain(installed::pythons());
    let link = env::var_os(INJECTION_VARIABLE).map(|library| Path::new(&library).with_file_name(PREFIX_LINK));
    let prefixes = prefixes.chain(link.and_then(|link| link.read_link().ok()));

    let is_packages = |folder: &&Path| folder.ends_with("site-packages") || folder.ends_with("dist-packages");
    let mut packages: Vec<_> =
        mapped.iter().filter_map(|file| file.ancestors().find(is_packages)).map(Path::to_owned).collect();
    packages.dedup();
    packages.extend(listed("PYTHONPATH"));

    let mut folders = below(&packages, &IN_PACKAGES);
    folders.extend(listed("LD_LIBRARY_PATH"));
    for prefix in prefixes.map(|prefix| [prefix]) {
        folders.extend(below(&installed::packages(&prefix), &IN_PACKAGES));
        folders.extend(below(&prefix, &IN_PREFIX));
    }
    // An empty or relative entry would load code from wherever the program happens to run.
    folders.retain(|folder| folder.is_absolute());
    folders
}

/// The CUPTI libraries in `folder`, newest first, without those that need a newer driver.
fn in_folder(folder: &Path, driver_major: u32) -> Vec<PathBuf> {
    // `libcupti.so.13` names its CUDA release. `libcupti.so.2025.3.1` and `libcupti.so` do not.
    let major = |file: &Path| {
        let number = name(file).split_once(".so.")?.1.split('.').next()?;
        number.parse::<u32>().ok().filter(|&major| major < 100)
    };
    let mut files: Vec<_> = entries(folder).filter(|file| is_cupti(file)).collect();
    if files.iter().any(|file| major(file).is_some()) {
        files.retain(|file| major(file).is_some_and(|major| major <= driver_major));
    }
    files.sort_by_key(|file| Reverse(major(file)));
    files
}

/// The files in the text of `/proc/self/maps`.
fn mapped_files(maps: &[u8]) -> Vec<PathBuf> {
    let file = |line: &[u8]| {
        let start = line.iter().position(|&byte| byte == b'/')?;
        Some(PathBuf::from(OsStr::from_bytes(&line[start..])))
    };
    let mut files: Vec<_> = maps.split(|&byte| byte == b'\n').filter_map(file).collect();
    files.dedup();
    files
}

/// Wheels that bundle CUPTI rename it, as in `libcupti-ae79a72e.so.12`.
fn is_cupti(file: &Path) -> bool {
    name(file).starts_with(LIBRARY) || (name(file).starts_with("libcupti-") && name(file).contains(".so"))
}
