//! The suite's kernels: a folder for each case, a short file for each step.
//!
//! A case's `ladder.toml` lists its steps, with how each is built and launched. Each step is compiled alone, into a
//! PTX module of its own, because an indirect call would charge it for its neighbours' registers. For the CPU this
//! crate is the cases' constants and arithmetic, and under `cargo test` every kernel is also launched there, except
//! those for Hopper.
//!
//! `reciprocal`, `work_queue`, `printf` and `stack_table` are written with `cuda_std`, and the other cases with
//! `launchfit_device`. The later steps of those four also need its vectors, warp sums, strided loops or `unroll!`, and
//! `banked` uses it alone. A static in shared memory starts with arbitrary contents, whatever its initialiser says.

#![cfg_attr(not(test), no_std)]

#[cfg(any(not(target_arch = "nvptx64"), case = "build_profile"))]
pub mod build_profile;
#[cfg(any(not(target_arch = "nvptx64"), case = "conversions"))]
pub mod conversions;
#[cfg(any(not(target_arch = "nvptx64"), case = "heap_table"))]
pub mod heap_table;
#[cfg(any(not(target_arch = "nvptx64"), case = "matrix_product"))]
pub mod matrix_product;
#[cfg(any(not(target_arch = "nvptx64"), case = "printf"))]
pub mod printf;
#[cfg(any(not(target_arch = "nvptx64"), case = "reciprocal"))]
pub mod reciprocal;
#[cfg(any(not(target_arch = "nvptx64"), case = "register_cap"))]
pub mod register_cap;
#[cfg(any(not(target_arch = "nvptx64"), case = "rounding"))]
pub mod rounding;
#[cfg(any(not(target_arch = "nvptx64"), case = "stack_table"))]
pub mod stack_table;
#[cfg(any(not(target_arch = "nvptx64"), case = "tensor_cores"))]
pub mod tensor_cores;
#[cfg(any(not(target_arch = "nvptx64"), case = "work_queue"))]
pub mod work_queue;

#[cfg(any(not(target_arch = "nvptx64"), case = "matrix_product", case = "tensor_cores"))]
mod size;
#[cfg(test)]
mod testing;
