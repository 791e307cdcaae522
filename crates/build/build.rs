//! Compiles `src/lower`, the program that runs LLVM, for the library to embed.
//!
//! A build dependency cannot bring a program with it, so this one travels as bytes.

use std::env;
use std::path::Path;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=src/lower");
    let setting = |name: &str| env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"));
    let mut rustc = Command::new(setting("RUSTC"));
    rustc.args(["src/lower/main.rs", "--edition=2024", "--crate-name=launchfit_lower", "--cap-lints=allow"]);
    rustc.args(["-Cstrip=symbols", "-Cpanic=abort", "--target", &setting("TARGET")]);
    rustc.arg("-o").arg(Path::new(&setting("OUT_DIR")).join("launchfit-lower"));
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    let status = rustc.status().expect("rustc starts");
    assert!(status.success(), "{rustc:?} failed");
}
