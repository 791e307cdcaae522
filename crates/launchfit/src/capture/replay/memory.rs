//! Memory at the addresses that the program had.

use std::ops::Range;
use std::{mem, ptr};

use anyhow::{Context, Result, ensure};
use cudarc::driver::sys;

use crate::capture::layout::Span;
use crate::text::size;

/// The driver takes a wish for an address only if the range is a multiple of this.
const RESERVATION_BYTES: u64 = 32 << 20;

/// How an error starts that a new process, with its libraries elsewhere, is unlikely to meet again.
pub const ADDRESSES_TAKEN: &str = "the addresses that the program had are in use";

fn reservations(spans: &[Span]) -> Vec<Range<u64>> {
    let mut ranges: Vec<Range<u64>> = Vec::new();
    for Span { addresses, .. } in spans {
        let start = addresses.start / RESERVATION_BYTES * RESERVATION_BYTES;
        let end = addresses.end.next_multiple_of(RESERVATION_BYTES);
        match ranges.last_mut().filter(|last| last.end >= start) {
            Some(last) => last.end = end,
            None => ranges.push(start..end),
        }
    }
    ranges
}

/// Maps `spans` in the current context, for as long as the process lasts.
///
/// The addresses cannot be held free until then: the driver shuns all that were taken when it started, even once they are free.
pub(super) fn map(spans: &[Span]) -> Result<()> {
    for range in reservations(spans) {
        let (mut start, bytes) = (0, (range.end - range.start) as usize);
        // SAFETY: it writes one address.
        unsafe { sys::cuMemAddressReserve(&mut start, bytes, 0, range.start, 0) }.result().context(ADDRESSES_TAKEN)?;
        ensure!(start == range.start, "{ADDRESSES_TAKEN}, at {:#x}", range.start);
    }
    let mut device = 0;
    // SAFETY: it writes one number.
    unsafe { sys::cuCtxGetDevice(&mut device) }.result()?;
    let gpu = sys::CUmemLocation { type_: sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE, id: device };
    let host = sys::CUmemLocation { type_: sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_HOST_NUMA, id: 0 };
    for Span { addresses, is_host } in spans {
        // Where the driver cannot map the host's memory so, the results are the same in the GPU's.
        if !is_host || map_in(addresses, host, gpu).is_err() {
            let total = || size(spans.iter().map(|span| span.addresses.end - span.addresses.start).sum());
            map_in(addresses, gpu, gpu)
                .with_context(|| format!("cannot give the capture {} of the GPU's memory", total()))?;
        }
    }
    Ok(())
}

fn map_in(addresses: &Range<u64>, location: sys::CUmemLocation, gpu: sys::CUmemLocation) -> Result<()> {
    let (bytes, mut handle) = ((addresses.end - addresses.start) as usize, 0);
    let access =
        sys::CUmemAccessDesc { location: gpu, flags: sys::CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE };
    // SAFETY: zero is valid for the flags and the kind of handle. The addresses are reserved, and nothing is mapped there.
    unsafe {
        let properties = sys::CUmemAllocationProp {
            type_: sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
            requestedHandleTypes: mem::zeroed(),
            location,
            win32HandleMetaData: ptr::null_mut(),
            allocFlags: mem::zeroed(),
        };
        sys::cuMemCreate(&mut handle, bytes, &properties, 0).result()?;
        sys::cuMemMap(addresses.start, bytes, 0, handle, 0).result()?;
        Ok(sys::cuMemSetAccess(addresses.start, bytes, &access, 1).result()?)
    }
}

/// Memory anywhere on the GPU, for as long as the process lasts.
pub(super) fn allocate(bytes: u64) -> Result<u64> {
    let mut address = 0;
    // SAFETY: it writes one address.
    unsafe { sys::cuMemAlloc_v2(&mut address, bytes.max(1) as usize) }.result().context("the GPU's memory is full")?;
    Ok(address)
}

pub(super) fn upload(address: u64, bytes: &[u8]) -> Result<()> {
    // SAFETY: it reads `bytes`, and the driver checks the address.
    Ok(unsafe { sys::cuMemcpyHtoD_v2(address, bytes.as_ptr().cast(), bytes.len()) }.result()?)
}

pub(super) fn download(address: u64, into: &mut [u8]) -> Result<()> {
    // SAFETY: it writes `into`, and the driver checks the address.
    Ok(unsafe { sys::cuMemcpyDtoH_v2(into.as_mut_ptr().cast(), address, into.len()) }.result()?)
}

pub(super) fn queue_copy(to: u64, from: u64, bytes: u64, stream: sys::CUstream) -> Result<()> {
    // SAFETY: the driver checks both addresses, whose memory is never freed.
    Ok(unsafe { sys::cuMemcpyDtoDAsync_v2(to, from, bytes as usize, stream) }.result()?)
}

pub(super) fn queue_word(address: u64, value: u64, stream: sys::CUstream) -> Result<()> {
    // SAFETY: the driver checks the address, and has taken a copy of pageable memory by the time that it returns.
    Ok(unsafe { sys::cuMemcpyHtoDAsync_v2(address, (&raw const value).cast(), 8, stream) }.result()?)
}

/// Waits for every stream.
pub(super) fn finish() -> Result<()> {
    // SAFETY: it takes no arguments.
    Ok(unsafe { sys::cuCtxSynchronize() }.result()?)
}
