//! `launchfit budget`.

use anyhow::{Result, ensure};
use launchfit::diagnose::{Subject, subjects};
use launchfit::{HeapUse, Outcome, parse_size, render};

use super::output::{FormatOption, Output};
use super::subject::SubjectOptions;

const EXAMPLES: &str = "\
Examples:
  launchfit budget --gpu v100-16gb --stack 7440
  launchfit budget solver.cubin --gpu h100 --block 128 --grid 4096 --heap-per-thread 2KiB

Exit status: 0 it fits, 1 it does not, 2 bad usage or input, or unknown.";

/// Work out the stack and heap limits to set, and the device memory that they take
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true, arg_required_else_help = true)]
pub struct Args {
    #[command(flatten)]
    subject: SubjectOptions,
    /// The most that one thread holds from malloc at a time
    #[arg(long, value_name = "B", value_parser = parse_size)]
    heap_per_thread: Option<u64>,
    /// Threads leave that memory allocated when they end
    #[arg(long, requires = "heap_per_thread")]
    heap_kept: bool,
    #[command(flatten)]
    format: FormatOption,
}

pub fn run(args: Args) -> Result<Output> {
    let build = args.subject.build()?;
    let (mut notes, unknown) =
        build.as_ref().map(|build| (build.notes.clone(), build.unknown.clone())).unwrap_or_default();
    ensure!(unknown.is_empty(), "some of the input could not be read: {}", unknown.join("; "));
    ensure!(
        build.as_ref().is_none_or(|build| build.failures.is_empty()),
        "the input reports a failed build, which `launchfit explain` reads"
    );
    notes.extend(args.subject.note());
    let subjects =
        subjects(build.as_ref(), &args.subject.question(), &mut notes).map_err(|error| args.subject.blame(error))?;
    let heap = match args.heap_per_thread {
        None => HeapUse::None,
        Some(bytes) if args.heap_kept => HeapUse::Kept(bytes),
        Some(bytes) => HeapUse::Freed(bytes),
    };
    let mut budgets = Vec::new();
    for Subject { kernel, gpu, launch, .. } in &subjects {
        ensure!(
            kernel.stack_bytes.is_some() || heap != HeapUse::None,
            "the stack of `{}` is unknown: give --stack, --heap-per-thread, or a FILE that has it",
            render::plain(&kernel.name)
        );
        notes.extend(render::cannot_run([kernel], gpu.name(), gpu.arch()).filter(|note| !notes.contains(note)));
        budgets.push(launchfit::budget(kernel, gpu, launch, heap)?);
    }
    let entries: Vec<_> =
        subjects.iter().zip(&budgets).map(|(subject, budget)| (&subject.kernel, &subject.gpu, budget)).collect();
    let output = args.format.noted_report(|| render::budgets(&entries), || render::budgets_json(&entries), &notes);
    Ok(output.with_outcome(budgets.iter().map(|budget| budget.outcome).fold(Outcome::Fits, Outcome::max)))
}
