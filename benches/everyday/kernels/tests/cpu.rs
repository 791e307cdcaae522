//! Each kernel, launched on the CPU, against its formula. No size divides evenly among the threads.

use std::sync::atomic::AtomicU64;

use approx::assert_relative_eq;
use everyday_kernels::*;
use launchfit_device::cpu::Launch;
use launchfit_device::prelude::*;
use launchfit_device::vector::Vector;

/// Values from -1 to 1 in no order.
fn data(len: usize) -> Vec<f32> {
    (0..len).map(|i| ((i * i + len) as f64).sin() as f32).collect()
}

#[track_caller]
fn assert_close(actual: &[f32], expected: impl IntoIterator<Item = f32>, epsilon: f32) {
    assert_relative_eq!(actual, &expected.into_iter().collect::<Vec<_>>()[..], epsilon = epsilon, max_relative = 1e-4);
}

#[test]
fn softmax_takes_values_whose_exponentials_would_overflow() {
    let x: Vec<_> = data(5 * ROW).iter().map(|x| x + 100.0).collect();
    let mut out = vec![0.0; x.len()];
    Launch::new(64).with_grid(2).run_with(Rows::new(&mut out, ROW), |out| softmax(x.as_chunks().0, out));
    let expected = x.chunks(ROW).flat_map(|row| {
        let powers = row.iter().map(|&x| f64::from(x).exp());
        let sum: f64 = powers.clone().sum();
        powers.map(move |power| (power / sum) as f32)
    });
    assert_close(&out, expected, 0.0);
}

#[test]
fn layer_norm_scales_each_row() {
    let (x, gain, bias) = (data(3 * 250), data(251), data(252));
    let mut out = vec![0.0; x.len()];
    Launch::new(100).with_grid(2).run_with(Rows::new(&mut out, 250), |out| layer_norm(&x, &gain, &bias, out));
    let expected = x.chunks(250).flat_map(|row| {
        let mean = row.iter().sum::<f32>() / 250.0;
        let deviation = (row.iter().map(|x| x * x).sum::<f32>() / 250.0 - mean * mean + 1e-5).sqrt();
        row.iter().zip(&gain).zip(&bias).map(move |((x, gain), bias)| (x - mean) / deviation * gain + bias)
    });
    assert_close(&out, expected, 1e-5);
}

#[test]
fn reduction_counts_each_value_once() {
    let x: Vec<_> = (0..5003).map(|i| i as f32).collect();
    for x in [&x[..], &x[1..]] {
        let mut sums = [0.0; 3];
        Launch::new(256).with_grid(3).run_with(Rows::new(&mut sums, 1), |sums| reduction(x, sums));
        assert_eq!(sums.iter().sum::<f32>(), 5002.0 * 5003.0 / 2.0);
    }
}

#[test]
fn matmul_takes_sizes_that_are_not_whole_tiles() {
    let (height, width, depth) = (33, 35, 37);
    let (a, b, mut c) = (data(height * depth), data(depth * width), vec![0.0; height * width]);
    let launch = Launch::new((TILE as u32, TILE as u32)).with_grid((2, 2));
    launch.run_with(Plane::new(&mut c, width), |c| matmul(&a, &b, c, depth));
    let entry = |i: usize| (0..depth).map(|k| a[i / width * depth + k] * b[k * width + i % width]).sum();
    assert_close(&c, (0..height * width).map(entry), 1e-5);
}

#[test]
fn n_body_adds_every_pull() {
    let bodies: Vec<_> = data(4 * (BODIES + 9)).chunks(4).map(|v| Vector([v[0], v[1], v[2], v[3].abs()])).collect();
    let mut pulls = vec![Vector::<f32>([0.0; 4]); bodies.len()];
    Launch::new(BODIES as u32).with_grid(2).run_with(Output::new(&mut pulls), |pulls| n_body(&bodies, pulls));
    for (body, pull) in bodies.iter().zip(&pulls) {
        let squared = |other: &Vector<f32>| (0..3).map(|axis| (other[axis] - body[axis]).powi(2)).sum::<f32>() + 0.01;
        let along = |axis: usize| {
            bodies.iter().map(|other| other[3] * (other[axis] - body[axis]) / squared(other).powf(1.5)).sum()
        };
        assert_close(&pull[..3], (0..3).map(along), 1e-3);
    }
}

