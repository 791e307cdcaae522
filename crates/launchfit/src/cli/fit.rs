//! `launchfit fit`.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use launchfit::fit::{self, Fitting, Goal, Request};
use launchfit::render::{self, Tone};
use launchfit::{Dim3, Outcome};

use super::inspect::check_block;
use super::options::{GpuOption, KernelOption, label};
use super::output::{FormatOption, Output};

const EXAMPLES: &str = "\
Examples:
  launchfit run --capture blur.capture --kernel blur -- ./blur && launchfit fit blur.cu --capture blur.capture --apply
  launchfit fit blur.cu --block 1024 --gpu h100 -- -Iinclude -DTILE=16
  launchfit fit gemm.cu --kernel gemm --blocks-per-sm 3
  launchfit fit kernels --block 32x16 --kernel blur --apply

Exit status: 0 the goal is reached, as it is or with an option; 1 no option reaches it; 2 bad usage or input, or unknown.";

/// Search for changes that make a launch succeed, take fewer registers or run faster
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group(clap::ArgGroup::new("goal").required(true).multiple(true)))]
pub struct Args {
    /// CUDA C++, a Rust kernel crate's folder, PTX, or a file with GPU code
    file: PathBuf,
    /// The block that must launch: 256, 32x32 or 8,8,4 [default: the one that the kernel is written for]
    #[arg(long, value_name = "X[,Y[,Z]]", group = "goal")]
    block: Option<Dim3>,
    /// Get to this many registers per thread, or fewer
    #[arg(long, value_name = "N", group = "goal", value_parser = clap::value_parser!(u32).range(1..=255))]
    regs: Option<u32>,
    /// Get an SM to hold this many blocks, or more
    #[arg(long, value_name = "N", group = "goal", value_parser = clap::value_parser!(u32).range(1..=64))]
    blocks_per_sm: Option<u32>,
    /// Run every option on this launch from `launchfit run --capture`, check its results, and rank by time
    #[arg(long, value_name = "FILE", group = "goal", conflicts_with_all = ["block", "kernel"])]
    capture: Option<PathBuf>,
    #[command(flatten)]
    kernel: KernelOption,
    #[command(flatten)]
    gpu: GpuOption,
    /// Edit the source with option N [default: the best patch that keeps the results and harms no other kernel]
    #[arg(long, value_name = "N", num_args = 0..=1, value_parser = clap::value_parser!(u32).range(1..))]
    apply: Option<Option<u32>>,
    /// Write each option's patch into this new folder
    #[arg(long, value_name = "DIR")]
    patches: Option<PathBuf>,
    /// Write the options into this new folder as a ladder, for launchfit-suite to check and time
    #[arg(long, value_name = "DIR")]
    ladder: Option<PathBuf>,
    /// Show the patch of every option, and every other kernel that it changes
    #[arg(long)]
    full: bool,
    /// Stop searching after this long, and report what was found [default: 30 times the first build, and at least 50]
    #[arg(long, visible_aliases = ["time-limit", "budget"], value_name = "SECONDS",
          value_parser = clap::value_parser!(u64).range(1..=86_400))]
    time_budget: Option<u64>,
    /// Take nvcc's arguments from this file [default: one that is found, if no arguments are given]
    #[arg(long, value_name = "FILE")]
    compile_commands: Option<PathBuf>,
    /// Turn on these features of a kernel crate
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    features: Vec<String>,
    /// Compile a kernel crate's code under #[cfg(KEY = "VALUE")]. Can be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = cfg)]
    cfg: Vec<(String, String)>,
    /// The name of the module, if a build script makes several of the kernel crate
    #[arg(long, value_name = "NAME")]
    module: Option<String>,
    #[command(flatten)]
    format: FormatOption,
    /// Arguments for nvcc, as the project compiles the file
    #[arg(last = true, value_name = "NVCC ARGUMENTS")]
    arguments: Vec<String>,
}

fn cfg(text: &str) -> Result<(String, String)> {
    let (key, value) = text.split_once('=').context("expected KEY=VALUE")?;
    Ok((key.to_owned(), value.trim_matches('"').to_owned()))
}

