//! One line of a baseline.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Entry, FileError};
use crate::{Arch, Dim3, Kernel, read};

/// The most that a baseline may take once each row stands for all of its files and architectures.
pub(super) const EXPANDED_BYTES: u64 = 1 << 30;

/// One kernel, with every file and architecture in which its figures are the same. A baseline leaves out the symbol, whose
/// hash would change the file with every build.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Row {
    #[serde(skip_serializing_if = "Option::is_none")]
    module: Option<String>,
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    arch: Option<Arch>,
    /// In place of `arch`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    archs: Vec<Option<Arch>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ptx_arch: Option<Arch>,
    registers: u32,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    registers_are_lower_bound: bool,
    stack_bytes: Option<u64>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    stack_is_lower_bound: bool,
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
    /// In place of `module` and `arch`: the architectures in each file.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    modules: BTreeMap<String, Vec<Option<Arch>>>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged, expecting = "a block is a number such as 256, or three such as [32, 32, 1]")]
pub(super) enum Block {
    Threads(u32),
    Shape([u32; 3]),
}

impl Block {
    /// Numbers that could be taken for the extents of one block are written as shapes.
    pub(super) fn all(blocks: &[Dim3]) -> Vec<Self> {
        let is_clear = !matches!(blocks, [_, _, Dim3([1, 1, 1])]);
        let block = |block: &Dim3| match block.0 {
            [threads, 1, 1] if is_clear => Self::Threads(threads),
            shape => Self::Shape(shape),
        };
        blocks.iter().map(block).collect()
    }

    pub(super) fn shapes(blocks: Vec<Self>, notes: &mut Vec<String>) -> Result<Vec<Dim3>, FileError> {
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

impl Row {
    /// The entry's figures, in no file and for no architecture.
    pub(super) fn new(entry: &Entry) -> Option<Self> {
        let kernel = &entry.kernel;
        Some(Self {
            module: None,
            name: kernel.name.clone(),
            arch: None,
            archs: Vec::new(),
            modules: BTreeMap::new(),
            registers_are_lower_bound: kernel.registers_are_lower_bound,
            stack_is_lower_bound: kernel.stack_is_lower_bound,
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

    /// The same, for the files and architectures of `entries`.
    pub(super) fn placed(mut self, entries: &[&Entry]) -> Self {
        if let [first, rest @ ..] = entries
            && rest.iter().all(|entry| entry.module == first.module)
        {
            self.module.clone_from(&first.module);
            match rest {
                [] => self.arch = first.kernel.arch,
                _ => self.archs = entries.iter().map(|entry| entry.kernel.arch).collect(),
            }
            return self;
        }
        for Entry { module, kernel, .. } in entries {
            self.modules.entry(module.clone().unwrap_or_default()).or_default().push(kernel.arch);
        }
        self
    }

    /// One for each file and architecture, of which there is room for `room` more.
    pub(super) fn entries(mut self, notes: &mut Vec<String>, room: &mut u64) -> Result<Vec<Entry>, FileError> {
        let (archs, modules) = (std::mem::take(&mut self.archs), std::mem::take(&mut self.modules));
        let has_one_place = self.module.is_some() || self.arch.is_some() || !archs.is_empty();
        if self.arch.is_some() && !archs.is_empty()
            || has_one_place && !modules.is_empty()
            || modules.values().any(Vec::is_empty)
        {
            let words = format!(
                "{} needs one of \"arch\", \"archs\" and \"modules\", with an architecture for each file",
                self.name
            );
            return Err(FileError::Json(serde::de::Error::custom(words)));
        }
        let mut places: Vec<_> = archs.into_iter().map(|arch| (self.module.as_ref(), arch)).collect();
        places.extend(modules.iter().flat_map(|(module, archs)| archs.iter().map(move |&arch| (Some(module), arch))));
        if places.is_empty() {
            places.push((self.module.as_ref(), self.arch));
        }
        let size = |module: Option<&String>| {
            size_of::<Entry>() + 2 * self.name.len() + 12 * self.blocks.len() + module.map_or(0, String::len)
        };
        let bytes = places.iter().map(|place| size(place.0) as u64).sum();
        *room = room
            .checked_sub(bytes)
            .ok_or(read::Error::TooLarge { what: "bytes for a baseline's kernels", limit: EXPANDED_BYTES })?;
        let entry = self.clone().entry(notes)?;
        let placed = |(module, arch): (Option<&String>, _)| Entry {
            module: module.cloned(),
            kernel: amended!(Kernel { arch, ..entry.kernel.clone() }),
            ..entry.clone()
        };
        Ok(places.into_iter().map(placed).collect())
    }

    fn entry(self, notes: &mut Vec<String>) -> Result<Entry, FileError> {
        // Copying from a web page can turn a space into a no-break space, which no compiler writes.
        let name = self.name.replace('\u{a0}', " ");
        // A baseline does not keep its callees' spills, but they would be on the stack.
        let in_callees = self.stack_bytes.filter(|&bytes| bytes == 0);
        Ok(Entry {
            module: self.module,
            kernel: amended!(Kernel {
                symbol: name.clone(),
                name,
                arch: self.arch,
                ptx_arch: self.ptx_arch,
                registers: Some(self.registers),
                registers_are_lower_bound: self.registers_are_lower_bound,
                stack_bytes: self.stack_bytes,
                stack_is_lower_bound: self.stack_is_lower_bound,
                spill_store_bytes: self.spill_store_bytes,
                spill_load_bytes: self.spill_load_bytes,
                callee_spill_store_bytes: self.spill_store_bytes.and(in_callees),
                callee_spill_load_bytes: self.spill_load_bytes.and(in_callees),
                static_shared_bytes: self.static_shared_bytes,
                barriers: self.barriers,
                launch_bound: self.launch_bound,
                required_block: self.required_block,
                ..Kernel::default()
            }),
            blocks: Block::shapes(self.blocks, notes)?,
            launches: Vec::new(),
            dynamic_shared_bytes: self.dynamic_shared_bytes.unwrap_or(0),
        })
    }
}
