//! All of launchfit-cuda-std, for a dependency that asks crates.io for `cuda_std`.

#![no_std]

pub use implementation::*;
