//! The arguments of a launch, which are the same on the CPU and on the GPU.

use std::ffi::c_void;

use anyhow::Result;
use fastrand::Rng;
use serde::{Deserialize, Serialize};

use crate::types::{self, Type};

/// A launch is one block of two warps.
pub const THREADS: usize = 64;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Argument {
    pub passing: Passing,
    pub of: Type,
    /// Of its data.
    pub seed: u64,
}

/// All but a value have an element for each thread.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Passing {
    Value,
    Reference,
    Slice,
    Cells,
    /// A slice of references to cells.
    Indirect,
    /// An output that the kernel also reads.
    Owned,
    /// The output that is compared.
    Output,
}

impl Argument {
    pub fn rust_type(&self) -> String {
        let of = &self.of;
        match self.passing {
            Passing::Value => of.to_string(),
            Passing::Reference => format!("&[{of}; {THREADS}]"),
            Passing::Slice => format!("&[{of}]"),
            Passing::Cells => format!("&[Cell<{of}>]"),
            Passing::Indirect => format!("&[&Cell<{of}>]"),
            Passing::Owned => format!("Output<{of}>"),
            Passing::Output => "Output<Row>".into(),
        }
    }

    fn bytes(&self) -> Vec<u8> {
        let (mut random, count) = (Rng::with_seed(self.seed), if self.passing == Passing::Value { 1 } else { THREADS });
        let mut bytes = vec![0xA5; self.of.layout().0 * count];
        if self.passing != Passing::Output {
            bytes.chunks_mut(self.of.layout().0).for_each(|element| fill(&mut random, &self.of, element));
        }
        bytes
    }
}

fn fill(random: &mut Rng, of: &Type, bytes: &mut [u8]) {
    match (&*of.name, &of.arguments[..]) {
        ("Array", [element, _]) => bytes.chunks_mut(element.layout().0).for_each(|it| fill(random, element, it)),
        ("Packed", [value]) => fill(random, value, &mut bytes[1..]),
        ("Padded", [outer, middle]) => {
            let fields = [outer, middle, outer];
            for (field, at) in fields.into_iter().zip(types::offsets(fields.map(Type::layout)).0) {
                fill(random, field, &mut bytes[at..][..field.layout().0]);
            }
        }
        _ => bytes.copy_from_slice(&number(random, of).to_le_bytes()[..of.layout().0]),
    }
}

/// The bits of a number, which is often at an edge. A NaN is a quiet one, since `min` may treat the others either way.
pub fn number(random: &mut Rng, of: &Type) -> u128 {
    let bits = of.layout().0 as u32 * 8;
    if of.is_float() {
        let edges = [0.0, 0.5, 1.0, 2.5, 1e-40, 1e-310, 65520.0, 3e38, 1e308, f64::INFINITY, f64::NAN];
        let size = match random.u8(..4) {
            0 => edges[random.usize(..edges.len())],
            1 => f64::from(random.i32(0..70)).exp2() - f64::from(random.u8(..2)),
            2 => f64::from(random.u8(..)) / 4.0,
            _ => random.f64() * f64::from(random.i32(-20..40)).exp2(),
        };
        let value = if random.bool() { size } else { -size };
        return if bits == 32 { (value as f32).to_bits().into() } else { value.to_bits().into() };
    }
    let near = |random: &mut Rng, edge: u128| edge.wrapping_add_signed([0, 0, 0, -1, -1, 1, -2][random.usize(..7)]);
    let (any_bit, top_of_part) = (1 << random.u32(..bits), 1 << ((8 << random.u32(..5)).min(bits) - 1));
    let value = match random.u8(..12) {
        0 | 1 => near(random, 0),
        2 | 3 => near(random, 1 << (bits - 1)),
        4 => near(random, top_of_part),
        5 => near(random, any_bit),
        6 => any_bit | random.u128(..70),
        7 => random.u128(..70),
        8 => random.u128(..300).wrapping_neg(),
        _ => random.u128(..),
    };
    value & u128::MAX >> (128 - bits)
}

/// Where a launch runs.
pub trait Processor {
    /// Copies these bytes to new memory that is aligned to 16, and gives its address.
    fn upload(&mut self, bytes: &[u8]) -> Result<u64>;
    /// Runs a kernel to its end, given a pointer to each launch argument.
    fn launch(&mut self, kernel: &str, arguments: &[*mut c_void]) -> Result<()>;
    /// What the latest upload holds now.
    fn download(&mut self) -> Result<Vec<u8>>;
}

/// Launches a kernel, and gives the bytes of its output.
pub fn run(processor: &mut impl Processor, kernel: &str, arguments: &[Argument]) -> Result<Vec<u8>> {
    let mut values: Vec<Vec<u8>> = Vec::new();
    for argument in arguments {
        if argument.passing == Passing::Value {
            values.push(argument.bytes());
            continue;
        }
        let mut address = processor.upload(&argument.bytes())?;
        if argument.passing == Passing::Indirect {
            let each = (0..THREADS).rev().map(|index| address + (index * argument.of.layout().0) as u64);
            address = processor.upload(&each.flat_map(u64::to_le_bytes).collect::<Vec<_>>())?;
        }
        values.push(address.to_le_bytes().into());
        values.extend((argument.passing != Passing::Reference).then(|| THREADS.to_le_bytes().into()));
    }
    processor.launch(kernel, &values.iter_mut().map(|value| value.as_mut_ptr().cast()).collect::<Vec<_>>())?;
    processor.download()
}
