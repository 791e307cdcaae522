//! 1/x in place. IEEE 754 division is correctly rounded, so the GPU must match the CPU to the bit.

use std::fmt::Debug;
use std::ops::Div;

use anyhow::Result;
use launchfit::ladder::protocol::{Input, Pattern};

use super::{Arguments, Loaded, Mismatch, Workload};
use crate::buffer::{Buffer, Element};
use crate::data;

pub struct Reciprocal<T: Element> {
    input: Input,
    value: fn(Input, u64) -> T,
    values: Buffer<T>,
}

impl Reciprocal<f64> {
    pub fn double(input: Input) -> Result<Self> {
        Ok(Self { input, value: data::double, values: Buffer::new(input.len, input.misaligned)? })
    }
}

impl Reciprocal<f32> {
    pub fn single(input: Input) -> Result<Self> {
        Ok(Self { input, value: data::single, values: Buffer::new(input.len, input.misaligned)? })
    }
}

impl<T: Element + Debug + Div<Output = T> + From<u8> + Into<f64>> Workload for Reciprocal<T> {
    fn arguments(&self, Loaded { step, .. }: Loaded<'_>) -> Arguments {
        let (pointer, len) = (self.values.pointer(), self.values.len());
        match step.source.as_str() {
            "naive" | "no_floats" => {
                arguments![pointer, len, len + usize::from(self.input.pattern == Pattern::Invalid)]
            }
            _ => arguments![pointer, len],
        }
    }

    fn reset(&self, _: Loaded<'_>) -> Result<()> {
        let Self { input, value, .. } = *self;
        self.values.fill(|i| value(input, i))
    }

    fn check(&self, _printed: &str) -> Result<Mismatch> {
        let Self { input, value, .. } = *self;
        self.values.compare(|i| T::from(1) / value(input, i), |a, &b| data::identical(a.into(), b.into()))
    }

    fn moved_bytes(&self) -> Option<u64> {
        Some(2 * self.input.len * size_of::<T>() as u64)
    }
}
