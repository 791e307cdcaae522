//! The kernels of one cubin: an ELF file of machine code for one architecture.

use std::collections::HashMap;

use super::attribute::{self, Attribute};
use super::calls::{self, Calls};
use super::elf::{self, Elf, Section, Symbol};
use crate::read::{Error, compiler_version, reserve};
use crate::{Arch, Code, Kernel, RegisterMoves, Release};

const EM_CUDA: u16 = 190;
/// The stack size of a kernel whose stack the compiler could not bound.
const UNBOUNDED: u32 = u32::MAX;

pub(crate) struct Cubin {
    /// The kernels, with their names still mangled.
    pub kernels: Vec<Kernel>,
    pub compiler: Option<String>,
    /// Whether it was compiled separately and not yet linked, so that its figures may grow.
    pub is_unlinked: bool,
    /// Whether a kernel has functions folded into it, of whose calls the cubin says nothing.
    pub hides_calls: bool,
}

pub(super) fn is_cubin(bytes: &[u8]) -> bool {
    bytes.starts_with(elf::MAGIC) && super::u16_at(bytes, 18) == Some(EM_CUDA)
}

/// The architecture in the header. From CUDA 13 on, the `a` of `sm_90a` is in a section.
pub(super) fn arch(elf: &Elf<'_>) -> Result<Option<Arch>, Error> {
    let (number, mut is_specific) = match elf.abi_version {
        ..8 => (elf.flags & 0xff, elf.flags & 0x800 != 0),
        _ => ((elf.flags >> 8) & 0xff, elf.flags & 0x8 != 0),
    };
    for (_, data) in elf.contents(|section| section.is(".nv.compat"))? {
        let marks = |record: &Attribute<'_>| record.tag == attribute::ACCELERATOR_TARGET && record.short == 1;
        is_specific |= attribute::parse(data)?.iter().any(marks);
    }
    Ok(super::arch(number, if is_specific { "a" } else { "" }))
}

/// Reads a cubin. `label` is the architecture that its fatbin gives, which alone knows the `f` of `sm_100f`.
pub(crate) fn read(bytes: &[u8], label: Option<Arch>) -> Result<Cubin, Error> {
    if !is_cubin(bytes) {
        return Err(Error::Corrupt("an image in a fatbin is not a cubin"));
    }
    let elf = Elf::parse(bytes)?;
    if elf.sections.is_empty() || elf.tables_end > bytes.len() as u64 {
        return Err(Error::Corrupt("a cubin's tables lie past the end"));
    }
    let symbols = elf.symbols()?;
    let module = Module::new(&elf, &symbols, label)?;
    let mut kernels = Vec::new();
    let mut work_left = bytes.len();
    for (index, symbol) in symbols.iter().enumerate() {
        if symbol.is_kernel() {
            let attributes = module.functions.get(&symbol.section).map_or(0, |parts| parts.attributes.len());
            let work = work_left.checked_sub(symbol.name()?.len() + attributes);
            work_left = work.ok_or(Error::Corrupt("a cubin's kernels overlap"))?;
            kernels.push(module.kernel(index, &mut work_left)?);
        }
    }
    // Only a kernel has a bank for parameters, and every cubin has a symbol table.
    let banks = elf.sections.iter().filter(|section| section.starts_with(".nv.constant0.")).count();
    if symbols.is_empty() || kernels.len() < banks {
        return Err(Error::Corrupt("a cubin's symbol table lacks some of its kernels"));
    }
    // ptxas names a folded function `$kernel$function`, and its own routines for division and the like `$__internal`.
    let is_folded =
        |symbol: &Symbol<'_>| symbol.is_function && symbol.starts_with("$") && !symbol.starts_with("$__internal");
    let compiler = compiler(&elf)?;
    // Source lines alone do not bring the table of which register holds which variable.
    let is_debug = elf.sections.iter().any(|section| section.is(".nv_debug_info_reg_sass"));
    let cuda_version = compiler.as_deref().and_then(Release::parse);
    kernels.iter_mut().for_each(|kernel| (kernel.cuda_version, kernel.is_debug) = (cuda_version, is_debug));
    Ok(Cubin { kernels, compiler, is_unlinked: elf.is_relocatable, hides_calls: symbols.iter().any(is_folded) })
}

