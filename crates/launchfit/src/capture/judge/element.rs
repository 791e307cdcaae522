//! The types that memory is read as, to tell a difference of rounding from any other.

use half::{bf16, f16};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Element {
    F16,
    Bf16,
    F32,
    F64,
    /// Anything else. It is compared byte by byte.
    Whole,
}

impl Element {
    /// What a parameter of this type points to, if that is a number or a vector of numbers.
    pub fn pointed_to_by(name: &str) -> Option<Self> {
        let pointee = name.split_once('*').filter(|(_, rest)| !rest.contains('*'))?.0.trim().trim_end_matches(" const");
        Some(match pointee.trim_start_matches("unsigned ").trim_end_matches(['1', '2', '3', '4']) {
            "__half" | "c10::Half" => Self::F16,
            "__nv_bfloat16" | "c10::BFloat16" => Self::Bf16,
            "float" => Self::F32,
            "double" => Self::F64,
            "bool" | "char" | "uchar" | "short" | "ushort" | "int" | "uint" | "long" | "long long" => Self::Whole,
            _ => return None,
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::F16 => "f16",
            Self::Bf16 => "bf16",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::Whole => "byte",
        }
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::Whole => 1,
            Self::F16 | Self::Bf16 => 2,
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    /// The value of a float. Anything else is NaN.
    pub fn read(self, bytes: &[u8]) -> f64 {
        match (self, bytes) {
            (Self::F16, &[a, b]) => f16::from_le_bytes([a, b]).into(),
            (Self::Bf16, &[a, b]) => bf16::from_le_bytes([a, b]).into(),
            (Self::F32, &[a, b, c, d]) => f32::from_le_bytes([a, b, c, d]).into(),
            (Self::F64, _) => bytes.try_into().map_or(f64::NAN, f64::from_le_bytes),
            _ => f64::NAN,
        }
    }

    /// Whether a program is likely to compute this value. Integers and addresses read as floats that are not.
    pub fn is_likely(self, value: f64) -> bool {
        let most = if self == Self::F64 { 1e100 } else { 1e18 };
        (1.0 / most..most).contains(&value.abs())
    }

    /// Whether the value could be a small integer, read as a float by mistake.
    pub fn is_subnormal(self, value: f64) -> bool {
        value != 0.0 && value.abs() < if self == Self::F64 { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE.into() }
    }

    /// The largest relative difference that counts as rounding.
    pub fn rounding(self) -> f64 {
        match self {
            Self::F16 | Self::Bf16 => 1e-2,
            Self::F32 => 1e-5,
            Self::F64 => 1e-12,
            Self::Whole => 0.0,
        }
    }

    /// The largest relative difference that the order of a sum is taken to explain.
    pub fn most_noise(self) -> f64 {
        (100.0 * self.rounding()).min(0.02)
    }
}
