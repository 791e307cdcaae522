//! A launch and its memory, which are the same on the CPU and on the GPU.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::LazyLock;
use std::{array, fmt};

use anyhow::Result;
use fastrand::Rng;
use memmap2::{MmapMut, MmapOptions};
use serde::{Deserialize, Serialize};

use super::Signature;

/// The memory of `x` is long enough for an index that passes 2^32. It is 0 except for [`noise`], so it takes
/// few pages on the CPU.
pub const LONG_BYTES: usize = (1 << 32) + NOISE_BYTES;
const NOISE_BYTES: usize = 1 << 15;
/// The other five arrays are in one short memory, each with a margin of noise on both sides.
const MARGIN_BYTES: usize = 1 << 10;
const SHORT_ARRAY_BYTES: usize = 8 << 10;

/// What the short memory holds before each launch. `y` has small numbers, since it is read for indices.
pub static SHORT: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let (mut random, y) = (Rng::with_seed(0), MARGIN_BYTES..MARGIN_BYTES + SHORT_ARRAY_BYTES);
    let all = (0..short_offset(5)).step_by(4);
    all.flat_map(|at| random.u32(..if y.contains(&at) { 20 } else { u32::MAX }).to_le_bytes()).collect()
});

/// Each noisy part of the long memory, with its offset. They differ, so that a read which is 2^32 bytes astray shows.
pub fn noise() -> [(usize, Vec<u8>); 3] {
    [0, 1 << 31, 1 << 32].map(|at| {
        let mut bytes = vec![0; NOISE_BYTES];
        Rng::with_seed(at as u64).fill(&mut bytes);
        (at, bytes)
    })
}

fn short_offset(array: usize) -> usize {
    MARGIN_BYTES + array * (SHORT_ARRAY_BYTES + MARGIN_BYTES)
}

/// A launch's arguments. A kernel reads the low half of one that has 32 bits, and ignores the last if `out` has no height.
pub type Words = [u64; 16];
/// A thread's index, its block's index, the block and the grid.
pub type Place = [[u32; 3]; 4];
/// The addresses of the long memory and of the short one.
pub type Starts = [u64; 2];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    pub block: [u32; 3],
    /// The blocks that run.
    pub grid: [u32; 3],
    /// They see a grid that has this many more before them along x. So a few threads can have indices near 2^32.
    pub skipped: u32,
    /// `w`, `h` and `n`.
    pub sizes: [u64; 3],
    /// Of `x`, `y`, `sums`, `marks` and `more`.
    pub lengths: [u64; 5],
    /// Its width or its length, and its height.
    pub out: [u64; 2],
    /// `out` has this many more words before those, for the blocks that are skipped. They have no memory.
    pub out_skipped: u64,
}

impl Launch {
    /// The lengths that the memory has room for.
    pub fn longest(signature: &Signature) -> [u64; 5] {
        let x = (LONG_BYTES - NOISE_BYTES / 2 - MARGIN_BYTES) / signature.element.layout().0;
        array::from_fn(|array| if array == 0 { x } else { SHORT_ARRAY_BYTES / 4 } as u64)
    }

    pub fn words(&self, [long, short]: Starts) -> Words {
        let (x, [y, sums, marks, more, out]) =
            (long + NOISE_BYTES as u64 / 2, array::from_fn(|array| short + short_offset(array) as u64));
        let ([w, h, n], [a, b, c, d, e], [width, height]) = (self.sizes, self.lengths, self.out);
        assert!(width * height * 16 <= SHORT_ARRAY_BYTES as u64, "`out` has room for its elements");
        [x, a, y, b, sums, c, marks, d, more, e, w, h, n, out - 4 * self.out_skipped, width + self.out_skipped, height]
    }

    /// The addresses of each array.
    pub fn bounds(&self, signature: &Signature, starts: Starts) -> [Range<u64>; 6] {
        let (words, [x, out]) = (
            Self { out_skipped: 0, ..self.clone() }.words(starts),
            [&signature.element, &signature.output.arguments[0]].map(|it| it.layout().0 as u64),
        );
        [(0, x), (2, 4), (4, 4), (6, 4), (8, 4), (13, out * self.out[1])]
            .map(|(at, bytes)| words[at]..words[at] + words[at + 1] * bytes)
    }

    pub fn places(&self) -> Vec<Place> {
        let all = |[x, y, z]: [u32; 3]| (0..x * y * z).map(move |at| [at % x, at / x % y, at / x / y]);
        let shift = |[x, y, z]: [u32; 3]| [x + self.skipped, y, z];
        let threads = |block| all(self.block).map(move |thread| [thread, shift(block), self.block, shift(self.grid)]);
        all(self.grid).flat_map(threads).collect()
    }

    pub fn difference(&self, found: impl fmt::Display, right: impl fmt::Display) -> String {
        format!("{found}, but in rustc's code {right}, in {self:?}")
    }
}

/// How a thread ends.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u8)]
pub enum End {
    Returns,
    Panics,
    TakesTooLong,
    LeavesItsArrays,
    DividesByZero,
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = ["returns", "panics", "does not end", "touches memory outside its arrays", "divides by zero"];
        write!(f, "a thread {}", words[*self as usize])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    /// In this many threads. What the launch has written by then is left open.
    Panics(u32),
    /// With a digest of the short memory, margins and all.
    Ends(u64),
}

impl Outcome {
    pub fn new(panics: u32, short: &[u8]) -> Self {
        let (mut hasher, pieces) = (DefaultHasher::new(), short.chunks(512).zip(SHORT.chunks(512)));
        if panics > 0 {
            return Self::Panics(panics);
        }
        pieces.enumerate().filter(|(_, (now, before))| now != before).for_each(|piece| piece.hash(&mut hasher));
        Self::Ends(hasher.finish())
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Panics(threads) => write!(f, "{threads} threads panic"),
            Self::Ends(digest) => write!(f, "the results have the digest {digest:x}"),
        }
    }
}

/// The long memory and the short one on the CPU.
pub struct Memory([MmapMut; 2]);

impl Memory {
    pub fn new() -> Result<Self> {
        let map = |bytes| MmapOptions::new().len(bytes).no_reserve_swap().map_anon();
        let (mut long, mut short) = (map(LONG_BYTES)?, map(SHORT.len())?);
        noise().into_iter().for_each(|(at, bytes)| long[at..][..NOISE_BYTES].copy_from_slice(&bytes));
        short.copy_from_slice(&SHORT);
        Ok(Self([long, short]))
    }

    pub fn starts(&mut self) -> Starts {
        self.0.each_mut().map(|memory| memory.as_mut_ptr().expose_provenance() as u64)
    }

    /// Runs the threads one after another, up to the first that neither returns nor panics.
    pub fn run(
        &mut self,
        launch: &Launch,
        mut thread: impl FnMut(&Words, &Place) -> End,
    ) -> Result<Outcome, (End, Place)> {
        self.0[1].copy_from_slice(&SHORT);
        let (words, mut panics) = (launch.words(self.starts()), 0);
        for place in launch.places() {
            match thread(&words, &place) {
                End::Returns => {}
                End::Panics => panics += 1,
                other => return Err((other, place)),
            }
        }
        Ok(Outcome::new(panics, &self.0[1]))
    }
}
