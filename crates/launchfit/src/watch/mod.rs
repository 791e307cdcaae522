//! Starts a program with the watching library, and judges the launches that the library sends.
#![allow(missing_docs, reason = "it serves the command alone")]

mod child;
mod folder;
mod log;
mod server;
mod witness;

use std::process::{Command, ExitStatus};
use std::{env, io};

use anyhow::bail;
use launchfit_watch::INJECTION_VARIABLE;

pub use child::{Signals, mirror};
use folder::Folder;
pub use log::{Entry, Log, News};

/// Runs the program to its end, and gives `show` the news as it comes. Nothing that goes wrong with watching keeps the
/// program from running.
pub fn watch(
    command: &mut Command,
    signals: &Signals,
    every_launch: bool,
    show: fn(News<'_>),
) -> io::Result<(ExitStatus, Log)> {
    let mut log = Log::default();
    let status = match prepare(every_launch) {
        Ok(folder) => {
            command.env(INJECTION_VARIABLE, folder.library());
            server::serve(&folder, &mut log, show, || signals.run(command))
        }
        Err(error) => {
            log.cannot_watch(format!("{error:#}")).map(show);
            signals.run(command)
        }
    };
    Ok((status?, log))
}

fn prepare(every_launch: bool) -> anyhow::Result<Folder> {
    match env::var_os(INJECTION_VARIABLE).filter(|path| !path.is_empty()) {
        Some(path) => bail!("{INJECTION_VARIABLE} is already set to {}, and is left alone", path.display()),
        None => Folder::create(every_launch),
    }
}
