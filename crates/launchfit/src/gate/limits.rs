//! The most that any kernel may need, whatever a baseline says.

use std::str::FromStr;

use serde::Serialize;

use super::tolerance::measures;
use crate::load::{Build, Error, Id, Measure};
use crate::{Kernel, parse_size};

/// Absolute limits on resources. By default there are none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ceilings(Vec<(Measure, u64)>);

/// A resource of one kernel that is above its limit.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Excess {
    /// The kernel.
    #[serde(flatten)]
    pub id: Id,
    /// The resource.
    pub resource: Measure,
    /// How much the kernel needs.
    pub amount: u64,
    /// The most that passes.
    pub limit: u64,
}

impl Ceilings {
    /// What is above them, the largest first. It is an error if `build` does not give a resource that they name.
    pub fn excesses(&self, build: &Build) -> Result<Vec<Excess>, Error> {
        let mut excesses = Vec::new();
        for (entry, &(resource, limit)) in
            build.entries.iter().flat_map(|entry| self.0.iter().map(move |one| (entry, one)))
        {
            let amount = amount(resource, &entry.kernel, limit)?;
            excesses.extend((amount > limit).then(|| Excess { id: entry.id(), resource, amount, limit }));
        }
        excesses.sort_by(|a, b| (a.resource, b.amount, &a.id).cmp(&(b.resource, a.amount, &b.id)));
        Ok(excesses)
    }
}

/// What `kernel` needs with the functions that it calls, or as much of that as is known, if that is above `limit`.
fn amount(resource: Measure, kernel: &Kernel, limit: u64) -> Result<u64, Error> {
    let unread = || super::check::unread(resource, kernel);
    let unknown = |what, hint: &str| Error::Unknown { kernel: kernel.name.clone(), what, notes: vec![hint.to_owned()] };
    if kernel.registers_are_lower_bound && resource.of(kernel) <= Some(limit) {
        return Err(unknown("final need", "the device linker has yet to add what it calls: give the linked file"));
    }
    let in_callees = match resource {
        Measure::SpillStoreBytes => kernel.callee_spill_store_bytes,
        Measure::SpillLoadBytes => kernel.callee_spill_load_bytes,
        Measure::StackBytes if kernel.stack_is_lower_bound && kernel.stack_bytes <= Some(limit) => {
            return Err(unknown("whole stack", "indirect calls or recursion hide some of it; --exclude leaves it out"));
        }
        _ => return resource.of(kernel).ok_or_else(unread),
    };
    match (resource.of(kernel), in_callees) {
        (Some(own), Some(more)) => Ok(own.saturating_add(more)),
        (Some(own), None) if own > limit => Ok(own),
        (Some(_), None) => Err(unknown(
            "size of the spills",
            "a function that it calls may spill, and only the PTX says which it calls: give that",
        )),
        // Spills go to the stack, so a kernel without one has none.
        (None, _) if kernel.stack_bytes == Some(0) && !kernel.stack_is_lower_bound => Ok(0),
        (None, _) => Err(unread()),
    }
}

/// The text is not a list of limits.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected amounts of registers, stack, spills and shared, such as `registers=64,spills=0`")]
#[non_exhaustive]
pub struct ParseCeilingsError;

impl FromStr for Ceilings {
    type Err = ParseCeilingsError;

    /// Reads `registers=64,spills=0,shared=48KiB`.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut limits = Vec::new();
        for part in text.split(',') {
            let (name, amount) = part.split_once('=').ok_or(ParseCeilingsError)?;
            let amount = parse_size(amount).map_err(|_| ParseCeilingsError)?;
            limits.extend(measures(name).ok_or(ParseCeilingsError)?.iter().map(|&measure| (measure, amount)));
        }
        Ok(Self(limits))
    }
}
