//! Each rule at its boundary.

use launchfit::DriverError::{self, *};
use launchfit::{BudgetError, Change, HeapUse, Kernel, Launch, Limiter, Resource, SharedOptIn, budget, explain};

use crate::{gpu, kernel, kernel_with};

fn launch(block: u32, change: impl FnOnce(&mut Launch)) -> Launch {
    let mut launch = Launch::new(block);
    change(&mut launch);
    launch
}

/// The driver's error and the one violation on an H200, or `None` if it launches.
fn refusal(kernel: &Kernel, launch: Launch) -> Option<(DriverError, Resource, u64, u64)> {
    let verdict = explain(kernel, &gpu("h200"), &launch);
    assert!(verdict.violations.len() <= 1, "{verdict}");
    let violation = verdict.violations.first()?;
    Some((verdict.error?, violation.resource, violation.needed, violation.limit))
}

#[test]
fn registers_are_rounded_twice() {
    let refused = |needed| Some((LaunchOutOfResources, Resource::Registers, needed, 65_536));
    assert_eq!(refusal(&kernel(96), Launch::new(640)), None);
    assert_eq!(refusal(&kernel(96), Launch::new(641)), refused(73_728));
    assert_eq!(refusal(&kernel(82), Launch::new((32, 32))), refused(90_112));
    assert_eq!(explain(&kernel(64), &gpu("sm_30"), &Launch::new(32)).violations[0].limit, 63);
}

#[test]
fn dimensions() {
    let refused = |resource, needed, limit| Some((InvalidValue, resource, needed, limit));
    let of = |launch| refusal(&kernel(8), launch);
    assert_eq!(of(Launch::new((4, 4, 64)).with_grid((i32::MAX as u32, 65_535, 65_535))), None);
    assert_eq!(of(Launch::new((33, 32))), refused(Resource::BlockSize, 1056, 1024));
    assert_eq!(of(Launch::new((1, 1, 65))), refused(Resource::BlockDimension, 65, 64));
    assert_eq!(of(Launch::new(0)), refused(Resource::BlockDimension, 0, 1024));
    assert_eq!(of(Launch::new(1).with_grid((1, 65_536))), refused(Resource::GridDimension, 65_536, 65_535));
    assert!(!explain(&kernel(8), &gpu("sm_20"), &Launch::new(1).with_grid(65_536)).launches());
}

#[test]
fn declared_blocks() {
    let refused = |needed| Some((InvalidValue, Resource::LaunchBound, needed, 256));
    let bounded = kernel_with(8, |kernel| kernel.launch_bound = Some(256));
    assert_eq!(refusal(&bounded, Launch::new((16, 16))), None);
    assert_eq!(refusal(&bounded, Launch::new(257)), refused(257));
    let exact = kernel_with(8, |kernel| kernel.required_block = Some([16, 16, 1]));
    assert_eq!(refusal(&exact, Launch::new((16, 16))), None);
    assert_eq!(refusal(&exact, Launch::new(256)), refused(256));
}

#[test]
fn shared_memory() {
    let kernel = kernel_with(8, |kernel| kernel.static_shared_bytes = Some(1000));
    let of = |total: u64, opt_in| {
        refusal(&kernel, launch(32, |launch| launch.shared_opt_in = opt_in).with_dynamic_shared(total - 1000))
    };
    for (opt_in, limit) in
        [(SharedOptIn::No, 49_152), (SharedOptIn::Bytes(60_000), 61_000), (SharedOptIn::AsNeeded, 232_448)]
    {
        assert_eq!(of(limit, opt_in), None);
        assert_eq!(of(limit + 1, opt_in), Some((InvalidValue, Resource::SharedMemory, limit + 1, limit)));
    }
}

#[test]
fn stacks() {
    let stack = |bytes| kernel_with(8, |kernel| kernel.stack_bytes = Some(bytes));
    assert_eq!(refusal(&stack(523_712), Launch::new(32)), None);
    assert_eq!(refusal(&stack(523_720), Launch::new(32)), Some((InvalidValue, Resource::Stack, 523_720, 523_712)));
    let mut short = launch(32, |launch| launch.free_memory_bytes = Some(1 << 30)).with_grid(80);
    assert_eq!(
        refusal(&stack(7440), short),
        Some((OutOfMemory, Resource::StackReservation, 6416 * 2048 * 132, 1 << 30))
    );
    short.stack_limit_bytes = Some(8192);
    assert_eq!(refusal(&stack(7440), short), None);
}

