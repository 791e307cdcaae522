//! How many blocks an SM holds, and which block sizes follow from that.

use serde::Serialize;

use super::{Launch, SharedOptIn};
use crate::gpu::WARP;
use crate::{Arch, Dim3, Gpu, Kernel, Limits};

/// The sizes that an SM's shared memory can be given, up to all that it has.
const CARVEOUTS_KIB: [u32; 10] = [0, 8, 16, 32, 64, 100, 132, 164, 196, 228];

/// What keeps one more block off an SM.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Limiter {
    /// The SM holds no more warps.
    Warps,
    /// The SM holds no more blocks.
    Blocks,
    /// Its register file is full.
    Registers,
    /// Its shared memory is full.
    SharedMemory,
    /// Its named barriers are all taken.
    Barriers,
}

/// How full one SM is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Occupancy {
    /// Resident blocks, as `cuOccupancyMaxActiveBlocksPerMultiprocessor` counts them.
    pub blocks_per_sm: u32,
    /// Resident warps.
    pub warps_per_sm: u32,
    /// The most warps that the SM holds.
    pub max_warps_per_sm: u32,
    /// The limit that is reached; of several, the first in [`Limiter`].
    pub limiter: Limiter,
}

impl Occupancy {
    /// Resident warps as a fraction of the most that the SM holds.
    pub fn fraction(&self) -> f64 {
        f64::from(self.warps_per_sm) / f64::from(self.max_warps_per_sm)
    }
}

/// What a kernel must get down to for an SM to hold more of its blocks.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct OccupancyStep {
    /// Registers per thread, if it has too many.
    pub registers: Option<u32>,
    /// Static and dynamic shared memory per block, if it has too much.
    pub shared_bytes: Option<u64>,
    /// Resident blocks after the step.
    pub blocks_per_sm: u32,
    /// Occupancy after the step, from 0 to 1.
    pub occupancy: f64,
}

/// The most threads per block for this kernel, as the driver's `MAX_THREADS_PER_BLOCK` attribute gives it.
///
/// `None` if its registers are unknown. This does not allocate.
pub fn max_block(kernel: &Kernel, gpu: &Gpu) -> Option<u32> {
    Some(block_ceiling(kernel, gpu.limits(), kernel.registers?))
}

/// The occupancy of a launch. `None` if its block or the kernel's registers are unknown. This does not allocate.
pub fn occupancy(kernel: &Kernel, gpu: &Gpu, launch: &Launch) -> Option<Occupancy> {
    kernel.registers?;
    Some(Demand::new(kernel, gpu, launch).occupancy(launch.threads_of(kernel)?))
}

/// The largest of the blocks that keep the most threads resident, as `cuOccupancyMaxPotentialBlockSize` chooses it.
///
/// It ignores the launch's own block, and is 0 if no block fits. This does not allocate.
pub fn suggested_block(kernel: &Kernel, gpu: &Gpu, launch: &Launch) -> Option<u32> {
    let ceiling = max_block(kernel, gpu)?;
    let demand = Demand::new(kernel, gpu, launch);
    let sizes = (1..=ceiling.div_ceil(WARP)).map(|warps| (warps * WARP).min(ceiling));
    let resident = |threads: u32| threads * demand.occupancy(threads.into()).blocks_per_sm;
    let best = sizes.max_by_key(|&threads| resident(threads));
    Some(best.filter(|&threads| resident(threads) > 0).unwrap_or(0))
}

/// The largest block that `registers` and the kernel's declarations allow.
pub(super) fn block_ceiling(kernel: &Kernel, limits: &Limits, registers: u32) -> u32 {
    let required = kernel.required_block.map(|block| Dim3(block).count());
    let declared = required.into_iter().chain(kernel.launch_bound.map(u64::from));
    declared.fold(limits.max_block(registers).into(), u64::min) as u32
}

/// The shared memory of a block, and what it is allowed.
pub(crate) struct Shared {
    pub static_bytes: u64,
    pub total_bytes: u64,
    pub static_limit_bytes: u64,
    pub total_limit_bytes: u64,
}

impl Shared {
    pub fn new(kernel: &Kernel, gpu: &Gpu, launch: &Launch) -> Self {
        let static_bytes = kernel.static_shared_bytes.unwrap_or(0);
        let default = u64::from(gpu.limits().shared_bytes_per_block);
        let most = u64::from(gpu.limits().shared_bytes_opt_in);
        // Only code for a single architecture, such as sm_90a, can declare more than the default statically.
        let specific = Arch::is_specific(kernel.arch.unwrap_or(gpu.arch()));
        let static_limit_bytes = if specific { most } else { default };
        Self {
            static_bytes,
            total_bytes: static_bytes.saturating_add(launch.dynamic_shared_bytes),
            static_limit_bytes,
            total_limit_bytes: match launch.shared_opt_in {
                // The driver opts in for such a kernel by itself.
                SharedOptIn::No if specific && static_bytes > default => most,
                SharedOptIn::No => default,
                SharedOptIn::Oversized => most.max(gpu.limits().shared_bytes_oversized.into()),
                SharedOptIn::AsNeeded => most,
                SharedOptIn::Bytes(dynamic) => static_bytes.saturating_add(dynamic).min(most),
            },
        }
    }

