//! Fixes as advice.

use super::{count, number, size};
use crate::Rule;
use crate::driver::Reason;
use crate::failure::Stated;
use crate::{Arch, Change, Dim3, Fix, Framework, Release, Resource, Verdict, Violation};

/// What is known of whoever asks, so that advice is in their words and its commands run as they stand.
#[derive(Clone, Copy, Debug, Default)]
pub struct Asker<'a> {
    /// Where `launchfit inspect` would find the kernel.
    pub file: Option<&'a str>,
    /// The GPU as they named it.
    pub gpu: Option<&'a str>,
    /// What the kernel was written with.
    pub framework: Option<Framework>,
    /// Whether the input was a log or a message, which `inspect` does not read.
    pub gave_text: bool,
}

impl Asker<'_> {
    fn inspect(&self) -> String {
        let quoted = |word: &str| shlex::try_quote(word).unwrap_or_default().into_owned();
        let file = self.file.map_or("FILE".to_owned(), |file| {
            quoted(&if file.starts_with('-') { format!("./{file}") } else { file.to_owned() })
        });
        let gpu = self.gpu.map(|gpu| format!(" --gpu {}", quoted(gpu))).unwrap_or_default();
        format!("`launchfit inspect {file}{gpu}`{}", if self.gave_text { " on its PTX or binary" } else { "" })
    }
}

/// Points to the command that searches for a way to launch `block`.
pub fn naming_fit(block: impl std::fmt::Display) -> String {
    format!("`launchfit fit SOURCE --block {block}` searches for changes that make that block launch")
}

/// One fix as a sentence.
pub fn advice(fix: &Fix, verdict: &Verdict, asker: Asker<'_>) -> String {
    let changes: Vec<_> = fix.changes.iter().map(|&one| change(one, verdict, asker.framework)).collect();
    let held = fix.changes.iter().find_map(|change| match change {
        Change::Registers(_) => Some("holds them"),
        Change::Stack(_) => Some("fills it"),
        _ => None,
    });
    let advice = changes.join(", and ");
    let is_raised =
        |change: &Change| matches!(*change, Change::LaunchBound(new) if Some(new) > verdict.kernel.launch_bound);
    if let Some(old) = verdict.kernel.launch_bound.filter(|_| fix.changes.iter().any(is_raised)) {
        let why = "a new bound changes its registers, and is right only if the kernel works with the larger block";
        return format!("{advice}; but its author bounded it to {}: {why}", count(old, "thread"));
    }
    match held {
        Some(held) if changes.len() == 1 => {
            format!("{advice}; {} shows what {held}", asker.inspect())
        }
        _ => advice,
    }
}

