//! Changes that make a refused launch succeed.

use std::mem::discriminant;

use serde::Serialize;

use super::budget::{DEFAULT_HEAP_BYTES, MAX_STACK_BYTES, Memory};
use super::occupancy::{Shared, block_ceiling};
use super::{Launch, Rule, SharedOptIn, Violation, moves, stack_reservation, violations};
use crate::{Arch, Code, Dim3, Gpu, Kernel, Release};

const MOST_FIXES: usize = 4;
/// Bounds the search where the kernel's own declarations contradict each other and no fix exists.
const MOST_TRIALS: usize = 256;

/// One change to a kernel, its launch or its context. A size is the largest that will do, but for free memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "change", content = "to", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Change {
    /// Launch this block.
    Block(Dim3),
    /// Launch this grid.
    Grid(Dim3),
    /// Launch this cluster, or none.
    Cluster(Option<Dim3>),
    /// Allow clusters of a size that is not portable.
    ClusterOptIn,
    /// Use an ordinary launch.
    NotCooperative,
    /// Use this many registers per thread.
    Registers(u32),
    /// Declare this launch bound.
    LaunchBound(u32),
    /// Opt in to this many bytes of dynamic shared memory.
    SharedOptIn(u64),
    /// Ask for this many bytes of dynamic shared memory.
    DynamicShared(u64),
    /// Declare this many bytes of static shared memory.
    StaticShared(u64),
    /// Use this many bytes of stack per thread.
    Stack(u64),
    /// Set the heap limit to this many bytes.
    HeapLimit(u64),
    /// Leave at least this many bytes of device memory free.
    FreeMemory(u64),
    /// Declare this many bytes of parameters.
    Parameters(u64),
    /// Pass this many bytes of arguments.
    Arguments(u64),
    /// Compile the kernel for this architecture.
    CompileFor(Arch),
    /// Allow the compiler this many registers per thread.
    RegisterCap(u32),
    /// Install a driver for this release of CUDA, or a later one.
    DriverFor(Release),
}

impl Change {
    fn apply(self, kernel: &mut Kernel, launch: &mut Launch) {
        match self {
            Self::Block(block) => launch.block = Some(block),
            Self::Grid(grid) => launch.grid = Some(grid),
            Self::Cluster(cluster) => {
                launch.cluster = cluster;
                kernel.needs_cluster &= cluster.is_some();
                kernel.required_cluster = kernel.required_cluster.and(cluster).map(|shape| shape.0);
            }
            Self::ClusterOptIn => launch.cluster_opt_in = true,
            Self::DriverFor(cuda) => launch.driver = cuda.driver(),
            Self::NotCooperative => launch.cooperative = false,
            Self::CompileFor(arch) => (kernel.arch, kernel.code) = (Some(arch), Some(Code::Cubin)),
            Self::Registers(count) | Self::RegisterCap(count) => kernel.registers = Some(count),
            Self::LaunchBound(threads) => kernel.launch_bound = Some(threads),
            Self::SharedOptIn(bytes) => launch.shared_opt_in = SharedOptIn::Bytes(bytes),
            Self::DynamicShared(bytes) => launch.dynamic_shared_bytes = bytes,
            Self::StaticShared(bytes) => kernel.static_shared_bytes = Some(bytes),
            Self::Stack(bytes) => kernel.stack_bytes = Some(bytes),
            Self::HeapLimit(bytes) => launch.heap_limit_bytes = Some(bytes),
            Self::FreeMemory(bytes) => launch.free_memory_bytes = Some(bytes),
            Self::Parameters(bytes) => kernel.parameter_bytes = Some(bytes),
            Self::Arguments(bytes) => launch.argument_bytes = Some(bytes),
        }
    }
}

/// Changes that together remove every violation.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(transparent)]
#[non_exhaustive]
pub struct Fix {
    /// The changes, all of which are needed.
    pub changes: Vec<Change>,
}

impl Fix {
    /// The kernel and the launch after the changes.
    pub fn applied(&self, kernel: &Kernel, launch: &Launch) -> (Kernel, Launch) {
        let (mut kernel, mut launch) = (kernel.clone(), *launch);
        for change in &self.changes {
            change.apply(&mut kernel, &mut launch);
        }
        (kernel, launch)
    }

    /// These changes and one more, which replaces an earlier one of its kind.
    fn and(&self, change: Change) -> Self {
        let mut changes = self.changes.clone();
        changes.retain(|earlier| discriminant(earlier) != discriminant(&change));
        changes.push(change);
        Self { changes }
    }
}

