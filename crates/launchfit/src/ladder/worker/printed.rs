//! Reads back what kernels print. The runner makes the worker's standard output a file for this.

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::Result;

unsafe extern "C" {
    fn fflush(stream: *mut c_void) -> c_int;
}

pub struct Printed(File);

impl Printed {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self(File::open(path)?))
    }

    /// What has been printed since the last call.
    pub fn take(&mut self) -> Result<String> {
        // SAFETY: a null stream flushes them all. The driver prints through C's, which Rust does not flush.
        unsafe { fflush(std::ptr::null_mut()) };
        let mut bytes = Vec::new();
        self.0.read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}
