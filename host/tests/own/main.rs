//! Ladders of one's own: their files, their predictions, and their runs on a GPU.

#[path = "../support/command.rs"]
mod command;
#[path = "../../../tests/support/needs.rs"]
mod needs;

mod gpu;
mod mistakes;
mod predicted;
mod support;

fn main() -> std::process::ExitCode {
    let trials = [mistakes::trials(), predicted::trials(), gpu::trials()];
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), trials.into_iter().flatten().collect()).exit_code()
}
