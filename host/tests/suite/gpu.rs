//! Every step on the GPU in hand.

use std::fs;
use std::path::PathBuf;
use std::sync::OnceLock;

use launchfit::ladder::measure;
use launchfit::ladder::protocol::{Card, Input, Job, Pattern};
use launchfit::ladder::report::{SUCCESS, StepReport};
use launchfit::ladder::runner::{Runner, Worker};
use launchfit::ladder::{Ladder, Step};
use libtest_mimic::{Failed, Trial};

use crate::needs::{self, Missing};

/// Below, at and off the sizes of a vector, a warp, a block and a tile.
const LENS: [u64; 10] = [0, 1, 2, 3, 31, 33, 1023, 1024, 16_385, 70_001];
const BLOCKS: [u32; 13] = [1, 2, 7, 31, 32, 33, 100, 127, 128, 129, 640, 1000, 1024];
const PATTERNS: [Pattern; 6] =
    [Pattern::Special, Pattern::Skewed, Pattern::Overfull, Pattern::Kept(0), Pattern::Kept(1), Pattern::Kept(100)];

/// A case, the code in its naive kernel that panics on 5,003 invalid items, and how the report ends.
const PANICS: [(&str, &str, &str); 2] = [
    ("reciprocal", "values[i].get", "block 4, thread 907:\nindex out of bounds: the len is 5003 but the index is 5003"),
    ("work-queue", "assert!", ":\ncannot compare with NaN"),
];

pub fn card() -> Result<Card, Missing> {
    static CARD: OnceLock<Result<Card, Missing>> = OnceLock::new();
    let find = || {
        let card = launchfit_suite::runner()
            .and_then(|runner| runner.card())
            .map_err(|why| Missing::Gpu(format!("{why:#}")))?;
        measure::prepare(&launchfit_suite::cases().iter().collect::<Vec<_>>(), &card).unwrap();
        Ok(card)
    };
    CARD.get_or_init(find).clone()
}

/// Those of `steps` that the card can load, if there are any.
fn loadable<'a>(steps: impl IntoIterator<Item = &'a Step>) -> Result<Vec<&'a Step>, Missing> {
    let card = card()?;
    let (loaded, others): (Vec<_>, Vec<_>) = steps.into_iter().partition(|step| step.needs(card.arch).is_none());
    match others.first().and_then(|step| step.needs(card.arch)).filter(|_| loaded.is_empty()) {
        Some(arch) => Err(Missing::Optional(format!("it needs {arch}, and {} is {}", card.name, card.arch))),
        None => Ok(loaded),
    }
}

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![needs::test("gpu::the_stack_reservation_is_as_predicted", card, |_| reservation())];
    for (case, code, message) in PANICS {
        let test = move |_| reports_its_panic(launchfit_suite::case(case)?, code, message);
        trials.push(needs::test(format!("gpu::panic::{case}/report"), card, test));
    }
    for case in launchfit_suite::cases() {
        for step in &case.steps {
            let probe = move || loadable([step]);
            trials.push(needs::test(format!("gpu::{}", step.path()), probe, move |_| does_as_predicted(case, step)));
        }
        for tool in ["memcheck", "racecheck"] {
            let probe = || Ok((loadable(case.steps.iter().filter(|step| step.fixed))?, sanitizer()?));
            trials.push(needs::test(format!("gpu::{tool}::{}", case.name), probe, move |(steps, path)| {
                is_clean(path, tool, case, &steps)
            }));
        }
    }
    trials
}

fn sanitizer() -> Result<PathBuf, Missing> {
    needs::program("compute-sanitizer").map_err(|_| Missing::Optional("compute-sanitizer is not on PATH".into()))
}

fn job(case: &Ladder, step: &Step, len: u64, pattern: Pattern) -> Job {
    // A record or a pixel is thousands of values, and its case's own length is the smaller for it.
    let len = len.min(case.len / 16 + 3);
    Job { input: Input { len, seed: len + 7, pattern, misaligned: false }, ..Job::new(step, len) }
}

/// Runs a job, which must do as predicted and, if it launches, be right.
fn run(worker: &mut Worker, job: &Job) -> Result<StepReport, Failed> {
    let report = worker.run(job).map_err(|error| format!("{error:#} in {job:?}"))?;
    assert_eq!(report.problem(), None, "{job:?}");
    assert_eq!(report.observed.as_ref(), Some(&report.predicted), "{job:?}");
    assert_eq!(report.correct, (report.predicted == SUCCESS).then_some(true), "{job:?}");
    assert!(report.registers.is_some() && report.spill_store_bytes.is_some(), "{report:?}");
    Ok(report)
}

