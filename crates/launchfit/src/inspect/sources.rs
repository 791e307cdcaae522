//! The text of the source lines that a report shows.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::inspect::{Inspection, Location};
use crate::read::text;

/// The languages in which a file need not look like C.
const EXTENSIONS: [&str; 13] = ["rs", "cu", "cuh", "h", "inl", "inc", "py", "jl", "f", "f90", "cuf", "mojo", "mlir"];
const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_LINE_CHARS: usize = 200;

/// Lines of source files. The default has none, and a report then gives only their places.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    lines: HashMap<(Arc<str>, u32), String>,
    /// Paths in this folder are shown relative to it.
    folder: PathBuf,
}

impl Sources {
    /// Takes the lines that `inspections` name from the files that `read` gives for their paths.
    pub fn new(inspections: &[Inspection], mut read: impl FnMut(&str) -> Option<String>) -> Self {
        let mut wanted: BTreeMap<&Arc<str>, BTreeSet<u32>> = BTreeMap::new();
        for inspection in inspections {
            let found = inspection.findings.iter().flat_map(|finding| &finding.sites);
            let live = inspection.profile.iter().flat_map(|profile| &profile.lines);
            let sites = found.chain(live.map(|line| &line.site));
            for location in sites.filter_map(|site| site.location.as_ref()) {
                wanted.entry(&location.file).or_default().insert(location.line);
            }
        }
        let mut lines = HashMap::new();
        for (path, numbers) in wanted {
            let text = read(path).unwrap_or_default();
            for (line, number) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
                if numbers.contains(&number) {
                    let line = line.trim_end().chars().take(MAX_LINE_CHARS).collect();
                    lines.insert((path.clone(), number), line);
                }
            }
        }
        Self { lines, folder: PathBuf::new() }
    }

    /// Reads the files from disk. A relative path is tried in the current folder, then in `near` and those above it.
    pub fn from_disk(inspections: &[Inspection], near: &Path) -> Self {
        let near = std::path::absolute(near).unwrap_or_default();
        let sources = Self::new(inspections, |path| {
            let folders = std::iter::once(Path::new("")).chain(near.ancestors());
            let is_small = |path: &PathBuf| path.metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_FILE_BYTES);
            let found = folders.map(|folder| folder.join(path)).find(is_small)?;
            let bytes = std::fs::read(&found).ok().filter(|bytes| text::is_text(bytes))?;
            Some(text::decode(&bytes).ok()?.into_owned()).filter(|text| is_source(&found, text))
        });
        Self { folder: std::env::current_dir().unwrap_or_default(), ..sources }
    }

    /// The path to show for the file.
    pub(crate) fn path(&self, location: &Location) -> String {
        let path = Path::new(&*location.file);
        path.strip_prefix(&self.folder).unwrap_or(path).display().to_string()
    }

    /// The text of the line, if its file was found.
    pub fn line(&self, location: &Location) -> Option<&str> {
        self.lines.get(&(location.file.clone(), location.line)).map(String::as_str)
    }
}

/// The input names the files, and must not get a key or a password quoted in a report. So a file has to be named as
/// source code is, or to read like C++ under any name that is not hidden.
fn is_source(path: &Path, text: &str) -> bool {
    let is_named =
        path.extension().is_some_and(|found| EXTENSIONS.iter().any(|known| found.eq_ignore_ascii_case(known)));
    let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let is_code = |line: &str| line.contains(';') && line.contains(['(', '[', '{']) || line.starts_with("#define");
    is_named || !is_hidden && text.lines().any(is_code)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn source_code_of_any_name_is_shown_and_secrets_are_not() {
        for name in ["Field.H", "basic.tcc", "Core", "k.def"] {
            assert!(is_source(Path::new(name), "// Sums.\nx[i] += y;"), "{name}");
        }
        assert!(is_source(Path::new("k.py"), "x[i] += y"));
        for (name, text) in [("passwd", "root:x:0:0:Admin (ops):/root:/bin/sh"), (".profile", "f() { export KEY=1; }")]
        {
            assert!(!is_source(Path::new(name), text), "{name}");
        }
    }
}
