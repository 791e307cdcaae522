//! Runs the kernel on the CPU, with many threads and blocks.

use launchfit_device::cpu::Launch;
use launchfit_device::output::Output;
use own_kernels::normalise;

#[test]
fn every_row_is_normalised() {
    let mut rows: Vec<_> = (1..=1000).map(|row| [f64::from(row); 32]).collect();
    Launch::new(128).with_grid(3).run_with(Output::new(&mut rows), normalise);
    assert!(rows.iter().all(|row| *row == [1.0 / 32.0; 32]));
}
