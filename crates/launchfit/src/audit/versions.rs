//! One kernel of one file, as it is built for each architecture.

use std::collections::HashMap;

use super::{Risk, Supply};
use crate::load::Entry;
use crate::load::narrow::is_variant;
use crate::load::pair::lasting_name;
use crate::model::code::rank;
use crate::{Arch, Code, Gpu, Kernel, Loads, loads};

/// What is left of a kernel whose body is compiled out: nothing, or a `printf` that says so.
const EMPTY_REGISTERS: u32 = 4;
const PRINTING_REGISTERS: u32 = 24;

pub(super) struct Versions<'a> {
    /// The same number for the copies of a kernel in other files.
    pub identity: usize,
    /// At least one.
    pub entries: Vec<&'a Entry>,
}

/// The kernels of a build, in its order.
pub(super) fn group(entries: &[Entry]) -> Vec<Versions<'_>> {
    let (mut groups, mut places, mut identities) = (Vec::new(), HashMap::new(), HashMap::new());
    for entry in entries {
        let place = *places.entry((&entry.module, &entry.kernel.symbol)).or_insert_with(|| {
            let next = identities.len();
            let identity = *identities.entry(lasting_name(entry)).or_insert(next);
            groups.push(Versions { identity, entries: Vec::new() });
            groups.len() - 1
        });
        groups[place].entries.push(entry);
    }
    groups
}

/// Of compiled code, only Triton's comes with its launches.
pub(super) fn is_tritons(entry: &Entry) -> bool {
    !entry.launches.is_empty() && matches!(entry.kernel.code, Some(Code::Cubin | Code::Ptx))
}

impl<'a> Versions<'a> {
    pub fn module(&self) -> Option<&'a str> {
        self.entries[0].module.as_deref()
    }

    pub fn is_variant(&self) -> bool {
        self.entries.iter().any(|entry| is_variant(entry))
    }

    pub fn is_compiled_at_run_time(&self) -> bool {
        is_tritons(self.entries[0])
    }

    fn kernels(&self) -> impl Iterator<Item = &'a Kernel> {
        self.entries.iter().map(|entry| &entry.kernel)
    }

    /// Those that `gpu` would load, or else the nearest. There are several if several sources build the kernel.
    pub fn loaded(&self, gpu: Arch) -> Vec<&'a Entry> {
        let key = |kernel: &Kernel| (rank(kernel, gpu), kernel.registers.is_some());
        let best = self.kernels().map(key).max();
        self.entries.iter().copied().filter(|entry| Some(key(&entry.kernel)) == best).collect()
    }

    pub fn supply(&self, kernel: &Kernel, gpu: Arch) -> Supply {
        match loads(kernel, gpu) {
            _ if kernel.arch.is_none() && kernel.code != Some(Code::Ptx) => Supply::Unknown,
            Loads::This if kernel.code == Some(Code::Ptx) => Supply::Jit,
            Loads::This => Supply::Cubin,
            _ if self.is_compiled_at_run_time() => Supply::Jit,
            Loads::Ptx => Supply::Jit,
            Loads::Nothing => Supply::Nothing,
            _ => Supply::Unknown,
        }
    }

    pub fn is_stub(&self, kernel: &Kernel) -> bool {
        let most = self.kernels().filter_map(|other| other.registers).max().unwrap_or(0);
        match kernel.registers {
            Some(..=EMPTY_REGISTERS) => most > EMPTY_REGISTERS,
            Some(..=PRINTING_REGISTERS) => most >= 3 * PRINTING_REGISTERS,
            _ => false,
        }
    }

    pub fn bound_differs(&self) -> bool {
        let bound = |kernel: &Kernel| (kernel.launch_bound, kernel.required_block);
        self.kernels().any(|kernel| bound(kernel) != bound(&self.entries[0].kernel))
    }

    /// A warning if nothing bounds `kernel`, and another of the versions takes a larger block.
    pub fn smaller_block(&self, kernel: &Kernel, gpu: &Gpu) -> Option<Risk> {
        let is_free = |kernel: &&Kernel| kernel.launch_bound.is_none() && kernel.required_block.is_none();
        let own = Some(kernel).filter(is_free).filter(|kernel| loads(kernel, gpu.arch()) == Loads::This)?;
        let max_block = gpu.limits().max_block(own.registers?);
        if max_block == gpu.limits().threads_per_block {
            return None;
        }
        let others = self.kernels().filter(is_free).filter(|other| !self.is_stub(other));
        let largest = |other: &Kernel| crate::max_block(other, &Gpu::from_arch(other.arch?).ok()?);
        let max_block_elsewhere = others.filter_map(largest).max()?;
        (max_block < max_block_elsewhere).then_some(Risk::SmallerBlock { max_block, max_block_elsewhere })
    }
}
