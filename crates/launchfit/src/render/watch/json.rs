//! The file that `--report` saves.

use std::collections::BTreeMap;

use crate::{Kernel, Verdict};
use serde::Serialize;

use crate::watch::{Entry, Log};

#[derive(Serialize)]
struct Report<'a> {
    kernels: Vec<Reported<'a>>,
    unknown: Vec<String>,
}

#[derive(Serialize)]
struct Reported<'a> {
    #[serde(flatten)]
    kernel: &'a Kernel,
    launch_count: u64,
    failure_count: u64,
    shapes: Vec<Shape<'a>>,
}

#[derive(Serialize)]
struct Shape<'a> {
    count: u64,
    observed: &'a str,
    registers_from_refusal: Option<u32>,
    #[serde(flatten)]
    verdict: Option<&'a Verdict>,
}

/// One entry for each kernel and architecture. Where a JIT compiler has given several kernels one name, the entry's
/// own figures are those of the one with the most registers.
pub fn json(log: &Log) -> String {
    let mut groups = BTreeMap::<_, Vec<&Entry>>::new();
    for entry in log.entries.iter().filter(|entry| !entry.kernel.symbol.is_empty()) {
        groups.entry((&entry.kernel.symbol, entry.kernel.arch)).or_default().push(entry);
    }
    let kernels = groups.values().filter_map(|entries| reported(entries)).collect();
    crate::render::json(&Report { kernels, unknown: log.gaps() })
}

fn reported<'a>(entries: &[&'a Entry]) -> Option<Reported<'a>> {
    let total = |counts: fn(&Entry) -> bool| {
        let entries = entries.iter().filter(|entry| counts(entry));
        entries.map(|entry| entry.count).fold(0, u64::saturating_add)
    };
    let shape = |&entry: &&'a Entry| Shape {
        count: entry.count,
        observed: &entry.result_name,
        registers_from_refusal: entry.registers_from_refusal(),
        verdict: entry.verdict.as_ref(),
    };
    let kernels = entries.iter().map(|entry| &entry.kernel);
    Some(Reported {
        kernel: kernels.max_by_key(|kernel| (kernel.registers, kernel.stack_bytes))?,
        launch_count: total(|_| true),
        failure_count: total(Entry::failed),
        shapes: entries.iter().map(shape).collect(),
    })
}