pub fn run(args: Args) -> Result<Output> {
    args.block.map(check_block).transpose()?;
    for folder in args.ladder.iter().chain(&args.patches) {
        let is_free = fs::read_dir(folder).map_or(!folder.exists(), |mut entries| entries.next().is_none());
        ensure!(is_free, "{} is in the way: name a new folder, or an empty one", label(folder));
    }
    let mut request = Request::new(&args.file);
    (request.block, request.goal) = (args.block, Goal { registers: args.regs, blocks_per_sm: args.blocks_per_sm });
    request.capture = args.capture;
    (request.gpu, request.kernel) = (args.gpu.gpu().cloned(), args.kernel.kernel);
    (request.arguments, request.compile_commands) = (args.arguments, args.compile_commands);
    (request.features, request.cfgs, request.module) = (args.features, args.cfg, args.module);
    (request.budget, request.ladder) = (args.time_budget.map(Duration::from_secs), args.ladder.is_some());

    // The bar draws only on a terminal.
    let style = ProgressStyle::with_template("{spinner} {elapsed}, step {pos}: {wide_msg}")?;
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(250));
    let fittings = fit::fit(&request, &|what| {
        bar.set_message(render::plain(what).into_owned());
        bar.inc(1);
    });
    drop(bar);
    let fittings = fittings.with_context(|| label(&args.file))?;

    let mut done = Vec::new();
    let mut write = || -> Result<()> {
        done.extend(args.patches.as_deref().map(|folder| write_patches(folder, &fittings)).transpose()?);
        done.extend(args.ladder.as_deref().map(|folder| write_ladders(folder, &fittings)).transpose()?);
        done.extend(args.apply.map(|number| apply(&fittings, number)).transpose()?);
        Ok(())
    };
    // The search took long, so its report is not lost with what could not be written.
    let failure = write().err();

    let document = || {
        let mut document = render::fittings(&fittings, args.full);
        for help in helps(&fittings, args.apply.is_none() && args.patches.is_none(), args.ladder.is_none()) {
            document.message(Tone::Help, help);
        }
        document
    };
    let outcome = fittings.iter().map(Fitting::outcome).max().unwrap_or(Outcome::Unknown);
    let mut output =
        args.format.noted_report(document, || render::fittings_json(&fittings), &done).with_outcome(outcome);
    if let Some(error) = failure {
        output.stderr += &render::Document::new().message(Tone::Error, format!("{error:#}")).ansi();
        return Ok(output.with_outcome(Outcome::Unknown));
    }
    Ok(output)
}

fn helps(fittings: &[Fitting], of_patches: bool, of_ladder: bool) -> Vec<String> {
    let mut helps = Vec::new();
    let ways = fittings.iter().flat_map(|fitting| &fitting.options);
    let mut edited = ways.clone().flat_map(|way| &way.rewrites).peekable();
    if of_patches && edited.peek().is_some() {
        let default = with_options(fittings).first().and_then(|fitting| fitting.default_option());
        let apply = default.filter(|_| with_options(fittings).len() == 1).map(|index| index + 1);
        let apply =
            apply.map(|number| format!("`--apply` edits the source with option {number}; ")).unwrap_or_default();
        helps.push(format!("{apply}`--patches DIR` writes every patch"));
    }
    if let Some(outside) = edited.find(|rewrite| rewrite.shown.starts_with("..")) {
        let file = outside.shown.display();
        helps
            .push(format!("git applies no patch to {file} from here: use `--apply`, or run this in a folder above it"));
    }
    if of_ladder && ways.filter(|way| way.reaches_goal && way.run.is_none()).count() > 1 {
        helps.push("only a run can say which is fastest: save the launch with `launchfit run --capture FILE`, and give that to `--capture`".to_owned());
    }
    helps
}

fn with_options(fittings: &[Fitting]) -> Vec<&Fitting> {
    fittings.iter().filter(|fitting| !fitting.options.is_empty()).collect()
}

