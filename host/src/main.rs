//! The `launchfit-suite` command.

use clap::Parser;
use launchfit::exit;
use launchfit::ladder::progress;
use launchfit::tools::interrupt;

mod arguments;
mod cli;
mod file;

fn main() -> std::process::ExitCode {
    progress::show();
    exit::with(interrupt::guarded(|| {
        launchfit_suite::checked_cases().and_then(|_| arguments::Arguments::parse().run())
    }))
}
