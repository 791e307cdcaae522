//! Compiles a crate of CUDA kernels to PTX from a build script.
//!
//! ```no_run
//! // build.rs
//! fn main() -> Result<(), launchfit_build::Error> {
//!     launchfit_build::PtxBuilder::new("kernels").build()?;
//!     Ok(())
//! }
//! ```
//!
//! The program then gets a method for each kernel from `launchfit_launch::kernels!()`, or embeds the PTX itself with
//! `include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"))`.
//!
//! The kernel crate depends on `launchfit-device`. rustc translates it to LLVM's IR, with unstable features unlocked for
//! that one build, and this crate lowers the IR with the LLVM library of the same toolchain.
//!
//! | It needs | Found in | Or named by |
//! |---|---|---|
//! | `rust-src` | The toolchain | `LAUNCHFIT_RUST_SRC`, its `library` folder |
//! | `libLLVM` | The toolchain | `LAUNCHFIT_LLVM` |
//! | `libdevice.10.bc`, only for functions such as `exp` | A CUDA toolkit | `LAUNCHFIT_LIBDEVICE` |

mod arch;
mod builder;
mod cache;
mod cargo;
mod error;
#[allow(dead_code, reason = "the lowering program uses the rest")]
#[path = "lower/job.rs"]
mod job;
mod launches;
mod lowering;
mod options;
mod record;
mod signature;
mod single_file;
mod sysroot;
mod toolchain;

pub use builder::PtxBuilder;
pub use error::Error;
pub use options::{Panic, Profile};

#[doc(hidden)]
pub use arch::features as __arch_features;
#[doc(hidden)]
pub use {record::Record, single_file::Program};
