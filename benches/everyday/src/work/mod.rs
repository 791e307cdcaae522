//! A kernel's arrays on the GPU, its arguments in both languages, and the check of its result.

mod kernels;

use std::cell::RefCell;

use anyhow::{Result, bail, ensure};
use bytemuck::Pod;
use cust::memory::{AsyncCopyDestination, DeviceCopy};
use cust::prelude::*;
use launchfit_launch::{Argument, Launch};

/// How many floats of a result are compared with the reference. All are checked to have been written.
const SAMPLES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    Rust,
    Cpp,
}

/// An array that a kernel takes.
struct Array {
    bytes: RefCell<DeviceBuffer<u8>>,
    /// What follows its pointer in Rust.
    extents: Vec<usize>,
    /// What every launch must find in it, if a launch changes that.
    fresh: Option<DeviceBuffer<u8>>,
    is_result: bool,
}

impl Array {
    /// A slice, in which so many of the values make an element.
    fn input<T: Pod>(values: &[T], each: usize) -> Result<Self> {
        let bytes = DeviceBuffer::from_slice(bytemuck::cast_slice(values))?.into();
        Ok(Self { bytes, extents: vec![values.len() / each], fresh: None, is_result: false })
    }

    /// The same, for one that a launch also writes.
    fn changed<T: Pod>(values: &[T], each: usize) -> Result<Self> {
        Ok(Self { fresh: Some(DeviceBuffer::from_slice(bytemuck::cast_slice(values))?), ..Self::input(values, each)? })
    }

    /// A result of so many 32-bit numbers.
    fn output(len: usize, extents: &[usize]) -> Result<Self> {
        Ok(Self {
            bytes: DeviceBuffer::zeroed(4 * len)?.into(),
            extents: extents.to_vec(),
            fresh: None,
            is_result: true,
        })
    }

    fn checked(self) -> Self {
        Self { is_result: true, ..self }
    }
}

/// What a kernel's results, one after another, must be.
enum Reference {
    /// Gives a float from its index, with the size of the terms that it was rounded among.
    Floats(Box<dyn Fn(usize) -> (f64, f64)>),
    Integers(Vec<u32>),
    /// Each block writes one float, as a row of its own, and this is their sum.
    Sum(f64),
}

pub struct Work {
    pub launches: Vec<Launch>,
    arrays: Vec<Array>,
    /// What follows the arrays: in Rust as `usize`, and in C++ as `int`.
    sizes: [Vec<usize>; 2],
    /// What follows those in both.
    value: Option<Box<dyn Fn() -> Box<dyn Argument>>>,
    reference: Reference,
}

impl Work {
    /// `sizes` are those of the C++.
    fn of(arrays: Vec<Array>, sizes: &[usize], launches: Vec<Launch>, reference: Reference) -> Self {
        Self { launches, arrays, sizes: [Vec::new(), sizes.to_vec()], value: None, reference }
    }

    fn with_value(self, value: impl DeviceCopy + 'static) -> Self {
        Self { value: Some(Box::new(move || Box::new(value))), ..self }
    }

    pub fn arguments(&self, language: Language, launch: &Launch) -> Vec<Box<dyn Argument>> {
        let mut arguments: Vec<Box<dyn Argument>> = Vec::new();
        for array in &self.arrays {
            arguments.push(Box::new(array.bytes.borrow().as_device_ptr()));
            arguments.extend(array.extents.iter().filter(|_| language == Language::Rust).map(|&it| Box::new(it) as _));
        }
        match language {
            Language::Rust => {
                let sizes = self.sizes[0].iter().copied().chain(self.rows(launch));
                arguments.extend(sizes.map(|size| Box::new(size) as _));
            }
            Language::Cpp => arguments.extend(self.sizes[1].iter().map(|&size| Box::new(size as i32) as _)),
        }
        arguments.extend(self.value.as_ref().map(|value| value()));
        arguments
    }

    /// The height of the result, if the launch decides it.
    fn rows(&self, launch: &Launch) -> Option<usize> {
        launch.grid.map(|grid| grid.0[0] as usize).filter(|_| matches!(self.reference, Reference::Sum(_)))
    }

    /// Queues what undoes the last launch.
    pub fn rearm(&self, stream: &Stream) -> Result<()> {
        for (array, fresh) in self.arrays.iter().filter_map(|array| Some((array, array.fresh.as_ref()?))) {
            // SAFETY: only this stream uses the two, and a race waits for it before it ends.
            unsafe { array.bytes.borrow_mut().async_copy_from(fresh, stream) }?;
        }
        Ok(())
    }

    /// Fills the results with bits that make a NaN.
    pub fn poison(&self) -> Result<()> {
        let mut results = self.arrays.iter().filter(|array| array.is_result);
        Ok(results.try_for_each(|array| array.bytes.borrow_mut().set_8(u8::MAX))?)
    }

    fn results<T: Pod>(&self) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for bytes in self.arrays.iter().filter(|array| array.is_result).map(|array| array.bytes.borrow()) {
            let start = all.len();
            all.resize(start + bytes.len() / size_of::<T>(), T::zeroed());
            bytes.copy_to(bytemuck::cast_slice_mut(&mut all[start..]))?;
        }
        Ok(all)
    }

    pub fn check(&self, launch: &Launch) -> Result<()> {
        let floats = || {
            let mut floats = self.results::<f32>()?;
            floats.truncate(self.rows(launch).unwrap_or(usize::MAX));
            ensure!(floats.iter().all(|value| value.is_finite()), "an element was not written");
            Ok(floats)
        };
        let close = |what: &str, actual: f64, (expected, scale): (f64, f64)| {
            ensure!((actual - expected).abs() <= 2e-5 * scale, "{what} is {actual}, not {expected}");
            Ok(())
        };
        match &self.reference {
            &Reference::Sum(sum) => close("the sum", floats()?.into_iter().map(f64::from).sum(), (sum, sum / 10.0)),
            Reference::Floats(reference) => {
                let (out, mut random) = (floats()?, fastrand::Rng::with_seed(7));
                let mut samples = (0..SAMPLES).map(|_| random.usize(..out.len())).chain([0, out.len() - 1]);
                samples.try_for_each(|i| close(&format!("element {i}"), out[i].into(), reference(i)))
            }
            Reference::Integers(expected) => {
                match self.results::<u32>()?.iter().zip(expected).enumerate().find(|(_, pair)| pair.0 != pair.1) {
                    Some((i, (actual, expected))) => bail!("element {i} is {actual}, not {expected}"),
                    None => Ok(()),
                }
            }
        }
    }
}
