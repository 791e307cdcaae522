//! What an inspection finds.

use std::sync::Arc;

use serde::Serialize;

use super::Language;
use crate::tools::ToolError;
use crate::{Gpu, Kernel, Occupancy};

/// Why one kernel needs what it needs on one architecture.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Inspection {
    /// Its resources.
    pub kernel: Kernel,
    /// The GPU that blocks and occupancy are worked out for. `None` if the architecture's limits are unknown.
    pub gpu: Option<Gpu>,
    /// The language that advice is given in.
    pub language: Language,
    /// The causes, with the largest saving first. A clean kernel has none.
    pub findings: Vec<Finding>,
    /// Causes that save more together than the sum of what each saves.
    pub joint_savings: Vec<JointSaving>,
    /// What its stack holds.
    pub local_memory: Option<LocalMemory>,
    /// Where its registers are live. This needs nvdisasm.
    pub profile: Option<Profile>,
    /// What each register cap would give, if that was asked for. The first row is the kernel as it is.
    pub caps: Vec<Cap>,
    /// Its machine code and that of the functions that it calls, if that was asked for.
    pub sass: Option<String>,
    /// What could not be answered, and why.
    pub notes: Vec<Note>,
    /// Whether there was PTX or a listing to look for causes in.
    pub(crate) was_searched: bool,
}

impl Inspection {
    /// The finding for `cause` that is not [inside](Finding::inside) another.
    pub fn finding(&self, cause: Cause) -> Option<&Finding> {
        (self.findings.iter()).find(|finding| finding.cause == cause && finding.inside.is_none())
    }

    /// The figures of the kernel as it is, to compare with [`Finding::without`].
    pub fn footprint(&self) -> Option<Footprint> {
        Footprint::of(&self.kernel, self.gpu.as_ref())
    }

    /// Whether `finding` was measured, and taking it out gained neither registers nor the local memory that it is about.
    pub fn saves_nothing(&self, finding: &Finding) -> bool {
        let outer = finding.inside.and_then(|cause| self.finding(cause)).unwrap_or(finding);
        self.footprint().zip(outer.without).is_some_and(|(before, after)| {
            let frees_stack =
                matches!(outer.cause, Cause::LocalArray | Cause::DebugBuild) && after.stack_bytes < before.stack_bytes;
            after.registers >= before.registers && after.spill_store_bytes >= before.spill_store_bytes && !frees_stack
        })
    }

    /// How many fewer registers `after` has than the kernel as it is. It can be negative.
    pub fn registers_saved(&self, after: &Footprint) -> Option<i64> {
        Some(i64::from(self.kernel.registers?) - i64::from(after.registers))
    }
}

/// Something in a kernel that costs registers or stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// Code that was not optimised, or that keeps its debug checks.
    DebugBuild,
    /// A Rust panic, a failed `assert`, or an exception.
    PanicPath,
    /// Rust's `core::fmt`.
    Formatting,
    /// The device's `printf`.
    Printf,
    /// Registers that did not fit, and went to local memory.
    Spill,
    /// A declared array or struct that stays in local memory.
    LocalArray,
    /// A call through a pointer.
    IndirectCall,
    /// A function that can call itself.
    Recursion,
    /// The device's `malloc` or `free`.
    DeviceHeap,
    /// Division or remainder of 64-bit integers.
    DivisionI64,
    /// Correctly rounded `f64` division.
    DivisionF64,
    /// Correctly rounded `f32` division.
    DivisionF32,
    /// An `f32` that is widened to `f64`, computed on, and narrowed again.
    Conversion,
    /// Copies of a loop's body, which overlap. It is a finding only where it is measured to matter.
    Unrolling,
    /// The tests that lead to a Rust panic, such as those of an index. It is a finding only where it is measured to matter.
    BoundsCheck,
    /// A `setmaxnreg` that ptxas leaves out.
    IgnoredRegisterMove,
    /// A `setmaxnreg.inc` for which the block may have too few registers.
    RegisterSupply,
    /// `wgmma` instructions that ptxas makes wait for each other.
    SerialisedProducts,
}

impl Cause {
    /// Those that are found by following calls.
    pub(super) const ALL: [Self; 13] = [
        Self::DebugBuild,
        Self::PanicPath,
        Self::Formatting,
        Self::Printf,
        Self::Spill,
        Self::LocalArray,
        Self::IndirectCall,
        Self::Recursion,
        Self::DeviceHeap,
        Self::DivisionI64,
        Self::DivisionF64,
        Self::DivisionF32,
        Self::Conversion,
    ];

    /// Its `kind` in JSON. The three divisions share one.
    pub const fn kind(self) -> &'static str {
        match self {
            Self::DebugBuild => "debug_build",
            Self::PanicPath => "panic_path",
            Self::Formatting => "formatting",
            Self::Printf => "printf",
            Self::Spill => "spill",
            Self::LocalArray => "local_array",
            Self::IndirectCall => "indirect_call",
            Self::Recursion => "recursion",
            Self::DeviceHeap => "device_heap",
            Self::DivisionI64 | Self::DivisionF64 | Self::DivisionF32 => "division",
            Self::Conversion => "conversion",
            Self::Unrolling => "unrolling",
            Self::BoundsCheck => "bounds_check",
            Self::IgnoredRegisterMove => "setmaxnreg_ignored",
            Self::RegisterSupply => "setmaxnreg_supply",
            Self::SerialisedProducts => "wgmma_serialized",
        }
    }
}

