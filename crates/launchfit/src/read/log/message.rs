//! Gathers what the messages in a log say about one failure.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use super::cursor::Cursor;
use super::formats::{FORMATS, Says};
use super::pattern::{self, Holes};
use super::{named, narrow};
use crate::model::failure::Stated;
use crate::read::reading::NOTES;
use crate::read::reported::{self, COOPERATIVE, INVALID_VALUE, NEWER_PTX, NEWER_RUNTIME, OUT_OF_RESOURCES};
use crate::read::{LaunchFacts, Note, only};
use crate::{Arch, Code, Failure, Framework, Kernel, Release, Resource};

/// Packages that launch other people's kernels.
const LAUNCHERS: [&str; 14] = [
    "torch",
    "triton",
    "jax",
    "jaxlib",
    "numba",
    "numba_cuda",
    "cupy",
    "pycuda",
    "cuda",
    "tvm",
    "tvm_ffi",
    "tilelang",
    "nvidia_cutlass_dsl",
    "warp",
];

/// The shared memory that a block can have without opting in.
const DEFAULT_SHARED_BYTES: u64 = 48 << 10;

/// A need above a limit, which an autotuner may yet pass over.
struct Excess {
    says: Says,
    framework: Option<Framework>,
    holes: Holes,
    words: Option<String>,
}

/// Where two messages give the same fact, the first counts: later errors tend to follow from it.
#[derive(Default)]
pub(super) struct Messages {
    pub launch: LaunchFacts,
    pub failures: Vec<Failure>,
    /// The largest number read, which the caller checks.
    pub largest: u64,
    /// The kernel that the messages are about.
    kernel: Kernel,
    is_profiled: bool,
    built: Vec<Arch>,
    excesses: Vec<Excess>,
    dropped: Vec<Excess>,
    /// What an autotuner said last, or `None` after an excess.
    tuning: Option<Says>,
    /// The dynamic shared memory in the description of a launch.
    launch_shared_bytes: Option<u64>,
    /// The last line that held only a number and a larger one.
    pair: Option<(u64, u64)>,
    /// The call that opts in to shared memory, if the log quotes one.
    opt_in: Option<Holes>,
    is_bad_shape: bool,
    is_vague: bool,
    /// The version of some PTX, and the newest that its compiler reads.
    ptx_versions: (Option<Release>, Option<Release>),
    devices: BTreeSet<Arch>,
    uses: Option<Framework>,
}

impl Messages {
    /// `words` are those of the record, if it is a compiler's complaint.
    pub(super) fn read(&mut self, text: &str, words: impl Fn() -> Option<String>) {
        // A compiler's warning quotes source code, in which the name of an error reports nothing.
        let is_source = |line: &str| line.ends_with([';', '{']) && (line.contains("cuda") || line.contains("CUDA"));
        let spoken = text.lines().any(is_source).then(|| {
            let rest: Vec<_> = text.lines().filter(|line| !is_source(line)).collect();
            pattern::matches(&rest.join("\n")).map(|(row, _)| row).collect::<BTreeSet<_>>()
        });
        let is_of_cuda = LazyCell::new(|| ["cuda", "GPUassert"].iter().any(|word| Cursor::new(text).has(word)));
        for (row, holes) in pattern::matches(text) {
            let (framework, says, _) = FORMATS[row];
            let is_error = matches!(says, Says::Error(_) | Says::Vague | Says::Invalid | Says::BadShape);
            if is_error && spoken.as_ref().is_some_and(|rows| !rows.contains(&row))
                || says == Says::Invalid && !*is_of_cuda
            {
                continue;
            }
            if !matches!(says, Says::Refused(Stated::Blocks) | Says::DriverVersion) {
                let numbers = [holes.needed, holes.limit, holes.other].into_iter().flatten();
                self.largest = numbers.chain(holes.shape.into_iter().flatten()).fold(self.largest, u64::max);
            }
            let words = matches!(says, Says::Refused(_)).then(&words).flatten();
            self.add(Excess { says, framework, holes, words });
        }
        self.labelled(Cursor::new(text));
        let pair = |line: &str| {
            let (limit, needed) = line.split_once(' ')?;
            Some((limit.parse::<u32>().ok()?.into(), needed.parse::<u32>().ok()?.into())).filter(|(a, b)| a < b)
        };
        self.pair = text.lines().rev().find_map(pair).or(self.pair);
    }

