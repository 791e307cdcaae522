//! What nvdisasm's listing of the code leaves out, read from the cubin itself.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use super::attribute::{self, ANNOTATIONS, REGCOUNT};
use super::elf::Elf;
use super::u64_at;

/// The annotation on an instruction that spills a register or loads it back.
const SPILL: u32 = 1;

/// A function with a code section of its own.
pub(crate) struct Function {
    pub symbol_index: usize,
    pub code_bytes: u64,
    pub is_entry: bool,
}

#[derive(Default)]
pub(crate) struct Facts {
    pub(crate) functions: HashMap<String, Function>,
    /// The symbol whose address lies at each offset of constant bank 4.
    pub(crate) addresses: HashMap<u64, String>,
    /// By function, the offsets of the instructions that ptxas marks as spills. Older releases mark none.
    pub(crate) spills: HashMap<String, HashSet<u32>>,
    /// Whether it was compiled with `-G`.
    pub(crate) unoptimised: bool,
    /// The offsets of the bytes that hold a register count of 255.
    full_counts: Vec<usize>,
}

impl Facts {
    /// What cannot be read is left out: nvdisasm will say what is wrong with the file.
    pub fn read(cubin: &[u8]) -> Self {
        let mut facts = Self::default();
        facts.fill(cubin);
        facts
    }

    fn fill(&mut self, cubin: &[u8]) -> Option<()> {
        let elf = Elf::parse(cubin).ok()?;
        let symbols = elf.symbols().ok()?;
        // Names that overlap could make the work grow faster than the file.
        let mut work_left = 4 * cubin.len();
        let mut name = |index: usize| {
            let name = symbols.get(index)?.name().ok()?;
            work_left = work_left.checked_sub(name.len())?;
            Some(String::from_utf8_lossy(name).into_owned())
        };
        let mut owners = HashMap::new();
        for (symbol_index, symbol) in symbols.iter().enumerate() {
            if symbol.is_function && symbol.section != 0 && !symbol.starts_with("$") {
                let code = elf.sections.get(symbol.section)?;
                let function = Function { symbol_index, code_bytes: code.size, is_entry: symbol.is_kernel() };
                self.functions.insert(name(symbol_index)?, function);
                owners.insert(symbol.section, symbol_index);
                self.full_counts.extend((code.info >> 24 == 255).then_some(code.info_offset + 3));
            }
        }
        self.unoptimised = elf.sections.iter().any(|section| section.is(".nv_debug_info_reg_sass"));
        for (section, data) in elf.contents(|section| section.starts_with(".nv.info")).ok()? {
            for record in attribute::parse(data).ok()? {
                if record.tag == REGCOUNT && record.words().nth(1) == Some(255) {
                    self.full_counts.push(record.payload.as_ptr().addr() - cubin.as_ptr().addr() + 4);
                } else if record.tag == ANNOTATIONS {
                    let words: Vec<_> = record.words().collect();
                    let spills = words.as_chunks().0.iter().take_while(|[kind, _]| *kind == SPILL);
                    let offsets = self.spills.entry(name(*owners.get(&(section.info as usize))?)?).or_default();
                    offsets.extend(spills.map(|[_, offset]| offset));
                }
            }
        }
        for (table, width) in [(".rel.nv.constant4", 16), (".rela.nv.constant4", 24)] {
            for (_, data) in elf.contents(|section| section.is(table)).ok()? {
                for relocation in data.chunks_exact(width) {
                    self.addresses.insert(u64_at(relocation, 0)?, name((u64_at(relocation, 8)? >> 32) as usize)?);
                }
            }
        }
        Some(())
    }

    /// `cubin` with every register count of 255 lowered to 254.
    ///
    /// nvdisasm refuses life ranges for a whole file if one kernel claims 255. Such a kernel names no register above
    /// R252, since a count includes two that the hardware keeps, so the ranges are the same.
    pub(crate) fn acceptable<'a>(&self, cubin: &'a [u8]) -> Cow<'a, [u8]> {
        let mut cubin = Cow::Borrowed(cubin);
        for &offset in &self.full_counts {
            cubin.to_mut()[offset] = 254;
        }
        cubin
    }
}

/// A cubin of CUDA 12 or older with the header that CUDA 13 would have given it. `None` for any other.
///
/// nvdisasm 13 prints life ranges only under the new header. They are those that nvdisasm 12 prints under the old.
pub(crate) fn with_new_header(cubin: &[u8]) -> Option<Vec<u8>> {
    const OS_ABI: usize = 7;
    const VERSION: usize = 0x14;
    const FLAGS: usize = 0x30;
    let header: &[u8; 64] = cubin.first_chunk()?;
    if header[OS_ABI..][..2] != [0x33, 7] {
        return None;
    }
    let mut cubin = cubin.to_vec();
    cubin[OS_ABI..][..2].copy_from_slice(&[0x41, 8]);
    cubin[VERSION..][..4].copy_from_slice(&1_u32.to_le_bytes());
    // The mark of 64-bit addresses and the architecture change places.
    cubin[FLAGS..][..4].copy_from_slice(&[4, header[FLAGS], 0, 0]);
    Some(cubin)
}
