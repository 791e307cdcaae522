//! An affine map that prints one element. The printed values must read back as exactly those that the CPU has.

use anyhow::Result;
use launchfit::ladder::protocol::Input;

use super::{Arguments, Loaded, Mismatch, Workload};
use crate::buffer::Buffer;
use crate::data::{self, identical};

const SCALE: f64 = -1.0001;
const SHIFT: f64 = 0.1;

pub struct Affine {
    input: Input,
    watched: u64,
    values: Buffer<f64>,
}

impl Affine {
    pub fn new(input: Input) -> Result<Self> {
        Ok(Self { input, watched: input.len / 2, values: Buffer::new(input.len, input.misaligned)? })
    }

    fn printed_rightly(&self, printed: &str) -> Option<bool> {
        if self.input.len == 0 {
            return Some(printed.is_empty());
        }
        let values = printed.strip_prefix(&format!("element {}: ", self.watched))?.strip_suffix(", 100% done\n")?;
        let (x, y) = values.split_once(" -> ")?;
        let expected = data::double(self.input, self.watched);
        Some(identical(x.parse().ok()?, expected) && identical(y.parse().ok()?, SCALE.mul_add(expected, SHIFT)))
    }
}

impl Workload for Affine {
    fn arguments(&self, _: Loaded<'_>) -> Arguments {
        arguments![self.values.pointer(), self.values.len(), SCALE, SHIFT, self.watched]
    }

    fn reset(&self, _: Loaded<'_>) -> Result<()> {
        let input = self.input;
        self.values.fill(|i| data::double(input, i))
    }

    fn check(&self, printed: &str) -> Result<Mismatch> {
        if self.printed_rightly(printed) != Some(true) {
            return Ok(Some(format!("element {} was printed as {printed:?}", self.watched)));
        }
        let input = self.input;
        self.values.compare(|i| SCALE.mul_add(data::double(input, i), SHIFT), |a, &b| identical(a, b))
    }

    fn moved_bytes(&self) -> Option<u64> {
        Some(16 * self.input.len)
    }
}
