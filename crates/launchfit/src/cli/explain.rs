//! `launchfit explain`.

use anyhow::{Result, ensure};
use launchfit::diagnose::diagnose;
use launchfit::{Dim3, Verdict, parse_size, render};

use super::options::DriverOption;
use super::output::{Format, FormatOption, FullOption, Output};
use super::subject::SubjectOptions;

const EXAMPLES: &str = "\
Examples:
  launchfit explain --gpu h100 --regs 96 --block 672
  launchfit explain build.log --kernel blur --block 32x32
  nvcc -Xptxas -v -c blur.cu 2>&1 | launchfit explain - --block 1024
  launchfit explain --gpu v100 --regs 113 --block 32 --stack 7440 --heap 8GiB --free-memory 5.3GiB

Flags override what the file says. Exit status: 0 it launches, 1 it is refused, 2 bad usage or input, or unknown.";

/// Say whether a launch succeeds, why not, and what fixes it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true, arg_required_else_help = true)]
pub struct Args {
    #[command(flatten)]
    subject: SubjectOptions,
    /// The most threads per block that the kernel declares, with __launch_bounds__ or .maxntid
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    launch_bound: Option<u32>,
    /// The context's heap limit (cudaLimitMallocHeapSize), for a kernel that calls malloc
    #[arg(long, value_name = "B", value_parser = parse_size)]
    heap: Option<u64>,
    /// The context's stack limit (cudaLimitStackSize), if it has been raised
    #[arg(long, value_name = "B", value_parser = parse_size)]
    stack_limit: Option<u64>,
    /// The size of the kernel's parameter list
    #[arg(long, value_name = "B", value_parser = parse_size)]
    parameters: Option<u64>,
    /// The size of the buffer of arguments that the launch passes
    #[arg(long, value_name = "B", value_parser = parse_size)]
    arguments: Option<u64>,
    /// The launch is cooperative
    #[arg(long)]
    cooperative: bool,
    /// Blocks per cluster
    #[arg(long, value_name = "X[,Y[,Z]]")]
    cluster: Option<Dim3>,
    /// The kernel allows clusters of more than 8 blocks
    #[arg(long)]
    cluster_opt_in: bool,
    #[command(flatten)]
    driver: DriverOption,
    #[command(flatten)]
    format: FormatOption,
    #[command(flatten)]
    full: FullOption,
}

pub fn run(args: Args) -> Result<Output> {
    let subject = &args.subject;
    let mut question = subject.question();
    question.kernel.launch_bound = args.launch_bound;
    question.kernel.parameter_bytes = args.parameters;
    let launch = &mut question.launch;
    launch.cooperative = args.cooperative;
    launch.cluster = args.cluster;
    launch.cluster_opt_in = args.cluster_opt_in;
    launch.argument_bytes = args.arguments;
    launch.stack_limit_bytes = args.stack_limit;
    launch.heap_limit_bytes = args.heap;
    launch.driver = args.driver.driver;
    ensure!(
        launch.driver.is_none() || !subject.files.is_empty(),
        "--driver needs a FILE: the code that it has to load"
    );
    ensure!(
        !subject.files.is_empty() || question.is_asked(),
        "there is nothing to explain: give a FILE, or numbers such as --regs 96 --block 1024"
    );
    let mut diagnosis = diagnose(subject.build()?.as_ref(), &question).map_err(|error| subject.blame(error))?;
    diagnosis.notes.extend(subject.note());

    // The other formats carry this warning in the verdict itself.
    if args.format.format == Format::Json {
        let warning = |Verdict { kernel, gpu, .. }: &Verdict| render::cannot_run([kernel], gpu.name(), gpu.arch());
        let mut judged = diagnosis.verdicts.iter().filter(|verdict| verdict.launches() || verdict.error.is_some());
        diagnosis.notes.extend(judged.find_map(warning));
    }
    let (file, length) = (subject.file_name(), args.full.length(Some(args.format.format)));
    let document =
        || render::diagnosis(&diagnosis, file.as_deref(), subject.gpu.name(), !subject.files.is_empty(), length);
    let output = args.format.noted_report(document, || render::diagnosis_json(&diagnosis), &diagnosis.notes);
    Ok(output.with_outcome(diagnosis.outcome()))
}
