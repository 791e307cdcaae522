//! The settings with which a build script compiles kernels, from the record that its builder left in the target directory.

use std::fs;
use std::path::{Path, PathBuf};

use launchfit_build::{Panic, PtxBuilder, Record};
use toml::{Table, Value};

use super::crates::MANIFEST;
use crate::fit::edit::shown;
use crate::fit::{Error, Request};

/// How many folders above the kernels a build script is looked for.
const LEVELS: usize = 3;
const BUILDERS: [&str; 3] = ["launchfit-build", "launchfit-cuda-builder", "cuda_builder"];

/// A build script that uses one of the builders.
struct Script {
    package: PathBuf,
    path: PathBuf,
}

impl Script {
    fn of(package: &Path) -> Option<Self> {
        let manifest: Table =
            fs::read_to_string(package.join(MANIFEST)).ok()?.trim_start_matches('\u{feff}').parse().ok()?;
        let targets = manifest.get("target").and_then(Value::as_table).into_iter().flat_map(Table::values);
        let tables = targets.filter_map(Value::as_table).chain([&manifest]);
        let mut dependencies = tables.filter_map(|table| table.get("build-dependencies")?.as_table()).flatten();
        dependencies.find(|entry| BUILDERS.iter().any(|builder| super::crates::is_on(*entry, builder)))?;
        let name = manifest.get("package")?.get("build").and_then(Value::as_str).unwrap_or("build.rs");
        Some(Self { package: package.canonicalize().ok()?, path: package.join(name) }).filter(|it| it.path.is_file())
    }

    /// What it has built since it was last edited.
    fn records(&self) -> Result<Vec<Record>, Error> {
        let edited = self.path.metadata()?.modified()?;
        let metadata = super::cargo(&self.package, &["metadata", "--no-deps", "--offline", "--format-version=1"])?;
        let metadata: serde_json::Value = serde_json::from_str(&metadata).map_err(|it| Error::Rust(it.to_string()))?;
        let folder = |key| metadata.get(key)?.as_str().map(Path::new);
        let mut all = folder("build_directory").or(folder("target_directory")).map(Record::all).unwrap_or_default();
        all.retain(|(record, time)| record.package == self.package && *time >= edited);
        Ok(all.into_iter().map(|(record, _)| record).collect())
    }
}

/// Whether the package in `folder` builds kernels in its build script.
pub(super) fn has_builder(folder: &Path) -> bool {
    Script::of(folder).is_some()
}

/// The record for the kernels at `source`, from a script above or beside them. `None` if no script builds them.
pub(super) fn find(source: &Path, workspace: &Path, request: &Request) -> Result<Option<Record>, Error> {
    let above = source.ancestors().skip(1).take(LEVELS);
    let listed = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let beside = source.ancestors().skip(1).take(2).chain([workspace]).flat_map(listed);
    let mut packages: Vec<_> = above.map(Path::to_owned).chain(beside).collect();
    packages.sort();
    packages.dedup();

    let name = source.with_extension("");
    let name = name.iter().rfind(|&part| part != "mod").unwrap_or_default().to_string_lossy().into_owned();
    let (mut records, mut unfollowed) = (Vec::new(), None);
    for script in packages.iter().filter_map(|package| Script::of(package)) {
        let names_it = fs::read(&script.path).is_ok_and(|text| String::from_utf8_lossy(&text).contains(&name));
        let is_near = source.starts_with(&script.package) || script.package.starts_with(workspace);
        if names_it || is_near {
            let own = script.records()?;
            // One that has never run may build these kernels, whatever its text says.
            if own.iter().all(|record| record.source != source) && (names_it || own.is_empty()) {
                unfollowed.get_or_insert(script.path);
            }
            records.extend(own.into_iter().filter(|record| record.source == source));
        }
    }
    match unfollowed.filter(|_| records.is_empty()) {
        Some(script) => Err(Error::Input(format!(
            "{} has not built these kernels since it last changed, so its settings are not known\n\
             help: run `cargo check` in its package, with your build's features and variables, and try again",
            shown(&script).display()
        ))),
        None => choose(records, request),
    }
}

/// Of the modules that are built from one source, the one that `request` means.
fn choose(mut records: Vec<Record>, request: &Request) -> Result<Option<Record>, Error> {
    records.sort_by(|a, b| a.name.cmp(&b.name));
    let names = Vec::from_iter(records.iter().map(|record| &*record.name)).join(", ");
    if let Some(name) = &request.module {
        records.retain(|record| record.name == *name);
        if records.is_empty() {
            let known = if names.is_empty() { "no build script builds these kernels" } else { "it has" };
            return Err(Error::Input(format!("there is no module `{name}`: {known} {names}").trim_end().to_owned()));
        }
    }
    let has_cfgs = |record: &Record| request.cfgs.iter().all(|cfg| record.cfgs().contains(cfg));
    if records.iter().any(has_cfgs) {
        records.retain(has_cfgs);
    }
    if records.iter().any(|record| !record.is_like(&records[0])) {
        let names = Vec::from_iter(records.iter().map(|record| &*record.name)).join(", ");
        return Err(Error::Input(format!(
            "it is built as several modules with different settings: {names}\nhelp: choose one with --module"
        )));
    }
    Ok(records.pop())
}

/// The builder for a crate that no script builds. rust-cuda's has other defaults than ours.
pub(super) fn default_builder(folder: &Path, is_rust_cuda: bool) -> PtxBuilder {
    let builder = PtxBuilder::new(folder);
    if is_rust_cuda { builder.fma_contraction(true).line_info(true).panic(Panic::Trap) } else { builder }
}
