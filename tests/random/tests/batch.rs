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
            |_| {
                passes(&["--count=40", "--no-run", "--ptxas=ptxas"], "40 kernels were built and not run, and 0 failed")
                    .map(drop)
            },
        ),
        needs::test("gpu::gives_the_cpus_results", gpu, |()| {
            passes(&["--count=100"], "100 kernels ran, and 0 failed").map(drop)
        }),
        needs::test(
            "indexing_is_lowered_rightly",
            || needs::program("ptxas"),
            |_| reaches_usual_bodies(&["--count=100", "--no-run"], "100 kernels ran only on the CPU, and 0 failed"),
        ),
        needs::test("gpu::indexing_gives_the_cpus_outcomes", gpu, |()| {
            reaches_usual_bodies(&["--count=200"], "200 kernels ran, and 0 failed")
        }),
    ];
    // They build in one folder.
    libtest_mimic::run(&Arguments { test_threads: Some(1), ..Arguments::from_args() }, trials).exit_code()
}

/// A batch in which few kernels have a second body, or few launches take it, would pass whatever that body did.
fn reaches_usual_bodies(arguments: &[&str], summary: &str) -> Result<(), Failed> {
    let said = passes(&[&["--family=indexing"], arguments].concat(), summary)?;
    let numbers: Vec<usize> = said.split_whitespace().filter_map(|word| word.parse().ok()).collect();
    match numbers[..] {
        [.., two_bodies, launches, usual, panicking, kernels, 0]
            if two_bodies >= kernels / 3 && usual.min(panicking) >= launches / 10 =>
        {
            Ok(())
        }
        _ => Err(format!("these kernels test too little: {said}").into()),
    }
}

fn passes(arguments: &[&str], summary: &str) -> Result<String, Failed> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_random-kernels"));
    let output =
        command.args(arguments).arg("--dir").arg(Path::new(env!("CARGO_TARGET_TMPDIR")).join("random")).output()?;
    let said = String::from_utf8([output.stdout, output.stderr].concat())?;
    if output.status.success() && said.contains(summary) { Ok(said) } else { Err(said.into()) }
}
