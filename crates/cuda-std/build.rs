//! Tells a kernel crate's build script where this crate is.

use std::env::{self, VarError};

fn main() -> Result<(), VarError> {
    println!("cargo::rerun-if-changed=build.rs");
    // The builder sets these for the GPU.
    println!("cargo::rustc-check-cfg=cfg(target_feature, values(any()))");
    println!("cargo::metadata=dir={}", env::var("CARGO_MANIFEST_DIR")?);
    Ok(())
}
