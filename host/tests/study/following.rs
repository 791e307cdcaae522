//! What a reader picks on the page, and what follows from it.

use libtest_mimic::Failed;
use serde_json::{Value, json};

use crate::browser::Browser;
use crate::support::assert_has;

/// What the controls of `rounding` say, what is shown beside them, and whether that is in view.
fn state(browser: &mut Browser) -> Value {
    let shown = browser.texts("#rounding :is(figcaption, .compare .summary h4, .trace h4, .machine [open] summary)");
    let controls = browser.eval("all('#rounding select').map((e) => e.selectedOptions[0].text)");
    let is_in_view = browser.eval("document.elementFromPoint(600, 450).closest('.case')?.id === 'rounding'");
    json!([controls, shown, is_in_view])
}

pub fn the_address_holds_everything(browser: &mut Browser) -> Result<(), Failed> {
    browser.pick("#register-cap .step-picker", &["naive", "split"]);
    browser.eval("all('#rounding .compare')[0].scrollIntoView()");
    browser.pick("#rounding .step-picker", &["lower-cap", "fewer-points"]);
    browser.eval(
        "const [gpus] = all('#rounding .gpu-picker');
        [...gpus.options].find((option) => option.text === 'RTX 5090').selected = true;
        gpus.dispatchEvent(new Event('change'))",
    );
    browser.click("#rounding .compare [data-panel=sass] summary");
    browser.click("#rounding .after button.number");
    let (picked, address) = (state(browser), browser.eval("location.href"));
    assert_eq!((&picked[0], &picked[2]), (&json!(["lower-cap", "fewer-points", "RTX 5090"]), &json!(true)));

    browser.go("Page.reload", json!({}));
    assert_eq!(state(browser), picked, "after a reload");
    let history = browser.call("Page.getNavigationHistory", json!({}));
    let here = &history["entries"][history["currentIndex"].as_u64().unwrap() as usize]["id"];
    for (method, params) in
        [("Page.navigateToHistoryEntry", json!({ "entryId": here })), ("Page.navigate", json!({ "url": address }))]
    {
        browser.go("Page.navigate", json!({ "url": "about:blank" }));
        browser.go(method, params);
        assert_eq!(state(browser), picked, "after {method}");
    }

    browser.click(".chart .name[data-case=register-cap]");
    assert_eq!(browser.texts("#register-cap figcaption b"), ["naive", "split"]);
    assert_eq!((&state(browser)[1], &state(browser)[2]), (&picked[1], &json!(false)));
    browser.click(".chart [data-case=rounding][data-after]");
    assert_eq!(browser.texts("#rounding figcaption b"), ["naive", "whole-fours"]);
    assert_eq!(browser.texts("#rounding .machine pre").len(), 2, "open panels stay open");
    Ok(())
}

pub fn a_line_leads_to_its_code(browser: &mut Browser) -> Result<(), Failed> {
    browser.pick("#register-cap .step-picker", &["naive", "register-cap"]);
    let source = &launchfit_suite::case("register-cap")?.sources["mod.rs"];
    let place = format!("mod.rs:{}", source.lines().position(|line| line.contains("mul_add(")).unwrap() + 1);
    let line = format!("#register-cap .diffs .before[data-place='{place}']");
    browser.eval("all('#register-cap .diffs details').forEach((details) => details.open = true)");
    browser.click(&line);
    assert_eq!(
        browser.texts("#register-cap .trace h4"),
        ["naive", "register-cap"].map(|step| format!("{step}, {place}"))
    );
    let code = browser.texts("#register-cap .trace pre");
    assert_eq!(code.len(), 4);
    for (code, instruction) in code.iter().zip(["fma.rn.f32", "FFMA"].repeat(2)) {
        assert!(code.matches(instruction).count() >= 66 && !code.contains(".entry"), "{code}");
    }
    browser.click(&line);
    assert!(browser.texts(".trace").is_empty());

    browser.click("#register-cap .compare [data-panel=ptx] summary");
    assert_has(&browser.texts("#register-cap .machine pre")[0], &[&format!("// {place}"), "ret;\n}"]);
    Ok(())
}

pub fn a_pair_is_told_as_it_is(browser: &mut Browser) -> Result<(), Failed> {
    let steps = &launchfit_suite::case("rounding")?.steps;
    browser.click("#rounding tbody tr:first-child button");
    assert_eq!(browser.texts("#rounding tr:is(.before, .after) button"), [steps[0].name.clone()]);

    let mut descriptions = Vec::new();
    for name in ["naive", "whole-fours", "lower-cap"] {
        browser.pick("#rounding .step-picker", &["naive", name]);
        let description = browser.texts("#rounding .compare .summary > p").remove(1);
        assert!(!description.is_empty() && !descriptions.contains(&description), "{name}: {description}");
        descriptions.push(description);
    }
    assert_has(&browser.texts("#rounding .contrast")[0], &["Registers: 201 → ", "fewer", "naive does not run"]);
    Ok(())
}
