//! Bytes on the device, with a guard after them that shows a write past their end.

use anyhow::{Context, Result};

use super::CUstream;

const POISON: u8 = 0xFF;
const GUARD_BYTES: usize = 64;

pub struct Memory {
    pub address: u64,
    pub len: usize,
}

impl Memory {
    /// `len` bytes of any value.
    pub fn new(len: u64) -> Result<Self> {
        let (mut address, len) = (0, len as usize);
        // SAFETY: the call writes only what it is given.
        let allocated = unsafe { call!(cuMemAlloc_v2(&mut address, len + GUARD_BYTES)) };
        allocated.with_context(|| format!("allocating {len} bytes on the GPU"))?;
        let memory = Self { address, len };
        // SAFETY: the guard is within the allocation.
        unsafe { call!(cuMemsetD8_v2(address + len as u64, POISON, GUARD_BYTES)) }.map(|()| memory)
    }

    /// Fills it with `bytes`, again and again if they are fewer.
    pub fn fill(&self, bytes: &[u8]) -> Result<()> {
        (0..self.len).step_by(bytes.len().max(1)).try_for_each(|at| {
            let (to, len) = (self.address + at as u64, bytes.len().min(self.len - at));
            // SAFETY: both have this many.
            unsafe { call!(cuMemcpyHtoD_v2(to, bytes.as_ptr().cast(), len)) }
        })
    }

    /// Queues a copy of `other`. Freeing either waits for it.
    pub fn copy_from(&self, other: &Self, stream: CUstream) -> Result<()> {
        // SAFETY: both have this many.
        unsafe { call!(cuMemcpyDtoDAsync_v2(self.address, other.address, self.len.min(other.len), stream)) }
    }

    pub fn read(&self) -> Result<Vec<u8>> {
        self.part(0, self.len)
    }

    /// Whether nothing has been written just past its end.
    pub fn is_guarded(&self) -> Result<bool> {
        Ok(self.part(self.len, GUARD_BYTES)? == [POISON; GUARD_BYTES])
    }

    fn part(&self, start: usize, len: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0_u8; len];
        // SAFETY: both callers stay within the allocation.
        unsafe { call!(cuMemcpyDtoH_v2(bytes.as_mut_ptr().cast(), self.address + start as u64, len)) }.map(|()| bytes)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: nothing else owns it.
        _ = unsafe { call!(cuMemFree_v2(self.address)) };
    }
}
