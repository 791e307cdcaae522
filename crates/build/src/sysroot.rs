//! Compiles the standard library for the GPU, once for each profile.
//!
//! Its unoptimised IR is the same for every architecture, except for an attribute that the lowering replaces.

use std::fs;
use std::path::{Path, PathBuf};

use crate::cargo::{Cargo, TARGET};
use crate::{Error, cache};

const EMPTY_PACKAGE: &str =
    "[package]\nname = 'launchfit-sysroot'\nedition = '2024'\n[lib]\npath = 'lib.rs'\n[workspace]\n";

/// A folder in which rustc finds `core` and `alloc`. It does not change once it is there.
pub(crate) struct Sysroot {
    pub dir: PathBuf,
    /// The bitcode of its crates, in order.
    pub libraries: Vec<PathBuf>,
}

impl Sysroot {
    /// The one for the toolchain and the profile of this build, which is compiled if it is missing.
    pub(crate) fn of(cargo: &Cargo<'_>) -> Result<Self, Error> {
        let Cargo { toolchain, settings, .. } = cargo;
        let key = cache::hash((env!("CARGO_PKG_VERSION"), &toolchain.version, &toolchain.library, Cargo::FLAGS));
        let dir = cargo.dir.join(format!("sysroot-{}-{key:016x}", settings.profile.name()));
        let crates = dir.join("lib/rustlib").join(TARGET).join("lib");
        let _lock = cache::lock(&dir.with_extension("lock"))?;
        if !crates.is_dir() {
            compile(cargo, &dir.join("build"), &crates)?;
        }
        let files = crates.read_dir().map_err(Error::io("read", &crates))?.flatten().map(|entry| entry.path());
        let mut libraries: Vec<_> = files.filter(|file| file.extension() == Some("bc".as_ref())).collect();
        libraries.sort();
        Ok(Self { dir, libraries })
    }
}

/// Builds in `scratch`. The folder `crates` appears whole or not at all.
fn compile(cargo: &Cargo<'_>, scratch: &Path, crates: &Path) -> Result<(), Error> {
    // A build that was cut short may have left some of it.
    let _ = fs::remove_dir_all(scratch);
    let gathered = scratch.join("crates");
    for dir in [&gathered, &crates.with_file_name("")] {
        fs::create_dir_all(dir).map_err(Error::io("create", dir))?;
    }
    for (name, text) in [("Cargo.toml", EMPTY_PACKAGE), ("lib.rs", "")] {
        fs::write(scratch.join(name), text).map_err(Error::io("write", scratch.join(name)))?;
    }
    for file in (Cargo { dir: scratch, ..*cargo }).compile_standard(scratch)? {
        fs::rename(&file, gathered.join(file.file_name().unwrap_or_default())).map_err(Error::io("move", &file))?;
    }
    fs::rename(&gathered, crates).map_err(Error::io("create", crates))?;
    fs::remove_dir_all(scratch).map_err(Error::io("remove", scratch))
}
