//! `launchfit run`. Unlike other subcommands it prints as it goes, and can end by a signal.

use std::ffi::OsString;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  launchfit run -- python train.py
  launchfit run --summary -- ./solver --steps 10
  launchfit run --gpus all -- pytest
  launchfit run --capture blur.capture --kernel blur -- ./solver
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
    /// Save one launch with its data, for `fit` or a ladder: the first that fails, or else the first
    #[arg(long, value_name = "FILE")]
    capture: Option<PathBuf>,
    /// Capture only a launch of this kernel
    #[arg(long, value_name = "NAME", requires = "capture")]
    kernel: Option<String>,
    /// Pass over this many launches of the kernel, such as those that warm it up
    #[arg(long, value_name = "N", requires = "kernel", default_value_t = 0, hide_default_value = true)]
    skip: u64,
    /// Afterwards, predict what these GPUs would make of its launches, as `audit` does: `all`, or a list
    #[arg(long, value_name = "GPU,...", value_parser = super::audit::gpus)]
    gpus: Vec<super::audit::Gpus>,
    /// Leave a kernel, a template, a namespace or a file out of that audit. Can be repeated
    #[arg(long, value_name = "NAME", requires = "gpus")]
    exclude: Vec<String>,
    #[command(flatten)]
    full: super::output::FullOption,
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
    if let Some((report, capture)) = args.report.as_ref().zip(args.capture.as_ref()) {
        anyhow::ensure!(!file::is_same(report, capture), "--report and --capture name the same file");
    }
    let mut capturing =
        args.capture.as_ref().map(|path| watch::Capturing::new(path, args.kernel.clone(), args.skip)).transpose()?;
    let mut command = std::process::Command::new(&args.command[0]);
    command.args(&args.command[1..]);

    let signals = watch::Signals::hold();
    let keep = match args.summary || args.report.is_some() {
        _ if !args.gpus.is_empty() => watch::Keep::LaunchesAndFiles,
        true => watch::Keep::Launches,
        false => watch::Keep::Failures,
    };
    let (status, log) =
        watch::watch(&mut command, &signals, keep, capturing.as_mut(), |news| show(&render::watch::news(news)))
            .with_context(|| cannot_start(args.command[0].as_ref()))?;
    let saved = match &args.report {
        // An empty report would tell `diff` that every kernel is gone.
        Some(path) if !log.watched => {
            Err(anyhow::anyhow!("{} was not written, as no launch could be watched", path.display()))
        }
        Some(path) => file::write(path, render::watch::json(&log).as_bytes()).with_context(|| cannot_write(path)),
        None => Ok(()),
    };
    let captured = capturing.map(|capturing| capturing.finish(&log));
    signals.release();

    show(&render::watch::ending(&log, args.summary.then(|| args.full.length(None))));
    let mut own_status = 0;
    if !args.gpus.is_empty() {
        let (document, outcome) = replay(&log, &args).unwrap_or_else(|error| {
            let mut document = Document::new();
            document.message(Tone::Unknown, format!("nothing was audited: {error:#}"));
            (document, launchfit::Outcome::Unknown)
        });
        show(&document);
        own_status = super::Output::default().with_outcome(outcome).status;
    }
    if let Some(captured) = &captured {
        show(&render::watch::captured(captured));
        own_status = if captured.is_saved() { own_status } else { 2 };
    }
    match saved {
        Err(error) if status.success() => return Err(error),
        Err(error) => show(Document::new().message(Tone::Error, format!("{error:#}"))),
        Ok(()) => {}
    }
    Ok(super::Output {
        status: if status.success() { own_status } else { watch::mirror(status) },
        ..Default::default()
    })
}

/// Audits the launches of a run, with the code of the files that its processes loaded.
#[cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
fn replay(
    log: &launchfit::watch::Log,
    args: &Args,
) -> anyhow::Result<(launchfit::render::Document, launchfit::Outcome)> {
    use launchfit::audit::{self, Recorded};
    use launchfit::render::{self, Tone};

    let record = |entry: &launchfit::watch::Entry| {
        let seen = entry.verdict.as_ref()?;
        Some(Recorded::new(seen.kernel.clone(), &seen.launch, seen.gpu.sms(), &entry.result_name))
    };
    let recorded: Vec<_> = log.entries.iter().filter_map(record).collect();
    anyhow::ensure!(!recorded.is_empty(), "no launch was seen");
    let is_own = |path: &&PathBuf| !audit::is_nvidias(&path.to_string_lossy()) && path.is_file();
    let paths: Vec<_> = log.files.iter().flatten().filter(is_own).cloned().collect();
    let job = super::audit::Job {
        paths: &paths,
        gpus: &args.gpus,
        blocks: &[],
        driver: None,
        recorded,
        gaps: log.gaps(),
        selection: &super::options::Selection::excluding(&args.exclude),
        is_for_run: true,
    };
    let (audit, notes) = job.run()?;
    let mut document = render::audit(&audit, args.full.length(None));
    for note in args.full.notes(notes).iter().filter(|_| audit.outcome == launchfit::Outcome::Unknown) {
        document.message(Tone::Note, note);
    }
    Ok((document, audit.outcome))
}

#[cfg(not(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64")))]
pub fn run(_: Args) -> anyhow::Result<super::Output> {
    anyhow::bail!("`launchfit run` needs 64-bit Linux with glibc; here, give a compiler log to `launchfit explain`")
}

fn cannot_start(program: &std::path::Path) -> String {
    let name = program.display();
    match program.components().count() == 1 && program.is_file() {
        true => format!("cannot start `{name}` from PATH; for the file in this folder, write `./{name}`"),
        false => format!("cannot start `{name}`"),
    }
}
