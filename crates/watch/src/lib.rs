//! The library that `launchfit run` loads into another program, and the messages that it sends back.
//!
//! CUDA loads the library named in `CUDA_INJECTION64_PATH` when a program initialises it. This one asks CUPTI to
//! call it after each launch. It gathers facts and judges nothing: `launchfit run` applies the launch model.
//!
//! The two meet in the library's folder:
//!
//! - [`SOCKET_FILE`] takes one [`Message`] per connection. The answer is a counter's index, as four little-endian
//!   bytes, or nothing. The program waits for it, so that a verdict comes before the program's own error message.
//! - [`COUNTERS_FILE`] holds [`COUNTERS`] native `u64`s, which every watched process maps. A launch that has been
//!   described once costs one atomic addition from then on, and its count outlives a crash.
//! - [`CAPTURE_SOCKET_FILE`] is for [`capture`].
//!
//! This is a part of the `launchfit` command, which pins its exact version. It makes no promise to other users.

pub mod capture;
#[cfg(target_os = "linux")]
#[cfg_attr(not(injected), allow(dead_code, reason = "only CUDA calls it"))]
mod injected;
pub mod installed;
mod message;
mod wire;

pub use message::{Attributes, Call, DEVICE_ATTRIBUTES, Device, FUNCTION_ATTRIBUTES, Memory, Message, Observation};

/// The shared library, or no bytes on a target that has none.
#[cfg(not(injected))]
pub const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/library.so"));

/// The variable in which CUDA looks for the library's path.
pub const INJECTION_VARIABLE: &str = "CUDA_INJECTION64_PATH";
/// The variable in which a user can name the CUPTI library, or its folder.
pub const CUPTI_VARIABLE: &str = "LAUNCHFIT_CUPTI";
/// The Unix socket beside the library.
pub const SOCKET_FILE: &str = "socket";
/// The Unix socket on which launches are offered. It is there only if one is to be captured.
pub const CAPTURE_SOCKET_FILE: &str = "offers";
/// The file that says, in decimal, how many launches of a kernel come before the one to capture.
pub const SKIP_FILE: &str = "skip";
/// The file of launch counts beside the library.
pub const COUNTERS_FILE: &str = "counters";
/// A link to the environment that the command is installed in, where pip may have put CUPTI too.
pub const PREFIX_LINK: &str = "prefix";
/// If this file is beside the library, it describes the launches that succeed too.
pub const EVERY_LAUNCH_FILE: &str = "every-launch";
/// How many counters there are.
pub const COUNTERS: usize = 1 << 16;
