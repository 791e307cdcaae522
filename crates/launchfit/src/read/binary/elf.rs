//! The sections and symbols of a little-endian ELF file, of either width.
//!
//! Names are compared where they lie and never searched for their end, so a crafted string table cannot make
//! the work grow faster than the file.

use object::LittleEndian as LE;
use object::elf::{self, FileHeader32, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader, Sym};

use crate::read::{Error, limits};

pub(super) const MAGIC: &[u8] = b"\x7fELF";

pub(super) struct Elf<'a> {
    bytes: &'a [u8],
    is_64: bool,
    pub is_relocatable: bool,
    pub version: u32,
    pub abi_version: u8,
    pub flags: u32,
    pub sections: Vec<Section<'a>>,
    /// Where the later of the section table and the program headers ends.
    pub tables_end: u64,
}

pub(super) struct Section<'a> {
    /// The string table from this section's name on.
    name: &'a [u8],
    kind: elf::SectionType,
    offset: u64,
    link: u32,
    pub size: u64,
    pub flags: u64,
    pub align: u64,
    pub info: u32,
    /// Where `info` lies in the file.
    pub info_offset: usize,
}

#[cfg_attr(not(feature = "ladders"), allow(dead_code, reason = "only a capture reads variables"))]
pub(super) struct Symbol<'a> {
    /// The string table from this symbol's name on.
    name: &'a [u8],
    pub is_function: bool,
    other: u8,
    /// The index of its section, or 0 if it is undefined.
    pub section: usize,
    /// Its offset in that section.
    pub value: u64,
    pub size: u64,
}

impl<'a> Elf<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        match bytes.get(4) {
            Some(1) => Self::parse_as::<FileHeader32<LE>>(bytes),
            _ => Self::parse_as::<FileHeader64<LE>>(bytes),
        }
    }

    fn parse_as<Header: FileHeader<Endian = LE>>(bytes: &'a [u8]) -> Result<Self, Error> {
        let header = Header::parse(bytes).map_err(|_| Error::Corrupt("the ELF header is not whole"))?;
        let headers = (header.section_headers(LE, bytes))
            .map_err(|_| Error::Corrupt("the ELF section table lies past the end"))?;
        let names = || {
            let index = header.shstrndx(LE, bytes).ok()?;
            headers.get(index as usize)?.data(LE, bytes).ok()
        };
        let names = names().or(headers.is_empty().then_some(&[]));
        let names = names.ok_or(Error::Corrupt("the ELF sections' names are missing"))?;
        let section = |section: &Header::SectionHeader| Section {
            name: names.get(section.sh_name(LE) as usize..).unwrap_or_default(),
            kind: section.sh_type(LE),
            offset: section.sh_offset(LE).into(),
            link: section.sh_link(LE),
            size: section.sh_size(LE).into(),
            flags: section.sh_flags(LE).0,
            align: section.sh_addralign(LE).into(),
            info: section.sh_info(LE),
            info_offset: std::ptr::from_ref(section).addr() - bytes.as_ptr().addr()
                + if header.is_type_64() { 44 } else { 28 },
        };
        let end = |start: Header::Word, size: usize| start.into().saturating_add(size as u64);
        let programs = usize::from(header.e_phnum(LE)) * size_of::<Header::ProgramHeader>();
        Ok(Self {
            bytes,
            is_64: header.is_type_64(),
            is_relocatable: header.e_type(LE) == elf::ET_REL,
            version: header.e_version(LE),
            abi_version: header.e_ident().abi_version,
            flags: header.e_flags(LE).0,
            sections: headers.iter().map(section).collect(),
            tables_end: end(header.e_shoff(LE), size_of_val(headers)).max(end(header.e_phoff(LE), programs)),
        })
    }

    pub(super) fn data(&self, section: &Section<'_>) -> Result<&'a [u8], Error> {
        let range = || {
            let start = usize::try_from(section.offset).ok()?;
            self.bytes.get(start..)?.get(..usize::try_from(section.size).ok()?)
        };
        match section.kind {
            elf::SHT_NOBITS => Ok(&[]),
            _ => range().ok_or(Error::Corrupt("an ELF section lies past the end")),
        }
    }

    /// The sections that `wanted` picks, with their contents. Together they cannot be larger than the file.
    pub(super) fn contents(
        &self,
        wanted: impl Fn(&Section<'_>) -> bool,
    ) -> Result<Vec<(&Section<'a>, &'a [u8])>, Error> {
        let mut left = self.bytes.len();
        let picked = self.sections.iter().filter(|section| wanted(section));
        picked
            .map(|section| {
                let data = self.data(section)?;
                left = left.checked_sub(data.len()).ok_or(Error::Corrupt("ELF sections overlap"))?;
                Ok((section, data))
            })
            .collect()
    }

    pub(super) fn symbols(&self) -> Result<Vec<Symbol<'a>>, Error> {
        match self.is_64 {
            true => self.symbols_as::<elf::Sym64<LE>>(),
            false => self.symbols_as::<elf::Sym32<LE>>(),
        }
    }

    fn symbols_as<Entry: Sym<Endian = LE>>(&self) -> Result<Vec<Symbol<'a>>, Error> {
        let of_kind = |kind| self.sections.iter().find(|section| section.kind == kind);
        let Some(table) = of_kind(elf::SHT_SYMTAB) else {
            return Ok(Vec::new());
        };
        let damaged = || Error::Corrupt("the ELF symbol table is damaged");
        let names = self.data(self.sections.get(table.link as usize).ok_or_else(damaged)?)?;
        let entries: &[Entry] = object::slice_from_all_bytes(self.data(table)?).map_err(|()| damaged())?;
        // With more than 65,279 sections, their indices stand in a table of their own.
        let extended = of_kind(elf::SHT_SYMTAB_SHNDX).map(|table| self.data(table)).transpose()?;
        let symbol = |(index, entry): (usize, &Entry)| Symbol {
            name: names.get(entry.st_name(LE) as usize..).unwrap_or_default(),
            is_function: entry.st_type() == elf::STT_FUNC,
            other: entry.st_other().0,
            value: entry.st_value(LE).into(),
            size: entry.st_size(LE).into(),
            section: match (entry.st_shndx(LE), extended) {
                (elf::SHN_XINDEX, Some(table)) => super::u32_at(table, index * 4).unwrap_or(0) as usize,
                (section, _) => section.0.into(),
            },
        };
        Ok(entries.iter().enumerate().map(symbol).collect())
    }
}

fn is_named(strings: &[u8], name: &str) -> bool {
    strings.strip_prefix(name.as_bytes()).is_some_and(|rest| rest.first() == Some(&0))
}

impl Section<'_> {
    pub(super) fn is(&self, name: &str) -> bool {
        is_named(self.name, name)
    }

    pub(super) fn starts_with(&self, prefix: &str) -> bool {
        self.name.starts_with(prefix.as_bytes())
    }
}

impl<'a> Symbol<'a> {
    /// Whether it is a kernel that this file defines.
    pub(super) fn is_kernel(&self) -> bool {
        self.is_function && self.other & 0x10 != 0 && self.section != 0
    }

    pub(super) fn is(&self, name: &str) -> bool {
        is_named(self.name, name)
    }

    pub(super) fn starts_with(&self, prefix: &str) -> bool {
        self.name.starts_with(prefix.as_bytes())
    }

    pub(super) fn name(&self) -> Result<&'a [u8], Error> {
        let end = memchr::memchr(0, self.name).ok_or(Error::Corrupt("a symbol's name has no end"))?;
        limits::check("bytes in a name", end, limits::NAME_BYTES)?;
        Ok(&self.name[..end])
    }
}
