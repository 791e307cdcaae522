//! How a source is compiled. This is also the `build` of a ladder's step.

use serde::{Deserialize, Serialize};

use super::{Code, Error, Panic, Profile, Source, cuda};
use crate::ptx::Module;
use crate::{Arch, Kernel, read};

/// The settings for the compiler.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// How hard to optimise.
    pub profile: Profile,
    /// What a panic does. It only traps unless this says more, whatever the default of `PtxBuilder` is.
    pub panic: Panic,
    /// A register cap, in the place of the kernel's own. Its launch bound stays.
    pub max_registers: Option<u32>,
    /// The threads of a launch bound, in the place of all the kernel's own limits.
    pub launch_bound: Option<u32>,
    /// The blocks of that launch bound, or of the kernel's own, that an SM must hold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_blocks: Option<u32>,
    /// The architecture whose instructions the source uses. By default Rust is compiled for `sm_75`, and C++ for the GPU.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arch: Option<Arch>,
    /// Cargo features.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub features: Vec<String>,
    /// More arguments for nvcc.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub nvcc: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            profile: Profile::Release,
            panic: Panic::Trap,
            max_registers: None,
            launch_bound: None,
            min_blocks: None,
            arch: None,
            features: Vec::new(),
            nvcc: Vec::new(),
        }
    }
}

fn refuse(is_wrong: bool, why: &str) -> Result<(), Error> {
    if is_wrong { Err(Error::Input(why.to_owned())) } else { Ok(()) }
}

impl Settings {
    /// Whether they limit registers.
    pub(super) fn has_limit(&self) -> bool {
        self.max_registers.or(self.launch_bound).or(self.min_blocks).is_some()
    }

    /// Refuses limits that no GPU can meet, which ptxas would ignore with only a warning.
    pub fn check_limits(&self) -> Result<(), Error> {
        let Self { max_registers, launch_bound, min_blocks, .. } = *self;
        refuse(max_registers.is_some_and(|cap| !(16..=255).contains(&cap)), "`max_registers` is from 16 to 255")?;
        refuse(launch_bound.is_some_and(|bound| !(1..=1024).contains(&bound)), "`launch_bound` is from 1 to 1024")?;
        refuse(min_blocks.is_some_and(|blocks| !(1..=32).contains(&blocks)), "`min_blocks` is from 1 to 32")?;
        let is_both = max_registers.and(launch_bound.or(min_blocks)).is_some();
        refuse(is_both, "a step takes `max_registers` or `launch_bound` and `min_blocks`, not both")
    }

    /// Refuses a setting that `source` would ignore.
    pub(super) fn check(&self, source: &Source) -> Result<(), Error> {
        self.check_limits()?;
        let (has_nvcc, has_profile) = (!self.nvcc.is_empty(), self.profile != Profile::Release);
        let has_rust = self.panic != Panic::Trap || !self.features.is_empty();
        let is_compiled_here = matches!(source, Source::Rust(_) | Source::Cuda { .. });
        refuse(self.arch.is_some() && !is_compiled_here, "`build.arch` is for Rust and CUDA C++")?;
        let is_named_twice = self.arch.is_some() && cuda::names_arch(&self.nvcc);
        refuse(is_named_twice, "`build.arch` and `build.nvcc` both name an architecture")?;
        match source {
            Source::Rust(_) => return refuse(has_nvcc, "`build.nvcc` is for CUDA C++, and this is Rust"),
            Source::Builder(_) => return refuse(has_nvcc || has_profile || has_rust, "a builder takes only limits"),
            Source::Cuda { .. } => {}
            Source::Code(_) | Source::Stored(..) => refuse(
                has_nvcc || has_profile,
                "it is already compiled, so it takes no `build.nvcc` or `build.profile`",
            )?,
        }
        refuse(has_rust, "`build.panic` and `build.features` are for Rust")?;
        let is_allocated = matches!(source, Source::Code(Code::Cubin(_))) && self.has_limit();
        refuse(is_allocated, "a cubin's registers are already allocated, so it takes no `build`")
    }

