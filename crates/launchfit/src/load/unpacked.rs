//! The members of an archive, end to end in a temporary file. It has no name, so nothing is left behind however the
//! process ends, and a member's own name never reaches the file system.
#![cfg_attr(not(feature = "archives"), allow(dead_code, reason = "only an archive makes these"))]

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;

use super::Input;
use crate::read::Error;

pub(super) struct Unpacked {
    pub file: File,
    /// Each member's name, and where it is in the file, in the order of the names. Several may have one name.
    pub members: Vec<(PathBuf, Range<u64>)>,
    /// The links among the members that lead to none of them.
    pub dangling: Vec<PathBuf>,
    /// Whether it is no archive, but one compressed file.
    pub is_single: bool,
}

impl Unpacked {
    pub fn find(&self, name: &Path) -> Option<usize> {
        self.members.binary_search_by_key(&name, |member| &member.0).ok()
    }

    pub fn open(&self, index: usize) -> Result<Input, Error> {
        Input::part(&self.file, self.members[index].1.clone())
    }
}

/// What an archive and all the archives in it have taken of their limits.
#[derive(Default)]
pub(super) struct Spent {
    /// The size of the outermost, by which the limit on `bytes` goes.
    pub packed_bytes: u64,
    pub bytes: AtomicU64,
    pub members: AtomicU64,
    pub path_bytes: AtomicU64,
}
