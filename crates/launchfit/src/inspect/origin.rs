//! Which line of a chain of inlined calls an instruction is charged to.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Location;

/// Parts of the paths of standard libraries, toolkits and installed packages.
const LIBRARY_PATHS: [&str; 20] = [
    "/rustc/",
    "/library/core/",
    "/library/alloc/",
    "/library/stdarch/",
    "/library/compiler-builtins/",
    "/registry/src/",
    "/git/checkouts/",
    "/launchfit-device",
    "/crates/device/src/",
    "/launchfit-cuda-std",
    "/crates/cuda-std/src/",
    "/usr/include/",
    "/usr/local/cuda",
    "-linux/include/",
    "/include/cccl/",
    "/NVIDIA GPU Computing Toolkit/",
    "/site-packages/",
    "/dist-packages/",
    "/.julia/packages/",
    "/share/julia/",
];
const HEADER_ENDINGS: [&str; 10] = [".h", ".H", ".hh", ".hpp", ".hxx", ".cuh", ".inl", ".ipp", ".tpp", ".tcc"];

/// How much a file is the user's own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    #[default]
    Library,
    Header,
    Source,
}

/// The files that are known to be the user's: each one's path in the line information, and the name to show for it.
/// Every other file is then a library's. If none is known, a file is judged by its path.
pub(crate) type OwnFiles = BTreeMap<String, String>;

/// A file that line information names.
#[derive(Clone, Debug)]
pub(super) struct SourceFile {
    pub path: Arc<str>,
    rank: Rank,
    is_formatting: bool,
}

impl SourceFile {
    pub fn new(path: &str, own: &OwnFiles) -> Self {
        let rooted = format!("/{}", path.replace('\\', "/"));
        // Julia's own library has no folder in its paths.
        let is_julia_base = path.starts_with("./") && path.ends_with(".jl");
        let rank = if own.contains_key(path) {
            Rank::Source
        } else if !own.is_empty() || is_julia_base || LIBRARY_PATHS.iter().any(|part| rooted.contains(part)) {
            Rank::Library
        } else if HEADER_ENDINGS.iter().any(|ending| path.ends_with(ending)) {
            Rank::Header
        } else {
            Rank::Source
        };
        Self { path: path.into(), rank, is_formatting: rooted.contains("/library/") && rooted.contains("/src/fmt/") }
    }
}

/// Where an instruction comes from. The default is nowhere.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Origin {
    /// The innermost line in the best kind of file, or the outermost if all are in libraries.
    pub charged: Option<Location>,
    /// The line that the instruction was written on.
    pub innermost: Option<Location>,
    /// Whether some line of the chain is in `core::fmt`.
    pub in_formatting: bool,
    rank: Rank,
}

impl Origin {
    /// The origin of code on a line of `file` that was inlined here. Line 0 belongs to the caller.
    pub fn inlining(&self, file: &SourceFile, line: u64, column: u64) -> Self {
        let Some(line) = u32::try_from(line).ok().filter(|&line| line > 0) else {
            return self.clone();
        };
        let location = Some(Location {
            file: file.path.clone(),
            line,
            column: u32::try_from(column).ok().filter(|&column| column > 0),
        });
        let takes_over = self.charged.is_none() || file.rank >= self.rank.max(Rank::Header);
        Self {
            charged: if takes_over { location.clone() } else { self.charged.clone() },
            innermost: location,
            in_formatting: self.in_formatting || file.is_formatting,
            rank: self.rank.max(file.rank),
        }
    }

    /// Whether some line of the chain is the user's.
    pub fn is_users(&self) -> bool {
        self.rank > Rank::Library
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The line that a chain is charged to, where the outermost file has line 1, the next line 2, and so on.
    fn charged(files: &[&str]) -> u32 {
        let own = OwnFiles::new();
        let inline =
            |origin: Origin, (path, line): (&&str, u64)| origin.inlining(&SourceFile::new(path, &own), line, 0);
        let origin = files.iter().zip(1..).fold(Origin::default(), inline);
        origin.charged.unwrap().line
    }

    #[test]
    fn charges_the_innermost_line_of_the_users_own() {
        let core = "/rustc/0123/library/core/src/iter/range.rs";
        assert_eq!(charged(&["src/lib.rs", core]), 1);
        assert_eq!(charged(&["src/lib.rs", core, "src/lib.rs", core]), 3);
        assert_eq!(charged(&["src/lib.rs", "crates/cuda-std/src/warp.rs"]), 1);
        assert_eq!(charged(&["blur.cu", "math.cuh"]), 1);
        assert_eq!(charged(&["blur.cuh", "math.cuh", "/usr/include/math.h"]), 2);
        assert_eq!(charged(&[core, core]), 1);
    }
}