#[test]
fn the_heap_counts_unless_the_kernel_is_known_not_to_use_it() {
    let mut large = launch(32, |launch| launch.heap_limit_bytes = Some(10 << 30));
    assert!(explain(&kernel(8), &gpu("h200"), &large).unchecked.contains(&Resource::Heap));
    large.free_memory_bytes = Some(5 << 30);
    assert_eq!(refusal(&kernel(8), large), Some((LaunchOutOfResources, Resource::Heap, 10 << 30, 5 << 30)));
    assert_eq!(refusal(&kernel_with(8, |kernel| kernel.uses_heap = Some(false)), large), None);
}

#[test]
fn parameters() {
    let taking = |bytes| kernel_with(8, |kernel| kernel.parameter_bytes = Some(bytes));
    let passing = |bytes| launch(32, |launch| launch.argument_bytes = Some(bytes));
    assert_eq!(refusal(&taking(12), passing(8)), None);
    assert_eq!(refusal(&taking(12), passing(16)), Some((LaunchOutOfResources, Resource::Parameters, 16, 12)));
    assert_eq!(refusal(&taking(32_764), Launch::new(32)), None);
    assert!(!explain(&taking(4097), &gpu("sm_61"), &Launch::new(32)).launches());
}

#[test]
fn cooperative_grids() {
    let all = launch(1024, |launch| launch.cooperative = true);
    assert_eq!(refusal(&kernel(8), all.with_grid(264)), None);
    assert_eq!(
        refusal(&kernel(8), all.with_grid(265)),
        Some((CooperativeLaunchTooLarge, Resource::Cooperative, 265, 264))
    );
    let any_hopper = explain(&kernel(8), &gpu("sm_90"), &all.with_grid(265));
    assert!(any_hopper.launches() && any_hopper.unchecked.contains(&Resource::Cooperative));
}

#[test]
fn clusters() {
    let refused = |needed, limit| Some((InvalidClusterSize, Resource::Cluster, needed, limit));
    let of = |blocks: u32| launch(32, |launch| launch.cluster = Some(blocks.into())).with_grid(32);
    assert_eq!(refusal(&kernel(8), of(8)), None);
    assert_eq!(refusal(&kernel(8), of(16)), refused(16, 8));
    assert_eq!(refusal(&kernel(8), of(3)), refused(32, 3));
    assert!(!explain(&kernel(8), &gpu("a100"), &of(2)).launches());
}

#[test]
fn every_violation_is_reported_and_every_fix_covers_them_all() {
    let verdict = explain(&kernel(96), &gpu("h200"), &Launch::new(1024).with_dynamic_shared(60_000));
    let resources: Vec<_> = verdict.violations.iter().map(|violation| violation.resource).collect();
    assert_eq!(resources, [Resource::SharedMemory, Resource::Registers]);
    assert_eq!(verdict.error, Some(InvalidValue));
    assert_eq!(verdict.fixes[0].changes, [Change::SharedOptIn(60_000), Change::Block(640.into())]);
    assert_eq!(verdict.fixes[3].changes, [Change::DynamicShared(49_152), Change::Registers(64)]);
}

#[test]
fn the_next_occupancy_step() {
    let of =
        |registers, shared| explain(&kernel(registers), &gpu("h200"), &Launch::new(256).with_dynamic_shared(shared));
    let step = |registers, shared| {
        of(registers, shared).next_step.map(|step| (step.registers, step.shared_bytes, step.blocks_per_sm))
    };
    assert_eq!(of(72, 0).occupancy.unwrap().limiter, Limiter::Registers);
    assert_eq!(step(72, 0), Some((Some(64), None, 4)));
    assert_eq!(of(32, 40_000).occupancy.unwrap().limiter, Limiter::SharedMemory);
    assert_eq!(step(32, 40_000), Some((None, Some(37_888), 6)));
    assert_eq!(step(32, 0), None);
}

#[test]
fn a_budget_counts_resident_threads_unless_memory_is_kept() {
    let of = |launch, heap| budget(&kernel(64), &gpu("h200"), &launch, heap);
    let large = Launch::new(256).with_grid(10_000);
    assert_eq!(of(large, HeapUse::Freed(960)).unwrap().heap_limit_bytes, Some(1024 * 132 * 2048));
    assert_eq!(of(large, HeapUse::Kept(960)).unwrap().heap_threads, 2_560_000);
    assert_eq!(of(Launch::new(256), HeapUse::Kept(1)), Err(BudgetError::UnknownThreads));
    assert!(!of(large, HeapUse::Kept(u64::MAX)).unwrap().fits());
}

