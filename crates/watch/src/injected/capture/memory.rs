//! Reads the program's memory through the driver, on a stream of its own, so that no other stream is waited for.

use std::ffi::CString;
use std::time::{Duration, Instant};
use std::{ptr, thread};

use crate::capture::Allocation;
use crate::injected::driver::Driver;

/// Earlier work can be waiting for the program itself, so the wait for it must end.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const NOT_READY: u32 = 600;
const STREAM_NON_BLOCKING: u32 = 1;
const EVENT_WITHOUT_TIMING: u32 = 2;
const POINTER_MEMORY_TYPE: u32 = 2;
const POINTER_IS_MANAGED: u32 = 8;
const POINTER_RANGE_START: u32 = 11;
const POINTER_RANGE_SIZE: u32 = 12;
const MEMORY_HOST: u64 = 1;

/// The result of one of the driver's functions, or that for "not found".
macro_rules! call {
    ($function:expr, $($argument:expr),*) => {
        // SAFETY: each pointer is to a value of the type and size that the function writes, and each handle is live. An
        // address of the program's is only looked up, or is one that the driver has said that it can read.
        $function.map_or(500, |function| unsafe { function($($argument),*) })
    };
}

pub struct Reader<'a> {
    driver: &'a Driver,
    stream: usize,
}

impl<'a> Reader<'a> {
    /// Waits until all that a kernel in `stream` would wait for has finished.
    pub fn after(driver: &'a Driver, stream: usize) -> Result<Self, String> {
        let failed = |result| format!("earlier work on the GPU has failed with {}", driver.result_name(result));
        let checked = |result| if result == 0 { Ok(()) } else { Err(failed(result)) };
        // An event also waits for the streams that the default stream is tied to.
        let (start, mut event) = (Instant::now(), 0);
        checked(call!(driver.create_event, &mut event, EVENT_WITHOUT_TIMING))?;
        let mut result = call!(driver.record_event, event, stream);
        if result == 0 {
            result = NOT_READY;
        }
        while result == NOT_READY && start.elapsed() < LONGEST_WAIT {
            thread::sleep(Duration::from_micros(200));
            result = call!(driver.query_event, event);
        }
        let _ = call!(driver.destroy_event, event);
        if result == NOT_READY {
            return Err(format!(
                "the work before it on its stream had not finished after {} s",
                LONGEST_WAIT.as_secs()
            ));
        }
        checked(result)?;
        let mut own = 0;
        checked(call!(driver.create_stream, &mut own, STREAM_NON_BLOCKING, 0))?;
        Ok(Self { driver, stream: own })
    }

    pub fn read(&self, address: u64, into: &mut [u8]) -> Result<(), String> {
        let result = match call!(self.driver.copy, into.as_mut_ptr(), address, into.len(), self.stream) {
            0 => call!(self.driver.wait_for_stream, self.stream),
            failure => failure,
        };
        match result {
            0 => Ok(()),
            _ => Err(format!("its memory could not be read: {}", self.driver.result_name(result))),
        }
    }

    /// The address and the size of a variable in the module of `function`.
    pub fn variable(&self, function: usize, name: &str) -> Option<(u64, u64)> {
        let (name, mut module, mut place) = (CString::new(name).ok()?, 0, (0, 0));
        let is_found = call!(self.driver.function_module, &mut module, function) == 0
            && call!(self.driver.variable, &mut place.0, &mut place.1, module, name.as_ptr()) == 0;
        is_found.then_some(place)
    }

    /// The allocations that these ascending addresses are in, or just past.
    pub fn allocations(&self, addresses: &[u64]) -> Vec<Allocation> {
        let mut found: Vec<Allocation> = Vec::new();
        for &address in addresses {
            if found.last().is_some_and(|last| address < last.address + last.bytes) {
                continue;
            }
            let allocation = self.allocation(address).or_else(|| self.allocation(address.checked_sub(1)?));
            found.extend(allocation.filter(|allocation| found.last() != Some(allocation)));
        }
        found
    }

    fn allocation(&self, address: u64) -> Option<Allocation> {
        let mut names = [POINTER_MEMORY_TYPE, POINTER_IS_MANAGED, POINTER_RANGE_START, POINTER_RANGE_SIZE];
        let mut values = [0_u64; 4];
        let mut places = values.each_mut().map(ptr::from_mut);
        // It succeeds for any address, and leaves zeros for one that it does not know.
        let _ = call!(self.driver.pointer_attributes, 4, names.as_mut_ptr(), places.as_mut_ptr(), address);
        let [kind, is_managed, range_start, range_bytes] = values;
        if kind == 0 {
            return None;
        }
        let is_host = kind == MEMORY_HOST && is_managed == 0;
        let (mut start, mut end) =
            self.mapping(address).or_else(|| is_host.then_some((range_start, range_start + range_bytes)))?;
        // One array can lie across many pieces that were mapped side by side, as in PyTorch's expandable segments.
        if self.is_mapped_by_hand(address) {
            let piece = |address| self.is_mapped_by_hand(address).then(|| self.mapping(address)).flatten();
            while let Some(below) = piece(start - 1) {
                start = below.0;
            }
            while let Some(above) = piece(end) {
                end = above.1;
            }
        }
        (start..end).contains(&address).then_some(Allocation { address: start, bytes: end - start, is_host })
    }

    /// The start and the end of the memory that `address` is in.
    fn mapping(&self, address: u64) -> Option<(u64, u64)> {
        let (mut start, mut bytes) = (0, 0);
        let result = call!(self.driver.address_range, &mut start, &mut bytes, address);
        (result == 0 && (start..start + bytes).contains(&address)).then_some((start, start + bytes))
    }

    /// Whether `cuMemMap` has put memory at `address`.
    fn is_mapped_by_hand(&self, address: u64) -> bool {
        let mut handle = 0;
        call!(self.driver.retain_memory, &mut handle, address) == 0 && call!(self.driver.release_memory, handle) == 0
    }
}

impl Drop for Reader<'_> {
    fn drop(&mut self) {
        let _ = call!(self.driver.destroy_stream, self.stream);
    }
}