    fn fits(&self) -> bool {
        self.static_bytes <= self.static_limit_bytes && self.total_bytes <= self.total_limit_bytes
    }
}

/// What each block of a kernel asks of an SM. Whatever is unknown counts as nothing.
#[derive(Clone, Copy)]
pub(crate) struct Demand<'a> {
    limits: &'a Limits,
    registers: u32,
    /// `None` if a block may not have as much as it asks for.
    shared_bytes: Option<u64>,
    barriers: u32,
    /// The shared memory that it prefers an SM to have.
    carveout_bytes: Option<u32>,
}

impl<'a> Demand<'a> {
    pub fn new(kernel: &Kernel, gpu: &'a Gpu, launch: &Launch) -> Self {
        let shared = Shared::new(kernel, gpu, launch);
        Self {
            limits: gpu.limits(),
            registers: kernel.registers.unwrap_or(0),
            shared_bytes: shared.fits().then_some(shared.total_bytes),
            barriers: kernel.barriers.unwrap_or(0),
            carveout_bytes: launch.carveout_percent.filter(|_| gpu.arch().major() >= 7).map(|percent| {
                let least = if gpu.arch().base() == Arch::new(7, 5) { 32 << 10 } else { 0 };
                (gpu.limits().shared_bytes_per_sm * percent.min(100) / 100).max(least)
            }),
        }
    }

    pub fn with_registers(self, registers: u32) -> Self {
        Self { registers, ..self }
    }

    pub fn occupancy(&self, threads: u64) -> Occupancy {
        let limits = self.limits;
        let max_warps_per_sm = limits.threads_per_sm / WARP;
        let legal = (1..=limits.threads_per_block.into()).contains(&threads);
        let warps = if legal { (threads as u32).div_ceil(WARP) } else { u32::MAX };
        let by_barriers = limits.barriers_per_sm.and_then(|all| all.checked_div(self.barriers));
        let bounds = [
            (Limiter::Warps, max_warps_per_sm / warps),
            (Limiter::Blocks, limits.blocks_per_sm),
            (Limiter::Registers, self.blocks_by_registers(warps)),
            (Limiter::SharedMemory, self.blocks_by_shared()),
            (Limiter::Barriers, by_barriers.unwrap_or(u32::MAX)),
        ];
        let lower = |a: (Limiter, u32), b: (Limiter, u32)| if b.1 < a.1 { b } else { a };
        let (limiter, blocks_per_sm) = bounds.into_iter().fold(bounds[0], lower);
        Occupancy { blocks_per_sm, warps_per_sm: blocks_per_sm * warps, max_warps_per_sm, limiter }
    }

    fn blocks_by_registers(&self, warps: u32) -> u32 {
        let limits = self.limits;
        if warps > limits.max_block(self.registers).div_ceil(WARP) {
            return 0;
        }
        let per_warp = limits.registers_per_warp(self.registers) as u32;
        let partition = limits.registers_per_sm / limits.register_partitions;
        let resident = partition.checked_div(per_warp);
        resident.map_or(u32::MAX, |each| each * limits.register_partitions / warps)
    }

    fn blocks_by_shared(&self) -> u32 {
        let limits = self.limits;
        self.shared_bytes.map_or(0, |bytes| {
            let charged = (bytes as u32 + limits.shared_bytes_reserved).next_multiple_of(limits.shared_bytes_unit);
            let fitting =
                |bytes: u32| CARVEOUTS_KIB.iter().map(|kib| kib << 10).find(|&size| size >= bytes.max(charged));
            let per_sm = self.carveout_bytes.and_then(fitting).unwrap_or(u32::MAX).min(limits.shared_bytes_per_sm);
            // Only an oversized block is larger than that, and it has the SM to itself.
            per_sm.max(charged).checked_div(charged).unwrap_or(u32::MAX)
        })
    }

    /// The smallest savings that make room for another block, if savings can.
    pub fn next_step(&self, threads: u64) -> Option<OccupancyStep> {
        let limits = self.limits;
        let now = self.occupancy(threads);
        let warps = now.warps_per_sm.checked_div(now.blocks_per_sm)?;
        let wanted = now.blocks_per_sm + 1;
        let registers =
            (0..=self.registers).rfind(|&count| self.with_registers(count).blocks_by_registers(warps) >= wanted)?;
        let share = limits.shared_bytes_per_sm / wanted / limits.shared_bytes_unit * limits.shared_bytes_unit;
        let room = share.checked_sub(limits.shared_bytes_reserved)?;
        let shared_bytes = self.shared_bytes?.min(room.into());
        let after = Self { shared_bytes: Some(shared_bytes), ..self.with_registers(registers) }.occupancy(threads);
        (after.blocks_per_sm >= wanted).then(|| OccupancyStep {
            registers: (registers < self.registers).then_some(registers),
            shared_bytes: (Some(shared_bytes) < self.shared_bytes).then_some(shared_bytes),
            blocks_per_sm: after.blocks_per_sm,
            occupancy: after.fraction(),
        })
    }
}