    /// Refuses limits that `kernel` cannot take. ptxas refuses a bound beside a required block, and ignores a count of
    /// blocks that has neither.
    pub fn suit(&self, kernel: &Kernel) -> Result<(), Error> {
        let (name, is_fixed) = (&kernel.name, kernel.required_block.is_some());
        let why = format!("`{name}` requires one block, so it takes `min_blocks` and no `launch_bound`");
        refuse(is_fixed && self.launch_bound.is_some(), &why)?;
        let is_bounded = is_fixed || self.launch_bound.or(kernel.launch_bound).is_some();
        let why = format!("`{name}` has no launch bound of its own, so `min_blocks` needs a `launch_bound`");
        refuse(!is_bounded && self.min_blocks.is_some(), &why)
    }

    /// `ptx` with the limits on the `kernels`, in the place of those that would contradict them. If none is named, they
    /// go on each kernel that they [suit](Self::suit).
    pub fn limit(&self, ptx: &str, kernels: &[&str]) -> Result<String, Error> {
        // What is no PTX is refused when its kernels are read.
        let Some(module) = self.has_limit().then(|| Module::scan(ptx).ok()).flatten() else {
            return Ok(ptx.to_owned());
        };
        let mut chosen = read::ptx(ptx, "").map_err(read::Error::from)?;
        if let Some(symbol) = kernels.iter().find(|&symbol| chosen.iter().all(|kernel| kernel.symbol != *symbol)) {
            return Err(Error::Input(format!("the module has no kernel `{symbol}` to limit")));
        }
        match kernels {
            [] if chosen.iter().any(|it| self.suit(it).is_ok()) => chosen.retain(|it| self.suit(it).is_ok()),
            _ => chosen.retain(|kernel| kernels.is_empty() || kernels.contains(&&*kernel.symbol)),
        }
        chosen.iter().try_for_each(|kernel| self.suit(kernel))?;
        let is_chosen = |symbol: &str| chosen.iter().any(|kernel| kernel.symbol == symbol);
        let limits =
            [(".maxnreg", self.max_registers), (".maxntid", self.launch_bound), (".minnctapersm", self.min_blocks)];
        let added = limits.iter().filter_map(|&(directive, value)| Some(format!("{directive} {}", value?)));
        let dropped = [".maxnreg", ".minnctapersm", ".maxntid"];
        let dropped = &dropped[..if self.launch_bound.is_some() { 3 } else { 2 }];
        Ok(module.with_directives(is_chosen, dropped, &added.collect::<Vec<_>>().join("\n")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PTX: &str = ".version 8.0 // .entry a\n.visible .entry a(\n.param .u64 p, // {first}\n.param .f32 q\n)\n\
        .maxntid 8, 8, 1\n.minnctapersm 2\n{\n}\n.func f()\n{\n}\n.entry b() {}";

    #[test]
    fn limits_every_kernel_and_no_function() {
        let capped = Settings { max_registers: Some(64), ..Settings::default() }.limit(PTX, &[]).unwrap();
        assert!(
            capped.ends_with(")\n.maxntid 8, 8, 1\n.maxnreg 64\n{\n}\n.func f()\n{\n}\n.entry b()\n.maxnreg 64\n{}")
        );
        let bound = Settings { launch_bound: Some(512), ..Settings::default() }.limit(&capped, &[]).unwrap();
        assert!(bound.ends_with("q\n)\n.maxntid 512\n{\n}\n.func f()\n{\n}\n.entry b()\n.maxntid 512\n{}"), "{bound}");
    }

    #[test]
    fn a_limit_that_would_do_nothing_is_refused() {
        let blocks = Settings { min_blocks: Some(4), ..Settings::default() };
        assert!(blocks.limit(PTX, &[]).unwrap().contains(".maxntid 8, 8, 1\n.minnctapersm 4\n{"));
        let refusal = |settings: &Settings, ptx, kernels| settings.limit(ptx, kernels).unwrap_err().to_string();
        assert!(refusal(&blocks, PTX, &["b"]).contains("`b` has no launch bound"));
        assert!(refusal(&blocks, PTX, &["c"]).contains("no kernel `c`"));
        let (bound, fixed) = (Settings { launch_bound: Some(64), ..blocks }, PTX.replace(".maxntid", ".reqntid"));
        assert!(refusal(&bound, &fixed, &["a"]).contains("`a` requires one block"));
    }
}
