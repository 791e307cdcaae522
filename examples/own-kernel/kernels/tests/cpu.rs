//! Runs the kernel on the CPU, with many threads and blocks.

use core::cell::Cell;

use launchfit_device::cpu::Launch;
use own_kernels::normalise;

#[test]
fn every_row_is_normalised() {
    let rows: Vec<_> = (1..=1000).map(|row| Cell::new([f64::from(row); 32])).collect();
    Launch::new(128).with_grid(3).run(|| normalise(&rows));
    assert!(rows.iter().all(|row| row.get() == [1.0 / 32.0; 32]));
}
