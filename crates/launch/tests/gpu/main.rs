//! The launcher against a driver: the real one where there is a GPU, and a mock everywhere.
//!
//! Each case runs in a process of its own, as limits and faults last as long as a context.

#[path = "../../../watch/tests/support/mock.rs"]
mod mock;
#[path = "../../../../tests/support/needs.rs"]
mod needs;
#[path = "../../../watch/tests/support/ptx.rs"]
mod ptx;

mod launcher;
mod sweep;
mod tuner;
mod watched;

use std::env;
use std::process::{Command, ExitCode};

use cust::prelude::*;
use launchfit_launch::{DriverResult, Error, Launch, Launcher};
use libtest_mimic::{Arguments, Failed, Trial};

use needs::Missing;
use ptx::Needs;

const CASE_VARIABLE: &str = "LAUNCHFIT_TEST_CASE";

type Case = (&'static str, fn(&Stream));

macro_rules! cases {
    ($($case:path),* $(,)?) => { &[$((stringify!($case), $case)),*] };
}

const ON_BOTH: &[Case] = cases![
    launcher::refuses_before_the_driver_does,
    launcher::one_success_does_not_let_a_bad_launch_through,
    launcher::explains_the_drivers_refusal,
    launcher::explains_a_launch_made_with_cust,
    launcher::checks_arguments,
    launcher::keeps_results_that_cust_loses,
    launcher::opts_in_only_when_asked,
    launcher::sees_an_opt_in_made_elsewhere,
    launcher::names_the_heap,
    launcher::names_the_stack_reservation,
    launcher::suggests_a_launch_that_runs,
    launcher::refuses_a_grid_that_leaves_elements_unwritten,
    launcher::refuses_nonsense_without_panicking,
    tuner::resets_before_each_run_and_skips_illegal_shapes,
];
const ON_GPU: &[Case] = cases![
    sweep::registers_and_shared_memory,
    sweep::dimensions_and_bounds,
    sweep::cooperative_grids,
    sweep::clusters,
    sweep::parameters,
    sweep::stacks,
    sweep::heaps,
    sweep::suggestions,
    sweep::a_block_of_one_is_the_required_block,
    sweep::carveouts,
    tuner::resets_only_when_no_launch_is_running,
];
/// These need sm_90 and a driver for CUDA 13.
const ON_RECENT_GPU: &[Case] =
    cases![sweep::cluster_directives, sweep::a_grid_of_clusters, sweep::large_static_arrays, sweep::green_contexts];
const WITH_TOOLKIT: &[Case] = cases![sweep::stored_caps];
const ON_MOCK: &[Case] = cases![
    tuner::finds_the_mocks_fastest_block,
    launcher::offers_no_block_that_leaves_a_warp_group_waiting,
    launcher::typed_launches_read_the_register_moves
];
const ON_OLD_MOCK: &[Case] = cases![launcher::works_with_an_old_driver];
const WATCHED: &[Case] = cases![watched::program];

fn main() -> ExitCode {
    if let Ok(name) = env::var(CASE_VARIABLE) {
        let cases = [ON_BOTH, ON_GPU, ON_RECENT_GPU, WITH_TOOLKIT, ON_MOCK, ON_OLD_MOCK, WATCHED].concat();
        let (_, case) = cases.iter().find(|case| case.0 == name).unwrap();
        let _context = cust::quick_init().unwrap();
        let stream = Stream::new(StreamFlags::DEFAULT, None).unwrap();
        case(&stream);
        stream.synchronize().unwrap();
        return ExitCode::SUCCESS;
    }

    let folder = tempfile::tempdir().unwrap();
    let (new, old) = (folder.path().join("new"), folder.path().join("old"));
    mock::build_driver(&new);
    mock::build_driver_without(&old, &["cuLaunchKernelEx", "cuFuncGetParamInfo"]);
    let mut trials = Vec::new();
    for (cases, driver) in [(ON_BOTH, &new), (ON_MOCK, &new), (ON_OLD_MOCK, &old)] {
        for &(name, _) in cases {
            let mut child = child(name);
            child.env("LD_LIBRARY_PATH", driver);
            trials.push(Trial::test(format!("mock::{name}"), || passes(child)));
        }
    }
    for &(name, _) in ON_BOTH.iter().chain(ON_GPU) {
        trials.push(needs::test(format!("gpu::{name}"), gpu, |()| passes(child(name))));
    }
    for &(name, _) in ON_RECENT_GPU {
        trials.push(needs::test(format!("gpu::{name}"), recent_gpu, |()| passes(child(name))));
    }
    for &(name, _) in WITH_TOOLKIT {
        let probe = || gpu().and_then(|()| needs::program("fatbinary")).and_then(|_| needs::program("ptxas"));
        trials.push(needs::test(format!("gpu::{name}"), probe, |_| passes(child(name))));
    }
    let probe = || gpu().and_then(|()| watched::launchfit());
    trials.push(needs::test("gpu::watched::cust", probe, |launchfit| {
        watched::is_explained(launchfit, &child(WATCHED[0].0));
        Ok(())
    }));
    let mut arguments = Arguments::from_args();
    // Some cases fill the device's memory, and some time it.
    arguments.test_threads = Some(1);
    libtest_mimic::run(&arguments, trials).exit_code()
}

fn child(case: &str) -> Command {
    let mut child = Command::new(env::current_exe().unwrap());
    child.env(CASE_VARIABLE, case);
    child
}

fn passes(mut child: Command) -> Result<(), Failed> {
    let status = child.status()?;
    status.success().then_some(()).ok_or_else(|| status.into())
}

fn gpu() -> Result<(), Missing> {
    let device = cust::init(CudaFlags::empty()).and_then(|()| Device::get_device(0));
    device.map(drop).map_err(|error| Missing::Gpu(format!("CUDA finds no device ({error:?})")))
}

fn recent_gpu() -> Result<(), Missing> {
    gpu()?;
    let has_clusters = launchfit::local_gpu().is_some_and(|gpu| gpu.limits().cluster_blocks > 0);
    let is_recent = has_clusters && cust::CudaApiVersion::get().is_ok_and(|version| version.major() >= 13);
    is_recent.then_some(()).ok_or(Missing::Optional("it needs sm_90 and a driver for CUDA 13".into()))
}

/// Compiles a kernel with these needs. Its module lasts as long as the process.
fn load(needs: &Needs) -> Launcher<'static> {
    let module = Box::leak(Box::new(Module::from_ptx(needs.ptx(), &[]).unwrap()));
    Launcher::new(module, ptx::SYMBOL).unwrap()
}

