//! The program runs as it would have without `launchfit run`.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::rig::{Ran, Rig, launchfit};

/// Starts a command, and waits for its first line.
fn start(command: &mut Command) -> (Child, BufReader<ChildStdout>) {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut stdout = BufReader::new(child.stdout.take().unwrap());
    stdout.read_line(&mut String::new()).unwrap();
    (child, stdout)
}

fn rest(mut stdout: impl Read) -> String {
    let mut text = String::new();
    stdout.read_to_string(&mut text).unwrap();
    text
}

pub fn passes_on_streams_arguments_and_status(rig: &Rig) {
    let mut command = rig.shell("head -c 8; printf '[%s]' \"$@\"; echo oops >&2; exit 42");
    let ran =
        Ran::of(command.args(["sh", "--summary", "a b", "", "--"]).stdin(fs::File::open(rig.path("r96")).unwrap()));
    assert_eq!(ran.prints(".version[--summary][a b][][--]").status.code(), Some(42));
    assert_eq!(ran.stderr, "oops\n\nnote: launchfit saw no process initialise CUDA\n");
}

pub fn dies_of_the_programs_signal(rig: &Rig) {
    for signal in [2, 9, 11, 13, 15] {
        // A test runner may have been started with some of them ignored.
        let alone = Ran::of(rig.command("sh").args(["-c", &format!("kill -{signal} $$")]));
        let watched = Ran::of(&mut rig.shell(&format!("kill -{signal} $$")));
        assert_eq!((watched.status.signal(), watched.status.code()), (alone.status.signal(), alone.status.code()));
    }
}

pub fn passes_signals_on(rig: &Rig) {
    for signal in ["TERM", "USR1", "XCPU", "ABRT", "VTALRM", "PWR", "CONT", "40"] {
        let script = format!("trap 'echo caught; exit 7' {signal}; echo ready; while :; do sleep 0.01; done");
        let (mut child, stdout) = start(&mut rig.shell(&script));
        Ran::of(Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]));
        assert_eq!((rest(stdout).as_str(), child.wait().unwrap().code()), ("caught\n", Some(7)));
    }
}

pub fn a_signal_to_the_group_arrives_once(rig: &Rig) {
    let (mut child, mut stdout) = start(rig.run("-- ./driver_api echo_signals").process_group(0));
    let mut line = String::new();
    // launchfit takes the lower signal first, so any second copy of it would arrive before the higher one.
    for _ in 0..3 {
        for kill in [format!("kill -s USR1 -- -{}", child.id()), format!("kill -s USR2 {}", child.id())] {
            assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
            stdout.read_line(&mut line).unwrap();
        }
    }
    drop(child.stdin.take());
    assert_eq!(line + &rest(stdout), "first\nsecond\n".repeat(3));
    assert!(child.wait().unwrap().success());
}

pub fn leaves_ignored_and_blocked_signals_as_they_were(rig: &Rig) {
    let signals = |before: &str| {
        let script = format!("trap '' HUP PIPE; exec {before} grep -E '^Sig(Blk|Ign)' /proc/self/status");
        let ran = Ran::of(rig.command("sh").args(["-c", &script]).arg(launchfit()));
        // The C library keeps signals from 32 on for itself.
        let mask = |line: &str| u64::from_str_radix(line.split_once('\t').unwrap().1, 16).unwrap() & 0x7fff_ffff;
        ran.stdout.lines().map(mask).collect::<Vec<_>>()
    };
    assert_eq!(signals("").len(), 2);
    assert_eq!(signals("\"$0\" run --"), signals(""));
}

pub fn takes_the_program_with_it_when_killed(rig: &Rig) {
    let (mut child, stdout) = start(rig.shell("echo ready; read line; echo alive").env("TMPDIR", rig.path("")));
    let stdin = child.stdin.take();
    child.kill().unwrap();
    child.wait().unwrap();
    drop(stdin);
    assert_eq!(rest(stdout), "");
}

