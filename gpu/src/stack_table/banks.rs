//! The tables of 16 records, interleaved in shared memory. A row has one word for each record, and a word counts two bins.
//!
//! ```text
//!                       record 0   record 1   ...   record 15
//! row 0: bins 0 and 1   bank 0     bank 1     ...   bank 15
//! row 1: bins 2 and 3   bank 16    bank 17    ...   bank 31
//! row 2: bins 4 and 5   bank 0     bank 1     ...   bank 15
//! ...
//! last row: symbols that are past the table
//! ```
//!
//! So record `r` only ever uses banks `r` and `r + 16`. A word counts down from 0. Negated, it is:
//!
//! ```text
//! bits 31 to 16: the count of the even bin    bits 15 to 0: the count of both bins
//! ```

use launchfit_device::prelude::*;
use launchfit_device::vector::Vector;

use super::{BINS, GROUP};

/// The block that fills and reads the tables.
pub const THREADS: usize = 512;
const BIN_ROWS: usize = BINS / 2;
const WORDS: usize = (BIN_ROWS + 1) * GROUP;
/// The 16-byte vectors in the whole table.
pub const VECTORS: usize = WORDS / 4;
/// The words in the rows that have bins.
pub const BIN_WORDS: usize = BIN_ROWS * GROUP;
/// The pairs of neighbouring words in those rows.
pub const PAIRS: usize = BIN_WORDS / 2;

/// What an even symbol adds to its word: 1 in each half, negated. With bit 16 set it is -1, which an odd symbol adds.
const EVEN_SYMBOL: u32 = 0x1_0001_u32.wrapping_neg();

/// The table, for a block to clear.
#[inline(always)]
pub fn vectors() -> &'static [Cell<Vector<u32>>] {
    &shared::dynamic()[..VECTORS]
}

/// The table, for counting.
#[inline(always)]
pub fn words() -> &'static [Cell<u32>] {
    &shared::dynamic()[..WORDS]
}

/// Counts two symbols of a record, one from each half of `symbols`. Integer instructions set the pace here, so each symbol
/// is used where it lies, and is not extracted first.
#[inline(always)]
pub fn count(words: &[Cell<u32>], record: usize, symbols: u32) {
    let twice_low_row = (symbols & 0xFFFE).min(2 * BIN_ROWS as u32);
    let high_row = (symbols >> 17).min(BIN_ROWS as u32);
    // Bit 16 is the lowest bit of the symbol in the upper half, so it says whether that symbol is odd.
    words[twice_low_row as usize * (GROUP / 2) + record].fetch_add(symbols << 16 | EVEN_SYMBOL);
    words[high_row as usize * GROUP + record].fetch_add(symbols | EVEN_SYMBOL);
}

/// Reads and clears a pair of words with one exchange, and raises the tops of their two records.
#[inline(always)]
pub fn take_pair(pair: usize, tops: &mut [Top; 2]) {
    if let Some(words) = shared::dynamic::<u64>()[..PAIRS].get(pair) {
        let words = words.exchange(0);
        *tops = [tops[0].with(words as u32), tops[1].with((words >> 32) as u32)];
    }
}

/// The largest count so far, in the upper half of a word. The lower half is ignored, which saves a shift for each bin.
#[derive(Clone, Copy, Default)]
pub struct Top(u32);

impl Top {
    /// The largest of this count and the two in a word of the table.
    #[inline(always)]
    pub fn with(self, word: u32) -> Self {
        let even = word.wrapping_neg();
        // Multiplying by 2^16 - 1 moves the count of both bins to the upper half, and subtracts the even bin's from it.
        // The lower half borrows 1, which is added first.
        let odd = (even + 1).wrapping_mul(0xFFFF);
        Self(even.max(odd).max(self.0))
    }

    /// The largest count of the lanes that read this lane's record, which are 4 or 8 `apart`.
    #[inline(always)]
    pub fn of_every(self, apart: usize) -> u32 {
        let masks = [4, 8, 16].into_iter().filter(|&mask| mask as usize >= apart);
        masks.fold(self.0, |top, mask| top.max(warp::shuffle_xor(top, mask))) >> 16
    }
}
