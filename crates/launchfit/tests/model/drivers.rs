//! The oldest driver that loads a build.

use serde_json::{Value, json};

use crate::audit::FATBIN;
use crate::project::{Project, log};

fn project() -> Project {
    let project = Project::new(&log(&[("a", 8)]));
    project.write("11.8.cubin", include_bytes!("../read/data/11.8.cubin"));
    project.write("12.9.cubin", include_bytes!("../read/data/12.9.cubin")).write("13.0.fatbin", FATBIN);
    let list = |name: &str, arch: &str, more: Value| {
        let mut kernel = json!({ "name": "a", "symbol": "a", "arch": arch, "registers": 8, "code": "cubin" });
        kernel.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        project.write(name, json!({ "schema": 1, "kernels": [kernel] }).to_string());
    };
    list("zstd.json", "sm_90", json!({ "cuda_version": "12.8", "is_zstd_compressed": true }));
    list("jit.json", "sm_80", json!({ "cuda_version": "12.6", "ptx_arch": "sm_80", "ptx_version": "8.5" }));
    list("future.json", "sm_90", json!({ "code": "ptx", "ptx_version": "9.9" }));
    project
}

#[test]
fn the_oldest_driver_loads_the_build_and_the_one_before_does_not() {
    let project = project();
    for (file, gpu, driver, reason, error) in [
        ("12.9.cubin", "h100", 525, "CUDA 12.9", 35),
        ("13.0.fatbin", "h100", 580, "CUDA 13.0", 35),
        ("13.0.fatbin --kernel empty", "b200", 580, "PTX 9.0", 222),
        ("zstd.json", "h100", 550, "zstd compression", 200),
        ("jit.json", "a100", 525, "CUDA 12.6", 35),
        ("jit.json", "h100", 555, "PTX 8.5", 222),
    ] {
        let oldest = &project.json(&format!("audit {file} --gpus {gpu}"))["gpus"][0]["oldest_driver"];
        assert_eq!((&oldest["driver"], &oldest["reason"]), (&json!(driver), &json!(reason)), "{file}");
        let (enough, older) =
            (format!("{file} --gpu {gpu} --driver {driver}.1"), format!("{file} --gpu {gpu} --driver {}", driver - 1));
        project.says(&format!("audit {enough}"), 0, "");
        project.says(&format!("audit {older}"), 1, &format!("needs driver {driver} or newer, for its {reason}"));
        project.says(&format!("explain {older}"), 1, &format!("install driver {driver} or newer"));
        assert_eq!(project.json(&format!("explain {older}"))["kernels"][0]["error_code"], error);
        assert_eq!(project.json(&format!("explain {enough}"))["kernels"][0]["violations"], json!([]));
    }
}

#[test]
fn no_driver_is_older_than_its_gpu() {
    let project = project();
    project.says("audit 11.8.cubin --gpus h100", 0, "520 (the GPU)");
    project.says("audit jit.json --gpus a100,b200 --driver 535", 0, "driver 535 is older than B200");
}

#[test]
fn a_version_that_is_not_known_is_not_passed() {
    let project = project();
    for command in ["audit", "explain"] {
        project.says(&format!("{command} k.log --gpu h100 --driver 550"), 2, "give the binary");
        project.says(&format!("{command} future.json --gpu h100 --driver 580"), 1, "a driver for CUDA 13.9");
        project.says(&format!("{command} future.json --gpu h100 --driver 700"), 2, "does not know");
        project.says(&format!("{command} zstd.json --gpu h100 --driver 12.4"), 0, "ok: ");
        project.says(&format!("{command} zstd.json --gpu h100 --driver 55"), 2, "such as 550");
    }
}
