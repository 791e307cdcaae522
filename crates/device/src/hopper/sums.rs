//! Products that a warp group starts on the tensor cores, and that go on while its threads do something else.

use super::Tile;
use crate::{unroll, warp};

/// An instruction on the sums that a thread has of `COLUMNS`, which stand as a vector between the two parts of its text. That
/// text can name the number as `{columns}`.
macro_rules! on_sums {
    ($how:ident $sums:expr, $before:literal, $after:literal, $($operands:tt)*) => {
        on_sums!(
            ($how $sums, $before, $after, $($operands)*)
            128 [
                1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32
                33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63
            ]
            144 [64 65 66 67 68 69 70 71]
            160 [72 73 74 75 76 77 78 79]
            176 [80 81 82 83 84 85 86 87]
            192 [88 89 90 91 92 93 94 95]
            208 [96 97 98 99 100 101 102 103]
            224 [104 105 106 107 108 109 110 111]
            240 [112 113 114 115 116 117 118 119]
            256 [120 121 122 123 124 125 126 127]
        )
    };
    ($text:tt $columns:literal [$($index:literal)*] $wider:literal [$($more:literal)*] $($rest:tt)*) => {
        if const { COLUMNS == $columns } {
            on_sums!($text $columns [$($index)*])
        } else {
            on_sums!($text $wider [$($index)* $($more)*] $($rest)*)
        }
    };
    (($how:ident $sums:expr, $before:literal, $after:literal, $($operands:tt)*) $columns:literal [$($index:literal)*]) => {
        instruction!(
            concat!($before, "{{{0}", $(", {", $index, "}",)* "}}", $after),
            $how(reg32) $sums[0], $($how(reg32) $sums[$index],)* columns = const $columns, $($operands)*
        )
    };
}

/// 64 rows of sums in `f32`. With 256 columns they take 128 registers in each thread of a warp group. Warp `w` of the group
/// holds the 16 rows from `16 * w` on. All 128 threads make each call together, with the same tiles.
///
/// A product reads its tiles until it has been waited for. Every way to read the sums waits first.
pub struct Sums<const COLUMNS: u32 = 256>([f32; 128]);

impl Sums {
    /// All zeros. [`product`](Self::product) starts without writing them.
    pub const ZERO: Self = Self([0.0; 128]);

    /// Starts `a * transpose(b)`.
    #[inline(always)]
    pub fn product(a: &Tile<64>, b: &Tile<256>) -> Self {
        Self::narrow_product(a, b)
    }
}

impl<const COLUMNS: u32> Sums<COLUMNS> {
    /// The same for only the first `COLUMNS` rows of `b`, which takes that much less time. The other sums stay 0.
    #[inline(always)]
    pub fn narrow_product(a: &Tile<64>, b: &Tile<256>) -> Self {
        const {
            assert!(
                matches!(COLUMNS, 128..=256) && COLUMNS.is_multiple_of(16),
                "sums have from 128 to 256 columns, in sixteens"
            )
        };
        let (mut sums, a, b) = (Self([0.0; 128]), descriptor(a), descriptor(b));
        // SAFETY: it reads the two tiles, and writes only the sums.
        unsafe {
            instruction!("wgmma.fence.sync.aligned;",);
            on_sums!(
                out sums.0, "wgmma.mma_async.sync.aligned.m64n{columns}k16.f32.bf16.bf16 ", ", {a}, {b}, 0, 1, 1, 0, 0;",
                a = in(reg64) a, b = in(reg64) b,
            );
        }
        sums.add_from(1, a, b);
        sums
    }

    /// Starts to add `a * transpose(b)`, after the products before it.
    #[inline(always)]
    pub fn add_product(&mut self, a: &Tile<64>, b: &Tile<256>) {
        // SAFETY: it only orders the products.
        unsafe { instruction!("wgmma.fence.sync.aligned;",) };
        self.add_from(0, descriptor(a), descriptor(b));
    }

    /// One instruction takes a quarter of the terms. They are 32 bytes, which a descriptor counts as 2.
    #[inline(always)]
    fn add_from(&mut self, first_quarter: usize, a: u64, b: u64) {
        unroll!(4, |quarter| if quarter >= first_quarter {
            // SAFETY: it reads the two tiles, and writes only the sums.
            unsafe {
                on_sums!(
                    inout self.0, "wgmma.mma_async.sync.aligned.m64n{columns}k16.f32.bf16.bf16 ", ", {a}, {b}, 1, 1, 1, 0, 0;",
                    a = in(reg64) a + 2 * quarter as u64, b = in(reg64) b + 2 * quarter as u64,
                )
            }
        });
        // SAFETY: it only makes the instructions one group to wait for.
        unsafe { instruction!("wgmma.commit_group.sync.aligned;",) }
    }

