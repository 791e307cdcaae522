//! The kernels of one build, from however many files.

use std::collections::HashMap;

use aho_corasick::AhoCorasick;
use serde::Serialize;

use super::names::names_file;
use super::{Error, pair};
use crate::model::select::{is_excluded, symbols};
use crate::read::{LaunchFacts, Note, Reading};
use crate::{Arch, Code, Dim3, Failure, Gpu, Kernel, Launch, SharedOptIn};

/// The kernels of one build, or of a baseline.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Build {
    /// One for each kernel and architecture.
    pub entries: Vec<Entry>,
    /// The compiler's version, if the files agree on one.
    pub compiler: Option<String>,
    /// The architecture that was asked for when it was read.
    pub target: Option<Arch>,
    /// What the readers said about the files.
    pub notes: Vec<String>,
    /// What could not be read, so that kernels or their launches may be missing. Nothing passes a check with any.
    pub unknown: Vec<String>,
    /// What a compiler or a framework has refused.
    pub failures: Vec<Failure>,
    /// What an error message among the files says about a launch.
    pub launch: LaunchFacts,
    /// The blocks that are declared for every kernel, also for those of later builds.
    pub blocks: Vec<Dim3>,
    /// The product that `target` is the architecture of, if one was named.
    #[doc(hidden)]
    pub gpu: Option<Gpu>,
    /// The files that were left out, and not read.
    #[doc(hidden)]
    pub excluded: Vec<String>,
}

/// A kernel, where it comes from, and the launches that it must allow.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// Its file's path within the build, if the build is more than a file.
    pub module: Option<String>,
    /// Its resources.
    pub kernel: Kernel,
    /// The blocks that are declared for it.
    pub blocks: Vec<Dim3>,
    /// The dynamic shared memory of those launches, opted in to where need be.
    pub dynamic_shared_bytes: u64,
    /// The launches that the input records for it, as a profile and Triton's metadata do.
    pub launches: Vec<Launch>,
}

/// What a report calls an entry.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Id {
    /// Its file's path within the build.
    pub module: Option<String>,
    /// The kernel's name.
    pub name: String,
    /// Its architecture.
    pub arch: Option<Arch>,
}

impl From<Kernel> for Entry {
    fn from(kernel: Kernel) -> Self {
        Self { module: None, kernel, blocks: Vec::new(), dynamic_shared_bytes: 0, launches: Vec::new() }
    }
}

impl Entry {
    pub(crate) fn id(&self) -> Id {
        Id { module: self.module.clone(), name: self.kernel.name.clone(), arch: self.kernel.arch }
    }

    fn is_in(&self, file: &str) -> bool {
        self.module.as_deref().is_some_and(|module| names_file(file, module))
    }

    /// The most dynamic shared memory in a launch that the input records.
    pub(crate) fn recorded_shared_bytes(&self) -> Option<u64> {
        self.launches.iter().map(|launch| launch.dynamic_shared_bytes).max()
    }

    /// The target of the PTX beside its machine code, if newer GPUs can compile that.
    pub(crate) fn fallback_ptx(&self) -> Option<Arch> {
        self.kernel.ptx_arch.filter(|&arch| arch == arch.base() && matches!(self.kernel.code, None | Some(Code::Cubin)))
    }

    /// Whoever launches a kernel that needs a cluster names one. Where the input does not say which, this is the least.
    pub(crate) fn assumed_cluster(&self) -> Option<Dim3> {
        (self.kernel.needs_cluster && self.kernel.required_cluster.is_none()).then(|| 1.into())
    }

    pub(crate) fn has_declarations(&self) -> bool {
        !self.blocks.is_empty() || self.dynamic_shared_bytes > 0
    }

    /// A launch that has opted in to whatever shared memory it needs.
    pub(crate) fn launch_of(block: Option<Dim3>, dynamic_shared_bytes: u64) -> Launch {
        amended!(Launch { block, shared_opt_in: SharedOptIn::AsNeeded, ..Launch::default() })
            .with_dynamic_shared(dynamic_shared_bytes)
    }
}

impl FromIterator<Kernel> for Build {
    fn from_iter<I: IntoIterator<Item = Kernel>>(kernels: I) -> Self {
        Self { entries: kernels.into_iter().map(Entry::from).collect(), ..Self::default() }
    }
}

impl From<Reading> for Build {
    fn from(reading: Reading) -> Self {
        let Reading { kernels, compiler, launch, notes, failures, launches, .. } = reading;
        let (unknown, notes): (Vec<_>, Vec<_>) = notes.iter().partition(|note| matches!(note, Note::Skipped(_)));
        let [unknown, notes] = [unknown, notes].map(|notes| notes.into_iter().map(Note::to_string).collect());
        let mut build = Self { compiler, launch, notes, unknown, failures, ..kernels.into_iter().collect() };
        let mut by_symbol: HashMap<_, Vec<_>> = HashMap::new();
        launches.into_iter().for_each(|(symbol, launch)| by_symbol.entry(symbol).or_default().push(launch));
        for entry in &mut build.entries {
            entry.launches = by_symbol.get(&entry.kernel.symbol).cloned().unwrap_or_default();
        }
        build
    }
}

impl Build {
    /// Keeps the kernels that `name` stands for: one, the instances of a template, or those that match a pattern.
    #[doc(hidden)]
    pub fn keep(&mut self, name: &str) -> Result<(), Error> {
        let symbols = symbols(self.entries.iter().map(|entry| &entry.kernel), name)?;
        self.entries.retain(|entry| symbols.contains(&entry.kernel.symbol));
        Ok(())
    }

