//! `launchfit run --capture`, with a mock driver that has memory.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use launchfit::capture::Capture;
use launchfit::{Dim3, load};

use crate::mock;
use crate::rig::{Ran, Rig, launchfit};

const CUBIN: &[u8] = include_bytes!("data/scale.cubin");
/// `scaling scale=64`, as the first version of the format has it.
pub const RELEASED: &[u8] = include_bytes!("data/version-1.capture");

/// PTX with the signature of the kernels in `data/scale.cu`. The mock driver reads `remark`.
pub fn ptx(kernel: &str, registers: u32, remark: &str) -> String {
    format!(
        ".version 8.0\n.target sm_90\n.address_size 64\n// {remark}\n.const .align 4 .f32 gain;\n\
         .visible .entry {kernel}(.param .align 8 .b8 out[8], .param .align 8 .b8 rows[8]) .maxnreg {registers} {{ ret; }}\n"
    )
}

/// A command that runs in the folder `scaling`, with the driver that has memory.
pub fn command(rig: &Rig, program: impl AsRef<Path>) -> Command {
    let folder = rig.path("scaling");
    if !folder.exists() {
        mock::build_driver_with_memory(&folder);
        let driver = folder.join("libcuda.so.1");
        mock::compile(include_str!("programs/scaling.c"), &folder.join("scaling"), &["-w", driver.to_str().unwrap()]);
        fs::write(folder.join("scale.cubin"), CUBIN).unwrap();
        for kernel in load::bytes(CUBIN, None).unwrap().kernels {
            fs::write(folder.join(&kernel.symbol), ptx(&kernel.symbol, kernel.registers.unwrap(), "")).unwrap();
        }
    }
    let mut command = rig.command(program);
    command.current_dir(&folder).env("LD_LIBRARY_PATH", &folder);
    command
}

/// Captures to a new file `saved`, and asserts that the program prints what it does alone.
#[track_caller]
pub fn capture(rig: &Rig, options: &str, script: &str) -> (Ran, Option<Capture>) {
    let _ = fs::remove_file(rig.path("scaling/saved"));
    let ran = capture_over(rig, options, script);
    (ran, Capture::open(&rig.path("scaling/saved")).ok())
}

#[track_caller]
fn capture_over(rig: &Rig, options: &str, script: &str) -> Ran {
    let alone = Ran::of(command(rig, "./scaling").args(script.split(' ')));
    let words = format!("run --capture saved {options} -- ./scaling {script}");
    let ran = Ran::of(command(rig, launchfit()).env("MOCK_CUBIN", "scale.cubin").args(words.split_whitespace()));
    ran.prints(&alone.stdout);
    ran
}

pub fn saves_a_launch_and_all_that_it_leads_to(rig: &Rig) {
    let (ran, saved) = capture(rig, "", "scale=64");
    assert!(ran.says(&["saved holds the first launch of scale: grid 1, block 64"]).status.success());
    let header = saved.unwrap().header;
    // The output, the table of rows, the row that only the table leads to, and the variable.
    assert_eq!((header.memory_bytes, header.parameters.len(), header.result), (1024 + 16 + 1024 + 4, 2, 0));
    assert_eq!(header.with_block(Dim3([24, 1, 1])).grid, Some(Dim3([3, 1, 1])));

    let path = rig.path("scaling/saved");
    fs::set_permissions(&path, fs::Permissions::from_mode(0o644)).unwrap();
    capture_over(rig, "", "scale=32 abort").says(&["block 32"]);
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

pub fn chooses_the_first_failure_or_the_named_launch(rig: &Rig) {
    let chosen = |options, script| {
        let (ran, saved) = capture(rig, options, script);
        let header = saved.unwrap_or_else(|| panic!("{ran:?}")).header;
        (header.kernel.symbol.clone(), header.block().0[0], header.result)
    };
    assert_eq!(chosen("", "scale_down=32 scale=64 scale=2048 scale_down=4096"), ("scale".into(), 2048, 1));
    assert_eq!(chosen("", "scale=2048"), ("scale".into(), 2048, 1));
    assert_eq!(chosen("--kernel scale", "scale_down=2048 scale=64 scale=32"), ("scale".into(), 64, 0));
    assert_eq!(chosen("--kernel scale --skip 2", "scale=64 scale_down=8 scale=96 scale=32"), ("scale".into(), 32, 0));
    assert_eq!(capture(rig, "", "scale=32 scale=128 scale=64").1.unwrap().header.most_block_threads, 128);
    // The mock refuses a buffer of this size.
    assert_eq!(chosen("", "packed scale=64"), ("scale".into(), 64, 701));

    capture(rig, "", "scale=32 scale=32 scale=128 scale_down=32").0.says(&[
        "first launch of scale",
        "4 times the threads; `--skip 2`",
        "`--kernel NAME`",
        "scale_down",
    ]);
}

pub fn refuses_by_name_and_keeps_the_old_file(rig: &Rig) {
    capture(rig, "", "scale=64");
    let before = fs::read(rig.path("scaling/saved")).unwrap();
    for (options, script, reason) in [
        ("", "textured=32", "textured cannot be captured: it reads a texture"),
        ("", "scale=32 surfaced=2048", "surfaced cannot be captured: it uses a surface"),
        ("", "calls=32", "function pointer"),
        ("", "allocates=32", "device heap"),
        ("", "pageable scale=32", "argument 1 points to pageable host memory"),
        ("", "record scale=32", "CUDA graph"),
        ("", "idle", "saw no launch"),
        ("--kernel blur", "scale=32", "no kernel that was launched matches `blur`"),
        ("--kernel scale --skip 1", "scale=32", "more than 1 time"),
    ] {
        let ran = capture_over(rig, options, script);
        assert_eq!(ran.says(&[reason, "saved is left as it was"]).status.code(), Some(2));
        assert!(fs::read(rig.path("scaling/saved")).unwrap() == before, "{script}");
    }
    for (file, reason) in [("scale.cubin", "is not a capture, and is left alone"), ("/dev/null", "not a regular file")]
    {
        let ran = Ran::of(command(rig, launchfit()).args(["run", "--capture", file, "--", "./scaling", "scale=32"]));
        assert_eq!(ran.prints("").says(&[reason]).status.code(), Some(2));
    }
}

pub fn a_stored_capture_opens_whole_or_not_at_all(rig: &Rig) {
    let open = |bytes: &[u8]| {
        fs::write(rig.path("stored"), bytes).unwrap();
        Capture::open(&rig.path("stored")).map(|capture| capture.header).map_err(|error| format!("{error:#}"))
    };
    let header = open(RELEASED).unwrap();
    assert_eq!((&*header.kernel.name, header.block(), header.memory_bytes), ("scale", Dim3([64, 1, 1]), 2068));
    for at in (0..48).chain((48..RELEASED.len()).step_by(499)) {
        let mut damaged = RELEASED.to_vec();
        damaged[at] ^= 0x10;
        assert!(open(&damaged).is_err() && open(&RELEASED[..at]).is_err(), "byte {at}");
    }
    assert!(open(&RELEASED[..5000]).unwrap_err().contains("cut short"));
    assert!(open(b"len = 4\n").unwrap_err().contains("not a capture"));
    let newer = [&RELEASED[..16], &[2], &RELEASED[17..]].concat();
    assert!(open(&newer).unwrap_err().contains("version 2 of the format"));
}
