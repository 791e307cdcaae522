//! The top count in each record of symbols.

use anyhow::Result;
use launchfit::ladder::protocol::{Input, Pattern};
use launchfit_kernels::stack_table::{BINS, RECORD_LEN};
use rayon::prelude::*;

use super::{Arguments, Loaded, Mismatch, Workload};
use crate::buffer::Buffer;
use crate::data;

const SYMBOLS: u64 = RECORD_LEN as u64;

pub struct Symbols {
    input: Input,
    expected: Vec<u32>,
    records: Buffer<u16>,
    tops: Buffer<u32>,
}

fn symbol(input: Input, index: u64) -> u16 {
    let (bits, record) = (data::random(input.seed, index), index / SYMBOLS);
    match input.pattern {
        Pattern::Skewed => (record % BINS as u64) as u16,
        Pattern::Special if bits.is_multiple_of(3) => [BINS as u16 - 1, BINS as u16, u16::MAX][record as usize % 3],
        _ => (bits % BINS as u64) as u16,
    }
}

impl Symbols {
    pub fn new(input: Input) -> Result<Self> {
        let records = Buffer::new(input.len * SYMBOLS, false)?;
        records.fill(|i| symbol(input, i))?;
        let top = |record: u64| {
            let symbols = (0..SYMBOLS).map(|i| u32::from(symbol(input, record * SYMBOLS + i)));
            data::longest_run(symbols.filter(|&symbol| symbol < BINS as u32))
        };
        Ok(Self {
            input,
            expected: (0..input.len).into_par_iter().map(top).collect(),
            records,
            tops: Buffer::new(input.len, input.misaligned)?,
        })
    }
}

impl Workload for Symbols {
    fn arguments(&self, _: Loaded<'_>) -> Arguments {
        arguments![self.records.pointer(), self.tops.len(), self.tops.pointer(), self.tops.len()]
    }

    fn reset(&self, _: Loaded<'_>) -> Result<()> {
        self.tops.poison()
    }

    fn check(&self, _printed: &str) -> Result<Mismatch> {
        let expected = &self.expected;
        self.tops.compare(|record| expected[record as usize], |a, &b| a == b)
    }

    fn moved_bytes(&self) -> Option<u64> {
        Some(self.input.len * (2 * SYMBOLS + 4))
    }
}
