//! A third warp group only starts copies, so it runs ahead into the next tile while the others finish this one.
//! It needs few registers, but every thread of a block is given the same number.

use launchfit_device::hopper::{self, TensorMap};
use launchfit_device::prelude::*;

use super::Size;
use super::order::places;
use super::results::Results;
use super::ring::{self, Ring, WARPS};

#[kernel]
pub fn multiply(a: TensorMap<128>, b: TensorMap<128>, c: TensorMap<16>, size: Size) {
    let (mut ring, warp, steps) = (Ring::<1>::start(384), hopper::warp_index(), ring::steps(size));
    if warp >= WARPS {
        if warp == WARPS && hopper::is_elected() {
            for place in places::<1>(size) {
                (0..steps).for_each(|step| ring.fill(&a, &b, place, step));
            }
        }
    } else {
        for place in places::<1>(size) {
            let values = ring.multiply(warp, place, steps, |_| {});
            Results { values, place: Some(place) }.store_all(&c, warp);
        }
    }
}
