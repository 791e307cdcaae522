//! The device memory that stacks and the heap take.

use serde::Serialize;

use super::occupancy::Demand;
use super::{Launch, Outcome};
use crate::{Gpu, Kernel};

/// The stack per thread that a new context reserves.
pub const DEFAULT_STACK_BYTES: u64 = 1024;
/// The heap limit of a new context.
pub(crate) const DEFAULT_HEAP_BYTES: u64 = 8 << 20;
/// A thread's 512 KiB of local memory, less what the driver keeps.
pub(crate) const MAX_STACK_BYTES: u64 = (512 << 10) - 576;

/// The device memory that a stack of `stack_bytes` per thread reserves, whatever the grid: one stack for every thread
/// that the GPU can hold. `None` if its SM count is unknown.
pub fn stack_reservation(gpu: &Gpu, stack_bytes: u64) -> Option<u64> {
    let threads = u64::from(gpu.sms()?) * u64::from(gpu.limits().threads_per_sm);
    Some(stack_bytes.saturating_mul(threads))
}

/// The memory that a launch has to find beyond what its context already holds.
pub(crate) struct Memory {
    /// The stack per thread that is already reserved.
    pub held_stack_bytes: u64,
    pub stack_growth_bytes: Option<u64>,
    pub heap_bytes: Option<u64>,
    /// Free memory, or failing that all that a GPU of this name can have.
    pub available_bytes: Option<u64>,
}

impl Memory {
    pub fn new(kernel: &Kernel, gpu: &Gpu, launch: &Launch) -> Self {
        let held_stack_bytes = launch.stack_limit_bytes.unwrap_or(DEFAULT_STACK_BYTES);
        let growth = kernel.stack_bytes.map(|stack| stack.saturating_sub(held_stack_bytes));
        Self {
            held_stack_bytes,
            stack_growth_bytes: match growth {
                Some(0) | None => growth,
                Some(bytes) => stack_reservation(gpu, bytes),
            },
            heap_bytes: match kernel.uses_heap {
                Some(false) => Some(0),
                _ => launch.heap_limit_bytes,
            },
            available_bytes: launch.free_memory_bytes.or(gpu.memory_range_bytes().map(|(_, most)| most)),
        }
    }
}

/// The context limits that a kernel needs, and the device memory that they take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Budget {
    /// The value for `CU_LIMIT_STACK_SIZE`.
    pub stack_limit_bytes: u64,
    /// The device memory that this limit reserves.
    pub stack_reservation_bytes: u64,
    /// The part of that which a new context does not hold already.
    pub stack_growth_bytes: u64,
    /// The threads that can hold heap memory at one time.
    pub heap_threads: u64,
    /// The value for `CU_LIMIT_MALLOC_HEAP_SIZE`, all of which is taken; `None` for a kernel that does not allocate.
    pub heap_limit_bytes: Option<u64>,
    /// The free memory that the first launch in a new context needs.
    pub total_bytes: u64,
    /// Free memory, or failing that all of the GPU's.
    pub available_bytes: Option<u64>,
    /// Whether it fits. That is unknown if it depends on which of the products of one name the GPU is.
    #[serde(skip)]
    pub outcome: Outcome,
}

impl Budget {
    /// Whether the limits can be set and the memory is there, as far as is known.
    pub fn fits(&self) -> bool {
        self.outcome != Outcome::Refused
    }

    pub(crate) fn stack_is_possible(&self) -> bool {
        self.stack_limit_bytes <= MAX_STACK_BYTES
    }
}

/// What a kernel's threads take from the device heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HeapUse {
    /// Nothing.
    None,
    /// Each thread holds at most this many bytes, and frees them before it ends.
    Freed(u64),
    /// Each thread leaves this many bytes allocated.
    Kept(u64),
}

/// Something that a budget depends on is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BudgetError {
    /// The GPU is only an architecture.
    #[error("a budget depends on the number of SMs: name one product with --gpu, such as h100 or a100-80gb")]
    UnknownSms,
    /// Memory outlives its threads, and their number is unknown.
    #[error("memory that threads keep depends on their number: give the block and the grid")]
    UnknownThreads,
}

/// The limits to set for a kernel's stack and heap, and the memory that they take.
///
/// The heap limit has room for the allocator: each thread's share is rounded up to 16 bytes, given 64 more, and doubled.
pub fn budget(kernel: &Kernel, gpu: &Gpu, launch: &Launch, heap: HeapUse) -> Result<Budget, BudgetError> {
    let reservation = |bytes| stack_reservation(gpu, bytes).ok_or(BudgetError::UnknownSms);
    let stack_limit_bytes = round_up(kernel.stack_bytes.unwrap_or(0), 16).max(DEFAULT_STACK_BYTES);
    let stack_growth_bytes = reservation(stack_limit_bytes - DEFAULT_STACK_BYTES)?;

    let launched = launch.threads().zip(launch.grid).map(|(threads, grid)| threads.saturating_mul(grid.count()));
    let per_sm = launch
        .threads()
        .map(|threads| threads * u64::from(Demand::new(kernel, gpu, launch).occupancy(threads).blocks_per_sm));
    let per_sm = per_sm.filter(|&threads| threads > 0).unwrap_or(gpu.limits().threads_per_sm.into());
    let resident = per_sm * u64::from(gpu.sms().ok_or(BudgetError::UnknownSms)?);
    let (heap_threads, each_bytes) = match heap {
        HeapUse::None | HeapUse::Freed(0) | HeapUse::Kept(0) => (0, 0),
        HeapUse::Freed(bytes) => (launched.map_or(resident, |all| all.min(resident)), bytes),
        HeapUse::Kept(bytes) => (launched.ok_or(BudgetError::UnknownThreads)?, bytes),
    };
    let heap_limit_bytes = (each_bytes > 0).then(|| {
        let charged = round_up(each_bytes, 16).saturating_add(64).saturating_mul(2);
        round_up(charged.saturating_mul(heap_threads), 1 << 20).max(DEFAULT_HEAP_BYTES)
    });
    let total_bytes = stack_growth_bytes.saturating_add(heap_limit_bytes.unwrap_or(0));
    let range = launch.free_memory_bytes.map(|free| (free, free)).or(gpu.memory_range_bytes());
    let (least, most) = range.unwrap_or((0, u64::MAX));
    Ok(Budget {
        outcome: match total_bytes {
            _ if stack_limit_bytes > MAX_STACK_BYTES || total_bytes > most => Outcome::Refused,
            _ if total_bytes > least => Outcome::Unknown,
            _ => Outcome::Fits,
        },
        stack_limit_bytes,
        stack_reservation_bytes: reservation(stack_limit_bytes)?,
        stack_growth_bytes,
        heap_threads,
        heap_limit_bytes,
        total_bytes,
        available_bytes: (least == most || total_bytes > most).then_some(most),
    })
}

fn round_up(bytes: u64, unit: u64) -> u64 {
    bytes.checked_next_multiple_of(unit).unwrap_or(u64::MAX)
}
