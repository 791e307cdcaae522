//! The arrays of a ladder of one's own. The ladder's judge compares what they hold afterwards.

use std::ptr;

use anyhow::Result;

use super::memory::Memory;
use super::{Arguments, CUstream, Loaded, Mismatch, Workload};
use crate::ladder::{Argument, Role, Step};

pub struct Arrays(Vec<Held>);

struct Held {
    role: Role,
    values: Memory,
    /// What every launch starts from, if the kernel writes it.
    initial: Option<Memory>,
}

impl Arrays {
    pub fn new(step: &Step, seed: u64) -> Result<Self> {
        let mut held = Vec::new();
        for (place, array) in step.arguments.iter().filter_map(Argument::array).enumerate() {
            let values = Memory::new(array.bytes())?;
            let initial = (array.role != Role::Input).then(|| Memory::new(array.bytes())).transpose()?;
            initial.as_ref().unwrap_or(&values).fill(&array.initial(seed, place)?)?;
            held.push(Held { role: array.role, values, initial });
        }
        Ok(Self(held))
    }

    /// Each array that the kernel writes, with its initial values.
    fn written(&self) -> impl Iterator<Item = (&Memory, &Memory)> {
        self.0.iter().filter_map(|held| Some((&held.values, held.initial.as_ref()?)))
    }
}

impl Workload for Arrays {
    fn arguments(&self, loaded: Loaded<'_>) -> Arguments {
        let low = |bits: u64, bytes: usize| bits.to_le_bytes()[..bytes].to_vec();
        let mut pointers = self.0.iter().map(|held| low(held.values.address, 8));
        let mut pointer = || pointers.next().expect("every step has the same arrays");
        let values = loaded.step.arguments.iter().flat_map(|argument| match *argument {
            Argument::Scalar(element, bits) => vec![low(bits, element.bytes)],
            Argument::Pointer(_) => vec![pointer()],
            Argument::Slice(ref array) => vec![pointer(), low(array.len, 8)],
        });
        values.collect()
    }

    fn reset(&self, loaded: Loaded<'_>) -> Result<()> {
        self.rearm(loaded, ptr::null_mut())
    }

    fn check(&self, _printed: &str) -> Result<Mismatch> {
        for (held, place) in self.0.iter().zip(1..) {
            if !held.values.is_guarded()? {
                return Ok(Some(format!("something was written past the end of array {place}")));
            }
        }
        Ok(None)
    }

    fn rearm(&self, _loaded: Loaded<'_>, stream: CUstream) -> Result<()> {
        self.written().try_for_each(|(values, initial)| values.copy_from(initial, stream))
    }

    fn moved_bytes(&self) -> Option<u64> {
        let passes = |held: &Held| if held.role == Role::Inout { 2 } else { 1 };
        Some(self.0.iter().map(|held| passes(held) * held.values.len as u64).sum())
    }

    fn outputs(&self, _loaded: Loaded<'_>) -> Result<Vec<Vec<u8>>> {
        self.written().map(|(values, _)| values.read()).collect()
    }
}
