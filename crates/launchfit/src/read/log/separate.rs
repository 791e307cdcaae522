//! Whether a log is of code that is compiled for the device linker, which adds to a kernel what its callees need.
//!
//! ptxas does not say so. But only then does it describe a function that no kernel of the module calls, make numbered
//! copies of functions, or leave the whole stack unsaid.

use std::collections::HashMap;

use super::compiler::Event;
use crate::Kernel;

/// The fewest registers of a kernel that calls anything, from sm_70 on.
const CALLER_REGISTERS: u32 = 24;

/// Whether `word` is one of nvcc's for separate compilation.
pub(super) fn is_flag(word: &str) -> bool {
    ["-dc", "--device-c", "-rdc=true", "--relocatable-device-code=true"].contains(&word)
}

/// Whether the figures of a separately compiled `kernel` can still grow.
pub(super) fn may_call(kernel: &Kernel) -> bool {
    let has_floor = kernel.arch.is_some_and(|arch| arch.major() >= 7);
    kernel.registers.is_some_and(|registers| !has_floor || registers >= CALLER_REGISTERS)
}

/// What ptxas has said of one module so far.
#[derive(Default)]
struct Module {
    /// The kernel that it is on, and whether that has a frame.
    open: Option<(String, bool)>,
    has_kernel: bool,
    /// Whether a device function came before any kernel, as it also does in a debug build.
    opens_with_function: bool,
    /// Whether this ptxas is known to give a kernel's whole stack where it can: it counts barriers too.
    can_total: bool,
    has_total: bool,
    lacks_total: bool,
}

impl Module {
    fn is_separate(&self) -> bool {
        let is_open = self.can_total && !self.has_total && (self.lacks_total || self.opens_with_function);
        is_open || self.opens_with_function && !self.has_kernel
    }
}

#[derive(Default)]
pub(super) struct Signs {
    /// Whether the log has nvcc's command line, with such a flag.
    pub is_commanded: bool,
    is_shown: bool,
    /// The module that each parallel job is in, if the log has its start.
    modules: HashMap<Option<u64>, Module>,
}

impl Signs {
    pub fn add(&mut self, event: &Event, job: Option<u64>) {
        if let Event::Module = event {
            self.is_shown |= self.modules.insert(job, Module::default()).is_some_and(|last| last.is_separate());
        }
        let Some(module) = self.modules.get_mut(&job) else { return };
        match event {
            Event::Entry { symbol, .. } => (module.open, module.has_kernel) = (Some((symbol.clone(), false)), true),
            Event::Properties { symbol, frame } => {
                module.opens_with_function |= !module.has_kernel;
                self.is_shown |= symbol.starts_with("_Z") && symbol.ends_with("$1");
                if let Some((_, has_frame)) = module.open.as_mut().filter(|open| open.0 == *symbol) {
                    *has_frame = frame.is_some_and(|frame| frame.stack_bytes > 0);
                }
            }
            Event::Used(usage) if !usage.by_linker => {
                let has_frame = module.open.take().is_some_and(|open| open.1);
                module.has_kernel = true;
                module.can_total |= usage.barriers.is_some();
                module.has_total |= usage.stack_bytes.is_some();
                module.lacks_total |= has_frame && usage.stack_bytes.is_none();
            }
            _ => {}
        }
    }

    pub fn are_seen(&self) -> bool {
        self.is_commanded || self.is_shown || self.modules.values().any(Module::is_separate)
    }
}