/// The registers that each kernel of an unlinked cubin has after linking, where the cubin holds all that it calls.
pub(crate) fn linked_registers(bytes: &[u8]) -> Result<HashMap<String, u32>, Error> {
    let elf = Elf::parse(bytes)?;
    let symbols = elf.symbols()?;
    let module = Module::new(&elf, &symbols, None)?;
    let own = |index: usize| {
        module.numbers.get(&(attribute::REGCOUNT, index)).copied().filter(|_| symbols[index].section != 0)
    };
    let counts = symbols.iter().zip(module.calls.linked_registers(&symbols, own));
    let kernels =
        counts.filter_map(|(symbol, registers)| Some((symbol, registers?))).filter(|(symbol, _)| symbol.is_kernel());
    kernels.map(|(symbol, registers)| Ok((String::from_utf8_lossy(symbol.name()?).into_owned(), registers))).collect()
}

/// A cubin only records that a kernel moves registers. The counts are in its `USETMAXREG` instructions.
fn register_moves(code: &[u8]) -> RegisterMoves {
    const OPCODE: u128 = 0x9c8;
    let mut moves = RegisterMoves::default();
    let instructions = code.as_chunks().0.iter().copied().map(u128::from_le_bytes);
    for instruction in instructions.filter(|instruction| instruction & 0xfff == OPCODE) {
        // Bit 73 tells `TRY_ALLOC` from `DEALLOC`.
        moves.add(instruction >> 73 & 1 == 1, (instruction >> 32) as u32);
    }
    moves
}

fn compiler(elf: &Elf<'_>) -> Result<Option<String>, Error> {
    let notes = elf.contents(|section| section.is(".note.nv.tkinfo"))?;
    let noted = notes.iter().find_map(|(_, note)| compiler_version(&String::from_utf8_lossy(note)));
    // Older cubins keep the release in the ELF version: 118 for 11.8.
    let numbered = || (elf.version >= 10).then(|| format!("{}.{}", elf.version / 10, elf.version % 10));
    Ok(noted.or_else(numbered))
}

/// The sections that belong to one function.
#[derive(Clone, Copy, Default)]
struct Parts<'a> {
    attributes: &'a [u8],
    shared_bytes: u64,
    /// The only trace of a dynamic array is that it aligns the section of shared memory to 16.
    may_be_dynamic: bool,
    local_bytes: u64,
}

struct Module<'a> {
    elf: &'a Elf<'a>,
    symbols: &'a [Symbol<'a>],
    arch: Option<Arch>,
    /// By the index of the function's code section.
    functions: HashMap<usize, Parts<'a>>,
    /// The module's attributes, by tag and symbol index.
    numbers: HashMap<(u8, usize), u32>,
    calls: Calls,
    /// Whether there are shared variables that the linker has yet to give to kernels.
    has_unplaced_shared: bool,
}

