//! For each record of symbols, how often its commonest symbol occurs. Symbols past the table are not counted.

use cuda_std::cell::Cell;
use launchfit_device::unroll;
use launchfit_device::vector::Vector;

#[cfg(any(test, step = "banked"))]
mod alone;
#[cfg(any(test, step = "banked"))]
mod banked;
#[cfg(any(test, step = "banked"))]
mod banks;
#[cfg(any(test, step = "naive"))]
mod naive;
#[cfg(any(test, step = "prefetch"))]
mod prefetch;
#[cfg(any(test, step = "shared_table"))]
mod shared_table;
#[cfg(any(test, step = "banked"))]
mod split;
#[cfg(test)]
mod tests;
#[cfg(any(test, step = "wide"))]
mod wide;

/// Symbols in a record.
pub const RECORD_LEN: usize = 4096;
/// 16-byte vectors in a record.
pub const VECTORS: usize = RECORD_LEN / 8;
/// Counters in a table: 7,440 bytes.
pub const BINS: usize = 1860;

/// The most records that a block of the last step counts at once.
pub const GROUP: usize = 16;

/// A record, on the 16-byte boundary that wide loads need.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub struct Record(pub [u16; RECORD_LEN]);

impl Record {
    /// Its symbols, eight at a time. They come in pairs, as LLVM would give each `u16` a register of its own.
    #[inline(always)]
    pub fn vectors(&self) -> &[Vector<u32>; VECTORS] {
        // SAFETY: a record is aligned as a vector is, and is a whole number of them.
        unsafe { &*(&raw const *self).cast() }
    }
}

/// The bins of a vector's symbols. Those past the table get a spare bin, `BINS`, so that counting needs no branch.
#[inline(always)]
pub fn each_bin(pairs: Vector<u32>, mut visit: impl FnMut(usize)) {
    unroll!(8, |j| visit((pairs[j / 2] >> (j % 2 * 16) & 0xFFFF).min(BINS as u32) as usize));
}

/// The top count of one record, with a table that is all zeros.
#[inline]
pub fn top_count(record: &Record, table: &[Cell<u32>; BINS]) -> u32 {
    let mut top = 0;
    for &symbol in &record.0 {
        if let Some(bin) = table.get(usize::from(symbol)) {
            bin.set(bin.get() + 1);
            top = top.max(bin.get());
        }
    }
    top
}
