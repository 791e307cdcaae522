//! The pages that the browser tests share. Each is made once, when a test first needs it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use launchfit::ladder::predict;
use launchfit::ladder::study::{Curves, Study};

use crate::needs::{self, Missing};
use crate::support::{made_up_run, printed, save, suite, tools};

/// A page. Except in [`HOPPER`], the first step of its first case meets error 701, and the second cures that with a setting.
pub struct Page {
    /// What its tests' names end in.
    pub kind: &'static str,
    /// Whether the tools that make it are installed.
    pub probe: fn() -> Result<(), Missing>,
    pub file: LazyLock<PathBuf>,
    /// Its last case, and two steps of that case whose sources differ.
    pub case: &'static str,
    pub rewritten: [&'static str; 2],
}

/// A made-up run of cases that ptxas assembles quickly. They have spills, shared memory and a step of two kernels.
pub static MEASURED: Page = Page {
    kind: "measured",
    probe: tools,
    file: LazyLock::new(|| {
        let (folder, page) = (tempfile::tempdir().unwrap(), kept("measured"));
        let run = save(&made_up_run(&["rounding", "register-cap"]), folder.path());
        printed(suite(&["--html"]).arg(&page).arg("--from").arg(run), 0);
        page
    }),
    case: "register-cap",
    rewritten: ["naive", "split"],
};

/// A prediction for an RTX 4090. It has only the steps that the tests look at, as whole cases take ptxas minutes.
pub static PREDICTED: Page = Page {
    kind: "predicted",
    probe: tools,
    file: LazyLock::new(|| {
        let ladders = [
            ("rounding", &["naive", "whole-fours"][..]),
            ("printf", &["println"]),
            ("matrix-product", &["shared-tile", "deeper-tile"]),
            ("tensor-cores", &HOPPER.rewritten),
            ("work-queue", &["per-warp", "per-block"]),
        ];
        predicted("predicted", "rtx4090", &ladders)
    }),
    case: "work-queue",
    rewritten: ["per-warp", "per-block"],
};

/// A prediction for an H100 of two steps that only Hopper can load. Neither fails.
pub static HOPPER: Page = Page {
    kind: "hopper",
    probe: tools,
    file: LazyLock::new(|| predicted("hopper", "h100", &[(HOPPER.case, &HOPPER.rewritten)])),
    case: "tensor-cores",
    rewritten: ["launch-bounds", "hand-over"],
};

/// The C++ ladder in `data/own`, predicted for an RTX 4090.
pub static OWN: Page = Page {
    kind: "own",
    probe: || tools().and(needs::program("nvcc").map(drop)),
    file: LazyLock::new(|| {
        let (ladder, page) = (concat!(env!("CARGO_MANIFEST_DIR"), "/tests/study/data/own"), kept("own"));
        printed(suite(&["--ladder", ladder, "--gpu", "rtx4090", "--table", "--html"]).arg(&page), 0);
        page
    }),
    case: "own",
    rewritten: ["wide", "two-passes"],
};

/// The page of some steps of each of these cases, predicted for `gpu`.
fn predicted(kind: &str, gpu: &str, cases: &[(&str, &[&str])]) -> PathBuf {
    let ladders = Vec::from_iter(cases.iter().map(|(case, steps)| {
        let mut ladder = launchfit_suite::case(case).unwrap().clone();
        ladder.steps.retain(|step| steps.contains(&step.name.as_str()));
        ladder
    }));
    let report = predict::run(&Vec::from_iter(&ladders), &gpu.parse().unwrap()).unwrap();
    let (study, page) = (Study::new(&report, &ladders), kept(kind));
    fs::write(&page, launchfit::render::ladder::page(&study, &Curves::new(&study, |_| String::new()))).unwrap();
    page
}

/// Where a page stays after the tests, for people to look at.
fn kept(kind: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("study-{kind}.html"))
}
