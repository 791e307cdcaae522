//! Answers a question about a launch: an input, with what the user knows laid over it.

mod subject;

use std::ops::RangeInclusive;

pub use subject::{Error, Question, Subject, subjects};

use crate::load::Build;
use crate::read::LaunchFacts;
use crate::read::log::formats::NO_BINARY;
use crate::{Code, DriverError, Gpu, Kernel, Outcome, Resource, Verdict, explain};

/// The answer.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Diagnosis {
    /// One for each kernel, architecture and recorded launch. None if the input reports no failure and no kernel.
    pub verdicts: Vec<Verdict>,
    /// What could not be read.
    pub unknown: Vec<String>,
    /// Remarks on the input.
    pub notes: Vec<String>,
    /// What a message says.
    pub facts: LaunchFacts,
    /// Whether the input has code that `inspect` could read.
    pub has_code: bool,
    /// Whether the register count was inferred from a limit on threads.
    pub is_inferred: bool,
}

impl Diagnosis {
    /// The worst outcome of any part.
    pub fn outcome(&self) -> Outcome {
        let input = if self.unknown.is_empty() { Outcome::Fits } else { Outcome::Unknown };
        self.verdicts.iter().map(Verdict::outcome).fold(input, Outcome::max)
    }
}

/// Judges every kernel of `build`, or with no build the one that `question` describes.
pub fn diagnose(build: Option<&Build>, question: &Question) -> Result<Diagnosis, Error> {
    let nothing = Build::default();
    let Build { entries, unknown, failures, launch: facts, notes, .. } = build.unwrap_or(&nothing);
    let mut diagnosis = Diagnosis {
        unknown: unknown.clone(),
        notes: notes.clone(),
        facts: facts.clone(),
        has_code: entries.iter().any(|entry| {
            entry.kernel.code.is_some_and(|code| code != Code::Running) && !entry.kernel.symbol.is_empty()
        }),
        ..Diagnosis::default()
    };
    let is_bare = |kernel: &Kernel| kernel.symbol.is_empty() && kernel.registers.is_none();
    let is_all_dropped =
        !facts.dropped.is_empty() && !facts.has_failed() && entries.iter().all(|entry| is_bare(&entry.kernel));
    if is_all_dropped && failures.is_empty() && !question.has_figures() {
        let raised = "what the autotuner passed over is harmless, but an error follows that names no limit of a launch";
        diagnosis.unknown.extend(facts.has_raised.then(|| raised.to_owned()));
        return Ok(diagnosis);
    }

    // What did not compile launches nowhere, whichever kernel and GPU were asked about.
    for failure in failures {
        let mut kernels = entries.iter().map(|entry| &entry.kernel);
        let kernel = kernels.find(|kernel| kernel.symbol == failure.symbol).cloned();
        let kernel = kernel.unwrap_or_else(|| Kernel::new(&failure.symbol));
        diagnosis.verdicts.push(failure.verdict(&kernel, &Gpu::described(None), &question.launch));
        diagnosis.notes.retain(|note| failure.words.as_ref().is_none_or(|words| !note.ends_with(words)));
    }
    if !failures.is_empty() {
        return Ok(diagnosis);
    }

    for Subject { mut kernel, gpu, launch, is_shared_known } in subjects(build, question, &mut diagnosis.notes)? {
        if let (None, Some(threads)) = (kernel.registers, facts.max_block) {
            diagnosis.notes.push(infer_from_limit(&mut kernel, &gpu, threads));
            diagnosis.is_inferred = true;
        }
        let mut verdict = explain(&kernel, &gpu, &launch);
        if kernel.takes_dynamic_shared && !is_shared_known && !verdict.unchecked.contains(&Resource::SharedMemory) {
            verdict.unchecked.insert(0, Resource::SharedMemory);
        }
        if gpu.is_described() {
            (verdict.occupancy, verdict.next_step, verdict.suggested_block) = (None, None, None);
        }
        // A question about figures that the user or a message gave keeps its conditional answer.
        let is_conditional = entries.is_empty() && question.has_figures()
            || build.is_none()
            || diagnosis.is_inferred
            || facts.dynamic_shared_bytes.is_some();
        if question.kernel.registers.is_some() {
            verdict.unknown = None;
        } else if kernel.registers.is_none() && !is_conditional {
            verdict.unknown = Some("the input does not give its registers; give them with --regs".to_owned());
        }
        if facts.error == Some(NO_BINARY) {
            let hint =
                if question.gpu.is_none() { "name it with --gpu" } else { "it is not this GPU, or not this kernel" };
            verdict.unknown = Some(format!("the input reports a GPU that has no code for a kernel; {hint}"));
        }
        diagnosis.verdicts.push(verdict);
    }
    if diagnosis.outcome() == Outcome::Fits {
        diagnosis.verdicts.iter_mut().for_each(|verdict| verdict.unknown = unexplained(facts, question, verdict));
    }
    if let Some(error) = facts.error.filter(|_| entries.iter().any(|entry| !entry.launches.is_empty())) {
        diagnosis.unknown.push(format!("the input also reports {error}, and a profile has only launches that ran"));
    }
    let is_compiled = |verdict: &&Verdict| {
        verdict.kernel.code == Some(Code::Ptx) && verdict.error != Some(DriverError::NoBinaryForGpu)
    };
    let has_cubins = entries.iter().any(|entry| entry.kernel.code == Some(Code::Cubin));
    if let Some(Verdict { gpu, .. }) = diagnosis.verdicts.iter().find(is_compiled).filter(|_| has_cubins) {
        diagnosis.notes.push(format!(
            "where the file has no machine code for {gpu}, this is for its PTX, which the driver compiles"
        ));
    }
    Ok(diagnosis)
}

