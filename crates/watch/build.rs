//! Compiles this crate again, as the shared library that `LIBRARY` embeds.
//!
//! Cargo cannot depend on a `cdylib`, and `cargo install` places only programs, so the library travels as bytes.

use std::env;
use std::path::Path;
use std::process::Command;

fn main() {
    println!("cargo::rustc-check-cfg=cfg(injected)");
    println!("cargo::rerun-if-changed=src");
    let setting = |name: &str| env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"));
    let library = Path::new(&setting("OUT_DIR")).join("library.so");

    // NVIDIA's driver is built for 64-bit glibc. A launchfit for any other target has no library to offer.
    let supported = setting("CARGO_CFG_TARGET_OS") == "linux"
        && setting("CARGO_CFG_TARGET_ENV") == "gnu"
        && setting("CARGO_CFG_TARGET_POINTER_WIDTH") == "64";
    if !supported || env::var_os("CARGO_FEATURE_LIBRARY").is_none() {
        std::fs::write(&library, []).expect("OUT_DIR is writable");
        return;
    }

    let mut rustc = Command::new(setting("RUSTC"));
    rustc
        .args(["src/lib.rs", "--edition=2024", "--cfg=injected"])
        .args(["--crate-name=launchfit_watch", "--crate-type=cdylib"])
        .args(["-Copt-level=2", "-Ccodegen-units=1", "-Cstrip=symbols"])
        .args(["--cap-lints=allow", "--target", &setting("TARGET")])
        // CUPTI keeps a pointer to the callback, so a `dlclose` must not unmap it.
        .arg("-Clink-arg=-Wl,-z,nodelete")
        .arg("-o")
        .arg(&library);
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    let status = rustc.status().expect("rustc starts");
    assert!(status.success(), "{rustc:?} failed");
}
