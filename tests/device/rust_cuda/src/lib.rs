//! Kernels as a rust-cuda project writes them: no `#![no_std]`, unsafe functions, and raw pointers for output.

#![allow(clippy::missing_safety_doc, clippy::undocumented_unsafe_blocks, static_mut_refs)]
// The CPU has neither the features of the GPU nor the bodies of its own functions.
#![cfg_attr(not(target_os = "cuda"), allow(unexpected_cfgs, unused_imports))]

#[cfg(not(feature = "settings"))]
mod kernels;
#[cfg(feature = "settings")]
mod settings;

#[cfg(not(feature = "settings"))]
pub use kernels::*;
