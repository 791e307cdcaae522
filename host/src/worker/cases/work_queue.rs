//! A bounded queue of indices. Where its order is free, the check is that it holds only hits, each once, and enough.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use anyhow::{Result, ensure};
use cust::sys::{cuMemsetD32Async, cudaError_enum};
use launchfit::ladder::protocol::{Input, Pattern};
use launchfit::ladder::worker::CUstream;
use launchfit_kernels::work_queue::{overflow, states_len};
use rayon::prelude::*;

use super::{Arguments, Loaded, Mismatch, Workload};
use crate::buffer::{Buffer, is_poison};
use crate::data;

/// In skewed input, hits and misses come in runs of this length.
const RUN_LEN: u64 = 100_003;

pub struct WorkQueue {
    input: Input,
    threshold: f32,
    expected_hits: usize,
    values: Buffer<f32>,
    queue: Buffer<u32>,
    hits: Buffer<u32>,
    /// Where the order counts: every hit, and the kernel's own states.
    ordered: Option<(Vec<u32>, Buffer<u64>)>,
}

fn value(input: Input, index: u64) -> f32 {
    data::single(input, if input.pattern == Pattern::Skewed { index / RUN_LEN } else { index })
}

impl WorkQueue {
    pub fn new(input: Input, is_ordered: bool) -> Result<Self> {
        ensure!(input.len <= u32::MAX.into(), "the queue holds 32-bit indices, so it cannot take {} values", input.len);
        let threshold = match input.pattern {
            Pattern::Kept(percent) => 1.0 - f32::from(percent) / 50.0,
            Pattern::Invalid => f32::NAN,
            _ => 0.0,
        };
        let all_hits = (0..input.len as u32).into_par_iter().filter(|&i| value(input, i.into()) > threshold);
        let expected_hits = all_hits.clone().count();
        let mut ordered = None;
        if is_ordered {
            let states = Buffer::new(states_len(input.len as usize) as u64, false)?;
            states.fill(|_| 0)?;
            ordered = Some((all_hits.collect(), states));
        }
        let capacity = if input.pattern == Pattern::Overfull { expected_hits as u64 / 3 } else { input.len };
        let values = Buffer::new(input.len, input.misaligned)?;
        values.fill(|i| value(input, i))?;
        let (queue, hits) = (Buffer::new(capacity, input.misaligned)?, Buffer::new(1, false)?);
        Ok(Self { input, threshold, expected_hits, values, queue, hits, ordered })
    }

    fn judge_queue(&self) -> Result<Mismatch> {
        if let Some((hits, _)) = &self.ordered {
            // An empty slot holds poison.
            return self.queue.compare(|slot| hits.get(slot as usize).copied().unwrap_or(u32::MAX), |a, &b| a == b);
        }
        const SLOTS: usize = 4096;
        let filled = self.expected_hits - overflow(self.expected_hits as u32, self.queue.len());
        let (input, threshold) = (self.input, self.threshold);
        let seen: Vec<AtomicU32> = (0..input.len.div_ceil(32)).map(|_| AtomicU32::new(0)).collect();
        self.queue.check(SLOTS, |run, slots| {
            let (items, rest) = slots.split_at(filled.saturating_sub(run * SLOTS).min(slots.len()));
            if !is_poison(rest) {
                return Some(format!("the queue has more than its {filled} items"));
            }
            items.iter().find_map(|&index| {
                let is_hit = u64::from(index) < input.len && value(input, index.into()) > threshold;
                if !is_hit {
                    return Some(format!("index {index} is in the queue, but is no hit"));
                }
                let bit = 1 << (index % 32);
                (seen[index as usize / 32].fetch_or(bit, Relaxed) & bit != 0)
                    .then(|| format!("index {index} is in the queue twice"))
            })
        })
    }
}

impl Workload for WorkQueue {
    fn arguments(&self, Loaded { step, .. }: Loaded<'_>) -> Arguments {
        let Self { values, queue, hits, threshold, .. } = self;
        let mut arguments =
            arguments![values.pointer(), values.len(), *threshold, queue.pointer(), queue.len(), hits.pointer()];
        if matches!(step.source.as_str(), "naive" | "no_assert" | "no_unwrap") {
            arguments[2] = f64::from(*threshold).to_le_bytes().into();
        }
        if let Some((_, states)) = self.ordered.as_ref().filter(|_| step.source == "ordered") {
            arguments.extend(arguments![states.pointer(), states.len()]);
        }
        arguments
    }

    fn reset(&self, _: Loaded<'_>) -> Result<()> {
        self.queue.poison()?;
        self.hits.fill(|_| 0)
    }

    fn check(&self, _printed: &str) -> Result<Mismatch> {
        let count = self.hits.compare(|_| self.expected_hits, |hits, &expected| hits as usize == expected)?;
        Ok(count.map(|wrong| format!("in the count of hits, {wrong}")).or(self.judge_queue()?))
    }

    fn rearm(&self, _: Loaded<'_>, stream: CUstream) -> Result<()> {
        // SAFETY: only this stream uses the counter.
        let result = unsafe { cuMemsetD32Async(self.hits.pointer(), 0, 1, stream.cast()) };
        ensure!(result == cudaError_enum::CUDA_SUCCESS, "clearing the count of hits returned {result:?}");
        Ok(())
    }

    fn moved_bytes(&self) -> Option<u64> {
        Some(4 * (self.input.len + self.expected_hits.min(self.queue.len()) as u64))
    }
}
