//! A warp's share of the input, for the kernel that keeps order: eight rows of 128 values, a vector of each for a lane.

use cuda_std::warp::lane_id;
use launchfit_device::{unroll, vector};

use super::{is_hit, lanes};

pub const LEN: usize = 1024;

/// Where this lane's `j`th value of a row is in the run.
#[inline(always)]
fn offset(row: u32, j: u32) -> u32 {
    row * 128 + lane_id() * 4 + j
}

/// The bit for that value. Each byte has a row of the first four in its lower half, and one of the last four above.
#[inline(always)]
fn bit(row: u32, j: u32) -> u32 {
    row % 4 * 8 + row / 4 * 4 + j
}

/// This lane's hits in the run that starts `values`.
#[inline(always)]
pub fn test(values: &[f32], threshold: f32) -> u32 {
    let mut mine = 0;
    if let Some(vectors) = vector::split(values).0.get(..LEN / 4) {
        unroll!(8, |row| {
            let vector = vectors[offset(row as u32, 0) as usize / 4];
            unroll!(4, |j| mine |= u32::from(is_hit(vector[j], threshold)) << bit(row as u32, j as u32));
        });
    } else {
        // The last run, or input that is not aligned.
        let mut i = 0;
        while i < 32
            && let Some(&value) = values.get(offset(i / 4, i % 4) as usize)
        {
            mine |= u32::from(is_hit(value, threshold)) << bit(i / 4, i % 4);
            i += 1;
        }
    }
    mine
}

/// Visits this lane's hits with their offsets, and their slots if the warp's are in order from `first`.
#[inline(always)]
pub fn each_hit(mine: u32, mut first: u32, visit: impl Fn(u32, u32)) {
    let pairs = mine - (mine >> 1 & 0x5555_5555);
    let counts = (pairs & 0x3333_3333) + (pairs >> 2 & 0x3333_3333);
    unroll!(2, |half| {
        // A row has at most 128 hits, so one scan serves four rows, in a byte each.
        let counts = counts >> (4 * half) & 0x0F0F_0F0F;
        let up_to_me = lanes::scan(counts, |a, b| a + b);
        let (before, totals) = ((up_to_me - counts).to_le_bytes(), lanes::broadcast(up_to_me, 31).to_le_bytes());
        unroll!(4, |byte| {
            let (row, mut slot) = ((4 * half + byte) as u32, first + u32::from(before[byte]));
            unroll!(4, |j| if mine >> bit(row, j as u32) & 1 == 1 {
                visit(slot, offset(row, j as u32));
                slot += 1;
            });
            first += u32::from(totals[byte]);
        });
    });
}
