//! A kernel as a live driver describes it. The checked launch and `launchfit run` both read it from here.

use super::Rule;
use super::occupancy::Shared;
use crate::{Code, DriverError, Gpu, Kernel, Launch, SharedOptIn, Verdict, explain, stack_reservation, violations};

/// A function that a driver has loaded: its resources, and the opt-ins that have been made for it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoadedKernel {
    /// Its resources. The driver does not tell spills, a required block, or whether it uses the heap.
    pub kernel: Kernel,
    /// The dynamic shared memory that it is allowed.
    pub shared_opt_in: SharedOptIn,
    /// Whether it is allowed clusters of a size that is not portable.
    pub cluster_opt_in: bool,
    /// The percentage of an SM's shared memory that it prefers.
    pub carveout_percent: Option<u32>,
}

impl LoadedKernel {
    /// Reads a function's attributes.
    ///
    /// `attribute` is `cuFuncGetAttribute`: it takes the number of a `CUfunction_attribute` and gives its value, or
    /// `None` on an error.
    pub fn query(symbol: &str, gpu: &Gpu, mut attribute: impl FnMut(i32) -> Option<i32>) -> Self {
        let mut get = |number| u32::try_from(attribute(number)?).ok();
        let limits = gpu.limits();
        let mut kernel = Kernel::new(symbol);
        kernel.static_shared_bytes = get(1).map(u64::from);
        // Only code for this one architecture can have more static shared memory than the default.
        let is_specific = kernel.static_shared_bytes > Some(limits.shared_bytes_per_block.into());
        kernel.arch = Some(if is_specific { gpu.arch().specific() } else { gpu.arch() });
        kernel.code = Some(Code::Running);
        kernel.needs_cluster = get(10) == Some(1);
        kernel.stack_bytes = get(3).map(u64::from);
        kernel.registers = get(4);
        // The driver gives only the lower of the launch bound and what the registers allow.
        let by_registers = kernel.registers.map(|registers| limits.max_block(registers));
        kernel.launch_bound = get(0).filter(|&threads| Some(threads) < by_registers);
        kernel.required_cluster =
            Some([11, 12, 13].map(|number| get(number).unwrap_or(0))).filter(|extents| !extents.contains(&0));

        let static_bytes = kernel.static_shared_bytes.unwrap_or(0);
        // The shared memory mode, where there is one, overrides the size that was opted in to.
        let shared_opt_in = match (get(17), get(8).map(u64::from)) {
            (Some(1), _) => SharedOptIn::No,
            (Some(2), _) => SharedOptIn::AsNeeded,
            (Some(3 | 4), _) => SharedOptIn::Oversized,
            (_, Some(bytes)) if static_bytes + bytes != u64::from(limits.shared_bytes_per_block) => {
                SharedOptIn::Bytes(bytes)
            }
            _ => SharedOptIn::No,
        };
        Self { kernel, shared_opt_in, cluster_opt_in: get(14) == Some(1), carveout_percent: get(9) }
    }

    /// The dynamic shared memory that a launch can have without another opt-in.
    pub fn dynamic_shared_limit_bytes(&self, gpu: &Gpu) -> u64 {
        let shared = Shared::new(&self.kernel, gpu, &self.with_opt_ins(Launch::default()));
        shared.total_limit_bytes.saturating_sub(shared.static_bytes)
    }

    /// `launch` with the opt-ins that have been made already, where it asks for none itself.
    pub fn with_opt_ins(&self, mut launch: Launch) -> Launch {
        if launch.shared_opt_in == SharedOptIn::No {
            launch.shared_opt_in = self.shared_opt_in;
        }
        launch.cluster_opt_in |= self.cluster_opt_in;
        launch.carveout_percent = launch.carveout_percent.or(self.carveout_percent);
        launch
    }

    /// Judges a launch for which the driver has returned the `CUresult` `result`.
    ///
    /// The result settles what no attribute tells: a launch bound equal to what the registers allow, whether the grid
    /// counts clusters, and whether the heap had yet to be allocated.
    /// The free memory in `launch` is that after the call.
    pub fn explain_result(&self, gpu: &Gpu, launch: Launch, result: u32) -> Verdict {
        let (mut kernel, mut launch) = (self.kernel.clone(), self.with_opt_ins(launch));
        let heap_limit_bytes = launch.heap_limit_bytes.replace(0);
        if result == DriverError::OutOfMemory.code() {
            launch.free_memory_bytes = free_before_failed_growth(&kernel, gpu, &launch).or(launch.free_memory_bytes);
        }
        let is_uneven = |violation: &crate::Violation| matches!(violation.rule, Rule::ClusterDividesGrid(_));
        kernel.grid_counts_clusters |=
            result == 0 && kernel.required_cluster.is_some() && violations(&kernel, gpu, &launch).iter().any(is_uneven);
        let predicted = violations(&kernel, gpu, &launch).first().map(|violation| violation.error);
        if result == DriverError::LaunchOutOfResources.code() && predicted.is_none() {
            launch.heap_limit_bytes = heap_limit_bytes;
        } else if result == DriverError::InvalidValue.code() && predicted != Some(DriverError::InvalidValue) {
            let most = crate::max_block(&kernel, gpu);
            let exceeded = most.filter(|&most| launch.threads() > Some(most.into()));
            kernel.launch_bound = exceeded.or(kernel.launch_bound);
        }
        explain(&kernel, gpu, &launch)
    }
}

