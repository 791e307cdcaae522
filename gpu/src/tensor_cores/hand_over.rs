//! Each thread starts with 168 registers. Those that copy keep 40, and hand the rest to those that multiply, which get 232.
//! The block has as many registers as under the bound alone, but they are where the sums are, and nothing spills.

use launchfit_device::hopper::{self, TensorMap};
use launchfit_device::prelude::*;

use super::Size;
use super::order::places;
use super::results::Results;
use super::ring::{self, Ring, WARPS};

#[kernel(max_threads = 384, min_blocks = 1)]
pub fn multiply(a: TensorMap<128>, b: TensorMap<128>, c: TensorMap<16>, size: Size) {
    let (mut ring, warp, steps) = (Ring::<1>::start(384), hopper::warp_index(), ring::steps(size));
    if warp >= WARPS {
        // SAFETY: these four warps are one group, which has 168.
        unsafe { hopper::release_registers::<40>() };
        if warp == WARPS && hopper::is_elected() {
            for place in places::<1>(size) {
                (0..steps).for_each(|step| ring.fill(&a, &b, place, step));
            }
        }
    } else {
        // SAFETY: these are two whole groups, which have 168.
        unsafe { hopper::claim_registers::<232>() };
        let mut held = Results::NONE;
        for place in places::<1>(size) {
            let values = ring.multiply(warp, place, steps, |step| held.store(&c, warp, step));
            held = Results { values, place: Some(place) };
        }
        held.store_all(&c, warp);
    }
}
