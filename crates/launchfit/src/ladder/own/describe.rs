//! What a step's entry leaves unsaid: which file holds its kernel, and what it changes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::Kernel;
use crate::ptx::Module;
use anyhow::Result;

use crate::compile;
use crate::ladder::{Ladder, Step};

/// Keeps the text of `sources` in `ladder`, and tells `step`, which was compiled from `path`, what its module calls each.
pub fn add_sources(
    step: &mut Step,
    path: &Path,
    sources: &[PathBuf],
    folder: &Path,
    ladder: &mut Ladder,
) -> Result<()> {
    let module = step.scan();
    let named: BTreeMap<u64, String> = module.iter().flat_map(Module::files).collect();
    // Cargo's paths are relative to the crate's workspace, which is its folder or one above.
    let resolve = |name: &str| path.ancestors().find_map(|base| base.join(name).canonicalize().ok());
    let is_binary = matches!(compile::Source::at(path, folder)?, compile::Source::Code(compile::Code::Cubin(_)));
    let (mut paths, mut names) = (Vec::new(), Vec::new());
    for file in sources {
        let name = pathdiff::diff_paths(file, folder).unwrap_or_else(|| file.clone()).display().to_string();
        let text = if is_binary { String::new() } else { compile::read_text(file)? };
        let own = named.values().filter(|named| resolve(named).as_ref() == Some(file));
        paths.extend(own.map(|named| (named.clone(), name.clone())));
        ladder.sources.insert(name.clone(), text);
        names.push(name);
    }
    // A template's kernel is in a header, and a crate's in any of its files.
    let own = |file: u64| paths.iter().find(|known| named.get(&file) == Some(&known.0));
    let holder = module.zip(step.kernel.as_ref()).and_then(|(module, symbol)| {
        module.lines(module.function(symbol)?, |file| own(file).is_some()).find_map(|line| own(line.source?.0))
    });
    step.file = holder.map_or(&names[0], |known| &known.1).clone();
    (step.paths, step.includes) = (paths.into_iter().collect(), names);
    Ok(())
}

/// What differs from the step that it changes. The grid and nvcc's arguments count only when nothing else does.
pub fn change(step: &Step, ladder: &Ladder) -> String {
    let parent = step.from.as_ref().and_then(|from| ladder.step(from).ok());
    let mut parts = Vec::new();
    match parent.filter(|parent| parent.source == step.source) {
        None => parts.push(step.source.clone()),
        Some(parent) if parent.kernel != step.kernel => {
            parts.extend(step.kernel.iter().map(|symbol| Kernel::new(symbol).name))
        }
        Some(_) => {}
    }
    let (old, new) = (parent.unwrap_or(&Step::default()).settings(), step.settings());
    let short = |key: &str| key.split_once('.').unwrap_or_default().1.to_owned();
    let added = new.iter().filter(|setting| !old.contains(setting) && setting.1 != "trap");
    let added = added.map(|(key, value)| format!("{} = {value}", short(key)));
    let dropped = old.iter().filter(|(key, _)| key != "build.panic" && new.iter().all(|setting| setting.0 != *key));
    let dropped = dropped.map(|(key, _)| match key.as_str() {
        "launch.block" => "the occupancy API's block".to_owned(),
        _ => format!("no {}", short(key)),
    });
    let (minor, major): (Vec<_>, Vec<_>) =
        added.chain(dropped).partition(|part| part.contains("grid.") || part.contains("nvcc"));
    parts.extend(major);
    [parts, minor, vec!["the same again".to_owned()]]
        .into_iter()
        .find(|parts| !parts.is_empty())
        .unwrap_or_default()
        .join(", ")
}