    fn add(&mut self, found: Excess) {
        let (launch, holes) = (&mut self.launch, &found.holes);
        let shape = |axis: usize| {
            let mut along = [1; 3];
            along[axis] = holes.needed.unwrap_or(1);
            Some(holes.shape.unwrap_or(along).map(narrow))
        };
        match found.says {
            Says::Shared
            | Says::DynamicShared
            | Says::SharedAsAllowed
            | Says::SharedBeside
            | Says::SharedUntold
            | Says::Threads
            | Says::Refused(_) => {
                match self.tuning.take() {
                    Some(Says::Echo) if self.dropped.iter().any(|known| known.holes.needed == holes.needed) => {}
                    Some(Says::Echo | Says::DropsNext) => self.dropped.push(found),
                    _ => return self.excesses.push(found),
                }
                launch.has_raised = false;
                return;
            }
            Says::DropsLast => {
                if self.tuning.replace(found.says).is_none() {
                    self.dropped.extend(self.excesses.pop());
                }
                launch.has_raised = false;
            }
            Says::Trial | Says::DropsNext | Says::Echo => self.tuning = Some(found.says),
            Says::Raised => launch.has_raised = true,
            Says::Traceback => {
                // The choice that was passed over had failed for another reason.
                self.tuning.take_if(|said| matches!(said, Says::DropsNext | Says::Echo));
                launch.has_raised = true;
            }
            Says::LaunchShared => fill(&mut self.launch_shared_bytes, holes.needed),
            Says::NoChoice => self.excesses.extend(self.dropped.pop()),
            Says::Registers | Says::Profiled => {
                self.is_profiled |= found.says == Says::Profiled;
                fill(&mut launch.error, (found.says == Says::Registers).then_some(OUT_OF_RESOURCES));
                fill(&mut self.kernel.registers, holes.needed.map(narrow));
                fill(&mut launch.block, holes.other.map(|threads| [narrow(threads), 1, 1]));
            }
            Says::Block(axis) | Says::BadBlock(axis) => fill(&mut launch.block, shape(axis)),
            Says::Grid(axis) | Says::BadGrid(axis) => fill(&mut launch.grid, shape(axis)),
            Says::Error(error) => {
                launch.error.take_if(|first| reported::is_of_loading(error) && !reported::is_of_loading(first));
                fill(&mut launch.error, Some(error));
            }
            Says::Invalid | Says::BadShape => {
                self.is_bad_shape |= found.says == Says::BadShape;
                fill(&mut launch.error, Some(INVALID_VALUE));
            }
            Says::Vague => self.is_vague = true,
            Says::Nothing => {}
            Says::OptIn if self.opt_in.as_ref().is_some_and(|first| first.needed.is_some()) => {}
            Says::OptIn => self.opt_in = Some(holes.clone()),
            Says::PtxVersions => {
                let version = |major: Option<u64>, minor| Release::of(major?, minor?);
                self.ptx_versions = (version(holes.needed, holes.other), version(holes.limit, holes.other_limit));
            }
            Says::DriverVersion => {
                let version = format!("{}.{}", holes.needed.unwrap_or(0), holes.other.unwrap_or(0));
                fill(&mut launch.driver, version.parse().ok());
            }
            Says::Device => self.devices.extend(holes.archs.first()),
            Says::Uses => return fill(&mut self.uses, found.framework),
            Says::Gpu => fill(&mut launch.gpu, holes.archs.first().copied()),
            Says::Foreign => launch.is_foreign = true,
            Says::Built => self.built.extend(&holes.archs),
            Says::Frame if holes.path.is_empty() => {}
            Says::Frame => match package(&holes.path) {
                Some("numba" | "numba_cuda") => fill(&mut launch.framework, Some(Framework::Numba)),
                Some(package) if LAUNCHERS.contains(&package) => {}
                package => launch.library = package.map(str::to_owned),
            },
        }
        if matches!(found.says, Says::BadBlock(_) | Says::BadGrid(_)) {
            launch.error = Some(INVALID_VALUE);
        }
        fill(&mut launch.framework, found.framework);
    }

    /// The figures of the Visual Profiler and the occupancy calculator, or a few lines of Nsight Compute's.
    fn labelled(&mut self, text: Cursor<'_>) {
        let labelled = |label: &str| {
            let (before, mut rest) = text.split(label)?;
            // "Maximum registers per thread: 255" describes the GPU.
            if Cursor::new(before.rsplit('\n').next()?).has("max") {
                return None;
            }
            let _ = rest.eat(":") || rest.eat("=") || rest.eat("register/thread");
            rest.number()
        };
        if self.kernel.registers.is_none()
            && let Some(registers) = labelled("registers per thread")
        {
            let threads = labelled("block size");
            self.largest = self.largest.max(registers).max(threads.unwrap_or(0));
            let holes = Holes { needed: Some(registers), other: threads, ..Holes::default() };
            self.add(Excess { says: Says::Profiled, framework: None, holes, words: None });
        }
    }

