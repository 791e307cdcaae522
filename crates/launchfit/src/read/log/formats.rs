//! What compilers, frameworks and the driver say when a kernel fails. A new format is a row.
//!
//! [`super::pattern`] has the notation. Where two rows match at one place, the first counts.

use crate::Framework::{
    self, CubeCl, Cupy, Cute, Ggml, Inductor, Jax, Julia, Kokkos, Numba, PyTorch, Sycl, Triton, Tvm, Warp,
};
use crate::model::failure::Stated;
use crate::read::reported::*;

/// What a match means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Says {
    /// A block needs `needed` bytes of shared memory, of `limit` if that is given, with the opt-in made.
    Shared,
    /// The same of dynamic shared memory, beside `other` bytes of static or an unknown amount.
    DynamicShared,
    /// As `Shared`, where a limit of up to 48 KiB means that the opt-in is yet to be made.
    SharedAsAllowed,
    /// The same, with the limit and the need on a line of their own.
    SharedBeside,
    /// A block needs too much shared memory, and nothing says how much.
    SharedUntold,
    /// The launch, whatever became of it, has opted in to `needed` bytes of dynamic shared memory.
    LaunchShared,
    /// A block has `needed` threads, and the kernel allows `limit`.
    Threads,
    /// The kernel has `needed` registers, and a block of `other` threads was refused.
    Registers,
    /// A profiler's count of registers.
    Profiled,
    /// The launch has this `shape`, or `needed` along an axis.
    Block(usize),
    Grid(usize),
    /// The same, and it was refused.
    BadBlock(usize),
    BadGrid(usize),
    /// The kernel was refused, for `needed` of `limit` or else for `other` of `other_limit`.
    Refused(Stated),
    /// The driver's error. Numbers are no guide: old runtimes say 7 where the driver says 701.
    Error(&'static str),
    /// An error that stands only if the log names no other.
    Vague,
    /// The runtime's words for an invalid value, which other programs use too.
    Invalid,
    /// The runtime's words for a bad block or grid.
    BadShape,
    /// It is no error, though it starts as one.
    Nothing,
    /// The program opts in to `needed` bytes of dynamic shared memory, or to an amount that it does not print.
    OptIn,
    /// The PTX is of version `needed.other`, and its compiler reads up to `limit.other_limit`.
    PtxVersions,
    /// The driver is of the branch `needed`, or supports CUDA up to `needed.other`.
    DriverVersion,
    /// The machine has a GPU of this `arch`, and perhaps others.
    Device,
    /// The program is written with the row's framework.
    Uses,
    /// The GPU is of this `arch`.
    Gpu,
    /// It is not NVIDIA's.
    Foreign,
    /// The program has machine code for each `arch`.
    Built,
    /// An autotuner has tried a choice, passes over the failure that follows, or the one before, or has none left.
    Trial,
    DropsNext,
    DropsLast,
    NoChoice,
    /// The failure that follows is one that it has passed over, told again.
    Echo,
    /// The program has raised an error, which may be about anything, or begins to say where.
    Raised,
    Traceback,
    /// A frame of a traceback is in the file `name`.
    Frame,
}

use Says::*;
use Stated::*;

