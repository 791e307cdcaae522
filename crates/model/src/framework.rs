//! What a kernel was written with.

/// The language or library that a kernel was written in, and so the words that advice is given in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Framework {
    /// Rust.
    Rust,
    /// Triton.
    Triton,
    /// `torch.compile`, which writes Triton.
    Inductor,
    /// PyTorch's own kernels.
    PyTorch,
    /// JAX: XLA, Pallas and Mosaic.
    Jax,
    /// TVM and TileLang.
    Tvm,
    /// CUTLASS's CuTe DSL.
    Cute,
    /// SYCL.
    Sycl,
    /// Kokkos.
    Kokkos,
    /// NVIDIA Warp.
    Warp,
    /// CUDA.jl.
    Julia,
    /// Numba.
    Numba,
    /// CuPy.
    Cupy,
    /// ggml, as in llama.cpp and Ollama.
    Ggml,
    /// CubeCL, as in Burn.
    CubeCl,
}
