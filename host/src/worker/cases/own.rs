//! The arrays of a ladder of one's own. The suite judges what they hold afterwards.

use anyhow::Result;
use cust::error::CudaResult;
use cust::memory::{AsyncCopyDestination, CopyDestination};
use cust::stream::Stream;
use launchfit_suite::ladder::{Argument, Role, Step};

use super::{Arguments, Mismatch, Workload};
use crate::buffer::Buffer;

pub struct Arrays(Vec<Held>);

struct Held {
    role: Role,
    values: Buffer<u8>,
    /// What every launch starts from, if the kernel writes it.
    initial: Option<Buffer<u8>>,
}

impl Arrays {
    pub fn new(step: &Step, seed: u64) -> Result<Self> {
        let mut held = Vec::new();
        for (place, array) in step.arguments.iter().filter_map(Argument::array).enumerate() {
            let values = Buffer::new(array.bytes(), false)?;
            let initial = (array.role != Role::Input).then(|| Buffer::new(array.bytes(), false)).transpose()?;
            initial.as_ref().unwrap_or(&values).slice().copy_from(&array.initial(seed, place)?)?;
            held.push(Held { role: array.role, values, initial });
        }
        Ok(Self(held))
    }

    /// Each array that the kernel writes, with its initial values.
    fn written(&self) -> impl Iterator<Item = (&Buffer<u8>, &Buffer<u8>)> {
        self.0.iter().filter_map(|held| Some((&held.values, held.initial.as_ref()?)))
    }
}

impl Workload for Arrays {
    fn arguments(&self, step: &Step) -> Arguments {
        let mut pointers = self.0.iter().map(|held| held.values.pointer());
        let mut pointer = || pointers.next().expect("every step has the same arrays");
        let values = step.arguments.iter().flat_map(|argument| match *argument {
            Argument::Scalar(element, bits) => match element.bytes {
                1 => arguments![bits as u8],
                2 => arguments![bits as u16],
                4 => arguments![bits as u32],
                _ => arguments![bits],
            },
            Argument::Pointer(_) => arguments![pointer()],
            Argument::Slice(ref array) => arguments![pointer(), array.len],
        });
        values.collect()
    }

    fn reset(&self) -> Result<()> {
        Ok(self.written().try_for_each(|(values, initial)| values.slice().copy_from(&initial.slice()))?)
    }

    fn check(&self, _printed: &str) -> Result<Mismatch> {
        for (held, place) in self.0.iter().zip(1..) {
            if !held.values.is_guarded()? {
                return Ok(Some(format!("something was written past the end of array {place}")));
            }
        }
        Ok(None)
    }

    fn rearm(&self, stream: &Stream) -> CudaResult<()> {
        // SAFETY: the buffers outlive the timing, which waits for the stream.
        self.written()
            .try_for_each(|(values, initial)| unsafe { values.slice().async_copy_from(&initial.slice(), stream) })
    }

    fn moved_bytes(&self) -> Option<u64> {
        let passes = |held: &Held| if held.role == Role::Inout { 2 } else { 1 };
        Some(self.0.iter().map(|held| passes(held) * held.values.len() as u64).sum())
    }

    fn outputs(&self) -> Result<Vec<Vec<u8>>> {
        self.written().map(|(values, _)| Ok(values.slice().as_host_vec()?)).collect()
    }
}
