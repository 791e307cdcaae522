//! `launchfit audit`.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use launchfit::audit::{self, Audit, Recorded};
use launchfit::load::{Request, Survey};
use launchfit::read::Note;
use launchfit::{Dim3, Driver, Gpu, Kernel, UnknownGpu, render};

use super::input;
use super::options::{DriverOption, Selection, declaration, label};
use super::output::{FindingsFormat, FullOption, Output};

const EXAMPLES: &str = "\
Examples:
  launchfit audit dist/blur-1.0-py3-none-manylinux_2_28_x86_64.whl
  launchfit audit libblur.so --block blur=32x32 --gpus t4,rtx5090
  launchfit run --report launches.json -- pytest && launchfit audit python:blur --launches launches.json
  launchfit audit libblur.so --driver 550
  launchfit audit ~/.triton/cache

Exit status: 0 fine, 1 a GPU or the driver cannot load a file, or would refuse a launch, 2 bad usage or input, or it cannot be checked.";

/// Predict which GPUs a build fails on, without having them
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Files that `list` reads, folders, wheels and other archives, or python:PACKAGE
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Architectures or products; `all` is one product for each architecture of CUDA 13, but for Jetsons
    #[arg(long, alias = "gpu", value_name = "GPU,...", value_parser = gpus, default_value = "all")]
    gpus: Vec<Gpus>,
    /// A block that must launch, for a kernel, a template, a pattern or a file, or for all. Can be repeated
    #[arg(long, value_name = "[NAME=]X[,Y[,Z]]", value_parser = declaration)]
    block: Vec<(Option<String>, Dim3)>,
    /// Replay the launches that `run --report` saved. Can be repeated
    #[arg(long, value_name = "REPORT")]
    launches: Vec<PathBuf>,
    #[command(flatten)]
    driver: DriverOption,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    format: FindingsFormat,
    #[command(flatten)]
    full: FullOption,
}

/// The value of one `--gpus`.
#[derive(Clone)]
pub struct Gpus(Vec<Gpu>);

pub fn gpus(text: &str) -> Result<Gpus, UnknownGpu> {
    let named = |name: &str| match name.eq_ignore_ascii_case("all") {
        true => Ok(audit::default_gpus()),
        false => name.parse().map(|gpu| vec![gpu]),
    };
    let names = text.trim_end_matches([',', ' ']).split(',');
    Ok(Gpus(names.map(str::trim).map(named).collect::<Result<Vec<_>, _>>()?.concat()))
}

/// What to audit.
pub struct Job<'a> {
    pub paths: &'a [PathBuf],
    pub gpus: &'a [Gpus],
    pub blocks: &'a [(Option<String>, Dim3)],
    pub driver: Option<Driver>,
    pub recorded: Vec<Recorded>,
    /// Why launches may be missing from those.
    pub gaps: Vec<String>,
    pub selection: &'a Selection,
    /// Whether the paths are all that a program loaded, of which only the kernels that it launched matter.
    pub is_for_run: bool,
}

impl Job<'_> {
    /// The audit, and remarks on the input.
    pub fn run(mut self) -> Result<(Audit, Vec<String>)> {
        let mut seen = HashSet::new();
        let gpus = self.gpus.iter().flat_map(|gpus| &gpus.0).filter(|gpu| seen.insert(gpu.name()));
        let gpus: Vec<_> = gpus.cloned().collect();
        self.recorded.retain(|launch| self.selection.may_keep(launch.kernel()));
        let launched: HashSet<_> = self.recorded.iter().map(|launch| &launch.kernel().name).collect();
        let needs = |kernel: &Kernel| {
            // A name may be a file's, which only the whole build shows.
            let covers = |name: &str| launchfit::could_name(kernel, name) || name.contains(['.', '/']);
            let is_declared = self.blocks.iter().any(|(name, _)| name.as_deref().is_none_or(covers));
            (is_declared || launched.contains(&kernel.name)) && self.selection.may_keep(kernel)
        };
        let has_launches = !launched.is_empty() || !self.blocks.is_empty();
        let archs: Vec<_> = gpus.iter().map(Gpu::arch).collect();
        let survey = Survey { archs: &archs, needs: has_launches.then_some(&needs) };
        let mut build = input::load(
            self.paths,
            Request { survey: Some(survey), is_lenient: self.is_for_run, ..Request::default() },
            self.selection,
        )?;
        self.selection.apply(&mut build)?;
        if self.is_for_run {
            build.entries.retain(|entry| launched.contains(&entry.kernel.name));
            ensure!(
                !build.entries.is_empty(),
                "the kernels are not in the program or its own libraries; give their files and a --report to `launchfit audit`"
            );
        }
        ensure!(!build.entries.is_empty(), "the input has no kernels");
        build.declare_all(&self.blocks.iter().map(|(name, block)| (name.as_deref(), *block)).collect::<Vec<_>>())?;
        build.unknown.extend(self.gaps);
        let audit = audit::audit(&build, &self.recorded, &gpus, self.driver);
        // Each version of a kernel is judged, so that there are several is nothing to act on.
        build.notes.retain(|note| !note.ends_with(Note::REPEATED));
        Ok((audit, build.notes))
    }
}

pub fn run(args: Args) -> Result<Output> {
    let (mut recorded, mut gaps) = (Vec::new(), Vec::new());
    for path in &args.launches {
        let (launches, unknown) = audit::recorded(path)?;
        ensure!(!launches.is_empty(), "{}: the report has no launches", label(path));
        recorded.extend(launches);
        gaps.extend(unknown.iter().map(|gap| format!("{}: {gap}", label(path))));
    }
    let job = Job {
        paths: &args.paths,
        gpus: &args.gpus,
        blocks: &args.block,
        driver: args.driver.driver,
        recorded,
        gaps,
        selection: &args.selection,
        is_for_run: false,
    };
    let (audit, notes) = job.run()?;
    let length = args.full.length(args.format.plain());
    let output = args.format.report(
        || render::audit(&audit, length),
        || render::json(&audit),
        || render::audit_sarif(&audit, &args.paths[0].to_string_lossy()),
    );
    Ok(output.with_notes(&args.full.notes(notes)).with_outcome(audit.outcome))
}
