//! Where a capture's variables are in a module that has been compiled anew.

use std::collections::HashMap;
use std::ffi::CString;
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use cudarc::driver::sys;

use super::{Module, memory};
use crate::capture::layout::{overlay, variable_at};
use crate::capture::names::{is_reserved, lasting};
use crate::capture::{Capture, Variable};
use crate::read::{binary::state, is_ptx};

pub(super) struct Binding {
    /// For each variable: its addresses here, and where it started in the program.
    homes: Vec<(Range<u64>, u64)>,
    /// The place of each pointer to a variable, and its value here.
    pub links: Vec<(u64, u64)>,
}

impl Binding {
    pub fn new(capture: &Capture, module: Module<'_>) -> Result<Self> {
        let variables = &capture.index.variables;
        let mut homes = Vec::new();
        for (variable, symbol) in variables.iter().zip(pair(variables, symbols(module.code)?)?) {
            let start = match symbol {
                Some(symbol) => address_of(module, &symbol, variable)?,
                // The code cannot name it, but can still be given a pointer to it.
                None => memory::allocate(variable.data.bytes)?,
            };
            homes.push((start..start + variable.data.bytes, variable.address));
        }
        let mut links = Vec::new();
        for &place in &capture.index.links {
            let value = capture.word(place);
            let moved = |ends: u64| {
                let mut homes = homes.iter().filter_map(|(here, there)| Some((here, value.checked_sub(*there)?)));
                homes
                    .find(|(here, offset)| *offset < here.end - here.start + ends)
                    .map(|(here, offset)| here.start + offset)
            };
            links.push((
                place,
                moved(0).or(moved(1)).context("the capture is damaged: a pointer leads to no variable")?,
            ));
        }
        // The end of one variable can be the start of another, and a pointer does not say which it means.
        for ((here, there), variable) in homes.iter().zip(variables) {
            let end = there + variable.data.bytes;
            let is_torn = |&(place, value): &(u64, u64)| capture.word(place) == end && value != here.end;
            ensure!(
                !links.iter().any(is_torn) || !links.iter().any(|(_, value)| here.contains(value)),
                "the launch has a pointer that could mean the end of `{}` or the variable after it",
                lasting(&variable.symbol)
            );
        }
        Ok(Self { homes, links })
    }

    /// The address here of a place.
    pub fn address(&self, place: u64) -> u64 {
        variable_at(place).map_or(place, |(index, offset)| self.homes[index].0.start + offset)
    }

    /// Makes the pointers in `bytes`, which start at `place`, lead to this module's variables.
    pub fn relocate(&self, place: u64, bytes: &mut [u8]) {
        let (first, end) = (self.links.partition_point(|link| link.0 + 8 <= place), place + bytes.len() as u64);
        for (link, value) in self.links[first..].iter().take_while(|link| link.0 < end) {
            overlay(bytes, place, &value.to_le_bytes(), *link);
        }
    }

    /// Makes the pointers in `bytes` lead to the program's variables again, so that two modules' results compare.
    pub fn restore(&self, bytes: &mut [u8]) {
        let starts = self.homes.iter().map(|(here, _)| here.start);
        let Some((lowest, highest)) = starts.min().zip(self.homes.iter().map(|(here, _)| here.end).max()) else {
            return;
        };
        for word in bytes.as_chunks_mut().0 {
            let value = u64::from_le_bytes(*word);
            if lowest <= value && value <= highest {
                let inside = self.homes.iter().find(|(here, _)| here.contains(&value));
                if let Some((here, there)) = inside.or_else(|| self.homes.iter().find(|(here, _)| here.end == value)) {
                    *word = (there + (value - here.start)).to_le_bytes();
                }
            }
        }
    }
}

fn symbols(code: &[u8]) -> Result<Vec<String>> {
    Ok(match is_ptx(code) {
        true => crate::ptx::Module::scan(str::from_utf8(code)?)?.variables().map(str::to_owned).collect(),
        false => state::variables(code)?.into_iter().map(|variable| variable.symbol).collect(),
    })
}

/// For each variable, the one of `symbols` that it is.
fn pair(variables: &[Variable], mut symbols: Vec<String>) -> Result<Vec<Option<String>>> {
    let mut take =
        |symbol: &str| symbols.iter().position(|other| other == symbol).map(|index| symbols.swap_remove(index));
    let mut paired: Vec<_> = variables.iter().map(|variable| take(&variable.symbol)).collect();
    let mut by_name = HashMap::<_, (Vec<usize>, Vec<String>)>::new();
    for index in (0..paired.len()).filter(|&index| paired[index].is_none()) {
        by_name.entry(lasting(&variables[index].symbol)).or_default().0.push(index);
    }
    symbols.into_iter().for_each(|symbol| by_name.entry(lasting(&symbol)).or_default().1.push(symbol));
    let (mut lost, mut new) = (None, None);
    for (name, (indices, mut symbols)) in by_name {
        let is_set = indices.iter().any(|&index| !variables[index].is_initial);
        match (&indices[..], symbols.len()) {
            (&[index], 1) => paired[index] = symbols.pop(),
            (_, 0) if is_set => lost = lost.max(Some(name)),
            ([], _) if !is_reserved(&symbols[0]) => new = new.max(Some(name)),
            _ if is_set => bail!("several variables are named `{name}`, and nothing tells which is which"),
            _ => {}
        }
    }
    if let Some((lost, new)) = lost.zip(new) {
        bail!("the program had set the variable `{lost}`, which this code lacks, and the capture lacks its `{new}`");
    }
    Ok(paired)
}

fn address_of(module: Module<'_>, symbol: &str, variable: &Variable) -> Result<u64> {
    let (mut address, mut bytes, name) = (0, 0, CString::new(symbol)?);
    // SAFETY: the module is loaded, and the call writes two numbers.
    let found = unsafe { sys::cuModuleGetGlobal_v2(&mut address, &mut bytes, module.handle, name.as_ptr()) }.result();
    found.with_context(|| format!("the driver does not find the variable `{}`", lasting(symbol)))?;
    ensure!(
        bytes as u64 == variable.data.bytes,
        "the variable `{}` has {bytes} bytes in this code, and had {} in the program",
        lasting(symbol),
        variable.data.bytes
    );
    Ok(address)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paired(variables: &[(&str, bool)], symbols: &[&str]) -> Result<Vec<Option<String>>, String> {
        let variable = |&(symbol, is_initial): &(&str, bool)| Variable {
            symbol: symbol.into(),
            address: 0,
            is_initial,
            data: Default::default(),
        };
        let variables: Vec<_> = variables.iter().map(variable).collect();
        pair(&variables, symbols.iter().map(|&symbol| symbol.into()).collect()).map_err(|error| error.to_string())
    }

    #[test]
    fn variables_pair_by_name_and_a_doubt_is_refused() {
        let [one, two, three] = ["__nv_static_1_a_x", "__nv_static_1_b_x", "__nv_static_1_c_x"];
        assert_eq!(paired(&[(one, false), ("y", false)], &["$str", two]), Ok(vec![Some(two.into()), None]));
        assert_eq!(paired(&[("y", true)], &["z"]), Ok(vec![None]));
        assert!(paired(&[("y", false)], &["z"]).unwrap_err().contains("had set the variable `y`"));
        assert!(
            paired(&[(one, false), (two, true)], &[three]).unwrap_err().contains("several variables are named `x`")
        );
    }
}
