//! Ordinary kernels in safe Rust, with no tuning for the compiler. `../kernels.cu` has each in CUDA C++.

#![no_std]
#![forbid(unsafe_code)]

use core::array;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use launchfit_device::prelude::*;
use launchfit_device::vector::{self, Vector};

/// The values in a row of [`softmax`].
pub const ROW: usize = 1024;
/// The side of a block of [`matmul`].
pub const TILE: usize = 32;
/// The threads in a block of [`n_body`].
pub const BODIES: usize = 256;
/// The entries in the table of [`look_up`].
pub const KINDS: usize = 64;
/// The threads in a block of [`scan`].
pub const SCANNERS: usize = 256;
/// The values that each of them takes. An odd number keeps them in different banks of shared memory.
const RUN: usize = 15;
/// The values that a block of [`scan`] takes.
pub const CHUNK: usize = SCANNERS * RUN;
/// The rows of threads in a block of [`stencil`], whose tile is [`TILE`] by [`TILE`].
pub const STENCIL_ROWS: usize = 8;
/// The values of a byte.
pub const LEVELS: usize = 256;

/// A warp takes a row, and keeps it in registers.
#[kernel]
pub fn softmax(x: &[[f32; ROW]], out: Rows<f32, PerWarp>) {
    assert_eq!(out.width(), ROW);
    let lane = warp::lane_id() as usize;
    for (row, mine) in out {
        let values: [f32; ROW / 32] = array::from_fn(|k| x[row][k * 32 + lane]);
        let top = warp::reduce(values.into_iter().fold(f32::NEG_INFINITY, f32::max), f32::max);
        let values = values.map(|value| (value - top).exp());
        let scale = 1.0 / warp::sum(values.iter().sum::<f32>());
        for (value, (_, out)) in values.into_iter().zip(mine) {
            *out = value * scale;
        }
    }
}

/// A block takes a row of any width.
#[kernel]
pub fn layer_norm(x: &[f32], gain: &[f32], bias: &[f32], out: Rows<f32, PerBlock>) {
    let width = out.width();
    let (gain, bias) = (&gain[..width], &bias[..width]);
    for (row, mine) in out {
        let x = &x[row * width..][..width];
        let mean = block::sum(mine.indices().map(|i| x[i]).sum::<f32>()) / width as f32;
        let variance = block::sum(mine.indices().map(|i| (x[i] - mean).powi(2)).sum::<f32>()) / width as f32;
        let scale = (variance + 1e-5).rsqrt();
        for (i, out) in mine {
            *out = (x[i] - mean) * scale * gain[i] + bias[i];
        }
    }
}

/// Each block writes the sum of its share of `x`.
#[kernel]
pub fn reduction(x: &[f32], sums: Rows<f32, PerBlock>) {
    let (vectors, rest) = vector::split(x);
    let mut sum: f32 =
        thread::grid_stride(vectors.len()).map(|i| *vectors[i]).map(|[a, b, c, d]| (a + b) + (c + d)).sum();
    sum += thread::grid_stride(rest.len()).map(|i| rest[i]).sum::<f32>();
    let sum = block::sum(sum);
    for (_, mine) in sums {
        mine.for_each(|(_, out)| *out = sum);
    }
}

/// `c = a b`, for any sizes, where `a` has `depth` columns.
#[kernel(max_threads = TILE * TILE)]
pub fn matmul(a: &[f32], b: &[f32], c: Plane<f32>, depth: usize) {
    shared! {
        static A: [[Cell<f32>; TILE]; TILE];
        static B: [[Cell<f32>; TILE]; TILE];
    }
    let (x, y) = (thread::thread_idx_x() as usize, thread::thread_idx_y() as usize);
    let (column, row) = thread::index_2d();
    // Past an edge there are no elements, and a tile is filled with zeros.
    let a_row = a.get(row * depth..).and_then(|rest| rest.get(..depth)).unwrap_or_default();
    let (b_column, width) = (b.get(column..).filter(|_| column < c.width()).unwrap_or_default(), c.width());
    let mut sum = 0.0;
    for start in (0..depth).step_by(TILE) {
        A[y][x].set(a_row.get(start + x).copied().unwrap_or(0.0));
        B[y][x].set(b_column.get((start + y) * width).copied().unwrap_or(0.0));
        thread::sync_threads();
        for k in 0..TILE {
            sum += A[y][k].get() * B[k][x].get();
        }
        thread::sync_threads();
    }
    if let Some(out) = c.own() {
        *out = sum;
    }
}

