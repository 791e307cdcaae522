//! A step's PTX and SASS, in stretches that each come from one line of source.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::inspect::OwnFiles;
use crate::ladder::{Ladder, Step};

/// A kernel's own code, whole. The library functions that it calls are only counted: a float formatter alone has tens
/// of thousands of lines.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Excerpt {
    /// In order.
    pub stretches: Vec<Stretch>,
    /// How many lines of other functions are left out.
    pub left_out: usize,
}

/// Consecutive lines of a listing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stretch {
    /// The line that they come from, such as `naive.rs:12`.
    pub place: Option<String>,
    /// The lines.
    pub lines: Vec<String>,
}

impl Excerpt {
    fn push(&mut self, place: Option<&str>, line: String) {
        match self.stretches.last_mut().filter(|last| last.place.as_deref() == place) {
            Some(last) => last.lines.push(line),
            None => self.stretches.push(Stretch { place: place.map(str::to_owned), lines: vec![line] }),
        }
    }

    /// How many lines are kept.
    pub fn len(&self) -> usize {
        self.stretches.iter().map(|stretch| stretch.lines.len()).sum()
    }

    /// Whether none is.
    pub fn is_empty(&self) -> bool {
        self.stretches.is_empty()
    }
}

/// The files of a step's module that the reader can see. PTX, SASS, live registers and findings are all charged to
/// the innermost line that is in one of them.
pub(super) fn shown_files(case: &Ladder, step: &Step) -> OwnFiles {
    let shown = |(_, path): (u64, String)| {
        let name = case.sources.keys().find(|name| step.is_source(&path, name))?;
        Some((path, name.clone()))
    };
    step.scan().map(|module| module.files().filter_map(shown).collect()).unwrap_or_default()
}

/// The step's kernels, and the functions of its module that hold a line of the `shown` files.
pub(super) fn ptx(step: &Step, shown: &OwnFiles) -> Excerpt {
    let mut all = Excerpt::default();
    let Some(module) = step.scan() else { return all };
    let files: HashMap<_, _> = module.files().filter_map(|(number, path)| Some((number, shown.get(&path)?))).collect();
    for function in module.functions() {
        let mut listed = Excerpt::default();
        for line in module.lines(function, |file| files.contains_key(&file)) {
            let place = line.source.map(|(file, number)| format!("{}:{number}", files[&file]));
            listed.push(place.as_deref(), line.text.replace(" \t", " ").replace('\t', "  "));
        }
        let is_kept = match function.is_entry {
            true => step.kernel.as_deref().is_none_or(|symbol| symbol == function.symbol),
            false => listed.stretches.iter().any(|stretch| stretch.place.is_some()),
        };
        match is_kept {
            true => all.stretches.append(&mut listed.stretches),
            false => all.left_out += listed.len(),
        }
    }
    all
}

/// `inspect`'s listing, which names each function and has a comment at each change of line. The kernel comes first.
/// A function with a library's name is left out, unless it holds a line of the `shown` files.
pub(super) fn sass(listing: &str, shown: &OwnFiles) -> Excerpt {
    fn mark(line: &str) -> Option<&str> {
        line.strip_prefix("  // ")
    }
    let is_shown =
        |place: &str| place.rsplit_once(':').is_some_and(|(file, _)| shown.values().any(|name| name == file));
    let (mut excerpt, lines) = (Excerpt::default(), listing.lines().collect::<Vec<_>>());
    for function in lines.chunk_by(|_, next| next.starts_with([' ', '.'])) {
        let is_of = |owner: &&str| function[0].contains(owner) && !function[0].contains("closure");
        let is_library = ["core::", "alloc::", "launchfit_device::"].iter().any(is_of);
        let is_kept = excerpt.is_empty() || !is_library || function.iter().copied().filter_map(mark).any(is_shown);
        let mut place = None;
        for &line in function {
            match mark(line) {
                Some(next) => place = Some(next),
                None if is_kept => excerpt.push(place, line.to_owned()),
                None => excerpt.left_out += 1,
            }
        }
    }
    excerpt
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compile::Code;

    fn places(excerpt: &Excerpt) -> Vec<(&str, usize)> {
        excerpt.stretches.iter().map(|stretch| (stretch.place.as_deref().unwrap_or(""), stretch.lines.len())).collect()
    }

    #[test]
    fn inlined_ptx_is_charged_to_the_innermost_own_line() {
        let module = ".version 8.0\n.func f();\n.visible .entry k()\n{\n.loc 1 12 8\nadd;\n\
            .loc 2 55 9, function_name $L__s, inlined_at 1 12 8\n$L__tmp0:\nmul;\n\
            .loc 1 30 1, function_name $L__s, inlined_at 2 55 9\n{ call f; }\nret;\n}\n\
            .func f()\n{\n.loc 2 7 0\nret;\n}\n.file 1 \"src/a/mod.rs\"\n.file 2 \"core/mod.rs\"";
        let step = Step { case: "a".into(), code: Code::Ptx(module.into()), ..Step::default() };
        let case = Ladder { sources: [("mod.rs".into(), String::new())].into(), ..Ladder::default() };
        let excerpt = ptx(&step, &shown_files(&case, &step));
        assert_eq!((places(&excerpt), excerpt.left_out), (vec![("", 2), ("mod.rs:12", 2), ("mod.rs:30", 3)], 4));
    }

    #[test]
    fn a_long_kernel_is_kept_whole_and_a_library_is_not() {
        let long = "  /*0000*/  FADD ;\n".repeat(5000);
        let listing = format!("k:\n  // a.rs:1\n{long}  // a.rs:2\n  EXIT ;\ncore::fmt::write:\n  // mod.rs:9\n{long}");
        let excerpt = sass(&listing, &OwnFiles::new());
        assert_eq!((places(&excerpt), excerpt.left_out), (vec![("", 1), ("a.rs:1", 5000), ("a.rs:2", 1)], 5001));
    }

    #[test]
    fn a_function_with_a_shown_line_is_kept_whatever_its_name() {
        let listing = "k:\n  EXIT ;\n<Point as core::fmt::Display>::fmt:\n  // mod.rs:9\n  FADD ;\n\
            core::fmt::write:\n  // a library's mod.rs:9\n  FMUL ;\n";
        let excerpt = sass(listing, &[("src/a/mod.rs".into(), "mod.rs".into())].into());
        assert_eq!((places(&excerpt), excerpt.left_out), (vec![("", 3), ("mod.rs:9", 1)], 2));
    }
}
