//! Real programs on a real GPU, each with a launch that succeeds and one that fails.
//!
//! The program in Rust is with the tests of `launchfit-launch`, as this crate never links CUDA.

use std::fs;
use std::process::Command;
use std::sync::Arc;

use libtest_mimic::Trial;

use crate::needs::{self, Missing};
use crate::rig::{Ran, Rig};

const OUT_OF_REGISTERS: [&str; 3] = ["heavy", " cannot launch 1,024 threads per block on ", "out of registers"];

/// A Python program: the modules that it needs, its source, and what to expect of it.
type Script = (&'static str, &'static [&'static str], &'static str, fn(&Ran));

const SCRIPTS: [Script; 4] = [
    ("pytorch", &["torch"], include_str!("programs/with_pytorch.py"), |ran| {
        fails_at_1024_threads(ran);
        ran.says(&["launches seen by launchfit", "at::native::"]);
    }),
    ("cupy", &["cupy"], include_str!("programs/with_cupy.py"), fails_at_1024_threads),
    ("numba", &["numba"], include_str!("programs/with_numba.py"), fails_at_1024_threads),
    ("triton", &["torch", "triton"], include_str!("programs/with_triton.py"), |ran| {
        assert!(ran.stdout.starts_with("fits launched\ngrid refused:"), "{ran:?}");
        // Triton compares threads and shared memory with the kernel's limits itself, so the driver sees no launch.
        assert!(ran.stdout.contains("warps refused: out of resource: threads"), "{ran:?}");
        assert_eq!(ran.says(&["error: square cannot launch", "70,000", "\nsquare "]).errors(), 1);
    }),
];

pub fn trials(mock: &Arc<Rig>) -> Vec<Trial> {
    let rig = Arc::clone(mock);
    let probe = move || Ok((rig.on_gpu()?, needs::program("nvcc")?));
    let mut trials = vec![needs::test("gpu::frameworks::nvcc", probe, |(rig, nvcc)| {
        fs::write(rig.path("runtime_api.cu"), include_str!("programs/runtime_api.cu"))?;
        for stream in ["legacy", "per-thread"] {
            let compiled = Ran::of(rig.command(&nvcc).args(["runtime_api.cu", "--default-stream", stream]));
            assert!(compiled.status.success(), "{compiled:?}");
            runtime_api(&rig);
        }
        Ok(())
    })];
    for (name, modules, source, expect) in SCRIPTS {
        let rig = Arc::clone(mock);
        let probe = move || Ok((rig.on_gpu()?, python_has(modules)?));
        trials.push(needs::test(format!("gpu::frameworks::{name}"), probe, move |(rig, ())| {
            let file = format!("with_{name}.py");
            fs::write(rig.path("heavy.py"), include_str!("programs/heavy.py"))?;
            fs::write(rig.path(&file), source)?;
            let ran = Ran::of(rig.run("--summary -- python3").arg(file));
            assert!(ran.status.success(), "{ran:?}");
            expect(&ran);
            Ok(())
        }));
    }
    trials
}

fn runtime_api(rig: &Rig) {
    let alone = Ran::of(&mut rig.command("./a.out"));
    assert!(alone.stdout.starts_with("fits: 0 0 0\nregisters: 701 701 0\n"), "{alone:?}");
    assert!(alone.stdout.contains("opted in: 0 0 0"), "{alone:?}");
    let ran = Ran::of(&mut rig.run("--summary -- ./a.out"));
    ran.prints(&alone.stdout).says(&OUT_OF_REGISTERS);
    ran.says(&["light(float*) cannot launch 2,048", "70,000", "50,000", "(720)", "launches seen by launchfit: 7"]);
    assert_eq!(ran.errors(), 5, "{}", ran.stderr);
}

fn fails_at_1024_threads(ran: &Ran) {
    assert!(ran.stdout.contains("128 launched\n1024 refused:"), "{ran:?}");
    assert_eq!(ran.says(&OUT_OF_REGISTERS).errors(), 1);
    let succeeded = |row: &str| row.contains(" 128 ") && row.ends_with("registers");
    assert!(ran.stderr.lines().any(succeeded), "{}", ran.stderr);
}

pub fn python_has(modules: &[&str]) -> Result<(), Missing> {
    let script = "import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))";
    match Command::new("python3").args(["-c", script]).args(modules).status() {
        Ok(status) if status.success() => Ok(()),
        _ => Err(Missing::Optional(format!("python3 lacks {}", modules.join(" or ")))),
    }
}
