//! Each kernel's data, its arguments in both languages, its launches, and a reference in `f64`.

use anyhow::{Result, bail, ensure};
use cust::prelude::*;
use everyday_kernels::{BODIES, KINDS, ROW, TILE};
use launchfit_launch::{Argument, Launch};

/// How many of a result's elements are compared with the reference. All are checked to have been written.
const SAMPLES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    Rust,
    Cpp,
}

/// An element of the result from the inputs, and the size of the terms that it was rounded among.
type Reference = Box<dyn Fn(&[Vec<f32>], usize) -> (f64, f64)>;

pub struct Work {
    pub launches: Vec<Launch>,
    /// Each with the floats in one element of the Rust slice.
    inputs: Vec<(DeviceBuffer<f32>, usize)>,
    host_inputs: Vec<Vec<f32>>,
    out: DeviceBuffer<f32>,
    /// What follows the output's pointer, in Rust and in C++.
    sizes: [Vec<usize>; 2],
    /// What follows those, by value.
    table: Option<[f32; KINDS]>,
    /// With none, each block writes one element, and their sum is that of the input.
    reference: Option<Reference>,
}

fn random(seed: u64, len: usize, from: f32, to: f32) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| from + random.f32() * (to - from)).collect()
}

fn total(values: impl Iterator<Item = f64>) -> f64 {
    values.sum()
}

/// For each block, a grid with a thread for every `each` of `threads`.
fn covering(threads: usize, blocks: &[u32], each: &[usize]) -> Vec<Launch> {
    let launch = |block: u32, each: usize| Launch::new(block).with_grid(threads.div_ceil(block as usize * each) as u32);
    blocks.iter().flat_map(|&block| each.iter().map(move |&each| launch(block, each))).collect()
}

/// By Simpson's rule, so that it shares nothing with the kernels.
fn normal_cdf(x: f64) -> f64 {
    let (steps, x) = (2000, x.clamp(-9.0, 9.0));
    let weight = |k: usize| if k == 0 || k == steps { 1.0 } else { 2.0 * (1 + k % 2) as f64 };
    let area = total((0..=steps).map(|k| weight(k) * (-0.5 * (x * k as f64 / steps as f64).powi(2)).exp()));
    0.5 + area * x / (3 * steps) as f64 / std::f64::consts::TAU.sqrt()
}

