//! Code whose figures only a linker or the driver settles.

use std::fs;
use std::process::Command;

use launchfit::read;
use libtest_mimic::Failed;

use crate::{Folder, find};

fn add_sources(folder: &Folder) -> Result<(), Failed> {
    let kernels = r#"extern __device__ float other(float*);
        extern "C" __global__ void calls(float* x) { x[0] = other(x); }
        extern "C" __global__ void leaf(float* x) { x[0] = 1; }
        extern "C" __global__ void divides(double* x) { x[0] = x[1] / x[2]; }"#;
    fs::write(folder.0.path().join("a.cu"), kernels)?;
    Ok(fs::write(folder.0.path().join("b.cu"), "__device__ float other(float* x) { return x[1] * x[2]; }")?)
}

#[track_caller]
fn says(folder: &Folder, line: &str, status: i32, words: &str) {
    let output =
        Command::new(env!("CARGO_BIN_EXE_launchfit")).args(line.split(' ')).current_dir(&folder.0).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.code() == Some(status) && text.contains(words), "{line}: {text}");
}

pub fn ptx_of_a_linked_library(folder: &Folder) -> Result<(), Failed> {
    add_sources(folder)?;
    folder.run("nvcc -dc -arch=sm_80 -Xcompiler -fPIC a.cu b.cu")?;
    folder.run("nvcc -dc -gencode arch=compute_80,code=sm_80 -Xcompiler -fPIC b.cu -o bare.o")?;
    folder.run("nvcc -shared -arch=sm_80 a.o b.o -o whole.so")?;
    folder.run("nvcc -shared -arch=sm_80 a.o bare.o -o half.so")?;
    assert_eq!(folder.read("whole.so", None)?.kernels.len(), 3);
    // nvlink does with the same PTX what the driver would.
    folder.run("nvcc -rdc=true -shared -Xcompiler -fPIC -gencode arch=compute_80,code=sm_90 a.cu b.cu -o hopper.so")?;
    let (linked, predicted) = (folder.read("hopper.so", None)?, folder.read("whole.so", Some("sm_90".parse()?))?);
    let divides = predicted.kernels.iter().rfind(|kernel| kernel.symbol == "divides").ok_or("it was not assembled")?;
    let expected = find(&linked, "divides");
    assert_eq!(
        (divides.arch, divides.registers, divides.registers_are_lower_bound),
        (expected.arch, expected.registers, false)
    );
    fs::remove_file(folder.0.path().join("hopper.so"))?;
    says(folder, "fit whole.so --gpu h100 --block 32", 2, "the driver links its PTX");
    says(folder, "audit whole.so --gpus h100 --block 256 --block leaf=1024", 0, "PTX, through the JIT");
    says(folder, "audit whole.so --gpus h100 --block calls=1024", 2, "calls is yet to be device-linked");
    says(folder, "audit half.so --gpus h100 --block calls=32", 1, "no code for this GPU");
    folder.run("nvcc -c -gencode arch=compute_90,code=sm_90 kernels.cu")?;
    folder.run("ar rcs both.a a.o kernels.o")?;
    says(folder, "audit both.a --gpus a100", 1, "kernels.o has no code for A100");
    says(folder, "fit both.a --gpu a100 --block 32", 1, "no code for this GPU");
    let library = fs::read(folder.0.path().join("both.a"))?;
    let last = library.windows(10).position(|name| name == b"kernels.o/").ok_or("it has no such member")?;
    fs::write(folder.0.path().join("both.a"), &library[..last])?;
    ["audit both.a --gpus a100", "list both.a"].into_iter().for_each(|line| says(folder, line, 2, "not whole"));
    // The objects in the folder are what the library was linked from.
    says(folder, "audit . --gpus a100 --block 1024 --exclude both.a --exclude kernels.o", 0, "ok: ");
    Ok(())
}

pub fn logs(folder: &Folder) -> Result<(), Failed> {
    add_sources(folder)?;
    let separate = read::log(&folder.run("nvcc -dc -cubin -arch=sm_90 -Xptxas -v a.cu b.cu")?)?;
    assert_eq!(["calls", "leaf"].map(|name| find(&separate, name).registers_are_lower_bound), [true, false]);
    for (flag, is_debug) in [("-lineinfo", false), ("-G", true)] {
        let whole = read::log(&folder.run(&format!("nvcc -cubin -arch=sm_90 -Xptxas -v {flag} kernels.cu"))?)?;
        assert!(whole.kernels.iter().all(|kernel| !kernel.registers_are_lower_bound), "{flag}");
        assert_eq!(folder.read("kernels.cubin", None)?.kernels[0].is_debug, is_debug);
    }
    Ok(())
}

pub fn large_arrays(folder: &Folder) -> Result<(), Failed> {
    let deep = "__global__ void deep(float* x, int n) { float t[150000]; for (int i = 0; i < n; i++) t[i] = x[i]; x[0] = t[n / 2]; }";
    fs::write(folder.0.path().join("deep.cu"), deep)?;
    folder.run(
        "nvcc -fatbin -gencode arch=compute_75,code=compute_75 -gencode arch=compute_80,code=compute_80 deep.cu",
    )?;
    for line in [
        "explain deep.fatbin --gpu h100",
        "audit deep.fatbin --gpus h100",
        "check deep.fatbin --gpu h100 --limit regs=255",
    ] {
        says(folder, line, 1, "its stack is too large");
    }
    Ok(())
}
