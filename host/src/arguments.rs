//! The command line.

use std::path::PathBuf;

use anyhow::Result;
use clap::CommandFactory;
use clap::builder::PossibleValuesParser;
use clap_complete::Shell;
use launchfit::Gpu;

const EXAMPLES: &str = "\
Examples:
  launchfit-suite                       every case, on this machine's GPU or else predicted for an H100
  launchfit-suite printf                one case, told step by step
  launchfit-suite --gpu rtx3090         predicted for a card that you do not have
  launchfit-suite --architectures       every step's registers from Turing to Blackwell
  launchfit-suite --html study.html     a page that compares the steps side by side
  launchfit-suite --ladder blur.toml    your own kernels, with all that a case gets
  launchfit-suite printf --sweep        also every block, cap and launch bound of its first step
  launchfit-suite --save run.json       keep the run
  launchfit-suite --from run.json       show it again, on any machine

Exit status: 0 if every step does what it should, 1 if one does not, 2 for bad usage, a failure to run,
or output that could not be checked.";

/// Criterion needs a GPU, and prints for itself.
const NOT_WITH_CRITERION: [&str; 5] = ["gpu", "architectures", "ptx", "from", "format"];

/// Rust CUDA kernels that fail to launch, fixed one step at a time
#[derive(clap::Parser)]
#[command(name = "launchfit-suite", version, after_help = EXAMPLES)]
pub struct Arguments {
    /// The cases to run and tell step by step [default: a table of all]
    #[arg(value_name = "CASE")]
    pub cases: Vec<String>,
    /// Run the ladder in this file, of your own kernels, in place of the cases
    #[arg(long, value_name = "FILE", conflicts_with = "cases")]
    pub ladder: Option<PathBuf>,
    /// Also try the fixes of the first step that need no edit, and name the cheapest
    #[arg(long, conflicts_with_all = ["architectures", "from"])]
    pub sweep: bool,
    /// Also time each step under criterion, which keeps its figures in target/criterion or $CRITERION_HOME
    #[arg(long, conflicts_with_all = NOT_WITH_CRITERION)]
    pub criterion: bool,
    /// As --criterion, keeping the times as this baseline
    #[arg(long, value_name = "NAME", conflicts_with_all = NOT_WITH_CRITERION)]
    pub save_baseline: Option<String>,
    /// As --criterion, comparing the times with this baseline
    #[arg(long, value_name = "NAME", conflicts_with_all = NOT_WITH_CRITERION, conflicts_with = "save_baseline")]
    pub baseline: Option<String>,
    /// Show only the table of the named cases
    #[arg(long)]
    pub table: bool,
    /// Predict for this GPU, such as sm_86 or rtx3090, and run nothing
    #[arg(long)]
    pub gpu: Option<Gpu>,
    /// Tabulate registers on every architecture from sm_75 to sm_120, and run nothing
    #[arg(long, conflicts_with = "gpu")]
    pub architectures: bool,
    /// Write each step's PTX to this folder, as CASE.STEP.ptx, and run nothing
    #[arg(long, value_name = "DIR", conflicts_with_all = ["gpu", "architectures"])]
    pub ptx: Option<PathBuf>,
    /// Also write the study, as one page that works offline
    #[arg(long, value_name = "FILE", conflicts_with_all = ["architectures", "ptx"])]
    pub html: Option<PathBuf>,
    /// Keep the run in this file, for --from
    #[arg(long, value_name = "FILE", conflicts_with_all = ["architectures", "ptx"])]
    pub save: Option<PathBuf>,
    /// Report the run that --save kept in this file, and run nothing
    #[arg(long, value_name = "FILE", conflicts_with_all = ["gpu", "architectures", "ptx", "save"])]
    pub from: Option<PathBuf>,
    /// How to write the report
    #[arg(long, value_enum, default_value = "text")]
    pub format: Format,
    /// Write this shell's completion script
    #[arg(long, value_name = "SHELL", exclusive = true)]
    pub completions: Option<Shell>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
}

pub fn completions(shell: Shell) -> Result<String> {
    let cases: Vec<_> = launchfit_suite::cases().iter().map(|case| case.name.as_str()).collect();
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
