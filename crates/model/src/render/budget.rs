//! A memory budget in words.

use serde::Serialize;

use super::arithmetic::{Sum, bytes};
use super::verdict::name;
use super::{Document, Tone, count, kernels_json, number, size};
use crate::budget::{DEFAULT_STACK_BYTES, MAX_STACK_BYTES};
use crate::{Budget, Gpu, Kernel, Outcome};

/// The budgets of some kernels as a report.
pub fn budgets(entries: &[(&Kernel, &Gpu, &Budget)]) -> Document {
    let mut document = Document::new();
    for &(kernel, gpu, budget) in entries {
        describe(&mut document, kernel, gpu, budget);
    }
    document
}

/// The document `{"schema": 1, "kernels": [...]}`, with a `budget` in each entry.
pub fn budgets_json(entries: &[(&Kernel, &Gpu, &Budget)]) -> String {
    #[derive(Serialize)]
    struct Entry<'a> {
        #[serde(flatten)]
        kernel: &'a Kernel,
        gpu: &'a Gpu,
        fits: Option<bool>,
        budget: &'a Budget,
    }
    let entries = entries.iter().map(|&(kernel, gpu, budget)| Entry {
        kernel,
        gpu,
        fits: (budget.outcome != Outcome::Unknown).then(|| budget.fits()),
        budget,
    });
    kernels_json(&entries.collect::<Vec<_>>())
}

fn describe(document: &mut Document, kernel: &Kernel, gpu: &Gpu, budget: &Budget) {
    let (name, stack) = (name(kernel), budget.stack_limit_bytes);
    if !budget.stack_is_possible() {
        let most = number(MAX_STACK_BYTES);
        document.message(
            Tone::Error,
            format!("{name} needs {} bytes of stack, and a thread can have {most}", number(stack)),
        );
        return;
    }
    let of = budget.available_bytes.map(|all| format!(", of {}", size(all))).unwrap_or_default();
    let (tone, of) = match (budget.outcome, gpu.memory_range_bytes()) {
        (Outcome::Unknown, Some((least, most))) => {
            (Tone::Unknown, format!(", of {} to {}; name its size, or give --free-memory", size(least), size(most)))
        }
        (Outcome::Unknown, None) => (Tone::Unknown, "; give --free-memory".to_owned()),
        (Outcome::Refused, _) => (Tone::Error, of),
        (Outcome::Fits, _) => (Tone::Ok, of),
    };
    document.message(tone, format!("{name} needs {} on {gpu} for stacks and heap{of}", size(budget.total_bytes)));

    let step = |sum: Sum, what: String, value: u64| sum.value(what, value, bytes(value));
    let stacks = count(budget.stack_reservation_bytes / stack, "stack");
    let mut sum = step(Sum::default(), format!("{stacks} x {} bytes", number(stack)), budget.stack_reservation_bytes);
    sum = step(sum, "of which a new context lacks".to_owned(), budget.stack_growth_bytes);
    if let Some(heap) = budget.heap_limit_bytes {
        sum = step(sum, format!("heap for {}", count(budget.heap_threads, "thread")), heap);
    }
    document.detail(sum.lines());

    if stack > DEFAULT_STACK_BYTES {
        document.message(
            Tone::Help,
            format!("`cudaDeviceSetLimit(cudaLimitStackSize, {stack})` takes the stacks' memory up front"),
        );
    }
    if let Some(heap) = budget.heap_limit_bytes {
        document.message(
            Tone::Help,
            format!("call `cudaDeviceSetLimit(cudaLimitMallocHeapSize, {heap})` before any kernel that allocates"),
        );
        document.message(Tone::Note, "the heap limit is twice the need, as a margin for the allocator");
    }
    if kernel.stack_is_lower_bound {
        document
            .message(Tone::Note, "indirect calls or recursion hide some of its stack; give the deepest with --stack");
    }
}
