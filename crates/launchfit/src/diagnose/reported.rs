//! A failure that the input reports has to be explained by one of its own causes before anything is ok.

use super::{Diagnosis, Question, subjects};
use crate::load::Build;
use crate::model::Rule;
use crate::model::failure::Stated;
use crate::read::LaunchFacts;
use crate::read::reported::{self, Causes, NO_BINARY, OUT_OF_RESOURCES};
use crate::{Failure, Gpu, Kernel, Launch, Resource, Verdict, Violation, violations};

/// What the input says has not compiled or loaded, with what the rest of it and the question add.
pub(super) fn failures(build: &Build, question: &Question) -> Vec<Failure> {
    let Build { entries, launch: facts, .. } = build;
    let mut failures = build.failures.clone();
    for failure in &mut failures {
        if let Rule::Stated(Stated::NewerPtx(version, newest)) = &mut failure.violation.rule {
            *version = version.or(entries.iter().filter_map(|entry| entry.kernel.ptx_version).max());
            *newest = newest.or(facts.driver.or(question.launch.driver).map(crate::Driver::ptx));
        }
    }
    // The error has one cause, so with no code to look at, the GPU's name is all that is missing.
    let gpu = question.gpu.as_ref().map(Gpu::arch);
    if let Some(arch) = facts.gpu.or(gpu).filter(|_| facts.error == Some(NO_BINARY))
        && entries.iter().all(|entry| entry.kernel.arch.is_none())
    {
        failures.push(Failure::new(String::new(), Stated::NoCode(arch), 0, arch.number().into()));
    }
    failures
}

/// Takes the ok from `diagnosis` if the input reports a failure that nothing explains, or says nothing that was understood.
pub(super) fn account(diagnosis: &mut Diagnosis, build: &Build, question: &Question) {
    let Some(error) = build.launch.failure() else {
        let reason = "the input has neither a kernel's figures nor an error that launchfit knows; leave it out to judge the flags alone";
        let verdicts = diagnosis.verdicts.iter_mut().filter(|_| build.entries.is_empty());
        return verdicts.for_each(|verdict| verdict.unknown = Some(reason.to_owned()));
    };
    let causes = reported::causes(error);
    let is_cause = |broken: &Violation| causes.resources.contains(&broken.resource);
    let is_explained_by = |question: Question| {
        let mut subjects = subjects(Some(build), &question, &mut Vec::new()).into_iter().flatten();
        subjects.any(|subject| violations(&subject.kernel, &subject.gpu, &subject.launch).iter().any(is_cause))
    };
    if diagnosis.verdicts.iter().any(|verdict| verdict.violations.iter().any(is_cause))
        || as_it_ran(build, question).any(is_explained_by)
    {
        return;
    }
    let reason = |verdict: &Verdict| {
        let ask = ask(error, causes, &build.launch, verdict);
        format!("the input reports {error}, which its figures do not explain; {ask}")
    };
    match diagnosis.verdicts.iter().find(|verdict| !verdict.launches()) {
        Some(refusal) => diagnosis.unknown.push(reason(refusal)),
        None => diagnosis.verdicts.iter_mut().for_each(|verdict| verdict.unknown = Some(reason(verdict))),
    }
}

/// The launches that may be the one that failed. A flag either adds what the input lacks, or tries another value than
/// the input has, and then the failure is explained without it.
fn as_it_ran(build: &Build, question: &Question) -> impl Iterator<Item = Question> {
    let facts = &build.launch;
    let is_gpu_stated = facts.gpu.is_some() || facts.shared_limit_bytes.is_some();
    let is_gpu_stated =
        is_gpu_stated || build.entries.iter().any(|entry| entry.kernel.code == Some(crate::Code::Running));
    let without_launch = |question: Question| {
        let launch = amended!(Launch {
            block: None,
            grid: None,
            cluster: None,
            shared_opt_in: Default::default(),
            ..question.launch
        });
        Question { launch, dynamic_shared_bytes: None, ..question }
    };
    // A limit on threads says nothing of registers, so those of a flag are the ones that ran.
    let kernel = if facts.max_block.is_some() { question.kernel.clone() } else { Kernel::default() };
    let kernels = [question.clone(), Question { kernel, ..question.clone() }];
    let launches = kernels.into_iter().flat_map(move |one| [without_launch(one.clone()), one]);
    launches.flat_map(move |one| [is_gpu_stated.then(|| Question { gpu: None, ..one.clone() }), Some(one)]).flatten()
}

/// What would decide the error, beyond what is known of this launch.
fn ask(error: &str, causes: &Causes, facts: &LaunchFacts, verdict: &Verdict) -> &'static str {
    let Verdict { kernel, launch, gpu, .. } = verdict;
    match causes.resources {
        [Resource::SharedMemory] if launch.dynamic_shared_bytes > 0 && facts.shared_limit_bytes.is_some() => {
            "its static shared memory counts too: give it with --static-shared"
        }
        [Resource::SharedMemory] if launch.dynamic_shared_bytes > 0 => {
            "it is from another GPU, or static shared memory takes the rest: give that with --static-shared"
        }
        _ if kernel.code == Some(crate::Code::Running) && facts.block.is_none() && kernel.parameter_bytes.is_none() => {
            "a profile has only launches that ran, and `launchfit run -- PROGRAM` shows the one that fails"
        }
        _ if error != OUT_OF_RESOURCES => causes.ask,
        _ if kernel.registers.is_none() => {
            "give its registers with --regs, from `nvcc -Xptxas -v`, or let `launchfit run -- PROGRAM` find them"
        }
        _ if launch.block.is_none() => "give the block that failed with --block",
        _ if gpu.is_described() => "name the GPU with --gpu",
        _ => causes.ask,
    }
}
