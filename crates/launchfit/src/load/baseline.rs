//! A build as JSON: a baseline, or what another command saved.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use serde::Deserialize;

use super::pair::resources;
use super::row::{Block, EXPANDED_BYTES, Row};
use super::{Build, Entry, FileError};
use crate::read::reported;
use crate::{Arch, Dim3, Kernel, Launch, read};

const SCHEMA: u64 = 1;

#[derive(Deserialize)]
struct Header {
    schema: u64,
    kind: Option<String>,
}

/// People edit baselines, so a misspelt key is an error.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Baseline {
    #[serde(rename = "schema")]
    _schema: u64,
    #[serde(rename = "kind")]
    _kind: String,
    compiler: Option<String>,
    target: Option<Arch>,
    /// Those that are declared for all kernels.
    blocks: Option<Vec<Block>>,
    kernels: Vec<Row>,
}

/// The output of `list`, `explain`, `inspect` or `run --report`, whose other keys do not matter here.
#[derive(Deserialize)]
struct Saved {
    compiler: Option<String>,
    kernels: Vec<Kernel>,
    #[serde(default)]
    unknown: Vec<String>,
}

/// The blocks that all of several kernels have. A baseline that does not say declares these for new kernels too.
fn common_blocks(entries: &[Entry]) -> Vec<Dim3> {
    let is_varied = |first: &&Entry| entries.iter().any(|entry| entry.kernel.name != first.kernel.name);
    let mut blocks = entries.first().filter(is_varied).map(|first| first.blocks.clone()).unwrap_or_default();
    blocks.retain(|block| entries.iter().all(|entry| entry.blocks.contains(block)));
    blocks
}

/// The text of a document in a schema that is known, and whether it is a baseline.
pub(super) fn text(bytes: &[u8]) -> Result<(Cow<'_, str>, bool), FileError> {
    if !read::text::is_text(bytes) {
        return Err(FileError::Json(serde::de::Error::custom("it is not text")));
    }
    // PowerShell saves a command's output as UTF-16, and some editors add a byte order mark.
    let text = read::text::decode(bytes)?;
    let header: Header = serde_json::from_str(&text)?;
    if header.schema != SCHEMA {
        return Err(FileError::Schema(header.schema));
    }
    Ok((text, header.kind.is_some()))
}

/// `with_failures` gives the kernels of a run's report the launches that failed in it.
pub(super) fn parse(bytes: &[u8], with_failures: bool) -> Result<Build, FileError> {
    let (text, is_baseline) = &text(bytes)?;
    if *is_baseline {
        let Baseline { compiler, target, blocks, kernels, .. } = serde_json::from_str(text)?;
        let mut notes = Vec::new();
        let (mut entries, mut room) = (Vec::new(), EXPANDED_BYTES);
        for row in kernels {
            entries.extend(row.entries(&mut notes, &mut room)?);
        }
        entries.sort_by(|one, other| one.module.cmp(&other.module));
        let blocks = blocks.map_or_else(|| Ok(common_blocks(&entries)), |all| Block::shapes(all, &mut notes))?;
        notes.dedup();
        return Ok(Build { entries, compiler, target, notes, blocks, ..Build::default() });
    }
    let Saved { compiler, kernels, unknown } = serde_json::from_str(text)?;
    let mut build = Build { compiler, unknown, ..kernels.into_iter().collect() };
    // A report of a run lists a kernel again for each way that it was launched.
    let mut seen = HashSet::new();
    build.entries.retain(|entry| seen.insert((entry.kernel.symbol.clone(), entry.kernel.arch, resources(entry))));
    if with_failures {
        add_failed_launches(text, &mut build)?;
    }
    Ok(build)
}

fn add_failed_launches(text: &str, build: &mut Build) -> Result<(), FileError> {
    #[derive(Deserialize)]
    struct Report {
        kernels: Vec<Reported>,
    }
    #[derive(Deserialize)]
    struct Reported {
        symbol: Option<String>,
        #[serde(default)]
        shapes: Vec<Shape>,
    }
    #[derive(Deserialize)]
    struct Shape {
        observed: Option<String>,
        launch: Option<Launch>,
    }
    for Reported { symbol, shapes } in serde_json::from_str::<Report>(text)?.kernels {
        let failed = shapes.iter().filter(|shape| shape.observed.as_ref().is_some_and(|name| name != "CUDA_SUCCESS"));
        for shape in failed {
            build.launch.error.get_or_insert(reported::known(shape.observed.as_deref().unwrap_or_default()));
            let Some(launch) = shape.launch else { continue };
            let entries = build.entries.iter_mut().filter(|entry| Some(&entry.kernel.symbol) == symbol.as_ref());
            entries.for_each(|entry| entry.launches.push(launch));
        }
    }
    Ok(())
}

/// The baseline, sorted and with a line for each set of figures that a kernel has, so that a changed line names its kernel.
pub(super) fn write(build: &Build) -> serde_json::Result<String> {
    let mut entries: Vec<_> = build.entries.iter().collect();
    entries.sort_by_cached_key(|entry| {
        (&entry.kernel.name, entry.kernel.arch, &entry.module, resources(entry), &entry.blocks)
    });
    let (mut groups, mut places) = (Vec::new(), HashMap::new());
    for (row, entry) in entries.into_iter().filter_map(|entry| Some((Row::new(entry)?, entry))) {
        let place = *places.entry((serde_json::to_string(&row)?, entry.module.is_some())).or_insert_with(|| {
            groups.push((row, Vec::new()));
            groups.len() - 1
        });
        groups[place].1.push(entry);
    }
    let rows =
        groups.into_iter().map(|(row, equals)| Ok(format!("    {}", serde_json::to_string(&row.placed(&equals))?)));
    let rows = rows.collect::<serde_json::Result<Vec<_>>>()?.join(",\n");
    let (compiler, target) = (serde_json::to_string(&build.compiler)?, serde_json::to_string(&build.target)?);
    let blocks = match build.blocks.is_empty() && common_blocks(&build.entries).is_empty() {
        true => String::new(),
        false => format!("\n  \"blocks\": {},", serde_json::to_string(&Block::all(&build.blocks))?),
    };
    Ok(format!(
        r#"{{
  "schema": {SCHEMA},
  "kind": "baseline",
  "compiler": {compiler},
  "target": {target},{blocks}
  "kernels": [
{rows}
  ]
}}
"#
    ))
}
