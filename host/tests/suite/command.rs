//! `launchfit-suite` as a user runs it.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use libtest_mimic::{Failed, Trial};
use serde_json::{Value, json};

use crate::ladders::toolkit;
use crate::support::{assert_has, printed, suite};
use crate::{gpu, needs};

fn stdout(command: &mut Command) -> String {
    printed(command, 0)
}

fn refusal(command: &mut Command) -> String {
    printed(command, 2)
}

pub fn trials() -> Vec<Trial> {
    type Test = fn() -> Result<(), Failed>;
    let with_ptxas: [(&str, Test); 4] = [
        ("json_of_a_prediction_has_no_observations", json_of_a_prediction_has_no_observations),
        ("with_no_gpu_it_predicts_and_says_why", with_no_gpu_it_predicts_and_says_why),
        ("an_architecture_borrows_a_size", an_architecture_borrows_a_size),
        ("architectures_are_side_by_side", architectures_are_side_by_side),
    ];
    let mut trials = vec![
        Trial::test("command::bad_usage_names_its_cause", bad_usage_names_its_cause),
        Trial::test("command::writes_each_steps_ptx", writes_each_steps_ptx),
        needs::test("command::an_old_driver_is_named", || needs::program("cc"), an_old_driver_is_named),
        needs::test("command::measures_with_no_toolkit", gpu::card, |_| measures_with_no_toolkit()),
    ];
    trials.extend(with_ptxas.map(|(name, test)| needs::test(format!("command::{name}"), toolkit, move |_| test())));
    trials
}

fn json_of_a_prediction_has_no_observations() -> Result<(), Failed> {
    let report: Value = serde_json::from_str(&stdout(&mut suite(&["rounding", "--gpu", "h100", "--format", "json"])))?;
    assert_eq!([&report["schema"], &report["gpu"], &report["measured"]], [&json!(1), &json!("H100"), &json!(false)]);
    assert_eq!(report["cases"].as_array().unwrap().len(), 1);
    let step = report["cases"][0]["steps"][0].as_object().unwrap();
    let expected = json!({
        "name": "naive", "registers": 96, "max_block": 640, "block": 672,
        "predicted": "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES", "observed": null, "correct": null, "time_ms": null,
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(step.get(key), Some(value), "{key}");
    }
    Ok(())
}

fn with_no_gpu_it_predicts_and_says_why() -> Result<(), Failed> {
    let text = stdout(suite(&["stack-table"]).env("CUDA_VISIBLE_DEVICES", ""));
    assert!(text.starts_with("Predicted for H100") && text.contains("nothing can run here"), "{text}");
    assert!(!text.contains("observed") && !text.contains(" ms"), "{text}");
    // (7,440 - 1,024) bytes x 2,048 threads x 132 SMs.
    assert!(text.contains(&launchfit::render::size(6416 * 2048 * 132)), "{text}");
    Ok(())
}

fn an_architecture_borrows_a_size() -> Result<(), Failed> {
    let text = stdout(&mut suite(&["stack-table", "--gpu", "8.6"]));
    assert!(text.contains("out of memory") && text.contains("sm_86 is taken to have"), "{text}");
    Ok(())
}

fn architectures_are_side_by_side() -> Result<(), Failed> {
    let text = stdout(&mut suite(&["rounding", "--architectures", "--format", "markdown"]));
    let naive = text.lines().find(|line| line.contains("rounding/naive")).unwrap();
    assert_eq!(naive.matches("| x ").count(), 7, "{text}");
    Ok(())
}

fn bad_usage_names_its_cause() -> Result<(), Failed> {
    assert!(refusal(&mut suite(&["recipro"])).split([' ', ',', '\n']).any(|word| word == "reciprocal"));
    assert!(refusal(&mut suite(&["--gpu", "rtx309"])).contains("3090"));
    assert!(refusal(&mut suite(&["--gpu", "v100"])).contains("needs sm_75 (Turing) or newer"));
    let nothing = refusal(suite(&[]).env("CUDA_VISIBLE_DEVICES", "").env("LAUNCHFIT_CUDA_TOOLS", ""));
    assert_has(&nothing, &["nothing can run here", "ptxas"]);
    Ok(())
}

fn an_old_driver_is_named(cc: PathBuf) -> Result<(), Failed> {
    let dir = tempfile::tempdir()?;
    fs::write(dir.path().join("old.c"), "int cuInit(unsigned flags) { return 0; }")?;
    stdout(Command::new(cc).current_dir(&dir).args(["-shared", "-fPIC", "-o", "libcuda.so.1", "old.c"]));
    let message = refusal(suite(&[]).env("LD_LIBRARY_PATH", dir.path()).env("LAUNCHFIT_CUDA_TOOLS", ""));
    let cause = if cfg!(feature = "cuda") { "the CUDA driver is too old" } else { "has no worker" };
    assert!(message.contains(cause), "{message}");
    Ok(())
}

fn writes_each_steps_ptx() -> Result<(), Failed> {
    let dir = tempfile::tempdir()?;
    stdout(suite(&["register-cap", "--ptx"]).arg(dir.path()));
    assert_eq!(fs::read_dir(dir.path())?.count(), launchfit_suite::case("register-cap")?.steps.len());
    assert!(fs::read_to_string(dir.path().join("register-cap.launch-bounds.ptx"))?.contains(".maxntid 1024"));
    Ok(())
}

fn measures_with_no_toolkit() -> Result<(), Failed> {
    let text = stdout(suite(&["rounding", "--format", "json"]).env("LAUNCHFIT_CUDA_TOOLS", ""));
    let report: Value = serde_json::from_str(&text)?;
    let steps = &report["cases"][0]["steps"];
    assert_eq!(report["measured"], true);
    assert!(report["compiler"].as_str().unwrap().contains("JIT") && steps[0]["spill_store_bytes"].is_u64(), "{text}");
    assert_eq!(steps[0]["observed"], "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES");
    assert!(steps[0]["time_ms"].is_null() && steps[1]["time_ms"].is_f64() && steps[1]["correct"] == true, "{text}");
    Ok(())
}
