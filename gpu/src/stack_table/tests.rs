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
}