/// Why figures that fit settle nothing: the input says that this very launch failed, and no flag has changed it.
fn unexplained(facts: &LaunchFacts, question: &Question, verdict: &Verdict) -> Option<String> {
    let Question { kernel, launch, dynamic_shared_bytes, .. } = question;
    if facts.lacks_shared_memory {
        // A need above the message's limit is explained, and may well fit another GPU.
        let needed = facts
            .dynamic_shared_bytes
            .map(|bytes| bytes.saturating_add(verdict.kernel.static_shared_bytes.unwrap_or(0)));
        let hint = match (needed, facts.shared_limit_bytes) {
            _ if dynamic_shared_bytes.or(kernel.static_shared_bytes).is_some() => return None,
            (None, _) => "give the amount with --dynamic-shared",
            (Some(needed), Some(limit)) if needed > limit => return None,
            (_, None) => {
                "it is from another GPU, or static shared memory takes the rest: give that with --static-shared"
            }
            _ => "its static shared memory counts too: give it with --static-shared",
        };
        return Some(format!("the input reports too little shared memory, which its figures do not show; {hint}"));
    }
    let error =
        facts.error.filter(|_| facts.block.is_some() && launch.block.is_none() && *kernel == Kernel::default())?;
    let hint =
        if verdict.gpu.is_described() { "name the GPU with --gpu" } else { "`launchfit run -- PROGRAM` shows why" };
    Some(format!("the input reports {error} for this block, which its figures do not explain; {hint}"))
}

/// Gives the kernel what would make the driver limit it to `threads`, and says what that is.
fn infer_from_limit(kernel: &mut Kernel, gpu: &Gpu, threads: u32) -> String {
    let Some(range) = registers_with_limit(gpu, threads) else {
        kernel.launch_bound = Some(threads);
        return format!("no register count gives a limit of {threads} threads, so the kernel declares it");
    };
    let (least, most) = range.into_inner();
    kernel.registers = Some(least);
    format!("a limit of {threads} threads means {least} to {most} registers, or a launch bound; this assumes {least}")
}

fn registers_with_limit(gpu: &Gpu, threads: u32) -> Option<RangeInclusive<u32>> {
    let limits = gpu.limits();
    let mut counts = (1..=limits.registers_per_thread).filter(|&count| limits.max_block(count) == threads);
    let least = counts.next()?;
    Some(least..=counts.next_back().unwrap_or(least))
}
