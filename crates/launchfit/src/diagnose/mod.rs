//! Answers a question about a launch: an input, with what the user knows laid over it.

mod reported;
mod subject;

pub use subject::{Error, Question, Subject, subjects};

use crate::load::Build;
use crate::model::driver;
use crate::read::LaunchFacts;
use crate::{Code, DriverError, Gpu, Kernel, Outcome, Resource, Verdict, Violation, explain};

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
    if is_all_dropped && failures.is_empty() && !question.is_asked() {
        let raised = "what the autotuner passed over is harmless, but an error follows that names no limit of a launch";
        diagnosis.unknown.extend(facts.has_raised.then(|| raised.to_owned()));
        return Ok(diagnosis);
    }

    // What did not compile or load launches nowhere, whichever kernel and GPU were asked about.
    let stated = build.map(|build| reported::failures(build, question)).unwrap_or_default();
    for failure in &stated {
        let mut kernels = entries.iter().map(|entry| &entry.kernel);
        let kernel = kernels.find(|kernel| kernel.symbol == failure.symbol).cloned();
        let kernel = kernel.unwrap_or_else(|| Kernel::new(&failure.symbol));
        diagnosis.verdicts.push(failure.verdict(&kernel, &Gpu::described(None), &question.launch));
        diagnosis.notes.retain(|note| failure.words.as_ref().is_none_or(|words| !note.ends_with(words)));
    }
    if !stated.is_empty() {
        // That takes no other refusal away.
        let is_new = |broken: &Violation| stated.iter().all(|failure| failure.violation.resource != broken.resource);
        let others = subjects(build, question, &mut Vec::new()).into_iter().flatten();
        let others = others.map(|subject| explain(&subject.kernel, &subject.gpu, &subject.launch));
        diagnosis.verdicts.extend(others.filter(|verdict| verdict.violations.iter().any(is_new)));
        return Ok(diagnosis);
    }

    for Subject { kernel, gpu, launch, is_shared_known, is_inferred } in
        subjects(build, question, &mut diagnosis.notes)?
    {
        diagnosis.is_inferred |= is_inferred;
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
            || is_inferred
            || facts.dynamic_shared_bytes.is_some();
        if question.kernel.registers.is_some() {
            verdict.unknown = launch.driver.and_then(|driver| driver::doubt(&kernel, gpu.arch(), driver));
            verdict.unknown = verdict.unknown.or_else(|| crate::model::moves::doubt(&kernel, &gpu, &launch));
        } else if kernel.registers.is_none() && !is_conditional {
            verdict.unknown = Some("the input does not give its registers; give them with --regs".to_owned());
        }
        if launch.cooperative && launch.blocks_of(&kernel) > Some(1) && launch.sms_of(&gpu).is_none() {
            let reason = "a cooperative grid depends on the number of SMs; name one product with --gpu";
            verdict.unknown.get_or_insert_with(|| reason.to_owned());
        }
        diagnosis.verdicts.push(verdict);
    }
    if let Some(build) = build {
        reported::account(&mut diagnosis, build, question);
    }
    if let Some((driver, Verdict { gpu, .. })) = question.launch.driver.zip(diagnosis.verdicts.first()) {
        diagnosis.notes.extend(driver::too_old_for(gpu, driver));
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
