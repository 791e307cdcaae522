//! Launches a kernel with a block that is too large, reads why, and launches it with one that fits.

use cust::prelude::*;
use launchfit_launch::{Launch, Launcher};

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"));

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let _context = cust::quick_init().map_err(|_| "this example needs an NVIDIA GPU and its driver")?;
    let module = Module::from_ptx(PTX, &[])?;
    let stream = Stream::new(StreamFlags::DEFAULT, None)?;
    let rows = DeviceBuffer::from_slice(&vec![[3.0f64; 32]; 1 << 16])?;

    let normalise = Launcher::new(&module, "normalise")?;
    let run = |launch: Launch| {
        // SAFETY: the kernel takes an `Output` as a pointer and a length, and nothing else uses the rows.
        unsafe { normalise.launch(&stream, &launch, &[&rows.as_device_ptr(), &rows.len()]) }
    };

    let refusal = run(Launch::new(1024).with_grid(64)).expect_err("a block this large has too few registers");
    println!("error: {refusal}\n");

    let launch = normalise.suggest(|_threads| 0)?;
    run(launch)?;
    stream.synchronize()?;
    assert!(rows.as_host_vec()?.iter().all(|row| *row == [1.0 / 32.0; 32]));
    println!("launched with {} threads per block, and every row is right", launch.threads().unwrap_or(0));
    Ok(())
}
