//! Hopper's copy engine fills shared memory, and two groups of four warps multiply straight from there.
//! No factor passes through a register now, so the registers hold little but the 128 sums.

use launchfit_device::hopper::{self, TensorMap};
use launchfit_device::prelude::*;

use super::Size;
use super::order::places;
use super::results::Results;
use super::ring::{self, Ring};

/// One of the four stages is being multiplied, and the others are being filled.
const AHEAD: u32 = 3;

#[kernel]
pub fn multiply(a: TensorMap<128>, b: TensorMap<128>, c: TensorMap<16>, size: Size) {
    let (mut ring, warp, steps) = (Ring::<1>::start(256), hopper::warp_index(), ring::steps(size));
    let mut ahead = ring;
    for place in places::<1>(size) {
        let mut fill = |step: u32| {
            if warp == 0 && step < steps && hopper::is_elected() {
                ahead.fill(&a, &b, place, step);
            }
        };
        (0..AHEAD).for_each(&mut fill);
        let values = ring.multiply(warp, place, steps, |step| fill(step + AHEAD));
        Results { values, place: Some(place) }.store_all(&c, warp);
    }
}
