//! The command line, and what it asks for.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::CommandFactory;
use clap::builder::PossibleValuesParser;
use clap_complete::Shell;
use launchfit::Gpu;
use launchfit_suite::ladder::{self, Ladder};
use launchfit_suite::render::{self, Story};
use launchfit_suite::report::Report;
use launchfit_suite::saved::Run;
use launchfit_suite::study::{ARCHITECTURES, Curves, Study};
use launchfit_suite::{file, measure, predict, saved};

/// The GPU to predict for when there is none to run on.
const FALLBACK_GPU: &str = "h100";

const EXAMPLES: &str = "\
Examples:
  launchfit-suite                       every case, on this machine's GPU or else predicted for an H100
  launchfit-suite printf                one case, told step by step
  launchfit-suite --gpu rtx3090         predicted for a card that you do not have
  launchfit-suite --architectures       every step's registers from Turing to Blackwell
  launchfit-suite --html study.html     a page that compares the steps side by side
  launchfit-suite --save run.json       keep the run
  launchfit-suite --from run.json       show it again, on any machine

Exit status: 0 if every step does what it should, 1 if one does not, 2 for bad usage or a failure to run.";

/// Rust CUDA kernels that fail to launch, fixed one step at a time
#[derive(clap::Parser)]
#[command(name = "launchfit-suite", version, after_help = EXAMPLES)]
pub struct Arguments {
    /// The cases to run and tell step by step [default: a table of all]
    #[arg(value_name = "CASE")]
    cases: Vec<String>,
    /// Show only the table of the named cases
    #[arg(long)]
    table: bool,
    /// Predict for this GPU, such as sm_86 or rtx3090, and run nothing
    #[arg(long)]
    gpu: Option<Gpu>,
    /// Tabulate registers on every architecture from sm_75 to sm_120, and run nothing
    #[arg(long, conflicts_with = "gpu")]
    architectures: bool,
    /// Write each step's PTX to this folder, as CASE.STEP.ptx, and run nothing
    #[arg(long, value_name = "DIR", conflicts_with_all = ["gpu", "architectures"])]
    ptx: Option<PathBuf>,
    /// Also write the study, as one page that works offline
    #[arg(long, value_name = "FILE", conflicts_with_all = ["architectures", "ptx"])]
    html: Option<PathBuf>,
    /// Keep the run in this file, for --from
    #[arg(long, value_name = "FILE", conflicts_with_all = ["architectures", "ptx"])]
    save: Option<PathBuf>,
    /// Report the run that --save kept in this file, and run nothing
    #[arg(long, value_name = "FILE", conflicts_with_all = ["gpu", "architectures", "ptx", "save"])]
    from: Option<PathBuf>,
    /// How to write the report
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Write this shell's completion script
    #[arg(long, value_name = "SHELL", exclusive = true)]
    completions: Option<Shell>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
}

/// What to print, and whether every step did what it should.
pub struct Output {
    pub text: String,
    pub passed: bool,
}

impl Arguments {
    pub fn run(&self) -> Result<Output> {
        let cases = if self.from.is_some() { Vec::new() } else { self.chosen()? };
        let (text, reports) = if let Some(shell) = self.completions {
            (completions(shell)?, Vec::new())
        } else if let Some(dir) = &self.ptx {
            write_ptx(&cases, dir)?;
            (String::new(), Vec::new())
        } else if self.architectures {
            let predict = |&arch| predict::run(&cases, &Gpu::from_arch(arch)?);
            let reports: Vec<_> = ARCHITECTURES.iter().map(predict).collect::<Result<_>>()?;
            let json = serde_json::json!({ "architectures": reports });
            (self.text(render::architectures(&reports).into(), &json), reports)
        } else {
            self.check_files()?;
            let run = match &self.from {
                Some(path) => saved::load(path, &self.cases, ladder::cases())?,
                None => Run { report: self.report(&cases)?, ladders: cases.into_iter().cloned().collect() },
            };
            (self.present(&run)?, vec![run.report])
        };
        let passed = reports.iter().all(|report| report.problems().is_empty());
        Ok(Output { text, passed })
    }

