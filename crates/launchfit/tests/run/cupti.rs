//! Finding CUPTI, and doing without it.

use std::fs;
use std::os::unix::fs::symlink;

use crate::rig::{Ran, Rig};

const FAILING: &str = "./driver_api load=r96 block=672 plain";
const WARNING: &str = "warning: launchfit cannot watch the program, which runs anyway: ";

pub fn runs_on_without_it(rig: &Rig) {
    let mut command = rig.run("--report none.json -- sh -c");
    let ran = Ran::of(command.arg(format!("{FAILING}; {FAILING}")).env("LAUNCHFIT_CUPTI", rig.path("driver")));
    ran.prints("701\n701\n").says(&[
        WARNING,
        "CUPTI was not found",
        "nvidia-cuda-cupti==13.*",
        "none.json was not written",
    ]);
    assert_eq!(ran.stderr.matches(WARNING).count(), 1);
    assert!(ran.status.code() == Some(2) && !rig.path("none.json").exists());

    let ran = Ran::of(&mut rig.run("--report none.json -- true"));
    ran.says(&["saw no process initialise CUDA", "none.json was not written"]);
    assert!(ran.status.code() == Some(2) && !rig.path("none.json").exists());
}

pub fn runs_on_when_it_is_taken_or_broken(rig: &Rig) {
    for (setting, value, reason) in [
        ("MOCK_CUPTI_RESULT", "39", "a profiler or debugger already holds CUPTI"),
        ("MOCK_CUPTI_RESULT", "15", "libcupti.so.13 failed with CUPTI_ERROR_NOT_INITIALIZED"),
        ("LAUNCHFIT_CUPTI", "r96", "CUPTI did not load"),
        ("LAUNCHFIT_CUPTI", "driver/libcuda.so.1", "libcuda.so.1 is not CUPTI"),
    ] {
        let ran = Ran::of(rig.run(FAILING).env(setting, value));
        assert!(ran.prints("701\n").says(&[WARNING, reason]).status.success());
    }
}

pub fn finds_it_wherever_it_is_installed(rig: &Rig) {
    for (setting, folder) in [
        ("CUDA_HOME", "extras/CUPTI/lib64"),
        ("CUDA_PATH", "targets/x86_64-linux/lib"),
        ("CONDA_PREFIX", "lib"),
        ("CONDA_PREFIX", "lib/python3.11/site-packages/nvidia/cuda_cupti/lib"),
        ("VIRTUAL_ENV", "lib/python3.12/site-packages/nvidia/cu13/lib"),
        ("PYTHONPATH", "nvidia/cu13/lib"),
        ("PYTHONPATH", "triton/backends/nvidia/lib/cupti-blackwell"),
        // A virtual environment that has not been activated.
        ("UNRELATED", "lib/python3.12/site-packages/nvidia/cu13/lib"),
    ] {
        let prefix = tempfile::Builder::new().prefix("with space").tempdir().unwrap();
        let (folder, bin) = (prefix.path().join(folder), prefix.path().join("bin"));
        fs::create_dir_all(&folder).unwrap();
        fs::copy(rig.path("cupti/libcupti.so.13"), folder.join("libcupti.so.13")).unwrap();
        // One that needs a newer driver, and would fail if it were tried.
        fs::write(folder.join("libcupti.so.14"), "").unwrap();
        let mut program = rig.path("driver_api");
        if setting == "UNRELATED" {
            fs::create_dir(&bin).unwrap();
            symlink(&program, bin.join("python")).unwrap();
            program = bin.join("python");
        }
        let mut command = rig.run("--");
        command.arg(program).args(FAILING.split(' ').skip(1));
        command.env_clear().env("LD_LIBRARY_PATH", rig.path("driver")).env(setting, prefix.path());
        Ran::of(&mut command).says(&["out of registers"]);
    }
}

pub fn finds_it_beside_the_command(rig: &Rig) {
    let prefix = tempfile::tempdir().unwrap();
    let folder = prefix.path().join("lib/python3.12/site-packages/nvidia/cu13/lib");
    fs::create_dir_all(&folder).unwrap();
    fs::copy(rig.path("cupti/libcupti.so.13"), folder.join("libcupti.so.13")).unwrap();
    let mut command = rig.command("sh");
    command
        .args(["-c", &format!(r#"mkdir "$1/bin" && cp "$0" "$1/bin/launchfit" && "$1/bin/launchfit" run {FAILING}"#)]);
    command.arg(crate::rig::launchfit()).arg(prefix.path()).env_remove("LAUNCHFIT_CUPTI");
    Ran::of(&mut command).says(&["out of registers"]);
}

pub fn shares_it_or_names_who_holds_it(rig: &Rig) {
    let held = [("MOCK_CUPTI_RESULT", "39"), ("MOCK_CUPTI_HOLDER", "Nsight Systems")];
    Ran::of(rig.run(FAILING).envs(held)).says(&["already holds CUPTI: Nsight Systems"]);
    Ran::of(rig.run(FAILING).envs(held).env("MOCK_CUPTI_SHARES", "1")).says(&["out of registers"]);
}
