use super::*;
use crate::testing::{cells, launches, values};

#[test]
fn both_steps_scale_and_shift() {
    for kernel in [core_fmt::affine, println::affine] {
        for launch in launches() {
            let data = cells(&[1.0, -2.0, f64::INFINITY].repeat(100));
            launch.run(|| kernel(&data, 3.0, 0.5, 1));
            assert_eq!(values(&data), [3.5, -5.5, f64::INFINITY].repeat(100));
        }
    }
}
