//! Products of small tiles on the tensor cores: `mma.sync` and `ldmatrix`. They need `sm_80`.
//!
//! A tile is a value that the 32 lanes of a warp hold together, each with its own part in its registers.
//! [`Sums::add_product`] adds `A * transpose(B)` to 16 x 16 sums. So each row of [`A`] has the terms for a row of the sums,
//! and each row of [`B`] has those for a column.
//!
//! | Factors | A tile of them | Note |
//! |---|---|---|
//! | `f16`, `bf16` | 16 rows of 16 terms | They need the feature `half` |
//! | `f32` | 16 rows of 8 terms | They are multiplied as TF32, which drops the lowest 13 bits of each |
//!
//! ```
//! use launchfit_device::mma::{A, B, Sums};
//! use launchfit_device::prelude::*;
//!
//! /// `a` and `b` have 16 rows of `k` terms, and `k` is a multiple of 8.
//! #[kernel(block = 32)]
//! pub fn product(a: &[f32], b: &[f32], k: usize, c: &[Cell<f32>]) {
//!     let mut sums = Sums::ZERO;
//!     for first in (0..k).step_by(8) {
//!         let a = A::from_fn(|row, term| a[row * k + first + term]);
//!         let b = B::from_fn(|row, term| b[row * k + first + term]);
//!         sums.add_product(a, b);
//!     }
//!     sums.for_each(|row, column, sum| c[row * 16 + column].set(sum));
//! }
//!
//! let c = vec![Cell::new(0.0); 256];
//! launchfit_device::cpu::Launch::new(32).run(|| product(&[2.0; 16 * 24], &[0.5; 16 * 24], 24, &c));
//! assert_eq!(c[255].get(), 24.0);
//! ```
//!
//! All 32 lanes of the warp must reach each load and each product together, so the block's size is a multiple of 32 and no
//! lane may have returned. A [launch on the CPU](crate::cpu) fails otherwise. Its sums can differ from a GPU's in their last
//! bits, since tensor cores do not round as `f32` does.

use core::array::from_fn;
use core::marker::PhantomData;

use bytemuck::{Zeroable, cast, cast_slice_mut};

use crate::cell::Cell;
#[cfg(not(target_arch = "nvptx64"))]
use crate::cpu::tiles as instructions;
use crate::vector::{Element, Vector};
use crate::{target, unroll, warp};

/// The rows of every tile, and the columns of [`Sums`].
pub const SIDE: usize = 16;

/// A number that tensor cores multiply: `f16`, `bf16`, or `f32` as TF32.
pub trait Factor: Element {
    /// The terms in a row of a tile, which fill two [`Vector`]s.
    const TERMS: usize = 2 * size_of::<Vector<Self>>() / size_of::<Self>();

    /// The numbers in a register, as the tensor cores read them. If there is only one, the second is 0.
    #[doc(hidden)]
    #[cfg(not(target_arch = "nvptx64"))]
    fn widen(word: u32) -> [f32; 2];

    /// One instruction, for 8 columns of the sums.
    #[doc(hidden)]
    #[cfg(target_arch = "nvptx64")]
    fn multiply(sums: &mut [f32; 4], a: [u32; 4], b: [u32; 2]);
}

macro_rules! factor {
    ($number:ty, $instruction:literal, $widen:expr) => {
        impl Factor for $number {
            #[cfg(not(target_arch = "nvptx64"))]
            fn widen(word: u32) -> [f32; 2] {
                $widen(word)
            }

            #[cfg(target_arch = "nvptx64")]
            #[inline(always)]
            fn multiply(sums: &mut [f32; 4], a: [u32; 4], b: [u32; 2]) {
                // SAFETY: it touches only these registers.
                unsafe {
                    core::arch::asm!(
                        concat!(
                            $instruction,
                            " {{{0}, {1}, {2}, {3}}}, {{{4}, {5}, {6}, {7}}}, {{{8}, {9}}}, {{{0}, {1}, {2}, {3}}};"
                        ),
                        inout(reg32) sums[0], inout(reg32) sums[1], inout(reg32) sums[2], inout(reg32) sums[3],
                        in(reg32) a[0], in(reg32) a[1], in(reg32) a[2], in(reg32) a[3], in(reg32) b[0], in(reg32) b[1],
                        options(nomem, nostack),
                    );
                }
            }
        }
    };
}

