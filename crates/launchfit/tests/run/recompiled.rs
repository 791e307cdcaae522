//! Real programs on a real GPU are captured, and their kernels replayed from other builds.

use std::fs;
use std::sync::Arc;

use launchfit::capture::Capture;
use launchfit::ladder::report::StepReport;
use launchfit::ladder::{own, sweep};
use libtest_mimic::Trial;
use rayon::prelude::*;
use serde_json::Value;

use crate::frameworks::python_has;
use crate::needs;
use crate::replay::{ladder, outcomes, runner};
use crate::rig::{Ran, Rig, launchfit};

/// The cases of `captured.cu` whose every run writes the same.
const REPEATABLE: &str = "plain managed pinned registered pooled mapped structs tables variables lambda queued opted_in \
                          together clustered";
/// The cases that are refused, each with a word of the reason.
const REFUSED: [(&str, &str); 6] = [
    ("textured", "reads a texture"),
    ("virtuals", "virtual call"),
    ("make", "device heap"),
    ("from_heap", "device heap"),
    ("pageable", "pageable host memory"),
    ("graph", "CUDA graph"),
];

pub fn trials(mock: &Arc<Rig>) -> Vec<Trial> {
    let rig = Arc::clone(mock);
    let probe = move || Ok((rig.on_gpu()?, needs::program("nvcc")?));
    let mut trials = vec![needs::test("gpu::recompiled::nvcc", probe, |(rig, _)| {
        build(&rig);
        let cases: Vec<_> = REPEATABLE.split_whitespace().chain(["atomics", "queue", "nothing", "refused"]).collect();
        let cases = cases.into_par_iter().filter(|&case| case != "clustered" || has_clusters());
        cases.for_each(|case| replays(&rig, case));
        REFUSED.into_par_iter().for_each(|(case, reason)| {
            assert_eq!(capture(&rig, case).says(&["cannot be captured", reason]).status.code(), Some(2));
            assert!(!rig.path(case).exists());
        });
        let words = "fit captured.cu --capture plain -- --extended-lambda -DBIAS=1";
        let ran = Ran::of(rig.command(launchfit()).args(words.split(' ')));
        assert!(ran.status.code() == Some(2) && ran.stdout.contains("this build is not the program's"), "{ran:?}");
        fit_mends_the_refused_launch(&rig);
        Ok(())
    })];
    for (module, kernel) in [("cupy", "scale"), ("torch", "softmax_warp")] {
        let rig = Arc::clone(mock);
        let probe = move || Ok((rig.on_gpu()?, python_has(&[module])?));
        trials.push(needs::test(format!("gpu::recompiled::{module}"), probe, move |(rig, ())| {
            fs::write(rig.path("captured.py"), include_str!("programs/captured.py"))?;
            let ran = Ran::of(
                &mut rig.run(&format!("--capture {module}.capture --kernel {kernel} -- python3 captured.py {module}")),
            );
            assert!(ran.status.success(), "{ran:?}");
            let (path, runner) = (rig.path(&format!("{module}.capture")), runner(&[]));
            fs::write(rig.path("own.cubin"), Capture::open(&path)?.code())?;
            let report = runner.run_one(&ladder(&path, "", &[("own.cubin", ""); 2], &runner)?, &runner.card()?)?;
            assert_eq!(outcomes(&report), ["same"; 2]);
            Ok(())
        }));
    }
    trials
}

/// It takes the capture that `replays` has left.
fn fit_mends_the_refused_launch(rig: &Rig) {
    let words = "fit captured.cu --capture refused --apply --ladder options --format json -- --extended-lambda";
    let ran = Ran::of(rig.command(launchfit()).args(words.split(' ')));
    assert!(ran.status.success(), "{ran:?}");
    let kernel = &serde_json::from_str::<Value>(&ran.stdout).unwrap()["kernels"][0];
    let default = kernel["options"].as_array().unwrap().iter().find(|option| option["default"] == true).unwrap();
    assert_eq!((&kernel["reference"]["register_cap"], &default["keeps_results"]), (&64.into(), &true.into()));
    assert!(default["time_ms"].as_f64() > Some(0.0), "{kernel:#}");

    nvcc(rig, "captured.cu -o mended");
    Ran::of(rig.command("./mended").arg("refused")).prints("last error 0, then 0, sum 61899\n");
    let (runner, path) = (runner(&[]), rig.path("options/ladder.toml"));
    let card = runner.card().unwrap();
    let report = runner.run_one(&own::load(&path, card.arch).unwrap(), &card).unwrap();
    assert_eq!(outcomes(&report)[..2], ["LAUNCH_OUT_OF_RESOURCES", "same"]);
}

