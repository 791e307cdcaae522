//! The results wait in 64 more registers, and are stored while the tensor cores already work on the next tile.
//! Two warp groups could have that many, but the producer is charged for them too, and the block no longer fits.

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
        let mut held = Results::NONE;
        for place in places::<1>(size) {
            let values = ring.multiply(warp, place, steps, |step| held.store(&c, warp, step));
            held = Results { values, place: Some(place) };
        }
        held.store_all(&c, warp);
    }
}