pub fn a_process_that_outlives_launchfit_runs_on(rig: &Rig) {
    // One is waiting when launchfit ends. The other starts afterwards, when the library is gone.
    let script = "exec 3<&0; mkfifo ready; { ./driver_api load=r96 say=up wait block=672 plain 2>ready; \
                  ./driver_api load=r96 block=672 plain; } <&3 & read line <ready; rm ready; echo $line";
    let (mut child, stdout) = start(&mut rig.shell(script));
    let stdin = child.stdin.take();
    assert!(child.wait().unwrap().success());
    drop(stdin);
    assert_eq!(rest(stdout), "701\n701\n");
}

pub fn leaves_an_injection_path_alone(rig: &Rig) {
    let ran = Ran::of(rig.shell("echo $CUDA_INJECTION64_PATH").env("CUDA_INJECTION64_PATH", "mine.so"));
    ran.prints("mine.so\n").says(&["CUDA_INJECTION64_PATH is already set to mine.so, and is left alone"]);
}

pub fn unpacks_in_private_and_cleans_up(rig: &Rig) {
    let script = "stat -c '%a %n' \"${CUDA_INJECTION64_PATH%/*}\"; ./driver_api load=r96 block=672 plain >&2; kill $$";
    let too_long_for_a_socket = rig.path(&"long".repeat(30));
    fs::create_dir(&too_long_for_a_socket).unwrap();
    for place in [rig.path(""), too_long_for_a_socket, rig.path("absent")] {
        let ran = Ran::of(rig.shell(script).env("TMPDIR", place));
        let (mode, folder) = ran.says(&["out of registers"]).stdout.trim().split_once(' ').unwrap();
        assert_eq!((mode, fs::exists(folder).unwrap()), ("700", false));
    }
}

pub fn refuses_bad_usage_before_running(rig: &Rig) {
    for (words, message) in [
        ("", "<PROGRAM>"),
        ("-- ./absent", "cannot start `./absent`: No such file"),
        ("-- ./r96", "cannot start `./r96`: Permission denied"),
        ("--report absent/report.json -- echo ran", "cannot write the report to absent/report.json"),
        ("--report driver -- echo ran", "cannot write the report to driver: is a directory"),
    ] {
        assert_eq!(Ran::of(&mut rig.run(words)).prints("").says(&[message]).status.code(), Some(2));
    }
}

pub fn a_stopped_launchfit_delays_the_program_only_once(rig: &Rig) {
    let launches: String = (1..=8).map(|warps| format!(" block={} plain", 640 + 32 * warps)).collect();
    let script =
        format!("kill -STOP $PPID; timeout 9 ./driver_api interrupt_often load=r96{launches}; kill -CONT $PPID");
    Ran::of(&mut rig.shell(&script)).prints(&"701\n".repeat(8)).says(&["672 threads", "896 threads"]);
}

pub fn a_report_replaces_only_a_report(rig: &Rig) {
    for contents in ["#!/bin/sh\n", r#"{"schema": 1, "kind": "baseline", "kernels": []}"#] {
        fs::write(rig.path("precious"), contents).unwrap();
        let ran = Ran::of(&mut rig.run("--report precious -- echo started"));
        assert_eq!(ran.prints("").says(&["is left alone"]).status.code(), Some(2));
        assert_eq!(fs::read_to_string(rig.path("precious")).unwrap(), contents);
    }
}

pub fn a_request_to_stop_reaches_the_program(rig: &Rig) {
    let script = "trap 'echo caught; exit 7' TSTP; echo ready; while :; do sleep 0.01; done";
    let (mut child, mut stdout) = start(rig.shell(script).process_group(0));
    let id = child.id();
    let send = |signal| Ran::of(Command::new("sh").args(["-c", &format!("kill -{signal} {id}; sleep 0.01")]));
    send("TSTP");
    let mut line = String::new();
    stdout.read_line(&mut line).unwrap();
    // launchfit stops itself after passing it on.
    while child.try_wait().unwrap().is_none() {
        send("CONT");
    }
    assert_eq!((line.as_str(), child.wait().unwrap().code()), ("caught\n", Some(7)));
}
