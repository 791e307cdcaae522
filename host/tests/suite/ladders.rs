//! ptxas checks what the ladders claim.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use launchfit::Gpu;
use launchfit::ladder::predict;
use launchfit::ladder::report::{CaseReport, Report, SUCCESS, StepReport};
use launchfit::ladder::{Ladder, Saving};
use launchfit::tools::{Tool, Toolkit};
use launchfit_build::Panic;
use libtest_mimic::{Failed, Trial};

use crate::needs::{self, Missing};
use crate::{rebuild, report_cost};

const OUT_OF_RESOURCES: &str = "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES";

/// The oldest generation, and a data-centre and a desktop card of newer ones.
const GPUS: [&str; 3] = ["t4", "h100", "rtx5090"];

pub fn toolkit() -> Result<Toolkit, Missing> {
    let toolkit = Toolkit::from_env();
    toolkit.path(Tool::Ptxas).map_err(|_| Missing::Tool("ptxas is not installed".into()))?;
    Ok(toolkit)
}

fn predicted(gpu: usize) -> &'static Report {
    static REPORTS: [OnceLock<Report>; GPUS.len()] = [const { OnceLock::new() }; GPUS.len()];
    let cases: Vec<&Ladder> = launchfit_suite::cases().iter().collect();
    REPORTS[gpu].get_or_init(|| predict::run(&cases, &GPUS[gpu].parse().unwrap()).unwrap())
}

fn step<'a>(report: &'a Report, path: &str) -> &'a StepReport {
    let (case, step) = path.split_once('/').unwrap();
    let case = report.cases.iter().find(|known| known.name == case).unwrap();
    case.steps.iter().find(|known| known.name == step).unwrap()
}

pub fn trials() -> Vec<Trial> {
    type Check = fn(&Report);
    let checks: [(&str, Check); 6] = [
        ("a_step_runs_or_says_what_it_needs", a_step_runs_or_says_what_it_needs),
        ("each_case_is_refused_and_then_fixed", each_case_is_refused_and_then_fixed),
        ("each_claimed_saving_is_real", each_claimed_saving_is_real),
        ("cases_that_shed_weight_end_light", cases_that_shed_weight_end_light),
        ("each_case_fails_for_its_own_reason", each_case_fails_for_its_own_reason),
        ("a_cap_spills_and_a_split_does_not", a_cap_spills_and_a_split_does_not),
    ];
    let mut trials = vec![Trial::test("ladders::every_kernel_file_is_a_step", || {
        every_kernel_file_is_a_step();
        Ok(())
    })];
    trials.push(needs::test("ladders::a_report_fits_wherever_a_trap_does", toolkit, |toolkit| report_fits(&toolkit)));
    for (gpu, gpu_name) in GPUS.iter().enumerate() {
        for (name, check) in checks {
            trials.push(needs::test(format!("ladders::{gpu_name}::{name}"), toolkit, move |_| {
                check(predicted(gpu));
                Ok(())
            }));
        }
    }
    trials
}

/// A step with no trap has nothing to report.
fn report_fits(toolkit: &Toolkit) -> Result<(), Failed> {
    let steps = launchfit_suite::cases().iter().flat_map(|case| &case.steps);
    let can_panic: Vec<_> = steps.filter(|step| step.fixed && step.ptx().contains("trap;")).collect();
    assert!(!can_panic.is_empty());
    for step in can_panic {
        let modules = [&rebuild::with_panics(step, Panic::Report)?, step.ptx()];
        for gpu in GPUS {
            let gpu: Gpu = gpu.parse()?;
            if step.needs(gpu.arch()).is_some() {
                continue;
            }
            let [report, trap] = modules.map(|ptx| toolkit.assemble(ptx, gpu.arch(), None));
            report_cost::assert_none(&report?.cubin, &trap?.cubin, &gpu)?;
        }
    }
    Ok(())
}

fn every_kernel_file_is_a_step() {
    assert!(!launchfit_suite::cases().is_empty());
    for case in launchfit_suite::cases() {
        let files = case.sources.iter().filter(|(_, text)| text.contains("#[kernel"));
        let files: BTreeSet<_> = files.map(|(name, _)| name).collect();
        assert_eq!(files, case.steps.iter().map(|step| &step.file).collect(), "{}", case.name);
        for file in files {
            let header = case.sources[file].lines().take_while(|line| line.starts_with("//!"));
            assert_eq!(header.count(), 2, "{}/{file} needs a two-line header", case.name);
        }
    }
}

fn each_case_is_refused_and_then_fixed(report: &Report) {
    assert_eq!(report.problems(), [""; 0]);
    for CaseReport { name, steps, .. } in &report.cases {
        assert_ne!(steps[0].predicted, SUCCESS, "{name}");
        assert!(steps.iter().any(|step| step.fixed), "{name}");
        assert!(steps.iter().all(|step| !step.fixed || !step.fails()), "{name}");
        // A GPU that loads the first step also loads one that works, and an H100 loads them all.
        assert!(steps[0].needs.is_some() || steps.iter().any(StepReport::works), "{name}");
        assert!(report.gpu != "H100" || steps.iter().all(|step| step.needs.is_none()), "{name}");
    }
}