/// One cause, everywhere that the kernel has it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// What it is.
    pub cause: Cause,
    /// The cause that brings this one with it, as a panic brings formatting. Removing that one removes both.
    pub inside: Option<Cause>,
    /// Where it is, once for each line. There is at least one.
    pub sites: Vec<Site>,
    /// The size of the arrays, or the bytes that spills store.
    pub bytes: Option<u64>,
    /// What ptxas gave with the cause taken out of every site. `None` if that was not measured.
    pub without: Option<Footprint>,
    /// Why it is there, or what was assumed to find it, where the cause alone does not say.
    pub reason: Option<String>,
}

impl Finding {
    pub(super) fn new(cause: Cause, sites: Vec<Site>) -> Self {
        Self { cause, inside: None, sites, bytes: None, without: None, reason: None }
    }
}

/// The place in the user's code that something is charged to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Site {
    /// The line, if the code has line information.
    pub location: Option<Location>,
    /// The demangled name of the function.
    pub function: Arc<str>,
    /// The line in a header or a library that the code was inlined from.
    pub inlined_from: Option<Location>,
    /// The demangled name of the function that is called there.
    pub callee: Option<Arc<str>>,
}

/// A place in a source file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Location {
    /// The path that the compiler recorded.
    pub file: Arc<str>,
    /// The line, counting from 1.
    pub line: u32,
    /// The column, counting from 1. Machine code has none.
    pub column: Option<u32>,
}

/// The figures of a kernel that a change can move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Footprint {
    /// Registers per thread.
    pub registers: u32,
    /// Stack per thread.
    pub stack_bytes: Option<u64>,
    /// Bytes that spills store.
    pub spill_store_bytes: Option<u64>,
    /// Bytes that spills load.
    pub spill_load_bytes: Option<u64>,
    /// Bytes that spills store in the functions that it calls.
    pub callee_spill_store_bytes: Option<u64>,
    /// Bytes that spills load in those.
    pub callee_spill_load_bytes: Option<u64>,
    /// The most threads per block.
    pub max_block: Option<u32>,
}

impl Footprint {
    pub(crate) fn of(kernel: &Kernel, gpu: Option<&Gpu>) -> Option<Self> {
        Some(Self {
            registers: kernel.registers?,
            stack_bytes: kernel.stack_bytes,
            spill_store_bytes: kernel.spill_store_bytes,
            spill_load_bytes: kernel.spill_load_bytes,
            callee_spill_store_bytes: kernel.callee_spill_store_bytes,
            callee_spill_load_bytes: kernel.callee_spill_load_bytes,
            max_block: gpu.and_then(|gpu| crate::max_block(kernel, gpu)),
        })
    }
}

/// What ptxas gave with several causes taken out at once.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct JointSaving {
    /// The causes.
    pub causes: Vec<Cause>,
    /// The kernel without them.
    pub without: Footprint,
}

/// A thread's stack, by use. The parts add up to the kernel's `stack_bytes`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LocalMemory {
    /// Arrays and structs that the source declares.
    pub array_bytes: u64,
    /// Arguments of calls such as `printf`, the frames of called functions, and padding.
    pub call_buffer_bytes: u64,
    /// Slots for registers that did not fit.
    pub spill_bytes: u64,
}

/// Where registers are live.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Profile {
    /// The count at each instruction: the kernel's own, then those of the functions that it calls.
    pub live_registers: Vec<u8>,
    /// The highest count on each line, by file and line. Code without lines is listed by function.
    pub lines: Vec<LiveRegisters>,
    /// The highest count of all, at its first instruction. If that is a division, at the line that holds the most.
    pub peak: LiveRegisters,
    /// The lines that last wrote the registers that are live at the peak, with the most first.
    pub holders: Vec<LiveRegisters>,
    /// Each `setmaxnreg` of the machine code, from the lowest count.
    pub roles: Vec<Role>,
}

/// The code that runs after one `setmaxnreg`, such as a producer's or a consumer's.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Role {
    /// The registers that each of its threads has.
    pub registers: u32,
    /// The most that are live in it.
    pub live_registers: u32,
    /// Where the count is set.
    pub site: Site,
}

/// A number of registers at a place.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LiveRegisters {
    /// How many.
    pub registers: u32,
    /// Where.
    pub site: Site,
}

/// What ptxas gave under one register cap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cap {
    /// The cap, or `None` for the kernel as it is.
    pub max_registers: Option<u32>,
    /// The result.
    pub footprint: Footprint,
    /// The block that `occupancy` is for: the one that was named or is required, else the best.
    pub block: u32,
    /// How full an SM is.
    pub occupancy: Occupancy,
}

/// A limit on what an inspection could answer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Note {
    /// Without ptxas's answer there are no resources, savings or caps.
    NotAssembled(ToolError),
    /// Without nvdisasm's listing there is no peak, and for a cubin there are few findings.
    NotDisassembled(ToolError),
    /// nvdisasm listed the code but gave no life ranges, so there is no peak.
    NoLifeRanges(ToolError),
    /// ptxas failed on a changed copy of the module, so a saving or a cap is absent.
    NotMeasured(ToolError),
    /// Savings and caps need PTX, and the input has none that gives this machine code.
    NoPtx,
    /// Some caps are left out, because a `setmaxnreg.inc` may wait for ever under them.
    CapsHang,
    /// Some caps are left out, because one instruction needs more registers than they allow.
    CapsTooLow,
    /// The GPU that was named cannot run any code in the input, so this is for another.
    OtherGpu,
    /// The code was compiled separately and is not yet linked, so its figures leave out what it calls.
    Unlinked,
    /// The code has no line information.
    NoLines,
    /// The line information does not say where library code was inlined.
    NoInlining,
    /// The line that holds the most registers comes just before a loop, so they may be those of code from that loop.
    BeforeLoop(Location),
}
