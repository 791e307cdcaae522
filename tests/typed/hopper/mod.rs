//! Tensor maps in a typed launch, on matrices that are smaller than the tiles.

mod group;

use cust::device::DeviceAttribute::{ComputeCapabilityMajor, ComputeCapabilityMinor};
use cust::prelude::*;
use launchfit_launch::{Launch, tensor_map};
use libtest_mimic::Trial;

use crate::Outcome;
use crate::needs::{self, Missing};

launchfit_launch::kernels!("group");

pub fn trials() -> [Trial; 2] {
    let is_shown = || {
        let (_, kernel) = include_str!("group.rs").split_once("\n\n").ok_or("there is no header")?;
        assert!(include_str!("../../../docs/kernel-reference.md").contains(kernel));
        Ok(())
    };
    [
        needs::test("gpu::hopper::multiplies", hopper, |context| multiplies(&context)),
        Trial::test("hopper::is_shown", is_shown),
    ]
}

fn hopper() -> Result<Context, Missing> {
    let context = cust::quick_init().map_err(|error| Missing::Gpu(format!("CUDA cannot start: {error:?}")))?;
    let number = |attribute| Device::get_device(0).and_then(|device| device.get_attribute(attribute)).ok();
    let is_hopper = [ComputeCapabilityMajor, ComputeCapabilityMinor].map(number) == [Some(9), Some(0)];
    if is_hopper { Ok(context) } else { Err(Missing::Optional("it needs sm_90a".into())) }
}

fn multiplies(context: &Context) -> Outcome {
    // Whole numbers up to 256 are exact in bf16, which is the upper half of an f32.
    let (bits, value) =
        (|x: i32| ((x as f32).to_bits() >> 16) as u16, |i: u32| (i.wrapping_mul(2_654_435_761) >> 30) as i32 - 1);
    let (m, n, k, pitch) = (50, 200, 61, 64);
    let factor = |first: u32, rows: u32| {
        DeviceBuffer::from_slice(&Vec::from_iter((0..rows * pitch).map(|i| bits(value(first + i)))))
    };
    let (a, b) = (factor(0, m)?, factor(9999, n)?);
    let c = DeviceBuffer::from_slice(&vec![u16::MAX; ((m + 1) * n) as usize])?;
    let [at_a, at_b, at_c] = [&a, &b, &c].map(|buffer| buffer.as_device_ptr().as_raw());

    let (kernels, stream) = (Kernels::load(context)?, Stream::new(StreamFlags::DEFAULT, None)?);
    let maps =
        (tensor_map::<64>(at_a, m, k, pitch)?, tensor_map::<256>(at_b, n, k, pitch)?, tensor_map::<16>(at_c, m, n, n)?);
    // SAFETY: the matrices outlive the launch, which waits.
    unsafe { kernels.with(Launch::new(128).with_grid(1)).group_product(&stream, maps.0, maps.1, maps.2) }?;
    stream.synchronize()?;

    let sum = |at: u32| (0..k).map(|term| value(at / n * pitch + term) * value(9999 + at % n * pitch + term)).sum();
    let expected: Vec<u16> = (0..m * n).map(|at| bits(sum(at))).chain((0..n).map(|_| u16::MAX)).collect();
    assert_eq!(c.as_host_vec()?, expected);
    Ok(())
}
