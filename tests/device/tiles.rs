//! Tiles and asynchronous copies give the same results on a GPU and on the CPU as plain loops do.

use cust::device::DeviceAttribute::ComputeCapabilityMajor;
use cust::launch;
use cust::prelude::*;
use launchfit_device::cell::Cell;
use launchfit_device::cpu::Launch;
use launchfit_device::vector::{Element, Vector};
use launchfit_device::{bf16, f16};
use libtest_mimic::Trial;
use probes::tiles;

use crate::needs::{self, Missing};
use crate::{Gpu, Outcome, PROFILES, TILES, gpu, read};

/// A warp's kernel, its two inputs of 512 bytes, and what it must write.
struct Case<T: Element> {
    name: &'static str,
    kernel: fn(&[T], &[T], &[Cell<f32>]),
    inputs: [[Vector<T>; 32]; 2],
    expected: Vec<f32>,
}

pub fn trials() -> Vec<Trial> {
    let on_gpu = |(profile, ptx)| {
        needs::test(format!("gpu::{profile}::tiles"), move || ampere(ptx), |gpu| check_all(Some(&gpu)))
    };
    PROFILES.into_iter().zip(TILES).map(on_gpu).chain([Trial::test("cpu::tiles", || check_all(None))]).collect()
}

fn check_all(gpu: Option<&Gpu>) -> Outcome {
    // The low bits are those that TF32 drops.
    let with_low_bits = |x: f32| f32::from_bits(x.to_bits() | if x == 0.0 { 0 } else { 0x1FFF });
    product("products_f16", tiles::products, f16::from_f32).check(gpu)?;
    product("products_bf16", tiles::products, bf16::from_f32).check(gpu)?;
    product("products_tf32", tiles::products, with_low_bits).check(gpu)?;
    transposed().check(gpu)?;
    parts().check(gpu)
}

/// Small whole numbers, so that every sum is exact.
fn numbers() -> [Vec<f32>; 2] {
    let mut random = fastrand::Rng::with_seed(27);
    [(); 2].map(|()| (0..256).map(|_| random.i8(-8..8).into()).collect())
}

fn vectors<T: Element>(element: impl Fn(usize) -> T) -> [Vector<T>; 32] {
    let elements: Vec<T> = (0..512 / size_of::<T>()).map(element).collect();
    bytemuck::pod_read_unaligned(bytemuck::cast_slice(&elements))
}

fn product<T: Element>(name: &'static str, kernel: fn(&[T], &[T], &[Cell<f32>]), narrow: fn(f32) -> T) -> Case<T> {
    let ([a, b], terms) = (numbers(), 32 / size_of::<T>());
    let sum = |i: usize, j: usize| (0..terms).map(|k| a[i * terms + k] * b[j * terms + k]).sum::<f32>();
    let expected = (0..256).map(|at| 4.0 * sum(at / 16, at % 16) + (at / 16 * 32 + at % 16) as f32).collect();
    Case { name, kernel, inputs: [&a, &b].map(|values| vectors(|at| narrow(values[at]))), expected }
}

fn transposed() -> Case<f16> {
    let [a, b] = numbers();
    let expected = (0..256).map(|at| (0..16).map(|k| a[k * 16 + at / 16] * b[k * 16 + at % 16]).sum()).collect();
    let inputs = [&a, &b].map(|values| vectors(|at| f16::from_f32(values[at])));
    Case { name: "transposed", kernel: tiles::transposed, inputs, expected }
}

fn parts() -> Case<u8> {
    let source = |at: usize| (at % 251 + 2) as u8;
    let byte = |at: usize| match (at / 16, at % 16) {
        (29, ..3) | (30, _) => 5,
        (31, _) => 7,
        (thread @ ..29, place) if place < thread => source(at),
        _ => 0,
    };
    let expected = (0..512).map(|at| byte(at).into()).collect();
    Case { name: "parts", kernel: tiles::parts, inputs: [vectors(source); 2], expected }
}

fn ampere(ptx: &str) -> Result<Gpu, Missing> {
    let major =
        cust::init(CudaFlags::empty()).and_then(|()| Device::get_device(0)?.get_attribute(ComputeCapabilityMajor));
    if major.is_ok_and(|major| major < 8) { Err(Missing::Optional("tiles need sm_80".into())) } else { gpu(ptx) }
}

impl<T: Element> Case<T> {
    fn check(&self, gpu: Option<&Gpu>) -> Outcome {
        gpu.map_or_else(|| self.on_cpu(), |gpu| self.on_gpu(gpu))
    }

    fn on_cpu(&self) -> Outcome {
        let [a, b] = self.inputs.each_ref().map(|input| bytemuck::cast_slice(input));
        for launch in Launch::new(32).orders() {
            let out = vec![Cell::new(f32::NAN); self.expected.len()];
            launch.run(|| (self.kernel)(a, b, &out));
            assert_eq!(out.iter().map(Cell::get).collect::<Vec<_>>(), self.expected, "{}", self.name);
        }
        Ok(())
    }

    fn on_gpu(&self, Gpu { module, stream, .. }: &Gpu) -> Outcome {
        let [a, b] = self.inputs.map(|input| DeviceBuffer::<u8>::from_slice(bytemuck::cast_slice(&input)).unwrap());
        let (out, len) = (DeviceBuffer::from_slice(&vec![f32::NAN; self.expected.len()])?, 512 / size_of::<T>());
        let kernel = module.get_function(self.name)?;
        // SAFETY: each array has the length that the kernel is told.
        unsafe {
            launch!(kernel<<<1, 32, 0, stream>>>(
                a.as_device_ptr(), len, b.as_device_ptr(), len, out.as_device_ptr(), out.len()
            ))
        }?;
        assert_eq!(read(&out), self.expected, "{}", self.name);
        Ok(())
    }
}
