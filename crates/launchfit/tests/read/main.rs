//! Tests of the readers that need no CUDA tools.
#![cfg(feature = "analysis")]

mod binaries;
mod build;
#[cfg(feature = "cli")]
mod command;
#[cfg(feature = "cli")]
mod formats;
mod hostile;
mod logs;
mod messages;
mod pasting;

use launchfit::Kernel;
use launchfit::read::Reading;

/// A file of `tests/read/data`.
fn data(file: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/read/data/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn kernel<'a>(reading: &'a Reading, symbol: &str) -> &'a Kernel {
    reading.kernels.iter().find(|kernel| kernel.symbol == symbol).expect(symbol)
}

/// One line for each kernel: name, architecture, registers, stack, spill stores and shared memory.
fn summary(reading: &Reading) -> Vec<String> {
    fn show(value: Option<impl ToString>) -> String {
        value.map_or("?".to_owned(), |value| value.to_string())
    }
    let line = |kernel: &Kernel| {
        format!(
            "{} {} regs={} stack={}{} spill={} shared={}",
            kernel.name,
            show(kernel.arch),
            show(kernel.registers),
            show(kernel.stack_bytes),
            if kernel.stack_is_lower_bound { "+" } else { "" },
            show(kernel.spill_store_bytes),
            show(kernel.static_shared_bytes),
        )
    };
    reading.kernels.iter().map(line).collect()
}
