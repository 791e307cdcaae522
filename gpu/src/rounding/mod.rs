//! Evaluates a Chebyshev series at many points, in place, with its coefficients in dynamic shared memory.

use launchfit_device::math::Float;

#[cfg(any(test, step = "fewer_points"))]
mod fewer_points;
#[cfg(any(test, step = "naive"))]
mod naive;
#[cfg(test)]
mod tests;

/// Coefficients in the series: 32,272 bytes.
pub const TERMS: usize = 4034;
/// Points that a thread evaluates together, so that each coefficient that it reads serves them all.
pub const POINTS: usize = 10;
/// The same, in the fixed kernel.
pub const FEWER_POINTS: usize = 4;

/// The series at each of `x`, by Clenshaw's recurrence. It takes the coefficients from the last to the first, and holds
/// three `f64`, six registers, for each point.
#[inline(always)]
pub fn chebyshev<const N: usize>(x: [f64; N], reversed: impl Iterator<Item = f64>) -> [f64; N] {
    let twice = x.map(|x| 2.0 * x);
    let (mut last, mut before) = ([0.0; N], [0.0; N]);
    for coefficient in reversed {
        for k in 0..N {
            (last[k], before[k]) = (Float::mul_add(twice[k], last[k], coefficient - before[k]), last[k]);
        }
    }
    core::array::from_fn(|k| Float::mul_add(-0.5 * twice[k], before[k], last[k]))
}
