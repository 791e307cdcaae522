//! Follows the events of a log and gives each figure to its kernel. Most lines name no kernel, so order decides.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::compiler::{Event, Frame, Usage};
use super::{name, named, narrow, separate};
use crate::read::callees::{self, Callee};
use crate::read::{Note, only, reserve};
use crate::{Arch, Kernel};

/// How many of the kernels that are open at once are searched for a name.
const SEARCHED_KERNELS: usize = 256;

/// Where one of a build's parallel jobs has got to.
#[derive(Default)]
struct Job {
    /// The kernels that ptxas has started since all its earlier ones were finished, as indices.
    open: Vec<usize>,
    /// The kernel that was started last, until a function is described. That should be it, under whatever name is left.
    undescribed: Option<usize>,
    /// The `Used` lines for `open`, with their line numbers.
    used: Vec<(usize, Usage)>,
    /// Functions whose frame is still to come: a kernel's index, or `None` for a device function.
    unframed: Vec<Option<usize>>,
    /// Whether a frame has come that could be any of `unframed`.
    frames_are_mixed: bool,
    /// A function or a frame with no `Compiling entry` line: a device function, or the start of a cut paste.
    stray: (Option<String>, Option<Frame>),
    /// The kernel that was finished last. ptxas goes on to describe the functions that it calls.
    caller: Option<usize>,
    /// The kernels that a linker has named and not yet given figures for.
    linked: Vec<(String, Option<Arch>)>,
    /// cuobjdump's current architecture and function.
    dumped: (Option<Arch>, Option<String>),
}

impl Job {
    fn is_busy(&self) -> bool {
        !self.open.is_empty() || !self.linked.is_empty()
    }
}

#[derive(Default)]
pub(super) struct Collector {
    pub kernels: Vec<Kernel>,
    pub notes: Vec<Note>,
    /// Functions that ptxas described without compiling them as entries.
    pub device_functions: HashSet<String>,
    pub callees: Vec<Callee>,
    target: Option<Arch>,
    jobs: BTreeMap<Option<u64>, Job>,
    last_job: Option<u64>,
    /// The kernels from ptxas that a linker has not yet corrected, by symbol.
    unlinked: HashMap<String, BTreeMap<Option<Arch>, Vec<usize>>>,
    has_linker: bool,
    /// The kernels that a linker has named, and whose figures are missing or could be another's.
    unsettled: HashSet<String>,
}

impl Collector {
    pub(super) fn new(target: Option<Arch>) -> Self {
        Self { target, ..Self::default() }
    }

    pub(super) fn add(&mut self, event: Event, job: Option<u64>, line: usize) {
        let key = self.job_for(&event, job);
        let mut job = self.jobs.remove(&key).unwrap_or_default();
        match event {
            Event::Entry { symbol, arch } => {
                (job.stray, job.caller) = ((None, None), None);
                job.undescribed = Some(self.compiled(symbol, arch));
                job.open.extend(job.undescribed);
            }
            Event::Properties { symbol, frame } => {
                self.properties(&mut job, symbol);
                if let Some(frame) = frame {
                    self.frame(&mut job, frame);
                }
            }
            Event::Module => job.caller = None,
            Event::Frame(frame) => self.frame(&mut job, frame),
            Event::Linked { symbol, arch } => {
                self.has_linker = true;
                job.linked.push((symbol, arch));
            }
            Event::Used(usage) if usage.by_linker || (job.open.is_empty() && job.is_busy()) => {
                self.linked(&mut job, usage, line);
            }
            Event::Used(usage) => self.used(&mut job, usage, line),
            Event::Image(arch) => job.dumped = (arch, None),
            Event::Function(symbol) => job.dumped.1 = Some(symbol),
            Event::Dumped { symbol, usage, is_kernel } => {
                let symbol = symbol.or(job.dumped.1.take());
                if is_kernel {
                    let mut kernel = named(symbol.unwrap_or_default(), job.dumped.0);
                    apply(self.without_reserve(usage, kernel.arch), &mut kernel);
                    self.kernels.push(kernel);
                }
            }
        }
        self.jobs.insert(key, job);
        self.last_job = key;
    }

    /// Lines were left out here, or the compiler gave up: nothing that is open will be finished.
    pub(super) fn interrupt(&mut self, job: Option<u64>) {
        if let Some(mut job) = self.jobs.remove(&job) {
            self.close(&mut job);
        }
    }

