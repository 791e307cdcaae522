//! The distinct launches of a run, each judged by the launch model.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use crate::{Dim3, Gpu, Kernel, Launch, LoadedKernel, Resource, Verdict};
use launchfit_watch::{COUNTERS, Observation};

/// What is worth saying while the program runs.
pub enum News<'a> {
    /// A launch has failed in a new way.
    Failure(&'a Entry),
    /// A process runs unwatched, for a new reason.
    CannotWatch(String),
}

/// Launches of one kernel that differ in nothing but their grid and the state of memory. The first stands for all,
/// or of cooperative ones that succeed, the largest.
pub struct Entry {
    pub kernel: Kernel,
    pub launch: Launch,
    /// `None` if there was no context to ask about the device.
    pub verdict: Option<Verdict>,
    /// Whether it is a node of a graph that could not be instantiated.
    pub in_graph: bool,
    pub result: u32,
    pub result_name: String,
    pub count: u64,
}

impl Entry {
    pub(super) fn judge(seen: &Observation) -> Self {
        let call = &seen.call;
        let mut launch =
            Launch::new(call.block).with_grid(call.grid).with_dynamic_shared(call.dynamic_shared_bytes.into());
        launch.cooperative = call.cooperative;
        launch.cluster = call.cluster.map(Dim3);
        launch.argument_bytes = call.argument_bytes;
        launch.context_sms = seen.context_sms;
        if let Some(memory) = &seen.memory {
            launch.free_memory_bytes = Some(memory.free_bytes);
            launch.stack_limit_bytes = Some(memory.stack_limit_bytes);
            launch.heap_limit_bytes = Some(memory.heap_limit_bytes);
        }
        let gpu = seen.device.as_ref().and_then(|device| {
            Gpu::query(&device.name, device.memory_bytes, |number| device.attributes.get(&number).copied())
        });
        let verdict = gpu.map(|gpu| {
            let mut loaded = LoadedKernel::query(&seen.symbol, &gpu, |number| {
                call.overrides.get(&number).or(seen.function.get(&number)).copied()
            });
            loaded.kernel.parameter_bytes = seen.parameter_bytes;
            match call.in_graph {
                // A graph's result says nothing about any one of its nodes, whose cluster and heap are not read.
                true => {
                    (loaded.kernel.needs_cluster, launch.heap_limit_bytes) = (false, Some(0));
                    crate::explain(&loaded.kernel, &gpu, &loaded.with_opt_ins(launch))
                }
                false => loaded.explain_result(&gpu, launch, seen.result),
            }
        });
        Self {
            kernel: verdict.as_ref().map_or_else(|| Kernel::new(&seen.symbol), |verdict| verdict.kernel.clone()),
            launch,
            verdict,
            in_graph: call.in_graph,
            result: seen.result,
            result_name: seen.result_name.clone(),
            count: 1,
        }
    }

    pub fn failed(&self) -> bool {
        self.result != 0
    }

    /// How many more registers per thread would get this launch refused, if any number would.
    pub fn registers_from_refusal(&self) -> Option<u32> {
        let verdict = self.verdict.as_ref().filter(|_| !self.failed())?;
        // At the limit per thread the compiler spills instead.
        let most = verdict.max_registers.filter(|&most| most < verdict.gpu.limits().registers_per_thread)?;
        Some(most.checked_sub(self.kernel.registers?)? + 1)
    }
}

/// All that the watched processes have sent.
#[derive(Default)]
pub struct Log {
    /// In the order first seen. An entry's index is also that of its counter.
    pub entries: Vec<Entry>,
    /// Whether any process has been watched.
    pub watched: bool,
    /// Whether there were more entries than counters.
    pub overflowed: bool,
    /// The programs and libraries of the processes that launched, if they were asked for.
    pub files: Option<BTreeSet<PathBuf>>,
    /// The kernels that those files have been looked up for.
    pub(super) located: HashSet<String>,
    obstacles: HashSet<String>,
    indices: HashMap<(Observation, Vec<Resource>), u32>,
}

impl Log {
    /// Takes note of a launch. It gives the launch's counter, and the news if it is a new failure.
    pub fn add(&mut self, mut seen: Observation) -> (Option<u32>, Option<News<'_>>) {
        let entry = Entry::judge(&seen);
        if entry.in_graph && entry.verdict.as_ref().is_none_or(Verdict::launches) {
            return (None, None);
        }
        (seen.call.grid, seen.memory) = ([0; 3], None);
        let violations = entry.verdict.iter().flat_map(|verdict| &verdict.violations);
        let key = (seen, violations.map(|violation| violation.resource).collect());
        if let Some(&index) = self.indices.get(&key) {
            let known = &mut self.entries[index as usize];
            let blocks = |entry: &Entry| entry.launch.grid.map(Dim3::count);
            if entry.launch.cooperative && !entry.failed() && blocks(&entry) > blocks(known) {
                *known = entry;
            }
            return (Some(index), None);
        }
        // Half of the counters are kept for failures.
        if self.entries.len() >= if entry.failed() { COUNTERS } else { COUNTERS / 2 } {
            self.overflowed = true;
            return (None, None);
        }
        let index = self.entries.len() as u32;
        self.indices.insert(key, index);
        self.entries.push(entry);
        (Some(index), self.entries.last().filter(|entry| entry.failed()).map(News::Failure))
    }

    /// Takes note that a process runs unwatched. It is news the first time for each reason.
    pub fn cannot_watch(&mut self, reason: String) -> Option<News<'_>> {
        self.obstacles.insert(reason.clone()).then_some(News::CannotWatch(reason))
    }

    /// Why launches may be missing from it.
    pub fn gaps(&self) -> Vec<String> {
        let gaps = [
            self.overflowed.then_some("the run had more kinds of launch than are kept"),
            (!self.obstacles.is_empty()).then_some("a process of the run could not be watched"),
        ];
        gaps.into_iter().flatten().map(str::to_owned).collect()
    }

    /// Whether something stood in the way of watching, and no process got past it.
    pub fn is_blind(&self) -> bool {
        !self.watched && !self.obstacles.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use launchfit_watch::{DEVICE_ATTRIBUTES, FUNCTION_ATTRIBUTES};

    use super::*;

    #[test]
    fn the_library_reads_every_attribute_that_the_model_asks_for() {
        let one_of = |read: &'static [i32]| {
            move |number| {
                assert!(read.contains(&number), "attribute {number}");
                Some(9)
            }
        };
        let gpu = Gpu::query("", 0, one_of(&DEVICE_ATTRIBUTES)).unwrap();
        LoadedKernel::query("", &gpu, one_of(&FUNCTION_ATTRIBUTES));
    }

    #[test]
    fn a_flood_of_successes_leaves_room_for_failures() {
        let mut log = Log::default();
        let mut add = |dynamic_shared_bytes, result| {
            let mut seen = Observation { result, ..Observation::default() };
            seen.call.dynamic_shared_bytes = dynamic_shared_bytes;
            log.add(seen).0
        };
        let kept = (0..COUNTERS as u32).filter_map(|bytes| add(bytes, 0)).count();
        assert_eq!((kept, add(0, 701)), (COUNTERS / 2, Some(kept as u32)));
        assert_eq!(log.gaps(), ["the run had more kinds of launch than are kept"]);
    }
}
