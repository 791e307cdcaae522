//! A fixed batch of random kernels.

#[path = "../../support/needs.rs"]
mod needs;

use std::path::Path;
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Failed};

use crate::needs::Missing;

fn main() -> ExitCode {
    let gpu = || cust::quick_init().map(drop).map_err(|error| Missing::Gpu(format!("CUDA cannot start: {error:?}")));
    let trials = vec![
        needs::test(
            "compiles_and_assembles",
            || needs::program("ptxas"),
            |_| passes(&["--count=40", "--no-run", "--ptxas=ptxas"], "40 kernels were built and not run, and 0 failed"),
        ),
        needs::test("gpu::gives_the_cpus_results", gpu, |()| passes(&["--count=100"], "100 kernels ran, and 0 failed")),
    ];
    // They build in one folder.
    libtest_mimic::run(&Arguments { test_threads: Some(1), ..Arguments::from_args() }, trials).exit_code()
}

fn passes(arguments: &[&str], summary: &str) -> Result<(), Failed> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_random-kernels"));
    let output =
        command.args(arguments).arg("--dir").arg(Path::new(env!("CARGO_TARGET_TMPDIR")).join("random")).output()?;
    let said = String::from_utf8([output.stdout, output.stderr].concat())?;
    if output.status.success() && said.contains(summary) { Ok(()) } else { Err(said.into()) }
}
