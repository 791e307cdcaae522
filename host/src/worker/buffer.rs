//! An array on the device, with a guard after it that shows a write past its end.

use anyhow::{Context, Result};
use bytemuck::Pod;
use cust::memory::{CopyDestination, DeviceBuffer, DeviceCopy, DeviceSlice, LockedBuffer};
use rayon::prelude::*;

/// The byte that fills whatever no kernel should have written yet. Any float made of it is a NaN.
const POISON: u8 = 0xFF;
const GUARD_LEN: usize = 64;
/// Data crosses the bus in chunks of about this many elements, so that the host never holds a whole array.
const CHUNK_LEN: usize = 1 << 23;

pub trait Element: Pod + DeviceCopy + Send + Sync {}

impl<T: Pod + DeviceCopy + Send + Sync> Element for T {}

pub struct Buffer<T: Element> {
    memory: DeviceBuffer<T>,
    start: usize,
    len: usize,
}

impl<T: Element> Buffer<T> {
    /// `len` poisoned elements. A misaligned buffer starts one element into its allocation.
    pub fn new(len: u64, misaligned: bool) -> Result<Self> {
        let (start, len) = (usize::from(misaligned), len as usize);
        // SAFETY: it is filled before anything reads it.
        let memory = unsafe { DeviceBuffer::uninitialized(start + len + GUARD_LEN) };
        let memory = memory.with_context(|| format!("allocating {} bytes on the GPU", len * size_of::<T>()))?;
        let buffer = Self { memory, start, len };
        buffer.poison()?;
        Ok(buffer)
    }

    pub fn pointer(&self) -> u64 {
        self.memory.as_device_ptr().wrapping_add(self.start).as_raw()
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// A part of the allocation.
    fn part(&self, first: usize, len: usize) -> DeviceSlice<T> {
        assert!(first + len <= self.memory.len());
        // SAFETY: this is within the allocation.
        unsafe { DeviceSlice::from_raw_parts(self.memory.as_device_ptr().wrapping_add(first), len) }
    }

    /// Sets element `i` to `value(i)`.
    pub fn fill(&self, value: impl Fn(u64) -> T + Send + Sync) -> Result<()> {
        let mut staging = staging(self.len.min(CHUNK_LEN))?;
        for first in (0..self.len).step_by(CHUNK_LEN) {
            let chunk = &mut staging[..CHUNK_LEN.min(self.len - first)];
            chunk
                .par_iter_mut()
                .enumerate()
                .with_min_len(4096)
                .for_each(|(i, element)| *element = value((first + i) as u64));
            self.part(self.start + first, chunk.len()).copy_from(chunk)?;
        }
        Ok(())
    }

    pub fn poison(&self) -> Result<()> {
        let bytes = self.memory.len() * size_of::<T>();
        // SAFETY: this is the allocation.
        Ok(unsafe { DeviceSlice::<u8>::from_raw_parts(self.memory.as_device_ptr().cast(), bytes) }.set_8(POISON)?)
    }

    /// Whether nothing has been written just outside the elements.
    pub fn is_guarded(&self) -> Result<bool> {
        let mut outside = vec![T::zeroed(); self.start + GUARD_LEN];
        let (before, after) = outside.split_at_mut(self.start);
        self.part(0, self.start).copy_to(before)?;
        self.part(self.start + self.len, GUARD_LEN).copy_to(after)?;
        Ok(is_poison(&outside))
    }

    /// The first fault: a write outside the elements, or what `judge` finds. That is given each run of `run_len`
    /// elements, with the run's number.
    pub fn check(
        &self,
        run_len: usize,
        judge: impl Fn(usize, &[T]) -> Option<String> + Sync,
    ) -> Result<Option<String>> {
        if !self.is_guarded()? {
            return Ok(Some(format!("something was written outside an array of {}", self.len)));
        }
        let chunk_len = CHUNK_LEN.next_multiple_of(run_len);
        let mut staging = staging(self.len.clamp(1, chunk_len))?;
        for first in (0..self.len).step_by(chunk_len) {
            let chunk = &mut staging[..chunk_len.min(self.len - first)];
            self.part(self.start + first, chunk.len()).copy_to(chunk)?;
            let runs = chunk.par_chunks(run_len).enumerate();
            if let Some(fault) = runs.find_map_first(|(run, elements)| judge(first / run_len + run, elements)) {
                return Ok(Some(fault));
            }
        }
        Ok(None)
    }

    /// The first element for which `agrees(actual, expected(index))` is false.
    pub fn compare<E: std::fmt::Debug>(
        &self,
        expected: impl Fn(u64) -> E + Sync,
        agrees: impl Fn(T, &E) -> bool + Sync,
    ) -> Result<Option<String>>
    where
        T: std::fmt::Debug,
    {
        const RUN_LEN: usize = 1024;
        self.check(RUN_LEN, |run, elements| {
            (run * RUN_LEN..).zip(elements).find_map(|(i, &actual)| {
                let expected = expected(i as u64);
                (!agrees(actual, &expected)).then(|| format!("element {i} is {actual:?}, not {expected:?}"))
            })
        })
    }
}

/// Page-locked host memory, which copies several times faster.
fn staging<T: Element>(len: usize) -> Result<LockedBuffer<T>> {
    Ok(LockedBuffer::new(&T::zeroed(), len)?)
}

/// Whether nothing has written these.
pub fn is_poison<T: Pod>(elements: &[T]) -> bool {
    bytemuck::cast_slice::<T, u8>(elements).iter().fold(POISON, |all, byte| all & byte) == POISON
}
