//! The inside of the `launchfit-suite` command, shared with its worker, its tests and its benchmarks.
//! It is not an API: use the command and its JSON.
//!
//! ```text
//! ladder (built in, or `own`) -> predict (ptxas, model) or measure (worker, driver) -> report -> render
//! ```

#![doc(hidden)]

pub mod assemble;
#[cfg(feature = "cuda")]
pub mod bench;
mod cache;
pub mod client;
mod cure;
pub mod file;
pub mod ladder;
pub mod measure;
pub mod own;
pub mod plan;
pub mod predict;
pub mod progress;
pub mod protocol;
pub mod random;
pub mod render;
pub mod report;
pub mod resources;
pub mod saved;
pub mod study;
pub mod sweep;
