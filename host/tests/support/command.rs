//! `launchfit-suite` as a user runs it.

use std::env;
use std::process::Command;

/// The command, which Cargo puts one folder above the tests.
pub fn suite(arguments: &[&str]) -> Command {
    let test = env::current_exe().unwrap();
    let mut command = Command::new(test.ancestors().nth(2).unwrap().join("launchfit-suite"));
    command.args(arguments).env_remove("CLICOLOR_FORCE");
    command
}

/// What a command prints, if it exits with `status`. A refusal is on standard error alone.
#[track_caller]
pub fn printed(command: &mut Command, status: i32) -> String {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(status), "{stdout}{stderr}");
    if status == 2 && !stderr.is_empty() {
        assert_eq!(stdout, "");
        return stderr;
    }
    stdout
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text:.6000}");
    }
}
