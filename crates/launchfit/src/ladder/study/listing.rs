//! A step's PTX and SASS, in stretches that each come from one line of source.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::ladder::Step;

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

/// The step's kernels, and the functions of its module that hold a line of `sources`. An inlined call is charged to
/// the innermost line that is in one of them.
pub fn ptx<'a>(step: &Step, sources: impl Iterator<Item = &'a String> + Clone) -> Excerpt {
    let mut all = Excerpt::default();
    let Some(module) = step.scan() else { return all };
    let own = |(number, path): (u64, String)| {
        let name = sources.clone().find(|name| step.is_source(&path, name))?;
        Some((number, name.rsplit('/').next()?))
    };
    let files: HashMap<u64, &str> = module.files().filter_map(own).collect();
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

/// `inspect`'s listing, which names each function and has a comment at each change of line.
pub(super) fn sass(listing: &str) -> Excerpt {
    let (mut excerpt, mut place, mut is_library) = (Excerpt::default(), None, false);
    for line in listing.lines() {
        if let Some(mark) = line.strip_prefix("  // ") {
            place = Some(mark);
            continue;
        }
        if !line.starts_with([' ', '.']) {
            let is_of = |owner: &&str| line.contains(owner) && !line.contains("closure");
            is_library = !excerpt.is_empty() && ["core::", "alloc::", "launchfit_device::"].iter().any(is_of);
            place = None;
        }
        match is_library {
            true => excerpt.left_out += 1,
            false => excerpt.push(place, line.to_owned()),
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
        let excerpt = ptx(&step, ["mod.rs".to_owned()].iter());
        assert_eq!((places(&excerpt), excerpt.left_out), (vec![("", 2), ("mod.rs:12", 2), ("mod.rs:30", 3)], 4));
    }

    #[test]
    fn a_long_kernel_is_kept_whole_and_a_library_is_not() {
        let long = "  /*0000*/  FADD ;\n".repeat(5000);
        let excerpt =
            sass(&format!("k:\n  // a.rs:1\n{long}  // a.rs:2\n  EXIT ;\ncore::fmt::write:\n  // mod.rs:9\n{long}"));
        assert_eq!((places(&excerpt), excerpt.left_out), (vec![("", 1), ("a.rs:1", 5000), ("a.rs:2", 1)], 5001));
    }
}
