//! The kernels of one build, from however many files.

use std::collections::HashSet;

use serde::Serialize;

use super::Error;
use crate::model::code::cannot_run;
use crate::{Arch, Dim3, Kernel, Launch, SharedOptIn, built_for, select};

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
        Self { module: None, kernel, blocks: Vec::new(), dynamic_shared_bytes: 0 }
    }
}

impl Entry {
    pub(crate) fn id(&self) -> Id {
        Id { module: self.module.clone(), name: self.kernel.name.clone(), arch: self.kernel.arch }
    }

    /// A launch that has opted in to whatever shared memory it needs.
    pub(crate) fn launch_of(block: Option<Dim3>, dynamic_shared_bytes: u64) -> Launch {
        Launch { block, shared_opt_in: SharedOptIn::AsNeeded, ..Launch::default() }
            .with_dynamic_shared(dynamic_shared_bytes)
    }
}

impl FromIterator<Kernel> for Build {
    fn from_iter<I: IntoIterator<Item = Kernel>>(kernels: I) -> Self {
        Self { entries: kernels.into_iter().map(Entry::from).collect(), ..Self::default() }
    }
}

impl Build {
    /// Keeps the code that is nearest to `target`, with a note if that GPU cannot run it.
    pub(super) fn narrow_to(&mut self, target: Arch) {
        let kernels = self.entries.iter().map(|entry| entry.kernel.clone());
        let nearest = built_for(kernels.collect(), target);
        self.notes.extend(cannot_run(&nearest, &target.to_string(), target));
        let nearest: HashSet<_> = nearest.iter().map(|kernel| (&kernel.symbol, kernel.arch)).collect();
        self.entries.retain(|Entry { kernel, .. }| nearest.contains(&(&kernel.symbol, kernel.arch)));
        for Entry { kernel, .. } in &mut self.entries {
            kernel.arch.get_or_insert(target);
        }
        self.target = Some(target);
    }

    /// Declares that the kernels of the module `name`, or else the kernel `name`, or with no name all, launch `block`.
    pub fn declare(&mut self, name: Option<&str>, block: Dim3) -> Result<(), Error> {
        let is_module = self.entries.iter().any(|entry| entry.module.as_deref() == name);
        let mut symbols = HashSet::new();
        if let Some(name) = name.filter(|_| !is_module) {
            let kernels = self.entries.iter().map(|entry| entry.kernel.clone());
            symbols.extend(select(kernels.collect(), name)?.into_iter().map(|kernel| kernel.symbol));
        }
        for entry in &mut self.entries {
            let named = name.is_none() || entry.module.as_deref() == name || symbols.contains(&entry.kernel.symbol);
            if named && !entry.blocks.contains(&block) {
                entry.blocks.push(block);
            }
        }
        Ok(())
    }

    /// Takes over what `baseline` declares, but for the blocks of kernels that have some of their own.
    pub fn inherit(&mut self, baseline: &Self) {
        for (old, new) in super::pair::pair(&baseline.entries, &self.entries).matched {
            let (old, new) = (&baseline.entries[old], &mut self.entries[new]);
            new.dynamic_shared_bytes = old.dynamic_shared_bytes;
            if new.blocks.is_empty() {
                new.blocks.clone_from(&old.blocks);
            }
        }
    }
}
