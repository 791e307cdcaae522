//! The tiles do not divide evenly among the SMs, so some are idle in the last round. Now each gets the same number of steps.
//! A tile can be started by one cluster and finished by the next, which is sent its sums and adds to them in the same order.

use launchfit_device::hopper::{self, TensorMap};
use launchfit_device::prelude::*;

use super::Size;
use super::order::{self, corner};
use super::parcel::Parcel;
use super::results::Results;
use super::ring::{self, Ring, WARPS};
use super::share::Share;

#[kernel(max_threads = 384, min_blocks = 1)]
pub fn multiply(a: TensorMap<128>, b: TensorMap<128>, c: TensorMap<16>, size: Size, parcels: &[Parcel]) {
    let (mut ring, warp, steps) = (Ring::<2>::start(384), hopper::warp_index(), ring::steps(size));
    let (down, across) = order::extents::<2>(size);
    let share = Share::new(down * across, steps, order::cluster::<2>());
    let parcel = |block: u32| &parcels[(block * WARPS + warp % WARPS) as usize];
    let (own, earlier) = (parcel(thread::block_idx_x()), parcel(thread::block_idx_x().saturating_sub(2)));
    if warp >= WARPS {
        // SAFETY: these four warps are one group, which has 168.
        unsafe { hopper::release_registers::<40>() };
        if warp == WARPS && hopper::is_elected() {
            for (tile, end) in share.started() {
                (0..end).for_each(|step| ring.fill(&a, &b, corner::<2>(size, tile), step));
            }
            if let Some((tile, first)) = share.tail() {
                (first..steps).for_each(|step| ring.fill(&a, &b, corner::<2>(size, tile), step));
            }
            ring.finish();
        }
    } else {
        // SAFETY: these are two whole groups, which have 168.
        unsafe { hopper::claim_registers::<232>() };
        let mut held = Results::NONE;
        for (tile, end) in share.started() {
            let sums = ring.multiply(warp, end, |step| held.store(&c, warp, step));
            held = if end == steps {
                Results { values: sums.round(), corner: Some(corner::<2>(size, tile)) }
            } else {
                own.send(sums);
                Results::NONE
            };
        }
        if let Some((tile, first)) = share.tail() {
            let sums = ring.resume(earlier.receive(), warp, steps - first, |step| held.store(&c, warp, step));
            held = Results { values: sums.round(), corner: Some(corner::<2>(size, tile)) };
        }
        held.store_all(&c, warp);
    }
}
