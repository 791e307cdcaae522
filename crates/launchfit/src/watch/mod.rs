//! Starts a program with the watching library, and judges the launches that the library sends.
#![allow(missing_docs, reason = "it serves the command alone")]

mod capture;
mod child;
mod folder;
mod log;
mod mapped;
mod server;
mod witness;

use std::path::{self, Path};
use std::process::{Command, ExitStatus};
use std::{env, io};

use anyhow::bail;
use launchfit_watch::INJECTION_VARIABLE;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::load::Input;
use crate::read::text;

pub use capture::{Captured, Capturing};
pub use child::{Signals, mirror};
use folder::Folder;
pub use log::{Entry, Log, News};

/// What a run takes note of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    Failures,
    Launches,
    /// Also the files that the kernels may be in.
    LaunchesAndFiles,
}

/// Runs the program to its end, and gives `show` the news as it comes. Nothing that goes wrong with watching keeps the
/// program from running.
pub fn watch(
    command: &mut Command,
    signals: &Signals,
    keep: Keep,
    capturing: Option<&mut Capturing>,
    show: fn(News<'_>),
) -> io::Result<(ExitStatus, Log)> {
    let mut log = Log::default();
    log.files = (keep == Keep::LaunchesAndFiles).then(Default::default);
    let status = match prepare(keep != Keep::Failures, capturing.as_ref().map(|capturing| capturing.skip)) {
        Ok(folder) => {
            command.env(INJECTION_VARIABLE, folder.library());
            server::serve(&folder, &mut log, capturing, show, || signals.run(command))
        }
        Err(error) => {
            log.cannot_watch(format!("{error:#}")).map(show);
            signals.run(command)
        }
    };
    Ok((status?, log))
}

/// Whether `path` can take a report with nothing lost: it is new, empty, no regular file, or an earlier report.
pub fn may_replace(path: &Path) -> bool {
    #[derive(Deserialize)]
    struct Report {
        #[serde(rename = "schema")]
        _schema: IgnoredAny,
        kind: Option<IgnoredAny>,
        kernels: Vec<Reported>,
    }
    #[derive(Deserialize)]
    struct Reported {
        launch_count: Option<IgnoredAny>,
    }
    let report =
        || serde_json::from_str::<Report>(&text::decode(&Input::open(path::absolute(path).ok()?).ok()?).ok()?).ok();
    let is_report =
        |report: Report| report.kind.is_none() && report.kernels.iter().all(|kernel| kernel.launch_count.is_some());
    !path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0) || report().is_some_and(is_report)
}

fn prepare(every_launch: bool, skip: Option<u64>) -> anyhow::Result<Folder> {
    match env::var_os(INJECTION_VARIABLE).filter(|path| !path.is_empty()) {
        Some(path) => bail!("{INJECTION_VARIABLE} is already set to {}, and is left alone", path.display()),
        None => Folder::create(every_launch, skip),
    }
}