    /// `is_separate` is whether the code has yet to go through the device linker.
    pub(super) fn finish(&mut self, is_separate: bool) {
        for mut job in std::mem::take(&mut self.jobs).into_values() {
            self.unsettled.extend(job.linked.drain(..).map(|(symbol, _)| symbol));
            self.close(&mut job);
        }
        callees::doubt(&self.callees, &mut self.kernels);
        // A linker that reports at all reports every kernel that it links.
        let is_open = |symbol| if self.has_linker { self.unsettled.contains(symbol) } else { is_separate };
        let open =
            self.unlinked.iter().filter(|(symbol, _)| is_open(*symbol)).flat_map(|(_, all)| all.values().flatten());
        for &index in open {
            let kernel = &mut self.kernels[index];
            if separate::may_call(kernel) {
                (kernel.registers_are_lower_bound, kernel.stack_is_lower_bound) = (true, true);
            }
        }
        self.notes.extend(self.kernels.iter().any(|kernel| kernel.registers_are_lower_bound).then_some(Note::Unlinked));
    }

    /// A line that has lost its job's prefix, or follows one that has, continues the record before it.
    fn job_for(&self, event: &Event, job: Option<u64>) -> Option<u64> {
        let is_busy = |job| self.jobs.get(&job).is_some_and(Job::is_busy);
        let continues = matches!(event, Event::Properties { .. } | Event::Frame(_) | Event::Used(_));
        let lost_prefix = job.is_none() || self.last_job.is_none();
        if continues && lost_prefix && !is_busy(job) && is_busy(self.last_job) { self.last_job } else { job }
    }

    fn compiled(&mut self, symbol: String, arch: Option<Arch>) -> usize {
        let index = self.kernels.len();
        let by_arch = self.unlinked.entry(symbol.clone()).or_default();
        by_arch.entry(arch.map(Arch::base)).or_default().push(index);
        self.kernels.push(named(symbol, arch));
        index
    }

    fn properties(&mut self, job: &mut Job, symbol: String) {
        let recent = job.open.iter().rev().take(SEARCHED_KERNELS).copied();
        let mut exact = recent.filter(|&index| self.kernels[index].symbol == symbol);
        let latest = job.undescribed.take();
        let damaged = || latest.filter(|&index| name::same(&self.kernels[index].symbol, &symbol));
        let kernel = exact.next().or_else(damaged);
        job.unframed.push(kernel);
        if kernel.is_none() {
            self.device_functions.insert(symbol.clone());
            job.stray = (Some(symbol), None);
        }
    }

    fn frame(&mut self, job: &mut Job, frame: Frame) {
        job.frames_are_mixed |= job.unframed.len() > 1;
        let owner = match (job.unframed.pop(), &job.open[..]) {
            _ if job.frames_are_mixed => {
                job.frames_are_mixed = !job.unframed.is_empty();
                self.callee(String::new(), frame, None);
                return;
            }
            (Some(owner), _) => owner,
            (None, &[only]) if self.kernels[only].stack_bytes.is_none() => Some(only),
            (None, _) => {
                job.stray.0 = None;
                None
            }
        };
        match owner {
            Some(index) => apply_frame(frame, &mut self.kernels[index]),
            None => {
                job.stray.1 = Some(frame);
                job.stray.0.clone().into_iter().for_each(|symbol| self.callee(symbol, frame, job.caller));
            }
        }
        // A kernel's stack that is smaller than a callee's frame leaves it out, as it does when the callee recurses.
        if let (Some(caller), Some(_)) = (job.caller, &job.stray.0) {
            let caller = &mut self.kernels[caller];
            caller.stack_is_lower_bound |= caller.stack_bytes.is_some_and(|bytes| bytes < frame.stack_bytes);
        }
    }

    fn callee(&mut self, symbol: String, frame: Frame, after: Option<usize>) {
        let spills = [frame.spill_store_bytes, frame.spill_load_bytes].map(Option::unwrap_or_default);
        let mut caller = after.map(|index| &mut self.kernels[index]);
        let after = caller.as_ref().map(|kernel| kernel.symbol.clone());
        caller.take_if(|kernel| frame.stack_bytes > 0 || kernel.stack_bytes == Some(0));
        let is_private = caller.map(|kernel| callees::add(kernel, spills)).is_some();
        self.callees.push(Callee { symbol, after, is_private, spills });
    }

    fn used(&mut self, job: &mut Job, usage: Usage, line: usize) {
        let (symbol, frame) = std::mem::take(&mut job.stray);
        if job.open.is_empty() {
            // What was taken for a device function is a kernel whose first line was cut.
            self.callees.pop_if(|callee| frame.is_some() && Some(&callee.symbol) == symbol.as_ref());
            let index = self.compiled(symbol.unwrap_or_default(), None);
            if let Some(frame) = frame {
                apply_frame(frame, &mut self.kernels[index]);
            }
            job.open.push(index);
        }
        job.used.push((line, usage));
        if job.used.len() == job.open.len() {
            job.caller = only(job.open.iter().copied());
            self.close(job);
        }
    }

