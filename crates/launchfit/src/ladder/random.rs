//! Random data in which an item is a function of its index.

/// 64 random bits: the SplitMix64 sequence at `index`.
#[inline]
pub fn random(seed: u64, index: u64) -> u64 {
    let mut bits = index.wrapping_add(seed << 40).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    bits = (bits ^ bits >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    bits ^ bits >> 31
}

/// Uniform in `[0, 1)`.
#[inline]
pub fn unit(seed: u64, index: u64) -> f64 {
    (random(seed, index) >> 11) as f64 / (1_u64 << 53) as f64
}
