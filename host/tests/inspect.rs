//! The ladders as a test of `launchfit inspect`: what it says that a step would save is what a later step gains.

#[path = "../../tests/support/needs.rs"]
mod needs;
#[path = "support/rebuild.rs"]
mod rebuild;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use launchfit::inspect::{Cause, Footprint, Inspection, Note, Options, Sources, inspect};
use launchfit::ladder::Step;
use launchfit::render::inspect::Report;
use launchfit::tools::Toolkit;
use libtest_mimic::{Arguments, Failed, Trial};

/// A case, a step, its cause, the step that removes the cause, and how many more registers that step may gain.
///
/// It gains more where it removes more, such as what `core::fmt` left inline. The queue's step may also gain less: it
/// drops the checks that `inspect` keeps as traps, and ptxas arranges the loop in another way without them.
const SAVINGS: [(&str, &str, Cause, &str, RangeInclusive<i64>); 6] = [
    ("reciprocal", "naive", Cause::PanicPath, "trap", 0..=0),
    ("reciprocal", "no-floats", Cause::PanicPath, "trap", 0..=0),
    ("work-queue", "naive", Cause::PanicPath, "no-unwrap", -3..=3),
    ("work-queue", "no-assert", Cause::PanicPath, "no-unwrap", -3..=3),
    ("heap-table", "malloc", Cause::DeviceHeap, "pool", 0..=0),
    ("printf", "core-fmt", Cause::Formatting, "println", 0..=16),
];

/// A case, a step, and a step that differs from it only by a register cap.
const CAPS: [(&str, &str, &str); 2] = [("register-cap", "naive", "register-cap"), ("rounding", "naive", "lower-cap")];

