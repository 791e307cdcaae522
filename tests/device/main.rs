//! Every part of `launchfit-device` and of the compiler, on a GPU in both profiles.

mod arithmetic;
mod basics;
mod builder;
mod features;
#[path = "../support/needs.rs"]
mod needs;
mod panics;
mod prints;
mod rust_cuda;
mod tiles;

use std::env;
use std::io::Write;
use std::process::{Command, ExitCode};

use cust::context::{CurrentContext, ResourceLimit};
use cust::memory::DeviceCopy;
use cust::prelude::*;
use libtest_mimic::{Arguments, Failed, Trial};

use crate::needs::Missing;

const PROFILES: [&str; 2] = ["release", "debug"];

/// A module's PTX in each profile.
macro_rules! module {
    ($name:literal) => {
        [
            include_str!(concat!(env!("OUT_DIR"), "/", $name, ".release.ptx")),
            include_str!(concat!(env!("OUT_DIR"), "/", $name, ".debug.ptx")),
        ]
    };
}

static ARITHMETIC: [&str; 2] = module!("arithmetic");
static BASICS: [&str; 2] = module!("basics");
static FEATURES: [&str; 2] = module!("features");
static PANICS: [&str; 2] = module!("panics");
static PRINTS: [&str; 2] = module!("prints");
static TILES: [&str; 2] = module!("tiles");
static RUST_CUDA: &str = include_str!(concat!(env!("OUT_DIR"), "/rust_cuda.ptx"));

type Outcome = Result<(), Failed>;
type Test = (&'static str, fn(&Gpu) -> Outcome);

struct Gpu {
    module: Module,
    stream: Stream,
    _context: Context,
}

fn gpu(ptx: &str) -> Result<Gpu, Missing> {
    let context = cust::quick_init().map_err(|error| Missing::Gpu(format!("CUDA cannot start: {error:?}")))?;
    // A debug build has indirect calls, so the driver is not told of all the stack that it needs.
    CurrentContext::set_resource_limit(ResourceLimit::StackSize, 16384).unwrap();
    let module = Module::from_ptx(ptx, &[]).unwrap();
    Ok(Gpu { module, stream: Stream::new(StreamFlags::DEFAULT, None).unwrap(), _context: context })
}

fn main() -> ExitCode {
    if let Ok(expected) = env::var(rust_cuda::SPEAK) {
        rust_cuda::speak(&gpu(RUST_CUDA).unwrap(), expected.parse().unwrap());
    }
    if let Ok(job) = env::var(prints::PRINT) {
        prints::print(&job).unwrap();
        return ExitCode::SUCCESS;
    }
    if let Ok(launch) = env::var(panics::LAUNCH) {
        panics::launch(&launch);
        return ExitCode::SUCCESS;
    }
    // One at a time, all but the first find the debug module in the JIT's cache.
    libtest_mimic::run(&Arguments { test_threads: Some(1), ..Arguments::from_args() }, trials()).exit_code()
}

fn trials() -> Vec<Trial> {
    let mut trials = vec![
        needs::test("ptxas_takes_every_module", || needs::program("ptxas"), |_| assemble()),
        Trial::test("cuda_builder::has_rust_cudas_defaults", builder::has_rust_cudas_defaults),
        Trial::test("cuda_builder::passes_each_setting_on", builder::passes_each_setting_on),
        Trial::test("cuda_builder::says_what_it_cannot_do", builder::says_what_it_cannot_do),
        Trial::test("cuda_builder::names_architectures", builder::names_architectures),
    ];
    trials.extend(prints::trials());
    trials.extend(tiles::trials());
    for (name, test) in rust_cuda::TESTS {
        trials.push(needs::test(format!("gpu::cuda_std::{name}"), || gpu(RUST_CUDA), |gpu| test(&gpu)));
    }
    for (index, profile) in PROFILES.into_iter().enumerate() {
        for (ptx, tests) in [(&BASICS, basics::TESTS), (&FEATURES, features::TESTS), (&ARITHMETIC, arithmetic::TESTS)] {
            for (name, test) in tests {
                trials.push(needs::test(format!("gpu::{profile}::{name}"), move || gpu(ptx[index]), |gpu| test(&gpu)));
            }
        }
        for (name, test) in panics::TESTS {
            trials.push(needs::test(format!("gpu::{profile}::panics::{name}"), panics::gpu, move |_| test(profile)));
        }
    }
    trials.push(needs::test("gpu::panics::a_message_prints_its_place_first", panics::gpu, |_| {
        panics::prints_its_place_first()
    }));
    trials
}

fn assemble() -> Outcome {
    for ptx in [ARITHMETIC[0], BASICS[0], BASICS[1], FEATURES[0], PANICS[0], RUST_CUDA] {
        let mut file = tempfile::NamedTempFile::new()?;
        file.write_all(ptx.as_bytes())?;
        let output = Command::new("ptxas").args(["-arch=sm_75", "-O0", "-o", "/dev/null"]).arg(file.path()).output()?;
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    Ok(())
}

fn read<T: DeviceCopy + Default>(buffer: &DeviceBuffer<T>) -> Vec<T> {
    buffer.as_host_vec().unwrap()
}
