//! The driver's rules, in the order in which it applies them.

use super::budget::{MAX_STACK_BYTES, Memory};
use super::driver::{Driver, Reason};
use super::moves::{GROUP_THREADS, Pool};
use super::occupancy::{Demand, Shared};
use super::{DriverError, Launch, Loads, Resource, Rule, Violation, loads};
use crate::{Dim3, Gpu, Kernel};

/// Every limit that a launch breaks. The driver returns the error of the first.
///
/// For a launch that fits this does not allocate, so it can run before every launch.
pub fn violations(kernel: &Kernel, gpu: &Gpu, launch: &Launch) -> Vec<Violation> {
    let mut rules = Rules { kernel, gpu, launch, broken: Vec::new() };
    rules.code();
    rules.driver();
    rules.empty_cluster();
    rules.shape();
    rules.sizes();
    rules.cluster();
    rules.cooperative();
    rules.shared_memory();
    let memory_left = rules.stack_reservation();
    rules.registers();
    rules.large_cluster();
    rules.arguments();
    rules.heap(memory_left);
    rules.register_pool();
    rules.broken
}

struct Rules<'a> {
    kernel: &'a Kernel,
    gpu: &'a Gpu,
    launch: &'a Launch,
    broken: Vec<Violation>,
}

impl Rules<'_> {
    fn require(&mut self, holds: bool, rule: Rule, needed: impl Into<u64>, limit: impl Into<u64>) {
        if !holds {
            self.broken.push(Violation::new(rule, needed.into(), limit.into()));
        }
    }

    fn fail_with(&mut self, error: DriverError, rule: Rule, needed: u64, limit: u64) {
        self.broken.push(Violation { error, ..Violation::new(rule, needed, limit) });
    }

    fn at_most(&mut self, rule: Rule, needed: impl Into<u64>, limit: impl Into<u64>) {
        let (needed, limit) = (needed.into(), limit.into());
        self.require(needed <= limit, rule, needed, limit);
    }

    fn extents(&mut self, rule: fn(usize) -> Rule, shape: Dim3, limits: [u32; 3]) {
        for (axis, (extent, limit)) in shape.0.into_iter().zip(limits).enumerate() {
            self.require((1..=limit).contains(&extent), rule(axis), extent, limit);
        }
    }

    fn code(&mut self) {
        if let Some(arch) = self.kernel.arch {
            let gpu = self.gpu.arch();
            self.require(loads(self.kernel, gpu) != Loads::Nothing, Rule::Code, arch.number(), gpu.number());
        }
    }

    fn driver(&mut self) {
        let gpu = self.gpu.arch();
        let Some(driver) = self.launch.driver.map(|driver| driver.on(gpu)).filter(|_| !self.gpu.is_described()) else {
            return;
        };
        if let Some(reason) = Reason::of(self.kernel, gpu) {
            let needed = reason.cuda().driver().map_or(Driver::NEWEST.0 + 1, |first| first.0);
            self.require(reason.allows(driver) != Some(false), Rule::Driver(reason), needed, driver.0);
        }
    }

    fn shape(&mut self) {
        let limits = self.gpu.limits();
        if let Some(block) = self.launch.block {
            self.at_most(Rule::BlockThreads, block.count(), limits.threads_per_block);
            self.extents(Rule::BlockExtent, block, limits.block_extents);
            if let Some(required) = self.kernel.required_block.map(Dim3) {
                // The driver also takes a block of one thread.
                self.require(
                    block == required || block.count() == 1,
                    Rule::RequiredBlock,
                    block.count(),
                    required.count(),
                );
            } else if let Some(bound) = self.kernel.launch_bound {
                self.at_most(Rule::LaunchBound, block.count(), bound);
            }
        }
        if let Some(grid) = self.launch.grid {
            self.extents(Rule::GridExtent, grid, limits.grid_extents);
        }
    }

    fn sizes(&mut self) {
        let most = u64::from(self.gpu.limits().parameter_bytes);
        if let Some(bytes) = self.kernel.parameter_bytes {
            self.at_most(Rule::ParameterList, bytes, most);
        }
        if let Some(bytes) = self.launch.argument_bytes.filter(|&bytes| bytes > most) {
            let declared = self.kernel.parameter_bytes.unwrap_or(most).min(most);
            self.fail_with(DriverError::InvalidValue, Rule::ArgumentBuffer, bytes, declared);
        }
        if let Some(bytes) = self.kernel.stack_bytes {
            self.at_most(Rule::Stack, bytes, MAX_STACK_BYTES);
        }
    }

    fn empty_cluster(&mut self) {
        if let Some(cluster) = self.launch.cluster_of(self.kernel) {
            self.require(cluster.count() > 0, Rule::ClusterBlocks, 0u64, self.gpu.limits().cluster_blocks);
        }
    }

    fn cluster(&mut self) {
        let Some(cluster) = self.launch.cluster_of(self.kernel) else {
            return self.require(!self.kernel.needs_cluster, Rule::NeedsCluster, 0u64, 1u64);
        };
        let (blocks, portable) = (cluster.count(), self.gpu.limits().cluster_blocks);
        if !self.launch.cluster_opt_in {
            self.at_most(Rule::ClusterBlocks, blocks, portable);
        }
        if let Some(required) = self.kernel.required_cluster.map(Dim3) {
            self.require(cluster == required, Rule::RequiredCluster, blocks, required.count());
        }
        if let Some(most) = self.kernel.max_cluster_blocks {
            self.at_most(Rule::ClusterRank, blocks, most);
        }
        if let Some(grid) = self.launch.grid.filter(|_| blocks > 0 && portable > 0 && !self.kernel.grid_counts_clusters)
        {
            for (axis, (extent, step)) in grid.0.into_iter().zip(cluster.0).enumerate() {
                self.require(extent % step == 0, Rule::ClusterDividesGrid(axis), extent, step);
            }
        }
    }

    fn large_cluster(&mut self) {
        if let Some(cluster) = self.launch.cluster_of(self.kernel).filter(|_| self.launch.cluster_opt_in) {
            self.at_most(Rule::ClusterBlocks, cluster.count(), self.gpu.limits().cluster_blocks_opt_in);
        }
    }

    fn cooperative(&mut self) {
        if !self.launch.cooperative {
            return;
        }
        let (blocks, threads) = (self.launch.blocks_of(self.kernel), self.launch.threads_of(self.kernel));
        // A grid that is too large for the smallest block is so for any.
        let threads = threads.or(Some(self.kernel.required_block.map_or(1, |block| Dim3(block).count())));
        if !self.gpu.limits().cooperative {
            self.require(false, Rule::CooperativeSupport, blocks.unwrap_or(1), 0u64);
        } else if let (Some(blocks), Some(threads), Some(sms)) = (blocks, threads, self.launch.sms_of(self.gpu)) {
            let demand = Demand::new(self.kernel, self.gpu, self.launch);
            let resident = u64::from(demand.occupancy(threads).blocks_per_sm) * u64::from(sms);
            // A block that fits nowhere breaks another rule, which says why.
            self.require(resident == 0 || blocks <= resident, Rule::Residency, blocks, resident);
        }
    }

    /// A resource that one block must fit in. A cooperative launch first notices that no block can be resident.
    fn per_block(&mut self, rule: Rule, needed: u64, limit: u64) {
        if self.launch.cooperative && needed > limit {
            self.fail_with(DriverError::CooperativeLaunchTooLarge, rule, needed, limit);
        } else {
            self.at_most(rule, needed, limit);
        }
    }

    fn shared_memory(&mut self) {
        let shared = Shared::new(self.kernel, self.gpu, self.launch);
        if shared.static_bytes > shared.static_limit_bytes {
            self.at_most(Rule::StaticShared, shared.static_bytes, shared.static_limit_bytes);
        } else {
            self.per_block(Rule::TotalShared, shared.total_bytes, shared.total_limit_bytes);
        }
    }

    fn registers(&mut self) {
        let limits = self.gpu.limits();
        let Some(registers) = self.kernel.registers else {
            return;
        };
        if registers > limits.registers_per_thread {
            self.at_most(Rule::ThreadRegisters, registers, limits.registers_per_thread);
        } else if let Some(threads) = self.launch.threads_of(self.kernel) {
            let needed = limits.registers_per_warp(registers).saturating_mul(limits.charged_warps(threads));
            self.per_block(Rule::BlockRegisters, needed, limits.registers_per_block.into());
        }
    }

    /// This one is not the driver's. It refuses a block in which not even one warp group gets what it asks for.
    fn register_pool(&mut self) {
        if let Some(pool) = self.launch.threads_of(self.kernel).and_then(|threads| Pool::new(self.kernel, threads)) {
            self.at_most(Rule::RegisterPool, pool.needed(1) * GROUP_THREADS, pool.total() * GROUP_THREADS);
        }
    }

    fn arguments(&mut self) {
        let most = self.gpu.limits().parameter_bytes.into();
        let given = self.launch.argument_bytes.filter(|&bytes| bytes <= most);
        if let Some((given, declared)) = given.zip(self.kernel.parameter_bytes) {
            self.at_most(Rule::ArgumentBuffer, given, declared);
        }
    }

    /// Gives the memory that the stacks leave, or all of it if they do not fit.
    fn stack_reservation(&mut self) -> Option<u64> {
        let memory = Memory::new(self.kernel, self.gpu, self.launch);
        let available = memory.available_bytes?;
        let possible = self.kernel.stack_bytes <= Some(MAX_STACK_BYTES);
        let stacks = memory.stack_growth_bytes.filter(|_| possible).unwrap_or(0);
        self.at_most(Rule::StackReservation, stacks, available);
        Some(available.checked_sub(stacks).unwrap_or(available))
    }

    fn heap(&mut self, memory_left: Option<u64>) {
        let heap = Memory::new(self.kernel, self.gpu, self.launch).heap_bytes;
        if let Some((heap, left)) = heap.zip(memory_left) {
            self.at_most(Rule::Heap, heap, left);
        }
    }
}

