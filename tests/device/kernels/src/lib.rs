//! A kernel for each part of `launchfit-device` and of the compiler. For the GPU, each file is a module of its own.

#![no_std]

extern crate alloc;

#[cfg(any(not(target_arch = "nvptx64"), case = "arithmetic"))]
pub mod arithmetic;
#[cfg(any(not(target_arch = "nvptx64"), case = "basics"))]
pub mod basics;
#[cfg(any(not(target_arch = "nvptx64"), case = "features"))]
pub mod features;
#[cfg(any(not(target_arch = "nvptx64"), case = "panic_message"))]
pub mod panic_message;
#[cfg(any(not(target_arch = "nvptx64"), case = "panics"))]
pub mod panics;
#[cfg(any(not(target_arch = "nvptx64"), case = "prints"))]
pub mod prints;
#[cfg(any(not(target_arch = "nvptx64"), case = "tiles"))]
pub mod tiles;
