//! Picks kernels by the name that a person gives.

use std::collections::BTreeSet;
use std::fmt;

use crate::Kernel;
use crate::text::plain;

const MOST_CANDIDATES: usize = 20;

/// A name matches no kernel, or more than one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct SelectError {
    /// The name that was asked for.
    pub name: String,
    /// Whether it matches several kernels, rather than none.
    pub ambiguous: bool,
    /// The kernels that it matches, or all of them if it matches none.
    pub candidates: Vec<String>,
}

impl fmt::Display for SelectError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = plain(&self.name);
        match self.ambiguous {
            true => write!(f, "`{name}` matches {} kernels; name one of them:", self.candidates.len())?,
            false => write!(f, "no kernel matches `{name}`; the kernels are:")?,
        }
        for candidate in self.candidates.iter().take(MOST_CANDIDATES) {
            write!(f, "\n  {}", plain(candidate))?;
        }
        match self.candidates.len().saturating_sub(MOST_CANDIDATES) {
            0 => Ok(()),
            more => write!(f, "\n  and {more} more"),
        }
    }
}

/// How well `name` matches a kernel: 0 is best.
fn rank(kernel: &Kernel, name: &str) -> Option<u8> {
    let ends_in_name = |path: &str| {
        let rest = path.strip_suffix(name);
        rest.is_some_and(|rest| rest.is_empty() || rest.ends_with([':', ' ']))
    };
    let before = |marks: &[char]| kernel.name.split(marks).next().unwrap_or_default();
    let ranks = [
        kernel.symbol == name,
        kernel.name == name,
        before(&['(']) == name,
        ends_in_name(before(&['('])) || ends_in_name(before(&['(', '<'])),
        kernel.name.contains(name) || kernel.symbol.contains(name),
    ];
    (0..).zip(ranks).find_map(|(rank, matches)| matches.then_some(rank))
}

/// The entries of the one kernel that `name` stands for: one for each architecture.
///
/// The name can be the symbol, the demangled name, the function's bare name or a part of any, tried in that order.
pub fn select(mut kernels: Vec<Kernel>, name: &str) -> Result<Vec<Kernel>, SelectError> {
    let best = kernels.iter().filter_map(|kernel| rank(kernel, name)).min();
    kernels.retain(|kernel| rank(kernel, name) == best);
    let symbols: BTreeSet<_> = kernels.iter().map(|kernel| &kernel.symbol).collect();
    if best.is_some() && symbols.len() == 1 {
        return Ok(kernels);
    }
    // Instances of a generic Rust function differ only in their symbols.
    let names: BTreeSet<_> = kernels.iter().map(|kernel| &kernel.name).collect();
    let candidates = if names.len() == symbols.len() { names } else { symbols };
    Err(SelectError {
        name: name.to_owned(),
        ambiguous: best.is_some(),
        candidates: candidates.into_iter().cloned().collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pick(name: &str) -> Result<String, SelectError> {
        let symbols = ["_Z4blurPfi", "_Z9blur_rowsPf", "_Z4foldILi4EEvPf", "_Z4foldILi8EEvPf"];
        select(symbols.map(Kernel::new).into(), name).map(|kernels| kernels[0].symbol.clone())
    }

    #[test]
    fn a_whole_name_beats_a_part_of_another() {
        assert_eq!(pick("blur").unwrap(), "_Z4blurPfi");
        assert_eq!(pick("rows").unwrap(), "_Z9blur_rowsPf");
        assert_eq!(pick("fold<8>").unwrap(), "_Z4foldILi8EEvPf");
    }

    #[test]
    fn other_names_list_the_candidates() {
        let error = pick("fold").unwrap_err();
        assert_eq!(error.candidates, ["void fold<4>(float*)", "void fold<8>(float*)"]);
        let error = pick("scan").unwrap_err();
        assert_eq!((error.ambiguous, error.candidates.len()), (false, 4));
    }
}