#[rustfmt::skip]
pub(super) static FORMATS: &[(Option<Framework>, Says, &str)] = &[
    // ptxas, nvlink and nvcc.
    (None, Refused(Parameters), "entry function {kernel} uses too much parameter space ({needed} bytes, {limit}"),
    (None, Refused(Parameters), "formal parameter space overflowed ({needed} bytes required, max {limit} bytes allowed) in function {kernel}"),
    (None, Refused(StaticShared), "entry function {kernel} uses too much shared data ({needed} bytes*, {limit} max"),
    (None, Refused(Stack), "entry function {kernel} uses too much local data ({needed} bytes, {limit}"),
    (None, Refused(CalleeRegisters), "entry function {kernel} with max regcount of {limit} calls function {name} with regcount of {needed}"),
    (None, Refused(InstructionRegisters), "insufficient registers ({limit}) to compile instruction*in function {kernel}*register target of {needed}"),

    (None, PtxVersions, "Unsupported .version {needed}.{other}; current version is '{limit}.{other_limit}"),

    // The driver's log.
    (None, BadBlock(0), "block dimensions of ({shape}) exceed"),
    (None, BadBlock(0), "block dimensions ({shape}) include"),
    (None, BadGrid(0), "grid dimensions of ({shape}) exceed"),
    (None, BadGrid(0), "grid dimensions ({shape}) include"),

    // Triton, and Inductor, which puts the kernel's name in the place of the resource.
    (Some(Triton), Shared, "out of resource: shared memory, Required: {needed}, Hardware limit: {limit}. Reducing"),
    (Some(Triton), Shared, "out of resource: shared memory, Required: {needed}, Hardware limit: {limit}"),
    (Some(Triton), Threads, "out of resource: threads, Required: {needed}, Hardware limit: {limit}"),
    (Some(Triton), Refused(TensorMemory), "out of resource: tensor memory, Required: {needed}, Hardware limit: {limit}"),
    (Some(Inductor), Shared, "out of resource: {kernel}, Required: {needed}, Hardware limit: {limit}"),
    (None, DropsNext, "Autotuning failed with"),
    (None, Trial, "error during autotuning"),
    (None, DropsLast, "Ignoring this choice"),
    (None, DropsLast, "for benchmark choice"),
    (None, Echo, "in precompile_with_captured_stdout"),
    (None, Traceback, "Traceback (most recent call last)"),
    (None, Raised, "RuntimeError:"),
    (None, NoChoice, "NoValidChoicesError"),

    (Some(PyTorch), Gpu, "with CUDA capability {arch} is not compatible"),
    (Some(PyTorch), Gpu, "which is of compute capability (CC) {arch}"),
    (Some(PyTorch), Gpu, "which is of cuda capability {arch}"),
    (Some(PyTorch), Built, "install supports CUDA capabilities {arch}"),
    (Some(PyTorch), Built, "which supports hardware CC >={arch}"),
    (Some(PyTorch), Built, "supported by this version of PyTorch is ({arch}) - ({arch})"),
    (Some(PyTorch), Built, "capability supported by this library is {arch}"),

    (Some(Jax), Shared, "Shared memory size limit exceeded: requested {needed}, available: {limit}"),
    (Some(Jax), Shared, "exceeds available shared memory: smem_bytes={needed} > max_smem_bytes={limit}"),
    (Some(Jax), SharedUntold, "Shared memory requested exceeds device resources"),
    (Some(Jax), Refused(TensorMemory), "TMEM allocation exceeds memory limit. Requested {needed} columns which exceeds limit of {limit}"),
    (Some(Jax), Block(0), "Failed to launch CUDA kernel:*block dims: {shape}"),
    (Some(Jax), Block(0), "Failed to launch CUDA kernel:*block dimensions: {shape}"),
    (Some(Jax), LaunchShared, "shared memory size: {needed}: CUDA_ERROR"),
    (Some(Jax), Refused(Blocks), "Kernel {kernel} launch needs more blocks ({needed}) than allowed by hardware ({limit})"),
    (Some(Jax), Refused(Blocks), "Kernel {kernel} launch needs more blocks ({needed}, {other}) than allowed by hardware ({limit}, {other_limit})"),

    (Some(Tvm), DynamicShared, "Failed to set*dynamic shared memory size to {needed} for kernel {kernel}: device*allows at most {limit}"),
    (Some(Tvm), DynamicShared, "Failed to set*dynamic shared memory size to {needed} for kernel {kernel}"),
    (Some(Tvm), DynamicShared, "Failed to set*dynamic shared memory size to {needed}"),
    (Some(Tvm), DynamicShared, "Requested dynamic shared memory {needed} exceeds device limit {limit} for {kernel}"),
    (Some(Tvm), LaunchShared, "dyn_smem_bytes={needed}"),
    (Some(Tvm), BadGrid(0), "grid dimension must be positive, but got grid=({shape})"),
    (Some(Tvm), Grid(0), "CUDALaunch Error:*grid=({shape})"),

    (Some(Cute), Shared, "launch shared memory exceeds current GPU arch {arch} allowed. Allocated: {needed} bytes. Max: {limit}"),

    (Some(Warp), DynamicShared, "tried to configure {kernel} kernel for {needed} bytes, but maximum available is {limit}"),
    (Some(Warp), DynamicShared, "Failed to configure dynamic shared memory for kernel {kernel}*requests {needed} bytes*(device limit {limit} bytes, minus {other}"),
    (Some(Warp), DynamicShared, "kernel requests {needed} bytes of dynamic shared memory*(device limit {limit} bytes, minus {other}"),
    (Some(Warp), DynamicShared, "Failed to configure {needed} bytes of dynamic shared memory for kernel {kernel}"),
    (Some(Warp), Gpu, "GiB, {arch}, mempool"),

    (Some(Sycl), Registers, "kernel uses {needed} registers per work-item for a total of {other} work-items"),
    (Some(Sycl), SharedUntold, "Excessive allocation of local memory on the device"),

    (Some(Kokkos), SharedBeside, "Cuda > insufficient shared memory"),
    (Some(Kokkos), Error(OUT_OF_RESOURCES), "requested too large team size"),
    (Some(Kokkos), Error(OUT_OF_RESOURCES), "could not find a valid execution configuration"),
    (Some(Kokkos), SharedAsAllowed, "too much scratch memory on level 0. Requested: {needed}, Maximum: {limit}"),
    (Some(Kokkos), SharedUntold, "too much scratch memory on level 0"),
    (Some(Kokkos), SharedUntold, "requested too much L0 scratch memory"),
    (Some(Kokkos), SharedUntold, "shared memory request is too large"),

    (Some(Julia), Refused(Parameters), "uses too much parameter memory.*{size} exceeds the {size_limit}"),
    (Some(Julia), Error(INVALID_VALUE), "uses too much parameter memory"),
    (Some(Julia), Registers, "exceeds device limit ({needed} regs/thread*{other} threads/block"),
    (Some(Julia), SharedAsAllowed, "shared memory exceeds*limit ({size} > {size_limit})"),
    (Some(Julia), Threads, "threads per block exceeds*limit ({needed} > {limit})"),
    (Some(Julia), Error(INVALID_VALUE), "dimensions should be non-null"),
    (Some(Julia), BadBlock(0), "threads in x-dimension exceeds device limit ({needed} >"),
    (Some(Julia), BadBlock(1), "threads in y-dimension exceeds device limit ({needed} >"),
    (Some(Julia), BadBlock(2), "threads in z-dimension exceeds device limit ({needed} >"),
    (Some(Julia), BadGrid(0), "blocks in x-dimension exceeds device limit ({needed} >"),
    (Some(Julia), BadGrid(1), "blocks in y-dimension exceeds device limit ({needed} >"),
    (Some(Julia), BadGrid(2), "blocks in z-dimension exceeds device limit ({needed} >"),

    (Some(CubeCl), Shared, "Too much shared memory requested*Requested {needed} bytes, maximum {limit} bytes"),
    (Some(CubeCl), SharedUntold, "Too much shared memory requested"),
    (Some(CubeCl), Error(OUT_OF_RESOURCES), "Too many resources were requested"),

    (Some(Ggml), Uses, "ggml_cuda"),
    (Some(Ggml), Uses, "ggml-cuda"),
    (Some(Cupy), Uses, "cupy_backends"),
    (Some(PyTorch), Uses, "TORCH_USE_CUDA_DSA"),

    (Some(Numba), Frame, "numba.cuda"),
    (None, Frame, "File '{path}', line"),

    // Shapes and figures beside any of these.
    (None, Block(0), "block=({shape})"),
    (None, Block(0), "block=[{shape}]"),
    (None, Block(0), "block [{shape}]"),
    (None, Block(0), "block size ({shape})"),
    (None, Grid(0), "grid=({shape})"),
    (None, Grid(0), "grid=[{shape}]"),
    (None, Grid(0), "grid [{shape}]"),
    (None, Grid(0), "grid size ({shape})"),
    (None, Grid(0), "grid dims: {shape}"),
    (None, Grid(0), "grid dimensions: {shape}"),
    (None, Profiled, "Register Ratio*[{needed} registers per thread"),
    (None, Gpu, "Capability Major/Minor version number: {arch}"),
    (None, Device, "compute capability {arch}, VMM"),
    (None, Device, "compute={arch} "),
    (None, DriverVersion, "Driver Version: {needed}."),
    (None, DriverVersion, "driver={needed}.{other}"),
    (None, OptIn, "AttributeMaxDynamicSharedMemorySize, {needed})"),
    (None, OptIn, "AttributeMaxDynamicSharedMemorySize"),
    (None, OptIn, "MAX_DYNAMIC_SHARED_SIZE_BYTES, {needed})"),
    (None, OptIn, "MAX_DYNAMIC_SHARED_SIZE_BYTES"),
    (None, Foreign, "+rocm"),
    (None, Foreign, "AMD Instinct"),
    (None, Foreign, "AMD Radeon"),
    (None, Foreign, "HIP error"),
    (None, Foreign, "/opt/rocm"),
    (None, Foreign, "backends/amd/"),
    (None, Foreign, "gfx9"),
    (None, Foreign, "gfx1"),

    (None, Error(OUT_OF_RESOURCES), "too many resources requested"),
    (None, Error(OUT_OF_RESOURCES), "launch_out_of_resources"),
    (None, Error(OUT_OF_RESOURCES), "launch out of resources"),
    (None, Error(COOPERATIVE), "too many blocks in cooperative"),
    (None, Error(COOPERATIVE), "cooperative_launch_too_large"),
    (None, Error(COOPERATIVE), "cooperative launch too large"),
    (None, Error(CLUSTER), "invalid_cluster_size"),
    (None, Error(CLUSTER), "invalid cluster size"),
    (None, Error(CLUSTER), "cluster misconfiguration"),
    (None, BadShape, "invalid configuration argument"),
    (None, BadShape, "cudaErrorInvalidConfiguration"),
    (None, Error(INVALID_VALUE), "cudaErrorInvalidValue"),
    (None, Error(INVALID_VALUE), "error_invalid_value"),
    (None, Error(INVALID_VALUE), "CUDA: Error- invalid value"),
    (None, Invalid, "invalid argument"),
    (None, Error(NO_BINARY), "no kernel image is available"),
    (None, Error(NO_BINARY), "cudaErrorNoKernelImageForDevice"),
    (None, Error(NO_BINARY), "error_no_binary_for_gpu"),
    (None, Error(INVALID_IMAGE), "kernel image is invalid"),
    (None, Error(INVALID_IMAGE), "error_invalid_image"),
    (None, Error(INVALID_IMAGE), "cudaErrorInvalidKernelImage"),
    (None, Error(NEWER_PTX), "unsupported_ptx_version"),
    (None, Error(NEWER_PTX), "cudaErrorUnsupportedPtxVersion"),
    (None, Error(NEWER_PTX), "PTX was compiled with an unsupported toolchain"),
    (None, Error(NEWER_PTX), "application ptx input*Unsupported .version"),
    (None, Error(NEWER_RUNTIME), "driver version is insufficient for CUDA runtime"),
    (None, Error(NEWER_RUNTIME), "cudaErrorInsufficientDriver"),
    (None, Error(NEWER_RUNTIME), "NVIDIA driver on your system is too old"),
    (None, Error(INVALID_PTX), "error_invalid_ptx"),
    (None, Error(INVALID_PTX), "cudaErrorInvalidPtx"),
    (None, Error(INVALID_PTX), "PTX JIT compilation failed"),
    (None, Error(NO_FUNCTION), "invalid device function"),
    (None, Error(NO_FUNCTION), "named symbol not found"),
    (None, Error(OUT_OF_MEMORY), "CUDA error: out of memory"),
    (None, Error(OUT_OF_MEMORY), "CUDA out of memory"),
    (None, Error(OUT_OF_MEMORY), "cuda_error_out_of_memory"),
    (None, Error(OUT_OF_MEMORY), "cudaErrorMemoryAllocation"),
    (None, Error(FAULT), "illegal memory access"),
    (None, Error(FAULT), "error_illegal_"),
    (None, Error(FAULT), "cudaErrorIllegal"),
    (None, Error(FAULT), "illegal instruction was encountered"),
    (None, Error(FAULT), "CUDA error: misaligned address"),
    (None, Error(FAULT), "unspecified launch failure"),
    (None, Error(FAULT), "error_launch_failed"),
    (None, Error(FAULT), "device-side assert triggered"),
    (None, Error(FAULT), "launch timed out"),
    (None, Error("CUDA_ERROR_UNKNOWN"), "CUDA_ERROR_UNKNOWN"),
    (None, Nothing, "CUDA error: no error"),
    (None, Nothing, "CUDA error: cudaSuccess"),
    (None, Nothing, "CUDA error: 0"),
    (None, Vague, "CUDA error:"),
    (None, Vague, "CUDA error at"),
    (None, Vague, "CUDA runtime error"),
    (None, Vague, "CUDA driver error"),
];
