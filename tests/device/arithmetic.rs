//! The GPU's arithmetic against the CPU's, over special and seeded operands.

use std::collections::BTreeMap;

use cust::launch;
use cust::prelude::*;
use probes::arithmetic::{GROUPS, RESULTS};

use crate::{Gpu, Outcome, Test, read};

pub const TESTS: &[Test] = &[("arithmetic_is_the_cpus", arithmetic)];

/// In units of the type's epsilon. NVIDIA allows 4 for `tanf`, `powf` and `erfcf`, and 5 for `normcdf`.
const LIBRARY_ERROR: f64 = 8.0;

fn special_floats() -> Vec<f64> {
    let mut values =
        vec![0.0, 0.1, 0.5, 0.499_999_97, 0.499_999_999_999_999_94, 1.0, 1.5, 2.5, 3.0, 1e9, 65_504.0, 65_520.0];
    values.extend([8_388_609.0, 4_503_599_627_370_497.0, 1e-40, 1e-310, 6e-8, 1e30, 1e300, f64::INFINITY, f64::NAN]);
    values.extend([f32::MIN_POSITIVE.into(), f32::MAX.into(), f64::MIN_POSITIVE, f64::MAX]);
    values.extend([7, 8, 15, 16, 31, 32, 63, 64, 127, 128].map(|power| 2_f64.powi(power)));
    values.iter().flat_map(|&value| [value, -value]).collect()
}

/// Bits to take as operands: all pairs of the type's special values, then random ones of every size.
fn operands(kernel: &str) -> Vec<[u128; 2]> {
    let from_float: Option<fn(f64) -> u128> = match kernel.rsplit('_').next() {
        Some("f32") => Some(|value| (value as f32).to_bits().into()),
        Some("f64") => Some(|value| value.to_bits().into()),
        Some("f16") => Some(|value| launchfit_device::f16::from_f64(value).to_bits().into()),
        Some("bf16") => Some(|value| launchfit_device::bf16::from_f64(value).to_bits().into()),
        _ => None,
    };
    let powers = [0, 1, 3, 7, 8, 15, 16, 24, 31, 32, 53, 63, 64, 127].map(|power| 1_u128 << power);
    let integers = powers.iter().flat_map(|&power| [power - 1, power, power + 1, power.wrapping_neg(), !power]);
    let special: Vec<u128> = match from_float {
        Some(bits) => special_floats().into_iter().map(bits).collect(),
        None => integers.collect(),
    };
    let mut pairs: Vec<[u128; 2]> = special.iter().flat_map(|&a| special.iter().map(move |&b| [a, b])).collect();

    let mut random = fastrand::Rng::with_seed(11);
    let mut operand = || match (random.u8(..4), from_float) {
        (0, _) => random.u128(..),
        (_, Some(bits)) => bits((random.f64() - 0.5) * 2_f64.powi(random.i32(-8..24))),
        (1, None) => (random.u128(..) >> random.u32(..128)).wrapping_neg(),
        (_, None) => random.u128(..) >> random.u32(..128),
    };
    pairs.extend((0..20_000).map(|_| [operand(), operand()]));
    pairs
}

fn agree(kernel: &str, cpu: u128, gpu: u128) -> bool {
    let (epsilon, smallest) = match kernel {
        "near_f32" => (f32::EPSILON.into(), f32::MIN_POSITIVE.into()),
        "near_f64" => (f64::EPSILON, f64::MIN_POSITIVE),
        _ => return cpu == gpu,
    };
    let (cpu, gpu) = (f64::from_bits(cpu as u64), f64::from_bits(gpu as u64));
    cpu == gpu
        || (cpu.is_nan() && gpu.is_nan())
        || (cpu - gpu).abs() / cpu.abs().max(smallest) <= LIBRARY_ERROR * epsilon
}

fn arithmetic(Gpu { module, stream, .. }: &Gpu) -> Outcome {
    let mut differences = BTreeMap::new();
    for &(kernel, on_cpu) in GROUPS {
        let pairs = operands(kernel);
        let (input, out) = (DeviceBuffer::from_slice(&pairs)?, DeviceBuffer::<u128>::zeroed(pairs.len() * RESULTS)?);
        let function = module.get_function(kernel)?;
        // SAFETY: there is a row of results for each pair.
        unsafe {
            launch!(function<<<128, 64, 0, stream>>>(input.as_device_ptr(), input.len(), out.as_device_ptr(), pairs.len()))
        }?;
        for (&[a, b], row) in pairs.iter().zip(read(&out).chunks(RESULTS)) {
            let mut row = row.iter();
            on_cpu(a, b, &mut |operation, cpu| {
                let gpu = *row.next().unwrap();
                if !agree(kernel, cpu, gpu) {
                    let first = || format!("{kernel}: {operation} of {a:#x}, {b:#x} is {gpu:#x}, not {cpu:#x}");
                    differences.entry((kernel, operation)).or_insert_with(first);
                }
            });
        }
    }
    if differences.is_empty() { Ok(()) } else { Err(differences.into_values().collect::<Vec<_>>().join("\n").into()) }
}
