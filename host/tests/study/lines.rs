//! A picked line, and the code that opens below it.

use libtest_mimic::Failed;
use serde_json::json;

use crate::browser::Browser;
use crate::pages::Page;
use crate::support::assert_has;

/// Shows two steps with every file unfolded.
fn unfold(browser: &mut Browser, case: &str, steps: [&str; 2]) {
    browser.pick(&format!("#{case} .step-picker"), &steps);
    browser.eval(&format!("all('#{case} .diffs details').forEach((details) => details.open = true)"));
}

/// Picks the last line of `file` that has `text` in `step`, and checks that the instructions and live registers are
/// charged to it. Returns the line's selector.
fn assert_charged(browser: &mut Browser, [case, step, file, text]: [&str; 4], instructions: [&str; 2]) -> String {
    unfold(browser, case, [step, step]);
    let place = browser.eval(&format!(
        "all('#{case} .before[data-place^=\"{file}:\"]').findLast((e) => e.textContent.includes('{text}')).dataset.place"
    ));
    let line = format!("#{case} .before[data-place={place}]");
    browser.click(&line);
    let code = browser.texts(&format!("#{case} .trace > :first-child pre"));
    assert_eq!(code.len(), 2, "{place} lacks PTX or SASS: {code:?}");
    code.iter().zip(instructions).for_each(|(code, instruction)| assert_has(code, &[instruction]));
    assert_eq!(browser.texts(&format!("{line} .live[title]")).len(), 1, "{place} has no live registers");
    line
}

pub fn a_librarys_code_is_charged_to_its_caller(browser: &mut Browser) -> Result<(), Failed> {
    assert_charged(browser, ["work-queue", "per-warp", "mod.rs", "atomic_fetch_add"], ["atom", "ATOMG"]);
    assert_charged(browser, ["work-queue", "per-warp", "lanes.rs", "warp_vote_ballot("], ["vote", "VOTE"]);
    assert_charged(browser, ["work-queue", "per-warp", "lanes.rs", "warp_shuffle_idx("], ["shfl", "SHFL"]);
    assert_charged(browser, ["printf", "println", "mod.rs", "mul_add("], ["fma.rn.f64", "DFMA"]);
    Ok(())
}

/// The atomic is on line 4 of the header and its call on line 4 of the kernel's file, which ptxas takes for one line.
pub fn a_header_keeps_its_own_code(browser: &mut Browser) -> Result<(), Failed> {
    assert_charged(browser, ["own", "wide", "parts.cuh", "atomicAdd("], ["atom", "ATOMG"]);
    let division = assert_charged(browser, ["own", "wide", "parts.cuh", "value / sum"], ["div.rn.f64", "DFMA"]);
    assert_eq!(browser.texts(&format!("{division} .found")).len(), 1);
    assert_has(&browser.texts(".findings .finding").concat(), &["parts.cuh:8"]);
    Ok(())
}

/// Every instruction for Hopper is on one line of the device crate, and ptxas would charge neighbours to the first of them.
pub fn each_call_of_a_wrapper_keeps_its_code(browser: &mut Browser) -> Result<(), Failed> {
    for (file, text, instructions) in [
        ("ring.rs", "empty.init(", ["mbarrier.init", "SYNCS.EXCH"]),
        ("ring.rs", "a.load(", ["cp.async.bulk.tensor", "UTMALDG"]),
        ("ring.rs", "empty.arrive()", ["mbarrier.arrive", "SYNCS.ARRIVE"]),
        ("ring.rs", "sums.add_product(", ["wgmma.mma_async", "HGMMA"]),
        ("results.rs", "values.write(", ["stmatrix", "STSM"]),
    ] {
        assert_charged(browser, ["tensor-cores", "hand-over", file, text], instructions);
    }
    Ok(())
}

pub fn only_the_files_in_use_are_listed(browser: &mut Browser) -> Result<(), Failed> {
    unfold(browser, "work-queue", ["per-warp", "per-block"]);
    let titles = browser.texts("#work-queue .diff > summary");
    assert_eq!(titles[2..], ["lanes.rs (the same in both)", "mod.rs (the same in both)", "tile.rs (only after)"]);

    browser.pick("#work-queue .step-picker", &["per-block", "per-block"]);
    browser.eval("all('#work-queue .diff').forEach((details) => details.open = true)");
    let header = launchfit_suite::case("work-queue")?.sources["mod.rs"].lines().next().unwrap();
    assert_eq!(browser.texts("#work-queue .after[data-place='mod.rs:1'] code"), [header]);
    Ok(())
}

pub fn code_opens_at_its_line(browser: &mut Browser, page: &Page) -> Result<(), Failed> {
    let case = page.case;
    for (width, side) in [(1280, "before"), (1280, "after"), (390, "before"), (390, "after")] {
        browser.screen(width, "light");
        let [old, new] = page.rewritten;
        browser.pick(&format!("#{case} .step-picker"), &if side == "after" { [old, new] } else { [new, old] });
        // A line that is not the last of its changed block, at the foot of the screen.
        let line = format!("#{case} .changed .{side}:has(button):has(~ .{side}:not(.gap))");
        browser.eval(&format!("all('{line}')[0].scrollIntoView(false)"));
        browser.tap(&format!("{line} button"));
        let places = browser.eval(&format!(
            "const [pickers, line, code] = ['#{case} .pickers', '{line}', '.trace'].map((s) => all(s)[0].getBoundingClientRect());
            [line.top >= pickers.bottom, Math.abs(code.top - line.bottom) < 1, code.top + Math.min(code.height - 1, 300) <= innerHeight]"
        ));
        assert_eq!(places, json!([true, true, true]), "{side} at {width}: line in view, code next, code in view");
        browser.tap(&format!("{line} button"));
        assert!(browser.texts(".trace").is_empty());
    }
    Ok(())
}

/// On a phone, picks an unchanged line that has code before and none after.
pub fn pick_what_only_before_has(browser: &mut Browser, page: &Page) -> Result<(), Failed> {
    let case = page.case;
    browser.screen(390, "light");
    let has_one = [page.rewritten, [page.rewritten[1], page.rewritten[0]]].into_iter().any(|steps| {
        unfold(browser, case, steps);
        let found = browser.eval(&format!(
            "const hasCode = (line, side) => all('#{case} .compare .machine')[side].querySelector(`[data-at='${{line.dataset.place}}']`);
            const row = all('#{case} .hunk:not(.changed)').find(({{ children }}) => hasCode(children[0], 0) && !hasCode(children[1], 1));
            row?.setAttribute('id', 'row');
            row?.scrollIntoView({{ block: 'center' }});
            Boolean(row)"
        ));
        found == true
    });
    assert!(has_one, "no unchanged line of {case} has code on only one side");
    browser.tap("#row .after .number");
    assert!(!browser.texts(".trace > :first-child pre").is_empty());
    assert_has(&browser.texts(".trace > :last-child")[0], &["No PTX comes from this line", "No SASS"]);
    Ok(())
}
