//! However a log is saved or pasted, it reads the same.

use launchfit::read;

use crate::summary;

pub const PTXAS: &str = "\
ptxas info    : 16 bytes gmem
ptxas info    : Compiling entry function '_ZN5ocean6advectILi16ELb1EEEvPKfPfiii' for 'sm_86'
ptxas info    : Function properties for _ZN5ocean6advectILi16ELb1EEEvPKfPfiii
    1200 bytes stack frame, 140 bytes spill stores, 152 bytes spill loads
ptxas info    : Used 128 registers, used 1 barriers, 1264 bytes cumulative stack size, 18432 bytes smem, 380 bytes cmem[0]
ptxas info    : Function properties for _Z4stepf
    64 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Compiling entry function 'fill_2' for 'sm_90a'
ptxas info    : Function properties for fill_2
    8 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used 12 registers, used 0 barriers
";

pub const NVLINK: &str = "\
nvlink info    : 0 bytes gmem (target: sm_80)
nvlink info    : Function properties for '_ZN5ocean6advectILi16ELb1EEEvPKfPfiii': (target: sm_80)
nvlink info    : used 128 registers, used 1 barriers, 1264 stack, 18432 bytes smem, 380 bytes cmem[0], 0 bytes lmem (target: sm_80)
";

pub const CUOBJDUMP: &str = "\
Fatbin elf code:
================
arch = sm_90
code version = [1,8]

Resource usage:
 Common:
  GLOBAL:16
 Function _ZN5ocean6advectILi16ELb1EEEvPKfPfiii:
  REG:128 STACK:1264 SHARED:19456 LOCAL:0 CONSTANT[0]:556 TEXTURE:0 SURFACE:0 SAMPLER:0
 Function fill_2:
  REG:12 STACK:8 SHARED:0 LOCAL:0 CONSTANT[0]:536 TEXTURE:0 SURFACE:0 SAMPLER:0
";

#[track_caller]
fn assert_same<B: AsRef<[u8]>>(what: &str, change: impl Fn(&str) -> B) {
    for log in [PTXAS, NVLINK, CUOBJDUMP] {
        let changed = change(log);
        let shown = String::from_utf8_lossy(changed.as_ref());
        let reading = launchfit::load::bytes(changed.as_ref(), None).unwrap_or_else(|e| panic!("{what}: {e}\n{shown}"));
        assert_eq!(reading, read::log(log).unwrap(), "{what}\n{shown}");
    }
}

fn each_line(log: &str, change: impl Fn(&str) -> String) -> String {
    log.lines().map(|line| change(line) + "\n").collect()
}

#[test]
fn the_plain_logs_read_right() {
    let advect = "void ocean::advect<16, true>(float const*, float*, int, int, int)";
    assert_eq!(
        summary(&read::log(&[PTXAS, "\n", CUOBJDUMP, NVLINK].concat()).unwrap()),
        [
            format!("{advect} sm_86 regs=128 stack=1264 spill=140 shared=18432"),
            "fill_2 sm_90a regs=12 stack=8 spill=0 shared=0".to_owned(),
            format!("{advect} sm_90 regs=128 stack=1264 spill=? shared=18432"),
            "fill_2 sm_90 regs=12 stack=8 spill=? shared=0".to_owned(),
            format!("{advect} sm_80 regs=128 stack=1264 spill=? shared=18432"),
        ]
    );
}

#[test]
fn encodings() {
    for mark in ["", "\u{feff}"] {
        assert_same("UTF-8", |log| format!("{mark}{log}"));
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            assert_same("UTF-16", |log| format!("{mark}{log}").encode_utf16().flat_map(order).collect::<Vec<u8>>());
        }
    }
    assert_same("UTF-32", |log| {
        let letters = "\u{feff}".chars().chain(log.chars());
        letters.flat_map(|letter| u32::from(letter).to_le_bytes()).collect::<Vec<u8>>()
    });
    assert_same("Windows-1252", |log| {
        let curled = |byte| match byte {
            b'\'' => 0x92,
            b' ' => 0xa0,
            other => other,
        };
        log.bytes().map(curled).collect::<Vec<u8>>()
    });
}

#[test]
fn replacements() {
    let breaks = ["\r\n", "\r", "\r\r\n", "\n\n", "  \n", "<br>", "<br />\n", "\\n", "\\r\\n", " "];
    let quotes = ["’", "\"", "&#39;", "\\'", "â€™"];
    let spaces = ["\u{a0}", "\t", "&nbsp;", "  "];
    for (from, all) in [("\n", &breaks[..]), ("'", &quotes), (" ", &spaces), ("_", &["\\_"])] {
        for to in all {
            assert_same(to, |log| log.replace(from, to));
        }
    }
}

#[test]
fn prefixes() {
    for prefix in [
        "      ",
        "> ",
        "> > ",
        "// ",
        "//1>",
        "# ",
        "3>",
        "3>  ",
        "│ ",
        "09:41:07 ",
        "[INFO] ",
        "INFO: ",
        "2026-01-09T08:00:01.7654321Z ",
        "2026-01-09T08:00:01Z #12 88.41 ",
        "(Worker pid=4242) ",
        "warning: demo@0.1.0: ",
        "[08:00:01] stdout/INFO ",
        "build\tCompile\t",
    ] {
        assert_same(prefix, |log| each_line(log, |line| format!("{prefix}{line}")));
    }
}

#[test]
fn colours() {
    for escape in ["\x1b", "^[", "␛", ""] {
        assert_same(escape, |log| {
            let log = log.replace("128", &format!("{escape}[1;31m128{escape}[0m"));
            each_line(&log, |line| format!("{escape}[32m{line}{escape}[0m"))
        });
    }
}

#[test]
fn prose_and_progress() {
    assert_same("prose", |log| {
        format!("Hi, it used 64 registers before. Here's the log:\n```\n{log}```\n512 threads fail, 256 don't. Why?")
    });
    assert_same("a notebook", |log| each_line(log, |line| format!("      \"{line}\\n\",")));
    assert_same("backticks", |log| format!("`{}`", log.trim_end()));
    assert_same("progress", |log| {
        each_line(log, |line| format!("[3/9] Building CUDA object CMakeFiles\\demo.dir\\new.cu.obj\n{line}"))
    });
}

#[test]
fn wrapping_at_any_width() {
    for width in 40..135 {
        assert_same(&format!("width {width}"), |log| {
            each_line(log, |line| {
                let rows = line.as_bytes().chunks(width).map(String::from_utf8_lossy);
                rows.collect::<Vec<_>>().join("\n")
            })
        });
    }
}