    /// Drops the kernels that `name` stands for, and those of the files that it does. Says whether there were any.
    #[doc(hidden)]
    pub fn exclude(&mut self, name: &str) -> bool {
        let before = self.entries.len() + self.unknown.len();
        self.entries.retain(|entry| !entry.is_in(name) && !is_excluded(&entry.kernel, name));
        self.unknown.retain(|gap| !gap.split_once(": ").is_some_and(|(module, _)| names_file(name, module)));
        self.entries.len() + self.unknown.len() < before || self.excluded.iter().any(|module| names_file(name, module))
    }

    /// Declares that the kernels of the module `name`, or else those that `name` stands for, or with no name all, launch `block`.
    pub fn declare(&mut self, name: Option<&str>, block: Dim3) -> Result<(), Error> {
        self.declare_all(&[(name, block)])
    }

    /// Makes many declarations, in one pass over the kernels.
    pub fn declare_all(&mut self, declarations: &[(Option<&str>, Dim3)]) -> Result<(), Error> {
        // However a name that is no pattern selects a kernel, it is a part of the kernel's name, its symbol or its module.
        let names = declarations.iter().map(|(name, _)| name.unwrap_or("\0"));
        let names = AhoCorasick::new(names).expect("a command line is far below the automaton's limits");
        let mut candidates = vec![Vec::new(); declarations.len()];
        for (index, Entry { module, kernel, .. }) in self.entries.iter().enumerate() {
            for text in [&kernel.name, &kernel.symbol].into_iter().chain(module) {
                names.find_overlapping_iter(text).for_each(|found| candidates[found.pattern()].push(index));
            }
        }
        let add = |blocks: &mut Vec<Dim3>, block| blocks.extend((!blocks.contains(&block)).then_some(block));
        for (&(name, block), mut indices) in declarations.iter().zip(candidates) {
            let entries = &mut self.entries;
            indices.dedup();
            if name.is_none_or(|name| name.contains(['*', '?'])) || indices.is_empty() {
                indices = (0..entries.len()).collect();
            }
            match name {
                None => add(&mut self.blocks, block),
                Some(_) if indices.iter().any(|&index| entries[index].module.as_deref() == name) => {
                    indices.retain(|&index| entries[index].module.as_deref() == name);
                }
                Some(name) if indices.iter().any(|&index| entries[index].is_in(name)) => {
                    indices.retain(|&index| entries[index].is_in(name));
                }
                Some(name) => {
                    let symbols = symbols(indices.iter().map(|&index| &entries[index].kernel), name)?;
                    indices.retain(|&index| symbols.contains(&entries[index].kernel.symbol));
                }
            }
            indices.into_iter().for_each(|index| add(&mut entries[index].blocks, block));
        }
        Ok(())
    }

    /// Takes over what `baseline` declares, but for the blocks of kernels that have some of their own.
    ///
    /// A kernel's new architecture gets what its others had, and a new kernel what is declared for all.
    pub fn inherit(&mut self, baseline: &Self) {
        self.take_over(baseline, &pair::pair(baseline, self));
    }

    pub(crate) fn take_over(&mut self, baseline: &Self, pairing: &pair::Pairing) {
        let declared = baseline.entries.iter().filter(|entry| entry.has_declarations());
        let declared: HashMap<_, _> = declared.map(|entry| (pair::kin(entry), entry)).collect();
        let relatives = pairing.added.iter().map(|&new| (declared.get(&pair::kin(&self.entries[new])).copied(), new));
        let matched = pairing.matched.iter().map(|&(old, new)| (Some(&baseline.entries[old]), new));
        for (old, new) in matched.chain(relatives).collect::<Vec<_>>() {
            let new = &mut self.entries[new];
            new.dynamic_shared_bytes = old.map_or(0, |old| old.dynamic_shared_bytes);
            if new.blocks.is_empty() {
                new.blocks.clone_from(old.map_or(&baseline.blocks, |old| &old.blocks));
            }
        }
        if self.blocks.is_empty() {
            self.blocks.clone_from(&baseline.blocks);
        }
    }

    /// Whether it says that something did not compile, load or launch.
    pub(crate) fn reports_a_failure(&self) -> bool {
        !self.failures.is_empty() || self.launch.has_failed()
    }

    /// A failed launch that it reports, which only `explain` sets against the figures.
    pub(crate) fn reported_launch(&self) -> Option<String> {
        let failure = self.launch.failure().filter(|_| self.failures.is_empty())?;
        Some(format!("the input reports {failure}; `launchfit explain` looks for its cause"))
    }

    /// Why kernels may be missing from it.
    #[doc(hidden)]
    pub fn omissions(&self) -> Vec<String> {
        let failed = self.failures.first().map(|_| "a compiler refused some of it".to_owned());
        self.unknown.iter().cloned().chain(failed).collect()
    }

    /// Everything that keeps its figures from being complete.
    pub(crate) fn gaps(&self) -> Vec<String> {
        let unread = self.entries.iter().filter(|entry| entry.kernel.registers.is_none()).count() as u64;
        let unread = (unread > 0)
            .then(|| format!("the registers of {} could not be read", crate::text::count(unread, "kernel")));
        self.omissions().into_iter().chain(unread).collect()
    }
}