fn main() {
    let mut trials = vec![
        with_tools("a_local_array_is_the_stack_that_goes".into(), local_array),
        with_tools("a_panic_that_only_traps_is_no_cause".into(), bare_trap),
        with_tools("a_panic_that_is_reported_is_no_cause".into(), reported_panic),
    ];
    for (case, from, cause, to, slack) in SAVINGS {
        let name = format!("saving/{case}/{from}");
        trials.push(with_tools(name, move || saving(step(case, from)?, cause, step(case, to)?, slack)));
    }
    for (case, from, to) in CAPS {
        trials.push(with_tools(format!("cap/{case}"), move || cap(step(case, from)?, step(case, to)?)));
    }
    for case in launchfit_suite::cases() {
        let check = move || case.steps.iter().try_for_each(lines_are_the_cases_own);
        trials.push(Trial::test(format!("lines/{}", case.name), check));
    }
    for (case, name) in [("reciprocal", "naive"), ("work-queue", "staged"), ("build-profile", "simple-debug")] {
        let check = move || line_information_changes_no_instruction(step(case, name)?);
        trials.push(Trial::test(format!("same_code/{case}/{name}"), check));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn with_tools(name: String, test: impl FnOnce() -> Result<(), Failed> + Send + 'static) -> Trial {
    let tools = || needs::program("ptxas").and(needs::program("nvdisasm"));
    needs::test(name, tools, |_| test())
}

fn step(case: &str, name: &str) -> Result<&'static Step, Failed> {
    Ok(launchfit_suite::case(case)?.step(name)?)
}

/// Several tests ask about one step, and one that formats a float takes the tools many seconds. So each is inspected once.
fn inspected(step: &Step, caps: bool) -> Result<(Inspection, Footprint), Failed> {
    type Answer = Arc<OnceLock<Result<Inspection, Failed>>>;
    static ANSWERS: Mutex<BTreeMap<(String, bool), Answer>> = Mutex::new(BTreeMap::new());
    let answer = ANSWERS.lock()?.entry((step.path(), caps)).or_default().clone();
    let run = || {
        let mut options = Options::default();
        (options.gpu, options.caps) = (Some("h100".parse()?), caps);
        Ok(inspect(step.ptx().as_bytes(), &options)?.remove(0))
    };
    let inspection = answer.get_or_init(run).clone()?;
    assert_eq!(inspection.notes, []);
    let footprint = inspection.footprint().ok_or("it was not assembled")?;
    Ok((inspection, footprint))
}

fn saving(from: &Step, cause: Cause, to: &Step, slack: RangeInclusive<i64>) -> Result<(), Failed> {
    let ((before, _), (_, after)) = (inspected(from, false)?, inspected(to, false)?);
    let without = before.finding(cause).and_then(|finding| finding.without).ok_or("no saving")?;
    let [reported, gained] = [without, after].map(|footprint| before.registers_saved(&footprint).unwrap_or(0));
    assert!(slack.contains(&(gained - reported)), "{reported} reported, {gained} gained");
    // The heap costs memory, and need not cost registers.
    assert!(gained > 0 || cause == Cause::DeviceHeap, "{gained} gained");
    assert_eq!(without.max_block, after.max_block);

    let peak = before.profile.ok_or("no peak")?.peak.site.location.ok_or("the peak has no line")?;
    assert!(is_in_case(&peak.file, from), "{peak:?}");
    Ok(())
}

fn cap(from: &Step, to: &Step) -> Result<(), Failed> {
    let ((before, _), (_, after)) = (inspected(from, true)?, inspected(to, false)?);
    let row = before.caps.iter().find(|cap| cap.max_registers == to.build.max_registers);
    assert_eq!(row.map(|cap| cap.footprint), Some(after));
    Ok(())
}

fn bare_trap() -> Result<(), Failed> {
    let trap = step("reciprocal", "trap")?;
    let ((before, _), (_, after)) = (inspected(trap, false)?, inspected(step("reciprocal", "no-panic")?, false)?);
    assert!(trap.ptx().contains("trap;") && before.finding(Cause::PanicPath).is_none());
    // The checks themselves may hold a register or two.
    assert!(matches!(before.registers_saved(&after), Some(0..=2)), "{after:?}");
    Ok(())
}

fn reported_panic() -> Result<(), Failed> {
    for case in ["reciprocal", "work-queue"] {
        let naive = [inspected(step(case, "naive")?, false)?.0];
        let advice = Report::new(&naive, &Sources::default()).to_string();
        assert!(advice.contains("`Panic::Report`"), "{advice}");

        let (report, footprint) = inspected(step(case, "report")?, false)?;
        assert!(report.findings.iter().all(|it| it.cause == Cause::DivisionF64), "{:?}", report.findings);
        assert!(footprint.registers <= 32 && footprint.stack_bytes == Some(0), "{footprint:?}");
    }
    Ok(())
}

fn local_array() -> Result<(), Failed> {
    let (naive, before) = inspected(step("stack-table", "naive")?, false)?;
    let (shared, after) = inspected(step("stack-table", "shared-table")?, false)?;
    let array = naive.finding(Cause::LocalArray).ok_or("no array")?;
    assert_eq!((array.bytes, after.stack_bytes), (before.stack_bytes, Some(0)));
    assert_eq!(shared.findings, []);
    Ok(())
}

fn is_in_case(file: &str, step: &Step) -> bool {
    Path::new(file).parent().is_some_and(|folder| folder.ends_with(step.case.replace('-', "_")))
}

fn lines_are_the_cases_own(step: &Step) -> Result<(), Failed> {
    let mut options = Options::default();
    options.toolkit = Some(Toolkit::in_folders([""]));
    for inspection in inspect(step.ptx().as_bytes(), &options)? {
        assert!(matches!(inspection.notes[..], [Note::NotAssembled(_)]), "{}", step.path());
        let is_debug = step.build.profile == launchfit_build::Profile::Debug;
        assert_eq!(inspection.finding(Cause::DebugBuild).is_some(), is_debug, "{}", step.path());
        for (cause, site) in inspection.findings.iter().flat_map(|it| it.sites.iter().map(|site| (it.cause, site))) {
            let is_own = site.location.as_ref().is_some_and(|at| is_in_case(&at.file, step));
            // LLVM drops the line of a conversion that it moves past a bounds check.
            let has_no_line = cause == Cause::Conversion && site.location.is_none() && site.inlined_from.is_none();
            assert!(is_own || has_no_line, "{}: {site:?}", step.path());
        }
    }
    Ok(())
}

fn line_information_changes_no_instruction(step: &Step) -> Result<(), Failed> {
    let plain = rebuild::with_panics(step, step.build.panic)?;
    assert!(step.ptx().contains("inlined_at") && !plain.contains("inlined_at"));
    // Symbols have hashes in them, and lines bring labels with them.
    let opcodes = |ptx: &str| -> Vec<String> {
        let words = ptx.lines().filter_map(|line| line.strip_prefix('\t')?.split_whitespace().next());
        words.filter(|word| word.starts_with(char::is_alphabetic)).map(str::to_owned).collect()
    };
    assert!(opcodes(&plain).len() > 100 && opcodes(&plain) == opcodes(step.ptx()));
    Ok(())
}
