//! The parts of a capture's memory that a difference is told of, each of which is taken to hold one type.

use std::collections::BTreeMap;
use std::ops::Range;

use super::element::Element;
use crate::Kernel;
use crate::capture::{Capture, PARAMETERS, variable_place};
use crate::read::signature::cpp_parameters;

pub(super) const OUTSIDE: &str = "memory outside the program's allocations";

pub(super) struct Area {
    pub places: Range<u64>,
    pub name: String,
    /// The type, where the kernel's signature gives it.
    pub declared: Option<Element>,
}

/// Areas that cover every place, in order. A new one starts wherever an argument points, since an allocator such as
/// PyTorch's keeps many arrays in one allocation.
pub(super) fn areas(capture: &Capture) -> Vec<Area> {
    let (regions, parameters) = (&capture.index.regions, &capture.header.parameters);
    let outside = || (OUTSIDE.to_owned(), Some(Element::Whole));
    let mut starts = BTreeMap::from([(0, outside())]);
    for (region, number) in regions.iter().zip(1..) {
        starts.insert(region.address, (format!("allocation {number} of {}", regions.len()), None));
        starts.insert(region.address + region.data.bytes, outside());
    }
    let is_saved = |address: u64| {
        let below = &regions[..regions.partition_point(|region| region.address <= address)];
        below.last().is_some_and(|region| address - region.address < region.data.bytes)
    };
    let types = cpp_parameters(&capture.header.kernel).unwrap_or_default();
    // Backwards, so that of two arguments with one address the first names it.
    for (index, parameter) in parameters.iter().enumerate().rev() {
        for offset in (0..parameter.bytes / 8).rev().map(|word| 8 * word) {
            let address = capture.word(PARAMETERS + parameter.offset + offset);
            let declared = types.get(index).filter(|_| types.len() == parameters.len());
            let area = match parameter.bytes {
                8 => (format!("argument {}", index + 1), declared.and_then(|name| Element::pointed_to_by(name))),
                _ => (format!("the array at byte {offset} of argument {}", index + 1), None),
            };
            starts.extend(is_saved(address).then_some((address, area)));
        }
    }
    for (index, variable) in capture.index.variables.iter().enumerate() {
        starts.insert(variable_place(index), (format!("the variable {}", Kernel::new(&variable.symbol).name), None));
    }
    let ends: Vec<u64> = starts.keys().skip(1).copied().chain([u64::MAX]).collect();
    starts
        .into_iter()
        .zip(ends)
        .map(|((start, (name, declared)), end)| Area { places: start..end, name, declared })
        .collect()
}
