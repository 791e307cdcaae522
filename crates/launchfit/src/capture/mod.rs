//! One launch of a program, with all that it reads: the file that holds it, its replay, and the judge of a replay.
#![allow(missing_docs, reason = "it serves the commands alone")]

mod format;
mod judge;
mod layout;
mod names;
mod replay;
mod writer;
mod written;

use serde::{Deserialize, Serialize};

pub(crate) use self::format::{Blob, Index, Region, Variable};
pub use self::format::{Capture, MOST_BYTES, is_capture};
pub use self::judge::{Difference, Judge, Judgement, REFERENCE_RUNS};
pub(crate) use self::layout::{PARAMETERS, variable_place};
pub(crate) use self::names::is_reserved;
pub use self::replay::{ADDRESSES_TAKEN, Module, Replay};
pub(crate) use self::writer::Writer;
use crate::{Arch, Dim3, Kernel, Launch};

/// What a capture is of. It holds none of the program's data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// As the driver described it.
    pub kernel: Kernel,
    /// The driver's name for the GPU.
    pub gpu: String,
    pub arch: Arch,
    /// It always has a block and a grid.
    pub launch: Launch,
    /// The threads of the largest block that the program asked of this kernel, in any launch.
    pub most_block_threads: u64,
    /// The `CUresult` of the launch.
    pub result: u32,
    pub result_name: String,
    pub parameters: Vec<Parameter>,
    /// All the memory and the variables that are saved.
    pub memory_bytes: u64,
    /// How many addresses in them are of pageable host memory, which is not saved.
    pub pageable_pointers: u64,
}

/// Where one parameter lies among them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parameter {
    pub offset: u64,
    pub bytes: u64,
}

impl Header {
    pub fn block(&self) -> Dim3 {
        self.launch.block.unwrap_or(Dim3([1; 3]))
    }

    pub fn grid(&self) -> Dim3 {
        self.launch.grid.unwrap_or(Dim3([1; 3]))
    }

    pub fn was_refused(&self) -> bool {
        self.result != 0
    }

    /// The launch with another block, and the smallest grid that has at least as many threads in each dimension.
    pub fn with_block(&self, block: Dim3) -> Launch {
        let blocks = |axis: usize| {
            let threads = u64::from(self.grid().0[axis]) * u64::from(self.block().0[axis]);
            u32::try_from(threads.div_ceil(block.0[axis].max(1).into())).unwrap_or(u32::MAX)
        };
        amended!(Launch { block: Some(block), grid: Some(Dim3([0, 1, 2].map(blocks))), ..self.launch })
    }

    /// Whether `symbol` is this kernel's in another build of its source.
    pub fn is_kernel(&self, symbol: &str) -> bool {
        symbol == self.kernel.symbol || names::lasting(symbol) == names::lasting(&self.kernel.symbol)
    }
}
