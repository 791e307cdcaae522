//! A folder of ladders, and the command in it.

use std::fmt::Display;
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::command::{printed, suite};

macro_rules! data {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("data/", $name)))),*] };
}

/// A copy of `data`.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        let folder = TempDir::with_prefix("my ladders ").unwrap();
        for (name, text) in data!("rows.cu", "rows.toml", "width.cuh", "twice.ptx", "twice.toml") {
            fs::write(folder.path().join(name), text).unwrap();
        }
        Self(folder)
    }

    /// With `roles.toml`, whose kernel has enough registers to move, then perhaps too few, then surely too few.
    pub fn with_roles() -> Self {
        let folder = Self::new();
        folder.write("roles.cu", include_str!("data/roles.cu"));
        folder.write("roles.toml", "len = 384\narguments = [{ output = 'f32' }, { u32 = 'len' }]");
        for cap in [168, 128, 96] {
            let settings = format!("build = {{ arch = 'sm_90a', max_registers = {cap} }}\nlaunch = {{ block = 384 }}");
            folder.add_step("roles.toml", &format!("cap-{cap}"), "roles.cu", &settings);
        }
        folder
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path().join(name)).unwrap()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path().join(name), contents).unwrap();
    }

    /// Writes `from` as `to`, with `old` replaced.
    #[track_caller]
    pub fn edit(&self, from: &str, to: &str, old: &str, new: &str) {
        assert!(self.read(from).contains(old), "{from} has no {old}");
        self.write(to, self.read(from).replace(old, new));
    }

    pub fn add_step(&self, ladder: &str, name: &str, file: &str, more: &str) {
        self.write(ladder, format!("{}\n[[step]]\nname = {name:?}\nfile = {file:?}\n{more}\n", self.read(ladder)));
    }

    /// Adds the example's Rust kernel to `rows.toml`. It takes a slice of rows.
    pub fn add_rust_step(&self) {
        let kernels = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/with-cust/kernels");
        let arguments = r#"arguments = [{ inout = "f64", len = 131_072 }, { usize = "len" }]"#;
        self.add_step("rows.toml", "rust", kernels, arguments);
    }

    /// Writes a `.npy` file as NumPy does.
    pub fn npy(&self, name: &str, kind: &str, shape: impl Display, bytes: impl IntoIterator<Item = [u8; 4]>) {
        let header =
            format!("{:<117}\n", format!("{{'descr': '{kind}', 'fortran_order': False, 'shape': ({shape},), }}"));
        let data: Vec<u8> = bytes.into_iter().flatten().collect();
        self.write(name, [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), &data].concat());
    }

    /// The command, which may use the GPU. Rust steps share what the suite's own build compiled.
    pub fn suite(&self, arguments: &str) -> Command {
        let mut command = suite(&arguments.split(' ').collect::<Vec<_>>());
        command.current_dir(self.path()).env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        command
    }

    #[track_caller]
    pub fn printed(&self, arguments: &str, status: i32) -> String {
        printed(&mut self.suite(arguments), status)
    }

    /// The one case of a report.
    #[track_caller]
    pub fn case(&self, arguments: &str, status: i32) -> Value {
        let mut report: Value =
            serde_json::from_str(&self.printed(&format!("{arguments} --format json"), status)).unwrap();
        assert_eq!(report["cases"].as_array().unwrap().len(), 1);
        report["cases"][0].take()
    }
}

/// The value of `key` in each step of `case`.
pub fn column(case: &Value, key: &str) -> Value {
    case["steps"].as_array().unwrap().iter().map(|step| step[key].clone()).collect()
}
