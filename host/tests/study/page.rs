//! The page, in a browser.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};

use launchfit::ladder::predict;
use launchfit::render::percent;
use libtest_mimic::{Failed, Trial};
use serde_json::json;

use crate::browser::{self, Browser};
use crate::pages::{HOPPER, MEASURED, OWN, PREDICTED, Page};
use crate::support::{HOSTILE, assert_has, hostile_run, printed, released, save, suite};
use crate::{following, lines, moving, needs, wording};

type Test = fn(&mut Browser) -> Result<(), Failed>;
type TestOfAnyPage = fn(&mut Browser, &Page) -> Result<(), Failed>;
type TestWithItsOwnPage = fn(&Chromium) -> Result<(), Failed>;

const ON_ONE_PAGE: [(&str, &Page, Test); 20] = [
    ("the_address_holds_everything", &MEASURED, following::the_address_holds_everything),
    ("a_line_leads_to_its_code", &MEASURED, following::a_line_leads_to_its_code),
    ("a_pair_is_told_as_it_is", &MEASURED, following::a_pair_is_told_as_it_is),
    ("any_two_steps_are_compared", &MEASURED, any_two_steps_are_compared),
    ("occupancy_follows_the_gpu", &MEASURED, occupancy_follows_the_gpu),
    ("measured_and_predicted_differ", &MEASURED, measured_and_predicted_differ),
    ("works_by_keyboard", &MEASURED, works_by_keyboard),
    ("reads_on_a_phone_and_in_the_dark", &MEASURED, reads_on_a_phone_and_in_the_dark),
    ("reads_with_no_script", &MEASURED, reads_with_no_script),
    ("a_prediction_measures_nothing", &PREDICTED, a_prediction_measures_nothing),
    ("a_librarys_code_is_charged_to_its_caller", &PREDICTED, lines::a_librarys_code_is_charged_to_its_caller),
    ("a_refusal_gives_the_need_and_the_limit", &PREDICTED, wording::a_refusal_gives_the_need_and_the_limit),
    ("a_phone_picks_what_only_before_has::predicted", &PREDICTED, |it| {
        lines::pick_what_only_before_has(it, &PREDICTED)
    }),
    ("a_phone_picks_what_only_before_has::own", &OWN, |it| lines::pick_what_only_before_has(it, &OWN)),
    ("only_the_files_in_use_are_listed", &PREDICTED, lines::only_the_files_in_use_are_listed),
    ("a_step_for_another_gpu_says_so", &PREDICTED, wording::a_step_for_another_gpu_says_so),
    ("each_call_of_a_wrapper_keeps_its_code", &HOPPER, lines::each_call_of_a_wrapper_keeps_its_code),
    ("moved_registers_are_told", &HOPPER, wording::moved_registers_are_told),
    ("a_header_keeps_its_own_code", &OWN, lines::a_header_keeps_its_own_code),
    ("a_refusal_is_blamed_on_its_cause", &OWN, wording::a_refusal_is_blamed_on_its_cause),
];

const ON_EVERY_PAGE: [(&str, TestOfAnyPage); 5] = [
    ("code_opens_at_its_line", lines::code_opens_at_its_line),
    ("a_link_takes_the_focus_along", moving::a_link_takes_the_focus_along),
    ("the_pickers_cover_no_focused_line", moving::the_pickers_cover_no_focused_line),
    ("a_reload_keeps_the_place", moving::a_reload_keeps_the_place),
    ("the_error_and_its_cure_come_first", wording::the_error_and_its_cure_come_first),
];

const WITH_THEIR_OWN_PAGE: [(&str, TestWithItsOwnPage); 2] = [
    ("names_stay_text_with_no_tools", names_stay_text_with_no_tools),
    ("tells_cause_cure_and_fastest_apart", tells_cause_cure_and_fastest_apart),
];

/// The one browser of all the tests. The first test starts it, and it exits after the last.
type Chromium = Arc<Mutex<Option<Browser>>>;

