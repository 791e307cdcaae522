//! The names of kernels and variables, as far as they are the same in every build of one source.

use crate::Kernel;
use crate::model::select::without_releases;

/// The demangled name, without the parts in which nvcc puts a hash of the file or of the build.
pub fn lasting(symbol: &str) -> String {
    let mut name = without_releases(&Kernel::new(symbol).name);
    for (mark, lasting) in [("_INTERNAL_", ""), ("_GLOBAL__N_", "(anonymous namespace)::")] {
        while let Some((start, length)) = name.find(mark).and_then(|start| Some((start, name[start..].find("::")?))) {
            name.replace_range(start..start + length + 2, lasting);
        }
    }
    name
}

/// Whether it is a name that compilers give to strings and tables. Such names are numbered anew in each build.
pub fn is_reserved(symbol: &str) -> bool {
    let is_compilers = ["__", "_ZTV", "anon_", "alloc_"].iter().any(|start| symbol.starts_with(start));
    symbol.contains('$') || is_compilers && !symbol.starts_with("__nv_static_")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_outlasts_the_hash_of_its_build() {
        let hidden = |hash| format!("_ZN30_INTERNAL_{hash}_4_t_cu_coef32_GLOBAL__N__{hash}_4_t_cu_coef2anE");
        assert_eq!(lasting(&hidden("0f50c5f7")), "(anonymous namespace)::an");
        assert_eq!(lasting(&hidden("0f50c5f7")), lasting(&hidden("99aa00bb")));
        assert_eq!(lasting("__nv_static_23__b6c81d85_4_s_cu__Z2gov_table"), "table");
        assert_ne!(lasting("_ZN1a1xE"), lasting("_ZN1b1xE"));
    }
}
