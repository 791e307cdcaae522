#![no_std]

// The weights are the same for every sample, so once this is unrolled they all stay in registers.
pub fn taps(weights: &[[f64; 7]; 7], x: &[[f64; 7]; 7]) -> f64 {
    let mut sum = 0.0;
    for j in 0..7 {
        for i in 0..7 {
            sum += weights[j][i] * x[j][i];
        }
    }
    sum
}
