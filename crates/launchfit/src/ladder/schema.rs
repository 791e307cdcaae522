//! A ladder as a value. The suite's cases, a user's file, a sweep and `fit` each make one, and a saved run holds it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Argument, Own};
use crate::compile::{Code, Settings};

/// One way to be refused, and the steps out of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ladder {
    /// Its folder's name, with hyphens.
    #[serde(default)]
    pub name: String,
    /// Its place among the cases.
    pub order: u32,
    /// What its kernels do, in a few words.
    pub title: String,
    /// Why the first step is refused.
    pub why: String,
    /// The same in a few words.
    #[serde(default)]
    pub cause: String,
    /// The size of the input that the suite times.
    pub len: u64,
    /// What `len` counts.
    pub unit: String,
    /// From naive to fixed.
    #[serde(rename = "step")]
    pub steps: Vec<Step>,
    /// The text of each of its source files, by name.
    #[serde(default)]
    pub sources: BTreeMap<String, String>,
    /// What only a ladder of one's own has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub own: Option<Own>,
}

/// One kernel source, built and launched in one way.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    /// Unique within its case.
    pub name: String,
    /// Its case's name.
    #[serde(default)]
    pub case: String,
    /// Its file, without `.rs`. By default that is named after the step.
    #[serde(default)]
    pub source: String,
    /// The name of its file among the ladder's sources.
    #[serde(default)]
    pub file: String,
    /// The step that it changes. By default that is the one before.
    pub from: Option<String>,
    /// What it changes, in a few words.
    pub change: String,
    /// Why that helps. A step that is the first to use its file has the file's header instead.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub about: String,
    /// What the change is claimed to reduce. A test asks ptxas.
    pub saves: Option<Saving>,
    /// Whether it ends a ladder, and so handles any length, and any block unless it names its own.
    #[serde(default)]
    pub fixed: bool,
    /// Which kind of data it takes, in a case that has several.
    pub variant: Option<String>,
    /// How it is compiled.
    #[serde(default)]
    pub build: Settings,
    /// How it is launched.
    #[serde(default)]
    pub launch: Setup,
    /// Whether a sweep made it, from the first step.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub swept: bool,
    /// The symbol of the one kernel to run. Without it, every kernel of the module runs in turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kernel: Option<String>,
    /// In a ladder of one's own: what the kernel is given.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arguments: Vec<Argument>,
    /// In a ladder of one's own: for each path in the module's line information, the name among the sources.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub paths: BTreeMap<String, String>,
    /// In a ladder of one's own: the sources that went into it. A built-in step has all of its case's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub includes: Vec<String>,
    /// What it was compiled to.
    #[serde(skip)]
    pub code: Code,
}

/// A resource that a step reduces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Saving {
    /// Registers per thread.
    Registers,
    /// Stack per thread.
    Stack,
}

/// The launch's shape, and the state of the context around it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Setup {
    /// Threads per block. Without it the occupancy API chooses.
    pub block: Option<Shape>,
    /// The most threads that the occupancy API may choose.
    pub block_limit: Option<u32>,
    /// How the number of blocks follows from the input and the block.
    pub grid: Grid,
    /// Dynamic shared memory per block.
    pub dynamic_shared_bytes: u64,
    /// Whether to allow the kernel more than 48 KiB of it.
    pub shared_opt_in: bool,
    /// Blocks per cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<Shape>,
    /// Whether all blocks are resident at once, so that they can synchronise.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cooperative: bool,
    /// The context's stack limit, if it is raised.
    pub stack_limit_bytes: Option<u64>,
    /// The context's heap limit, if it is raised.
    pub heap_limit_mib: Option<u64>,
    /// How little device memory to leave free.
    pub free_memory: Option<FreeMemory>,
    /// Whether the kernel's indirect calls really run, and so use the stack that ptxas cannot count.
    pub makes_indirect_calls: bool,
}

/// The size of a grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grid {
    /// Enough blocks for each thread to have this much of the input.
    PerThread(u64),
    /// This many times the blocks that the GPU holds at once, and at most one for each item.
    Waves(u64),
    /// For blocks that loop over the input: one for this many items, and no fewer than one wave.
    Looping(u64),
    /// This many blocks.
    Blocks(Shape),
    /// Enough blocks for this many threads in each dimension.
    Threads(Shape),
}

/// The extents of a block or a grid, written `256` or `[16, 16]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Extents", into = "Extents")]
pub struct Shape(pub [u32; 3]);

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a whole number such as 256, or a list such as [16, 16]")]
enum Extents {
    One(u32),
    Several(Vec<u32>),
}

impl Shape {
    /// The product of its extents.
    pub fn count(self) -> u64 {
        self.0.iter().fold(1, |product, &extent| product.saturating_mul(extent.into()))
    }
}

impl From<u32> for Shape {
    fn from(extent: u32) -> Self {
        Self([extent, 1, 1])
    }
}

impl TryFrom<Extents> for Shape {
    type Error = &'static str;

    fn try_from(extents: Extents) -> Result<Self, Self::Error> {
        match extents {
            Extents::One(extent) => Ok(extent.into()),
            Extents::Several(all) if !(1..=3).contains(&all.len()) => Err("a shape has one to three extents"),
            Extents::Several(all) => Ok(Self(std::array::from_fn(|axis| all.get(axis).copied().unwrap_or(1)))),
        }
    }
}

impl From<Shape> for Extents {
    fn from(shape: Shape) -> Self {
        match shape.0 {
            [x, 1, 1] => Self::One(x),
            [x, y, 1] => Self::Several(vec![x, y]),
            all => Self::Several(all.into()),
        }
    }
}

impl Default for Grid {
    fn default() -> Self {
        Self::PerThread(1)
    }
}

/// How little device memory a step runs with. The suite allocates the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FreeMemory {
    /// Half of what the kernel's stack would add to the context's reservation, on whatever GPU this is.
    HalfTheStack,
    /// At most this much.
    Mib(u64),
}