/// The ways to make a launch succeed, the least invasive first.
///
/// Removing one violation can leave or cause another, so this follows each choice until nothing is broken.
pub(super) fn fixes(kernel: &Kernel, gpu: &Gpu, launch: &Launch) -> Vec<Fix> {
    let mut found: Vec<Fix> = Vec::new();
    let mut seen = Vec::new();
    let mut pending = vec![Fix::default()];
    while let Some(fix) = pending.pop() {
        if found.len() == MOST_FIXES || seen.len() == MOST_TRIALS {
            break;
        }
        let state = fix.applied(kernel, launch);
        if seen.contains(&state) {
            continue;
        }
        let (kernel, launch) = &state;
        match violations(kernel, gpu, launch).first() {
            Some(violation) => {
                let choices = choices(violation, kernel, gpu, launch);
                // A new bound makes the compiler fit that block, so a smaller one is no part of the same fix.
                let is_rebounded = fix.changes.iter().any(|change| matches!(change, Change::LaunchBound(_)));
                let choices =
                    choices.into_iter().flatten().filter(|it| !(is_rebounded && matches!(it, Change::Block(_))));
                // Only the launch that was asked about is rescued from a hang, and not one that a change has led to.
                let choices = choices.filter(|_| !violation.hangs() || fix.changes.is_empty());
                pending.extend(choices.rev().map(|change| fix.and(change)));
            }
            None if fix.changes.is_empty() || moves::may_hang(kernel, gpu, launch) => {}
            None => found.push(fix),
        }
        seen.push(state);
    }
    found
}