    /// Waits until this warp has finished all but the last `PENDING` of its products.
    #[inline(always)]
    pub fn wait<const PENDING: u32>(&self) {
        // SAFETY: it only waits.
        unsafe { instruction!("wgmma.wait_group.sync.aligned {};", const PENDING,) }
    }

    /// Waits for every product, and gives this thread's sums. Each four are two neighbours in one row and the two that are 8
    /// rows below them: for lane `l` and the `i`th four, from row `l / 4` of the warp's, and column `8 * i + 2 * (l % 4)`.
    #[inline(always)]
    pub fn finish(mut self) -> [f32; 128] {
        // SAFETY: it only waits. The sums are named so that the compiler cannot read them before it.
        unsafe { on_sums!(inout self.0, "wgmma.wait_group.sync.aligned 0; // {columns}: ", "",) };
        self.0
    }

    /// Waits for every product, and rounds each sum to the nearest `bf16`. The results come in
    /// [quarters](Rounded::first_column) of 64 columns.
    #[inline(always)]
    pub fn round(self) -> Rounded {
        let (sums, mut pairs) = (self.finish(), [[0; 16]; 4]);
        unroll!(4, |quarter| unroll!(16, |i| {
            let first = Rounded::first_column(quarter as u32, COLUMNS) as usize / 2;
            let [low, high] = [0, 1].map(|half| sums[first + 2 * i + half]);
            // SAFETY: it touches no memory.
            unsafe {
                instruction!("cvt.rn.bf16x2.f32 {}, {}, {};", out(reg32) pairs[quarter][i], in(reg32) high, in(reg32) low,)
            }
        }));
        Rounded(pairs)
    }
}

/// A warp's 16 x 256 results in `bf16`, which take 64 registers in each thread.
#[derive(Clone, Copy)]
pub struct Rounded([[u32; 16]; 4]);

impl Rounded {
    /// All zeros.
    pub const ZERO: Self = Self([[0; 16]; 4]);

    /// Where a quarter starts, in results that have `columns` columns. A quarter that would pass the last column ends there
    /// instead, and so repeats some of the one before it.
    #[inline(always)]
    pub fn first_column(quarter: u32, columns: u32) -> u32 {
        (64 * quarter).min(columns.saturating_sub(64))
    }

    /// Writes a [quarter](Self::first_column) to `tile`, which any lane can then [store](super::TensorMap::store). The whole warp makes
    /// the call. Unless `quarter` is a constant, the results move to the stack.
    #[inline(always)]
    pub fn write(&self, quarter: usize, tile: &Tile<16>) {
        let (pairs, lane) = (&self.0[quarter], warp::lane_id());
        // Some lane may have waited for the tile to be free.
        warp::sync_warp();
        unroll!(4, |i| {
            // One instruction writes two pieces of each row, and each lane names one of those 32.
            let (row, piece) = (lane % 16, 2 * i as u32 + lane / 16);
            // SAFETY: the piece is in the tile.
            unsafe {
                instruction!(
                    "stmatrix.sync.aligned.m8n8.x4.shared.b16 [{}], {{{}, {}, {}, {}}};",
                    in(reg32) super::address(tile) + 128 * row + 16 * (piece ^ (row % 8)),
                    in(reg32) pairs[4 * i], in(reg32) pairs[4 * i + 1], in(reg32) pairs[4 * i + 2], in(reg32) pairs[4 * i + 3],
                )
            }
        });
        // SAFETY: it only makes the writes visible to the copy engine.
        unsafe { instruction!("fence.proxy.async.shared::cta;",) };
        warp::sync_warp();
    }
}

/// What the tensor cores are told of a tile: its address and the distance between its eights of rows, both in units of 16
/// bytes, and the order of its pieces.
#[inline(always)]
fn descriptor<const ROWS: usize>(tile: &Tile<ROWS>) -> u64 {
    const SWIZZLE_128: u64 = 1 << 62;
    u64::from(super::address(tile) % (1 << 18) / 16) | (1024 / 16) << 32 | SWIZZLE_128
}