fn one_block(threads: u32) -> Launch {
    Launch::new(threads).with_grid(1)
}

fn checked(launcher: &Launcher, stream: &Stream, launch: Launch) -> Result<(), Error> {
    // SAFETY: these kernels return at once when given null.
    unsafe { launcher.launch(stream, &launch, &[&0u64]) }
}

fn unchecked(launcher: &Launcher, stream: &Stream, launch: Launch) -> Result<(), Error> {
    // SAFETY: these kernels return at once when given null.
    unsafe { launcher.launch_unchecked(stream, &launch, &[&0u64]) }
}

/// What the driver said to a launch that reached it.
fn result_of(outcome: &Result<(), Error>) -> DriverResult {
    match outcome {
        Ok(()) => DriverResult::SUCCESS,
        Err(Error::Failed { result, .. }) => *result,
        Err(error) => panic!("the driver was not asked: {error}"),
    }
}

/// Takes all of the device's memory but `bytes`, until the buffer is dropped.
fn leave_free(bytes: usize) -> DeviceBuffer<u8> {
    let (free_bytes, _) = cust::memory::mem_get_info().unwrap();
    // SAFETY: nothing reads it.
    unsafe { DeviceBuffer::uninitialized(free_bytes.saturating_sub(bytes)) }.unwrap()
}
