//! The command, and a run to give it.

use std::path::{Path, PathBuf};
use std::process::Command;

use launchfit::ladder::Step;
use launchfit::ladder::report::{CaseReport, Report, SUCCESS, StepReport};
use launchfit::ladder::saved::{self, Run};

pub use crate::command::{assert_has, printed};
use crate::needs::{self, Missing};

/// A name that would act on a page, a terminal or Markdown.
pub const HOSTILE: &str = "</script></title>\"'><img src=x onerror=owned=1><script>owned=1</script>\x1b[2J\u{202e}```";

/// A run that version 0.1.0 saved: `measured`, of every case, or `predicted`, of two.
pub fn released(kind: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/study/data/0.1.0-{kind}.json"))
}

/// ptxas and nvdisasm.
pub fn tools() -> Result<(), Missing> {
    needs::program("ptxas").and(needs::program("nvdisasm")).map(drop)
}

/// The command. It sees no GPU.
pub fn suite(arguments: &[&str]) -> Command {
    let mut command = crate::command::suite(arguments);
    command.env("CUDA_VISIBLE_DEVICES", "");
    command
}

/// A measured run of `cases` with made-up figures: every first step is refused, and step N takes N + 0.125 ms.
pub fn made_up_run(cases: &[&str]) -> Report {
    let step = |(index, step): (usize, &Step)| {
        let result = match index {
            0 => "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES",
            _ => SUCCESS,
        };
        StepReport {
            name: step.name.clone(),
            from: step.from.clone(),
            change: step.change.clone(),
            fixed: step.fixed,
            registers: Some(201 - index as u32),
            block: 256,
            grid: 1,
            predicted: result.into(),
            observed: Some(result.into()),
            explanation: (index == 0).then(|| "error: a made-up cause\n".into()),
            correct: (index > 0).then_some(true),
            time_ms: (index > 0).then_some(index as f64 + 0.125),
            ..StepReport::default()
        }
    };
    let case = |name: &&str| {
        let case = launchfit_suite::case(name).unwrap();
        CaseReport::new(case, case.steps.iter().enumerate().map(step).collect())
    };
    Report {
        gpu: "NVIDIA H200".into(),
        arch: "sm_90".parse().unwrap(),
        measured: true,
        compiler: "a made-up compiler".into(),
        copy_bytes_per_second: Some(1e12),
        notes: Vec::new(),
        cases: cases.iter().map(case).collect(),
    }
}

/// A run with [`HOSTILE`] in every field that is free text.
pub fn hostile_run() -> Report {
    let mut run = made_up_run(&["rounding"]);
    let name = || HOSTILE.to_owned();
    (run.gpu, run.compiler, run.notes) = (name(), name(), vec![name()]);
    let steps = &mut run.cases[0].steps;
    (steps[0].predicted, steps[0].observed, steps[0].explanation) = (name(), Some(name()), Some(name()));
    (steps[1].printed, steps[1].mismatch) = (Some(name()), Some(name()));
    run
}

/// `report` as `run.json` in `folder`.
pub fn save(report: &Report, folder: &Path) -> PathBuf {
    let path = folder.join("run.json");
    let ladders = report.cases.iter().map(|case| launchfit_suite::case(&case.name).unwrap().clone()).collect();
    saved::save(&Run { report: report.clone(), ladders }, &path).unwrap();
    path
}
