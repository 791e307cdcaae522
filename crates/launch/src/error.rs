//! What can go wrong.

use std::fmt;

use launchfit_model::Verdict;
use launchfit_model::render::{count, failure, plain};

use crate::{DriverResult, Panic};

/// Why a launch, or a question to the driver, did not succeed. `Display` gives the whole explanation, and so
/// does `Debug`, which is what `main` and `unwrap` print.
#[derive(Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The launch breaks a limit, so the driver was not asked.
    #[error("{}", unlabelled(.0))]
    Refused(Box<Verdict>),
    /// The driver refused the launch.
    #[error("{}", unlabelled(failure(&verdict.kernel, Some(verdict), result.code(), result.name())))]
    Failed {
        /// What it returned.
        result: DriverResult,
        /// The launch, judged with the context's limits and free memory just afterwards.
        verdict: Box<Verdict>,
    },
    /// A kernel has panicked, which ruins its context. It is this launch or an earlier one.
    #[error("{0}")]
    Panicked(Box<Panic>),
    /// There are too many or too few arguments.
    #[error("{} takes {}, but was given {given}", plain(kernel), count(*expected as u64, "argument"))]
    ArgumentCount {
        /// The kernel's name.
        kernel: String,
        /// The number of arguments.
        given: usize,
        /// The number of parameters.
        expected: usize,
    },
    /// An argument has the wrong size.
    #[error("argument {} of {} has {given_bytes} bytes, but its parameter has {expected_bytes}", index + 1, plain(kernel))]
    ArgumentSize {
        /// The kernel's name.
        kernel: String,
        /// The argument's position, from 0.
        index: usize,
        /// The size of the argument.
        given_bytes: usize,
        /// The size of the parameter.
        expected_bytes: usize,
    },
    /// The kernel needs a thread for each element of an output, and the launch has too few.
    #[error(
        "{} needs a thread for each of its output's {} elements, and this launch has {} threads\n\
         help: give it a grid that covers the output, or loop over the output in the place of `own()`",
        plain(kernel),
        extents(elements, threads),
        extents(threads, elements)
    )]
    Uncovered {
        /// The kernel's name.
        kernel: String,
        /// The output's width and height. An array has a height of 1.
        elements: [u64; 2],
        /// The threads along those.
        threads: [u64; 2],
    },
    /// The kernel needs a block for each chunk or tile of an output, and the launch has too few.
    #[error(
        "{} needs a block for each of its output's {} tiles, and this launch has {} blocks\n\
         help: give it a grid that covers the output",
        plain(kernel),
        extents(tiles, blocks),
        extents(blocks, tiles)
    )]
    TooFewBlocks {
        /// The kernel's name.
        kernel: String,
        /// The tiles across and down. An array has one row of them.
        tiles: [u64; 2],
        /// The blocks along those.
        blocks: [u64; 2],
    },
    /// A typed launch has no grid, and the kernel does not show which it needs.
    #[error(
        "{} needs a grid, since no `Output`, `Rows` or `Plane` says how much work it has\n\
         help: launch it as `kernels.with(Launch::new(block).with_grid(grid))`",
        plain(.0)
    )]
    NoGrid(String),
    /// A buffer's length or address does not suit its parameter.
    #[error("the buffer for `{parameter}` of {kernel} {problem}")]
    Buffer {
        /// The kernel's name.
        kernel: &'static str,
        /// The parameter's name.
        parameter: &'static str,
        /// What is wrong, as the rest of a sentence.
        problem: String,
    },
    /// A matrix cannot have a tensor map.
    #[error("a tensor map needs {0}")]
    TensorMap(String),
    /// The stream does not belong with the kernel or with a buffer.
    #[error("the stream is of another context than the one that {0}")]
    OtherContext(&'static str),
    /// NVIDIA's driver is not installed.
    #[error("this needs an NVIDIA GPU, and its driver is not installed")]
    NoDriver,
    /// The driver could not open a GPU.
    #[error("this needs an NVIDIA GPU, and opening GPU {ordinal} returned {result}")]
    NoGpu {
        /// The GPU's number.
        ordinal: usize,
        /// What the driver returned.
        result: DriverResult,
    },
    /// The launch lacks a block or a grid.
    #[error("a launch needs a block and a grid: `Launch::new(block).with_grid(grid)`")]
    NoShape,
    /// The tuner was given no launches.
    #[error("there is no launch to time")]
    NothingToTune,
    /// The module has no kernel of this name.
    #[error("the module has no kernel named `{}`", plain(.0))]
    NoKernel(String),
    /// The driver is too old to have this function.
    #[error("this CUDA driver is too old to have {0}")]
    OldDriver(&'static str),
    /// Another driver call failed.
    #[error("{call} returned {result}")]
    Driver {
        /// What was called.
        call: &'static str,
        /// What it returned.
        result: DriverResult,
    },
}

impl Error {
    #[cold]
    pub(crate) fn driver(call: &'static str, result: DriverResult) -> Self {
        Self::panicked(result).unwrap_or(Self::Driver { call, result })
    }

    /// The panic behind this result, if there is one.
    pub(crate) fn panicked(result: DriverResult) -> Option<Self> {
        (result == DriverResult::LAUNCH_FAILED).then(crate::kernel_panic)?.map(|panic| Self::Panicked(panic.into()))
    }

    /// The verdict, if this is a launch that was refused here or by the driver.
    pub fn verdict(&self) -> Option<&Verdict> {
        match self {
            Self::Refused(verdict) | Self::Failed { verdict, .. } => Some(verdict),
            _ => None,
        }
    }

    /// What the driver returned, if it was asked.
    pub fn result(&self) -> Option<DriverResult> {
        match self {
            Self::Failed { result, .. } | Self::Driver { result, .. } | Self::NoGpu { result, .. } => Some(*result),
            Self::Panicked(_) => Some(DriverResult::LAUNCH_FAILED),
            _ => None,
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A width, with its height unless that and the other's are both 1.
fn extents([width, height]: &[u64; 2], other: &[u64; 2]) -> String {
    if (*height, other[1]) == (1, 1) { width.to_string() } else { format!("{width} by {height}") }
}

/// A report without its opening `error:`, which whoever prints an error adds.
fn unlabelled(report: impl ToString) -> String {
    report.to_string().trim_start_matches("error: ").trim_end().to_owned()
}
