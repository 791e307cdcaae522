//! A warp's part of a finished tile, on its way from registers through shared memory to C.

use launchfit_device::hopper::{self, Rounded, TensorMap, Tile};
use launchfit_device::prelude::*;

use super::order::Place;
use super::ring::WARPS;

shared! {
    /// A warp writes one of its two while the copy engine reads the other.
    static OUTBOXES: [[Tile<16>; 2]; WARPS as usize];
}

pub struct Results {
    pub values: Rounded,
    pub place: Option<Place>,
}

impl Results {
    #[allow(dead_code, reason = "the first steps hold no results")]
    pub const NONE: Self = Self { values: Rounded::ZERO, place: None };

    /// Starts to store one of the four quarters of the columns, which go in order. A higher number stores nothing.
    #[inline(always)]
    pub fn store(&self, c: &TensorMap<16>, warp: u32, quarter: u32) {
        let Some(Place { top, left, columns }) = self.place.filter(|place| quarter < place.columns.div_ceil(64)) else {
            return;
        };
        let outbox = &OUTBOXES[(warp % WARPS) as usize][quarter as usize % 2];
        match quarter {
            // If the last tile had three quarters, its last store reads this same outbox.
            0 => hopper::wait_for_stores::<0>(),
            _ => hopper::wait_for_stores::<1>(),
        }
        unroll!(4, |known| if known as u32 == quarter {
            self.values.write(known, outbox);
        });
        if hopper::is_elected() {
            // SAFETY: every kernel's last store is in `store_all`, which waits.
            unsafe { c.store((top + 16 * warp, left + Rounded::first_column(quarter, columns)), outbox) };
        }
    }

    /// Stores them all, and waits for that.
    #[inline(always)]
    pub fn store_all(&self, c: &TensorMap<16>, warp: u32) {
        unroll!(4, |quarter| self.store(c, warp, quarter as u32));
        hopper::wait_for_stores::<0>();
    }
}