/// The changes that each remove one violation, the least invasive first.
fn choices(violation: &Violation, kernel: &Kernel, gpu: &Gpu, launch: &Launch) -> [Option<Change>; 2] {
    let &Violation { needed, limit, rule, .. } = violation;
    let limits = gpu.limits();
    let cluster = launch.cluster_of(kernel);
    let smaller_block = || {
        if let Some(required) = kernel.required_block.map(Dim3) {
            return (launch.block != Some(required)).then_some(Change::Block(required));
        }
        // A register count that no block allows is a violation of its own.
        let registers = kernel.registers.filter(|&count| count <= limits.registers_per_thread);
        let threads = block_ceiling(kernel, limits, registers.unwrap_or(0));
        reshape(launch.block?, limits.block_extents, threads.into()).map(Change::Block)
    };
    let possible = |shape: &Dim3| (1..=limits.cluster_blocks_opt_in.into()).contains(&shape.count());
    let cluster_of = |blocks| Change::Cluster(cluster.and_then(|shape| reshape(shape, [u32::MAX; 3], blocks)));
    let grid_of = |blocks| {
        let mut grid = reshape(launch.grid?, limits.grid_extents, blocks)?;

        for (extent, step) in grid.0.iter_mut().zip(cluster.filter(possible).unwrap_or(1.into()).0) {
            *extent = (*extent - *extent % step).max(step);
        }
        Some(Change::Grid(grid))
    };
    let memory = Memory::new(kernel, gpu, launch);
    let more_memory = || {
        let wanted = memory.stack_growth_bytes.unwrap_or(0).checked_add(memory.heap_bytes.unwrap_or(0))?;
        let possible = gpu.memory_bytes().is_none_or(|all| wanted < all);
        (possible && launch.free_memory_bytes.is_some()).then_some(Change::FreeMemory(wanted))
    };
    match rule {
        Rule::Stated(_) => [None, None],
        Rule::Code => [Some(Change::CompileFor(gpu.arch())), None],
        Rule::Driver(reason) => [Some(Change::DriverFor(reason.cuda())), None],
        Rule::ClusterRank => [Some(cluster_of(limit)), None],
        Rule::NeedsCluster => [Some(Change::Cluster(Some(1.into()))), None],
        Rule::BlockThreads | Rule::RequiredBlock => [smaller_block(), None],
        Rule::BlockExtent(_) => [flatten(launch.block, limits.block_extents).map(Change::Block), smaller_block()],
        Rule::LaunchBound => [smaller_block(), needed.try_into().ok().map(Change::LaunchBound)],
        Rule::GridExtent(_) => [flatten(launch.grid, limits.grid_extents).map(Change::Grid), grid_of(u64::MAX)],
        Rule::StaticShared => [Some(Change::StaticShared(limit)), None],
        Rule::TotalShared => {
            let room = |total: u64| total.saturating_sub(Shared::new(kernel, gpu, launch).static_bytes);
            let most = u64::from(limits.shared_bytes_opt_in);
            let dynamic = launch.dynamic_shared_bytes;
            match needed <= most {
                true => [Some(Change::SharedOptIn(dynamic)), Some(Change::DynamicShared(room(limit)))],
                false => [Some(Change::DynamicShared(room(most))), None],
            }
        }
        Rule::ParameterList => [Some(Change::Parameters(limit)), None],
        Rule::ArgumentBuffer => [Some(Change::Arguments(limit)), None],
        Rule::Stack => [Some(Change::Stack(MAX_STACK_BYTES)), None],
        Rule::ClusterBlocks => [
            Some(cluster_of(limit)),
            (1..=limits.cluster_blocks_opt_in.into()).contains(&needed).then_some(Change::ClusterOptIn),
        ],
        Rule::RequiredCluster => [Some(Change::Cluster(kernel.required_cluster.map(Dim3))), None],
        Rule::ClusterDividesGrid(_) if !cluster.as_ref().is_some_and(possible) => {
            [Some(cluster_of(limits.cluster_blocks_opt_in.into())), None]
        }
        Rule::ClusterDividesGrid(axis) => {
            let padded = launch.grid.and_then(|mut grid| {
                grid.0[axis] = grid.0[axis].checked_next_multiple_of(limit as u32)?;
                (grid.0[axis] <= limits.grid_extents[axis]).then_some(Change::Grid(grid))
            });
            [padded.or_else(|| grid_of(u64::MAX)), None]
        }
        Rule::CooperativeSupport => [Some(Change::NotCooperative), None],
        Rule::Residency if kernel.grid_counts_clusters => {
            let clusters = limit / cluster.map_or(1, Dim3::count).max(1);
            let grid = launch.grid.and_then(|grid| reshape(grid, limits.grid_extents, clusters));
            [grid.map(Change::Grid), Some(Change::NotCooperative)]
        }
        Rule::Residency => [grid_of(limit), Some(Change::NotCooperative)],
        Rule::ThreadRegisters => [Some(Change::Registers(limits.registers_per_thread)), None],
        Rule::BlockRegisters => {
            let registers = launch.threads_of(kernel).and_then(|threads| limits.max_registers(threads));
            [smaller_block(), registers.map(Change::Registers)]
        }
        Rule::RegisterPool => {
            let largest = crate::max_block(kernel, gpu).filter(|&threads| launch.threads() < Some(threads.into()));
            let most = launch.threads_of(kernel).and_then(|threads| limits.max_registers(threads));
            let cap =
                most.min(kernel.register_moves.raised_to.last().copied()).filter(|&cap| Some(cap) > kernel.registers);
            [largest.map(|threads| Change::Block(threads.into())), cap.map(Change::RegisterCap)]
        }
        Rule::StackReservation => {
            let growth = stack_reservation(gpu, 1).and_then(|threads| limit.checked_div(threads));
            let stack = growth.map(|bytes| Change::Stack(memory.held_stack_bytes + bytes / 16 * 16));
            [stack, more_memory()]
        }
        Rule::Heap => {
            let heap = (limit >> 20 << 20).max(DEFAULT_HEAP_BYTES);
            let smaller_heap = (heap < needed).then_some(Change::HeapLimit(heap));
            let no_growth = (memory.stack_growth_bytes > Some(0)).then_some(Change::Stack(memory.held_stack_bytes));
            [smaller_heap.or(no_growth), more_memory()]
        }
    }
}

/// All the elements of `shape` along x, if they fit there.
fn flatten(shape: Option<Dim3>, extents: [u32; 3]) -> Option<Dim3> {
    let count = u32::try_from(shape?.count()).ok()?;
    (1..=extents[0]).contains(&count).then(|| count.into())
}

/// The shape nearest to `shape` that keeps within `extents` and has at most `count` elements. It shrinks z first.
fn reshape(shape: Dim3, extents: [u32; 3], count: u64) -> Option<Dim3> {
    let mut room = count;
    let mut result = shape;
    for (extent, most) in result.0.iter_mut().zip(extents) {
        *extent = u64::from((*extent).clamp(1, most)).min(room) as u32;
        room = room.checked_div((*extent).into())?;
    }
    Some(result)
}
