//! The text of the source lines that a report shows.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::inspect::{Inspection, Location};

/// The input names the files, so only those that look like source code are opened.
const EXTENSIONS: [&str; 15] =
    ["rs", "cu", "cuh", "c", "cc", "cpp", "cxx", "h", "hh", "hpp", "hxx", "inl", "inc", "py", "jl"];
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
            let extension = Path::new(path).extension()?.to_str()?;
            let folders = std::iter::once(Path::new("")).chain(near.ancestors());
            let is_source = |path: &PathBuf| {
                let is_small = |m: std::fs::Metadata| m.is_file() && m.len() <= MAX_FILE_BYTES;
                EXTENSIONS.contains(&extension) && path.metadata().is_ok_and(is_small)
            };
            let found = folders.map(|folder| folder.join(path)).find(is_source)?;
            Some(String::from_utf8_lossy(&std::fs::read(found).ok()?).into_owned())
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
