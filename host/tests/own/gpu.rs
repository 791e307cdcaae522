//! Ladders of one's own on the GPU in hand.

use libtest_mimic::{Failed, Trial};
use serde_json::json;

use crate::command::{assert_has, printed};
use crate::needs::{self, Missing};
use crate::support::{Folder, column};

/// The line of `twice.ptx` that does its work.
const WORK: &str = "add.f32 %f, %f, %f;";
/// Waits for four seconds of the GPU's own clock.
const WAIT: &str = "mov.u64 %rd0, %globaltimer; add.u64 %rd0, %rd0, 4000000000;
    again: mov.u64 %rd1, %globaltimer; setp.lt.u64 %p, %rd1, %rd0; @%p bra again;";

pub fn trials() -> Vec<Trial> {
    type Test = fn() -> Result<(), Failed>;
    let tests: [(&str, &[&str], Test); 6] = [
        ("a_bad_step_ends_only_itself", &[], a_bad_step_ends_only_itself),
        ("a_file_is_the_reference", &[], a_file_is_the_reference),
        ("nothing_written_is_nothing_checked", &[], nothing_written_is_nothing_checked),
        ("criterion_keeps_baselines", &[], criterion_keeps_baselines),
        ("a_sweep_names_the_cheapest", &["nvcc"], a_sweep_names_the_cheapest),
        ("rust_agrees_with_cpp", &["nvcc", "cargo"], rust_agrees_with_cpp),
    ];
    let trial = |(name, tools, test): (&str, &'static [&str], Test)| {
        let probe = move || {
            launchfit_suite::runner()
                .and_then(|runner| runner.card())
                .map_err(|why| Missing::Gpu(format!("{why:#}")))?;
            tools.iter().try_for_each(|tool| {
                needs::program(tool).map(drop).map_err(|_| Missing::Optional(format!("{tool} is not on PATH")))
            })
        };
        needs::test(format!("gpu::{name}"), probe, move |()| test())
    };
    let hopper = || match launchfit_suite::runner().and_then(|runner| runner.card()) {
        Ok(card) if card.arch.to_string() == "sm_90" => {
            needs::program("nvcc").map_err(|_| Missing::Optional("nvcc is not on PATH".into()))
        }
        Ok(card) => Err(Missing::Optional(format!("it needs sm_90a, and {} is {}", card.name, card.arch))),
        Err(why) => Err(Missing::Gpu(format!("{why:#}"))),
    };
    let left_out = needs::test("gpu::what_cannot_load_or_may_hang_is_not_launched", hopper, |_| is_not_launched());
    tests.map(trial).into_iter().chain([left_out]).collect()
}

fn is_not_launched() -> Result<(), Failed> {
    let folder = Folder::with_roles();
    folder.add_step("roles.toml", "newer", "roles.cu", "fixed = true\nbuild = { arch = 'sm_100a' }");
    let case = folder.case("--ladder roles.toml", 0);
    assert_eq!(column(&case, "observed"), json!(["CUDA_SUCCESS", null, null, null]));
    assert_eq!(column(&case, "needs"), json!([null, null, null, "sm_100a"]));
    Ok(())
}

fn a_bad_step_ends_only_itself() -> Result<(), Failed> {
    let folder = Folder::new();
    folder.edit("twice.toml", "twice.toml", "len = 1000", "len = 1000\ntime_limit_s = 0.5");
    for (name, old, new) in [
        ("wrong", WORK, ""),
        ("trap", WORK, "trap;"),
        ("slow", WORK, WAIT),
        ("overrun", "setp.ge", "setp.gt"),
        ("right", WORK, "mul.f32 %f, %f, 2.0;"),
    ] {
        folder.edit("twice.ptx", &format!("{name}.ptx"), old, new);
        folder.add_step("twice.toml", name, &format!("{name}.ptx"), "");
    }
    let case = folder.case("--ladder twice.toml --save run.json", 1);
    assert_eq!(column(&case, "correct"), json!([true, false, null, null, false, true]), "{case}");
    let steps = case["steps"].as_array().unwrap();
    let timed: Vec<_> = steps.iter().map(|step| step["time_ms"].is_f64()).collect();
    assert_eq!(timed, [true, false, false, false, false, true]);
    let errors = [
        "wrong: wrong result:",
        "of the 1,000 elements of argument 2 differ: element 0 is",
        "trap: predicted CUDA_SUCCESS",
        "slow: it ran past",
        "past the end",
    ];
    assert_has(&folder.printed("--from run.json", 1), &errors);
    Ok(())
}

fn a_file_is_the_reference() -> Result<(), Failed> {
    let folder = Folder::new();
    let npy =
        |name: &str, factor: f32| folder.npy(name, "<f4", 1000, (0..1000).map(|i| (i as f32 * factor).to_le_bytes()));
    npy("in.npy", 1.0);
    folder.edit("twice.toml", "twice.toml", r#"input = "f32""#, r#"input = "f32", file = "in.npy""#);
    folder.edit("twice.toml", "twice.toml", r#"output = "f32""#, r#"output = "f32", expect = "out.npy""#);
    npy("out.npy", 2.0);
    assert_eq!(column(&folder.case("--ladder twice.toml", 0), "correct"), json!([true]));
    npy("out.npy", 3.0);
    assert_has(&folder.printed("--ladder twice.toml --table", 1), &["element 1 is 2.0, where out.npy has 3.0"]);
    Ok(())
}

fn nothing_written_is_nothing_checked() -> Result<(), Failed> {
    let folder = Folder::new();
    folder.edit("twice.toml", "twice.toml", r#"u32 = "len""#, "u32 = 0");
    assert_has(&folder.printed("--ladder twice.toml --table", 2), &["unchecked", "nothing was checked"]);
    Ok(())
}

fn criterion_keeps_baselines() -> Result<(), Failed> {
    let folder = Folder::new();
    let run = |flag: &str, status| {
        printed(folder.suite(&format!("--ladder twice.toml {flag} before")).env_remove("CRITERION_HOME"), status)
    };
    assert_has(&run("--baseline", 2), &["no baseline `before`"]);
    assert_has(&run("--save-baseline", 0), &["twice/plain", "time:"]);
    assert_has(&run("--baseline", 0), &["change:"]);
    Ok(())
}

fn a_sweep_names_the_cheapest() -> Result<(), Failed> {
    let case = Folder::new().case("--ladder rows.toml --sweep", 0);
    let steps = case["steps"].as_array().unwrap();
    assert_eq!(
        (&steps[0]["observed"], &steps[1]["reference"]),
        (&json!("CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES"), &json!(true))
    );
    assert!(steps[1..].iter().all(|step| step["correct"] == true), "{case}");
    let cheapest = steps.iter().find(|step| step["name"] == case["cheapest"]).unwrap();
    assert!(steps[2..].iter().all(|step| step["time_ms"].as_f64() >= cheapest["time_ms"].as_f64()));
    Ok(())
}

fn rust_agrees_with_cpp() -> Result<(), Failed> {
    let folder = Folder::new();
    folder.add_rust_step();
    assert_eq!(column(&folder.case("--ladder rows.toml", 0), "correct"), json!([null, true, true]));
    Ok(())
}
