//! Shapes and sizes as people type them: `32x32`, `48KiB`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The shape of a block, a grid or a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Dim3(pub [u32; 3]);

impl Dim3 {
    /// The product of the three extents, or `u64::MAX` if that is larger.
    pub const fn count(self) -> u64 {
        let [x, y, z] = self.0;
        (x as u64 * y as u64).saturating_mul(z as u64)
    }
}

impl From<u32> for Dim3 {
    fn from(x: u32) -> Self {
        Self([x, 1, 1])
    }
}

impl From<(u32, u32)> for Dim3 {
    fn from((x, y): (u32, u32)) -> Self {
        Self([x, y, 1])
    }
}

impl From<(u32, u32, u32)> for Dim3 {
    fn from(extents: (u32, u32, u32)) -> Self {
        Self(extents.into())
    }
}

impl From<[u32; 3]> for Dim3 {
    fn from(extents: [u32; 3]) -> Self {
        Self(extents)
    }
}

/// The text is not a shape or a size.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ParseUnitError {
    /// It is not one to three whole numbers.
    #[error("expected one to three whole numbers below 2^32, such as 256, 32x32 or 8,8,4")]
    Shape,
    /// `1,024` is a thousand to some people and two dimensions to others.
    #[error("this looks like a thousands separator: write 1024 for one number, 1x24 for two")]
    Separator,
    /// It is not a number with a unit.
    #[error("expected a whole number of bytes or a size with a unit, such as 4096, 48KiB or 1.5G")]
    Size,
    /// It does not fit in 64 bits.
    #[error("the size is above 2^64 bytes")]
    Overflow,
}

impl FromStr for Dim3 {
    type Err = ParseUnitError;

    /// Reads `256`, `32x32`, `32,32` and `(8, 8, 4)`.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().trim_matches(['(', ')', '[', ']']);
        let mut extents = [1; 3];
        for (axis, part) in text.split([',', 'x', 'X', '×']).map(str::trim).enumerate() {
            if axis > 0 && part.len() == 3 && part.starts_with('0') {
                return Err(ParseUnitError::Separator);
            }
            // `0x100` would otherwise read as an empty block of 0 by 100.
            if text.starts_with("0x") {
                return Err(ParseUnitError::Shape);
            }
            *extents.get_mut(axis).ok_or(ParseUnitError::Shape)? = part.parse().map_err(|_| ParseUnitError::Shape)?;
        }
        Ok(Self(extents))
    }
}

impl fmt::Display for Dim3 {
    /// Writes `256`, `32x32` or `8x8x4`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            [x, 1, 1] => write!(f, "{x}"),
            [x, y, 1] => write!(f, "{x}x{y}"),
            [x, y, z] => write!(f, "{x}x{y}x{z}"),
        }
    }
}

/// Reads a number of bytes: `4096`, `49,152`, `0xc000`, `48KiB`, `48K`, `1.5GiB`.
///
/// `K`, `KB` and `KiB` all mean 1,024, as they do in NVIDIA's documents. A fraction of a byte rounds up.
pub fn parse_size(text: &str) -> Result<u64, ParseUnitError> {
    let text = text.trim().to_ascii_lowercase();
    if let Some(hex) = text.strip_prefix("0x") {
        return u64::from_str_radix(hex, 16).map_err(|_| ParseUnitError::Size);
    }
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let shift = match &text[number.len()..] {
        "" | "b" | "byte" | "bytes" => 0,
        "k" | "kb" | "ki" | "kib" => 10,
        "m" | "mb" | "mi" | "mib" => 20,
        "g" | "gb" | "gi" | "gib" => 30,
        "t" | "tb" | "ti" | "tib" => 40,
        _ => return Err(ParseUnitError::Size),
    };
    let number = number.trim_end();
    let (whole, fraction) = match number.split_once('.') {
        Some(parts) if shift > 0 && parts.1.len() <= 18 => parts,
        Some(_) => return Err(ParseUnitError::Size),
        None => (number, ""),
    };
    let grouped = whole.split(',').skip(1).all(|group| group.len() == 3);
    let digits = whole.replace([',', '_'], "") + fraction;
    if !grouped || digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(ParseUnitError::Size);
    }
    let scaled = digits.parse::<u128>().ok();
    scaled
        .and_then(|scaled| scaled.checked_mul(1 << shift))
        .map(|scaled| scaled.div_ceil(10u128.pow(fraction.len() as u32)))
        .and_then(|bytes| bytes.try_into().ok())
        .ok_or(ParseUnitError::Overflow)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_shapes() {
        for text in ["32x32", "32,32", "(32, 32, 1)", "32 X 32", "[32×32]"] {
            assert_eq!(text.parse(), Ok(Dim3([32, 32, 1])), "{text}");
        }
        for text in ["", "-1", "1,2,3,4", "32x", "4294967296", "1.5", "0x100"] {
            assert_eq!(text.parse::<Dim3>(), Err(ParseUnitError::Shape), "{text}");
        }
        assert_eq!("1,024".parse::<Dim3>(), Err(ParseUnitError::Separator));
    }

    #[test]
    fn reads_sizes() {
        for text in ["49152", "49,152", "48K", "48 KiB", "48.000kb", "0xC000"] {
            assert_eq!(parse_size(text), Ok(49_152), "{text}");
        }
        assert_eq!(parse_size("1.5GiB"), Ok(3 << 29));
        for text in ["", "K", "-1", "1.5", "1,5G", "48Q", "1e9", "1.2.3M"] {
            assert_eq!(parse_size(text), Err(ParseUnitError::Size), "{text}");
        }
        assert_eq!(parse_size("16777216T"), Err(ParseUnitError::Overflow));
    }
}