impl Work {
    pub fn new(kernel: &str, small: bool) -> Result<Self> {
        let size = |little: usize, large: usize| if small { little } else { large };
        match kernel {
            "softmax" => {
                let rows = size(37, 1 << 16);
                let reference = |inputs: &[Vec<f32>], i: usize| {
                    let row = inputs[0][i / ROW * ROW..][..ROW].iter();
                    let share = f64::from(inputs[0][i]).exp() / total(row.map(|&x| f64::from(x).exp()));
                    (share, share)
                };
                let (inputs, sizes) = (vec![(random(1, rows * ROW, -8.0, 8.0), ROW)], [vec![ROW, rows], vec![rows]]);
                Self::of(
                    inputs,
                    rows * ROW,
                    sizes,
                    covering(rows * 32, &[64, 128, 256, 512], &[1]),
                    Some(Box::new(reference)),
                )
            }
            "layer_norm" => {
                let (width, rows) = (size(777, 4096), size(9, 1 << 14));
                let reference = move |inputs: &[Vec<f32>], i: usize| {
                    let row = || inputs[0][i / width * width..][..width].iter().map(|&x| f64::from(x));
                    let mean = total(row()) / width as f64;
                    let deviation = (total(row().map(|x| (x - mean).powi(2))) / width as f64 + 1e-5).sqrt();
                    let [x, gain, bias] = [inputs[0][i], inputs[1][i % width], inputs[2][i % width]].map(f64::from);
                    ((x - mean) / deviation * gain + bias, 4.0)
                };
                let lens = [rows * width, width, width].into_iter().zip(1..);
                let inputs = lens.map(|(len, seed)| (random(seed, len, -1.0, 2.0), 1)).collect();
                let launches = [128, 256, 512, 1024].map(|block| Launch::new(block).with_grid(rows as u32)).into();
                Self::of(inputs, rows * width, [vec![width, rows], vec![width]], launches, Some(Box::new(reference)))
            }
            "reduction" => {
                let len = size(100_003, 1 << 28);
                let launches = covering(len / 4, &[256, 512, 1024], &[8, 32, 128]);
                Self::of(
                    vec![(random(1, len, 0.0, 1.0), 1)],
                    len.div_ceil(4 * 256),
                    [vec![1], vec![len]],
                    launches,
                    None,
                )
            }
            "matmul" => {
                let (width, height, depth) = (size(70, 2048), size(33, 2048), size(101, 2048));
                let reference = move |inputs: &[Vec<f32>], i: usize| {
                    let term =
                        |k| f64::from(inputs[0][i / width * depth + k]) * f64::from(inputs[1][k * width + i % width]);
                    (total((0..depth).map(term)), (depth as f64).sqrt())
                };
                let inputs = vec![(random(1, height * depth, -1.0, 1.0), 1), (random(2, depth * width, -1.0, 1.0), 1)];
                let grid = [width, height].map(|side| side.div_ceil(TILE) as u32);
                let launches = vec![Launch::new((TILE as u32, TILE as u32)).with_grid((grid[0], grid[1]))];
                let sizes = [(); 2].map(|()| vec![width, height, depth]);
                Self::of(inputs, width * height, sizes, launches, Some(Box::new(reference)))
            }
            "n_body" => {
                let len = size(1000, 1 << 17);
                let reference = move |inputs: &[Vec<f32>], i: usize| {
                    let (bodies, axis) = (inputs[0].as_chunks::<4>().0, i % 4);
                    let pull = |other: &[f32; 4]| {
                        let gap = |axis: usize| f64::from(other[axis]) - f64::from(bodies[i / 4][axis]);
                        f64::from(other[3]) * gap(axis) / (total((0..3).map(|axis| gap(axis).powi(2))) + 0.01).powf(1.5)
                    };
                    (if axis < 3 { total(bodies.iter().map(pull)) } else { 0.0 }, 10.0 * len as f64)
                };
                let (inputs, launches) =
                    (vec![(random(1, 4 * len, 0.0, 1.0), 4)], covering(len, &[BODIES as u32], &[1]));
                Self::of(inputs, 4 * len, [vec![len], vec![len]], launches, Some(Box::new(reference)))
            }
            "options" => {
                let len = size(5003, 1 << 25);
                let reference = |inputs: &[Vec<f32>], i: usize| {
                    let [spot, strike, years] = [0, 1, 2].map(|column| f64::from(inputs[column][i / 2]));
                    let (spread, sign) = (0.3 * years.sqrt(), if i.is_multiple_of(2) { 1.0 } else { -1.0 });
                    let (d, discounted) =
                        (((spot / strike).ln() + 0.065 * years) / spread, strike * (-0.02 * years).exp());
                    (sign * (spot * normal_cdf(sign * d) - discounted * normal_cdf(sign * (d - spread))), 100.0)
                };
                let ranges = [(1, 5.0, 30.0), (2, 1.0, 100.0), (3, 0.25, 10.0)];
                let inputs = ranges.map(|(seed, from, to)| (random(seed, len, from, to), 1)).into();
                let launches = covering(len, &[128, 256, 512], &[1, 4, 16, 64]);
                Self::of(inputs, 2 * len, [vec![len], vec![len]], launches, Some(Box::new(reference)))
            }
            "look_up" => {
                let (len, table) = (size(5003, 1 << 25), std::array::from_fn(|kind| (kind * kind) as f32));
                let reference = |inputs: &[Vec<f32>], i: usize| (f64::from(inputs[0][i]).floor().powi(2), 0.0);
                let inputs = vec![(random(1, len, 0.0, KINDS as f32 - 0.01), 1)];
                let launches = covering(len, &[128, 256, 512], &[1, 4, 16]);
                let work = Self::of(inputs, len, [vec![len], vec![len]], launches, Some(Box::new(reference)))?;
                Ok(Self { table: Some(table), ..work })
            }
            "limit" => {
                // A peak starts as a NaN, which the first speed replaces.
                let len = size(1003, 1 << 24);
                let reference = |inputs: &[Vec<f32>], i: usize| (f64::from(inputs[0][i]).min(0.5), 0.0);
                let (inputs, launches) =
                    (vec![(random(1, 4 * len, -1.0, 1.0), 4)], covering(len, &[128, 256, 512], &[1, 4]));
                Self::of(inputs, 4 * len, [vec![len], vec![len]], launches, Some(Box::new(reference)))
            }
            _ => bail!("there is no everyday kernel `{kernel}`"),
        }
    }

