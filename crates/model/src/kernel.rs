//! What one compiled kernel needs. Readers produce it; the launch model and the renderers take it.

use serde::{Deserialize, Serialize};

use crate::{Arch, Code, RegisterMoves, Release};

/// The resources of one kernel on one architecture. `None` means unknown, never zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Kernel {
    /// The demangled name.
    pub name: String,
    /// The name in the binary.
    pub symbol: String,
    /// The architecture that it was compiled for.
    pub arch: Option<Arch>,
    /// Registers per thread.
    pub registers: Option<u32>,
    /// Whether the device linker has yet to raise `registers` to those of the functions that it calls.
    #[serde(default)]
    pub registers_are_lower_bound: bool,
    /// What its warp groups change `registers` to. A compiler's log and a driver do not say.
    #[serde(default, skip_serializing_if = "RegisterMoves::is_empty")]
    pub register_moves: RegisterMoves,
    /// Stack per thread, with the frames of the functions that it calls.
    pub stack_bytes: Option<u64>,
    /// Whether indirect calls or recursion can take more than `stack_bytes`.
    #[serde(default)]
    pub stack_is_lower_bound: bool,
    /// Bytes of registers that the kernel's own code stores to local memory.
    pub spill_store_bytes: Option<u64>,
    /// Bytes of registers that the kernel's own code loads back from local memory.
    pub spill_load_bytes: Option<u64>,
    /// What the functions that it calls, and does not inline, store as spills.
    pub callee_spill_store_bytes: Option<u64>,
    /// What those functions load back.
    pub callee_spill_load_bytes: Option<u64>,
    /// Static shared memory per block, without the part that the driver reserves.
    pub static_shared_bytes: Option<u64>,
    /// The size of the parameter list.
    pub parameter_bytes: Option<u64>,
    /// Named barriers per block.
    pub barriers: Option<u32>,
    /// The most threads per block that it declares: `__launch_bounds__`, or `.maxntid` in PTX.
    pub launch_bound: Option<u32>,
    /// The only block shape that it accepts: `.reqntid` in PTX.
    pub required_block: Option<[u32; 3]>,
    /// The only cluster shape that it accepts: `__cluster_dims__`, or `.reqnctapercluster` in PTX.
    pub required_cluster: Option<[u32; 3]>,
    /// Whether it can call the device's `malloc`.
    pub uses_heap: Option<bool>,
    /// The form in which the input has it. A compiler's log does not say.
    pub code: Option<Code>,
    /// The target of the PTX that the input has for it: of several, the one that most GPUs can use.
    pub ptx_arch: Option<Arch>,
    /// Whether it may take dynamic shared memory, whose size only a launch gives.
    #[serde(default)]
    pub takes_dynamic_shared: bool,
    /// The most blocks per cluster that it declares: `.maxclusterrank` in PTX.
    pub max_cluster_blocks: Option<u32>,
    /// Whether it launches only in clusters: `.explicitcluster` in PTX.
    #[serde(default)]
    pub needs_cluster: bool,
    /// Whether its grid counts clusters: `__block_size__`, or `.blocksareclusters` in PTX.
    #[serde(default)]
    pub grid_counts_clusters: bool,
    /// The release of CUDA that made its machine code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cuda_version: Option<Release>,
    /// The version of the PTX that the input has for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ptx_version: Option<Release>,
    /// Whether its fatbin holds it compressed with zstd.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_zstd_compressed: bool,
    /// Whether it is known to be compiled for a debugger, as `nvcc -G` does.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_debug: bool,
}

impl Kernel {
    /// A kernel with this symbol, mangled by C++, by Rust or not at all, and every resource unknown.
    pub fn new(symbol: impl Into<String>) -> Self {
        let symbol = symbol.into();
        Self { name: demangle(&symbol), symbol, ..Self::default() }
    }

    /// What it stores as spills, with the functions that it calls.
    pub fn all_spill_store_bytes(&self) -> Option<u64> {
        Some(self.spill_store_bytes?.saturating_add(self.callee_spill_store_bytes?))
    }
}

/// A name that refuses to grow past 64 KiB. Each back-reference in a C++ symbol can double its length.
struct BoundedName(String);

impl std::fmt::Write for BoundedName {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        if self.0.len() + text.len() > 64 << 10 {
            return Err(std::fmt::Error);
        }
        self.0.push_str(text);
        Ok(())
    }
}

/// The name that the source gave to `symbol`, without Rust's hash or C++'s ABI tags.
pub fn demangle(symbol: &str) -> String {
    let symbol = without_unit(symbol).unwrap_or(symbol);
    let cpp = || -> Option<String> {
        let mangled = symbol.starts_with("_Z").then_some(symbol)?;
        let mut name = BoundedName(String::new());
        let symbol = cpp_demangle::Symbol::new(mangled).ok()?;
        (symbol.structured_demangle(&mut name, &Default::default())).ok()?;
        Some(without_abi_tags(&name.0))
    };
    match rustc_demangle::try_demangle(symbol) {
        Ok(rust) => format!("{rust:#}"),
        Err(_) => cpp().unwrap_or_else(|| symbol.to_owned()),
    }
}

/// With `-rdc=true`, nvcc puts `__nv_static_N_`, N characters that depend on the source's path, and `_` before a
/// kernel that is local to its file.
fn without_unit(symbol: &str) -> Option<&str> {
    let (length, rest) = symbol.strip_prefix("__nv_static_")?.split_once('_')?;
    rest.get(length.parse().ok()?..)?.strip_prefix('_')
}

/// Numba keeps its options in these tags, and a counter that changes from run to run.
fn without_abi_tags(name: &str) -> String {
    let mut parts = name.split("[abi:");
    let first = parts.next();
    let rest = parts.map(|part| part.split_once(']').map_or(part, |(_, after)| after));
    first.into_iter().chain(rest).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_symbol_that_doubles_at_each_step_stays_mangled() {
        let steps = ('0'..='9').chain('A'..='Z').map(|n| format!("S_IS{n}_S{n}_E"));
        let symbol = format!("_Z1f1aIiiE{}", steps.take(20).collect::<String>());
        assert!(Kernel::new(&symbol).name == symbol);
    }

    #[test]
    fn demangles_cpp_and_rust() {
        assert_eq!(Kernel::new("_Z4blurPfi").name, "blur(float*, int)");
        assert_eq!(Kernel::new("_ZN4mesh4lerpEff").name, "mesh::lerp(float, float)");
        assert_eq!(Kernel::new("_ZN4mesh4lerp17h0123456789abcdefE").name, "mesh::lerp");
        assert_eq!(Kernel::new("_ZN8__main__4stepB2v1B4cw51Ef").name, "__main__::step(float)");
        assert_eq!(Kernel::new("f").name, "f");
        assert_eq!(Kernel::new("__nv_static_23__b6c81d85_4_s_cu__Z2gov__Z2skPf").name, "sk(float*)");
    }
}
