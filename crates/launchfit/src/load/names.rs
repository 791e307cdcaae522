//! What a file's name promises. Its content decides how it is read, and its name only what it is a fault to lack.

use std::path::Path;

use wildmatch::WildMatch;

pub(super) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|known| found.eq_ignore_ascii_case(known)))
}

/// Whether it is named as a shared library is, with any version after the `.so`.
pub(crate) fn is_library(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').ends_with(".so")
        || has_extension(path, &["dll", "pyd"])
}

/// Whether it is named as PTX, a cubin or a fatbin is.
pub(super) fn is_gpu_code(path: &Path) -> bool {
    has_extension(path, &["ptx", "cubin", "fatbin"])
}

/// Whether it is named as compiled code or an archive is.
pub(super) fn promises_code(path: &Path) -> bool {
    let others = ["o", "a", "exe", "whl", "conda", "zip", "tar", "tgz", "gz", "bz2", "xz", "zst", "lzma"];
    is_gpu_code(path) || is_library(path) || has_extension(path, &others)
}

/// Whether it is named as a log, a message or a profile is. Source code and manuals quote such things, and report none.
pub(super) fn is_log(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    // A rotated log ends in a number.
    let kind = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').rsplit('.').next().unwrap_or_default();
    let is_manual = ["readme", "cmake", "change", "license"].iter().any(|start| name.starts_with(start))
        || [".rst.", ".md."].iter().any(|part| name.contains(part));
    ["log", "txt", "out", "err", "stdout", "stderr", "csv"].contains(&kind) && !is_manual
}

/// Whether `pattern` is the path `module`, or matches it or its last part, or does so of an archive or a folder around it.
/// Without a dot or a slash it has to be the whole path.
pub(super) fn names_file(pattern: &str, module: &str) -> bool {
    let paths = module.match_indices('/').map(|(end, _)| &module[..end]).chain([module]);
    let mut names = paths.flat_map(|path| {
        [path].into_iter().chain(path.rsplit('/').next().filter(|name| path == module || name.contains('.')))
    });
    pattern == module || pattern.contains(['.', '/']) && names.any(|name| WildMatch::new(pattern).matches(name))
}