fn nvcc(rig: &Rig, words: &str) {
    let ran = Ran::of(rig.command("nvcc").args(["-arch=native", "--extended-lambda"]).args(words.split(' ')));
    assert!(ran.status.success(), "{ran:?}");
}

fn has_clusters() -> bool {
    runner(&[]).card().unwrap().arch >= launchfit::Arch::new(9, 0)
}

/// The modules come from a file of another name, which changes the symbols of its anonymous namespace.
fn build(rig: &Rig) {
    for file in ["captured.cu", "other.cu"] {
        fs::write(rig.path(file), include_str!("programs/captured.cu")).unwrap();
    }
    let builds = [
        "captured.cu -o captured",
        "other.cu -ptx -o same.ptx",
        "other.cu -ptx -fmad=false -o unfused.ptx",
        "other.cu -ptx -DBIAS=1 -o wrong.ptx",
    ];
    builds.into_par_iter().for_each(|words| nvcc(rig, words));
}

/// Captures a case to the file of its name, and asserts that the program's errors and results are as without that.
fn capture(rig: &Rig, case: &str) -> Ran {
    let kernel = match case {
        "queued" => "--kernel plain".to_owned(),
        "virtuals" | "from_heap" => format!("--kernel {case}"),
        _ => String::new(),
    };
    let ran = Ran::of(&mut rig.run(&format!("--capture {case} {kernel} -- ./captured {case}")));
    ran.prints(&Ran::of(rig.command("./captured").arg(case)).stdout);
    ran
}

fn replays(rig: &Rig, case: &str) {
    assert!(capture(rig, case).says(&["holds the"]).status.success());
    let (runner, halved) = (runner(&[]), "launch = { block = 128 }");
    let steps = [("same.ptx", ""), ("same.ptx", halved), ("unfused.ptx", ""), ("wrong.ptx", "")];
    let mut ladder = ladder(&rig.path(case), "", &steps[..if case == "refused" { 1 } else { 4 }], &runner).unwrap();
    let card = runner.card().unwrap();
    if case == "refused" {
        sweep::extend(&mut ladder, &card.arch.to_string().parse().unwrap()).unwrap();
    }
    let report = runner.run_one(&ladder, &card).unwrap_or_else(|error| panic!("{case}: {error:#}"));
    let outcomes = outcomes(&report);
    let are_among = |steps: &[&str], words: &[&str]| steps.iter().all(|outcome| words.contains(outcome));
    let is_right = match case {
        "atomics" => are_among(&outcomes[..3], &["same", "noise", "rounding"]) && outcomes[3] == "differs",
        // The order of a queue may be the same in a few runs, but never is by rounding.
        "queue" => are_among(&outcomes, &["same", "unknown", "differs"]) && outcomes[0] != "differs",
        "nothing" => are_among(&outcomes, &["unknown"]),
        "refused" => {
            // The kernel traps in the threads that another block adds past its 4,096.
            let is_right = |(step, outcome): (&StepReport, &&str)| (*outcome == "same") == (4096 % step.block == 0);
            outcomes[0] == "LAUNCH_OUT_OF_RESOURCES"
                && outcomes.len() > 5
                && report.steps.iter().zip(&outcomes).skip(1).all(is_right)
        }
        _ => outcomes == ["same", "same", "rounding", "differs"],
    };
    assert!(is_right, "{case}: {outcomes:?}\n{report:#?}");
}
