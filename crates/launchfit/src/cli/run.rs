//! `launchfit run`. Unlike other subcommands it prints as it goes, and can end by a signal.

use std::ffi::OsString;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  launchfit run -- python train.py
  launchfit run --summary -- ./solver --steps 10
  launchfit run --report new.json -- ./solver && launchfit diff old.json new.json

launchfit writes to stderr, and ends as the program ends. If it does not find CUPTI, set LAUNCHFIT_CUPTI to the
library or its folder.";

/// Run a program, and explain any launch that fails in it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Afterwards, list every kernel that it launched
    #[arg(long)]
    summary: bool,
    /// Afterwards, save every kernel that it launched, as JSON that `diff` reads
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM", value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

#[cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
pub fn run(args: Args) -> anyhow::Result<super::Output> {
    use std::io::Write;

    use anyhow::Context;
    use launchfit::render::{self, Document, Tone};
    use launchfit::{file, watch};

    fn show(document: &Document) {
        let text = document.ansi();
        // A blank line sets it apart from the program's output, and ends any line that a progress bar has left open.
        if !text.is_empty() {
            // With stderr gone there is nowhere to report that it is.
            let _ = anstream::stderr().write_all(format!("\n{text}").as_bytes());
        }
    }
    let cannot_write = |path: &PathBuf| format!("cannot write the report to {}", path.display());
    if let Some(path) = &args.report {
        file::check_writable(path).with_context(|| cannot_write(path))?;
        anyhow::ensure!(
            watch::may_replace(path),
            "{} is not a report of `launchfit run`, and is left alone; name another file",
            path.display()
        );
    }
    let mut command = std::process::Command::new(&args.command[0]);
    command.args(&args.command[1..]);

    let signals = watch::Signals::hold();
    let every_launch = args.summary || args.report.is_some();
    let (status, log) = watch::watch(&mut command, &signals, every_launch, |news| show(&render::watch::news(news)))
        .with_context(|| format!("cannot start `{}`", args.command[0].display()))?;
    let saved = match &args.report {
        // An empty report would tell `diff` that every kernel is gone.
        Some(path) if log.is_blind() => {
            let text = format!("{} was not written, as no launch could be watched", path.display());
            show(Document::new().message(Tone::Warning, text));
            Ok(())
        }
        Some(path) => file::write(path, render::watch::json(&log).as_bytes()).with_context(|| cannot_write(path)),
        None => Ok(()),
    };
    signals.release();

    show(&render::watch::ending(&log, args.summary));
    match saved {
        Err(error) if status.success() => return Err(error),
        Err(error) => show(Document::new().message(Tone::Error, format!("{error:#}"))),
        Ok(()) => {}
    }
    Ok(super::Output { status: watch::mirror(status), ..Default::default() })
}

#[cfg(not(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64")))]
pub fn run(_: Args) -> anyhow::Result<super::Output> {
    anyhow::bail!("`launchfit run` needs 64-bit Linux with glibc; here, give a compiler log to `launchfit explain`")
}
