//! The suite's worker: the only one of its programs that links the CUDA driver. `launchfit-suite` starts it.

use std::path::PathBuf;

mod backend;
mod buffer;
mod cases;
mod data;

fn main() -> anyhow::Result<()> {
    let printed = PathBuf::from(std::env::args_os().nth(1).unwrap_or_default());
    launchfit::ladder::worker::serve::<backend::Linked>(&printed)
}