/// What moves `resource` in a framework whose users do not set it directly.
pub fn lever(framework: Framework, resource: Resource) -> Option<&'static str> {
    use Framework::*;
    use Resource::{
        BlockSize, Code, Driver, GridDimension, LaunchBound, Parameters, Registers, SharedMemory, TensorMemory,
    };
    Some(match (framework, resource) {
        (Rust, Registers) => "in Rust, `#[kernel(max_threads = N)]` makes the compiler fit a block of N",
        (Triton, SharedMemory) => {
            "in Triton, lower `num_stages` or the block sizes, such as `BLOCK_M`, `BLOCK_N` and `BLOCK_K`"
        }
        (Triton | Inductor, TensorMemory) => {
            "in Triton, lower the accumulator's block sizes, such as `BLOCK_M` and `BLOCK_N`, or `num_stages`"
        }
        (Triton | Inductor, Registers | BlockSize | LaunchBound) => "in Triton, lower `num_warps`, or set `maxnreg`",
        (Inductor, SharedMemory) => {
            "for `torch.compile`, lower `num_stages` or the block sizes (`kernel_options` of `flex_attention`), or leave out `max-autotune`"
        }
        (PyTorch, Code) => {
            "install a PyTorch that was built for this GPU, or build it and its extensions with `TORCH_CUDA_ARCH_LIST`"
        }
        (PyTorch | Inductor, Driver) => {
            "a PyTorch wheel has its CUDA in its name, such as `cu126`: install one that the driver supports"
        }
        (Numba, Driver) => {
            "Numba writes PTX with the toolkit that is installed: use one that the driver supports, or `numba-cuda`, which links with nvJitLink"
        }
        (Cupy, Driver) => "install the CuPy and the NVRTC of a CUDA that the driver supports, such as `cupy-cuda12x`",
        (Julia, Driver) => "in CUDA.jl, pick a CUDA that the driver supports with `CUDA.set_runtime_version!`",
        (Ggml, Code | Driver) => {
            "build llama.cpp or Ollama on this machine with `-DCMAKE_CUDA_ARCHITECTURES=native`, or take a release for this GPU and driver"
        }
        (Ggml, SharedMemory) => {
            "if it fails in attention, turn flash attention off: `-fa off` in llama.cpp, `OLLAMA_FLASH_ATTENTION=0` in Ollama"
        }
        (CubeCl, SharedMemory) => "in CubeCL, use a smaller `SharedMemory`, tile or `CubeDim`",
        (CubeCl, Registers) => "in CubeCL, launch a smaller `CubeDim`",
        (Jax, SharedMemory) => {
            "in Pallas, use smaller blocks in each `BlockSpec`, or lower `num_stages` or `max_concurrent_steps`"
        }
        (Jax, GridDimension) => "in JAX, make the array smaller: work through it in batches, as `jax.lax.map` does",
        (Tvm, SharedMemory) => "in TVM or TileLang, use smaller tiles or a lower `num_stages`",
        (Tvm, GridDimension) => "in the schedule, bind the long loop to `blockIdx.x`, or split it",
        (Cute, SharedMemory) => "in CuTe, use a smaller tile shape or fewer stages",
        (Sycl, Registers) => "in SYCL, keep the local range within `kernel_device_specific::work_group_size`",
        (Kokkos, SharedMemory) => "in Kokkos, ask `set_scratch_size` for less at level 0, or use level 1",
        (Kokkos, Registers) => {
            "in Kokkos, use `Kokkos::AUTO` or `team_size_max` for the team's size, or `Kokkos::LaunchBounds`"
        }
        (Warp, SharedMemory) => "in Warp, use smaller tiles; `enable_backward=False` drops those of the gradients",
        (Julia, Registers | LaunchBound) => {
            "in CUDA.jl, take `threads` from `launch_configuration(kernel.fun)`, or pass `maxregs` to `@cuda`"
        }
        (Julia, Parameters) => "in CUDA.jl, pass large structs and tuples in a `CuArray`",
        (Numba, Registers) => "in Numba, lower the threads per block, or pass `max_registers` to `@cuda.jit`",
        _ => return None,
    })
}

/// Which build to install, for someone who does not compile the kernel.
pub(super) fn other_build(violation: &Violation, verdict: &Verdict) -> Option<String> {
    /// The oldest architecture that CUDA 13 builds for.
    const TURING: Arch = Arch::new(7, 5);
    let for_gpu = |arch: Arch| match arch < TURING {
        true => format!("or install a build for {arch}, which has to be from CUDA 12 or older"),
        false => {
            format!("or install a build for {arch}, which has to be from CUDA {} or newer", Release::first_for(arch))
        }
    };
    let older = |cuda: Option<Release>| match cuda {
        Some(cuda) => format!("use a build from CUDA {cuda} or older"),
        None => "use a build from a CUDA that is no newer than the one that nvidia-smi shows".to_owned(),
    };
    let or = if verdict.fixes.is_empty() { "update the driver, or" } else { "or" };
    let supported = || Some(crate::Driver(violation.limit as u32).cuda());
    Some(match violation.rule {
        Rule::Code => for_gpu(verdict.gpu.arch()),
        Rule::Stated(Stated::NoCode(arch)) => for_gpu(arch),
        Rule::Stated(Stated::NewerPtx(_, newest)) => {
            format!("{or} {}, or one with a cubin for this GPU", older(newest.map(Release::first_to_read)))
        }
        Rule::Stated(Stated::NewerRuntime) => {
            format!("{or} {}; with no driver at all the error is the same", older(None))
        }
        Rule::Driver(Reason::Ptx(_)) => {
            format!("{or} {}, or one with a cubin for {}", older(supported()), verdict.gpu.arch())
        }
        Rule::Driver(Reason::Toolkit(_)) => format!("{or} {}", older(supported())),
        Rule::Driver(Reason::Compression) => format!("{or} build it without `--compress-mode`"),
        _ => return None,
    })
}

