//! Each kernel's data, its launches, and a reference that shares no code with it.

use anyhow::{Result, bail};
use everyday_kernels::{BODIES, CHUNK, KINDS, LEVELS, ROW, SCANNERS, STENCIL_ROWS, TILE};
use launchfit_launch::Launch;

use super::{Array, Reference, Work};

impl Work {
    /// `small` takes little data, of awkward sizes.
    pub fn new(kernel: &str, small: bool) -> Result<Self> {
        let size = |little: usize, large: usize| if small { little } else { large };
        match kernel {
            "softmax" => softmax(size(37, 1 << 16)),
            "layer_norm" => layer_norm(size(777, 4096), size(9, 1 << 14)),
            "reduction" => reduction(size(100_003, 1 << 28)),
            "matmul" => matmul(size(70, 2048), size(33, 2048), size(101, 2048)),
            "n_body" => n_body(size(1000, 1 << 17)),
            "options" => options(size(5003, 1 << 25)),
            "look_up" => look_up(size(5003, 1 << 25)),
            "limit" => limit(size(1003, 1 << 24)),
            "scan" => scan(size(1_000_003, 1 << 26)),
            "stencil" => stencil(size(70, 8192), size(33, 8192)),
            "histogram" => histogram(size(100_003, 1 << 28)),
            "particles" => particles(size(1003, 1 << 23)),
            "tone_map" => tone_map(size(5003, 1 << 25)),
            _ => bail!("there is no everyday kernel `{kernel}`"),
        }
    }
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

fn random_bytes(len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    bytes
}

fn floats(reference: impl Fn(usize) -> (f64, f64) + 'static) -> Reference {
    Reference::Floats(Box::new(reference))
}

/// A block for each tile of a matrix.
fn tiling(width: usize, height: usize, rows_of_threads: usize) -> Vec<Launch> {
    let [across, down] = [width, height].map(|side| side.div_ceil(TILE) as u32);
    vec![Launch::new((TILE as u32, rows_of_threads as u32)).with_grid((across, down))]
}

fn softmax(rows: usize) -> Result<Work> {
    let x = random(1, rows * ROW, -8.0, 8.0);
    let arrays = vec![Array::input(&x, ROW)?, Array::output(rows * ROW, &[ROW, rows])?];
    let reference = floats(move |i| {
        let share = f64::from(x[i]).exp() / total(x[i / ROW * ROW..][..ROW].iter().map(|&x| f64::from(x).exp()));
        (share, share)
    });
    Ok(Work::of(arrays, &[rows], covering(rows * 32, &[64, 128, 256, 512], &[1]), reference))
}

fn layer_norm(width: usize, rows: usize) -> Result<Work> {
    let [x, gain, bias] = [(1, rows * width), (2, width), (3, width)].map(|(seed, len)| random(seed, len, -1.0, 2.0));
    let out = Array::output(rows * width, &[width, rows])?;
    let arrays = vec![Array::input(&x, 1)?, Array::input(&gain, 1)?, Array::input(&bias, 1)?, out];
    let reference = floats(move |i| {
        let row = || x[i / width * width..][..width].iter().map(|&x| f64::from(x));
        let mean = total(row()) / width as f64;
        let deviation = (total(row().map(|x| (x - mean).powi(2))) / width as f64 + 1e-5).sqrt();
        let [x, gain, bias] = [x[i], gain[i % width], bias[i % width]].map(f64::from);
        ((x - mean) / deviation * gain + bias, 4.0)
    });
    let launches = [128, 256, 512, 1024].map(|block| Launch::new(block).with_grid(rows as u32));
    Ok(Work::of(arrays, &[width], launches.into(), reference))
}

fn reduction(len: usize) -> Result<Work> {
    let x = random(1, len, 0.0, 1.0);
    let arrays = vec![Array::input(&x, 1)?, Array::output(len.div_ceil(4 * 256), &[1])?];
    let sum = Reference::Sum(total(x.into_iter().map(f64::from)));
    Ok(Work::of(arrays, &[len], covering(len / 4, &[256, 512, 1024], &[8, 32, 128]), sum))
}

fn matmul(width: usize, height: usize, depth: usize) -> Result<Work> {
    let (a, b) = (random(1, height * depth, -1.0, 1.0), random(2, depth * width, -1.0, 1.0));
    let arrays = vec![Array::input(&a, 1)?, Array::input(&b, 1)?, Array::output(width * height, &[width, height])?];
    let reference = floats(move |i| {
        let term = |k| f64::from(a[i / width * depth + k]) * f64::from(b[k * width + i % width]);
        (total((0..depth).map(term)), (depth as f64).sqrt())
    });
    let mut work = Work::of(arrays, &[width, height, depth], tiling(width, height, TILE), reference);
    work.sizes[0].push(depth);
    Ok(work)
}

fn n_body(len: usize) -> Result<Work> {
    let bodies = random(1, 4 * len, 0.0, 1.0);
    let arrays = vec![Array::input(&bodies, 4)?, Array::output(4 * len, &[len])?];
    let reference = floats(move |i| {
        let (bodies, axis) = (bodies.as_chunks::<4>().0, i % 4);
        let pull = |other: &[f32; 4]| {
            let gap = |axis: usize| f64::from(other[axis]) - f64::from(bodies[i / 4][axis]);
            f64::from(other[3]) * gap(axis) / (total((0..3).map(|axis| gap(axis).powi(2))) + 0.01).powf(1.5)
        };
        (if axis < 3 { total(bodies.iter().map(pull)) } else { 0.0 }, 10.0 * len as f64)
    });
    Ok(Work::of(arrays, &[len], covering(len, &[BODIES as u32], &[1]), reference))
}

fn options(len: usize) -> Result<Work> {
    let columns =
        [(1, 5.0, 30.0), (2, 1.0, 100.0), (3, 0.25, 10.0)].map(|(seed, from, to)| random(seed, len, from, to));
    let inputs = columns.iter().map(|column| Array::input(column, 1));
    let arrays = inputs.chain([Array::output(2 * len, &[len])]).collect::<Result<_>>()?;
    let reference = floats(move |i| {
        let [spot, strike, years] = columns.each_ref().map(|column| f64::from(column[i / 2]));
        let (spread, sign) = (0.3 * years.sqrt(), if i.is_multiple_of(2) { 1.0 } else { -1.0 });
        let (d, discounted) = (((spot / strike).ln() + 0.065 * years) / spread, strike * (-0.02 * years).exp());
        (sign * (spot * normal_cdf(sign * d) - discounted * normal_cdf(sign * (d - spread))), 100.0)
    });
    Ok(Work::of(arrays, &[len], covering(len, &[128, 256, 512], &[1, 4, 16, 64]), reference))
}

fn look_up(len: usize) -> Result<Work> {
    let kinds = random(1, len, 0.0, KINDS as f32 - 0.01);
    let arrays = vec![Array::input(&kinds, 1)?, Array::output(len, &[len])?];
    let table: [f32; KINDS] = std::array::from_fn(|kind| (kind * kind) as f32);
    let reference = floats(move |i| (f64::from(kinds[i]).floor().powi(2), 0.0));
    Ok(Work::of(arrays, &[len], covering(len, &[128, 256, 512], &[1, 4, 16]), reference).with_value(table))
}

/// A peak starts as a NaN, which the first speed replaces.
fn limit(len: usize) -> Result<Work> {
    let speeds = random(1, 4 * len, -1.0, 1.0);
    let arrays = vec![Array::input(&speeds, 4)?, Array::output(4 * len, &[len])?];
    let reference = floats(move |i| (f64::from(speeds[i]).min(0.5), 0.0));
    Ok(Work::of(arrays, &[len], covering(len, &[128, 256, 512], &[1, 4]), reference))
}

fn scan(len: usize) -> Result<Work> {
    let (x, chunks) =
        (Vec::from_iter(random_bytes(len).into_iter().map(|byte| u32::from(byte % 32))), len.div_ceil(CHUNK));
    let arrays = vec![Array::input(&x, 1)?, Array::changed(&vec![0_u64; chunks], 1)?, Array::output(len, &[len])?];
    let mut sums = x;
    (1..len).for_each(|i| sums[i] += sums[i - 1]);
    let launch = Launch::new(SCANNERS as u32).with_grid(chunks as u32);
    Ok(Work::of(arrays, &[len], vec![launch], Reference::Integers(sums)))
}

fn stencil(width: usize, height: usize) -> Result<Work> {
    let heat = random(1, width * height, 0.0, 1.0);
    let arrays = vec![Array::input(&heat, 1)?, Array::output(width * height, &[width, height])?];
    let reference = floats(move |i| {
        let (x, y) = (i % width, i / width);
        let sides = [(x > 0, -1), (x + 1 < width, 1), (y > 0, -(width as isize)), (y + 1 < height, width as isize)];
        let inflows = sides.into_iter().filter(|side| side.0).map(|side| heat[i.strict_add_signed(side.1)] - heat[i]);
        (f64::from(heat[i]) + total(inflows.map(f64::from)) / 8.0, 1.0)
    });
    Ok(Work::of(arrays, &[width, height], tiling(width, height, STENCIL_ROWS), reference))
}

fn histogram(len: usize) -> Result<Work> {
    let (bytes, mut counts) = (random_bytes(len), vec![0_u32; LEVELS]);
    let arrays = vec![Array::input(&bytes, 1)?, Array::changed(&counts, 1)?.checked()];
    bytes.into_iter().for_each(|byte| counts[usize::from(byte)] += 1);
    Ok(Work::of(arrays, &[len], covering(len, &[256, 512, 1024], &[64, 256, 1024]), Reference::Integers(counts)))
}

fn particles(len: usize) -> Result<Work> {
    const DT: f32 = 0.25;
    let [forces, speeds, places] = [1, 2, 3].map(|seed| random(seed, 3 * len, -1.0, 1.0));
    let arrays =
        vec![Array::input(&forces, 3)?, Array::changed(&speeds, 3)?.checked(), Array::changed(&places, 3)?.checked()];
    let reference = floats(move |i| {
        let [force, speed, place] = [&forces, &speeds, &places].map(|all| f64::from(all[i % (3 * len)]));
        let speed = 0.99 * speed + force * f64::from(DT);
        let place = place + speed * f64::from(DT);
        let mirror = if i % 3 == 2 { place.signum() } else { 1.0 };
        (mirror * if i < 3 * len { speed } else { place }, 1.0)
    });
    Ok(Work::of(arrays, &[len], covering(len, &[128, 256, 512], &[1, 4]), reference).with_value(DT))
}

/// The table has the squares of its indices.
fn tone_map(len: usize) -> Result<Work> {
    let pixels = random_bytes(len);
    let arrays = vec![Array::input(&pixels, 1)?, Array::output(len, &[len])?];
    let curve: [f32; LEVELS / 8 + 2] =
        std::array::from_fn(|i| i.checked_sub(1).map_or(0.5, |entry| (entry * entry) as f32));
    let reference = floats(move |i| {
        // A chord lies above a parabola by the product of the distances to its ends.
        let x = f64::from(pixels[i]) / 8.0;
        (0.5 * (x * x + x.fract() * (1.0 - x.fract())), 1.0)
    });
    Ok(Work::of(arrays, &[len], covering(len, &[128, 256, 512], &[1, 4, 16]), reference).with_value(curve))
}
