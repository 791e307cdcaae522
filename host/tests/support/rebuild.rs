//! Builds a step again, in another way than the suite does.

use std::fs;
use std::path::Path;

use launchfit::ladder::Step;
use launchfit_build::{Panic, Profile, PtxBuilder};
use libtest_mimic::Failed;

/// Its PTX with these panics, and without line information.
pub fn with_panics(step: &Step, panic: Panic) -> Result<String, Failed> {
    let mut builder = PtxBuilder::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("../gpu"))
        .out_dir(env!("CARGO_TARGET_TMPDIR"))
        .name(format!("{}.{}.{panic:?}", step.case, step.name))
        .cfg("case", &step.case.replace('-', "_"))
        .cfg("step", &step.source)
        .panic(panic);
    if step.build.profile == launchfit_build::Profile::Debug {
        builder = builder.profile(Profile::Debug);
    }
    builder = step.build.arch.iter().fold(builder, |builder, arch| builder.arch(arch.to_string()));
    builder = step.build.max_registers.into_iter().fold(builder, PtxBuilder::max_registers);
    builder =
        step.build.launch_bound.into_iter().fold(builder, |builder, threads| builder.launch_bounds(threads, None));
    Ok(fs::read_to_string(builder.build()?)?)
}
