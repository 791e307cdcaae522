//! The `launchfit` command. This is the only place that prints or exits.

mod cli;

use std::io::{self, Write};
use std::process::ExitCode;

use anstyle::AnsiColor;
use clap::Parser;
use launchfit::ladder::worker;
use launchfit::render::plain;

/// Bad usage or input.
const BAD_INPUT: u8 = 2;

fn main() -> ExitCode {
    // Not one of clap's subcommands, which completion scripts list even if they are hidden.
    if let [_, first, printed] = &std::env::args_os().collect::<Vec<_>>()[..]
        && first == worker::SUBCOMMAND
    {
        return worker::serve::<worker::Opened>(printed.as_ref()).map_or(BAD_INPUT.into(), |()| ExitCode::SUCCESS);
    }
    let status = cli::Cli::parse().run().and_then(|output| {
        // With stderr gone there is nowhere to report that it is.
        let _ = anstream::stderr().write_all(output.stderr.as_bytes());
        let mut stdout = anstream::stdout().lock();
        match stdout.write_all(output.stdout.as_bytes()).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(anyhow::Error::new(error).context("cannot write the report"))
            }
            _ => Ok(output.status),
        }
    });
    ExitCode::from(status.unwrap_or_else(|error| {
        let message = format!("{error:#}");
        let lines: Vec<_> = message.lines().map(plain).collect();
        let red = AnsiColor::Red.on_default().bold();
        let _ = writeln!(anstream::stderr(), "{red}error:{red:#} {}", lines.join("\n"));
        BAD_INPUT
    }))
}