fn each_claimed_saving_is_real(report: &Report) {
    for claim in launchfit_suite::cases().iter().flat_map(|case| &case.steps) {
        let Some(saving) = claim.saves else { continue };
        let amount = |step: &StepReport| match saving {
            Saving::Registers => u64::from(step.registers.unwrap()),
            Saving::Stack => step.stack_bytes.unwrap(),
        };
        let rows =
            [format!("{}/{}", claim.case, claim.from.as_ref().unwrap()), claim.path()].map(|it| step(report, &it));
        if rows.iter().any(|row| row.needs.is_some()) {
            continue;
        }
        let [before, after] = rows.map(amount);
        assert!(after < before, "{}: {saving:?} go from {before} to {after}", claim.path());
    }
}

fn cases_that_shed_weight_end_light(report: &Report) {
    for path in [
        "reciprocal/report",
        "work-queue/report",
        "reciprocal/wide",
        "reciprocal/f32-wide",
        "work-queue/staged",
        "printf/println",
        "stack-table/prefetch",
    ] {
        let step = step(report, path);
        let printed_values = if path == "printf/println" { 3 * 8 } else { 0 };
        // It also holds its part of the next record.
        let most_registers = if path == "stack-table/prefetch" { 48 } else { 40 };
        assert!(step.registers.unwrap() <= most_registers, "{step:?}");
        assert_eq!((step.spill_store_bytes, step.stack_bytes), (Some(0), Some(printed_values)), "{step:?}");
    }
}

fn each_case_fails_for_its_own_reason(report: &Report) {
    for (path, result, cause) in [
        ("reciprocal/naive", OUT_OF_RESOURCES, "out of registers"),
        ("work-queue/naive", OUT_OF_RESOURCES, "out of registers"),
        ("printf/core-fmt", OUT_OF_RESOURCES, "out of registers"),
        ("printf/smaller-block", "CUDA_ERROR_ILLEGAL_ADDRESS", "overflows its stack"),
        ("stack-table/naive", "CUDA_ERROR_OUT_OF_MEMORY", "7,440"),
        ("heap-table/malloc", OUT_OF_RESOURCES, "heap"),
        ("build-profile/simple-debug", OUT_OF_RESOURCES, "out of registers"),
        ("build-profile/batched-release", OUT_OF_RESOURCES, "out of registers"),
        ("rounding/naive", OUT_OF_RESOURCES, "looks as if it fits"),
        ("register-cap/naive", OUT_OF_RESOURCES, "out of registers"),
        ("matrix-product/naive", OUT_OF_RESOURCES, "out of registers"),
        ("matrix-product/shared-tile", "CUDA_ERROR_INVALID_VALUE", "shared memory"),
        ("conversions/naive", OUT_OF_RESOURCES, "out of registers"),
    ] {
        let step = step(report, path);
        assert_eq!(step.predicted, result, "{path}");
        assert!(step.explanation.as_ref().unwrap().contains(cause), "{step:?}");
    }
    for path in
        ["printf/larger-stack", "build-profile/simple-release", "build-profile/batched-debug", "rounding/whole-fours"]
    {
        assert_eq!(step(report, path).predicted, SUCCESS, "{path}");
    }
    assert_eq!(step(report, "matrix-product/opt-in").predicted, SUCCESS);
    assert_eq!(step(report, "matrix-product/deeper-tile").predicted == SUCCESS, report.gpu.contains("H100"));
}

fn a_step_runs_or_says_what_it_needs(report: &Report) {
    let rows = ["pipelined", "launch-bounds", "hand-over"].map(|name| step(report, &format!("tensor-cores/{name}")));
    let expected = match &*report.gpu {
        "T4" => ["sm_80", "sm_90a", "sm_90a"],
        "H100" => ["", "", ""],
        _ => ["", "sm_90a", "sm_90a"],
    };
    assert_eq!(rows.map(|row| row.needs.map(|arch| arch.to_string()).unwrap_or_default()), expected);
    assert!(rows.iter().all(|row| row.needs.is_some() != row.works()), "{rows:?}");
    let [_, bounded, moved] = rows;
    if moved.works() {
        assert!(bounded.spill_store_bytes > Some(0) && moved.spill_store_bytes == Some(0), "{rows:?}");
        assert!(moved.registers == bounded.registers && moved.register_moves.counts().max() > moved.registers);
    }
}

fn a_cap_spills_and_a_split_does_not(report: &Report) {
    for (name, spills, full_block) in [
        ("smaller-block", false, false),
        ("register-cap", true, true),
        ("launch-bounds", true, true),
        ("split", false, true),
    ] {
        let step = step(report, &format!("register-cap/{name}"));
        assert_eq!((step.spill_store_bytes > Some(0), step.max_block == Some(1024)), (spills, full_block), "{step:?}");
    }
}
