//! The kernels, GPUs and launches that a question is about.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use crate::load::narrow::retain_loaded;
use crate::load::{Build, Entry};
use crate::model::select::symbols;
use crate::read::reported::NO_BINARY;
use crate::read::{self, LaunchFacts};
use crate::text::number;
use crate::tools::local::local_gpu;
use crate::{Code, Framework, Gpu, Kernel, Launch, SelectError, SharedOptIn, UnknownGpu, violations};

/// What the user says. It overrides the input.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Question {
    /// The name of the kernel.
    pub name: Option<String>,
    /// The GPU.
    pub gpu: Option<Gpu>,
    /// The kernel's registers, static shared memory, stack, parameters and launch bound.
    pub kernel: Kernel,
    /// The launch, but for its dynamic shared memory.
    pub launch: Launch,
    /// That.
    pub dynamic_shared_bytes: Option<u64>,
}

/// Why a question has no answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Neither the input nor the question has a figure.
    #[error(transparent)]
    Read(read::Error),
    /// The name is not one kernel's.
    #[error(transparent)]
    Select(#[from] SelectError),
    /// The input is for an architecture whose limits are unknown.
    #[error(transparent)]
    Gpu(#[from] UnknownGpu),
    /// Nothing says which GPU.
    #[error("no local GPU was found: name one with --gpu, such as --gpu sm_86 or --gpu rtx3090")]
    NoGpu,
}

/// One launch to judge.
#[derive(Clone, Debug)]
pub struct Subject {
    /// The kernel.
    pub kernel: Kernel,
    /// The GPU to judge it on.
    pub gpu: Gpu,
    /// The launch.
    pub launch: Launch,
    /// Whether anything gave the size of its dynamic shared memory.
    pub is_shared_known: bool,
    /// Whether its registers were inferred from a limit on threads.
    pub is_inferred: bool,
}

impl Question {
    /// Whether it gives any of a kernel's needs.
    pub fn has_figures(&self) -> bool {
        let sizes = [self.dynamic_shared_bytes, self.launch.heap_limit_bytes, self.launch.argument_bytes];
        self.kernel != Kernel::default() || sizes.iter().any(Option::is_some)
    }

    /// Whether it says anything of a kernel or its launch.
    pub fn is_asked(&self) -> bool {
        self.has_figures() || self.launch != amended!(Launch { driver: self.launch.driver, ..Launch::default() })
    }

    fn kernel_over(&self, mut kernel: Kernel) -> Kernel {
        let given = &self.kernel;
        kernel.registers = given.registers.or(kernel.registers);
        kernel.registers_are_lower_bound &= given.registers.is_none();
        kernel.static_shared_bytes = given.static_shared_bytes.or(kernel.static_shared_bytes);
        kernel.stack_bytes = given.stack_bytes.or(kernel.stack_bytes);
        kernel.stack_is_lower_bound &= given.stack_bytes.is_none();
        kernel.launch_bound = given.launch_bound.or(kernel.launch_bound);
        kernel.parameter_bytes = given.parameter_bytes.or(kernel.parameter_bytes);
        kernel
    }

    fn launch_over(&self, recorded: Option<&Launch>, facts: &LaunchFacts) -> Launch {
        let (given, input) = (self.launch, recorded.copied().unwrap_or_else(|| facts.launch()));
        amended!(Launch {
            block: given.block.or(input.block),
            grid: given.grid.or(input.grid),
            dynamic_shared_bytes: self.dynamic_shared_bytes.unwrap_or(input.dynamic_shared_bytes),
            shared_opt_in: if given.shared_opt_in == SharedOptIn::No {
                input.shared_opt_in
            } else {
                given.shared_opt_in
            },
            cooperative: given.cooperative || input.cooperative,
            cluster: given.cluster.or(input.cluster),
            cluster_opt_in: given.cluster_opt_in || input.cluster_opt_in,
            argument_bytes: given.argument_bytes.or(input.argument_bytes),
            stack_limit_bytes: given.stack_limit_bytes.or(input.stack_limit_bytes),
            heap_limit_bytes: given.heap_limit_bytes.or(input.heap_limit_bytes),
            free_memory_bytes: given.free_memory_bytes.or(input.free_memory_bytes),
            carveout_percent: given.carveout_percent.or(input.carveout_percent),
            context_sms: given.context_sms.or(input.context_sms),
            driver: given.driver.or(facts.driver),
            ..given
        })
    }

    /// The entries that it asks about, or with none in the input, one of which nothing is known.
    fn entries(&self, build: Option<&Build>, notes: &mut Vec<String>) -> Result<Vec<Entry>, Error> {
        let mut entries = build.map(|build| build.entries.clone()).unwrap_or_default();
        if let Some(build) = build.filter(|_| entries.is_empty()) {
            if !self.is_asked() {
                return Err(Error::Read(read::no_kernel(&build.launch, &build.failures)));
            }
            notes.push("the file has no figures of a kernel, so this rests on the flags".to_owned());
        }
        if entries.is_empty() {
            let unnamed = || amended!(Kernel { name: "kernel".to_owned(), ..Kernel::default() });
            return Ok(vec![self.name.as_ref().map_or_else(unnamed, Kernel::new).into()]);
        }
        if let Some(name) = &self.name {
            let symbols = symbols(entries.iter().map(|entry| &entry.kernel), name)?;
            entries.retain(|entry| symbols.contains(&entry.kernel.symbol));
        }
        Ok(entries)
    }
}

/// Each kernel that `question` is about, once for each launch that `build` records for it.
pub fn subjects(build: Option<&Build>, question: &Question, notes: &mut Vec<String>) -> Result<Vec<Subject>, Error> {
    let facts = build.map(|build| build.launch.clone()).unwrap_or_default();
    let mut entries = question.entries(build, notes)?;
    let named = facts.gpu.filter(|_| question.gpu.is_none()).map(Gpu::from_arch).transpose()?.or(question.gpu.clone());
    if let Some(gpu) = &named {
        retain_loaded(&mut entries, gpu.arch());
    }
    let mut fallback = quoted_gpu(&facts, question, notes).or(named.clone());
    let (mut subjects, mut seen) = (Vec::new(), HashSet::new());
    for (index, Entry { kernel, launches, .. }) in entries.into_iter().enumerate() {
        let mut kernel = question.kernel_over(kernel);
        // The driver has found no PTX to compile, which a log alone would not show.
        kernel.code = kernel.code.or((facts.error == Some(NO_BINARY)).then_some(Code::Cubin));
        for recorded in launches.iter().map(Some).chain(launches.is_empty().then_some(None)) {
            let launch = question.launch_over(recorded, &facts);
            let gpu = match (kernel.arch, &named, &fallback) {
                (Some(_), Some(gpu), _) | (None, _, Some(gpu)) => gpu.clone(),
                (Some(arch), None, _) => Gpu::from_arch(arch)?,
                (None, _, None) => {
                    let any = Gpu::described(None);
                    let is_stated =
                        facts.max_block.is_some() || facts.framework.is_some() && kernel.registers.is_some();
                    let needs_none = build.is_some() && (is_stated || !violations(&kernel, &any, &launch).is_empty());
                    let missing = || match build.filter(|build| build.entries.is_empty() && !question.has_figures()) {
                        Some(build) => Error::Read(read::no_kernel(&facts, &build.failures)),
                        None => Error::NoGpu,
                    };
                    fallback.insert(if needs_none { any } else { local_gpu().ok_or_else(missing)? }).clone()
                }
            };
            let mut kernel = kernel.clone();
            if build.is_none() {
                kernel.arch = Some(gpu.arch());
            }
            let shared_bytes = question.dynamic_shared_bytes.or(facts.dynamic_shared_bytes);
            let is_inferred = kernel.registers.is_none() && facts.max_block.is_some();
            // A limit is of the kernel that the message is about, and not of every kernel beside it.
            if let Some(threads) = facts.max_block.filter(|_| kernel.code.is_none()) {
                notes.extend(infer_from_limit(&mut kernel, &gpu, threads).filter(|note| !notes.contains(note)));
            }
            let broken: Vec<_> = violations(&kernel, &gpu, &launch).iter().map(|broken| broken.resource).collect();
            if seen.insert((index, launch.block, launch.dynamic_shared_bytes, broken)) {
                let is_shared_known = recorded.is_some() || shared_bytes.is_some();
                subjects.push(Subject { kernel, gpu, launch, is_shared_known, is_inferred });
            }
        }
    }
    Ok(subjects)
}

/// A GPU with the limit on shared memory that a message quotes. The message may be from another machine, so this comes
/// before the local GPU.
fn quoted_gpu(facts: &LaunchFacts, question: &Question, notes: &mut Vec<String>) -> Option<Gpu> {
    // Kokkos never opts in, so its limit is final too.
    let limit =
        facts.shared_limit_bytes.filter(|_| facts.shared_opt_in || facts.framework == Some(Framework::Kokkos))?;
    let has_limit = |gpu: &Gpu| u64::from(gpu.limits().shared_bytes_opt_in) == limit;
    let quote = format!("the message's limit of {} bytes", number(limit));
    if let Some(gpu) = &question.gpu {
        notes.extend((!has_limit(gpu)).then(|| format!("{quote} is not that of {gpu}")));
        return None;
    }
    let is_possible = |gpu: &Gpu| !facts.is_foreign && facts.gpu.is_none_or(|arch| arch.base() == gpu.arch());
    let matching: Vec<_> = Gpu::architectures().filter(has_limit).filter(is_possible).collect();
    // AMD's GPUs have 64 KiB too, and a framework may keep to 48 KiB on any GPU.
    if matching.is_empty() || limit <= 64 << 10 && facts.gpu.is_none() {
        return Some(Gpu::described(Some(limit)));
    }
    let names: Vec<_> = matching.iter().map(Gpu::name).collect();
    notes.extend(
        facts.gpu.is_none().then(|| format!("{quote} is that of {}; name your GPU with --gpu", names.join(", "))),
    );
    matching.into_iter().next()
}

/// Gives the kernel what would make the driver limit it to `threads`, and says what that is.
fn infer_from_limit(kernel: &mut Kernel, gpu: &Gpu, threads: u32) -> Option<String> {
    if let Some(registers) = kernel.registers {
        let most = crate::max_block(kernel, gpu).filter(|&most| most > threads)?;
        kernel.launch_bound = Some(threads);
        return Some(format!(
            "{registers} registers allow {most} threads, so the message's limit of {threads} is a launch bound"
        ));
    }
    let Some(range) = registers_with_limit(gpu, threads) else {
        kernel.launch_bound = Some(threads);
        return Some(format!("no register count gives a limit of {threads} threads, so the kernel declares it"));
    };
    let (least, most) = range.into_inner();
    kernel.registers = Some(least);
    Some(format!(
        "a limit of {threads} threads means {least} to {most} registers, or a launch bound; this assumes {least}"
    ))
}

fn registers_with_limit(gpu: &Gpu, threads: u32) -> Option<RangeInclusive<u32>> {
    let limits = gpu.limits();
    let mut counts = (1..=limits.registers_per_thread).filter(|&count| limits.max_block(count) == threads);
    let least = counts.next()?;
    Some(least..=counts.next_back().unwrap_or(least))
}
