//! Ladders on a capture, with the mock driver that has memory.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use launchfit::capture::Judgement;
use launchfit::ladder::report::CaseReport;
use launchfit::ladder::{Ladder, Runner, own, worker};

use crate::capture::{RELEASED, command, ptx};
use crate::rig::{Rig, launchfit};

/// A runner whose workers have these variables.
pub fn runner(variables: &[String]) -> Runner {
    let arguments = variables.iter().map(OsString::from).chain([launchfit().into(), worker::SUBCOMMAND.into()]);
    Runner { program: "env".into(), arguments: arguments.collect() }
}

/// Writes and reads a ladder on `capture`. Each step is its file and its other keys.
pub fn ladder(capture: &Path, keys: &str, steps: &[(&str, &str)], runner: &Runner) -> anyhow::Result<Ladder> {
    let step = |(index, (file, keys))| format!("[[step]]\nname = 'step-{index}'\nfile = '{file}'\n{keys}\n");
    let steps: String = steps.iter().copied().enumerate().map(step).collect();
    let path = capture.with_extension("toml");
    fs::write(&path, format!("capture = {:?}\n{keys}\n{steps}", capture.file_name().unwrap()))?;
    own::load(&path, runner.card()?.arch)
}

/// A word for each step.
pub fn outcomes(report: &CaseReport) -> Vec<&str> {
    let outcome = report.steps.iter().map(|step| match step.judgement {
        Some(Judgement::Same) => "same",
        Some(Judgement::WithinNoise(_)) => "noise",
        Some(Judgement::Rounding(_)) => "rounding",
        Some(Judgement::Differs(_)) => "differs",
        Some(Judgement::Unknown(_)) => "unknown",
        None => step.result().trim_start_matches("CUDA_ERROR_"),
    });
    outcome.collect()
}

fn on_released(rig: &Rig, keys: &str, steps: &[(&str, &str)]) -> anyhow::Result<CaseReport> {
    command(rig, "");
    let folder = rig.path("scaling");
    fs::write(folder.join("released"), RELEASED)?;
    for remark in ["right", "bias 8", "bias 50000", "faults"] {
        fs::write(folder.join(format!("{remark}.ptx")), ptx("scale", 16, remark))?;
    }
    fs::write(folder.join("idle.ptx"), ptx("idle", 16, ""))?;
    fs::write(folder.join("renamed.ptx"), ptx("scale", 16, "").replace("gain", "factor"))?;
    fs::write(folder.join("longer.ptx"), ptx("scale", 16, "").replace("rows[8]", "rows[16]"))?;
    let runner = runner(&[format!("LD_LIBRARY_PATH={}", folder.display())]);
    runner.run_one(&ladder(&folder.join("released"), keys, steps, &runner)?, &runner.card()?)
}

pub fn judges_each_step_and_outlives_a_fault(rig: &Rig) {
    let steps = [
        ("right.ptx", "launch = { block = 2048 }"),
        ("right.ptx", ""),
        ("bias 8.ptx", ""),
        ("bias 50000.ptx", ""),
        ("faults.ptx", ""),
        ("right.ptx", "launch = { block = 16 }"),
        ("right.ptx", "launch = { block = 48 }"),
        ("idle.ptx", ""),
    ];
    let report = on_released(rig, "", &steps).unwrap();
    let expected = ["INVALID_VALUE", "same", "rounding", "differs", "ILLEGAL_ADDRESS", "same", "differs", "differs"];
    assert_eq!(outcomes(&report), expected);
    assert!(report.steps[1].reference && report.steps[5].time_ms.is_some() && report.steps[3].time_ms.is_none());
    // Each result is an input near 1,000 over 1,024. No value is told, as reports are shared.
    let told = |step: usize| report.steps[step].mismatch.as_deref().unwrap();
    assert_eq!(told(3), "it differs in 64 f32 values of argument 1, from index 0, by a relative 5.0e-2 at most");
    assert!(told(6).contains("32 f32 values of argument 1, from index 64"), "{}", told(6));
}

pub fn a_kernel_that_writes_nothing_is_unchecked(rig: &Rig) {
    let report = on_released(rig, "", &[("idle.ptx", ""), ("idle.ptx", ""), ("right.ptx", "")]).unwrap();
    assert_eq!((outcomes(&report), report.steps[1].correct), (vec!["unknown", "unknown", "differs"], None));
}

pub fn refuses_what_does_not_suit_the_capture(rig: &Rig) {
    for (keys, file, reason) in [
        ("len = 4", "right.ptx", "line 1: a ladder with a `capture` takes no `len`"),
        ("", "longer.ptx", "takes 24 bytes of parameters, and the captured launch has 16"),
        ("", "renamed.ptx", "had set the variable `gain`, which this code lacks"),
    ] {
        let error = format!("{:#}", on_released(rig, keys, &[(file, "")]).unwrap_err());
        assert!(error.contains(reason), "{error}");
    }
}
