//! What the search needs of any language.

use std::path::{Path, PathBuf};

use super::Error;
use super::edit::Variant;
use super::lever::{Kind, Lever, Levers, Setting};
use crate::ptx::Module;
use crate::tools::Toolkit;
use crate::{Gpu, Kernel};

/// One module that can be built again with changes.
pub(super) trait Subject: Sync {
    /// The GPU that it is built for.
    fn gpu(&self) -> &Gpu;

    /// How it is built, and what was assumed.
    fn notes(&self) -> Vec<String>;

    /// Where the relative paths of its line information start.
    fn folder(&self) -> &Path {
        Path::new("")
    }

    /// Builds it with these changes, and writes nothing of the user's.
    fn build(&self, variant: &Variant, toolkit: &Toolkit) -> Result<Built, Error>;

    /// Whether the user's own command, with all that [`Self::build`] leaves out of it, still succeeds with these changes.
    fn check_whole(&self, _variant: &Variant, _toolkit: &Toolkit) -> Result<(), Error> {
        Ok(())
    }

    /// How many builds can run at once.
    fn width(&self) -> usize {
        rayon::current_num_threads()
    }

    /// What turns optimisation on, if it is off.
    fn release(&self) -> Option<Lever>;

    /// Whether it is source, so that an option is a patch, which may change other kernels too.
    fn has_source(&self) -> bool {
        true
    }

    /// Whether a patch may edit the file at `path`, which has no links in it.
    fn owns(&self, _path: &Path) -> bool {
        false
    }

    /// Whether its build leaves out an assertion that may be about the block.
    fn hides_assertions(&self) -> bool {
        false
    }

    /// What might help `kernel`, with a lever for each of `limits`. It is in `survey`, an optimised build with source lines.
    fn levers(&self, limits: &[(Kind, Setting)], survey: &Built, kernel: &Kernel) -> Levers;

    /// The files of a ladder's step, in a folder of this name.
    fn step(&self, _variant: &Variant, built: &Built, name: &str) -> Result<Step, Error> {
        Ok(Step::of_module(built, name))
    }
}

/// What the compiler gave.
pub(super) type Built = crate::compile::Assembled;

impl Built {
    /// Its build of `kernel`. The symbol of one in an unnamed namespace depends on the file's path.
    pub(super) fn find(&self, kernel: &Kernel) -> Option<&Kernel> {
        let by = |same: &dyn Fn(&Kernel) -> bool| self.kernels.iter().find(|other| same(other));
        by(&|other| other.symbol == kernel.symbol).or_else(|| by(&|other| other.name == kernel.name))
    }

    /// The size of the variables that the compiler could not give to registers, whatever the limit.
    pub(super) fn array_bytes(&self, kernel: &Kernel) -> u64 {
        let Ok(module) = Module::scan(&self.ptx) else { return 0 };
        let functions = module.reached_from(&kernel.symbol).into_iter();
        functions.flat_map(|function| module.local_bytes(function)).fold(0, u64::saturating_add)
    }
}

/// What a step of a ladder runs. Paths are relative to the ladder.
pub(super) struct Step {
    /// The first is the one to compile or load.
    pub files: Vec<(PathBuf, Vec<u8>)>,
    /// The step's `build`.
    pub build: toml::Table,
}

impl Step {
    pub fn of_module(built: &Built, name: &str) -> Self {
        let (ending, bytes) =
            if built.ptx.is_empty() { ("cubin", &*built.cubin) } else { ("ptx", built.ptx.as_bytes()) };
        Self { files: vec![(format!("{name}.{ending}").into(), bytes.to_vec())], build: toml::Table::new() }
    }
}
