//! Debugging and profiling.

assembly! {
    /// Stops in the debugger.
    fn breakpoint() = "brkpt;";
    /// The SM's count of cycles.
    fn clock() -> u64, reg64 = "mov.u64 {}, %clock64;";
}

/// Adds 1 to one of the profiler's eight counters, once for each warp. It panics for any other.
#[crate::gpu_only]
#[inline(always)]
pub fn profiler_counter(counter: u32) {
    // The instruction takes only a constant.
    macro_rules! events {
        ($($number:literal)*) => {
            match counter {
                // SAFETY: the instruction touches no memory.
                $($number => unsafe { core::arch::asm!(concat!("pmevent ", $number, ";"), options(nostack)) },)*
                _ => panic!("the profiler's counters are 0 to 7"),
            }
        };
    }
    events!(0 1 2 3 4 5 6 7);
}
