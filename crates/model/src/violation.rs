//! A limit that a launch breaks, and what the driver answers to it.

use std::fmt;

use serde::{Serialize, Serializer};

use super::driver::Reason;
use super::failure::Stated;

/// Something that a launch can ask too much of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Resource {
    /// Registers per block or per thread.
    Registers,
    /// Static and dynamic shared memory per block.
    SharedMemory,
    /// Threads per block.
    BlockSize,
    /// The extent of the block along one axis.
    BlockDimension,
    /// The extent of the grid along one axis.
    GridDimension,
    /// The block that the kernel declares.
    LaunchBound,
    /// Stack per thread.
    Stack,
    /// Device memory for the stacks of all the threads that the GPU can hold.
    StackReservation,
    /// Device memory for the heap of `malloc`.
    Heap,
    /// The parameter list, or the buffer of arguments for it.
    Parameters,
    /// Blocks resident at once.
    Cooperative,
    /// The shape of a cluster.
    Cluster,
    /// Code that the GPU can load.
    Code,
    /// Columns of tensor memory.
    TensorMemory,
    /// The driver's version.
    Driver,
}

/// What the driver returns for a launch that it refuses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DriverError {
    /// `CUDA_ERROR_INVALID_VALUE`.
    InvalidValue = 1,
    /// `CUDA_ERROR_OUT_OF_MEMORY`.
    OutOfMemory = 2,
    /// The runtime's `cudaErrorInsufficientDriver`.
    InsufficientDriver = 35,
    /// `CUDA_ERROR_INVALID_IMAGE`: "device kernel image is invalid".
    InvalidImage = 200,
    /// `CUDA_ERROR_NO_BINARY_FOR_GPU`: "no kernel image is available for execution on the device".
    NoBinaryForGpu = 209,
    /// `CUDA_ERROR_UNSUPPORTED_PTX_VERSION`: "the provided PTX was compiled with an unsupported toolchain".
    UnsupportedPtxVersion = 222,
    /// `CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES`: "too many resources requested for launch".
    LaunchOutOfResources = 701,
    /// `CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE`.
    CooperativeLaunchTooLarge = 720,
    /// `CUDA_ERROR_NOT_SUPPORTED`.
    NotSupported = 801,
    /// `CUDA_ERROR_INVALID_CLUSTER_SIZE`.
    InvalidClusterSize = 912,
}

impl DriverError {
    /// Its `CUresult`.
    pub const fn code(self) -> u32 {
        self as u32
    }

    /// Its name in `cuda.h`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::InvalidValue => "CUDA_ERROR_INVALID_VALUE",
            Self::OutOfMemory => "CUDA_ERROR_OUT_OF_MEMORY",
            Self::InsufficientDriver => "cudaErrorInsufficientDriver",
            Self::InvalidImage => "CUDA_ERROR_INVALID_IMAGE",
            Self::UnsupportedPtxVersion => "CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
            Self::NoBinaryForGpu => "CUDA_ERROR_NO_BINARY_FOR_GPU",
            Self::LaunchOutOfResources => "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES",
            Self::CooperativeLaunchTooLarge => "CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE",
            Self::NotSupported => "CUDA_ERROR_NOT_SUPPORTED",
            Self::InvalidClusterSize => "CUDA_ERROR_INVALID_CLUSTER_SIZE",
        }
    }
}

impl fmt::Display for DriverError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for DriverError {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// One rule of the driver. A `usize` is an axis: 0 for x.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Rule {
    Stated(Stated),
    Code,
    Driver(Reason),
    ClusterRank,
    NeedsCluster,
    BlockThreads,
    BlockExtent(usize),
    GridExtent(usize),
    LaunchBound,
    RequiredBlock,
    StaticShared,
    TotalShared,
    ParameterList,
    Stack,
    ClusterBlocks,
    RequiredCluster,
    ClusterDividesGrid(usize),
    CooperativeSupport,
    ThreadRegisters,
    BlockRegisters,
    RegisterPool,
    ArgumentBuffer,
    Residency,
    StackReservation,
    Heap,
}

/// A limit that a launch breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Violation {
    /// What it asks too much of.
    pub resource: Resource,
    /// How much it asks for, in registers, bytes, threads or blocks. Of a driver, this is its version.
    pub needed: u64,
    /// How much there is. Where a shape has to match or divide another, this is the other's size.
    pub limit: u64,
    /// What the driver returns if this is the first violation, unless it [hangs](Self::hangs).
    #[serde(skip)]
    pub error: DriverError,
    #[serde(skip)]
    #[doc(hidden)]
    pub rule: Rule,
}

impl Violation {
    /// Whether the driver accepts the launch, and a warp group then waits for ever for its registers.
    pub fn hangs(&self) -> bool {
        self.rule == Rule::RegisterPool
    }

    #[doc(hidden)]
    pub fn new(rule: Rule, needed: u64, limit: u64) -> Self {
        use DriverError::*;
        let (resource, error) = match rule {
            Rule::Stated(stated) => (stated.resource(), InvalidValue),
            Rule::Driver(Reason::Ptx(_)) => (Resource::Driver, UnsupportedPtxVersion),
            Rule::Driver(Reason::Toolkit(_)) => (Resource::Driver, InsufficientDriver),
            Rule::Driver(Reason::Compression) => (Resource::Driver, InvalidImage),
            Rule::Code => (Resource::Code, NoBinaryForGpu),
            Rule::ClusterRank | Rule::NeedsCluster => (Resource::Cluster, InvalidClusterSize),
            Rule::BlockThreads => (Resource::BlockSize, InvalidValue),
            Rule::BlockExtent(_) => (Resource::BlockDimension, InvalidValue),
            Rule::GridExtent(_) => (Resource::GridDimension, InvalidValue),
            Rule::LaunchBound | Rule::RequiredBlock => (Resource::LaunchBound, InvalidValue),
            Rule::StaticShared | Rule::TotalShared => (Resource::SharedMemory, InvalidValue),
            Rule::ParameterList => (Resource::Parameters, InvalidValue),
            Rule::Stack => (Resource::Stack, InvalidValue),
            Rule::ClusterBlocks | Rule::RequiredCluster | Rule::ClusterDividesGrid(_) => {
                (Resource::Cluster, InvalidClusterSize)
            }
            Rule::CooperativeSupport => (Resource::Cooperative, NotSupported),
            Rule::ThreadRegisters | Rule::BlockRegisters | Rule::RegisterPool => {
                (Resource::Registers, LaunchOutOfResources)
            }
            Rule::ArgumentBuffer => (Resource::Parameters, LaunchOutOfResources),
            Rule::Residency => (Resource::Cooperative, CooperativeLaunchTooLarge),
            Rule::StackReservation => (Resource::StackReservation, OutOfMemory),
            Rule::Heap => (Resource::Heap, LaunchOutOfResources),
        };
        Self { resource, needed, limit, error, rule }
    }
}
