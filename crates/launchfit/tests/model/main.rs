//! The launch model, against real launches and against itself.

#[cfg(feature = "cli")]
mod audit;
#[cfg(feature = "cli")]
mod bounds;
#[cfg(feature = "cli")]
mod command;
#[cfg(feature = "cli")]
mod drivers;
#[cfg(feature = "cli")]
mod gate;
mod gpus;
#[cfg(feature = "cli")]
mod identity;
#[cfg(feature = "cli")]
mod inputs;
mod measured;
#[cfg(feature = "cli")]
mod outcomes;
#[cfg(feature = "cli")]
mod project;
mod properties;
#[cfg(feature = "cli")]
mod relations;
#[cfg(feature = "cli")]
mod review;
mod rules;

use launchfit::{Gpu, Kernel};

fn gpu(name: &str) -> Gpu {
    name.parse().unwrap()
}

fn kernel(registers: u32) -> Kernel {
    kernel_with(registers, |_| ())
}

fn kernel_with(registers: u32, change: impl FnOnce(&mut Kernel)) -> Kernel {
    let mut kernel = Kernel::new("k");
    kernel.registers = Some(registers);
    change(&mut kernel);
    kernel
}
