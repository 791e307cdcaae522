//! PTX through ptxas. A module with a float formatter takes it many seconds, so its output is kept in the cache.

use super::cache::Entry;
use crate::Arch;
use crate::tools::{Assembly, Cap, Tool, ToolError, Toolkit};

/// ptxas, for one architecture.
pub struct Assembler {
    toolkit: Toolkit,
    /// What it assembles for.
    pub arch: Arch,
    name: String,
}

impl Assembler {
    /// The installed ptxas. The error says how to get one.
    pub fn find(arch: Arch) -> Result<Self, ToolError> {
        Self::new(Toolkit::from_env(), arch)
    }

    pub(super) fn new(toolkit: Toolkit, arch: Arch) -> Result<Self, ToolError> {
        let name = format!("ptxas {}", toolkit.version(Tool::Ptxas)?);
        Ok(Self { toolkit, arch, name })
    }

    /// Such as `ptxas 13.0.88`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether `ptx` has been assembled before.
    pub fn has_kept(&self, ptx: &str) -> bool {
        self.entry(ptx, None, &[]).read().is_some()
    }

    /// An entry is the log, a NUL, and the cubin.
    fn entry(&self, ptx: &str, cap: Option<Cap>, kernels: &[&str]) -> Entry {
        Entry::new("assembled", (&self.name, self.arch, ptx, cap, kernels))
    }

    /// One module.
    pub fn assemble(&self, ptx: &str) -> Result<Assembly, ToolError> {
        self.assemble_some(ptx, None, &[])
    }

    pub(super) fn assemble_some(&self, ptx: &str, cap: Option<Cap>, kernels: &[&str]) -> Result<Assembly, ToolError> {
        let entry = self.entry(ptx, cap, kernels);
        if let Some(bytes) = entry.read()
            && let Some(end) = bytes.iter().position(|&byte| byte == 0)
        {
            return Ok(Assembly {
                log: String::from_utf8_lossy(&bytes[..end]).into_owned(),
                cubin: bytes[end + 1..].to_vec(),
            });
        }
        let assembly = self.toolkit.assemble_entries(ptx, self.arch, cap, kernels)?;
        entry.write(&[assembly.log.as_bytes(), &[0], &assembly.cubin].concat());
        Ok(assembly)
    }
}
