//! The limits of every architecture, and the register arithmetic that follows from them.

use serde::Serialize;

use crate::Arch;

/// Threads per warp, on every architecture.
pub const WARP: u32 = 32;

const K: u32 = 1024;

/// What an architecture allows a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Limits {
    /// The most threads in a block.
    pub threads_per_block: u32,
    /// The largest extent of a block along x, y and z.
    pub block_extents: [u32; 3],
    /// The largest extent of a grid along x, y and z.
    pub grid_extents: [u32; 3],
    /// The most threads resident on an SM.
    pub threads_per_sm: u32,
    /// The most blocks resident on an SM.
    pub blocks_per_sm: u32,
    /// The named barriers that an SM's blocks share, where they limit occupancy.
    pub barriers_per_sm: Option<u32>,
    /// The most registers that a thread can have.
    pub registers_per_thread: u32,
    /// The most registers that a block can have.
    pub registers_per_block: u32,
    /// The size of an SM's register file.
    pub registers_per_sm: u32,
    /// A warp's registers are rounded up to a multiple of this.
    pub register_unit: u32,
    /// A block's warps are rounded up to a multiple of this when its registers are counted.
    pub warp_unit: u32,
    /// The parts of the register file. A warp's registers lie within one.
    pub register_partitions: u32,
    /// Shared memory per block without opting in.
    pub shared_bytes_per_block: u32,
    /// Shared memory per block after opting in.
    pub shared_bytes_opt_in: u32,
    /// Shared memory per block in the oversized mode, which only some GPUs have.
    pub shared_bytes_oversized: u32,
    /// Shared memory per SM.
    pub shared_bytes_per_sm: u32,
    /// Shared memory that the driver adds to every block.
    pub shared_bytes_reserved: u32,
    /// A block's shared memory is rounded up to a multiple of this.
    pub shared_bytes_unit: u32,
    /// The size of the largest parameter list.
    pub parameter_bytes: u32,
    /// Whether it has cooperative launches.
    pub cooperative: bool,
    /// The most blocks in a cluster; 0 where there are no clusters.
    pub cluster_blocks: u32,
    /// The most blocks in a cluster after allowing sizes that are not portable.
    pub cluster_blocks_opt_in: u32,
}

/// One row of the table of architectures.
pub(super) struct Row {
    pub arch: Arch,
    pub family: &'static str,
    pub limits: Limits,
    pub source: &'static str,
}

const GUIDE: &str = "CUDA Programming Guide, Compute Capabilities; cuda_occupancy.h; ptxas 13.0";
const TRAITS: &str = "libcu++ arch_traits; cuda_occupancy.h; ptxas 12.9 or 13.0";
const PTXAS: &str = "ptxas 11.8 or 12.9; cuda_occupancy.h; sizes per SM as the Programming Guide of the time is quoted";
const KEPLER: &str = "cuda_occupancy.h; sizes as the Programming Guide of the time is quoted, and deviceQuery on a TK1";
const FERMI: &str = "a public copy of the Occupancy Calculator's table; two reported launches";
const RECENT: &str = "libcu++ arch_traits and cuda_occupancy.h of CUDA 13.5";
const THOR: &str = "sm_110 under its name in CUDA 12; cuda_occupancy.h; ptxas 12.9";

#[rustfmt::skip]
pub(super) static TABLE: [Row; 28] = [
    //                       per SM:                             per block:
    //  sm_  family          threads blocks barriers regs  KiB   regs  KiB  cluster
    row( 20, "Fermi",       [1536,    8,     0,       32,   48], [32,   48,  0], FERMI),
    row( 21, "Fermi",       [1536,    8,     0,       32,   48], [32,   48,  0], FERMI),
    row( 30, "Kepler",      [2048,   16,     0,       64,   48], [64,   48,  0], KEPLER),
    row( 32, "Kepler",      [2048,   16,     0,       64,   48], [32,   48,  0], KEPLER),
    row( 35, "Kepler",      [2048,   16,     0,       64,   48], [64,   48,  0], PTXAS),
    row( 37, "Kepler",      [2048,   16,     0,      128,  112], [64,   48,  0], PTXAS),
    row( 50, "Maxwell",     [2048,   32,     0,       64,   64], [64,   48,  0], PTXAS),
    row( 52, "Maxwell",     [2048,   32,     0,       64,   96], [64,   48,  0], PTXAS),
    row( 53, "Maxwell",     [2048,   32,     0,       64,   64], [32,   48,  0], PTXAS),
    row( 60, "Pascal",      [2048,   32,     0,       64,   64], [64,   48,  0], TRAITS),
    row( 61, "Pascal",      [2048,   32,     0,       64,   96], [64,   48,  0], TRAITS),
    row( 62, "Pascal",      [2048,   32,     0,       64,   64], [32,   48,  0], TRAITS),
    row( 70, "Volta",       [2048,   32,     0,       64,   96], [64,   96,  0], TRAITS),
    row( 72, "Volta",       [2048,   32,     0,       64,   96], [64,   96,  0], PTXAS),
    row( 75, "Turing",      [1024,   16,     0,       64,   64], [64,   64,  0], GUIDE),
    row( 80, "Ampere",      [2048,   32,     0,       64,  164], [64,  163,  0], GUIDE),
    row( 86, "Ampere",      [1536,   16,     0,       64,  100], [64,   99,  0], GUIDE),
    row( 87, "Ampere",      [1536,   16,     0,       64,  164], [64,  163,  0], GUIDE),
    row( 88, "Ampere",      [1536,   16,     0,       64,  100], [64,   99,  0], TRAITS),
    row( 89, "Ada",         [1536,   24,     0,       64,  100], [64,   99,  0], GUIDE),
    row( 90, "Hopper",      [2048,   32,    64,       64,  228], [64,  227, 16], GUIDE),
    row(100, "Blackwell",   [2048,   32,    64,       64,  228], [64,  227, 16], GUIDE),
    row(101, "Blackwell",   [1536,   24,    24,       64,  228], [64,  227,  8], THOR),
    row(103, "Blackwell",   [2048,   32,    32,       64,  228], [64,  227, 16], RECENT),
    row(107, "Rubin",       [1024,   16,    16,       64,  228], [64,  227, 16], RECENT),
    row(110, "Blackwell",   [1536,   24,    24,       64,  228], [64,  227,  8], GUIDE),
    row(120, "Blackwell",   [1536,   24,    24,       64,  100], [64,   99,  8], GUIDE),
    row(121, "Blackwell",   [1536,   24,    24,       64,  100], [64,   99,  8], GUIDE),
];

