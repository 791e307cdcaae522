use launchfit_device::cpu::Launch;

use super::*;
use crate::testing::{cells, launches, values};

#[test]
fn every_step_finds_the_top_count() {
    let record = |symbol: fn(usize) -> usize| Record(core::array::from_fn(|i| symbol(i) as u16));
    let records = [
        record(|_| 1859),
        record(|i| i % BINS),
        record(|_| BINS),
        record(|i| if i % 4 == 3 { 1 } else { 65_535 }),
        record(|i| i),
    ];
    let check = |launch: Launch, kernel: fn(&[Record], &[Cell<u32>])| {
        let tops = cells(&[9; 6]);
        launch.run(|| kernel(&records, &tops));
        assert_eq!(values(&tops), [4096, 3, 0, 1024, 1, 9], "{launch:?}");
    };
    for kernel in [naive::top_counts, shared_table::top_counts, wide::top_counts, prefetch::top_counts] {
        launches().into_iter().for_each(|launch| check(launch, kernel));
    }
    // The threads past its team return, and so does a block that has no record.
    check(Launch::new(160).with_grid(6).with_early_exits(), prefetch::top_counts);
    check(Launch::new(512).with_grid(2).with_dynamic_shared(59_584), banked::top_counts);
}

#[test]
fn a_block_of_the_banked_step_takes_several_groups() {
    // Record `r` has one symbol 10 + r times, and each other one at most three times.
    let record = |r: usize| Record(core::array::from_fn(|i| if i < 10 + r { r } else { 100 + i % 1700 } as u16));
    let (records, tops) = ((0..GROUP + 3).map(record).collect::<Vec<_>>(), cells(&[0; GROUP + 3]));
    Launch::new(512).with_dynamic_shared(59_584).run(|| banked::top_counts(&records, &tops));
    assert_eq!(values(&tops), (10..).take(GROUP + 3).collect::<Vec<u32>>());
}
