//! Test data. An item is a function of its index, so a check makes it again and no copy is kept.

use launchfit::ladder::protocol::{Input, Pattern};
pub use launchfit::ladder::random::{random, unit};

macro_rules! floats {
    ($($name:ident: $float:ident),*) => {$(
        /// Uniform in `[-1, 1)`. In special input, every third value is one at an edge of the type.
        pub fn $name(input: Input, index: u64) -> $float {
            let edges = [0.0, $float::INFINITY, $float::NAN, $float::from_bits(1), $float::MIN_POSITIVE / 2.0, $float::MAX];
            let value = (2.0 * unit(input.seed, index) - 1.0) as $float;
            match input.pattern {
                Pattern::Special if index.is_multiple_of(3) => edges[(index / 3) as usize % edges.len()].copysign(value),
                _ => value,
            }
        }
    )*};
}

floats!(double: f64, single: f32);

/// From the standard normal distribution, by Box and Muller's method.
pub fn normal(seed: u64, index: u64) -> f32 {
    let [radius, turn] = [0, 1].map(|part| unit(seed, 2 * index + part));
    (-2.0 * ((1.0 - radius) as f32).ln()).sqrt() * (std::f32::consts::TAU * turn as f32).cos()
}

/// Whether two floats are the same value: any NaN is any other, and the zeros differ.
pub fn identical(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}

/// How often the commonest of `keys` occurs, by sorting: no table, as the kernels have.
pub fn longest_run(keys: impl Iterator<Item = u32>) -> u32 {
    let mut keys: Vec<u32> = keys.collect();
    keys.sort_unstable();
    keys.chunk_by(u32::eq).map(|run| run.len() as u32).max().unwrap_or(0)
}