/// Writes the `files` of each kernel that has options, each in a folder of its own if there are several. It returns the
/// first folder that it wrote in.
fn write_each(
    folder: &Path,
    fittings: &[Fitting],
    files: impl Fn(&Fitting) -> Vec<(PathBuf, Vec<u8>)>,
) -> Result<Option<PathBuf>> {
    let (fittings, mut first) = (with_options(fittings), None);
    for (fitting, number) in fittings.iter().zip(1..) {
        let name = fitting.verdict.kernel.name.split(['(', '<']).find(|part| !part.is_empty()).unwrap_or_default();
        let name: String = name
            .rsplit([' ', ':'])
            .take(1)
            .flat_map(str::chars)
            .filter(|&c| c.is_alphanumeric() || c == '_')
            .take(64)
            .collect();
        let folder = if fittings.len() == 1 { folder.to_owned() } else { folder.join(format!("{number}-{name}")) };
        for (path, bytes) in files(fitting) {
            let path = folder.join(path);
            let is_taken = fs::read(&path).is_ok_and(|earlier| earlier != bytes);
            ensure!(!is_taken, "{} is written already: give --ladder and --patches a folder each", label(&path));
            let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, bytes));
            written.with_context(|| format!("cannot write {}", label(&path)))?;
            first.get_or_insert_with(|| folder.clone());
        }
    }
    Ok(first)
}

fn write_patches(folder: &Path, fittings: &[Fitting]) -> Result<String> {
    let patches = |fitting: &Fitting| {
        let ways = fitting.options.iter().zip(1..);
        ways.filter_map(|(way, number)| Some((format!("{}.patch", way.label(number)).into(), way.patch()?))).collect()
    };
    Ok(match write_each(folder, fittings, patches)? {
        Some(_) => format!("the patches are in {}", label(folder)),
        None => "there is no patch to write".to_owned(),
    })
}

fn write_ladders(folder: &Path, fittings: &[Fitting]) -> Result<String> {
    let Some(first) = write_each(folder, fittings, |fitting| fitting.ladder.clone())? else {
        return Ok("there is no option to write a ladder of".to_owned());
    };
    let file = first.join("ladder.toml").to_string_lossy().into_owned();
    let word = shlex::try_quote(&file)?;
    let is_guessed = fittings.iter().all(|fitting| fitting.reference.is_none());
    let first =
        if is_guessed { format!("check the arguments in {file}, then") } else { "to study the options,".into() };
    Ok(format!("{first} run `launchfit-suite --ladder={word}`"))
}

/// Edits the source with option `number`, or with the default.
fn apply(fittings: &[Fitting], number: Option<u32>) -> Result<String> {
    let mut fittings = with_options(fittings);
    if fittings.len() > 1 {
        fittings.retain(|fitting| fitting.options.iter().any(|way| !way.rewrites.is_empty()));
    }
    let fitting = match fittings[..] {
        [] => return Ok("there is nothing to apply".to_owned()),
        [only] => only,
        _ => bail!("nothing was applied, as several kernels have options: choose one with --kernel"),
    };
    let index = number.map(|number| number as usize - 1).or(fitting.default_option());
    let Some(index) = index else {
        // The report says why, and where nothing is faster or nothing reaches the goal, so does the exit status.
        ensure!(
            fitting.is_met() || fitting.outcome() != Outcome::Fits,
            "nothing was applied, as no patch alone reaches the goal, is known to keep the results, and makes nothing worse"
        );
        return Ok("nothing was applied".to_owned());
    };
    let way =
        fitting.options.get(index).with_context(|| format!("nothing was applied: there is no option {}", index + 1))?;
    ensure!(!way.rewrites.is_empty(), "nothing was applied: option {} is not a patch", index + 1);
    ensure!(!way.is_wrong(), "nothing was applied: option {} is wrong on the captured launch", index + 1);
    if let Some(other) = way.harmed().next() {
        let name = render::plain(&other.before.name);
        bail!("nothing was applied: option {} makes `{name}` worse; `--patches DIR` writes it all the same", index + 1);
    }
    for rewrite in &way.rewrites {
        let file = label(&rewrite.shown);
        ensure!(
            fs::read(&rewrite.path)? == rewrite.old,
            "nothing was applied: {file} has changed since the search began"
        );
        launchfit::file::check_writable(&rewrite.path).with_context(|| format!("nothing was applied: {file}"))?;
    }
    for rewrite in &way.rewrites {
        launchfit::file::write(&rewrite.path, &rewrite.new).with_context(|| label(&rewrite.shown))?;
    }
    let files: Vec<_> = way.rewrites.iter().map(|rewrite| label(&rewrite.shown)).collect();
    let by_hand =
        way.changes.iter().filter(|change| change.place.is_none()).map(|change| format!("; now {}", change.what));
    Ok(format!("applied option {} to {}{}", index + 1, files.join(", "), by_hand.collect::<String>()))
}