    /// Settles which excess is the failure.
    pub(super) fn finish(&mut self) {
        let launch = &mut self.launch;
        launch.cooperative = launch.error == Some(COOPERATIVE);
        launch.dropped = self.dropped.iter().filter_map(|found| found.holes.needed.zip(found.holes.limit)).collect();
        if let Some(holes) = self.opt_in.take().filter(|_| launch.error == Some(INVALID_VALUE) && !self.is_bad_shape) {
            self.excesses.push(Excess { says: Says::DynamicShared, framework: None, holes, words: None });
        }
        let mut is_first = true;
        for Excess { says, framework, mut holes, words } in std::mem::take(&mut self.excesses) {
            if says == Says::SharedBeside {
                (holes.limit, holes.needed) = self.pair.unzip();
            }
            if let Says::Refused(stated) = says {
                let is_other = holes.needed <= holes.limit && holes.other > holes.other_limit;
                let figures = if is_other { holes.other.zip(holes.other_limit) } else { holes.needed.zip(holes.limit) };
                let (needed, limit) = figures.unwrap_or_default();
                let failure = amended!(Failure { words, ..Failure::new(holes.kernel.clone(), stated, needed, limit) });
                if self.failures.len() < NOTES && !self.failures.contains(&failure) {
                    self.failures.push(failure);
                }
                if stated == Stated::Parameters {
                    fill(&mut self.kernel.parameter_bytes, holes.needed);
                }
            } else if is_first && says == Says::Threads {
                fill(&mut launch.block, holes.needed.map(|threads| [narrow(threads), 1, 1]));
                launch.max_block = holes.limit.map(narrow);
            } else if is_first {
                self.kernel.static_shared_bytes = short_of_shared(launch, says, &holes);
            }
            if std::mem::take(&mut is_first) {
                launch.framework = framework.or(launch.framework);
                fill(&mut launch.gpu, holes.archs.first().copied());
                self.kernel.symbol = holes.kernel;
            }
        }
        if launch.dynamic_shared_bytes.is_none() && self.launch_shared_bytes.is_some() {
            (launch.dynamic_shared_bytes, launch.shared_opt_in) = (self.launch_shared_bytes, true);
        }
        fill(&mut launch.error, self.is_vague.then_some(reported::OTHER));
        fill(&mut launch.gpu, only(self.devices.iter().copied()));
        fill(&mut launch.framework, self.uses);
        // A newer library can stand in for the installed driver, so its version counts only where code was not loaded.
        launch.driver.take_if(|_| {
            launch.error.is_none_or(|error| !reported::causes(error).resources.contains(&Resource::Driver))
        });
        let stated = match launch.error {
            Some(NEWER_PTX) => Some(Stated::NewerPtx(self.ptx_versions.0, self.ptx_versions.1)),
            Some(NEWER_RUNTIME) => Some(Stated::NewerRuntime),
            _ => None,
        };
        self.failures.extend(stated.map(|stated| Failure::new(String::new(), stated, 0, 0)));
    }

    /// The kernel that the messages are about, if they have a number to judge it by: once for each architecture that
    /// they say that it was built for.
    pub(super) fn kernels(&self, notes: &mut Vec<Note>) -> Vec<Kernel> {
        let launch = &self.launch;
        let is_bad_shape = launch.block.or(launch.grid).is_some() && launch.error == Some(INVALID_VALUE);
        let has_numbers = self.kernel.registers.or(launch.max_block).is_some()
            || launch.lacks_shared_memory && launch.dynamic_shared_bytes.is_some()
            || self.failures.iter().any(|failure| failure.violation.resource != Resource::Registers)
            || is_bad_shape;
        let kernel = amended!(Kernel { name: named(self.kernel.symbol.clone(), None).name, ..self.kernel.clone() });
        notes.extend(self.is_profiled.then_some(Note::ProfilerRegisters));
        if has_numbers || (!launch.dropped.is_empty() && !launch.has_failed()) {
            return vec![kernel];
        }
        let built = self.built.iter().filter(|_| launch.gpu.is_some());
        built.map(|&arch| amended!(Kernel { arch: Some(arch), code: Some(Code::Cubin), ..kernel.clone() })).collect()
    }
}

/// Notes a refusal for shared memory, and returns what it implies of the kernel's static shared memory.
fn short_of_shared(launch: &mut LaunchFacts, says: Says, holes: &Holes) -> Option<u64> {
    (launch.dynamic_shared_bytes, launch.shared_limit_bytes) = (holes.needed, holes.limit);
    launch.lacks_shared_memory = true;
    launch.shared_opt_in =
        matches!(says, Says::Shared | Says::DynamicShared) || holes.limit > Some(DEFAULT_SHARED_BYTES);
    match says {
        Says::Shared => Some(0),
        Says::DynamicShared => holes.other,
        _ => {
            // What the limit lacks of 48 KiB is taken already.
            let taken = DEFAULT_SHARED_BYTES.checked_sub(holes.limit?).filter(|&taken| taken > 0)?;
            launch.shared_limit_bytes = Some(DEFAULT_SHARED_BYTES);
            Some(taken)
        }
    }
}

/// The installed package that a Python file belongs to.
fn package(path: &str) -> Option<&str> {
    let (_, inside) = path.rsplit_once("-packages")?;
    inside.get(1..)?.split(['/', '\\']).next()
}

fn fill<T>(field: &mut Option<T>, value: Option<T>) {
    if field.is_none() {
        *field = value;
    }
}