/// The acceleration of each body by all the others. A body is its position and its mass.
#[kernel(max_threads = BODIES)]
pub fn n_body(bodies: &[Vector<f32>], accelerations: Output<Vector<f32>>) {
    shared! {
        static NEAR: [Cell<Vector<f32>>; BODIES];
    }
    let body = |i: usize| bodies.get(i).copied().unwrap_or(Vector([0.0; 4]));
    let (me, mine) = (thread::thread_idx_x() as usize, body(thread::index()));
    let mut pull = Vector::<f32>([0.0; 4]);
    for start in (0..bodies.len()).step_by(BODIES) {
        NEAR[me].set(body(start + me));
        thread::sync_threads();
        for other in NEAR.iter().map(Cell::get) {
            let [x, y, z] = array::from_fn(|axis| other[axis] - mine[axis]);
            let closeness = (x * x + (y * y + (z * z + 0.01))).rsqrt();
            let weight = other[3] * closeness * closeness * closeness;
            pull[0] += x * weight;
            pull[1] += y * weight;
            pull[2] += z * weight;
        }
        thread::sync_threads();
    }
    if let Some((_, out)) = accelerations.own() {
        *out = pull;
    }
}

/// Black and Scholes's prices of a European call and put, at a rate of 2% and a volatility of 30%.
#[kernel]
pub fn options(spots: &[f32], strikes: &[f32], years: &[f32], prices: Output<[f32; 2]>) {
    const RATE: f32 = 0.02;
    const VOLATILITY: f32 = 0.3;
    let [spots, strikes, years] = [spots, strikes, years].map(|column| &column[..prices.len()]);
    for (i, price) in prices {
        let (spot, strike, years) = (spots[i], strikes[i], years[i]);
        let spread = VOLATILITY * years.sqrt();
        let d = ((spot / strike).ln() + (RATE + 0.5 * VOLATILITY * VOLATILITY) * years) / spread;
        let discounted = strike * (-RATE * years).exp();
        let call = spot * d.normal_cdf() - discounted * (d - spread).normal_cdf();
        *price = [call, call - spot + discounted];
    }
}

/// Each item's price, from its kind and a table that is passed by value.
#[kernel]
pub fn look_up(kinds: &[f32], prices: Output<f32>, table: [f32; KINDS]) {
    for (i, price) in prices {
        *price = table[kinds[i] as usize % KINDS];
    }
}

/// Caps each speed, and keeps the highest that it has had. Both arrays are read and written.
#[kernel]
pub fn limit(speeds: Output<Vector<f32>>, peaks: Output<Vector<f32>>) {
    for ((_, speed), (_, peak)) in speeds.into_iter().zip(peaks) {
        for axis in 0..4 {
            speed[axis] = speed[axis].min(0.5);
            peak[axis] = peak[axis].max(speed[axis]);
        }
    }
}

/// A status holds a sum in its low half. These flags say that it is the sum of one chunk, or of all up to that chunk.
const OF_CHUNK: u64 = 1 << 32;
const OF_ALL: u64 = 2 << 32;

/// The running sums of `x`, in one pass. Each block looks back at those before it, through a `status` that starts as zeros.
#[kernel(block = SCANNERS)]
pub fn scan(x: &[u32], status: &[AtomicU64], out: Chunks<u32, CHUNK>) {
    shared! {
        static VALUES: [Cell<u32>; CHUNK];
        static BEFORE: Cell<u32>;
    }
    let (me, start) = (thread::thread_idx_x() as usize, out.start());
    for i in (me..CHUNK).step_by(SCANNERS) {
        VALUES[i].set(if start + i < x.len() { x[start + i] } else { 0 });
    }
    thread::sync_threads();
    let run = &VALUES[me * RUN..][..RUN];
    let sum: u32 = run.iter().map(Cell::get).sum();
    let up_to_me = block::scan(sum, |a, b| a + b);
    if me >= SCANNERS - 32 {
        let before = look_back(status, thread::block_idx_x() as usize, warp::shuffle(up_to_me, 31));
        if warp::lane_id() == 0 {
            BEFORE.set(before);
        }
    }
    thread::sync_threads();
    let mut so_far = BEFORE.get() + up_to_me - sum;
    for value in run {
        so_far += value.get();
        value.set(so_far);
    }
    thread::sync_threads();
    for (i, out) in out.own() {
        *out = VALUES[i].get();
    }
}

