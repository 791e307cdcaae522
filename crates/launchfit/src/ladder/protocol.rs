//! What a runner and its worker say to each other.
//!
//! A request is a line of JSON on the worker's standard input, and the reply a marked line on its standard error. Its
//! standard output belongs to the kernels: it is a file, which the worker reads back to see what they printed.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// What a reply's line starts with. Other lines come from the loader, the driver or a panic.
pub const REPLY_MARK: &str = "launchfit-reply ";

/// A question for the worker. Each reply is a `Result` of the type named here, or of a message.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// The [`Card`].
    Card,
    /// Makes a ladder known by its name, in place of any built-in case: `()`.
    Load(crate::ladder::Packed),
    /// Writes each array that the last job's kernel writes to a file in this folder, named by its place from 0: how many.
    Outputs(PathBuf),
    /// The device-to-device copy rate, in bytes read and written per second.
    CopyRate,
    /// Launches a step once on fresh data and checks it: a [`StepReport`](crate::ladder::report::StepReport).
    Run(Job),
    /// Runs a peer once on the job's fresh data and checks it: a [`PeerReport`].
    RunPeer(Job, Peer),
    /// Times some contenders in turn on the job's data: for each, a time in milliseconds for every launch.
    Time {
        /// Whose data.
        job: Job,
        /// What to launch.
        contenders: Vec<Contender>,
        /// Timed launches of each.
        launches: usize,
    },
    /// The block that the tuner picks for a job.
    Tune(Job),
}

/// The GPU in hand.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Card {
    /// The driver's name for it.
    pub name: String,
    /// Its architecture.
    pub arch: crate::Arch,
    /// Its free memory.
    pub free_bytes: u64,
    /// The CUDA version of its driver, such as `13.0`.
    pub cuda: String,
    /// What makes its machine code: ptxas, or the driver's JIT.
    pub compiler: String,
}

/// A step and its data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    /// The case's name.
    pub case: String,
    /// The step's name.
    pub step: String,
    /// The data.
    pub input: Input,
    /// Threads per block, instead of the step's own choice.
    pub block: Option<u32>,
}

impl Job {
    /// `step` as its ladder launches it, on `len` random items.
    pub fn new(step: &crate::ladder::Step, len: u64) -> Self {
        let input = Input { len, seed: 1, pattern: Pattern::Random, misaligned: false };
        Self { case: step.case.clone(), step: step.name.clone(), input, block: None }
    }
}

/// Describes data, which is a function of this and of each item's index.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Input {
    /// How many items, in the case's unit.
    pub len: u64,
    /// Which random data.
    pub seed: u64,
    /// What kind.
    pub pattern: Pattern,
    /// Whether arrays of numbers start one element past a 16-byte boundary.
    pub misaligned: bool,
}

/// A kind of data. A case to which a kind does not apply makes random data.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Pattern {
    /// Independent random values. A queue keeps half.
    Random,
    /// Random, mixed with NaN, infinities, zeros and subnormals, or with symbols past the table.
    Special,
    /// One symbol only, or long runs of hits.
    Skewed,
    /// A queue keeps this percentage.
    Kept(u8),
    /// A queue has room for only a part of its hits.
    Overfull,
    /// Arguments that a naive kernel panics on: a length past the end of the values, or a threshold of NaN.
    Invalid,
}

/// Something to time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Contender {
    /// A step of the job's case that takes the same data.
    Step {
        /// Its name.
        name: String,
        /// Threads per block, instead of its own choice.
        block: Option<u32>,
    },
    /// A function in a library.
    Peer(Peer),
}

/// `int SYMBOL(void** arguments, unsigned block, cudaStream_t, int* registers)` in a shared library. It is given the
/// arguments of the job's step, and returns a `cudaError_t`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Peer {
    /// The library.
    pub library: PathBuf,
    /// The function.
    pub symbol: String,
    /// Threads per block, for a peer that lets them be chosen.
    pub block: u32,
}

/// A peer's checked run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PeerReport {
    /// Registers per thread, if it says.
    pub registers: Option<u32>,
    /// The first difference from the CPU's result.
    pub mismatch: Option<String>,
}