pub fn trials() -> Vec<Trial> {
    let chromium = Chromium::default();
    let mut trials = Vec::new();
    for (name, page, test) in ON_ONE_PAGE {
        trials.push(on_page(&chromium, name, page, test));
    }
    for page in [&MEASURED, &PREDICTED, &OWN] {
        for (name, test) in ON_EVERY_PAGE {
            trials
                .push(on_page(&chromium, &format!("{name}::{}", page.kind), page, move |browser| test(browser, page)));
        }
    }
    for (name, test) in WITH_THEIR_OWN_PAGE {
        let chromium = chromium.clone();
        trials.push(needs::test(format!("page::{name}"), browser::find, move |_| test(&chromium)));
    }
    trials.push(needs::test(
        "page::the_first_can_be_read_early",
        || needs::program("ptxas"),
        the_first_can_be_read_early,
    ));
    trials
}

fn on_page(
    chromium: &Chromium,
    name: &str,
    page: &'static Page,
    test: impl FnOnce(&mut Browser) -> Result<(), Failed> + Send + 'static,
) -> Trial {
    let (chromium, probe) = (chromium.clone(), || (page.probe)().and_then(|()| browser::find()));
    needs::test(format!("page::{name}"), probe, move |_| visit(&chromium, &page.file, test))
}

/// Runs `test`, and fails if the page asked for anything but itself or had an error meanwhile.
fn visit(
    chromium: &Chromium,
    page: &Path,
    test: impl FnOnce(&mut Browser) -> Result<(), Failed>,
) -> Result<(), Failed> {
    // A test that fails takes its browser with it, and the next one starts another.
    let running = chromium.lock().unwrap().take();
    let mut browser = running.unwrap_or_else(|| Browser::start(&browser::find().unwrap()));
    browser.open(page);
    test(&mut browser)?;
    let requests = browser.events("Network.requestWillBeSent");
    assert!(!requests.is_empty());
    for request in requests {
        let url = request["request"]["url"].as_str().unwrap();
        // The browser escapes the spaces in its folder's name.
        let is_page = url.replace("%20", " ").starts_with(&format!("file://{}?", page.display()));
        assert!(is_page || url == "about:blank", "{url}");
    }
    for errors in ["Runtime.exceptionThrown", "Log.entryAdded"].map(|name| browser.events(name)) {
        assert!(errors.is_empty(), "{errors:?}");
    }
    *chromium.lock().unwrap() = Some(browser);
    Ok(())
}

fn any_two_steps_are_compared(browser: &mut Browser) -> Result<(), Failed> {
    let case = launchfit_suite::case("register-cap")?;
    for (old, new) in case.steps.iter().flat_map(|old| case.steps.iter().map(move |new| (old, new))) {
        browser.pick("#register-cap .step-picker", &[&old.name, &new.name]);
        let mut unmarked = Vec::new();
        for (side, step) in [("before", old), ("after", new)] {
            let source = case.sources[&step.file].lines();
            let source = source.skip_while(|line| line.starts_with("//!") || line.is_empty());
            let shown = browser.texts(&format!("#register-cap .diff[data-panel='file 0'] .{side} code"));
            assert_eq!(shown, source.collect::<Vec<_>>());
            unmarked.push(browser.texts(&format!("#register-cap .hunk:not(.changed) .{side} code")));
        }
        assert_eq!(unmarked[0], unmarked[1]);
        let is_same = (&old.source, &old.build, &old.launch) == (&new.source, &new.build, &new.launch);
        assert_eq!(browser.texts("#register-cap .changed").is_empty(), is_same);
    }

    browser.pick("#register-cap .step-picker", &["naive", "register-cap"]);
    assert!(browser.texts("#register-cap .diff .is-keyword").contains(&"fn".to_owned()));
    let mut peak = |side: &str| {
        let counts = browser.texts(&format!("#register-cap .{side} .live"));
        counts.iter().filter_map(|count| count.parse::<u32>().ok()).max().unwrap()
    };
    let peaks = [peak("before"), peak("after")];
    assert!(peaks[0] > 66 && peaks[1] <= 64, "66 sums are live, and the cap is 64: {peaks:?}");
    let findings = browser.texts("#register-cap .findings");
    assert_has(&findings[0], &["unrolling costs", &format!("peak at {},", peaks[0])]);
    assert_has(&findings[1], &["registers spill"]);

    assert!(browser.texts("#register-cap .machine pre").is_empty());
    browser.eval("all('.machine details').forEach((details) => details.open = true)");
    let listings = browser.texts("#register-cap .machine pre");
    assert_has(&listings[2], &[".entry", ".maxnreg 64"]);
    assert_has(&listings[3], &["/*0000*/"]);
    Ok(())
}

