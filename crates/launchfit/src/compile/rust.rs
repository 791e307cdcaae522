//! A kernel crate or a program's file of kernels, through `launchfit-build`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use launchfit_build::{Program, PtxBuilder};
use serde_json::Value;
use walkdir::WalkDir;

use super::{Error, Settings, cache};

const MANIFEST: &str = "Cargo.toml";

/// A crate's manifest and its root stand for its folder.
pub(super) fn crate_or_file(path: &Path) -> PathBuf {
    let up = usize::from(path.ends_with(MANIFEST)) + 2 * usize::from(path.ends_with("src/lib.rs"));
    path.ancestors().nth(up).unwrap_or(path).to_owned()
}

pub(super) fn builder(path: &Path, settings: &Settings) -> Result<PtxBuilder, Error> {
    let path = path.canonicalize()?;
    // Cargo takes crates of one name in two workspaces for the same, so only those of one workspace share a folder.
    let workspace = path.ancestors().find(|folder| path.is_dir() && folder.join("Cargo.lock").is_file());
    let mut builder = PtxBuilder::new(&path).out_dir(cache::build_folder(workspace.unwrap_or(&path))?);
    builder = builder.line_info(true).profile(settings.profile).panic(settings.panic);
    builder = settings.arch.iter().fold(builder, |builder, arch| builder.arch(arch.to_string()));
    Ok(match path.is_dir() {
        true => settings.features.iter().fold(builder, PtxBuilder::feature),
        false => builder.program(program(&path, &settings.features)?),
    })
}

pub(super) fn build(builder: &PtxBuilder) -> Result<String, Error> {
    Ok(fs::read_to_string(builder.build().map_err(|error| Error::Rust(error.to_string()))?)?)
}

/// What Cargo would tell the build script of the package that `file` is in.
fn program(file: &Path, features: &[String]) -> Result<Program, Error> {
    let alone = || {
        let why = "a file of kernels must be in a package that has `launchfit-device` in its [dependencies]";
        Error::Input(why.to_owned())
    };
    let package = file.ancestors().find(|folder| folder.join(MANIFEST).is_file()).ok_or_else(alone)?;
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(package).args(["metadata", "--format-version=1", "--filter-platform=host-tuple"]);
    let output = cargo.args(features.iter().map(|feature| format!("--features={feature}"))).output();
    let output = output.map_err(|error| Error::Input(format!("Rust needs Cargo, which did not start: {error}")))?;
    let Ok(metadata) = serde_json::from_slice::<Value>(&output.stdout) else {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(Error::Rust(said.trim().trim_start_matches("error: ").to_owned()));
    };

    fn with_id<'a>(list: &'a Value, id: &Value) -> Option<&'a Value> {
        list.as_array()?.iter().find(|item| item["id"] == *id)
    }
    let node = |id: &Value| with_id(&metadata["resolve"]["nodes"], id);
    let dependency = |id: &Value, name: &str| {
        let ids = node(id)?["dependencies"].as_array()?.iter();
        ids.filter_map(|id| with_id(&metadata["packages"], id)).find(|package| package["name"] == name)
    };
    let folder = |package: &Value| Some(Path::new(package["manifest_path"].as_str()?).parent()?.to_str()?.to_owned());
    let features = |id: &Value| {
        let all = node(id)?["features"].as_array()?.iter().filter_map(Value::as_str);
        Some(all.collect::<Vec<_>>().join(","))
    };
    let found = || {
        let root = &metadata["resolve"]["root"];
        let device = dependency(root, "launchfit-device")?;
        Some(Program {
            package: Some(package.to_owned()),
            features: features(root)?,
            device: folder(device)?,
            macros: folder(dependency(&device["id"], "launchfit-device-macros")?)?,
            device_features: features(&device["id"])?,
        })
    };
    found().ok_or_else(alone)
}

/// A crate's files, with its root first. A file of kernels has those of its own modules after it.
pub(super) fn sources(path: &Path) -> Vec<PathBuf> {
    let is_crate = path.is_dir();
    let top = match path.ends_with("mod.rs") {
        _ if is_crate => path.to_owned(),
        true => path.with_file_name(""),
        false => path.with_extension(""),
    };
    let entries = WalkDir::new(top).sort_by_file_name().into_iter().filter_entry(|entry| {
        !is_crate || entry.depth() != 1 || entry.file_name() == "src" || entry.file_type().is_file()
    });
    let files = entries.filter_map(|entry| Some(entry.ok()?.into_path()));
    let mut sources: Vec<_> =
        files.filter(|file| file != path && file.extension().is_some_and(|end| end == "rs")).collect();
    sources.sort_by_key(|file| !file.ends_with("lib.rs"));
    match is_crate {
        true => sources.push(path.join(MANIFEST)),
        false => sources.insert(0, path.to_owned()),
    }
    sources
}