#[test]
fn options_are_worth_their_discounted_mean_payoff() {
    let around = |middle: f32, len| data(len).iter().map(|x| middle * (1.0 + x / 2.0)).collect::<Vec<_>>();
    let (spots, strikes, years) = (around(100.0, 70), around(100.0, 71), around(2.0, 72));
    let mut prices = [[0.0; 2]; 70];
    Launch::new(32).with_grid(2).run_with(Output::new(&mut prices), |out| options(&spots, &strikes, &years, out));
    for (i, price) in prices.iter().enumerate() {
        let [spot, strike, years] = [spots[i], strikes[i], years[i]].map(f64::from);
        // Integrates over the normal distribution of the return, in steps of 0.01.
        let worth = |sign: f64| {
            let payoffs = (-800..=800).map(|step| f64::from(step) / 100.0).map(|z| {
                let last = spot * ((0.02 - 0.3 * 0.3 / 2.0) * years + 0.3 * years.sqrt() * z).exp();
                (sign * (last - strike)).max(0.0) * (-z * z / 2.0).exp() / core::f64::consts::TAU.sqrt()
            });
            (payoffs.sum::<f64>() / 100.0 * (-0.02 * years).exp()) as f32
        };
        assert_close(price, [worth(1.0), worth(-1.0)], 1e-3);
    }
}

#[test]
fn scan_carries_its_sum_from_chunk_to_chunk() {
    let x: Vec<u32> = (0..2 * CHUNK as u32 + 9).collect();
    let (status, mut out) = ([const { AtomicU64::new(0) }; 3], vec![0; x.len()]);
    let launch = Launch::new(SCANNERS as u32).with_grid(3).with_blocks_in_order();
    launch.run_with(Chunks::new(&mut out), |out| scan(&x, &status, out));
    assert_eq!(out, Vec::from_iter(x.iter().map(|i| i * (i + 1) / 2)));
}

#[test]
fn stencil_moves_heat_across_tiles_and_not_over_edges() {
    let (width, height) = (35, 33);
    let (heat, mut next) = (data(width * height), vec![0.0; width * height]);
    let launch = Launch::new((TILE as u32, STENCIL_ROWS as u32)).with_grid((2, 2));
    launch.run_with(Tiles::new(&mut next, width), |next| stencil(&heat, next));
    let mut expected = heat.clone();
    let across = (1..heat.len()).filter(|i| i % width > 0).map(|i| (i - 1, i));
    for (from, to) in across.chain((width..heat.len()).map(|i| (i - width, i))) {
        let flow = (heat[from] - heat[to]) / 8.0;
        expected[from] -= flow;
        expected[to] += flow;
    }
    assert_close(&next, expected, 1e-6);
}

#[test]
fn histogram_counts_each_byte_once() {
    let bytes: Vec<u8> = (0..1003).map(|i| (i * i % 251) as u8).collect();
    let counts = [const { Cell::new(0) }; LEVELS];
    Launch::new(100).with_grid(3).run(|| histogram(&bytes, &counts));
    let expected = std::array::from_fn(|level| bytes.iter().filter(|&&byte| usize::from(byte) == level).count() as u32);
    assert_eq!(counts.map(Cell::into_inner), expected);
}

#[test]
fn particles_bounce_off_the_floor() {
    let (mut speeds, mut places) = ([[100.0, 0.0, -100.0]; 2], [[0.0, 1.0, 60.0], [0.0, 1.0, 10.0]]);
    let outputs = (Output::new(&mut speeds), Output::new(&mut places));
    Launch::new(3).run_with(outputs, |(speeds, places)| particles(&[[2.0, 4.0, -2.0]; 2], speeds, places, 0.5));
    assert_close(speeds.as_flattened(), [100.0, 2.0, -100.0, 100.0, 2.0, 100.0], 0.0);
    assert_close(places.as_flattened(), [50.0, 2.0, 10.0, 50.0, 2.0, 40.0], 0.0);
}

#[test]
fn tone_map_follows_a_straight_line() {
    let curve = Curve { gain: 0.5, table: std::array::from_fn(|entry| (8 * entry + 1) as f32) };
    let (pixels, mut out) = (Vec::from_iter(0..=u8::MAX), [0.0; LEVELS]);
    Launch::new(100).run_with(Output::new(&mut out), |out| tone_map(&pixels, out, curve));
    assert_close(&out, pixels.iter().map(|&level| (f32::from(level) + 1.0) / 2.0), 0.0);
}