    /// The named cases in the suite's order, or all.
    fn chosen(&self) -> Result<Vec<&'static Ladder>> {
        let named = self.cases.iter().map(|name| Ok(&ladder::case(name)?.name)).collect::<Result<Vec<_>>>()?;
        Ok(ladder::cases().iter().filter(|case| named.is_empty() || named.contains(&&case.name)).collect())
    }

    /// Refuses, before a long run, a file that cannot be written or whose loss would hurt.
    fn check_files(&self) -> Result<()> {
        for path in self.save.iter().chain(&self.html) {
            file::check_writable(path)?;
        }
        if let Some(page) = &self.html {
            let mut runs = self.save.iter().chain(&self.from);
            let is_named = runs.any(|run| file::target(run).ok() == file::target(page).ok());
            ensure!(
                !is_named && !saved::is_measured(page),
                "{} is a run's file: write the page to another",
                page.display()
            );
        }
        Ok(())
    }

    fn report(&self, cases: &[&Ladder]) -> Result<Report> {
        if let Some(gpu) = &self.gpu {
            return self.predict(cases, gpu);
        }
        let no_card = match measure::find_card() {
            Ok(card) => return measure::run(cases, &card),
            Err(why) => format!("nothing can run here: {why:#}"),
        };
        let predicted = self.predict(cases, &FALLBACK_GPU.parse()?);
        let mut report = predicted.context(no_card.clone())?;
        report.notes.push(no_card);
        Ok(report)
    }

    /// A prediction can be made again anywhere, so it never replaces a measured run.
    fn predict(&self, cases: &[&Ladder], gpu: &Gpu) -> Result<Report> {
        if let Some(path) = &self.save {
            ensure!(
                !saved::is_measured(path),
                "{} holds a measured run, which a prediction does not replace: save to another file",
                path.display()
            );
        }
        predict::run(cases, gpu)
    }

    /// Writes the files that were asked for, the run first, and returns what to print.
    fn present(&self, run: &Run) -> Result<String> {
        let Run { report, ladders } = run;
        if let Some(path) = &self.save {
            saved::save(run, path)?;
        }
        let mut shown = Story::from(render::ladders(report));
        if let Some(path) = &self.html {
            let study = Study::new(report, ladders);
            let curves = Curves::new(&study);
            file::write(path, render::page(&study, &curves).as_bytes())?;
            shown.notes(study.notes.iter().chain(&curves.notes));
        } else if !self.cases.is_empty() && !self.table && self.format != Format::Json {
            shown = Story::new(&Study::new(report, ladders));
        }
        Ok(self.text(shown, report))
    }

    fn text(&self, story: Story, json: &impl serde::Serialize) -> String {
        match self.format {
            Format::Text => story.ansi(),
            Format::Json => launchfit::render::json(json),
            Format::Markdown => story.markdown(),
        }
    }
}

fn completions(shell: Shell) -> Result<String> {
    let cases: Vec<_> = ladder::cases().iter().map(|case| case.name.as_str()).collect();
    let mut command =
        Arguments::command().mut_arg("cases", |argument| argument.value_parser(PossibleValuesParser::new(&cases)));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "launchfit-suite", &mut script);
    let mut script = String::from_utf8(script)?;
    // clap_complete leaves positional arguments out for fish.
    if shell == Shell::Fish {
        script += &format!("complete -c launchfit-suite -f -a '{}'\n", cases.join(" "));
    }
    Ok(script)
}

fn write_ptx(cases: &[&Ladder], dir: &Path) -> Result<()> {
    fs::create_dir_all(dir).with_context(|| format!("cannot create {}", dir.display()))?;
    for step in cases.iter().flat_map(|case| &case.steps) {
        let path = dir.join(format!("{}.{}.ptx", step.case, step.name));
        file::write(&path, step.ptx().as_bytes())?;
    }
    Ok(())
}
