//! A warp's share of the input, for the kernel that keeps order. A run is eight rows of 128 values, and each lane tests one
//! vector of four values in each row.
//!
//! ```text
//!          lane 0        lane 1        ...   lane 31
//! row 0    0 to 3        4 to 7        ...   124 to 127
//! row 1    128 to 131    132 to 135    ...   252 to 255
//! ...
//! row 7    896 to 899    900 to 903    ...   1020 to 1023
//! ```
//!
//! A lane keeps its 32 answers in one word, with four bits for each row. The rows are interleaved so that a single mask
//! leaves four of them in a byte each.
//!
//! ```text
//! bits    31-28   27-24   23-20   19-16   15-12   11-8   7-4   3-0
//! row     7       3       6       2       5       1      4     0
//! ```

use cuda_std::warp::lane_id;
use launchfit_device::{unroll, vector};

use super::{is_hit, lanes};

const ROWS: usize = 8;
const ROW_LEN: u32 = 128;
/// The values in a run.
pub const LEN: usize = ROWS * ROW_LEN as usize;

const LOW_HALF_OF_EACH_BYTE: u32 = 0x0F0F_0F0F;

/// Where this lane's `j`th value of a row is in the run.
#[inline(always)]
fn offset(row: u32, j: u32) -> u32 {
    row * ROW_LEN + lane_id() * 4 + j
}

/// Where that value's answer is in the lane's word.
#[inline(always)]
fn bit(row: u32, j: u32) -> u32 {
    let (byte, half) = (row % 4, row / 4);
    byte * 8 + half * 4 + j
}

/// This lane's hits in the run that starts `values`.
#[inline(always)]
pub fn test(values: &[f32], threshold: f32) -> u32 {
    let mut mine = 0;
    if let Some(vectors) = vector::split(values).0.get(..LEN / 4) {
        unroll!(ROWS, |row| {
            let vector = vectors[offset(row as u32, 0) as usize / 4];
            unroll!(4, |j| mine |= u32::from(is_hit(vector[j], threshold)) << bit(row as u32, j as u32));
        });
    } else {
        // The last run, or input that is not aligned.
        let mut i = 0;
        while i < u32::BITS
            && let Some(&value) = values.get(offset(i / 4, i % 4) as usize)
        {
            mine |= u32::from(is_hit(value, threshold)) << bit(i / 4, i % 4);
            i += 1;
        }
    }
    mine
}

/// Replaces each row's four bits with the number of them that are set. It adds neighbouring bits, and then neighbouring pairs.
#[inline(always)]
fn hits_in_each_row(mine: u32) -> u32 {
    let pairs = mine - (mine >> 1 & 0x5555_5555);
    (pairs & 0x3333_3333) + (pairs >> 2 & 0x3333_3333)
}

/// Gives `visit` the slot and the offset of each of this lane's hits. The warp's hits get the slots from `first` on, in the
/// order of their offsets: row by row, and within a row lane by lane.
#[inline(always)]
pub fn each_hit(mine: u32, mut first: u32, visit: impl Fn(u32, u32)) {
    let counts = hits_in_each_row(mine);
    unroll!(2, |half| {
        // A row has at most 128 hits, so its sum fits a byte, and one scan serves four rows.
        let counts = counts >> (4 * half) & LOW_HALF_OF_EACH_BYTE;
        let up_to_me = lanes::scan(counts, |a, b| a + b);
        let in_lanes_below = (up_to_me - counts).to_le_bytes();
        let in_all_lanes = lanes::broadcast(up_to_me, lanes::SIZE - 1).to_le_bytes();
        unroll!(4, |byte| {
            let (row, mut slot) = ((4 * half + byte) as u32, first + u32::from(in_lanes_below[byte]));
            unroll!(4, |j| if mine >> bit(row, j as u32) & 1 == 1 {
                visit(slot, offset(row, j as u32));
                slot += 1;
            });
            first += u32::from(in_all_lanes[byte]);
        });
    });
}
