//! An image that is turned by three degrees. The reference weighs each pixel by its distance from the point, in `f64`.

use anyhow::Result;
use launchfit::ladder::protocol::Input;
use launchfit_kernels::conversions::Map;

use super::{Arguments, Loaded, Mismatch, Workload};
use crate::buffer::Buffer;
use crate::data;

pub struct Image {
    input: Input,
    width: u64,
    height: u64,
    map: Map,
    tolerance: f64,
    image: Buffer<[f32; 4]>,
    out: Buffer<[f32; 4]>,
}

/// Noise from 0 to 1, in which a wrong neighbour or a wrong position shows most.
fn pixel(input: Input, index: u64) -> [f32; 4] {
    let bits = data::random(input.seed, index);
    [0, 16, 32, 48].map(|shift| f32::from((bits >> shift) as u16) / 65536.0)
}

/// Keys' cubic convolution kernel.
fn weight(distance: f64) -> f64 {
    match distance.abs() {
        d @ ..1.0 => (1.5 * d - 2.5) * d * d + 1.0,
        d => -0.5 * (d - 1.0) * (d - 2.0) * (d - 2.0),
    }
}

impl Image {
    /// The new image is about square, and its last row may be short.
    pub fn new(input: Input, has_f32_position: bool) -> Result<Self> {
        let width = input.len.isqrt().max(1);
        let height = input.len.div_ceil(width).max(1);
        let (sin, cos) = 3_f32.to_radians().sin_cos();
        let (x, y) = (width as f32 / 2.0, height as f32 / 2.0);
        let map = [[cos, -sin, x - cos * x + sin * y], [sin, cos, y - sin * x - cos * y]];
        // Each coordinate is rounded twice, and a colour changes by less than 2 from one pixel to the next.
        let position_error = if has_f32_position { 4.0 * height as f64 * f64::from(f32::EPSILON) } else { 0.0 };
        let image = Buffer::new(width * height, input.misaligned)?;
        image.fill(|i| pixel(input, i))?;
        let out = Buffer::new(input.len, input.misaligned)?;
        Ok(Self { input, width, height, map, tolerance: 2e-6 + position_error, image, out })
    }
}

impl Workload for Image {
    fn arguments(&self, _: Loaded<'_>) -> Arguments {
        let Self { image, out, .. } = self;
        arguments![image.pointer(), image.len(), self.width, self.height, self.map, out.pointer(), out.len()]
    }

    fn reset(&self, _: Loaded<'_>) -> Result<()> {
        self.out.poison()
    }

    fn check(&self, _printed: &str) -> Result<Mismatch> {
        let &Self { input, width, height, map, tolerance, .. } = self;
        let expected = |i: u64| {
            let (x, y) = ((i % width) as f64, (i / width) as f64);
            let [u, v] = map.map(|factors| factors.map(f64::from)).map(|[a, b, c]| a * x + b * y + c);
            let around = |point: f64, len: u64| {
                let places = [-1.0, 0.0, 1.0, 2.0].map(|step| point.floor() + step);
                places.map(|place| ((place as u64).min(len - 1), weight(point - place)))
            };
            let (columns, mut sum) = (around(u, width), [0.0; 4]);
            for (row, down) in around(v, height) {
                for (column, across) in columns {
                    for (sum, channel) in sum.iter_mut().zip(pixel(input, row * width + column)) {
                        *sum += down * across * f64::from(channel);
                    }
                }
            }
            sum
        };
        let agrees = |a: [f32; 4], b: &[f64; 4]| a.iter().zip(b).all(|(&a, b)| (f64::from(a) - b).abs() <= tolerance);
        self.out.compare(expected, agrees)
    }

    fn moved_bytes(&self) -> Option<u64> {
        Some(32 * self.input.len)
    }
}
