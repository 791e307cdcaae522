//! The command line. Each subcommand is a file with its `Args` and a `run` that returns an [`Output`].
//!
//! An `Err` from `run` means bad usage or input, and exit status 2.

mod audit;
mod budget;
mod check;
mod completions;
mod diff;
mod explain;
mod fit;
mod gpus;
mod input;
mod inspect;
mod list;
mod options;
mod output;
mod run;
mod subject;

use clap::{Parser, Subcommand};

use crate::exit::{self, Output};
use crate::ladder::worker;

const EXAMPLES: &str = "\
Examples:
  launchfit explain --gpu h100 --regs 96 --block 672
  nvcc -Xptxas -v -c blur.cu 2>&1 | launchfit explain - --block 32x32
  launchfit inspect blur.ptx
  launchfit fit blur.cu --block 1024
  launchfit audit dist/*.whl
  launchfit run -- python train.py

Exit status: 0 fine, 1 a launch is refused or a check fails, 2 bad usage or input, or it could not be checked.";

/// Says why a CUDA kernel cannot launch: which resource, how much, and what fixes it.
#[derive(Parser)]
#[command(name = "launchfit", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Explain(Box<explain::Args>),
    List(Box<list::Args>),
    Inspect(Box<inspect::Args>),
    Fit(Box<fit::Args>),
    Budget(Box<budget::Args>),
    Audit(audit::Args),
    Diff(diff::Args),
    Check(check::Args),
    Gpus(gpus::Args),
    Completions(completions::Args),
    Run(run::Args),
}

/// Runs the command that this process was started with.
pub fn main() -> std::process::ExitCode {
    exit::with(match &std::env::args_os().collect::<Vec<_>>()[..] {
        // Not one of clap's subcommands, which completion scripts list even if they are hidden.
        [_, first, printed] if first == worker::SUBCOMMAND => {
            worker::serve::<worker::Opened>(printed.as_ref()).map(|()| Output::default())
        }
        _ => Cli::parse().run(),
    })
}

impl Cli {
    fn run(self) -> anyhow::Result<Output> {
        match self.command {
            Command::Explain(args) => explain::run(*args),
            Command::List(args) => list::run(*args),
            Command::Inspect(args) => inspect::run(*args),
            Command::Fit(args) => launchfit::tools::interrupt::guarded(|| fit::run(*args)),
            Command::Budget(args) => budget::run(*args),
            Command::Audit(args) => audit::run(args),
            Command::Diff(args) => diff::run(args),
            Command::Check(args) => check::run(args),
            Command::Gpus(args) => gpus::run(args),
            Command::Completions(args) => completions::run(args),
            Command::Run(args) => run::run(args),
        }
    }
}
