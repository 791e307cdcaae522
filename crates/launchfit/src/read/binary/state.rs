//! What a kernel uses besides its arguments: its module's variables, and state that only the driver or the GPU holds.

use super::attribute::{self, EXTERNS};
use super::calls::{self, Calls};
use super::elf::{Elf, Symbol};
use crate::read::Error;

/// From sm_70 on, an instruction has 16 bytes. Its low 9 bits are the operation, and the next 3 the form of its operands.
const INSTRUCTION_BYTES: usize = 16;
/// `TEX`, `TLD4`, `TLD`, `TXD` and `TXQ`, each with its handle in two kinds of place.
const TEXTURE: [u16; 10] = [0x160, 0x161, 0x163, 0x164, 0x166, 0x167, 0x16c, 0x16d, 0x16f, 0x170];
/// `SULD`, `SUST` and `SURED`.
const SURFACE: [u16; 8] = [0x199, 0x19a, 0x19b, 0x19c, 0x19d, 0x19e, 0x19f, 0x1a0];
/// `CALL.REL`, and the form of it whose target is fixed.
const CALL: u16 = 0x144;
const DIRECT_CALL: u16 = 0x944;

/// A `__device__`, `__constant__` or `__managed__` variable, or a constant that the compiler has made.
pub(crate) struct Variable<'a> {
    pub symbol: String,
    pub bytes: u64,
    /// What it holds when its module is loaded. Empty for zeros.
    pub initial: &'a [u8],
}

/// Something that a kernel uses, and that is not in the memory which its arguments and variables lead to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Hidden {
    Texture,
    Surface,
    IndirectCall,
    Heap,
    /// Another function of the driver's.
    Service(String),
}

fn name(symbol: &Symbol<'_>) -> Result<String, Error> {
    Ok(String::from_utf8_lossy(symbol.name()?).into_owned())
}

pub(crate) fn variables(cubin: &[u8]) -> Result<Vec<Variable<'_>>, Error> {
    let elf = Elf::parse(cubin)?;
    let mut variables = Vec::new();
    for symbol in elf.symbols()?.iter().filter(|symbol| !symbol.is_function && symbol.size > 0) {
        let Some(section) = elf.sections.get(symbol.section) else { continue };
        if section.starts_with(".nv.global") || section.is(".nv.constant3") {
            let initial =
                elf.data(section)?.get(symbol.value as usize..).and_then(|rest| rest.get(..symbol.size as usize));
            variables.push(Variable {
                symbol: name(symbol)?,
                bytes: symbol.size,
                initial: initial.unwrap_or_default(),
            });
        }
    }
    Ok(variables)
}

/// The first such thing that `kernel` or one of its callees uses, in a linked cubin for sm_70 or later.
pub(crate) fn hidden(cubin: &[u8], kernel: &str) -> Result<Option<Hidden>, Error> {
    let elf = Elf::parse(cubin)?;
    let symbols = elf.symbols()?;
    let calls = Calls::read(&elf, &symbols)?;
    let kernel = symbols.iter().position(|symbol| symbol.is_kernel() && symbol.is(kernel));
    let kernel = kernel.ok_or(Error::Corrupt("a cubin lacks its kernel"))?;
    if calls.calls_indirectly[kernel] {
        return Ok(Some(Hidden::IndirectCall));
    }
    let attributes = elf.contents(|section| section.starts_with(".nv.info."))?;
    let mut externs = Vec::new();
    for function in calls.reached_from(kernel).into_iter().map(|index| &symbols[index]) {
        let Some(code) = elf.sections.get(function.section).filter(|_| function.section != 0) else {
            externs.push(function);
            continue;
        };
        if let Some(hidden) = elf.data(code)?.as_chunks().0.iter().find_map(used_by) {
            return Ok(Some(hidden));
        }
        for (_, data) in attributes.iter().filter(|(section, _)| section.info as usize == function.section) {
            for record in attribute::parse(data)?.iter().filter(|record| record.tag == EXTERNS) {
                externs.extend(record.words().filter_map(|index| symbols.get(index as usize)));
            }
        }
    }
    externs.retain(|symbol| {
        symbol.section == 0 && symbol.is_function && !symbol.is("vprintf") && !symbol.is("__assertfail")
    });
    match externs.iter().any(|symbol| calls::is_malloc(symbol) || symbol.is("free")) {
        true => Ok(Some(Hidden::Heap)),
        false => externs.first().map(|symbol| name(symbol).map(Hidden::Service)).transpose(),
    }
}

fn used_by(&[low, high, ..]: &[u8; INSTRUCTION_BYTES]) -> Option<Hidden> {
    let code = u16::from_le_bytes([low, high]) & 0xfff;
    match code & 0x1ff {
        CALL if code != DIRECT_CALL => Some(Hidden::IndirectCall),
        operation if TEXTURE.contains(&operation) => Some(Hidden::Texture),
        operation if SURFACE.contains(&operation) => Some(Hidden::Surface),
        _ => None,
    }
}