#[test]
fn what_a_kernel_declares_of_its_cluster() {
    let in_clusters = |blocks: u32| launch(32, |launch| launch.cluster = Some(blocks.into())).with_grid(32);
    let ranked = kernel_with(8, |kernel| kernel.max_cluster_blocks = Some(2));
    assert_eq!(refusal(&ranked, in_clusters(2)), None);
    assert_eq!(refusal(&ranked, in_clusters(4)), Some((InvalidClusterSize, Resource::Cluster, 4, 2)));
    let explicit = kernel_with(8, |kernel| kernel.needs_cluster = true);
    assert_eq!(refusal(&explicit, in_clusters(2)), None);
    assert_eq!(refusal(&explicit, Launch::new(32)), Some((InvalidClusterSize, Resource::Cluster, 0, 1)));
    let mut paired = kernel_with(8, |kernel| kernel.required_cluster = Some([2, 1, 1]));
    assert!(refusal(&paired, Launch::new(32).with_grid(3)).is_some());
    paired.grid_counts_clusters = true;
    assert_eq!(refusal(&paired, Launch::new(32).with_grid(3)), None);
}

#[test]
fn residency_follows_the_required_block_the_carveout_and_the_context() {
    let resident = |kernel: &Kernel, block, change: fn(&mut Launch)| {
        let mut all = launch(block, change).with_grid(1 << 20);
        all.cooperative = true;
        refusal(kernel, all).unwrap().3
    };
    assert_eq!(resident(&kernel_with(8, |kernel| kernel.required_block = Some([128, 1, 1])), 1, |_| ()), 16 * 132);
    let tiled = kernel_with(8, |kernel| kernel.static_shared_bytes = Some(16 << 10));
    assert_eq!(resident(&tiled, 128, |launch| launch.carveout_percent = Some(0)), 132);
    assert_eq!(resident(&kernel(8), 1024, |launch| launch.context_sms = Some(16)), 32);
}

#[test]
fn a_large_static_array_opts_in_by_itself() {
    let large =
        kernel_with(8, |kernel| (kernel.arch, kernel.static_shared_bytes) = ("sm_90a".parse().ok(), Some(80_000)));
    assert_eq!(refusal(&large, Launch::new(32).with_dynamic_shared(152_448)), None);
    assert!(refusal(&large, Launch::new(32).with_dynamic_shared(152_449)).is_some());
}

#[test]
fn which_code_a_gpu_loads() {
    use launchfit::Loads::{Nothing, Ptx, This};
    for (cubin, ptx, gpu, expected) in [
        ("sm_80", "", "sm_75", Nothing),
        ("sm_80", "", "sm_89", This),
        ("sm_80", "", "sm_90", Nothing),
        ("sm_80", "sm_80", "sm_90", Ptx),
        ("sm_80", "", "sm_87", Nothing),
        ("sm_80", "sm_80", "sm_87", Ptx),
        ("sm_87", "", "sm_89", Nothing),
        ("sm_90a", "sm_90a", "sm_100", Nothing),
        ("sm_100a", "", "sm_103", Nothing),
        ("sm_100f", "", "sm_103", This),
        ("sm_90", "sm_100f", "sm_103", Ptx),
        ("sm_100f", "sm_100f", "sm_120", Nothing),
        ("sm_100", "", "sm_101", Nothing),
        ("sm_101", "", "sm_110", This),
    ] {
        let mut built = kernel(8);
        (built.code, built.arch, built.ptx_arch) = (Some(launchfit::Code::Cubin), cubin.parse().ok(), ptx.parse().ok());
        assert_eq!(launchfit::loads(&built, gpu.parse().unwrap()), expected, "{cubin} {ptx} {gpu}");
    }
}

#[test]
fn a_new_bound_is_no_advice_to_launch_less() {
    let bounded = kernel_with(214, |kernel| kernel.launch_bound = Some(128));
    let verdict = explain(&bounded, &gpu("h100"), &Launch::new(1024));
    let fixes: Vec<_> = verdict.fixes.iter().map(|fix| &fix.changes[..]).collect();
    assert_eq!(fixes, [&[Change::Block(128.into())][..], &[Change::LaunchBound(1024), Change::Registers(64)]]);
    let text = verdict.to_string();
    assert!(text.contains("its author bounded it to 128 threads: a new bound changes its registers"), "{text}");
}
