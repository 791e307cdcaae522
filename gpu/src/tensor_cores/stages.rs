//! The way from global memory to a warp's tiles, through stages of shared memory that take turns.
//!
//! A step is `DEPTH` terms of the block's rows of `A` and `B`. The steps go from the last terms to the first, so the one
//! that may be short comes before the main loop, which then copies only whole vectors.

use core::array::from_fn;

use launchfit_device::mma::{A, B};
use launchfit_device::prelude::*;
use launchfit_device::vector::{Vector, split};

use super::{Size, pitch};

/// A block's tile of `C`. Each warp has 64 x 64 of it.
pub const ROWS: usize = 256;
pub const COLUMNS: usize = 128;
pub const THREADS: usize = ROWS / 64 * (COLUMNS / 64) * 32;
pub const STAGES: usize = 4;
const DEPTH: usize = 32;
/// A step's products, one after another.
pub const PARTS: usize = DEPTH / 16;
/// The vectors in a row of a stage.
const WIDTH: usize = DEPTH / 8;
/// The rows that the block copies at once, and how often it does so in a step.
const ROWS_AT_ONCE: usize = THREADS / WIDTH;
const COPIES: usize = (ROWS + COLUMNS) / ROWS_AT_ONCE;

/// A warp's 64 rows of `A` and of `B`, for 16 terms.
pub type Factors = ([A<bf16>; 4], [B<bf16>; 4]);

pub struct Stages<'a> {
    /// Each has the rows of `A`, and then those of `B`.
    memory: &'static [[[Cell<Vector<bf16>>; WIDTH]; ROWS + COLUMNS]; STAGES],
    /// The rows that this thread copies from.
    sources: [&'a [Vector<bf16>]; COPIES],
    terms: u32,
}

/// This thread's index. The remainder changes nothing, but tells the compiler its range.
#[inline(always)]
fn me() -> usize {
    thread::thread_idx_x() as usize % THREADS
}

/// Where this warp's sums start in the block's tile.
#[inline(always)]
pub fn warp_row() -> usize {
    me() / 32 / (COLUMNS / 64) * 64
}

#[inline(always)]
pub fn warp_column() -> usize {
    me() / 32 % (COLUMNS / 64) * 64
}

impl<'a> Stages<'a> {
    /// For the tile with this corner. The last row of a matrix stands in for those past it, whose sums are not stored.
    #[inline(always)]
    pub fn new(a: &'a [bf16], b: &'a [bf16], size: Size, top: usize, left: usize) -> Self {
        // This cuts shared memory into rows, and the rows into stages, and takes the first four stages.
        let memory = &shared::dynamic().as_chunks().0.as_chunks().0.as_chunks().0[0];
        let (a, b, vectors) = (split(a).0, split(b).0, pitch(size.k) / 8);
        let row = |of: &'a [_], rows: u32, first: usize| {
            &of[(first + me() / WIDTH).min(rows as usize - 1) * vectors..][..vectors]
        };
        let mut sources = [&[][..]; COPIES];
        unroll!(COPIES, |i| {
            let first = i * ROWS_AT_ONCE;
            sources[i] = if first < ROWS { row(a, size.m, top + first) } else { row(b, size.n, left + first - ROWS) };
        });
        Self { memory, sources, terms: size.k }
    }

    #[inline(always)]
    pub fn steps(&self) -> u32 {
        self.terms.div_ceil(DEPTH as u32)
    }

    /// Where a vector of row `first + row` is kept, for a `first` that is a multiple of 8. Each row has its vectors in
    /// another order, so that the same vector of 8 rows is spread over all the banks.
    ///
    /// ```text
    /// row        0 and 1    2 and 3    4 and 5    6 and 7
    /// vectors    0 1 2 3    1 0 3 2    2 3 0 1    3 2 1 0
    /// ```
    #[inline(always)]
    fn cell(&self, step: u32, first: usize, row: usize, vector: usize) -> &'static Cell<Vector<bf16>> {
        // With one index, the part of the address that is the same in every step is one number.
        let index = (first + row) * WIDTH + (vector ^ (row * WIDTH / 8 % WIDTH));
        &self.memory[(step % STAGES as u32) as usize].as_flattened()[index]
    }

    /// Which vector of its rows this thread copies for a step. After the last step it is past their end.
    #[inline(always)]
    fn source(&self, step: u32) -> usize {
        self.steps().wrapping_sub(step + 1).wrapping_mul(WIDTH as u32) as usize + me() % WIDTH
    }

    /// Starts this thread's copies for the first step, with zeros past the end of the rows.
    #[inline(always)]
    pub fn fetch_first(&self) {
        let terms = (self.terms as usize).saturating_sub(8 * self.source(0)).min(8);
        unroll!(COPIES, |i| {
            let from = if terms == 0 { &[] } else { &self.sources[i][self.source(0)][..terms] };
            copy::start_part(self.cell(0, i * ROWS_AT_ONCE, me() / WIDTH, me() % WIDTH), from);
        });
        copy::commit();
    }

    /// Starts them for any other step. Past the last one, the group is empty.
    #[inline(always)]
    pub fn fetch(&self, step: u32) {
        let vector = self.source(step);
        if vector < self.sources[0].len() {
            unroll!(COPIES, |i| {
                copy::start(self.cell(step, i * ROWS_AT_ONCE, me() / WIDTH, me() % WIDTH), &self.sources[i][vector]);
            });
        }
        copy::commit();
    }

    #[inline(always)]
    pub fn read(&self, step: u32, part: usize) -> Factors {
        let rows = |first: usize| move |row, half| self.cell(step, first, row, 2 * part + half);
        (from_fn(|i| A::load(rows(warp_row() + 16 * i))), from_fn(|j| B::load(rows(ROWS + warp_column() + 16 * j))))
    }
}
