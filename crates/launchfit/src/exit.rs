//! How both commands end: the only code that prints their output or their error.

use std::io::{self, Write};
use std::process::ExitCode;

use anstyle::AnsiColor;

use crate::text::plain;

/// Bad usage or input.
const BAD_INPUT: u8 = 2;

/// Text for each stream, which may hold ANSI colours, and the exit status.
#[derive(Default)]
pub struct Output {
    /// The report.
    pub stdout: String,
    /// Remarks beside it.
    pub stderr: String,
    /// The exit status.
    pub status: u8,
}

/// Prints `result`. A reader that has closed the pipe is no error.
pub fn with(result: anyhow::Result<Output>) -> ExitCode {
    let status = result.and_then(|output| {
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
