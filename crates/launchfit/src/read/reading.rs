//! What a reader found.

use std::collections::{HashMap, HashSet};
use std::fmt;

use super::callees::{self, Callee};
use crate::model::select::family;
use crate::ptx::Module;
use crate::{Arch, Dim3, Driver, Failure, Framework, Kernel, Launch, SharedOptIn};

/// Everything that an input says.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reading {
    /// The kernels in the input's order, at least one. Copies that agree in everything are listed once.
    /// A kernel that the input does not name has an empty `symbol`, and the name `kernel`.
    pub kernels: Vec<Kernel>,
    /// The version of the CUDA compiler, such as `13.0.88` or `11.8`, if the input gives exactly one.
    pub compiler: Option<String>,
    /// What an error message or a profiler says about the launch.
    pub launch: LaunchFacts,
    /// What the user should know about how the input was read.
    pub notes: Vec<Note>,
    /// What a compiler or a framework has refused.
    pub failures: Vec<Failure>,
    /// The launches that a profiler saw, each with its kernel's symbol.
    pub launches: Vec<(String, Launch)>,
    pub(crate) callees: Vec<Callee>,
}

/// The facts about a launch that a message carries.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LaunchFacts {
    /// The driver's name for the error that was reported.
    pub error: Option<&'static str>,
    /// Threads per block. Dimensions that the message leaves out are 1.
    pub block: Option<[u32; 3]>,
    /// Blocks per grid. Dimensions that the message leaves out are 1.
    pub grid: Option<[u32; 3]>,
    /// Dynamic shared memory per block.
    pub dynamic_shared_bytes: Option<u64>,
    /// Whether the kernel had opted in to more than 48 KiB of shared memory.
    pub shared_opt_in: bool,
    /// Whether the launch was cooperative.
    pub cooperative: bool,
    /// The limit on shared memory per block that the message quotes.
    pub shared_limit_bytes: Option<u64>,
    /// The kernel's limit on threads per block that the message quotes.
    pub max_block: Option<u32>,
    /// The architecture of the GPU that the message names.
    pub gpu: Option<Arch>,
    /// The driver that the message names, if it reports that code was not loaded.
    pub driver: Option<Driver>,
    /// Whether the GPU is not NVIDIA's.
    pub is_foreign: bool,
    /// What the kernel was written with.
    pub framework: Option<Framework>,
    /// The installed package that the failure is inside.
    pub library: Option<String>,
    /// What each choice that an autotuner passed over needed, and the limit.
    pub dropped: Vec<(u64, u64)>,
    /// Whether the launch was refused for its shared memory.
    pub(crate) lacks_shared_memory: bool,
    /// Whether the program has raised an error of any kind since an autotuner last passed over one.
    pub(crate) has_raised: bool,
}

impl LaunchFacts {
    /// The launch that the message describes.
    pub(crate) fn launch(&self) -> Launch {
        amended!(Launch {
            block: self.block.map(Dim3),
            grid: self.grid.map(Dim3),
            dynamic_shared_bytes: self.dynamic_shared_bytes.unwrap_or(0),
            shared_opt_in: if self.shared_opt_in { SharedOptIn::AsNeeded } else { SharedOptIn::No },
            cooperative: self.cooperative,
            driver: self.driver,
            ..Launch::default()
        })
    }
}

/// The error for a text that reports these and no kernel.
pub(crate) fn no_kernel(facts: &LaunchFacts, failures: &[Failure]) -> super::Error {
    match (failures.iter().find_map(|failure| failure.words.clone()), facts.error) {
        (Some(words), _) => super::Error::CompilerFailed(words),
        (None, _) if facts.lacks_shared_memory => super::Error::BareSharedMessage,
        (None, Some(error)) => super::Error::BareMessage { error },
        (None, None) => super::Error::NoKernel,
    }
}

/// A remark on the input, to be shown beside the answer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Note {
    /// A warning or an error in the log, in the compiler's words.
    Compiler(String),
    /// Several compilers wrote at once, so the resources of these kernels are unknown.
    Interleaved {
        /// The first line that could belong to more than one of them.
        line: usize,
        /// Their names.
        kernels: Vec<String>,
    },
    /// The log stops before this kernel's `Used N registers` line.
    Unfinished(String),
    /// This many kernels appear again for the same architecture with other resources.
    Repeated {
        /// The function that the first is an instance of.
        first: String,
        /// How many there are.
        count: usize,
    },
    /// The tool's figure for shared memory may include the driver's reserve.
    SharedMayIncludeReserve,
    /// The register count is a profiler's.
    ProfilerRegisters,
    /// The code was compiled separately and has not been through the device linker.
    Unlinked,
    /// PTX was not assembled, for this reason, so only what its text says is known.
    NotAssembled(String),
    /// An embedded module was left out, for this reason.
    Skipped(String),
    /// No GPU was named, and ptxas no longer knows the architecture that the PTX names.
    Retargeted {
        /// What the PTX names.
        from: Arch,
        /// What it was assembled for.
        to: Arch,
    },
}

