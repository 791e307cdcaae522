//! Measures what each cause costs, by assembling the module without it.
//!
//! One run of ptxas serves every kernel of the module that has the cause.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rayon::prelude::*;

use super::assembler::Assembler;
use super::{Cause, Footprint, Inspection, JointSaving, Note, removal};

/// For one kernel, the instructions to rewrite for each cause.
pub(super) type Removable = BTreeMap<Cause, Vec<Range<usize>>>;
/// For each set of causes to take out, the kernels that want the answer.
type Trials = BTreeMap<Vec<Cause>, Vec<usize>>;

pub(super) fn measure(assembler: &Assembler<'_>, removable: &[Removable], kernels: &mut [Inspection]) {
    let causes_of = |kernel: usize| -> Vec<Cause> {
        let causes = removable[kernel].keys().copied();
        causes.filter(|&cause| removal::is_removable(cause)).collect()
    };
    let all: BTreeSet<Cause> = (0..kernels.len()).flat_map(causes_of).collect();

    let mut trials = Trials::new();
    for kernel in 0..kernels.len() {
        let causes = causes_of(kernel);
        let together = (causes.len() > 1).then(|| Vec::from_iter(all.iter().copied()));
        for set in causes.iter().map(|&cause| vec![cause]).chain(together) {
            trials.entry(set).or_default().push(kernel);
        }
    }
    let mut together = Vec::new();
    for (kernel, set, after) in run(assembler, removable, trials, kernels) {
        match set[..] {
            [cause] => {
                let mut findings = kernels[kernel].findings.iter_mut();
                if let Some(finding) = findings.find(|f| f.cause == cause && f.inside.is_none()) {
                    finding.without = Some(after);
                }
            }
            _ => together.push((kernel, after)),
        }
    }

    // Where all the causes together beat their sum, see whether two of them already do.
    together.retain(|(kernel, after)| beats_the_sum(&kernels[*kernel], &causes_of(*kernel), after));
    let mut trials = Trials::new();
    for &(kernel, _) in &together {
        let causes = causes_of(kernel);
        for (index, &first) in causes.iter().enumerate().filter(|_| causes.len() > 2) {
            for &second in &causes[index + 1..] {
                trials.entry(vec![first, second]).or_default().push(kernel);
            }
        }
    }
    for (kernel, causes, without) in run(assembler, removable, trials, kernels) {
        if beats_the_sum(&kernels[kernel], &causes, &without) {
            kernels[kernel].joint_savings.push(JointSaving { causes, without });
        }
    }
    for (kernel, without) in together {
        let joint = &mut kernels[kernel].joint_savings;
        joint.sort_by_key(|pair| pair.without.registers);
        joint.truncate(1);
        if joint.iter().all(|pair| without.registers < pair.without.registers) {
            let causes = causes_of(kernel);
            joint.push(JointSaving { causes, without });
        }
    }
}

fn beats_the_sum(kernel: &Inspection, causes: &[Cause], after: &Footprint) -> bool {
    let alone = |&cause| kernel.registers_saved(&kernel.finding(cause)?.without?);
    let sum: i64 = causes.iter().filter_map(alone).map(|saved| saved.max(0)).sum();
    kernel.registers_saved(after).is_some_and(|saved| saved > sum)
}

/// Runs the trials in parallel, and notes those that fail.
fn run(
    assembler: &Assembler<'_>,
    removable: &[Removable],
    trials: Trials,
    kernels: &mut [Inspection],
) -> Vec<(usize, Vec<Cause>, Footprint)> {
    assembler.runner.plan(trials.len());
    let trial = |(causes, wanted): (Vec<Cause>, Vec<usize>)| {
        let mut instructions = BTreeMap::new();
        for (&cause, spans) in wanted.iter().flat_map(|&kernel| &removable[kernel]) {
            if causes.contains(&cause) {
                instructions.extend(spans.iter().map(|span| (span.start, cause)));
            }
        }
        // ptxas charges a kernel for the functions in a table that it reads, whether or not it calls them.
        let cleared = causes.contains(&Cause::IndirectCall).then(|| assembler.module.without_addresses());
        let text = removal::without(cleared.as_deref().unwrap_or(assembler.module.text()), &instructions);
        let symbols: Vec<_> = wanted.iter().map(|&k| &*kernels[k].kernel.symbol).collect();
        let result = assembler.assemble(&text, &symbols, None);
        (causes, wanted, result.map(|(_, kernels)| kernels))
    };
    let outcomes: Vec<_> = trials.into_par_iter().map(trial).collect();

    let mut results = Vec::new();
    for (causes, wanted, outcome) in outcomes {
        for (index, kernel) in wanted.into_iter().enumerate() {
            match &outcome {
                Ok(after) => {
                    let after = Footprint::of(&after[index], kernels[kernel].gpu.as_ref());
                    results.extend(after.map(|after| (kernel, causes.clone(), after)));
                }
                Err(error) => kernels[kernel].note(Note::NotMeasured(error.clone())),
            }
        }
    }
    results
}
