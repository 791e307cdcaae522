//! Tells the suite's build script where the kernels are, and the crates that they import.

use std::env::{self, VarError};

fn main() -> Result<(), VarError> {
    println!("cargo::rerun-if-changed=build.rs");
    // The builder sets these for the GPU.
    println!("cargo::rustc-check-cfg=cfg(target_feature, values(any()))");
    println!("cargo::metadata=dir={}", env::var("CARGO_MANIFEST_DIR")?);
    println!("cargo::metadata=device_dir={}", env::var("DEP_LAUNCHFIT_DEVICE_DIR")?);
    println!("cargo::metadata=macros_dir={}", env::var("DEP_LAUNCHFIT_DEVICE_MACROS_DIR")?);
    println!("cargo::metadata=cuda_std_dir={}", env::var("DEP_LAUNCHFIT_CUDA_STD_DIR")?);
    Ok(())
}