impl Note {
    /// How the words of [`Note::Repeated`] end.
    #[doc(hidden)]
    pub const REPEATED: &str =
        "appears more than once for one architecture, with different resources; each version is listed";
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Compiler(words) => write!(f, "the log says: {words}"),
            Self::Interleaved { line, kernels } => write!(
                f,
                "line {line} is ambiguous: the reports of {} are interleaved or cut, and a `Used` line names no \
                 kernel; build with one job, or with `make --output-sync`",
                some_of(kernels)
            ),
            Self::Unfinished(kernel) => {
                write!(f, "the log has no `Used N registers` line for {kernel}")
            }
            Self::Repeated { first, count } => write!(
                f,
                "{first}{} {}",
                match count {
                    0 | 1 => String::new(),
                    _ => format!(", like {} more,", count - 1),
                },
                Self::REPEATED
            ),
            Self::SharedMayIncludeReserve => f.write_str(
                "the report names no architecture, and from sm_90 on its shared memory includes 1,024 reserved \
                 bytes; give --gpu to settle it",
            ),
            Self::Unlinked => f.write_str(
                "this code is not device-linked yet: the linker adds the registers, stack and shared memory of \
                 what a kernel calls, so read the linked file for the final figures",
            ),
            Self::NotAssembled(reason) => {
                write!(f, "the PTX was not assembled, so its registers and stack are unknown: {reason}")
            }
            Self::Skipped(reason) => write!(f, "an embedded module is left out: {reason}"),
            Self::Retargeted { from, to } => write!(
                f,
                "the PTX is for {from} and later, which this ptxas does not go back to; it was assembled for {to}, and --gpu picks another"
            ),
            Self::ProfilerRegisters => f.write_str(
                "a profiler may round the register count up to what is allocated; ptxas -v gives the exact one",
            ),
        }
    }
}

fn some_of(names: &[String]) -> String {
    match names {
        [first, second, rest @ ..] if !rest.is_empty() => {
            format!("{first}, {second} and {} more", rest.len())
        }
        _ => names.join(" and "),
    }
}

/// The most notes that are kept.
pub(super) const NOTES: usize = 20;

impl Reading {
    /// Text without a kernel is an error, which says what to collect.
    pub(crate) fn with_kernels(self) -> Result<Self, super::Error> {
        if self.kernels.is_empty() { Err(no_kernel(&self.launch, &self.failures)) } else { Ok(self) }
    }

    /// For each of `symbols`, what the text of `module` says, and this log of its assembly for `arch`.
    pub(crate) fn join<'s>(
        mut self,
        module: &Module<'_>,
        symbols: impl Iterator<Item = &'s str>,
        arch: Option<Arch>,
    ) -> Vec<Kernel> {
        // The driver makes the machine code of PTX, whichever ptxas wrote the log.
        self.kernels.iter_mut().for_each(|kernel| kernel.cuda_version = None);
        let mut kernels = module.join(symbols, self.kernels, arch);
        callees::settle(module, &self.callees, &mut kernels);
        kernels
    }

    /// Says each thing once.
    pub(crate) fn tidied(mut self) -> Self {
        let mut seen = HashSet::new();
        // That something is missing matters more than any other note.
        let most = |note: &Note| if matches!(note, Note::Skipped(_)) { 2 * NOTES } else { NOTES };
        self.notes.retain(|note| seen.len() < most(note) && seen.insert(note.clone()));
        self.merge_copies();
        self
    }

    /// Lists identical copies of a kernel once, as when several source files instantiate one template.
    fn merge_copies(&mut self) {
        let mut versions: HashMap<(&str, Option<Arch>), usize> = HashMap::new();
        let mut seen = HashSet::new();
        let mut repeated = Vec::new();
        let mut keep = Vec::with_capacity(self.kernels.len());
        for kernel in &self.kernels {
            let key = (kernel.symbol.as_str(), kernel.arch);
            let is_new = seen.insert((key, resources(kernel)));
            keep.push(is_new);
            let count = versions.entry(key).or_default();
            *count += usize::from(is_new);
            if is_new && *count == 2 && !kernel.symbol.is_empty() {
                repeated.push(family(&kernel.name));
            }
        }
        if let Some(&first) = repeated.first() {
            self.notes.push(Note::Repeated { first: first.to_owned(), count: repeated.len() });
        }
        let mut keep = keep.into_iter();
        self.kernels.retain(|_| keep.next().unwrap_or(true));
    }
}

fn resources(kernel: &Kernel) -> impl std::hash::Hash + Eq + use<> {
    (
        (kernel.registers, kernel.registers_are_lower_bound, kernel.barriers, kernel.uses_heap),
        (kernel.cuda_version, kernel.is_zstd_compressed, kernel.register_moves.clone()),
        (kernel.stack_bytes, kernel.stack_is_lower_bound),
        (kernel.spill_store_bytes, kernel.spill_load_bytes),
        (kernel.callee_spill_store_bytes, kernel.callee_spill_load_bytes),
        (kernel.static_shared_bytes, kernel.parameter_bytes),
        (kernel.launch_bound, kernel.required_block),
        (kernel.required_cluster, kernel.max_cluster_blocks, kernel.needs_cluster),
    )
}
