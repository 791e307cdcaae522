//! PTX to machine code.

use super::{Arg, Tool, ToolError, Toolkit};
use crate::{Arch, ptx};

/// Well within what a command line can hold.
const MAX_ARGUMENT_BYTES: usize = 16 << 10;
const UNKNOWN_ARCH: &str = "not defined for option 'gpu-name'";
/// Where CUDA 13's ptxas starts. PTX is often written for something older, so as to run on everything.
const OLDEST_ASSEMBLED: Arch = Arch::new(7, 5);

/// Calls `assemble` for the architecture that was `named`, else the module's `own`, else the oldest that ptxas has.
///
/// It gives the architecture of the last call beside that call's result.
pub(crate) fn assemble_nearest<T>(
    named: Option<Arch>,
    own: Option<Arch>,
    assemble: impl Fn(Arch) -> Result<T, ToolError>,
) -> (Arch, Result<T, ToolError>) {
    let arch = named.or(own).unwrap_or(OLDEST_ASSEMBLED);
    match assemble(arch) {
        Err(ToolError::Failed { message, .. })
            if named.is_none() && arch < OLDEST_ASSEMBLED && message.contains(UNKNOWN_ARCH) =>
        {
            (OLDEST_ASSEMBLED, assemble(OLDEST_ASSEMBLED))
        }
        result => (arch, result),
    }
}

/// A limit on registers per thread.
#[derive(Clone, Copy, Hash)]
pub(crate) enum Cap {
    /// For every kernel.
    Forced(u32),
    /// The `-maxrregcount` that a fatbin stores, which a kernel's own bounds override.
    Stored(u32),
}

/// What ptxas made of a module.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Assembly {
    /// The machine code, with line information if the PTX has any.
    pub cubin: Vec<u8>,
    /// What `ptxas -v` printed.
    pub log: String,
}

impl Toolkit {
    /// Assembles `ptx` for `arch`, as the driver would when it loads the module.
    ///
    /// `max_registers` caps every kernel, even one with launch bounds of its own. A module written for `sm_90a` is
    /// assembled for that when `arch` is `sm_90`. One that claims a newer PTX version than ptxas knows is tried as the
    /// newest that it does.
    pub fn assemble(&self, ptx: &str, arch: Arch, max_registers: Option<u32>) -> Result<Assembly, ToolError> {
        self.assemble_entries(ptx, arch, max_registers.map(Cap::Forced), &[])
    }

    /// As [`Toolkit::assemble`], but it may leave out the kernels that are not among `entries`, if there are any.
    pub(crate) fn assemble_entries(
        &self,
        ptx: &str,
        arch: Arch,
        cap: Option<Cap>,
        entries: &[&str],
    ) -> Result<Assembly, ToolError> {
        self.assemble_as(ptx, arch, cap, entries, false)
    }

    /// The same, but if it `is_for_linker`, what the module calls may be in another.
    pub(crate) fn assemble_as(
        &self,
        ptx: &str,
        arch: Arch,
        cap: Option<Cap>,
        entries: &[&str],
        is_for_linker: bool,
    ) -> Result<Assembly, ToolError> {
        // ptxas refuses a byte-order mark, and PTX copied out of a binary ends in NULs.
        let ptx = ptx.trim_start_matches('\u{feff}').trim_end_matches('\0');
        let header = ptx::Header::scan(ptx);
        let target = header.target.filter(|target| target.base() == arch);
        let arch = target.unwrap_or(arch);

        let mut args = vec![Arg::text("-v"), Arg::text(format!("-arch={arch}"))];
        args.extend(is_for_linker.then(|| Arg::text("--compile-only")));
        if let Some(Cap::Forced(registers) | Cap::Stored(registers)) = cap {
            args.push(Arg::text(format!("-maxrregcount={registers}")));
        }
        if let Some(Cap::Forced(_)) = cap {
            args.push(Arg::text("-override-directive-values"));
        }
        if !header.debug && ptx.contains(".file") {
            args.push(Arg::text("-lineinfo"));
        }
        // The scanner's symbols have no commas, and after the `=` none can be taken for an option.
        let entries = entries.join(",");
        if (1..MAX_ARGUMENT_BYTES).contains(&entries.len()) {
            args.push(Arg::text(format!("--entry={entries}")));
        }
        args.extend([Arg::text("-o"), Arg::Output, Arg::Input]);

        let run = |text: &str| self.run(Tool::Ptxas, &args, text.as_bytes());
        let result = run(ptx).or_else(|error| match relabelled(ptx, &error) {
            Some(older) => run(&older).map_err(|_| error),
            None => Err(error),
        });
        match result {
            Ok(output) => Ok(Assembly { cubin: output.data, log: output.log }),
            Err(ToolError::Failed { tool, message }) => {
                Err(ToolError::Failed { tool, message: with_advice(message, arch) })
            }
            Err(error) => Err(error),
        }
    }
}

/// `ptx` with the newest version that ptxas knows, if `error` says that its own is newer.
///
/// Compilers claim their newest version whatever they use of it, and ptxas still refuses any instruction that it lacks.
fn relabelled(ptx: &str, error: &ToolError) -> Option<String> {
    let message = error.to_string();
    let (_, rest) = message.split_once("Unsupported .version ")?;
    let (claimed, rest) = rest.split_once("; current version is '")?;
    let (known, _) = rest.split_once('\'')?;
    Some(ptx.replacen(&format!(".version {claimed}"), &format!(".version {known}"), 1))
}

/// Adds the remedy to the refusals that are about the tool or the GPU, not the code.
fn with_advice(message: String, arch: Arch) -> String {
    let advice = if message.contains("Unsupported .version") {
        "the PTX is newer than this ptxas: install a newer one".to_owned()
    } else if message.contains(UNKNOWN_ARCH) {
        format!("this ptxas does not know {arch}: CUDA 13 starts at sm_75, and CUDA 12 at sm_50")
    } else if message.contains("SM version specified by .target is higher") {
        format!("the PTX needs a newer GPU than {arch}")
    } else if message.contains("$L__sec_end") {
        "ptxas cannot read rustc's debug sections: build with launchfit-build, or with `-Cdebuginfo=line-directives-only`".to_owned()
    } else if message.contains("Unresolved extern") {
        "the module is not complete: link it, and use the linked file".to_owned()
    } else {
        return message;
    };
    format!("{message} ({advice})")
}

impl ToolError {
    /// Whether ptxas has refused a cap because one instruction, such as a `wgmma`, needs more registers.
    pub(crate) fn is_cap_too_low(&self) -> bool {
        matches!(self, Self::Failed { message, .. } if message.contains("Insufficient registers"))
    }
}
