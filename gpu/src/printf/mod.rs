//! Scales and shifts an array, with a debugging print of one watched element.

#[cfg(any(test, step = "core_fmt"))]
mod core_fmt;
#[cfg(any(test, step = "println"))]
mod println;
#[cfg(test)]
mod tests;

/// `scale * x + shift`, with one rounding.
#[inline]
pub fn affine(x: f64, scale: f64, shift: f64) -> f64 {
    cuda_std::GpuFloat::mul_add(scale, x, shift)
}