impl<'a> Module<'a> {
    fn new(elf: &'a Elf<'a>, symbols: &'a [Symbol<'a>], label: Option<Arch>) -> Result<Self, Error> {
        let mut functions: HashMap<usize, Parts<'_>> = HashMap::new();
        let mut numbers = HashMap::new();
        for (section, data) in elf.contents(|section| section.starts_with(".nv.info"))? {
            if !section.is(".nv.info") {
                functions.entry(section.info as usize).or_default().attributes = data;
                continue;
            }
            for record in attribute::parse(data)? {
                if let attribute::REGCOUNT | attribute::FRAME_SIZE | attribute::MIN_STACK_SIZE = record.tag {
                    let [symbol, number] = record.first()?;
                    numbers.insert((record.tag, symbol as usize), number);
                }
            }
        }
        for section in &elf.sections {
            if section.starts_with(".nv.shared.") {
                let parts = functions.entry(section.info as usize).or_default();
                (parts.shared_bytes, parts.may_be_dynamic) = (section.size, section.align >= 16);
            } else if section.starts_with(".nv.local.") {
                functions.entry(section.info as usize).or_default().local_bytes = section.size;
            }
        }
        let is_unplaced = |section: &Section<'_>| section.is(".nv_debug.shared") && section.size > 0;
        Ok(Self {
            elf,
            symbols,
            arch: if label.is_some() { label } else { arch(elf)? },
            functions,
            numbers,
            calls: Calls::read(elf, symbols)?,
            has_unplaced_shared: elf.is_relocatable && elf.sections.iter().any(is_unplaced),
        })
    }

    fn kernel(&self, index: usize, work_left: &mut usize) -> Result<Kernel, Error> {
        let symbol = &self.symbols[index];
        let code = (self.elf.sections.get(symbol.section)).ok_or(Error::Corrupt("a kernel has no code"))?;
        let parts = self.functions.get(&symbol.section).copied().unwrap_or_default();
        let number = |tag| self.numbers.get(&(tag, index)).copied();

        let frame = number(attribute::FRAME_SIZE);
        let total = number(attribute::MIN_STACK_SIZE).filter(|_| !self.elf.is_relocatable);
        let stack = total.filter(|&total| total != UNBOUNDED).max(frame);
        let is_open = self.elf.is_relocatable && self.calls.calls_code[index];
        let mut kernel = amended!(Kernel {
            symbol: String::from_utf8_lossy(symbol.name()?).into_owned(),
            arch: self.arch,
            // Older compilers keep the counts in spare bits of the code section's header.
            registers: number(attribute::REGCOUNT).or(Some(code.info >> 24).filter(|&count| count > 0)),
            registers_are_lower_bound: is_open || self.elf.is_relocatable && self.calls.calls_indirectly[index],
            barriers: Some(((code.flags >> 20) & 0x1f) as u32),
            stack_bytes: stack.map(|bytes| parts.local_bytes.saturating_add(bytes.into())),
            stack_is_lower_bound: total == Some(UNBOUNDED) || is_open || self.calls.calls_indirectly[index],
            static_shared_bytes: match self.arch {
                _ if self.has_unplaced_shared => None,
                Some(arch) if !self.elf.is_relocatable => Some(reserve::subtract(parts.shared_bytes, arch)),
                _ => Some(parts.shared_bytes),
            },
            parameter_bytes: Some(0),
            code: Some(Code::Cubin),
            takes_dynamic_shared: parts.may_be_dynamic,
            uses_heap: match self.calls.calls_malloc[index] {
                false if is_open => None,
                calls_malloc => Some(calls_malloc),
            },
            ..Kernel::default()
        });
        let records = attribute::parse(parts.attributes)?;
        records.iter().try_for_each(|record| self.apply(record, &mut kernel))?;
        if records.iter().any(|record| record.tag == attribute::REG_RECONFIG) {
            let code = self.elf.data(code)?;
            *work_left = work_left.checked_sub(code.len()).ok_or(Error::Corrupt("a cubin's kernels overlap"))?;
            kernel.register_moves = register_moves(code);
        }
        Ok(kernel)
    }

    fn apply(&self, record: &Attribute<'_>, kernel: &mut Kernel) -> Result<(), Error> {
        match record.tag {
            attribute::CBANK_PARAM_SIZE => kernel.parameter_bytes = Some(record.short.into()),
            attribute::NUM_BARRIERS => kernel.barriers = Some(record.short.into()),
            attribute::REQNTID => kernel.required_block = Some(record.first()?),
            attribute::CTA_PER_CLUSTER => kernel.required_cluster = Some(record.first()?),
            attribute::EXPLICIT_CLUSTER => kernel.needs_cluster = true,
            attribute::MAX_CLUSTER_RANK => kernel.max_cluster_blocks = Some(record.first::<1>()?[0]),
            attribute::BLOCKS_ARE_CLUSTERS => kernel.grid_counts_clusters = true,
            attribute::MAX_THREADS => {
                kernel.launch_bound = record.first::<3>()?.into_iter().reduce(u32::saturating_mul);
            }
            attribute::EXTERNS => {
                let mut externs = record.words().filter_map(|index| self.symbols.get(index as usize));
                if externs.any(calls::is_malloc) {
                    kernel.uses_heap = Some(true);
                }
            }
            _ => {}
        }
        Ok(())
    }
}