/// The driver lets go of the old stacks before it asks for larger ones, and does not take them back if that fails.
fn free_before_failed_growth(kernel: &Kernel, gpu: &Gpu, launch: &Launch) -> Option<u64> {
    /// The least that the driver reserves for each thread beyond its stack. A module that calls `malloc` doubles it.
    const OVERHEAD_BYTES: u64 = 576;
    let limit_bytes = launch.stack_limit_bytes.filter(|&bytes| Some(bytes) < kernel.stack_bytes)?;
    let released_bytes = stack_reservation(gpu, limit_bytes.saturating_add(OVERHEAD_BYTES))?;
    launch.free_memory_bytes?.checked_sub(released_bytes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Resource;

    fn loaded(registers: i32, max_threads: i32) -> (LoadedKernel, Gpu) {
        let gpu = "h100".parse().unwrap();
        let attributes = [(0, max_threads), (1, 1024), (3, 0), (4, registers), (8, 48128)];
        let attribute = |number| Some(attributes.iter().find(|pair| pair.0 == number)?.1);
        (LoadedKernel::query("f", &gpu, attribute), gpu)
    }

    fn causes(verdict: Verdict) -> Vec<Resource> {
        verdict.violations.iter().map(|violation| violation.resource).collect()
    }

    #[test]
    fn attributes_give_large_static_arrays_and_modes_of_shared_memory() {
        let fits = |gpu: &str, attributes: &[(i32, i32)], bytes| {
            let gpu = gpu.parse().unwrap();
            let loaded = LoadedKernel::query("f", &gpu, |number| Some(attributes.iter().find(|a| a.0 == number)?.1));
            loaded.explain_result(&gpu, Launch::new(32).with_dynamic_shared(bytes), 0).launches()
        };
        for (gpu, attributes, most) in [
            ("h100", [(1, 80_000), (8, 152_448)], 152_448),
            ("h100", [(8, 100_000), (17, 1)], 49_152),
            ("h100", [(8, 49_152), (17, 2)], 232_448),
            ("sm_107", [(8, 49_152), (17, 3)], 334_848),
        ] {
            assert!(fits(gpu, &attributes, most) && !fits(gpu, &attributes, most + 1), "{attributes:?}");
        }
    }

    #[test]
    fn a_limit_below_that_of_the_registers_is_a_launch_bound() {
        assert_eq!(loaded(96, 640).0.kernel.launch_bound, None);
        assert_eq!(loaded(96, 256).0.kernel.launch_bound, Some(256));
        assert_eq!(loaded(96, 640).0.shared_opt_in, SharedOptIn::No);
    }

    #[test]
    fn the_result_reveals_a_bound_equal_to_the_limit_of_the_registers() {
        let (loaded, gpu) = loaded(128, 512);
        let after = |result| causes(loaded.explain_result(&gpu, Launch::new(1024), result));
        assert_eq!(after(701), [Resource::Registers]);
        assert_eq!(after(1), [Resource::LaunchBound, Resource::Registers]);
    }

    /// On an H200, 802,291,712 bytes were free before this launch.
    #[test]
    fn memory_released_by_a_failed_launch_does_not_hide_its_cause() {
        let (mut loaded, gpu) = loaded(96, 640);
        loaded.kernel.stack_bytes = Some(4120);
        let mut launch = Launch::new(32);
        (launch.stack_limit_bytes, launch.free_memory_bytes) = (Some(1024), Some(1_236_402_176));
        let verdict = loaded.explain_result(&gpu, launch, 2);
        assert!(verdict.violations[0].limit.abs_diff(802_291_712) < 2 << 20);
        assert_eq!(causes(verdict), [Resource::StackReservation]);
    }

    #[test]
    fn the_heap_is_blamed_only_for_a_701_that_nothing_else_explains() {
        let (loaded, gpu) = loaded(96, 640);
        let after = |threads, result| {
            let mut launch = Launch::new(threads);
            (launch.heap_limit_bytes, launch.free_memory_bytes) = (Some(8 << 30), Some(1 << 30));
            causes(loaded.explain_result(&gpu, launch, result))
        };
        assert_eq!(after(32, 701), [Resource::Heap]);
        assert_eq!(after(672, 701), [Resource::Registers]);
        assert_eq!(after(32, 0), []);
    }
}
