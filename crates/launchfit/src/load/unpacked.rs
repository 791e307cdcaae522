//! The members of an archive, end to end in a temporary file. It has no name, so nothing is left behind however the
//! process ends, and a member's own name never reaches the file system.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::Input;
use crate::read::Error;

#[cfg_attr(not(feature = "archives"), allow(dead_code, reason = "only an archive makes one"))]
pub(super) struct Unpacked {
    pub file: File,
    /// Where each member is in the file. Of two with one name, the later counts.
    pub members: BTreeMap<PathBuf, Range<u64>>,
}

impl Unpacked {
    pub fn open(&self, name: &Path) -> Result<Input, Error> {
        let place = self.members.get(name).ok_or(io::Error::from(io::ErrorKind::NotFound))?;
        Input::part(&self.file, place.clone())
    }
}
