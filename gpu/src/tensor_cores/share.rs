//! Cuts C into tiles so that every cluster of two blocks has the same number, and so nearly the same work.
//!
//! Three clusters would take these ten tiles of 256 columns in four rounds, with two of them idle in the last. Twelve narrower
//! tiles also take four rounds, but each is shorter. The digits are the clusters.
//!
//! ```text
//! before   |  0  |  2  |  1  |  0  |  2  |
//!          |  1  |  0  |  2  |  1  |  0  |
//!
//! after    | 0  | 2  | 1  | 0  | 2  | 1  |
//!          | 1  | 0  | 2  | 1  | 0  | 2  |
//! ```

use super::Size;
use super::order::{Place, in_bands, top};

/// The columns by which a tile can grow. It has from 8 to 16 of these units.
const UNIT: u32 = 16;

#[derive(Clone, Copy)]
pub struct Shares {
    /// The units in a row of C.
    units: u32,
    /// How many tiles there are, as the rows of them and the tiles in each. The rows below have one more than those above.
    above: (u32, u32),
    below: (u32, u32),
}

impl Shares {
    #[inline(always)]
    pub fn new(size: Size, clusters: u32) -> Self {
        let (down, units, clusters) = (size.m.div_ceil(256), size.n.div_ceil(UNIT), clusters.max(1));
        let fewest_across = units.div_ceil(256 / UNIT);
        let most_across = (units / (128 / UNIT)).max(fewest_across);
        let tiles = (down * fewest_across).next_multiple_of(clusters).min(down * most_across);
        let (across, extra) = (tiles / down.max(1), tiles % down.max(1));
        Self { units, above: (down - extra, across), below: (extra, across + 1) }
    }

    #[inline(always)]
    pub fn tiles(self) -> u32 {
        self.above.0 * self.above.1 + self.below.0 * self.below.1
    }

    /// The place of the tile with a number, for the block with this rank in its cluster.
    #[inline(always)]
    pub fn place(self, number: u32, rank: u32) -> Place {
        let (first_row, part, number) = match number.checked_sub(self.above.0 * self.above.1) {
            None => (0, self.above, number),
            Some(number) => (self.above.0, self.below, number),
        };
        let (row, column) = in_bands::<2>(part, number);
        // A run of tiles in each row takes one each of the units that are left over. That run moves right by a tile after every
        // two bands, which are 16 rows. Otherwise its ends could fall to the same clusters each time.
        let (each, left_over) = (self.units / part.1.max(1), self.units % part.1.max(1));
        let first_wide = (row / 16).min(part.1 - left_over);
        let units_before = |column: u32| column * each + column.saturating_sub(first_wide).min(left_over);
        Place {
            top: top::<2>(first_row + row, rank),
            left: UNIT * units_before(column),
            columns: (UNIT * (units_before(column + 1) - units_before(column))).max(128),
        }
    }
}
