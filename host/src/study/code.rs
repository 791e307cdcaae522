//! A step's text as a study shows it: its Rust, its settings, and the start of its PTX and SASS.

use serde::{Deserialize, Serialize};

use crate::ladder::{Ladder, Step};

/// The most lines that are kept of a listing. A float formatter alone has tens of thousands.
const EXCERPT_LINES: usize = 600;

/// A file of a case.
#[derive(Clone, Debug, PartialEq)]
pub struct File {
    /// Such as `naive.rs`.
    pub name: String,
    /// The `//!` lines that open it, as one paragraph.
    pub header: String,
    /// The lines after them.
    pub lines: Vec<Line>,
}

/// A line of a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    /// Its number, counting from 1. A setting has none.
    pub number: Option<u32>,
    /// Its text.
    pub text: String,
}

/// The start of a listing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Excerpt {
    /// The lines that are kept.
    pub lines: Vec<String>,
    /// How many there were.
    pub all_lines: usize,
}

/// The kernel's own file, if it is known.
pub fn source(case: &Ladder, step: &Step) -> Option<File> {
    Some(rust(&step.file, case.sources.get(&step.file)?))
}

/// Why a step's change helps. A file's header speaks of the first step that uses it, and of no other.
pub fn about(case: &Ladder, step: &Step) -> String {
    let first = case.steps.iter().find(|other| other.file == step.file);
    match source(case, step) {
        Some(file) if step.about.is_empty() && first.is_some_and(|first| first.name == step.name) => file.header,
        _ => step.about.clone(),
    }
}

/// The files that belong to no one step, such as `mod.rs`.
pub fn shared(case: &Ladder) -> Vec<File> {
    let is_shared = |name: &String| case.steps.iter().all(|step| step.file != *name);
    let files = case.sources.iter().filter(|(name, _)| is_shared(name));
    files.map(|(name, text)| rust(name, text)).collect()
}

/// A file without its header and its list of modules.
fn rust(name: &str, text: &str) -> File {
    let all: Vec<&str> = text.lines().collect();
    let header = all.iter().map_while(|line| line.strip_prefix("//!"));
    let header: Vec<_> = header.map(str::trim).collect();
    let is_module = |index: usize| {
        let line = all.get(index).unwrap_or(&"");
        line.starts_with("mod ") && line.ends_with(';')
    };
    let mut lines: Vec<Line> = Vec::new();
    for (index, text) in all.iter().enumerate().skip(header.len()) {
        let lists_module = is_module(index) || text.starts_with("#[cfg") && is_module(index + 1);
        let spare = text.is_empty() && lines.last().is_none_or(|last| last.text.is_empty());
        if !lists_module && !spare {
            lines.push(Line { number: Some(index as u32 + 1), text: (*text).to_owned() });
        }
    }
    File { name: name.to_owned(), header: header.join(" ").replace("  ", " "), lines }
}

/// How a step is built and launched, in the words of its ladder's file.
pub fn settings(case: &Ladder, step: &Step) -> File {
    let lines = step.settings().into_iter().map(|(key, value)| Line { number: None, text: format!("{key} = {value}") });
    let name = case
        .own
        .as_ref()
        .and_then(|own| own.path.file_name())
        .map_or("ladder.toml".into(), |name| name.to_string_lossy());
    File { name: name.into_owned(), header: String::new(), lines: lines.collect() }
}

/// The kernels of a step's module, without line information or the functions that they call.
pub fn ptx(step: &Step) -> Excerpt {
    let mut inside = false;
    let lines = step.ptx().lines().filter(|line| {
        let is_kernel = inside || line.starts_with(".visible .entry");
        inside = is_kernel && *line != "}";
        let word = line.split_whitespace().next().unwrap_or_default();
        let is_debug = word == ".loc" || word.starts_with("$L__tmp") || word.starts_with("$L__func");
        is_kernel && !is_debug && !word.is_empty()
    });
    excerpt(lines.map(|line| line.replace(" \t", " ").replace('\t', "  ")))
}

/// The start of `inspect`'s listing, which is the kernel's own code.
pub(super) fn sass(listing: &str) -> Excerpt {
    excerpt(listing.lines().map(str::to_owned))
}

fn excerpt(mut all: impl Iterator<Item = String>) -> Excerpt {
    let lines: Vec<_> = all.by_ref().take(EXCERPT_LINES).collect();
    Excerpt { all_lines: lines.len() + all.count(), lines }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_keep_their_numbers() {
        let text = "//! One.\n//!\n//! Two.\n\n#[cfg(test)]\nmod tests;\n\n#[cfg(a)]\nfn a() {}\n";
        let file = rust("mod.rs", text);
        let lines = file.lines.iter().map(|line| (line.number, &*line.text));
        assert_eq!(file.header, "One. Two.");
        assert!(lines.eq([(Some(8), "#[cfg(a)]"), (Some(9), "fn a() {}")]));
    }
}
