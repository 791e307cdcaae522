//! What the search needs of any language.

use std::path::{Path, PathBuf};

use super::Error;
use super::edit::Variant;
use super::lever::{Lever, Levers};
use crate::ptx::Module;
use crate::tools::Toolkit;
use crate::{Gpu, Kernel, Verdict, read};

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

    /// How many builds can run at once.
    fn width(&self) -> usize {
        rayon::current_num_threads()
    }

    /// What turns optimisation on, if it is off.
    fn release(&self) -> Option<Lever>;

    /// What might help the kernel of `verdict`. `survey` is an optimised build with source lines, and `kernel` is in it.
    fn levers(&self, verdict: &Verdict, survey: &Built, kernel: &Kernel) -> Levers;

    /// The files of a ladder's step, in a folder of this name.
    fn step(&self, _variant: &Variant, built: &Built, name: &str) -> Result<Step, Error> {
        Ok(Step::of_module(built, name))
    }
}

/// What the compiler gave.
#[derive(Debug, Default)]
pub(super) struct Built {
    pub kernels: Vec<Kernel>,
    /// Empty if there is only machine code.
    pub ptx: String,
    pub cubin: Vec<u8>,
}

impl Built {
    /// `log` is what ptxas said as it made `cubin` of `ptx`.
    pub fn new(ptx: String, cubin: Vec<u8>, log: &str) -> Result<Self, Error> {
        let mut kernels = read::ptx(&ptx, log).map_err(read::Error::from)?;
        kernels.retain(|kernel| kernel.registers.is_some());
        Ok(Self { kernels, ptx, cubin })
    }

    /// Its build of `kernel`. The symbol of one in an unnamed namespace depends on the file's path.
    pub fn find(&self, kernel: &Kernel) -> Option<&Kernel> {
        let by = |same: &dyn Fn(&Kernel) -> bool| self.kernels.iter().find(|other| same(other));
        by(&|other| other.symbol == kernel.symbol).or_else(|| by(&|other| other.name == kernel.name))
    }

    /// The size of the variables that the compiler could not give to registers, whatever the limit.
    pub fn array_bytes(&self, kernel: &Kernel) -> u64 {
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
