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
    let blocks = [Launch::new(512).with_grid(6), Launch::new(512).with_grid(2), Launch::new(512), Launch::new(1024)];
    for launch in launches().into_iter().chain(blocks) {
        check(launch.with_dynamic_shared(59_584), banked::top_counts);
    }
}

#[test]
fn the_banked_step_takes_groups_of_every_size() {
    // Record `r` has one symbol 10 + r times, all along it. The others are in the table at most three times, or past it.
    let symbol = |r: usize, i: usize| if i.is_multiple_of(101) && i / 101 < 10 + r { r } else { 100 + i % 1800 };
    let records = Vec::from_iter((0..GROUP + 3).map(|r| Record(core::array::from_fn(|i| symbol(r, i) as u16))));
    // No record, then groups of 4, of 8 and of 16. The last group is never full.
    for (len, blocks) in [(0, 1), (7, 3), (11, 2), (GROUP + 3, 1)] {
        let tops = cells(&vec![0; len]);
        Launch::new(512).with_grid(blocks).with_dynamic_shared(59_584).run(|| banked::top_counts(&records, &tops));
        assert_eq!(values(&tops), Vec::from_iter((10..).take(len)), "{len} records");
    }
}
