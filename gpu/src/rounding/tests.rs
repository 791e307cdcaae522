use approx::assert_abs_diff_eq;

use super::*;
use crate::testing::{cells, launches, values};

#[test]
fn both_steps_agree_with_the_cosine_form_of_the_series() {
    let coefficients: Vec<f64> = (0..TERMS).map(|k| 1.0 / (k + 1) as f64).collect();
    let angles: Vec<f64> = (1..=POINTS + 3).map(|i| i as f64 * 0.2).collect();
    for kernel in [naive::evaluate, fewer_points::evaluate] {
        let points = cells(&angles.iter().map(|angle| angle.cos()).collect::<Vec<_>>());
        kernel(&coefficients, &points);
        for (y, angle) in values(&points).into_iter().zip(&angles) {
            let terms = coefficients.iter().enumerate().map(|(k, c)| c * (k as f64 * angle).cos());
            assert_abs_diff_eq!(y, terms.sum::<f64>(), epsilon = 1e-10);
        }
    }
}

#[test]
fn a_block_fills_its_table_together() {
    let coefficients: Vec<f64> = (1..=150).map(|k| 1.0 / f64::from(k)).collect();
    let xs: Vec<f64> = (0..300).map(|i| f64::from(i).cos()).collect();
    let expected: Vec<_> = xs.iter().map(|&x| chebyshev([x], coefficients.iter().rev().copied())[0]).collect();
    for kernel in [naive::evaluate, fewer_points::evaluate] {
        for launch in launches() {
            let points = cells(&xs);
            launch.with_dynamic_shared(size_of_val(&*coefficients)).run(|| kernel(&coefficients, &points));
            assert_eq!(values(&points), expected);
        }
    }
}