fn does_as_predicted(case: &Ladder, step: &Step) -> Result<(), Failed> {
    let mut worker = launchfit_suite::runner()?.start()?;
    let first = run(&mut worker, &job(case, step, 5003, Pattern::Random))?;
    if first.predicted != SUCCESS {
        return Ok(());
    }
    for len in LENS {
        run(&mut worker, &job(case, step, len, Pattern::Random))?;
    }
    for pattern in PATTERNS {
        for misaligned in [false, true] {
            let mut job = job(case, step, 250_007, pattern);
            job.input.misaligned = misaligned;
            run(&mut worker, &job)?;
        }
    }
    if case.name == "printf" {
        // The watched element is the middle one: these make it each kind of special value.
        for len in (1..=6).map(|edge| 6 * edge) {
            run(&mut worker, &job(case, step, len, Pattern::Special))?;
        }
    }
    if step.variant.as_deref() == Some("narrow") {
        // On 132 SMs, each block then has two tiles with this many columns, and the last of a row hangs over.
        for columns in (144..=256).step_by(16) {
            run(&mut worker, &job(case, step, 28 * (66 * columns - 5), Pattern::Skewed))?;
        }
    }
    for block in
        BLOCKS.into_iter().filter(|&block| step.fixed && step.launch.block.is_none() && Some(block) <= first.max_block)
    {
        for (len, pattern) in [(1, Pattern::Random), (40_009, Pattern::Special), (40_009, Pattern::Overfull)] {
            run(&mut worker, &Job { block: Some(block), ..job(case, step, len, pattern) })?;
        }
    }
    Ok(())
}

fn reports_its_panic(case: &Ladder, code: &str, ending: &str) -> Result<(), Failed> {
    let report = launchfit_suite::runner()?.start()?.run(&job(case, case.step("report")?, 5003, Pattern::Invalid))?;
    let panic = report.problem().ok_or("it did not panic")?;
    let mut lines = (1..).zip(case.sources["naive.rs"].lines());
    let place = lines.find_map(|(line, text)| Some(format!("/naive.rs:{line}:{}, in ", text.find(code)? + 1)));
    assert!(panic.contains(&place.ok_or(code)?) && panic.ends_with(ending), "{panic}");
    assert_eq!(report.result(), "CUDA_ERROR_LAUNCH_FAILED");
    Ok(())
}

fn reservation() -> Result<(), Failed> {
    let step = launchfit_suite::case("stack-table")?.step("more-memory")?;
    let report = run(&mut launchfit_suite::runner()?.start()?, &Job::new(step, 100))?;
    let (predicted, measured) =
        (report.predicted_reservation_bytes.unwrap(), report.measured_reservation_bytes.unwrap());
    assert!(predicted > 10 * 80 * 32 * 7440 / 4, "{predicted}");
    // The driver allocates in pages of 2 MiB.
    assert!(measured.abs_diff(predicted) <= predicted / 100 + (4 << 20), "{measured} is not {predicted}");
    Ok(())
}

fn is_clean(sanitizer: PathBuf, tool: &str, case: &Ladder, steps: &[&Step]) -> Result<(), Failed> {
    let log = tempfile::NamedTempFile::new()?;
    // Finding a kernel's parameters means asking for one too many, which is an API error.
    let flags = ["--tool", tool, "--error-exitcode=1", "--report-api-errors=no", "--log-file"].map(Into::into);
    let arguments = [&flags[..], &[log.path().into(), launchfit_suite::runner()?.program]].concat();
    let mut worker = Runner { program: sanitizer.into(), arguments }.start()?;
    for step in steps {
        for (block, pattern) in [(None, Pattern::Special), (Some(33), Pattern::Overfull), (Some(200), Pattern::Random)]
        {
            let len =
                if ["work-queue", "matrix-product", "tensor-cores"].contains(&&*case.name) { 70_001 } else { 301 };
            let block = block.filter(|_| step.launch.block.is_none());
            run(&mut worker, &Job { block, ..job(case, step, len, pattern) })?;
        }
    }
    let ended_well = worker.finish()?;
    let log = fs::read_to_string(log.path())?;
    assert!(ended_well && log.contains("SUMMARY: 0 "), "{log}");
    Ok(())
}
