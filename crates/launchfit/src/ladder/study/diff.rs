//! The difference between two files.

use std::ops::Range;

use similar::{Algorithm, DiffTag};

use super::code::File;

/// A stretch of two files, by index into their lines.
#[derive(Clone, Debug, PartialEq)]
pub struct Hunk {
    /// Whether the lines differ, in more than their indentation.
    pub changed: bool,
    /// The lines of the old file.
    pub old: Range<usize>,
    /// The lines of the new one.
    pub new: Range<usize>,
}

/// Hunks that cover both files in order.
pub fn hunks(old: &File, new: &File) -> Vec<Hunk> {
    let [old, new] = [old, new].map(|file| {
        let lines = file.lines.iter();
        lines.map(|line| line.text.trim()).collect::<Vec<_>>()
    });
    let operations = similar::capture_diff_slices(Algorithm::Patience, &old, &new);
    operations
        .iter()
        .map(|operation| Hunk {
            changed: operation.tag() != DiffTag::Equal,
            old: operation.old_range(),
            new: operation.new_range(),
        })
        .collect()
}