fn occupancy_follows_the_gpu(browser: &mut Browser) -> Result<(), Failed> {
    let case = launchfit_suite::case("rounding")?;
    browser.pick("#rounding .step-picker", &["naive", "fewer-points"]);
    for arch in ["sm_75", "sm_86", "sm_90", "sm_120"] {
        browser.pick("#register-cap .gpu-picker", &[arch]);
        let report = predict::run(&[case], &arch.parse()?)?;
        let fixed = report.cases[0].steps.iter().find(|step| step.name == "fewer-points").unwrap();
        let captions = browser.texts("#rounding figcaption");
        for (caption, step) in captions.iter().zip([&report.cases[0].steps[0], fixed]) {
            assert_has(caption, &[&format!(" {} registers", step.registers.unwrap())]);
        }
        assert_has(&captions[0], &["refused above 640 threads"]);
        let point =
            format!("{} threads: {}", launchfit::render::number(fixed.block), percent(fixed.occupancy.unwrap()));
        let points = browser.eval("all('#rounding figure:last-child title').map((e) => e.textContent)");
        assert!(points.as_array().unwrap().contains(&json!(point)), "{arch}: no {point} in {points}");
    }
    let shaded = browser.eval("all('#rounding .refused').map((e) => [e.getAttribute('x'), e.getAttribute('width')])");
    assert_eq!(shaded, json!([["62.5%", "37.5%"]]));
    Ok(())
}

fn measured_and_predicted_differ(browser: &mut Browser) -> Result<(), Failed> {
    let measured = browser.texts("#rounding tbody tr:nth-child(2) .measured");
    assert_eq!(measured, ["200", "-", "-", "runs", "yes", "1.125", ""]);
    assert_eq!(browser.texts("#overview li:first-child .bar b.measured"), ["1.125 ms", "1.125 ms"]);
    let looks = "['.measured', '.predicted'].map((c) => getComputedStyle(all('td ' + c)[0]).fontStyle)";
    assert_eq!(browser.eval(looks), json!(["normal", "italic"]));
    Ok(())
}

fn works_by_keyboard(browser: &mut Browser) -> Result<(), Failed> {
    let tab_to = |browser: &mut Browser, selector: &str| {
        let arrived = (0..60).any(|_| {
            browser.press("Tab");
            assert_eq!(browser.eval("getComputedStyle(document.activeElement).outlineStyle"), "solid");
            browser.eval(&format!("document.activeElement.matches('{selector}')")) == true
        });
        assert!(arrived, "Tab does not reach {selector}");
    };
    let headings = |browser: &mut Browser| browser.eval("all('#rounding figcaption b').map((e) => e.textContent)");
    tab_to(browser, "#rounding tr:nth-child(3) button");
    browser.press("Enter");
    assert_eq!(headings(browser), json!(["naive", "lower-cap"]));
    tab_to(browser, "#rounding .step-picker");
    browser.press("ArrowDown");
    assert_eq!(headings(browser), json!(["whole-fours", "lower-cap"]));
    tab_to(browser, "#rounding button.number");
    browser.press("Enter");
    assert_eq!(browser.texts("#rounding .trace h4").len(), 2);
    browser.eval("all('#rounding .gpu-picker')[0].focus()");
    tab_to(browser, "#rounding .machine summary");
    browser.press("Enter");
    assert_eq!(browser.texts("#rounding .machine pre").len(), 2);
    Ok(())
}