fn change(change: Change, verdict: &Verdict, framework: Option<Framework>) -> String {
    let is_rust = framework == Some(Framework::Rust);
    let is_row = |block: Dim3| block.0[1..] == [1, 1];
    let any_smaller_will_do = |block: Dim3| {
        verdict.kernel.required_block.is_none()
            && verdict.kernel.register_moves.is_empty()
            && verdict.launch.threads() > Some(block.count())
    };
    match change {
        Change::Block(block) if is_row(block) && any_smaller_will_do(block) => {
            format!("launch at most {} per block", count(block.count(), "thread"))
        }
        Change::Block(block) if is_row(block) => format!("launch a block of {block}, all along x"),
        Change::Block(block) => format!("launch a block of {block} ({})", count(block.count(), "thread")),
        Change::Grid(grid) => format!("launch a grid of {grid}"),
        Change::Cluster(Some(cluster)) => format!("use a cluster of {cluster}"),
        Change::Cluster(None) => "do without clusters".to_owned(),
        Change::ClusterOptIn => "set `cudaFuncAttributeNonPortableClusterSizeAllowed`".to_owned(),
        Change::NotCooperative => "split the kernel at its grid-wide barriers and use ordinary launches".to_owned(),
        Change::Registers(registers) => format!("get to {} or fewer", count(registers, "register")),
        Change::DriverFor(cuda) => format!("install {}", super::arithmetic::driver_for(cuda)),
        Change::CompileFor(arch) => format!("compile it for {arch}"),
        Change::RegisterCap(registers) => {
            format!("raise its cap (`-maxrregcount`, `.maxnreg`) to {}", count(registers, "register"))
        }
        Change::LaunchBound(threads) if is_rust => format!("declare `#[kernel(max_threads = {threads})]`"),
        Change::SharedOptIn(_) if is_rust => "opt in with `launch.shared_opt_in = SharedOptIn::AsNeeded`".to_owned(),
        Change::SharedOptIn(bytes) if framework == Some(Framework::Julia) => {
            format!("opt in with `attributes(kernel.fun)[CUDA.FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = {bytes}`")
        }
        Change::LaunchBound(threads) => format!("declare `__launch_bounds__({threads})`"),
        Change::SharedOptIn(bytes) => {
            format!("opt in with `cudaFuncAttributeMaxDynamicSharedMemorySize` = {bytes}")
        }
        Change::DynamicShared(bytes) => format!("ask for at most {} of dynamic shared memory", count(bytes, "byte")),
        Change::StaticShared(bytes) => format!("declare at most {} of static shared memory", count(bytes, "byte")),
        Change::Stack(bytes) => format!("get the stack to {} or fewer", count(bytes, "byte")),
        Change::HeapLimit(bytes) => {
            format!("set `cudaLimitMallocHeapSize` below {} bytes ({})", number(bytes), size(bytes))
        }
        Change::FreeMemory(bytes) => {
            format!("leave over {} bytes ({}) of device memory free", number(bytes), size(bytes))
        }
        Change::Parameters(bytes) => {
            format!("get the parameters to {} by passing a pointer to the rest", count(bytes, "byte"))
        }
        Change::Arguments(bytes) => format!("pass the {} of arguments that the kernel declares", count(bytes, "byte")),
    }
}