/// Completes a row with the limits that change only between generations. Registers come in units of 1,024.
const fn row(
    sm: u8,
    family: &'static str,
    [threads, blocks, barriers, sm_registers, sm_kib]: [u32; 5],
    [block_registers, block_kib, cluster]: [u32; 3],
    source: &'static str,
) -> Row {
    let fermi = sm < 30;
    let limits = Limits {
        threads_per_block: 1024,
        block_extents: [1024, 1024, 64],
        grid_extents: [if fermi { 65_535 } else { (1 << 31) - 1 }, 65_535, 65_535],
        threads_per_sm: threads,
        blocks_per_sm: blocks,
        barriers_per_sm: if barriers > 0 { Some(barriers) } else { None },
        registers_per_thread: if sm <= 30 { 63 } else { 255 },
        registers_per_block: block_registers * K,
        registers_per_sm: sm_registers * K,
        register_unit: if fermi { 64 } else { 256 },
        warp_unit: if fermi { 2 } else { 4 },
        register_partitions: if fermi || sm == 60 { 2 } else { 4 },
        shared_bytes_per_block: 48 * K,
        shared_bytes_opt_in: block_kib * K,
        shared_bytes_oversized: if sm == 107 { 327 } else { block_kib } * K,
        shared_bytes_per_sm: sm_kib * K,
        shared_bytes_reserved: if sm >= 80 { K } else { 0 },
        shared_bytes_unit: if fermi || sm >= 80 { 128 } else { 256 },
        parameter_bytes: if sm >= 70 { 32_764 } else { 4096 },
        cooperative: sm >= 60,
        cluster_blocks: if cluster > 0 { 8 } else { 0 },
        cluster_blocks_opt_in: cluster,
    };
    Row { arch: Arch::new(sm / 10, sm % 10), family, limits, source }
}

/// The row for `arch`, if the table has it.
pub(super) fn find(arch: Arch) -> Option<&'static Row> {
    TABLE.iter().find(|row| row.arch == arch.base())
}

impl Limits {
    /// The registers that one warp is charged when each thread uses `registers`.
    pub fn registers_per_warp(&self, registers: u32) -> u64 {
        (u64::from(registers) * u64::from(WARP)).next_multiple_of(self.register_unit.into())
    }

    /// The warps that a block of `threads` is charged for.
    pub fn charged_warps(&self, threads: u64) -> u64 {
        let warps = threads.div_ceil(WARP.into());
        warps.next_multiple_of(self.warp_unit.into())
    }

    /// The largest block that launches with `registers` per thread.
    pub fn max_block(&self, registers: u32) -> u32 {
        if registers > self.registers_per_thread {
            return 0;
        }
        let per_warp = self.registers_per_warp(registers).max(1) as u32;
        let warps = self.registers_per_block / per_warp / self.warp_unit * self.warp_unit;
        warps.saturating_mul(WARP).min(self.threads_per_block)
    }

    /// The most registers per thread with which a block of `threads` launches. `None` if no count would do.
    pub fn max_registers(&self, threads: u64) -> Option<u32> {
        (1..=self.threads_per_block.into()).contains(&threads).then(|| {
            let per_warp = self.registers_per_block / self.charged_warps(threads) as u32;
            let per_warp = per_warp / self.register_unit * self.register_unit;
            (per_warp / WARP).min(self.registers_per_thread)
        })
    }
}
