//! A folder with a build and its baseline, to run the command in.

use std::fs;

use assert_cmd::Command;
use launchfit::tools::Toolkit;
use serde_json::Value;
use tempfile::TempDir;

pub const CHECK: &str = "check k.log --baseline base.json";

/// A ptxas log of kernels with these registers.
pub fn log(kernels: &[(&str, u32)]) -> String {
    kernels.iter().map(|&(symbol, registers)| record(symbol, [registers, 0, 0, 0])).collect()
}

pub fn record(symbol: &str, [registers, stack, spills, shared]: [u32; 4]) -> String {
    format!(
        "ptxas info : Compiling entry function '{symbol}' for 'sm_90'
         ptxas info : Function properties for {symbol}
         {stack} bytes stack frame, {spills} bytes spill stores, 0 bytes spill loads
         ptxas info : Used {registers} registers, {shared} bytes smem\n"
    )
}

pub struct Project(pub TempDir);

impl Project {
    /// A project whose baseline is this log.
    pub fn new(log: &str) -> Self {
        let project = Self(TempDir::new().unwrap());
        project.write("k.log", log);
        assert_eq!(project.run(&format!("{CHECK} --update")).0, 0);
        project
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    pub fn baseline(&self) -> String {
        fs::read_to_string(self.0.path().join("base.json")).unwrap()
    }

    /// The exit status, and both streams. The command finds no CUDA tools.
    pub fn run(&self, line: &str) -> (i32, String) {
        let output = self.output(line);
        (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }

    fn output(&self, line: &str) -> std::process::Output {
        self.command(line).output().unwrap()
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_launchfit"));
        command.args(line.split(' ')).current_dir(&self.0).env("NO_COLOR", "1").env(Toolkit::OVERRIDE, self.0.path());
        command
    }

    pub fn json(&self, line: &str) -> Value {
        let output = self.output(&format!("{line} --format json"));
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
    }

    #[track_caller]
    pub fn says(&self, line: &str, status: i32, words: &str) {
        let (actual, text) = self.run(line);
        assert!(actual == status && text.contains(words), "{actual}: {text}");
    }
}

pub fn column(list: &Value, key: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}
