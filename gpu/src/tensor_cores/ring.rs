//! Four stages of shared memory, which the copy engine fills and two warp groups multiply, in turn.
//!
//! ```text
//!        fill,            multiply,
//!        then FULL        then EMPTY
//! A, B  --------->  stage  -------->  a tile of C
//!                                     rows 0 to 63: group 0
//!                                     rows 64 to 127: group 1
//! ```
//!
//! A stage holds 64 terms of a tile's 128 x 256 sums. The `BLOCKS` of a cluster work on tiles of the same columns, so each
//! copies a part of B for them all, and a stage is only empty when they have all read it.

use launchfit_device::hopper::{self, Barrier, Rounded, Sums, TensorMap, Tile, cluster};
use launchfit_device::prelude::*;

use super::Size;
use super::order::Place;

const STAGES: usize = 4;
/// The warps that multiply. They come first in the block.
pub const WARPS: u32 = 8;

shared! {
    static A: [Tile<128>; STAGES];
    static B: [Tile<256>; STAGES];
    static FULL: [Barrier; STAGES];
    static EMPTY: [Barrier; STAGES];
}

/// The stages that make one tile. Terms past the last are zeros. There are at least four, because the last tile's
/// results are stored one quarter in each.
#[inline(always)]
pub fn steps(size: Size) -> u32 {
    size.k.div_ceil(64).max(4)
}

/// A position in the ring, as the number of stages that have been passed.
#[derive(Clone, Copy)]
pub struct Ring<const BLOCKS: u32>(u32);

impl<const BLOCKS: u32> Ring<BLOCKS> {
    /// Every thread of the cluster makes this call. It panics unless a block has `threads`, and a cluster has `BLOCKS` along x.
    #[inline(always)]
    #[allow(dead_code, reason = "the last step starts early")]
    pub fn start(threads: u32) -> Self {
        Self::start_early(threads, |_| {})
    }

    /// The same, but one thread calls `early` before it waits for the others, with a ring that copies for this block alone.
    #[inline(always)]
    pub fn start_early(threads: u32, early: impl FnOnce(Ring<1>)) -> Self {
        assert!(thread::block_size() == threads && cluster::size() == BLOCKS);
        assert!(cluster::rank() == thread::block_idx_x() % BLOCKS);
        if hopper::warp_index() == 0 && hopper::is_elected() {
            // SAFETY: each kernel starts one ring. A round has the arrival of the thread that fills, or one for each warp.
            unsafe {
                FULL.iter().for_each(|full| full.init(1));
                EMPTY.iter().for_each(|empty| empty.init(BLOCKS * WARPS));
            }
            early(Ring(0));
        }
        if BLOCKS == 1 {
            thread::sync_threads()
        } else {
            cluster::sync_barriers()
        }
        Self(0)
    }

    /// The next stage, and how often the ring has come round to it before.
    #[inline(always)]
    pub fn advance(&mut self) -> (usize, u32) {
        self.0 += 1;
        ((self.0 - 1) as usize % STAGES, (self.0 - 1) / STAGES as u32)
    }

    /// Starts the copies for one step of a tile, once there is a stage for them. One thread makes the call.
    #[inline(always)]
    pub fn fill<const ROWS: usize>(&mut self, a: &TensorMap<128>, b: &TensorMap<ROWS>, place: Place, step: u32) {
        let (stage, round) = self.advance();
        // This waits until the round before has been read. In the first round it passes at once.
        EMPTY[stage].wait(round.wrapping_sub(1));
        let (term, full, parts) = (64 * step, &FULL[stage], place.columns.min(256).div_ceil(ROWS as u32));
        // SAFETY: every block waits for each stage, and one of a cluster then stays for the others, in `finish`.
        unsafe {
            full.arrive_expecting(Tile::<128>::BYTES + parts * Tile::<ROWS>::BYTES);
            a.load((place.top, term), &A[stage], full);
            for turn in 0..256 / ROWS as u32 / BLOCKS {
                let part = BLOCKS * turn + thread::block_idx_x() % BLOCKS;
                let (corner, tile) = ((place.left + ROWS as u32 * part, term), &B[stage].parts()[part as usize]);
                match BLOCKS {
                    _ if part >= parts => {}
                    1 => b.load(corner, tile, full),
                    _ => b.load_for_cluster(BLOCKS, corner, tile, full),
                }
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

    /// Multiplies the steps of one tile, and calls `meanwhile` with each step's number while the tensor cores work on that step.
    #[inline(always)]
    pub fn multiply(&mut self, warp: u32, place: Place, steps: u32, meanwhile: impl FnMut(u32)) -> Rounded {
        // Each width is another instruction. It is chosen out here, or ptxas would wait for each product before the next.
        match place.columns / 16 {
            8 => self.multiply_columns::<128>(warp, steps, meanwhile),
            9 => self.multiply_columns::<144>(warp, steps, meanwhile),
            10 => self.multiply_columns::<160>(warp, steps, meanwhile),
            11 => self.multiply_columns::<176>(warp, steps, meanwhile),
            12 => self.multiply_columns::<192>(warp, steps, meanwhile),
            13 => self.multiply_columns::<208>(warp, steps, meanwhile),
            14 => self.multiply_columns::<224>(warp, steps, meanwhile),
            15 => self.multiply_columns::<240>(warp, steps, meanwhile),
            _ => self.multiply_columns::<256>(warp, steps, meanwhile),
        }
    }

    #[inline(always)]
    fn multiply_columns<const COLUMNS: u32>(
        &mut self,
        warp: u32,
        steps: u32,
        mut meanwhile: impl FnMut(u32),
    ) -> Rounded {
        let (a, b) = self.take(warp);
        let mut sums = Sums::<COLUMNS>::narrow_product(a, b);
        meanwhile(0);
        for step in 1..steps {
            no_unroll!();
            // A product starts before the last one is waited for, so that the tensor cores always have work.
            let (a, b) = self.take(warp);
            sums.add_product(a, b);
            sums.wait::<1>();
            Self::release(self.0 - 2);
            meanwhile(step);
        }
        sums.wait::<0>();
        Self::release(self.0 - 1);
        sums.round()
    }

    /// This warp group's factors in the next stage, once they are there.
    #[inline(always)]
    fn take(&mut self, warp: u32) -> (&'static Tile<64>, &'static Tile<256>) {
        let (stage, round) = self.advance();
        FULL[stage].wait(round);
        (&A[stage].parts()[warp as usize / 4 % 2], &B[stage])
    }

    /// Tells each block of the cluster that this warp has read the stage at a position.
    #[inline(always)]
    fn release(position: u32) {
        let (empty, lane) = (&EMPTY[position as usize % STAGES], warp::lane_id());
        match BLOCKS {
            // SAFETY: each warp arrives once for each time that the stage is filled.
            1 if lane == 0 => unsafe { empty.arrive() },
            // SAFETY: the cluster has that block, which waits for this arrival in `fill` or `finish`.
            2 if lane < 2 => unsafe { empty.arrive_in(lane) },
            _ => {}
        }
    }
}
