//! The top count in each record of 20-bit keys, and the scratch pool that stands in for the device heap.

use anyhow::{Result, ensure};
use cust::memory::DeviceBuffer;
use launchfit::Launch;
use launchfit::ladder::Step;
use launchfit::ladder::protocol::{Input, Pattern};
use launchfit_kernels::heap_table::{RECORD_LEN, TABLE_LEN};

use super::{Arguments, Loaded, Mismatch, Workload};
use crate::buffer::Buffer;
use crate::data;

const KEYS: u64 = RECORD_LEN as u64;
const TABLE_BYTES: u64 = 4 * TABLE_LEN as u64;

pub struct Keys {
    input: Input,
    records: Buffer<u32>,
    tops: Buffer<u32>,
    pool: Option<DeviceBuffer<u32>>,
}

/// A record draws from 40 keys of its own, so that some repeat.
fn key(input: Input, index: u64) -> u32 {
    let choice = if input.pattern == Pattern::Skewed { 0 } else { data::random(input.seed, index) % 40 };
    data::random(input.seed + 1, index / KEYS * 40 + choice) as u32
}

impl Keys {
    pub fn new(input: Input) -> Result<Self> {
        let records = Buffer::new(input.len * KEYS, input.misaligned)?;
        records.fill(|i| key(input, i))?;
        Ok(Self { input, records, tops: Buffer::new(input.len, input.misaligned)?, pool: None })
    }
}

impl Workload for Keys {
    /// As many tables as fit in three quarters of the free memory, and no more than can be in use at once.
    fn allocate_scratch(&mut self, step: &Step, launch: &Launch) -> Result<()> {
        if step.source == "pool" {
            let resident_threads = launch.threads().unwrap_or(1) * launch.grid.map_or(1, |grid| grid.0[0].into());
            let affordable = launchfit::ladder::worker::free_bytes()? / 4 * 3 / TABLE_BYTES;
            ensure!(affordable > 0, "the GPU has too little free memory for one table of {TABLE_BYTES} bytes");
            let tables = affordable.min(resident_threads).min(self.input.len);
            // SAFETY: the kernel clears each cell before it reads it.
            self.pool = Some(unsafe { DeviceBuffer::uninitialized(tables as usize * TABLE_LEN) }?);
        }
        Ok(())
    }

    fn arguments(&self, _: Loaded<'_>) -> Arguments {
        let mut arguments = arguments![self.records.pointer(), self.tops.len(), self.tops.pointer(), self.tops.len()];
        if let Some(pool) = &self.pool {
            arguments.extend(arguments![pool.as_device_ptr().as_raw(), pool.len() / TABLE_LEN]);
        }
        arguments
    }

    fn reset(&self, _: Loaded<'_>) -> Result<()> {
        self.tops.poison()
    }

    fn check(&self, _printed: &str) -> Result<Mismatch> {
        let input = self.input;
        let top = |record: u64| data::longest_run((0..KEYS).map(|i| key(input, record * KEYS + i) % TABLE_LEN as u32));
        self.tops.compare(top, |a, &b| a == b)
    }
}
