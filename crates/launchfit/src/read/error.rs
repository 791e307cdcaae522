//! Why an input gave no kernels.

use std::io;

use super::reported;

const WHAT_TO_COLLECT: &str = "\
help: collect the kernel's resources, the block size and the GPU's name:
  CUDA C++       nvcc -Xptxas -v ... 2> build.log, or the executable or library itself
  Rust           the kernel's .ptx file
  Numba          kernel.get_regs_per_thread(), for --regs
  CuPy, PyCUDA   kernel.num_regs, for --regs
  CUDA.jl        CUDA.registers(@cuda launch=false kernel(args...)), for --regs
  any program    launchfit run -- PROGRAM explains the launch as it fails
help: if the kernel is inside a library, try its newest release or a smaller batch or tile, and send its maintainers
  the GPU's name and what `launchfit run` prints
help: then run `launchfit explain FILE --block N --gpu GPU`, with `--regs N` if FILE is this message";

/// What a message that reports `error` leaves out, and how to get it.
fn lacking(error: &str) -> String {
    match error {
        reported::OUT_OF_RESOURCES => format!("what the kernel needs\n{WHAT_TO_COLLECT}"),
        _ => format!(
            "its cause\nhelp: {}\nhelp: `launchfit run -- PROGRAM` explains a launch as it fails",
            reported::causes(error).ask
        ),
    }
}

/// Why an input could not be read. The message leaves out the file's name, for the caller to add.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file could not be opened or read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// There is nothing in the input but white space.
    #[error("the input is empty\nhelp: compilers write their resource report to standard error: pipe it with `2>&1 |`")]
    Empty,
    /// The input is text with no resource report in it.
    #[error(
        "no kernel found: this is not a binary, PTX, a ptxas, nvlink or JIT log, or the output of cuobjdump -res-usage\n{WHAT_TO_COLLECT}"
    )]
    NoKernel,
    /// The input is a launch error that carries no numbers.
    #[error("this message reports {error}, but not {}", lacking(error))]
    BareMessage {
        /// The driver's name for the error.
        error: &'static str,
    },
    /// The input is an error about shared memory that carries no numbers.
    #[error(
        "this message reports too little shared memory, but not how much the kernel needs
help: use smaller tiles, fewer stages or less scratch memory; `launchfit run -- PROGRAM` shows how much less
help: if the kernel is inside a library, try its newest release, and send its maintainers the GPU's name and that output
help: to judge a size, run `launchfit explain FILE --dynamic-shared B --gpu GPU`"
    )]
    BareSharedMessage,
    /// The input is a compiler's complaint that carries no resources.
    #[error("no kernel's resources found, only this from the compiler: {0}")]
    CompilerFailed(String),
    /// The input can be read in more than one way.
    #[error("{0}")]
    Ambiguous(super::Note),
    /// A number cannot be what the compiler printed.
    #[error("line {line}: a number is negative or too large to be a kernel's resource")]
    BadNumber {
        /// The line of the input, from 1.
        line: usize,
    },
    /// A profile's compute capability is none.
    #[error("the CC of a kernel is `{0}`, and no compute capability such as 8.6: a spreadsheet may have changed it")]
    BadCapability(String),
    /// The input is binary, in no format that holds kernels.
    #[error("not a log, PTX, a cubin, a fatbin, or a program or library that embeds them")]
    UnknownFormat,
    /// The input is host code only.
    #[error(
        "no GPU code in this file\nhelp: the kernels may be in a library that it loads, or be compiled as it runs; `launchfit run -- PROGRAM` sees those too"
    )]
    NoGpuCode,
    /// The input is GPU code, but none of it can be launched.
    #[error("no kernel found: the GPU code in this file has only device functions and data")]
    OnlyDeviceFunctions,
    /// The input is not what its headers say.
    #[error("the file is cut short or corrupt: {0}")]
    Corrupt(&'static str),
    /// The input is sound, but in a form that is not read.
    #[error("{0}")]
    Unsupported(&'static str),
    /// The input is PTX that is not whole.
    #[error(transparent)]
    Ptx(#[from] crate::ptx::ScanError),
    /// ptxas refused the PTX, or ran out of time.
    #[error(transparent)]
    Tool(#[from] crate::tools::ToolError),
    /// The input is past one of the readers' limits.
    #[error("too large: the limit is {limit} {what}")]
    TooLarge {
        /// What is counted, such as "bytes in a line".
        what: &'static str,
        /// The most that is read.
        limit: u64,
    },
}
