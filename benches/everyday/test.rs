//! The everyday kernels are right, need no more stack than nvcc's, launch wherever those do, and lose nothing by reporting their panics.

#[path = "../../tests/support/needs.rs"]
mod needs;
#[path = "../../tests/support/report_cost.rs"]
mod report_cost;

use std::process::ExitCode;

use everyday::{KERNELS, Rival, Track};
use launchfit::{Arch, Gpu, Launch};
use libtest_mimic::{Arguments, Failed};

use crate::needs::Missing;

fn main() -> ExitCode {
    let gpu = || match cust::quick_init() {
        Ok(_) => needs::program("nvcc"),
        Err(error) => Err(Missing::Gpu(format!("CUDA cannot start: {error:?}"))),
    };
    let trials = vec![
        needs::test("no_stack_where_nvcc_has_none", || needs::program("nvcc"), |_| no_stack()),
        needs::test("every_block_of_nvccs_launches", || needs::program("nvcc"), |_| same_blocks()),
        needs::test("a_report_fits_wherever_a_trap_does", || needs::program("nvcc"), |_| report_fits()),
        needs::test("gpu::both_languages_are_right", gpu, |_| {
            let track = Track::new(Rival::Cpp)?;
            KERNELS
                .iter()
                .try_for_each(|kernel| track.race(kernel, true, 0).map(drop).map_err(|why| format!("{why:#}").into()))
        }),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn no_stack() -> Result<(), Failed> {
    let [rust, cpp] = everyday::compile(Arch::new(9, 0), Rival::Cpp)?.map(|cubin| launchfit::load::bytes(&cubin, None));
    let (rust, cpp) = (rust?, cpp?);
    for name in KERNELS {
        let [rust, cpp] =
            [&rust, &cpp].map(|read| read.kernels.iter().find(|kernel| kernel.name == name).unwrap().stack_bytes);
        assert_eq!((name, rust), (name, cpp));
    }
    Ok(())
}

fn same_blocks() -> Result<(), Failed> {
    for gpu in ["t4", "h100", "rtx 5090"] {
        let gpu: Gpu = gpu.parse()?;
        let [rust, cpp] = everyday::compile(gpu.arch(), Rival::Cpp)?.map(|cubin| launchfit::load::bytes(&cubin, None));
        let (rust, cpp) = (rust?, cpp?);
        for name in KERNELS {
            let [rust, cpp] = [&rust, &cpp].map(|read| read.kernels.iter().find(|kernel| kernel.name == name).unwrap());
            // A kernel that is written for one block takes no other in either language.
            let blocks = rust.required_block.map_or_else(
                || Vec::from_iter((32..=1024).step_by(32).map(Launch::new)),
                |block| vec![Launch::new(block)],
            );
            for launch in blocks {
                let fits = |kernel| launchfit::occupancy(kernel, &gpu, &launch).is_some_and(|it| it.blocks_per_sm > 0);
                assert!(fits(rust) || !fits(cpp), "{launch:?} on {gpu}, {rust:?} against {cpp:?}");
            }
        }
    }
    Ok(())
}

fn report_fits() -> Result<(), Failed> {
    for gpu in ["t4", "h100"] {
        let gpu: Gpu = gpu.parse()?;
        let [report, trap] = everyday::compile(gpu.arch(), Rival::Trapping)?;
        report_cost::assert_none(&report, &trap, &gpu)?;
    }
    Ok(())
}
