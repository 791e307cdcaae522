//! The way from global memory to a thread's registers, through two stages of shared memory that take turns.
//!
//! A step is `DEPTH` columns of `A` and as many rows of `B`. `A`'s part is transposed on the way in, so that a thread reads
//! the factors of one term as quads from both.

use core::array::from_fn;

use launchfit_device::prelude::*;

use super::Matrix;
use super::quads::{Quad, element};

/// A block's threads, and its tile of `C`.
pub const THREADS: usize = 256;
pub const ROWS: usize = 128;
pub const COLUMNS: usize = 256;
pub const DEPTH: usize = 8;

/// The quads that a thread brings in for one step.
pub type Loaded = (Quad, [Quad; 2]);
/// A thread's 8 rows of `A` and 16 columns of `B`, for one term.
pub type Factors = ([Quad; 2], [Quad; 4]);

shared! {
    /// A term's row is `B`'s quads, then `A`'s, then one that spreads the transposing stores over the banks.
    static STAGES: [[[Cell<Quad>; COLUMNS / 4 + ROWS / 4 + 1]; DEPTH]; 2];
}

/// This thread's index. The remainder changes nothing, but tells the compiler its range.
#[inline(always)]
fn me() -> usize {
    thread::thread_idx_x() as usize % THREADS
}

/// The row and column, in a step, of the quad that this thread brings from `A`.
#[inline(always)]
fn in_a() -> (usize, usize) {
    (me() / 2, me() % 2 * 4)
}

/// Those of its `i`th quad from `B`.
#[inline(always)]
fn in_b(i: usize) -> (usize, usize) {
    (me() / 64 + i * 4, me() % 64 * 4)
}

/// Where this thread's `i`th four rows are in the tile. Each warp has 64 rows and 64 columns. In those, its
/// lanes lie 8 down and 4 across with 4 x 4 sums each, and that pattern repeats twice down and four times across.
///
/// ```text
/// warps in the tile     lanes in the pattern
///   0  1  2  3             0  1  2  3
///   4  5  6  7             4  5  6  7
///                          ...
///                         28 29 30 31
/// ```
#[inline(always)]
pub fn row(i: usize) -> usize {
    let (warp, lane) = (me() / 32, me() % 32);
    warp / 4 * 64 + i * 32 + lane / 4 * 4
}

/// Where its `j`th four columns are.
#[inline(always)]
pub fn column(j: usize) -> usize {
    let (warp, lane) = (me() / 32, me() % 32);
    warp % 4 * 64 + j * 16 + lane % 4 * 4
}

/// What loads this thread's part of a step, for the tile with this corner.
#[inline(always)]
pub fn loader(a: &Matrix<f32>, b: &Matrix<f32>, top: usize, left: usize) -> impl Fn(u32) -> Loaded {
    let is_inside = top + ROWS <= a.rows && left + COLUMNS <= b.columns;
    let whole_steps = if is_inside && a.is_aligned() && b.is_aligned() { (a.columns / DEPTH) as u32 } else { 0 };
    let of_a = move |first: usize| (top + in_a().0, first + in_a().1);
    let of_b = move |first: usize, i: usize| (first + in_b(i).0, left + in_b(i).1);
    move |step| {
        let first = step as usize * DEPTH;
        if step < whole_steps {
            // SAFETY: the step is inside both matrices, which are aligned.
            unsafe {
                let from_a = *a.address(of_a(0)).add(first / 4);
                (from_a, from_fn(|i| *b.address(of_b(0, i)).add(first / 4 * b.columns)))
            }
        } else {
            (a.get_quad(of_a(first)), from_fn(|i| b.get_quad(of_b(first, i))))
        }
    }
}

/// Puts what this thread loaded in the step's stage.
#[inline(always)]
pub fn store(step: u32, (a, b): Loaded) {
    let stage = &STAGES[step as usize % 2];
    unroll!(4, |j| element(&stage[in_a().1 + j], COLUMNS + in_a().0).set(a[j]));
    unroll!(2, |i| stage[in_b(i).0][in_b(i).1 / 4].set(b[i]));
}

#[inline(always)]
pub fn read(step: u32, term: usize) -> Factors {
    let quads = &STAGES[step as usize % 2][term];
    (from_fn(|i| quads[(COLUMNS + row(i)) / 4].get()), from_fn(|j| quads[column(j) / 4].get()))
}
