//! What an array holds before a launch: zeros, seeded random values, or those of a `.npy` file.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use npyz::{DType, Endianness, NpyFile, Order, TypeChar};
use rayon::prelude::*;

use super::element::Number;
use crate::ladder::random;
use crate::ladder::{Argument, Array, Class, Element, Role};

/// The most that a ladder's arrays may hold together.
pub const MAX_BYTES: u64 = 16 << 30;

impl Argument {
    /// Its array, unless it is a scalar.
    pub fn array(&self) -> Option<&Array> {
        match self {
            Self::Pointer(array) | Self::Slice(array) => Some(array),
            Self::Scalar(..) => None,
        }
    }
}

impl Array {
    /// Its size.
    pub fn bytes(&self) -> u64 {
        self.len.saturating_mul(self.element.bytes as u64)
    }

    /// Its bytes before a launch. `place` is its place among the arrays, which gives each its own random values.
    pub fn initial(&self, seed: u64, place: usize) -> Result<Vec<u8>> {
        if let Some(path) = &self.file {
            return self.read(path);
        }
        let mut bytes = vec![0; self.bytes() as usize];
        if self.role == Role::Output {
            return Ok(bytes);
        }
        let ([low, high], element) = (self.range, self.element);
        let first = random::random(0, random::random(0, seed).wrapping_add(place as u64));
        bytes.par_chunks_mut(element.bytes).enumerate().with_min_len(4096).for_each(|(index, bytes)| {
            let index = first.wrapping_add(index as u64);
            let number = match element.is_float() {
                true => Number::Real(low + (high - low) * random::unit(0, index)),
                false => {
                    Number::Whole(low as i128 + i128::from(random::random(0, index)) % (high as i128 - low as i128))
                }
            };
            bytes.copy_from_slice(&element.bits(number).unwrap_or_default().to_le_bytes()[..element.bytes]);
        });
        Ok(bytes)
    }

    /// The values in one of its files.
    pub(in crate::ladder) fn read(&self, path: &Path) -> Result<Vec<u8>> {
        let bytes = npy(path, self.element)?;
        let len = bytes.len() / self.element.bytes;
        ensure!(len as u64 == self.len, "{} has {len} elements, and the array's `len` is {}", path.display(), self.len);
        Ok(bytes)
    }
}

/// The elements of a `.npy` file, in C's order and little-endian.
fn npy(path: &Path, element: Element) -> Result<Vec<u8>> {
    let read = || {
        let file = NpyFile::new(BufReader::new(File::open(path)?)).context("it is not a file of `numpy.save`")?;
        let DType::Plain(kind) = file.dtype() else { bail!("it holds records, not {element}") };
        let class = match kind.type_char() {
            TypeChar::Uint | TypeChar::Bool => Class::Unsigned,
            TypeChar::Int => Class::Signed,
            TypeChar::Float => Class::Float,
            _ => bail!("it holds `{kind}`, not {element}"),
        };
        let held = Element { class, bytes: kind.size_field() as usize };
        // NumPy has no bf16, so people save its bits.
        let is_bits = element.class == Class::Bfloat && !held.is_float() && held.bytes == 2;
        ensure!(held == element || is_bits, "it holds {held}, not {element}: convert it with `astype`");
        let transposed = (file.order() == Order::Fortran).then(|| file.shape().to_vec());
        let size = file.shape().iter().fold(element.bytes as u64, |size, &extent| size.saturating_mul(extent));
        ensure!(size <= MAX_BYTES, "it is larger than {}", crate::text::size(MAX_BYTES));
        let mut bytes = Vec::new();
        file.into_inner().take(size).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 == size, "it is cut short: it has {} of {size} bytes", bytes.len());
        if kind.endianness() == Endianness::Big {
            bytes.chunks_mut(element.bytes).for_each(<[u8]>::reverse);
        }
        Ok(match transposed {
            Some(shape) => in_c_order(&bytes, &shape, element.bytes),
            None => bytes,
        })
    };
    read().with_context(|| format!("cannot use {}", path.display()))
}

/// The elements of an array whose first index runs fastest, with its last running fastest.
fn in_c_order(bytes: &[u8], shape: &[u64], element_bytes: usize) -> Vec<u8> {
    let element = |mut rest: usize| {
        let mut place = 0;
        for extent in shape.iter().rev().map(|&extent| extent as usize) {
            (place, rest) = (place * extent + rest % extent, rest / extent);
        }
        &bytes[place * element_bytes..][..element_bytes]
    };
    (0..bytes.len() / element_bytes).flat_map(element).copied().collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn fortrans_order_becomes_cs() {
        assert_eq!(super::in_c_order(&[0, 3, 1, 4, 2, 5], &[2, 3], 1), [0, 1, 2, 3, 4, 5]);
        assert_eq!(super::in_c_order(b"aAeEcCgGbBfFdDhH", &[2, 2, 2], 2), b"aAbBcCdDeEfFgGhH");
    }
}
