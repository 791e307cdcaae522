//! What an input itself reports as having failed. No GPU and no launch can undo it.

use super::{Change, DriverError, Fix, Launch, Resource, Rule, Verdict, Violation, explain};
use crate::{Arch, Gpu, Kernel, Release};

/// The limits that compilers and frameworks enforce before the driver is asked, and the refusals to load a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stated {
    Parameters,
    StaticShared,
    Stack,
    InstructionRegisters,
    CalleeRegisters,
    /// Any other error of a compiler.
    Compilation,
    TensorMemory,
    Blocks,
    /// The driver has found no code for a GPU of this architecture.
    NoCode(Arch),
    /// The driver has refused PTX of the first version, and reads up to the second.
    NewerPtx(Option<Release>, Option<Release>),
    /// The runtime has refused the driver.
    NewerRuntime,
}

impl Stated {
    #[doc(hidden)]
    pub fn resource(self) -> Resource {
        match self {
            Self::Parameters => Resource::Parameters,
            Self::StaticShared => Resource::SharedMemory,
            Self::Stack => Resource::Stack,
            Self::InstructionRegisters | Self::CalleeRegisters => Resource::Registers,
            Self::Compilation => Resource::Code,
            Self::TensorMemory => Resource::TensorMemory,
            Self::Blocks => Resource::GridDimension,
            Self::NoCode(_) => Resource::Code,
            Self::NewerPtx(..) | Self::NewerRuntime => Resource::Driver,
        }
    }
}

/// A compiler's or a framework's refusal of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure {
    /// The kernel's symbol, or nothing if the input names none.
    pub symbol: String,
    /// The limit that was broken.
    pub violation: Violation,
    /// The compiler's own words.
    pub words: Option<String>,
}

impl Failure {
    #[doc(hidden)]
    pub fn new(symbol: String, stated: Stated, needed: u64, limit: u64) -> Self {
        Self { symbol, violation: Violation::new(Rule::Stated(stated), needed, limit), words: None }
    }

    /// The refusal as a verdict on `kernel`.
    pub fn verdict(&self, kernel: &Kernel, gpu: &Gpu, launch: &Launch) -> Verdict {
        let Violation { needed, limit, rule, .. } = self.violation;
        let mut max_block = None;
        let changes = match rule {
            Rule::Stated(Stated::Parameters) => vec![Change::Parameters(limit)],
            Rule::Stated(Stated::StaticShared) => vec![Change::StaticShared(limit)],
            Rule::Stated(Stated::Stack) => vec![Change::Stack(limit)],
            Rule::Stated(Stated::InstructionRegisters | Stated::CalleeRegisters) => {
                let registers = needed.try_into().unwrap_or(u32::MAX);
                max_block = Some(gpu.limits().max_block(registers)).filter(|&threads| threads > 0);
                let fixes = max_block.map(|threads| [Change::LaunchBound(threads), Change::RegisterCap(registers)]);
                fixes.into_iter().flatten().collect()
            }
            Rule::Stated(Stated::NoCode(arch)) => vec![Change::CompileFor(arch)],
            Rule::Stated(Stated::NewerPtx(Some(version), _)) => vec![Change::DriverFor(version.first_to_read())],
            _ => Vec::new(),
        };
        let error = match rule {
            Rule::Stated(Stated::NoCode(_)) => Some(DriverError::NoBinaryForGpu),
            Rule::Stated(Stated::NewerPtx(..)) => Some(DriverError::UnsupportedPtxVersion),
            Rule::Stated(Stated::NewerRuntime) => Some(DriverError::InsufficientDriver),
            _ => None,
        };
        Verdict {
            kernel: kernel.clone(),
            launch: *launch,
            violations: vec![self.violation],
            error,
            max_block,
            unchecked: Vec::new(),
            fixes: changes.into_iter().map(|change| Fix { changes: vec![change] }).collect(),
            reported: self.words.clone(),
            ..explain(&Kernel::default(), gpu, &Launch::default())
        }
    }
}
