//! The suite's own cases, as the build script embedded them.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Result, anyhow, ensure};
use launchfit::compile::Code;
use launchfit::ladder::form::Source;
use launchfit::ladder::{Ladder, is_named};

/// A case's name, its `ladder.toml`, the name and the text of each source, and each step's source and PTX.
type Embedded = (&'static str, &'static str, Texts, Texts);
type Texts = &'static [(&'static str, &'static str)];

/// It is alone here, and never inlined, so that editing a kernel recompiles little else.
mod embedded {
    #[inline(never)]
    pub fn all() -> &'static [super::Embedded] {
        &include!(concat!(env!("OUT_DIR"), "/cases.rs"))
    }
}

fn read(&(name, text, sources, modules): &Embedded) -> Result<Ladder> {
    let path = Path::new(&name.replace('-', "_")).join("ladder.toml");
    let mut case = Source { path: &path, folder: Path::new(""), text }.parse()?.ladder(name);
    case.sources = sources.iter().map(|&(name, text)| (name.to_owned(), text.to_owned())).collect();
    for (step, &(source, ptx)) in case.steps.iter_mut().zip(modules) {
        (step.source, step.file, step.code) = (source.to_owned(), format!("{source}.rs"), Code::Ptx(ptx.into()));
        ensure!(case.sources.contains_key(&step.file), "{}: there is no {}", path.display(), step.file);
    }
    Ok(case)
}

/// Every case, in order, or the mistake in the file of one.
pub fn checked_cases() -> Result<&'static [Ladder]> {
    static CASES: LazyLock<Result<Vec<Ladder>>> = LazyLock::new(|| {
        let mut cases = embedded::all().iter().map(read).collect::<Result<Vec<_>>>()?;
        cases.sort_by_key(|case| case.order);
        Ok(cases)
    });
    CASES.as_deref().map_err(|error| anyhow!("{error:#}"))
}

/// The same, once they have been checked.
pub fn cases() -> &'static [Ladder] {
    checked_cases().expect("the cases' files have no mistake")
}

/// The case of this name.
pub fn case(name: &str) -> Result<&'static Ladder> {
    checked_cases()?.iter().find(|case| is_named(&case.name, name)).ok_or_else(|| {
        let names: Vec<&str> = cases().iter().map(|case| case.name.as_str()).collect();
        let help = if name.ends_with(".toml") { "\nhelp: a ladder's file goes after `--ladder`" } else { "" };
        anyhow!("there is no case `{name}`: the cases are {}{help}", names.join(", "))
    })
}