factor!(f32, "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32", |word: u32| [f32::from_bits(word >> 13 << 13), 0.0]);
#[cfg(feature = "half")]
factor!(half::f16, "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32", |word| cast::<_, [Self; 2]>(word)
    .map(f32::from));
#[cfg(feature = "half")]
factor!(half::bf16, "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32", |word| cast::<_, [Self; 2]>(word)
    .map(f32::from));

/// The factors for 16 rows of sums.
pub type A<T> = Tile<T, false>;
/// The factors for 16 columns of sums.
pub type B<T> = Tile<T, true>;

/// An [`A`] or a [`B`]: 16 rows of [`TERMS`](Factor::TERMS) factors. It takes 4 registers in each lane.
#[derive(Clone, Copy)]
pub struct Tile<T, const IS_B: bool>([u32; 4], PhantomData<T>);

/// A tile is four squares of 8 rows by one vector. This is the row of each square that this lane has a part of, and which
/// quarter of the row that part is.
#[inline(always)]
fn own_part() -> (usize, usize) {
    (lane() / 4, lane() % 4)
}

#[inline(always)]
fn lane() -> usize {
    (warp::lane_id() % warp::SIZE) as usize
}

impl<T: Factor, const IS_B: bool> Tile<T, IS_B> {
    /// Which half of the rows and which half of the terms a register holds.
    #[inline(always)]
    fn square(register: usize) -> (usize, usize) {
        if IS_B { (register / 2, register % 2) } else { (register % 2, register / 2) }
    }

    /// The tile with `factor(row, term)` at each place. Each lane asks for its own part, from any memory.
    #[inline(always)]
    pub fn from_fn(mut factor: impl FnMut(usize, usize) -> T) -> Self {
        let (mut own, (row, quarter), per_register) = (Vector::<T>::zeroed(), own_part(), T::TERMS / 8);
        let factors: &mut [T] = cast_slice_mut(core::slice::from_mut(&mut own));
        unroll!(8, |index| if index < factors.len() {
            let (down, across) = Self::square(index / per_register);
            factors[index] = factor(8 * down + row, (4 * across + quarter) * per_register + index % per_register);
        });
        Self(cast(own), PhantomData)
    }

    /// Loads a tile from shared memory with one instruction. `vector(row, half)` is where the first or the second half of
    /// a row is, and each lane asks for one of the 32.
    ///
    /// It is fastest if the same half of 8 neighbouring rows is in 8 different places modulo 128 bytes, as it is when the
    /// rows are an odd number of vectors apart.
    ///
    /// # Panics
    ///
    /// If a vector is not in shared memory.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn load<'a>(vector: impl FnOnce(usize, usize) -> &'a Cell<Vector<T>>) -> Self {
        let (down, across) = Self::square(lane() / 8);
        Self::from_rows::<false>(vector(8 * down + lane() % 8, across))
    }

    /// [`load`](Self::load) for 16-bit factors that are stored term by term, as the right side of a row-major product is.
    /// `vector(term, half)` is where that term of the first or the second 8 rows is.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn load_transposed<'a>(vector: impl FnOnce(usize, usize) -> &'a Cell<Vector<T>>) -> Self {
        const { assert!(size_of::<T>() == 2, "only 16-bit factors can be transposed as they load: use `from_fn`") };
        let (down, across) = Self::square(lane() / 8);
        Self::from_rows::<true>(vector(8 * across + lane() % 8, down))
    }

    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    fn from_rows<const TRANSPOSED: bool>(row: &Cell<Vector<T>>) -> Self {
        assert!(target::is_shared(row.as_ptr().cast()), "a tile loads from shared memory: use `from_fn` for any other");
        // SAFETY: it is in shared memory.
        Self(unsafe { instructions::load::<T, TRANSPOSED>(row) }, PhantomData)
    }
}

