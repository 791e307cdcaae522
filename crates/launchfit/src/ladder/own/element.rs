//! Numbers of each type, to and from their bits.

use std::fmt;
use std::str::FromStr;

use anyhow::{Error, Result, anyhow};
use half::{bf16, f16};

use crate::ladder::{Class, Element};

/// Every type's name.
pub const NAMES: &str = "u8, i8, u16, i16, u32, i32, u64, i64, usize, isize, f16, bf16, f32, f64";

/// A value of any type, exactly.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Whole(i128),
    Real(f64),
}

impl Number {
    pub fn real(self) -> f64 {
        match self {
            Self::Whole(value) => value as f64,
            Self::Real(value) => value,
        }
    }
}

impl FromStr for Element {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let known = NAMES.split(", ").find(|&known| known == name);
        let name = known.ok_or_else(|| anyhow!("`{name}` is not a type: the types are {NAMES}"))?;
        let class = match name.as_bytes()[0] {
            b'u' => Class::Unsigned,
            b'i' => Class::Signed,
            b'f' => Class::Float,
            _ => Class::Bfloat,
        };
        Ok(Self { class, bytes: name.trim_start_matches(char::is_alphabetic).parse().unwrap_or(64) / 8 })
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letters = match self.class {
            Class::Unsigned => "u",
            Class::Signed => "i",
            Class::Float => "f",
            Class::Bfloat => "bf",
        };
        write!(f, "{letters}{}", 8 * self.bytes)
    }
}

impl Element {
    /// Whether it has fractions.
    pub fn is_float(self) -> bool {
        matches!(self.class, Class::Float | Class::Bfloat)
    }

    /// The bits of `number`, if it is a value of this type. A float is rounded.
    pub(in crate::ladder) fn bits(self, number: Number) -> Option<u64> {
        let real = number.real();
        let bits = match (self.class, self.bytes, number) {
            (Class::Bfloat, ..) => bf16::from_f64(real).to_bits().into(),
            (Class::Float, 2, _) => f16::from_f64(real).to_bits().into(),
            (Class::Float, 4, _) => (real as f32).to_bits().into(),
            (Class::Float, ..) => real.to_bits(),
            (.., Number::Whole(value)) => value as u64 & u64::MAX >> (64 - 8 * self.bytes),
            (.., Number::Real(_)) => return None,
        };
        let kept = self.read(&bits.to_le_bytes()[..self.bytes]);
        let fits = if self.is_float() { kept.real().is_finite() == real.is_finite() } else { kept == number };
        fits.then_some(bits)
    }

    /// The value of one element's bytes.
    pub(in crate::ladder) fn read(self, bytes: &[u8]) -> Number {
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let spare = 64 - 8 * self.bytes;
        match (self.class, self.bytes) {
            (Class::Unsigned, _) => Number::Whole(bits.into()),
            (Class::Signed, _) => Number::Whole(((bits << spare) as i64 >> spare).into()),
            (Class::Bfloat, _) => Number::Real(bf16::from_bits(bits as u16).into()),
            (Class::Float, 2) => Number::Real(f16::from_bits(bits as u16).into()),
            (Class::Float, 4) => Number::Real(f32::from_bits(bits as u32).into()),
            (Class::Float, _) => Number::Real(f64::from_bits(bits)),
        }
    }

    /// `number` with no more digits than this type has.
    pub(in crate::ladder) fn show(self, number: Number) -> String {
        match number {
            Number::Whole(value) => value.to_string(),
            Number::Real(value) if self.bytes == 8 => format!("{value:?}"),
            Number::Real(value) => format!("{:?}", value as f32),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Number::{Real, Whole};
    use super::*;

    #[test]
    fn a_number_has_bits_only_in_a_type_that_holds_it() {
        for (name, number, bits) in [
            ("i8", Whole(-128), Some(0x80)),
            ("i8", Whole(128), None),
            ("u32", Whole(-1), None),
            ("u32", Real(0.5), None),
            ("usize", Whole(u64::MAX.into()), Some(u64::MAX)),
            ("f16", Whole(1), Some(0x3c00)),
            ("f16", Real(1e6), None),
            ("bf16", Real(-2.0), Some(0xc000)),
            ("f32", Real(f64::INFINITY), Some(0x7f80_0000)),
            ("f64", Real(2.0), Some(1 << 62)),
        ] {
            assert_eq!(name.parse::<Element>().unwrap().bits(number), bits, "{name} {number:?}");
        }
    }
}
