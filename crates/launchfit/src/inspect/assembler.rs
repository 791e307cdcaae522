//! Assembles one module, or changed copies of it, for one GPU.

use super::OwnFiles;
use super::runner::Runner;
use crate::ptx::Module;
use crate::tools::{Assembly, Cap, ToolError};
use crate::{Arch, Gpu, Kernel, read};

pub(super) struct Assembler<'a> {
    pub runner: &'a Runner<'a>,
    pub module: &'a Module<'a>,
    pub own_files: &'a OwnFiles,
    pub arch: Arch,
    /// `None` if the limits of `arch` are unknown.
    pub gpu: Option<Gpu>,
    /// The cap that the module was built with.
    pub stored_cap: Option<u32>,
}

impl Assembler<'_> {
    /// What ptxas makes of `text`, and one kernel for each of `symbols`.
    pub fn assemble(
        &self,
        text: &str,
        symbols: &[&str],
        max_registers: Option<u32>,
    ) -> Result<(Assembly, Vec<Kernel>), ToolError> {
        let is_all = symbols.len() == self.module.entries().count();
        let entries = if is_all { &[] } else { symbols };
        let cap = max_registers.map(Cap::Forced).or(self.stored_cap.map(Cap::Stored));
        let assembly = self.runner.assemble(text, self.arch, cap, entries)?;
        let logged = read::log::read_whole(&assembly.log, None).unwrap_or_default();
        let mut kernels = logged.join(self.module, symbols.iter().copied(), Some(self.arch));
        read::drop_ignored_moves(&mut kernels, &assembly.log, &assembly.cubin);
        Ok((assembly, kernels))
    }

    /// For each of `symbols`, what `logged` and the module's text say of it.
    pub fn kernels(&self, symbols: &[&str], logged: Vec<Kernel>) -> Vec<Kernel> {
        self.module.join(symbols.iter().copied(), logged, Some(self.arch))
    }
}
