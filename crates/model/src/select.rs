//! Picks kernels by the name that a person gives.

use std::collections::BTreeSet;
use std::fmt;

use wildmatch::WildMatch;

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

/// `f<int>` for `f<int>(int*)`.
pub fn without_parameters(name: &str) -> &str {
    let mut depth = 0;
    let mut closed = name.char_indices().rev().filter(|&(_, c)| {
        depth += i32::from(c == ')') - i32::from(c == '(');
        depth == 0
    });
    closed.next().filter(|_| name.ends_with(')')).map_or(name, |(open, _)| &name[..open])
}

/// The function that a kernel is an instance of: `ns::fold` for `void ns::fold<4>(float*)`.
pub fn family(name: &str) -> &str {
    let name = without_parameters(name);
    let path = name.strip_prefix("void ").unwrap_or(name);
    path.split('<').next().filter(|path| !path.is_empty()).unwrap_or(path)
}

/// `name` without the namespaces in which CUB and Thrust put their release and the architectures of the build.
pub fn without_releases(name: &str) -> String {
    let is_release = |part: &&str| {
        let rest = ["CUB_", "THRUST_", "_V_"].iter().find_map(|start| part.strip_prefix(start));
        let is_word = |rest: &str| rest.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        rest.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()) && is_word(rest))
    };
    name.split("::").filter(|part| !is_release(part)).collect::<Vec<_>>().join("::")
}

/// Whether `pattern` has a `*` or a `?`, and matches the kernel's symbol, name or function.
fn matches_pattern(kernel: &Kernel, pattern: &str) -> bool {
    pattern.contains(['*', '?']) && {
        let (pattern, path) = (WildMatch::new(pattern), family(&kernel.name));
        let bare = path.rsplit("::").next().unwrap_or(path);
        let instance = without_parameters(&kernel.name).trim_start_matches("void ");
        [bare, path, instance, &kernel.name, &kernel.symbol].iter().any(|text| pattern.matches(text))
    }
}

/// Whether `name` could select `kernel`, if no other kernel matched it better.
pub fn could_name(kernel: &Kernel, name: &str) -> bool {
    rank(kernel, name).is_some() || matches_pattern(kernel, name)
}

/// Whether `name` is the kernel's, a pattern for it, or one of its namespaces. A part of a name excludes nothing.
pub fn is_excluded(kernel: &Kernel, name: &str) -> bool {
    let is_namespace = || format!("::{}", family(&kernel.name)).contains(&format!("::{}::", name.trim_matches(':')));
    rank(kernel, name).is_some_and(|rank| rank < PART) || is_namespace() || matches_pattern(kernel, name)
}

/// The rank of a name that is only a part of the kernel's.
const PART: u8 = 4;

/// The symbols that `name` stands for: as in [`select`], or all the instances of one template, or all that match a pattern.
pub fn symbols<'a>(
    kernels: impl Iterator<Item = &'a Kernel>,
    name: &str,
) -> Result<std::collections::HashSet<String>, SelectError> {
    let mut seen = std::collections::HashSet::new();
    let kernels: Vec<_> = kernels.filter(|kernel| seen.insert(&kernel.symbol)).collect();
    let best = kernels.iter().filter_map(|kernel| rank(kernel, name)).min();
    let is_whole = best.is_some_and(|rank| rank < PART);
    let mut found: Vec<_> = kernels.iter().filter(|kernel| !is_whole && matches_pattern(kernel, name)).collect();
    if found.is_empty() {
        found = kernels.iter().filter(|kernel| rank(kernel, name) == best).collect();
        let is_instance = |kernel: &&&Kernel| {
            without_parameters(&kernel.name).contains('<') && family(&kernel.name) == family(&found[0].name)
        };
        if best.is_none() || found.len() > 1 && !found.iter().all(is_instance) {
            return Err(refusal(found.into_iter().copied(), name, best.is_some()));
        }
    }
    Ok(found.iter().map(|kernel| kernel.symbol.clone()).collect())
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
        ends_in_name(before(&['('])) || ends_in_name(before(&['(', '<'])) || ends_in_name(family(&kernel.name)),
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
    Err(refusal(kernels.iter(), name, best.is_some()))
}

fn refusal<'a>(kernels: impl Iterator<Item = &'a Kernel>, name: &str, ambiguous: bool) -> SelectError {
    let (names, symbols): (BTreeSet<_>, BTreeSet<_>) = kernels.map(|kernel| (&kernel.name, &kernel.symbol)).unzip();
    // Instances of a generic Rust function differ only in their symbols.
    let candidates = if names.len() == symbols.len() { names } else { symbols };
    SelectError { name: name.to_owned(), ambiguous, candidates: candidates.into_iter().cloned().collect() }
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
