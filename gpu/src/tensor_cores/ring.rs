//! Four stages of shared memory, which the copy engine fills and two warp groups multiply, in turn.
//!
//! ```text
//!            fill, then FULL              multiply, then EMPTY
//!   A, B  ------------------>  stage  ---------------------->  rows 0 to 63 of a tile of C, in warp group 0
//!                                                              rows 64 to 127, in warp group 1
//! ```
//!
//! A stage holds 64 terms of a tile's 128 x 256 sums. The `BLOCKS` of a cluster work on tiles of the same columns, so each
//! copies a part of B for them all, and a stage is only empty when they have all read it.

use launchfit_device::hopper::{Barrier, Sums, TensorMap, Tile, cluster};
use launchfit_device::prelude::*;

use super::Size;

const STAGES: usize = 4;
/// The warps that multiply. They come first in the block.
pub const WARPS: u32 = 8;

shared! {
    static A: [Tile<128>; STAGES];
    static B: [Tile<256>; STAGES];
    static FULL: [Barrier; STAGES];
    static EMPTY: [Barrier; STAGES];
}

/// The stages that make one tile. Terms past the last are zeros.
#[inline(always)]
pub fn steps(size: Size) -> u32 {
    size.k.div_ceil(64).max(4)
}

/// A place in the ring, as the number of stages that have been passed.
#[derive(Clone, Copy)]
pub struct Ring<const BLOCKS: u32>(u32);

impl<const BLOCKS: u32> Ring<BLOCKS> {
    /// Every thread of the cluster makes this call. It panics unless a block has `threads`.
    #[inline(always)]
    pub fn start(threads: u32) -> Self {
        assert!(thread::block_size() == threads && cluster::size() == BLOCKS);
        if thread::index_in_block() == 0 {
            // SAFETY: each kernel starts one ring. A round has the arrival of the thread that fills, or one for each warp.
            unsafe {
                FULL.iter().for_each(|full| full.init(1));
                EMPTY.iter().for_each(|empty| empty.init(BLOCKS * WARPS));
            }
        }
        if BLOCKS == 1 {
            thread::sync_threads()
        } else {
            cluster::sync()
        }
        Self(0)
    }

    /// The next stage, and how often the ring has come round to it before.
    #[inline(always)]
    fn advance(&mut self) -> (usize, u32) {
        self.0 += 1;
        ((self.0 - 1) as usize % STAGES, (self.0 - 1) / STAGES as u32)
    }

    /// Starts the copies for one step of the tile with this corner, once there is a stage for them. One thread makes the call.
    #[inline(always)]
    pub fn fill(&mut self, a: &TensorMap<128>, b: &TensorMap<128>, (top, left): (u32, u32), step: u32) {
        let (stage, round) = self.advance();
        EMPTY[stage].wait(round.wrapping_sub(1));
        let (term, full, halves) = (64 * step, &FULL[stage], B[stage].parts());
        // SAFETY: every block waits for each stage, and one of a cluster then stays for the others, in `finish`.
        unsafe {
            full.arrive_expecting(Tile::<128>::BYTES + Tile::<256>::BYTES);
            a.load((top, term), &A[stage], full);
            if BLOCKS == 1 {
                unroll!(2, |half| b.load((left + 128 * half as u32, term), &halves[half], full));
            } else {
                let half = cluster::rank() % 2;
                b.load_for_cluster(2, (left + 128 * half, term), &halves[half as usize], full);
            }
        }
    }

    /// Keeps the thread that fills, and so its block, until the other block of its cluster has no more use for it.
    #[inline(always)]
    #[allow(dead_code, reason = "only a cluster needs it")]
    pub fn finish(mut self) {
        unroll!(STAGES, |_| {
            let (stage, round) = self.advance();
            EMPTY[stage].wait(round.wrapping_sub(1));
        });
    }

    /// Multiplies at least four steps of one tile, and calls `meanwhile` with each step's number while the tensor cores work on
    /// that step. The first four numbers are constants to the compiler.
    #[inline(always)]
    pub fn multiply(&mut self, warp: u32, steps: u32, meanwhile: impl FnMut(u32)) -> Sums {
        let (a, b) = self.take(warp);
        self.go_on(Sums::product(a, b), warp, steps, meanwhile)
    }

    /// The same, for a tile whose earlier steps have given `sums`.
    #[inline(always)]
    #[allow(dead_code, reason = "only the last step splits tiles")]
    pub fn resume(&mut self, mut sums: Sums, warp: u32, steps: u32, meanwhile: impl FnMut(u32)) -> Sums {
        let (a, b) = self.take(warp);
        sums.add_product(a, b);
        self.go_on(sums, warp, steps, meanwhile)
    }

    /// All but the start of the first step.
    #[inline(always)]
    fn go_on(&mut self, mut sums: Sums, warp: u32, steps: u32, mut meanwhile: impl FnMut(u32)) -> Sums {
        meanwhile(0);
        unroll!(3, |step| {
            self.add(warp, &mut sums);
            meanwhile(step as u32 + 1);
        });
        for step in 4..steps {
            no_unroll!();
            self.add(warp, &mut sums);
            meanwhile(step);
        }
        sums.wait::<0>();
        Self::release(self.0 - 1);
        sums
    }

    /// Starts a step's product, and only then waits for the one before it, so that the tensor cores always have work.
    #[inline(always)]
    fn add(&mut self, warp: u32, sums: &mut Sums) {
        let (a, b) = self.take(warp);
        sums.add_product(a, b);
        sums.wait::<1>();
        Self::release(self.0 - 2);
    }

    /// This warp group's factors in the next stage, once they are there.
    #[inline(always)]
    fn take(&mut self, warp: u32) -> (&'static Tile<64>, &'static Tile<256>) {
        let (stage, round) = self.advance();
        FULL[stage].wait(round);
        (&A[stage].parts()[warp as usize / 4 % 2], &B[stage])
    }

    /// Tells each block of the cluster that this warp has read the stage at a place.
    #[inline(always)]
    fn release(place: u32) {
        let (empty, lane) = (&EMPTY[place as usize % STAGES], warp::lane_id());
        match BLOCKS {
            // SAFETY: each warp arrives once for each time that the stage is filled.
            1 if lane == 0 => unsafe { empty.arrive() },
            // SAFETY: the cluster has that block, which waits for this arrival in `fill` or `finish`.
            2 if lane < 2 => unsafe { empty.arrive_in(lane) },
            _ => {}
        }
    }
}
