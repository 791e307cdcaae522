//! The kernel that the manual shows for Hopper.

use launchfit_device::hopper::{self, Barrier, Sums, TensorMap, Tile};
use launchfit_device::prelude::*;

shared! {
    static A: Tile<64>;
    static B: Tile<256>;
    static C: [[Tile<16>; 4]; 4];
    static FULL: Barrier;
}

#[kernel(block = 128)]
pub fn group_product(a: TensorMap<64>, b: TensorMap<256>, c: TensorMap<16>) {
    if thread::index_in_block() == 0 {
        // SAFETY: the barrier is started once and gets its one arrival, and the block waits for both copies below.
        unsafe {
            FULL.init(1);
            FULL.arrive_expecting(Tile::<64>::BYTES + Tile::<256>::BYTES);
            a.load((0, 0), &A, &FULL);
            b.load((0, 0), &B, &FULL);
        }
    }
    thread::sync_threads();
    FULL.wait(0);

    let (results, warp) = (Sums::product(&A, &B).round(), hopper::warp_index());
    unroll!(4, |quarter| {
        let tile = &C[warp as usize][quarter];
        results.write(quarter, tile);
        if hopper::is_elected() {
            // SAFETY: this thread waits for the copy below.
            unsafe { c.store((16 * warp, 64 * quarter as u32), tile) };
        }
    });
    hopper::wait_for_stores::<0>();
}
