//! A user's folder, and the commands that the tests run in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::Failed;
use serde_json::Value;
use tempfile::TempDir;

/// It is alone in its parent, because `fit` looks for build scripts beside it and would find those of other tests.
pub struct Project {
    dir: PathBuf,
    _parent: TempDir,
}

impl Project {
    pub fn new() -> Result<Self, Failed> {
        let parent = tempfile::tempdir()?;
        let dir = parent.path().join("my project");
        fs::create_dir(&dir)?;
        Ok(Self { dir, _parent: parent })
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.dir.join(file)
    }

    pub fn text(&self, file: &str) -> Result<String, Failed> {
        Ok(fs::read_to_string(self.path(file))?)
    }

    pub fn write(&self, file: &str, text: &str) -> Result<(), Failed> {
        fs::create_dir_all(self.path(file).with_file_name(""))?;
        Ok(fs::write(self.path(file), text)?)
    }

    /// Every file with what it holds.
    pub fn snapshot(&self) -> Vec<(PathBuf, Option<Vec<u8>>)> {
        let entries = walkdir::WalkDir::new(&self.dir).sort_by_file_name().into_iter().flatten();
        entries.map(|entry| (entry.path().to_owned(), fs::read(entry.path()).ok())).collect()
    }

    pub fn command(&self, line: &str) -> Command {
        let words = shlex::split(line).expect("its quotes are closed");
        let mut command =
            Command::new(if words[0] == "launchfit" { env!("CARGO_BIN_EXE_launchfit") } else { &words[0] });
        // Within the target folder, `core` is already compiled for the GPU.
        command.args(&words[1..]).current_dir(&self.dir).env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")));
        command
    }

    /// What a command prints on both streams. It must end with `status`.
    pub fn run(&self, line: &str, status: i32) -> Result<(String, String), Failed> {
        let output = self.command(line).output()?;
        let (stdout, stderr) = (String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?);
        assert_eq!(output.status.code(), Some(status), "{line}\n{stdout}{stderr}");
        Ok((stdout, stderr))
    }

    /// The kernels of a search for 1,024 threads on an H100, with all the time that a busy machine needs.
    pub fn fit(&self, arguments: &str, status: i32) -> Result<Vec<Value>, Failed> {
        self.search(&format!("--block 1024 {arguments}"), status)
    }

    /// The same for the goal that is among `arguments`.
    pub fn search(&self, arguments: &str, status: i32) -> Result<Vec<Value>, Failed> {
        let line = format!("launchfit fit --gpu h100 --time-budget 900 --format json {arguments}");
        let document: Value = serde_json::from_str(&self.run(&line, status)?.0)?;
        Ok(document["kernels"].as_array().ok_or("no kernels")?.clone())
    }
}

/// The first of a kernel's options that is of this kind.
pub fn option<'a>(kernel: &'a Value, kind: &str) -> &'a Value {
    let found = kernel["options"].as_array().into_iter().flatten().find(|option| option["kind"] == kind);
    found.unwrap_or_else(|| panic!("no {kind} in {kernel:#}"))
}

pub fn figures(kernel: &Value) -> [Option<u64>; 3] {
    ["registers", "stack_bytes", "spill_store_bytes"].map(|key| kernel[key].as_u64())
}
