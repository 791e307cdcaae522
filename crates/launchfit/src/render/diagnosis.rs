//! The answer of `explain`.

use serde::Serialize;

use super::fix::{Asker, lever, naming_fit};
use super::names::{WHOLE, shortened};
use super::verdict::describe_all;
use super::{Document, Length, Tone, count, json, number};
use crate::diagnose::Diagnosis;
use crate::{Framework, Outcome, Resource, Verdict};

/// A diagnosis as a report. `file` and `gpu` are as the user gave them.
pub fn diagnosis(
    diagnosis: &Diagnosis,
    file: Option<&str>,
    gpu: Option<&str>,
    has_input: bool,
    length: Length,
) -> Document {
    let Diagnosis { verdicts, facts, has_code, .. } = diagnosis;
    let asker =
        Asker { file: file.filter(|_| *has_code), gpu, framework: facts.framework, gave_text: has_input && !has_code };
    let mut document = Document::new();
    for gap in &diagnosis.unknown {
        document.message(Tone::Unknown, gap);
    }
    if !verdicts.is_empty() {
        let length = if verdicts.len() > 1 { length } else { Length::Full };
        let short: Vec<_> = shortened(verdicts.iter(), length.room_in_a_list()).collect();
        document.append(describe_all(&short, asker));
        if short.iter().zip(verdicts).any(|(short, whole)| short.kernel.name != whole.kernel.name) {
            document.message(Tone::Note, WHOLE);
        }
    } else if diagnosis.outcome() == Outcome::Fits {
        document.message(Tone::Ok, "no launch has failed here: the autotuner went on with another choice");
    }
    if let Some((needed, limit)) = facts.dropped.iter().max() {
        let choices = count(facts.dropped.len() as u64, "choice");
        let (needed, limit) = (number(*needed), number(*limit));
        document.message(
            Tone::Note,
            format!("an autotuner passed over {choices} that needed up to {needed} of {limit}, which is harmless"),
        );
    }
    // Where the cause is known and only its size is not, so is what to change.
    let lever = facts.framework.filter(|_| facts.lacks_shared_memory).and_then(|it| lever(it, Resource::SharedMemory));
    if let Some(lever) = lever.filter(|_| diagnosis.outcome() == Outcome::Unknown) {
        document.message(Tone::Help, lever);
    }
    let is_of_loading = |verdict: &Verdict| {
        verdict.violations.iter().any(|it| matches!(it.resource, Resource::Code | Resource::Driver))
    };
    if diagnosis.outcome() == Outcome::Refused
        && !verdicts.iter().any(is_of_loading)
        && (facts.library.is_some() || asker.gave_text && facts.framework.is_some())
    {
        let library = facts.library.as_ref();
        let inside = library
            .map_or("if the kernel is a library's".to_owned(), |name| format!("the kernel seems to be in {name}"));
        document.message(
            Tone::Help,
            format!("{inside}: try its newest release, or another of its back ends or tile sizes"),
        );
        document.message(
            Tone::Help,
            "send its maintainers this report and the GPU's name, and ask for a configuration within that GPU's limits",
        );
    }
    // `fit` leaves a launch bound as its author declared it.
    let is_for_registers = |verdict: &&Verdict| {
        let has = |resource| verdict.violations.iter().any(|it| it.resource == resource);
        has(Resource::Registers) && !has(Resource::LaunchBound) && verdict.kernel.register_moves.is_empty()
    };
    let block = verdicts.iter().filter(is_for_registers).find_map(|verdict| verdict.launch.block);
    // Who has only a framework's message has no source that `fit` compiles.
    if let Some(block) = block.filter(|_| *has_code || matches!(facts.framework, None | Some(Framework::Rust))) {
        document.message(Tone::Help, naming_fit(block));
    }
    document
}

/// A diagnosis as JSON.
pub fn diagnosis_json(diagnosis: &Diagnosis) -> String {
    #[derive(Serialize)]
    struct Dropped {
        needed: u64,
        limit: u64,
    }
    #[derive(Serialize)]
    struct Body<'a> {
        kernels: Vec<Verdict>,
        outcome: Outcome,
        unknown: &'a [String],
        dropped_choices: Vec<Dropped>,
    }
    let mut kernels = diagnosis.verdicts.clone();
    // A count that was inferred is not reported as the kernel's own.
    kernels.iter_mut().filter(|_| diagnosis.is_inferred).for_each(|verdict| verdict.kernel.registers = None);
    let dropped_choices = diagnosis.facts.dropped.iter().map(|&(needed, limit)| Dropped { needed, limit }).collect();
    json(&Body { kernels, outcome: diagnosis.outcome(), unknown: &diagnosis.unknown, dropped_choices })
}