    /// Gives the open kernels their usage, if it is the same whichever line is whose.
    fn close(&mut self, job: &mut Job) {
        let (open, used) = (std::mem::take(&mut job.open), std::mem::take(&mut job.used));
        job.unframed.clear();
        job.undescribed = None;
        job.frames_are_mixed = false;
        let names = || open.iter().map(|&index| self.kernels[index].name.clone());
        match used.first() {
            None => self.notes.extend(names().map(Note::Unfinished)),
            Some(&(_, first)) if used.len() == open.len() && used.iter().all(|(_, usage)| *usage == first) => {
                for &index in &open {
                    apply(first, &mut self.kernels[index]);
                }
            }
            Some(&(line, _)) => self.notes.push(Note::Interleaved { line, kernels: names().collect() }),
        }
    }

    /// The linker sees the whole call graph, so its figures replace those of ptxas.
    fn linked(&mut self, job: &mut Job, usage: Usage, line: usize) {
        let waiting = &mut job.linked;
        // Each architecture has a linker of its own, and its lines say which.
        if usage.arch.is_some() && waiting.len() <= SEARCHED_KERNELS {
            let (ours, others) = waiting.drain(..).partition(|(_, arch)| arch.is_none() || *arch == usage.arch);
            *waiting = others;
            self.link(ours, usage, line);
        } else {
            self.link(std::mem::take(waiting), usage, line);
        }
    }

    fn link(&mut self, mut candidates: Vec<(String, Option<Arch>)>, usage: Usage, line: usize) {
        if candidates.len() > 1 {
            self.unsettled.extend(candidates.iter().map(|(symbol, _)| symbol.clone()));
            let kernels = candidates.into_iter().map(|(symbol, _)| named(symbol, None).name).collect();
            self.notes.push(Note::Interleaved { line, kernels });
            return;
        }
        let (symbol, arch) = candidates.pop().unwrap_or_default();
        let arch = arch.or(usage.arch);
        let compiled = self.unlinked.get_mut(&symbol).and_then(|by_arch| {
            let exact = by_arch.remove(&arch.map(Arch::base));
            exact.or_else(|| match arch {
                Some(_) => by_arch.remove(&None),
                None if by_arch.len() == 1 => by_arch.pop_first().map(|(_, indices)| indices),
                None => None,
            })
        });
        let indices = compiled.unwrap_or_else(|| {
            self.kernels.push(named(symbol, arch));
            vec![self.kernels.len() - 1]
        });
        for index in indices {
            let arch = self.kernels[index].arch.or(arch);
            self.kernels[index].arch = arch;
            self.kernels[index].stack_is_lower_bound = false;
            apply(self.without_reserve(usage, arch), &mut self.kernels[index]);
        }
    }

    /// Linkers and cuobjdump count the driver's reserve as the kernel's shared memory.
    fn without_reserve(&mut self, mut usage: Usage, arch: Option<Arch>) -> Usage {
        let Some(bytes) = usage.shared_bytes else {
            return usage;
        };
        if usage.bank_0_bytes.is_some_and(|bank| bank < reserve::SM_90_BANK_0_BYTES) {
            return usage;
        }
        match arch.or(self.target) {
            Some(arch) => usage.shared_bytes = Some(reserve::subtract(bytes, arch)),
            None if bytes >= reserve::BYTES => self.notes.push(Note::SharedMayIncludeReserve),
            None => {}
        }
        usage
    }
}

fn apply_frame(frame: Frame, kernel: &mut Kernel) {
    kernel.stack_bytes = kernel.stack_bytes.max(Some(frame.stack_bytes));
    kernel.spill_store_bytes = frame.spill_store_bytes;
    kernel.spill_load_bytes = frame.spill_load_bytes;
    // Its callees are still to come.
    kernel.callee_spill_store_bytes = frame.spill_store_bytes.and(Some(0));
    kernel.callee_spill_load_bytes = frame.spill_load_bytes.and(Some(0));
}

fn apply(usage: Usage, kernel: &mut Kernel) {
    kernel.registers = Some(narrow(usage.registers));
    kernel.barriers = usage.barriers.map(narrow).or(kernel.barriers);
    kernel.static_shared_bytes = usage.shared_bytes.or(kernel.static_shared_bytes);
    kernel.stack_is_lower_bound |= usage.stack_is_unknown;
    // A linker that cannot bound the stack prints 0, which must not hide the kernel's own frame.
    kernel.stack_bytes = kernel.stack_bytes.max(usage.stack_bytes);
    if let Some(local_bytes) = usage.local_bytes.filter(|&bytes| bytes > 0) {
        kernel.stack_bytes = Some(kernel.stack_bytes.unwrap_or(0) + local_bytes);
    }
}