/// The background's luminance, and the lowest contrast of any text with what is behind it, as WCAG defines them.
const CONTRAST: &str = r"
    const linear = (c) => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4;
    const luminance = (colour) => [0.2126, 0.7152, 0.0722].reduce((sum, weight, i) => sum + weight * linear(colour.match(/[\d.]+/g)[i] / 255), 0);
    const behind = (e) => { const colour = getComputedStyle(e).backgroundColor; return colour.startsWith('rgba') ? behind(e.parentElement) : luminance(colour); };
    const contrast = (e) => { const pair = [luminance(getComputedStyle(e).color), behind(e)]; return (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05); };
    [behind(document.body), Math.min(...all('body *').filter((e) => e.checkVisibility()).map(contrast))]";

fn reads_on_a_phone_and_in_the_dark(browser: &mut Browser) -> Result<(), Failed> {
    browser.pick("#rounding .step-picker", &["naive", "fewer-points"]);
    for (width, scheme) in [(1280, "light"), (1280, "dark"), (390, "light"), (320, "dark")] {
        browser.screen(width, scheme);
        browser.screenshot(&format!("{width}-{scheme}"));
        for part in [".change", ".tag", ".hunk:not(.changed) .after .number", ".changed .before .number"] {
            assert!(!browser.texts(&format!("#rounding {part}")).concat().is_empty(), "{part} at {width}");
        }
        assert_eq!(browser.texts("#rounding .scroll-hint").len(), usize::from(width < 600));
        browser.eval("all('details').forEach((details) => details.open = true)");
        assert_eq!(browser.eval("document.documentElement.scrollWidth"), width);
        let [background, contrast]: [f64; 2] = serde_json::from_value(browser.eval(CONTRAST))?;
        assert_eq!(background < 0.1, scheme == "dark");
        assert!(contrast >= 4.5, "{scheme}: {contrast}");
        browser.eval("all('.machine details').forEach((details) => details.open = false)");
    }
    Ok(())
}

fn reads_with_no_script(browser: &mut Browser) -> Result<(), Failed> {
    let address = browser.eval("location.pathname");
    browser.call("Emulation.setScriptExecutionDisabled", json!({ "value": true }));
    browser.load(Path::new(address.as_str().unwrap()));
    assert_eq!(browser.texts("#rounding .summary").len(), launchfit_suite::case("rounding")?.steps.len());
    assert!(browser.texts("select").is_empty());
    assert_has(&browser.texts("#rounding .line").concat(), &["#[kernel]", "launch.block = 672"]);
    Ok(())
}

/// On a run whose code has changed, which the page must show all the same.
fn tells_cause_cure_and_fastest_apart(chromium: &Chromium) -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let page = folder.path().join("page.html");
    printed(suite(&["--html"]).arg(&page).arg("--from").arg(released("measured")), 0);
    visit(chromium, &page, |browser| {
        let reciprocal = browser.texts(".chart li:has([data-case=reciprocal]) .stage");
        assert_has(&reciprocal[0], &["error 701", "out of registers", "255"]);
        assert_has(&reciprocal[1], &["no floats in the message", "56", "0.548 ms"]);
        assert_has(&reciprocal[2], &["wide: 16-byte access", "0.254 ms", "2.15× as fast"]);
        let heap = browser.texts(".chart li:has([data-case=heap-table])").concat();
        assert!(heap.contains("device heap") && !heap.contains("registers"), "{heap}");
        assert_has(&browser.texts(".chart li:has([data-case=printf])")[0], &["256 threads, then a stack limit"]);
        assert_eq!(browser.texts("#reciprocal th:has(.tag)"), ["no-floats cure", "wide fastest"]);

        browser.pick("#reciprocal .step-picker", &["wide", "f32-wide"]);
        assert_has(&browser.texts("#reciprocal .contrast")[0], &["26 → 29, 3 more", "on different data"]);
        browser.pick("#register-cap .step-picker", &["register-cap", "split"]);
        assert_has(&browser.texts("#register-cap .contrast")[0], &["1.38× as fast", "Block: 1,024 → 576"]);
        browser.pick("#register-cap .step-picker", &["split", "register-cap"]);
        assert_has(&browser.texts("#register-cap .contrast")[0], &["1.38× as slow"]);
        for pair in [["f32-via-f64", "f32-direct"], ["f32-direct", "f32-via-f64"]] {
            browser.pick("#reciprocal .step-picker", &pair);
            assert_has(&browser.texts("#reciprocal .contrast")[0], &["1.00× as fast"]);
        }
        browser.pick("#stack-table .step-picker", &["prefetch", "more-memory"]);
        assert_has(&browser.texts("#stack-table .contrast")[0], &["213× as slow"]);
        assert_has(&browser.texts("#printf .changed-code")[0], &["has changed"]);
        assert!(browser.texts(".machine details, .live[title]").is_empty());
        Ok(())
    })
}