/// 16 x 16 sums in `f32`. They take 8 registers in each lane.
#[derive(Clone, Copy)]
pub struct Sums([f32; 8]);

impl Sums {
    /// All zeros.
    pub const ZERO: Self = Self([0.0; 8]);

    /// The row and the column of one of this lane's sums.
    #[inline(always)]
    fn place(index: usize) -> (usize, usize) {
        let (row, quarter) = own_part();
        (index / 2 % 2 * 8 + row, index / 4 * 8 + 2 * quarter + index % 2)
    }

    /// Adds `a * transpose(b)`: the sum at `(i, j)` gains the products of row `i` of `a` and row `j` of `b`.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn add_product<T: Factor>(&mut self, a: A<T>, b: B<T>) {
        instructions::add_product::<T>(&mut self.0, a.0, b.0);
    }

    /// Calls `visit(row, column, sum)` for each of this lane's 8 sums. Together the lanes visit every sum once.
    #[inline(always)]
    pub fn for_each(self, mut visit: impl FnMut(usize, usize, f32)) {
        unroll!(8, |index| visit(Self::place(index).0, Self::place(index).1, self.0[index]));
    }

    /// The sums that `change(row, column, sum)` makes of these, such as with a scale or a bias.
    #[inline(always)]
    #[must_use]
    pub fn map(mut self, mut change: impl FnMut(usize, usize, f32) -> f32) -> Self {
        unroll!(8, |index| self.0[index] = change(Self::place(index).0, Self::place(index).1, self.0[index]));
        self
    }

    /// Narrows the sums to 16 bits, and gives each lane 8 neighbours of one row, so that it can store them at once. It
    /// returns their row, their first column and their values. All 32 lanes must reach the call.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn to_vector<T: Element<Array = [T; 8]>>(self, narrow: impl Fn(f32) -> T) -> (usize, usize, Vector<T>) {
        let mut words: [u32; 4] = cast(Vector::<T>(from_fn(|index| narrow(self.0[index]))));
        // Four lanes each have a quarter of the same four vectors. Two rounds of swaps give each lane one whole.
        for (bit, low) in [(1, 0), (1, 2), (2, 0), (2, 1)] {
            let (is_low, pair) = (lane() & bit == 0, (words[low], words[low + bit]));
            let other = warp::shuffle_xor(if is_low { pair.1 } else { pair.0 }, bit as u32);
            (words[low], words[low + bit]) = if is_low { (pair.0, other) } else { (other, pair.1) };
        }
        let (row, quarter) = own_part();
        (quarter % 2 * 8 + row, quarter / 2 * 8, cast(words))
    }
}

#[cfg(target_arch = "nvptx64")]
mod instructions {
    use core::arch::asm;

    use super::{Cell, Element, Factor, Vector, target};

    /// # Safety
    ///
    /// `row` is in shared memory.
    #[inline(always)]
    pub unsafe fn load<T: Element, const TRANSPOSED: bool>(row: &Cell<Vector<T>>) -> [u32; 4] {
        let mut words = [0; 4];
        macro_rules! run {
            ($instruction:literal) => {
                asm!(
                    concat!($instruction, " {{{}, {}, {}, {}}}, [{}];"),
                    out(reg32) words[0], out(reg32) words[1], out(reg32) words[2], out(reg32) words[3],
                    in(reg32) target::shared_address(row.as_ptr().cast()),
                    options(readonly, nostack),
                )
            };
        }
        // SAFETY: each lane names 16 aligned bytes of shared memory.
        unsafe {
            match TRANSPOSED {
                false => run!("ldmatrix.sync.aligned.m8n8.x4.shared.b16"),
                true => run!("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16"),
            }
        }
        words
    }

    #[inline(always)]
    pub fn add_product<T: Factor>(sums: &mut [f32; 8], a: [u32; 4], b: [u32; 4]) {
        let halves = sums.as_chunks_mut().0;
        T::multiply(&mut halves[0], a, [b[0], b[1]]);
        T::multiply(&mut halves[1], a, [b[2], b[3]]);
    }
}