/// The resources that could still refuse the launch, because something about them is unknown.
pub(super) fn unchecked(kernel: &Kernel, gpu: &Gpu, launch: &Launch) -> Vec<Resource> {
    let memory = Memory::new(kernel, gpu, launch);
    let may_not_fit = |bytes: Option<u64>| match bytes {
        Some(bytes) => bytes > 0 && launch.free_memory_bytes.is_none(),
        None => true,
    };
    let (no_block, no_grid) = (launch.block.is_none(), launch.grid.is_none());
    let no_registers = kernel.registers.is_none();
    let unsure_stack = kernel.stack_is_lower_bound || kernel.stack_bytes.is_none();
    let clustered = launch.cluster_of(kernel).is_some();
    // Clusters leave some SMs unused, by a number that only the driver knows.
    let unsure_residency = no_block || no_grid || no_registers || clustered || launch.sms_of(gpu).is_none();
    let unknown = [
        (Resource::Registers, no_registers),
        (Resource::SharedMemory, kernel.static_shared_bytes.is_none()),
        (Resource::BlockSize, no_block),
        (Resource::GridDimension, no_grid),
        (Resource::Stack, unsure_stack),
        (Resource::StackReservation, may_not_fit(memory.stack_growth_bytes)),
        (Resource::Heap, may_not_fit(memory.heap_bytes)),
        (Resource::Parameters, kernel.parameter_bytes.is_none()),
        (Resource::Cooperative, launch.cooperative && unsure_residency),
        (Resource::Cluster, clustered && no_grid),
    ];
    unknown.into_iter().filter_map(|(resource, unknown)| unknown.then_some(resource)).collect()
}
