//! ptxas reports the spills of a function that is not inlined apart from its kernel's. This gives them to the kernel.

use std::collections::{HashMap, HashSet};

use crate::Kernel;
use crate::ptx::Module;

/// A device function, as ptxas describes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Callee {
    pub symbol: String,
    /// The symbol of the kernel that it follows. Optimised code has a copy of each callee after each kernel.
    pub after: Option<String>,
    /// Whether it keeps its spills in that kernel's frame, and so can be no other's.
    pub is_private: bool,
    /// The bytes that it stores and loads.
    pub spills: [u64; 2],
}

/// Adds `spills` to what the callees of `kernel` are known to spill.
pub(super) fn add(kernel: &mut Kernel, [stores, loads]: [u64; 2]) {
    kernel.callee_spill_store_bytes = kernel.callee_spill_store_bytes.map(|bytes| bytes.saturating_add(stores));
    kernel.callee_spill_load_bytes = kernel.callee_spill_load_bytes.map(|bytes| bytes.saturating_add(loads));
}

/// A log does not say who calls a function that has a frame of its own. If such a one spills, any kernel may.
pub(super) fn doubt(callees: &[Callee], kernels: &mut [Kernel]) {
    if callees.iter().any(|callee| !callee.is_private && callee.spills != [0; 2]) {
        for kernel in kernels {
            (kernel.callee_spill_store_bytes, kernel.callee_spill_load_bytes) = (None, None);
        }
    }
}

/// Settles what the log of `module` left in doubt, by the calls in its text.
pub(crate) fn settle(module: &Module<'_>, callees: &[Callee], kernels: &mut [Kernel]) {
    let in_doubt =
        |kernel: &&mut Kernel| kernel.spill_store_bytes.is_some() && kernel.all_spill_store_bytes().is_none();
    for kernel in kernels.iter_mut().filter(in_doubt) {
        let reached: HashSet<_> = module.reached_from(&kernel.symbol).iter().map(|function| function.symbol).collect();
        let mut copies = HashMap::new();
        for callee in callees {
            let is_own = callee.after.as_ref() == Some(&kernel.symbol);
            // Debug code has one copy for all kernels, and an indirect call may lead to any.
            let may_be_pointed_at = kernel.stack_is_lower_bound && (is_own || module.is_debug());
            if is_own && callee.is_private || may_be_pointed_at || reached.contains(&*callee.symbol) {
                let spills = copies.entry(&callee.symbol).or_insert(callee.spills);
                *spills = if is_own { callee.spills } else { *spills };
            }
        }
        (kernel.callee_spill_store_bytes, kernel.callee_spill_load_bytes) = (Some(0), Some(0));
        copies.into_values().for_each(|spills| add(kernel, spills));
    }
}
