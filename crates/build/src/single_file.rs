//! Makes a kernel crate of one module of the program's own.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Error;
use crate::builder::write_if_changed;

pub(crate) const HELP: &str = "help: a file of kernels is compiled alone, with only `core`, `alloc` and `launchfit_device`. Kernels \
                               that need more go in a crate of their own";

/// The module's name, and the folder in which `mod NAME;` finds it.
pub(crate) fn module(file: &Path) -> Option<(&str, &Path)> {
    let module = if file.ends_with("mod.rs") { file.parent()? } else { file };
    Some((module.file_stem()?.to_str()?, module.parent()?))
        .filter(|_| file.is_file() && file.extension() == Some("rs".as_ref()))
}

/// What Cargo tells the build script of the program that the module is in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Program {
    /// Its package's folder.
    pub package: Option<PathBuf>,
    /// Its features, between commas.
    pub features: String,
    /// The folder of `launchfit-device`.
    pub device: String,
    /// The folder of that crate's macros.
    pub macros: String,
    /// That crate's features, between commas.
    pub device_features: String,
}

impl Program {
    pub(crate) fn from_env() -> Result<Self, Error> {
        // Cargo tells a build script these for its package's own dependencies.
        let [device, macros, features] =
            ["DIR", "MACROS_DIR", "FEATURES"].map(|key| env::var(format!("DEP_LAUNCHFIT_DEVICE_{key}")));
        let (Ok(device), Ok(macros), device_features) = (device, macros, features.unwrap_or_default()) else {
            let why = "a file of kernels is compiled from the build script of a package that has `launchfit-device` in its [dependencies]";
            return Err(Error::Setting(why.into()));
        };
        let package = env::var_os("CARGO_MANIFEST_DIR").and_then(|dir| Path::new(&dir).canonicalize().ok());
        let features = env::var("CARGO_CFG_FEATURE").unwrap_or_default();
        Ok(Self { package, features, device, macros, device_features })
    }
}

/// Writes the crate under `out_dir`, and gives its folder. The module has the same path in it as in the program's root.
pub(crate) fn make_crate((name, folder): (&str, &Path), program: &Program, out_dir: &Path) -> Result<PathBuf, Error> {
    let Program { features: own, device, macros, device_features: features, .. } = program;
    if !name.chars().all(|letter| letter.is_alphanumeric() || letter == '_') {
        return Err(Error::Setting(format!("a file of kernels is a module, and `{name}` cannot be a module's name")));
    }
    let [features, own] =
        [features, own].map(|all| Vec::from_iter(all.split(',').filter(|it| !["", "default"].contains(it))));
    let declared: String = own
        .iter()
        .map(|feature| {
            format!(
                "'{feature}' = []
"
            )
        })
        .collect();
    let [device, macros, features, own] = [json!(device), json!(macros), json!(features), json!(own)];
    // The module gets the program's features, whose own build checks their names.
    let manifest = format!(
        "[package]\nname = 'launchfit-file'\nedition = '2024'\n[lib]\npath = 'lib.rs'\n[workspace]\n\
         [features]\ndefault = {own}\n{declared}[lints.rust]\nunexpected_cfgs = 'allow'\n\
         [dependencies]\nlaunchfit-device = {{ path = {device}, features = {features} }}\n\
         [patch.crates-io]\nlaunchfit-device-macros = {{ path = {macros} }}\n"
    );
    let dir = out_dir.join(format!("{name}.crate"));
    fs::create_dir_all(&dir).map_err(Error::io("create", &dir))?;
    let source = format!(
        "#[path = {folder:?}]\npub mod __program {{\n    pub mod r#{name};\n}}\npub use __program::r#{name};\n"
    );
    write_if_changed(&dir.join("lib.rs"), &source)?;
    // The program's lock has the versions that are already downloaded.
    let lock = folder.ancestors().find_map(|dir| fs::read_to_string(dir.join("Cargo.lock")).ok());
    if let (true, Some(lock)) = (write_if_changed(&dir.join("Cargo.toml"), &manifest)?, lock) {
        write_if_changed(&dir.join("Cargo.lock"), &lock)?;
    }
    Ok(dir)
}
