//! What an audit finds.

use serde::Serialize;

use crate::{Dim3, Driver, Outcome, Release, Verdict};

/// The answer. `Serialize` gives the body of `audit`'s JSON.
#[derive(Clone, Debug, Serialize)]
pub struct Audit {
    pub outcome: Outcome,
    /// How many kernels the build has.
    pub kernel_count: usize,
    /// How many files they are in.
    #[serde(skip)]
    pub file_count: usize,
    /// How many different launches there were to judge.
    pub launch_count: usize,
    /// How many more are recorded, of kernels that the build does not have.
    pub foreign_launch_count: usize,
    /// What the predictions rest on.
    pub assumptions: Vec<&'static str>,
    /// What could not be read.
    pub unknown: Vec<String>,
    /// The driver that the build was held to.
    pub driver: Option<Driver>,
    pub gpus: Vec<Row>,
}

/// What one GPU makes of the build.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub gpu: String,
    pub arch: crate::Arch,
    pub code: Coverage,
    /// Whether all kernels are Triton's, which compiles them from their source for each GPU.
    #[serde(skip)]
    pub is_compiled_again: bool,
    pub outcome: Outcome,
    /// How many kernels it loads as cubins, how many it compiles, and how many it has no code for.
    pub cubin_count: usize,
    pub ptx_count: usize,
    pub missing_count: usize,
    /// The files in which it finds no code at all.
    pub modules_without_code: Vec<String>,
    /// The kernels that it has no code for, if it has code for others.
    pub missing_kernels: Vec<String>,
    /// `None` if it has no code, or the input does not say how that was built.
    pub oldest_driver: Option<Need>,
    /// The files that the audit's driver does not load.
    pub modules_for_newer_drivers: Vec<Need>,
    pub refusals: Vec<Refusal>,
    pub warnings: Vec<Warning>,
    /// Why some of it could not be checked.
    pub unknown: Vec<String>,
}

/// The oldest driver that loads some code.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Need {
    /// `None` if the driver for `cuda` is newer than those that are known.
    pub driver: Option<Driver>,
    /// The release of CUDA that it came with.
    pub cuda: Release,
    /// What asks for it, such as `PTX 8.7`.
    pub reason: String,
    /// The file that has it.
    pub module: Option<String>,
}

/// The code that a GPU would load.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Coverage {
    /// A cubin of every kernel.
    Cubin,
    /// Every kernel, and some of them through a JIT.
    Ptx,
    /// Only some kernels.
    Partial,
    None,
    /// The input is a log or a profile, which does not show all the code that there is.
    Unknown,
}

/// A launch that would be refused.
#[derive(Clone, Debug, Serialize)]
pub struct Refusal {
    pub module: Option<String>,
    #[serde(flatten)]
    pub verdict: Verdict,
}

/// What may go wrong, and does not fail the audit.
#[derive(Clone, Debug, Serialize)]
pub struct Warning {
    #[serde(flatten)]
    pub kind: Risk,
    pub module: Option<String>,
    pub name: String,
    pub registers: Option<u32>,
}

/// The kinds of warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Risk {
    /// The launch would be refused, but there is a sign that the host makes another on this GPU.
    HostChooses { block: Option<Dim3>, resource: crate::Resource, sign: Sign },
    /// The kernel has no launch bound, and a larger block fits on other GPUs.
    SmallerBlock { max_block: u32, max_block_elsewhere: u32 },
    /// The launch is a few registers from refusal.
    NearRefusal { block: Dim3, registers_from_refusal: u32 },
}

/// What shows that the host picks a launch to suit the GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Sign {
    /// The kernel's launch bound differs by architecture, as CUB's do.
    BoundDiffers,
    /// Its file has machine code for this GPU, but not of this kernel.
    NotBuilt,
    /// Its body is compiled out.
    Stub,
    /// It is in one of NVIDIA's libraries, which have kernels for each GPU.
    NvidiaLibrary,
    /// The cooperative grid is a multiple of the SMs that it ran on.
    GridFollowsSms,
    /// The build does not have the kernel: a JIT or another library supplies it.
    NotInInput,
}
