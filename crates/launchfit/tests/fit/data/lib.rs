#![no_std]

use launchfit_device::prelude::*;

fn distance(image: &[f32], a: usize, b: usize, width: usize) -> f32 {
    let mut total = 0.0;
    for j in 0..5 {
        for i in 0..5 {
            let step = image[a + j * width + i] - image[b + j * width + i];
            total += step * step;
        }
    }
    total
}

#[kernel]
pub fn compare(image: &[f32], out: Output<f32>, width: usize) {
    for (p, out) in out {
        let mut sum = 0.0;
        for dy in 0..width {
            unroll!(4, |dx| sum += distance(image, p, p + dy * width + dx, width));
        }
        *out = sum;
    }
}
