//! A step's text as a study shows it: its source and its settings.

use crate::ladder::{Ladder, Step};

/// A file of a case.
#[derive(Clone, Debug, PartialEq)]
pub struct File {
    /// Such as `naive.rs`.
    pub name: String,
    /// The `//!` lines that open a step's own file, as one paragraph.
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

/// The kernel's own file, if it is known.
pub fn source(case: &Ladder, step: &Step) -> Option<File> {
    let text = case.sources.get(&step.file)?;
    let header = Vec::from_iter(text.lines().map_while(|line| line.strip_prefix("//!")).map(str::trim));
    Some(File { header: header.join(" ").replace("  ", " "), ..rust(&step.file, text, header.len()) })
}

/// Why a step's change helps. A file's header speaks of the first step that uses it, and of no other.
pub fn about(case: &Ladder, step: &Step) -> String {
    let first = case.steps.iter().find(|other| other.file == step.file);
    match source(case, step) {
        Some(file) if step.about.is_empty() && first.is_some_and(|first| first.name == step.name) => file.header,
        _ => step.about.clone(),
    }
}

/// The files that belong to no one step, such as `mod.rs`. Their headers stay among their lines, because they can hold drawings.
pub fn shared(case: &Ladder) -> Vec<File> {
    let is_shared = |name: &String| case.steps.iter().all(|step| step.file != *name);
    let files = case.sources.iter().filter(|(name, _)| is_shared(name));
    files.map(|(name, text)| rust(name, text, 0)).collect()
}

/// A file without its first `skipped` lines and its list of modules.
fn rust(name: &str, text: &str, skipped: usize) -> File {
    let all: Vec<&str> = text.lines().collect();
    let is_module = |index: usize| {
        let line = all.get(index).unwrap_or(&"");
        line.starts_with("mod ") && line.ends_with(';')
    };
    let mut lines: Vec<Line> = Vec::new();
    for (index, text) in all.iter().enumerate().skip(skipped) {
        let lists_module = is_module(index) || text.starts_with("#[cfg") && is_module(index + 1);
        let spare = text.is_empty() && lines.last().is_none_or(|last| last.text.is_empty());
        if !lists_module && !spare {
            lines.push(Line { number: Some(index as u32 + 1), text: (*text).to_owned() });
        }
    }
    File { name: name.to_owned(), header: String::new(), lines }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_keep_their_numbers() {
        let text = "//! One.\n//!\n//! Two.\n\n#[cfg(test)]\nmod tests;\n\n#[cfg(a)]\nfn a() {}\n";
        let case = Ladder { sources: [("a.rs".into(), text.into())].into(), ..Ladder::default() };
        let file = source(&case, &Step { file: "a.rs".into(), ..Step::default() }).unwrap();
        let lines = file.lines.iter().map(|line| (line.number, &*line.text));
        assert_eq!(file.header, "One. Two.");
        assert!(lines.eq([(Some(8), "#[cfg(a)]"), (Some(9), "fn a() {}")]));
    }
}