    fn of(
        inputs: Vec<(Vec<f32>, usize)>,
        out_len: usize,
        sizes: [Vec<usize>; 2],
        launches: Vec<Launch>,
        reference: Option<Reference>,
    ) -> Result<Self> {
        let on_device = inputs.iter().map(|(values, each)| Ok((DeviceBuffer::from_slice(values)?, *each)));
        let (on_device, out) = (on_device.collect::<Result<_>>()?, DeviceBuffer::zeroed(out_len)?);
        Ok(Self {
            launches,
            inputs: on_device,
            host_inputs: inputs.into_iter().map(|input| input.0).collect(),
            out,
            sizes,
            table: None,
            reference,
        })
    }

    /// A Rust slice has its length after its pointer. C++ takes its sizes last, as `int`.
    pub fn arguments(&self, language: Language, launch: &Launch) -> Vec<Box<dyn Argument>> {
        let mut arguments: Vec<Box<dyn Argument>> = Vec::new();
        for (input, each) in &self.inputs {
            arguments.push(Box::new(input.as_device_ptr()));
            arguments.extend((language == Language::Rust).then(|| Box::new(input.len() / each) as _));
        }
        arguments.push(Box::new(self.out.as_device_ptr()));
        match language {
            Language::Rust => {
                let rows = self.reference.is_none().then(|| self.written(launch));
                arguments.extend(self.sizes[0].iter().copied().chain(rows).map(|size| Box::new(size) as _));
            }
            Language::Cpp => arguments.extend(self.sizes[1].iter().map(|&size| Box::new(size as i32) as _)),
        }
        arguments.extend(self.table.map(|table| Box::new(table) as _));
        arguments
    }

    fn written(&self, launch: &Launch) -> usize {
        if self.reference.is_some() { self.out.len() } else { launch.grid.map_or(0, |grid| grid.0[0] as usize) }
    }

    pub fn poison(&self) -> Result<()> {
        // SAFETY: this is the whole buffer, and any bits make an `f32`.
        let mut bits = unsafe { DeviceSlice::<u32>::from_raw_parts(self.out.as_device_ptr().cast(), self.out.len()) };
        Ok(bits.set_32(f32::NAN.to_bits())?)
    }

    pub fn check(&self, launch: &Launch) -> Result<()> {
        let out = &self.out.as_host_vec()?[..self.written(launch)];
        ensure!(out.iter().all(|value| value.is_finite()), "an element was not written");
        let close = |what: &str, actual: f64, (expected, scale): (f64, f64)| {
            ensure!((actual - expected).abs() <= 2e-5 * scale, "{what} is {actual}, not {expected}");
            Ok(())
        };
        let Some(reference) = &self.reference else {
            let [actual, expected] = [out, &self.host_inputs[0]].map(|values| total(values.iter().map(|&x| x.into())));
            return close("the sum", actual, (expected, expected / 10.0));
        };
        let mut random = fastrand::Rng::with_seed(7);
        let mut samples = (0..SAMPLES).map(|_| random.usize(..out.len())).chain([0, out.len() - 1]);
        samples.try_for_each(|i| close(&format!("element {i}"), out[i].into(), reference(&self.host_inputs, i)))
    }
}
