use core::array::from_fn;

use launchfit_device::cpu::Launch;

use super::*;
use crate::testing::values;

#[test]
fn the_two_halves_make_the_whole_matrix() {
    // Channel c of every sample of pixel p is c + p, so entry (r, c) is SAMPLES * (r + p) * (c + p).
    let samples: [Samples; 1] = [[from_fn(|channel| from_fn(|pixel| (channel + pixel) as f32)); SAMPLES]];
    let both: fn(&[Samples], &[Grams], usize) = |samples, grams, pixels| {
        split::gram_top(samples, grams, pixels);
        split::gram_bottom(samples, grams, pixels);
    };
    for kernel in [whole::gram, both] {
        let grams: [Grams; 1] = [from_fn(|_| from_fn(|_| Cell::new(-1.0)))];
        Launch::new(2).with_grid(2).run(|| kernel(&samples, &grams, 5));
        let triangle = (0..CHANNELS).flat_map(|row| (0..=row).map(move |column| (row, column)));
        for (entry, (row, column)) in grams[0].iter().zip(triangle) {
            let expected: [f32; 5] = from_fn(|pixel| (SAMPLES * (row + pixel) * (column + pixel)) as f32);
            assert_eq!(values(&entry[..5]), expected);
            assert_eq!(entry[5].get(), -1.0);
        }
    }
}
