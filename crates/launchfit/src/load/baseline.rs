//! A build as JSON: a baseline, or what another command saved.

use std::borrow::Cow;
use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::pair::resources;
use super::{Build, Entry, FileError};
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

/// A baseline leaves out the symbol, whose hash would change the file with every build.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    #[serde(skip_serializing_if = "Option::is_none")]
    module: Option<String>,
    name: String,
    arch: Option<Arch>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ptx_arch: Option<Arch>,
    registers: u32,
    stack_bytes: Option<u64>,
    spill_store_bytes: Option<u64>,
    spill_load_bytes: Option<u64>,
    static_shared_bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    barriers: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    launch_bound: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    required_block: Option<[u32; 3]>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    blocks: Vec<Block>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dynamic_shared_bytes: Option<u64>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "a block is a number such as 256, or three such as [32, 32, 1]")]
enum Block {
    Threads(u32),
    Shape([u32; 3]),
}

impl Block {
    /// Numbers that could be taken for the extents of one block are written as shapes.
    fn all(blocks: &[Dim3]) -> Vec<Self> {
        let is_clear = !matches!(blocks, [_, _, Dim3([1, 1, 1])]);
        let block = |block: &Dim3| match block.0 {
            [threads, 1, 1] if is_clear => Self::Threads(threads),
            shape => Self::Shape(shape),
        };
        blocks.iter().map(block).collect()
    }

    fn shapes(blocks: Vec<Self>, notes: &mut Vec<String>) -> Result<Vec<Dim3>, FileError> {
        let threads = |block: &Self| if let Self::Threads(threads) = *block { Some(threads) } else { None };
        let numbers = blocks.iter().map(threads).collect::<Option<Vec<_>>>().unwrap_or_default();
        if let [x, y] | [x, y, _] = numbers[..] {
            let z = numbers.get(2).copied();
            let advice = format!("for one block of that shape, write [[{x}, {y}, {}]]", z.unwrap_or(1));
            if x == y || z.is_some_and(|z| [1, x, y].contains(&z)) {
                return Err(FileError::Blocks(format!("{numbers:?} is a list of blocks; {advice}")));
            } else if Dim3([x, y, z.unwrap_or(1)]).count() <= 1024 {
                notes.push(format!("the baseline's {numbers:?} is {} blocks; {advice}", numbers.len()));
            }
        }
        let shape = |block| match block {
            Self::Threads(threads) => Dim3::from(threads),
            Self::Shape(shape) => Dim3(shape),
        };
        Ok(blocks.into_iter().map(shape).collect())
    }
}

/// The blocks that all of several kernels have. A baseline that does not say declares these for new kernels too.
fn common_blocks(entries: &[Entry]) -> Vec<Dim3> {
    let is_varied = |first: &&Entry| entries.iter().any(|entry| entry.kernel.name != first.kernel.name);
    let mut blocks = entries.first().filter(is_varied).map(|first| first.blocks.clone()).unwrap_or_default();
    blocks.retain(|block| entries.iter().all(|entry| entry.blocks.contains(block)));
    blocks
}

impl Row {
    fn new(entry: &Entry) -> Option<Self> {
        let kernel = &entry.kernel;
        Some(Self {
            module: entry.module.clone(),
            name: kernel.name.clone(),
            arch: kernel.arch,
            ptx_arch: entry.fallback_ptx(),
            registers: kernel.registers?,
            stack_bytes: kernel.stack_bytes,
            spill_store_bytes: kernel.spill_store_bytes,
            spill_load_bytes: kernel.spill_load_bytes,
            static_shared_bytes: kernel.static_shared_bytes,
            // One barrier for each block never limits occupancy.
            barriers: kernel.barriers.filter(|&count| count > 1),
            launch_bound: kernel.launch_bound,
            required_block: kernel.required_block,
            blocks: Block::all(&entry.blocks),
            dynamic_shared_bytes: Some(entry.dynamic_shared_bytes).filter(|&bytes| bytes > 0),
        })
    }

    fn entry(self, notes: &mut Vec<String>) -> Result<Entry, FileError> {
        // Copying from a web page can turn a space into a no-break space, which no compiler writes.
        let name = self.name.replace('\u{a0}', " ");
        // A baseline does not keep its callees' spills, but they would be on the stack.
        let in_callees = self.stack_bytes.filter(|&bytes| bytes == 0);
        Ok(Entry {
            module: self.module,
            kernel: Kernel {
                symbol: name.clone(),
                name,
                arch: self.arch,
                ptx_arch: self.ptx_arch,
                registers: Some(self.registers),
                stack_bytes: self.stack_bytes,
                spill_store_bytes: self.spill_store_bytes,
                spill_load_bytes: self.spill_load_bytes,
                callee_spill_store_bytes: self.spill_store_bytes.and(in_callees),
                callee_spill_load_bytes: self.spill_load_bytes.and(in_callees),
                static_shared_bytes: self.static_shared_bytes,
                barriers: self.barriers,
                launch_bound: self.launch_bound,
                required_block: self.required_block,
                ..Kernel::default()
            },
            blocks: Block::shapes(self.blocks, notes)?,
            launches: Vec::new(),
            dynamic_shared_bytes: self.dynamic_shared_bytes.unwrap_or(0),
        })
    }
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

pub(super) fn parse(bytes: &[u8]) -> Result<Build, FileError> {
    let (text, is_baseline) = &text(bytes)?;
    if *is_baseline {
        let Baseline { compiler, target, blocks, kernels, .. } = serde_json::from_str(text)?;
        let mut notes = Vec::new();
        let entries = kernels.into_iter().map(|row| row.entry(&mut notes)).collect::<Result<Vec<_>, _>>()?;
        let blocks = blocks.map_or_else(|| Ok(common_blocks(&entries)), |all| Block::shapes(all, &mut notes))?;
        notes.dedup();
        return Ok(Build { entries, compiler, target, notes, blocks, ..Build::default() });
    }
    let Saved { compiler, kernels, unknown } = serde_json::from_str(text)?;
    let mut build = Build { compiler, unknown, ..kernels.into_iter().collect() };
    // A report of a run lists a kernel again for each way that it was launched.
    let mut seen = HashSet::new();
    build.entries.retain(|entry| seen.insert((entry.kernel.symbol.clone(), entry.kernel.arch, resources(entry))));
    Ok(build)
}

/// Gives the kernels of a run's report the launches that failed in it.
pub(super) fn add_failed_launches(bytes: &[u8], build: &mut Build) -> Result<(), FileError> {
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
    for Reported { symbol, shapes } in serde_json::from_str::<Report>(&text(bytes)?.0)?.kernels {
        let failed = shapes.iter().filter(|shape| shape.observed.as_ref().is_some_and(|name| name != "CUDA_SUCCESS"));
        for launch in failed.filter_map(|shape| shape.launch) {
            let entries = build.entries.iter_mut().filter(|entry| Some(&entry.kernel.symbol) == symbol.as_ref());
            entries.for_each(|entry| entry.launches.push(launch));
        }
    }
    Ok(())
}

/// The baseline, sorted and with a line for each kernel, so that a changed line names its kernel.
pub(super) fn write(build: &Build) -> serde_json::Result<String> {
    let mut entries: Vec<_> = build.entries.iter().collect();
    entries.sort_by_cached_key(|entry| (entry.id(), resources(entry), entry.blocks.clone()));
    let rows = entries.into_iter().filter_map(Row::new).map(|row| Ok(format!("    {}", serde_json::to_string(&row)?)));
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
