//! The tiles do not divide evenly among the SMs, so some are idle in the last round. Now there are a few more tiles, and
//! narrower ones, so that every SM has nearly the same number of columns to multiply.

use core::iter::once;

use launchfit_device::hopper::{self, TensorMap};
use launchfit_device::prelude::*;

use super::Size;
use super::order::own_numbers;
use super::results::Results;
use super::ring::{self, Ring, WARPS};
use super::share::Shares;

#[kernel(max_threads = 384, min_blocks = 1)]
pub fn multiply(a: TensorMap<128>, b: TensorMap<32>, c: TensorMap<16>, size: Size) {
    let shares = Shares::new(size, thread::grid_dim_x() / 2);
    let mut places = own_numbers::<2>(shares.tiles()).map(|number| shares.place(number, thread::block_idx_x() % 2));
    let Some(first) = places.next() else { return };
    // A place takes several divisions, so the first copy does not also wait for the cluster to gather.
    let mut ring = Ring::<2>::start_early(384, |mut alone| alone.fill(&a, &b, first, 0));
    let (warp, steps) = (hopper::warp_index(), ring::steps(size));
    if warp >= WARPS {
        // SAFETY: these four warps are one group, which has 168.
        unsafe { hopper::release_registers::<40>() };
        if warp == WARPS && hopper::is_elected() {
            // The first stage is already being filled.
            ring.advance();
            for (place, from) in once((first, 1)).chain(places.map(|place| (place, 0))) {
                (from..steps).for_each(|step| ring.fill(&a, &b, place, step));
            }
            ring.finish();
        }
    } else {
        // SAFETY: these are two whole groups, which have 168.
        unsafe { hopper::claim_registers::<232>() };
        let (mut held, mut next) = (Results::NONE, Some(first));
        while let Some(place) = next {
            let values = ring.multiply(warp, place, steps, |step| {
                held.store(&c, warp, step);
                // Here the tensor cores need not wait for those divisions.
                if step == steps - 1 {
                    next = places.next();
                }
            });
            held = Results { values, place: Some(place) };
        }
        held.store_all(&c, warp);
    }
}
