//! Where NVIDIA's software gets installed. The command looks there for its tools, and the library for CUPTI.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// The folders in an environment variable that is written like `PATH`.
pub fn listed(variable: &str) -> Vec<PathBuf> {
    env::var_os(variable).map_or_else(Vec::new, |list| env::split_paths(&list).collect())
}

/// The folder above that of the program `name` on `PATH`.
pub(crate) fn prefix_of(name: impl AsRef<Path>) -> Option<PathBuf> {
    let program = listed("PATH").iter().map(|bin| bin.join(&name)).find(|file| file.is_file())?;
    Some(program.parent()?.parent()?.to_owned())
}

/// The folder above that of this program: its Python environment, if pip installed it.
pub fn own_prefix() -> Option<PathBuf> {
    Some(env::current_exe().ok()?.parent()?.parent()?.to_owned())
}

/// The folders that may be a toolkit, best first.
pub fn toolkits() -> Vec<PathBuf> {
    let mut folders = ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CONDA_PREFIX"].map(listed).concat();
    folders.extend(prefix_of("nvcc"));
    folders.extend(["/usr/local/cuda", "/opt/cuda"].map(PathBuf::from));
    folders.extend(expand(Path::new("/usr/local"), "cuda-*"));
    folders
}

/// The folders that may be a Python environment, best first.
pub fn pythons() -> Vec<PathBuf> {
    let mut folders = ["VIRTUAL_ENV", "CONDA_PREFIX"].map(listed).concat();
    folders.extend(prefix_of("python3"));
    folders.extend(env::home_dir().map(|home| home.join(".local")));
    folders.push("/usr/local".into());
    folders
}

/// Where pip installs for the Pythons under `prefixes`.
pub fn packages(prefixes: &[PathBuf]) -> Vec<PathBuf> {
    below(prefixes, &["lib/python3*/*-packages", "Lib/site-packages"])
}

/// The paths below each of `roots` that match each of `patterns`.
pub fn below(roots: &[PathBuf], patterns: &[&str]) -> Vec<PathBuf> {
    let matches = |root| patterns.iter().flat_map(move |pattern| expand(root, pattern));
    roots.iter().map(PathBuf::as_path).flat_map(matches).collect()
}

/// The paths below `root` that match `pattern`, in which each component may have one `*`.
fn expand(root: &Path, pattern: &str) -> Vec<PathBuf> {
    pattern.split('/').fold(vec![root.to_owned()], |folders, part| {
        let Some((start, end)) = part.split_once('*') else {
            return folders.iter().map(|folder| folder.join(part)).collect();
        };
        let mut paths: Vec<_> = folders.iter().flat_map(|folder| entries(folder)).collect();
        paths.retain(|path| name(path).starts_with(start) && name(path).ends_with(end));
        paths.sort_by(|a, b| b.cmp(a));
        paths
    })
}

pub(crate) fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

pub(crate) fn name(path: &Path) -> &str {
    path.file_name().and_then(OsStr::to_str).unwrap_or("")
}
