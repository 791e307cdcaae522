//! One build of a search, and how far it is from the goal.

use std::ptr;
use std::sync::Arc;

use super::lever::Lever;
use super::subject::Built;
use crate::Verdict;

/// A register too many weighs as much as this many bytes of spill stores and loads.
const BYTES_PER_REGISTER: u64 = 16;
/// ptxas spills the values that are used least, but an array on the stack is in memory for every use.
const ARRAY_WEIGHT: u64 = 4;

pub(super) type Set<'a> = Vec<&'a Lever>;

/// Some levers, and what the compiler made of them.
#[derive(Clone)]
pub(super) struct Trial<'a> {
    pub levers: Set<'a>,
    pub built: Arc<Built>,
    pub verdict: Verdict,
    /// How far it is from fitting with no more in local memory than the optimised kernel declares. 0 is the goal.
    pub distance: u64,
}

impl<'a> Trial<'a> {
    pub fn fits(&self) -> bool {
        self.verdict.launches()
    }

    pub fn spills(&self) -> bool {
        self.verdict.kernel.all_spill_store_bytes() != Some(0)
    }

    pub fn is_clean(&self) -> bool {
        self.fits() && self.distance == 0
    }

    pub fn array_bytes(&self) -> u64 {
        self.built.array_bytes(&self.verdict.kernel)
    }

    pub fn has(&self, lever: &Lever) -> bool {
        self.levers.iter().any(|own| ptr::eq(*own, lever))
    }

    pub fn with(&self, more: impl IntoIterator<Item = &'a Lever>) -> Set<'a> {
        self.levers.iter().copied().chain(more.into_iter().filter(|lever| !self.has(lever))).collect()
    }

    pub fn without(&self, gone: &[&Lever]) -> Set<'a> {
        self.levers.iter().copied().filter(|own| !gone.iter().any(|lever| ptr::eq(*own, *lever))).collect()
    }

    pub fn unlimited(&self) -> Set<'a> {
        self.levers.iter().copied().filter(|lever| !lever.kind.is_limit()).collect()
    }
}

pub(super) fn distance(verdict: &Verdict, own_stack_bytes: u64) -> u64 {
    let kernel = &verdict.kernel;
    let excess = kernel.registers.unwrap_or(0).saturating_sub(verdict.max_registers.unwrap_or(0));
    let stores = kernel.all_spill_store_bytes().unwrap_or(0);
    let loads = kernel.spill_load_bytes.unwrap_or(0) + kernel.callee_spill_load_bytes.unwrap_or(0);
    let stack = kernel.stack_bytes.unwrap_or(0).saturating_sub(own_stack_bytes);
    let arrays = stack.saturating_sub(stores);
    u64::from(excess) * BYTES_PER_REGISTER + stores + loads + stack + arrays * ARRAY_WEIGHT
}

/// A smaller option is worth a twentieth more in local memory, but not the first spill.
pub(super) fn is_as_good(trial: &Trial<'_>, goal: &Trial<'_>) -> bool {
    trial.fits() && trial.distance <= goal.distance + goal.distance / 20 && (goal.spills() || !trial.spills())
}
