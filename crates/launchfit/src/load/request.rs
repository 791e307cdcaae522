//! What a caller wants of the files that are read.

use crate::{Arch, Kernel};

/// What to read files for.
#[derive(Clone, Copy, Default)]
pub struct Request<'a> {
    /// The GPU that PTX is assembled for, where it has no cubin.
    pub target: Option<Arch>,
    /// In place of a target, several GPUs.
    pub survey: Option<Survey<'a>>,
    /// Whether the paths were only come across, so that some may have no kernels.
    pub is_lenient: bool,
    /// Whether a file may be a message without a kernel, and a run's report gives the launches that failed in it.
    pub takes_messages: bool,
    /// Names and patterns of what to leave out. The files among them are not read.
    pub excluded: &'a [String],
    /// Told of bytes of GPU code: how many more have been found, and how many more have been read.
    pub progress: Option<&'a (dyn Fn(u64, u64) + Sync)>,
}

/// Several GPUs. Assembling a whole library for each would take hours, so only the kernels that matter are.
#[derive(Clone, Copy)]
pub struct Survey<'a> {
    /// Their architectures.
    pub archs: &'a [Arch],
    /// Whether a kernel's registers are needed. `None` if no kernel's are.
    pub needs: Option<&'a (dyn Fn(&Kernel) -> bool + Sync)>,
}

impl Request<'_> {
    /// For one GPU, or for the files' own architectures.
    pub fn of(target: Option<Arch>) -> Self {
        Self { target, ..Self::default() }
    }

    pub(super) fn excludes(&self, module: &str) -> bool {
        !module.is_empty() && self.excluded.iter().any(|pattern| super::names::names_file(pattern, module))
    }

    pub(super) fn advance(&self, found_bytes: u64, read_bytes: u64) {
        self.progress.inspect(|progress| progress(found_bytes, read_bytes));
    }
}
