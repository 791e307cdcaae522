//! Compares the model with the toolkit's `cuda_occupancy.h`, compiled where it is installed.
//!
//! The header takes a device's sizes as input. It is an oracle for allocation units, for the most blocks and barriers
//! per SM, and for the arithmetic.

use std::fmt::Write;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use launchfit::{Gpu, Kernel, Launch, SharedOptIn, occupancy, suggested_block};
use libtest_mimic::Failed;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::needs::{self, Missing};

const RANDOM_CASES: usize = 2000;

pub fn header_folder() -> Result<PathBuf, Missing> {
    needs::program("c++")?;
    let ptxas = needs::program("ptxas")?;
    let real = ptxas.canonicalize().unwrap_or(ptxas.clone());
    let inside = ["include", "targets/x86_64-linux/include", "targets/sbsa-linux/include"];
    let roots = ptxas.ancestors().nth(2).into_iter().chain(real.ancestors().nth(2));
    roots
        .flat_map(|root| inside.map(|folder| root.join(folder)))
        .find(|folder| folder.join("cuda_occupancy.h").is_file())
        .ok_or(Missing::Tool("cuda_occupancy.h is not beside ptxas".to_owned()))
}

/// Every register count at every number of warps, then random mixtures of all the resources.
fn cases(gpu: &Gpu) -> Vec<(Kernel, Launch)> {
    let limits = gpu.limits();
    let kernel = |registers| {
        let mut kernel = Kernel::new("k");
        kernel.registers = Some(registers);
        kernel
    };
    let registers = 1..=limits.registers_per_thread;
    let sweep = registers.clone().flat_map(|count| (1..=32).map(move |warps| (kernel(count), Launch::new(warps * 32))));
    let dynamic = prop_oneof![0..6000u64, 0..u64::from(limits.shared_bytes_opt_in) + 2000];
    let fixed = prop_oneof![Just(0), 0..=49_152u64];
    let bound = proptest::option::of(1..=1024u32);
    let block = prop_oneof![1..200u32, 1..1100u32];
    let random = (
        prop_oneof![1..33u32, registers],
        fixed,
        0..=16u32,
        bound,
        block,
        dynamic,
        any::<bool>(),
        proptest::option::of(0..=100u32),
    );
    let mut runner = TestRunner::deterministic();
    let random = (0..RANDOM_CASES).map(|_| {
        let (registers, fixed, barriers, bound, block, dynamic, opt_in, carveout) =
            random.new_tree(&mut runner).unwrap().current();
        let mut kernel = kernel(registers);
        (kernel.static_shared_bytes, kernel.barriers, kernel.launch_bound) = (Some(fixed), Some(barriers), bound);
        let mut launch = Launch::new(block).with_dynamic_shared(dynamic);
        launch.shared_opt_in = if opt_in { SharedOptIn::AsNeeded } else { SharedOptIn::No };
        launch.carveout_percent = carveout.filter(|_| gpu.arch().major() >= 7);
        (kernel, launch)
    });
    sweep.chain(random).collect()
}

fn question(gpu: &Gpu, kernel: &Kernel, launch: &Launch) -> [u64; 18] {
    let limits = gpu.limits();
    [
        gpu.arch().major().into(),
        gpu.arch().minor().into(),
        limits.threads_per_block.into(),
        limits.threads_per_sm.into(),
        limits.registers_per_block.into(),
        limits.registers_per_sm.into(),
        limits.shared_bytes_per_block.into(),
        limits.shared_bytes_per_sm.into(),
        limits.shared_bytes_opt_in.into(),
        limits.shared_bytes_reserved.into(),
        kernel.launch_bound.unwrap_or(1024).into(),
        kernel.registers.unwrap_or(0).into(),
        kernel.static_shared_bytes.unwrap_or(0),
        kernel.barriers.unwrap_or(0).into(),
        (launch.shared_opt_in != SharedOptIn::No).into(),
        launch.dynamic_shared_bytes,
        launch.threads().unwrap_or(0),
        launch.carveout_percent.map_or(0, |percent| percent + 1).into(),
    ]
}

pub fn compare(headers: PathBuf) -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let (oracle, questions) = (folder.path().join("oracle"), folder.path().join("questions"));
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/oracles/occupancy.cpp");
    // Before it knew sm_107, the header gave every sm_10x the barriers and blocks of sm_100.
    let is_recent = fs::read_to_string(headers.join("cuda_occupancy.h"))?.contains("328 * 1024");
    let mut compile = Command::new("c++");
    compile.arg("-O1").arg("-I").arg(headers).arg(source).arg("-o").arg(&oracle);
    assert!(compile.status()?.success(), "the oracle does not compile");

    for gpu in Gpu::architectures().filter(|gpu| gpu.arch().major() >= 3) {
        let mut cases = cases(&gpu);
        match gpu.name() {
            "sm_103" if !is_recent => cases.iter_mut().for_each(|(kernel, _)| kernel.barriers = None),
            "sm_107" if !is_recent => continue,
            _ => {}
        }
        let mut text = String::new();
        for (kernel, launch) in &cases {
            question(&gpu, kernel, launch).iter().try_for_each(|number| write!(text, "{number} "))?;
        }
        fs::write(&questions, text)?;
        let answers = String::from_utf8(Command::new(&oracle).stdin(File::open(&questions)?).output()?.stdout)?;
        // The header of an older toolkit lacks the newest architectures.
        if answers.starts_with("unknown") && gpu.arch().major() > 9 {
            eprintln!("this cuda_occupancy.h does not know {gpu}");
            continue;
        }
        assert_eq!(answers.lines().count(), cases.len(), "{gpu}");
        for ((kernel, launch), answer) in cases.iter().zip(answers.lines()) {
            let blocks = occupancy(kernel, &gpu, launch).unwrap().blocks_per_sm;
            let suggested = suggested_block(kernel, &gpu, launch).unwrap();
            assert_eq!(format!("{blocks} {suggested}"), answer, "{gpu} {kernel:?} {launch:?}");
        }
    }
    Ok(())
}
