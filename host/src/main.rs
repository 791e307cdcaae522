//! The `launchfit-suite` command.

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::Parser;
use launchfit::render::{Document, Tone};
use launchfit::tools::interrupt;

mod arguments;
mod cli;
mod file;

fn main() -> ExitCode {
    launchfit::ladder::progress::show();
    let printed =
        interrupt::guarded(|| launchfit_suite::checked_cases().and_then(|_| arguments::Arguments::parse().run()))
            .and_then(|output| match anstream::stdout().write_all(output.text.as_bytes()) {
                Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
                _ => Ok(output.status),
            });
    match printed {
        Ok(status) => ExitCode::from(status),
        Err(error) => {
            let message = format!("{error:#}");
            let mut lines = message.lines();
            let mut document = Document::new();
            document.message(Tone::Error, lines.next().unwrap_or_default()).detail(lines);
            let _ = write!(anstream::stderr(), "{}", document.ansi());
            ExitCode::from(2)
        }
    }
}