fn a_prediction_measures_nothing(browser: &mut Browser) -> Result<(), Failed> {
    assert!(browser.texts("main .measured").is_empty());
    assert_eq!(browser.texts(".times"), ["not measured"; 5]);
    assert_eq!(browser.texts("#rounding .message.predicted"), ["too many resources requested for launch"]);
    assert_eq!(browser.eval("all('.gpu-picker')[0].value"), "sm_89");
    Ok(())
}

fn the_first_can_be_read_early(ptxas: PathBuf) -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let file = |name: &str| folder.path().join(name);
    // This ptxas keeps the page as it is when another GPU's turn comes.
    let script = "#!/bin/sh\ncase $2 in -arch=sm_120) cp page.html early.html;; esac\nexec \"$PTXAS\" \"$@\"\n";
    fs::write(file("script"), script)?;
    // A file that this process had open for writing could still be held by a child that is starting.
    assert!(Command::new("install").arg(file("script")).arg(file("ptxas")).status()?.success());
    let mut command = suite(&["rounding", "--gpu", "h100", "--html", "page.html"]);
    command.current_dir(&folder).env("PTXAS", ptxas).env("LAUNCHFIT_CUDA_TOOLS", folder.path());
    printed(command.env("XDG_CACHE_HOME", folder.path()), 0);
    let [early, page] = ["early.html", "page.html"].map(|name| fs::read_to_string(file(name)).unwrap());
    assert_has(&early, &["drawn only for sm_90, because ptxas had not finished", "fewer-points", "</html>"]);
    assert!(!early.contains("RTX 5090") && page.contains("RTX 5090") && !page.contains("had not finished"));
    Ok(())
}

fn names_stay_text_with_no_tools(chromium: &Chromium) -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let (run, page) = (save(&hostile_run(), folder.path()), folder.path().join("page.html"));
    let mut command = suite(&["--html"]);
    command.arg(&page).arg("--from").arg(run).env("LAUNCHFIT_CUDA_TOOLS", "");
    assert_has(&printed(&mut command, 1), &["occupancy is drawn only for sm_90, because ptxas"]);
    visit(chromium, &page, |browser| {
        assert_eq!(browser.eval("[all('img').length, all('script').length, typeof owned]"), json!([0, 2, "undefined"]));
        let spelled_out = launchfit::render::plain(HOSTILE);
        for selector in [".masthead .lede", ".cause", ".gpu-picker", ".problem", ".chart"] {
            assert_has(&browser.texts(selector).concat(), &[&spelled_out]);
        }
        assert!(!browser.texts("#overview")[0].contains("701"), "no step meets that error");
        assert_has(&browser.texts(".masthead").concat(), &["no resources, savings or caps, because ptxas"]);
        assert_has(&browser.texts(".machine").concat(), &["PTX", "No SASS"]);
        assert_has(&browser.texts("figcaption")[0], &["201 registers, refused above 256"]);
        Ok(())
    })
}