/// A warp publishes its chunk's `total`, and adds up the chunks before that one, 32 at a time.
fn look_back(status: &[AtomicU64], chunk: usize, total: u32) -> u32 {
    let lane = warp::lane_id();
    if lane == 0 {
        status[chunk].store(OF_CHUNK | u64::from(total), Relaxed);
    }
    let (mut before, mut back) = (0, lane as usize + 1);
    loop {
        let word = if back <= chunk { status[chunk - back].load(Relaxed) } else { OF_ALL };
        if warp::any(word == 0) {
            continue;
        }
        let nearest_whole = warp::ballot(word >= OF_ALL).trailing_zeros();
        before += warp::sum(if lane <= nearest_whole { word as u32 } else { 0 });
        if nearest_whole < 32 {
            break;
        }
        back += 32;
    }
    if lane == 0 {
        status[chunk].store(OF_ALL | u64::from(before + total), Relaxed);
    }
    before
}

/// A step of the heat equation, in which an edge's neighbour is itself. A block first loads its tile, with a halo around it.
#[kernel(block = (TILE, STENCIL_ROWS))]
pub fn stencil(heat: &[f32], next: Tiles<f32, TILE, TILE>) {
    const SIDE: usize = TILE + 2;
    shared! {
        static NEAR: [[Cell<f32>; SIDE]; SIDE];
    }
    let ((left, top), width, height) = (next.corner(), next.width(), next.height());
    for i in thread::block_stride(SIDE * SIDE) {
        let (x, y) = (i % SIDE, i / SIDE);
        let (column, row) = ((left + x).saturating_sub(1).min(width - 1), (top + y).saturating_sub(1).min(height - 1));
        NEAR[y][x].set(heat[row * width + column]);
    }
    thread::sync_threads();
    for ((x, y), next) in next.own() {
        let around = NEAR[y][x + 1].get() + NEAR[y + 2][x + 1].get() + NEAR[y + 1][x].get() + NEAR[y + 1][x + 2].get();
        *next = 0.5 * NEAR[y + 1][x + 1].get() + 0.125 * around;
    }
}

/// Adds to each count how often its byte occurs. A block counts in shared memory first.
#[kernel]
pub fn histogram(bytes: &[u8], counts: &[Cell<u32>]) {
    shared! {
        static OWN: [Cell<u32>; LEVELS];
    }
    for level in thread::block_stride(LEVELS) {
        OWN[level].set(0);
    }
    thread::sync_threads();
    for i in thread::grid_stride(bytes.len()) {
        OWN[bytes[i] as usize].fetch_add(1);
    }
    thread::sync_threads();
    for level in thread::block_stride(LEVELS) {
        counts[level].fetch_add(OWN[level].get());
    }
}

/// Moves each particle for a time `dt`, under its force and some drag. It bounces off the floor.
#[kernel]
pub fn particles(forces: &[[f32; 3]], speeds: Output<[f32; 3]>, places: Output<[f32; 3]>, dt: f32) {
    for ((i, speed), (_, place)) in speeds.into_iter().zip(places) {
        for axis in 0..3 {
            speed[axis] = 0.99 * speed[axis] + forces[i][axis] * dt;
            place[axis] += speed[axis] * dt;
        }
        if place[2] < 0.0 {
            place[2] = -place[2];
            speed[2] = -speed[2];
        }
    }
}

/// How bright each level of a pixel is.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Curve {
    /// Multiplies every entry.
    pub gain: f32,
    /// The brightness at every eighth level.
    pub table: [f32; LEVELS / 8 + 1],
}

/// Each pixel's brightness, between two entries of a table in a struct that is passed by value.
#[kernel]
pub fn tone_map(pixels: &[u8], out: Output<f32>, curve: Curve) {
    for (i, out) in out {
        let (entry, part) = (pixels[i] as usize / 8, (pixels[i] % 8) as f32 / 8.0);
        *out = curve.gain * (curve.table[entry] + part * (curve.table[entry + 1] - curve.table[entry]));
    }
}
