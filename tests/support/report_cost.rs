//! Compares a cubin that was built with `Panic::Report` with one that was built with `Panic::Trap`.

use launchfit::{Gpu, Kernel, Launch};
use libtest_mimic::Failed;

/// No kernel has more stack, or fewer resident blocks of any size.
pub fn assert_none(report: &[u8], trap: &[u8], gpu: &Gpu) -> Result<(), Failed> {
    let (report, trap) = (launchfit::load::bytes(report, None)?, launchfit::load::bytes(trap, None)?);
    assert!(!trap.kernels.is_empty());
    for trap in &trap.kernels {
        let report = report.kernels.iter().find(|kernel| kernel.name == trap.name).ok_or("a kernel is missing")?;
        assert!(report.stack_bytes <= trap.stack_bytes, "on {gpu}, {report:?} against {trap:?}");
        for threads in (32..=1024).step_by(32) {
            let blocks =
                |kernel: &Kernel| launchfit::occupancy(kernel, gpu, &Launch::new(threads)).unwrap().blocks_per_sm;
            assert!(blocks(report) >= blocks(trap), "with {threads} threads on {gpu}, {report:?} against {trap:?}");
        }
    }
    Ok(())
}
