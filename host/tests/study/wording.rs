//! What the page says of an error, a refusal and a change.

use libtest_mimic::Failed;
use serde_json::json;

use crate::browser::Browser;
use crate::pages::Page;
use crate::support::assert_has;

pub fn the_error_and_its_cure_come_first(browser: &mut Browser, page: &Page) -> Result<(), Failed> {
    let meaning = ["Error 701 is CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES", "too many resources requested for launch"];
    assert_has(&browser.texts("#overview").concat(), &meaning);

    let titles = browser.texts("#overview + .case .diff > summary");
    assert!(titles[0] == "ladder.toml" && titles[1].ends_with("(the same in both)"), "{titles:?}");
    assert_has(&browser.texts("#overview + .case .diff:first-child .changed").concat(), &["launch.block = "]);

    browser.pick(&format!("#{} .step-picker", page.case), &page.rewritten);
    assert_has(&browser.texts(&format!("#{} .diff > summary", page.case))[0], &[" → "]);
    Ok(())
}

pub fn a_refusal_gives_the_need_and_the_limit(browser: &mut Browser) -> Result<(), Failed> {
    browser.pick("#matrix-product .step-picker", &["shared-tile", "deeper-tile"]);
    let captions = browser.texts("#matrix-product figcaption");
    assert_has(&captions[0], &["it needs 64 KiB of shared memory, and the limit is 48 KiB without an opt-in"]);
    assert!(captions[1].ends_with("it needs 128 KiB of shared memory, and the limit is 99 KiB"), "{captions:?}");
    browser.pick(".gpu-picker", &["sm_90"]);
    assert_has(&browser.texts("#matrix-product figcaption")[1], &["refused above", "% at 256"]);
    Ok(())
}

pub fn a_refusal_is_blamed_on_its_cause(browser: &mut Browser) -> Result<(), Failed> {
    browser.pick(".step-picker", &["large-tile", "one-shape"]);
    let captions = browser.texts("figcaption");
    assert_has(&captions[0], &["every block is refused: it needs 128 KiB of shared memory, and the limit is 99 KiB"]);
    assert_has(&captions[1], &["takes only a block of 256 threads, 100% at 256"]);
    let shaded = browser.eval("all('.refused').map((e) => [e.getAttribute('x'), e.getAttribute('width')])");
    assert_eq!(shaded, json!([["0%", "100%"], ["0%", "21.875%"], ["25%", "75%"]]));

    browser.pick(".step-picker", &["wide", "cluster"]);
    assert_has(&browser.texts("figcaption")[1], &["every block is refused", "cluster"]);
    browser.pick(".gpu-picker", &["sm_90"]);
    assert_has(&browser.texts("figcaption")[1], &["% at 256"]);
    Ok(())
}

pub fn a_step_for_another_gpu_says_so(browser: &mut Browser) -> Result<(), Failed> {
    assert_eq!(browser.texts("#tensor-cores tbody td:last-child"), ["needs sm_90a"; 2]);
    assert_eq!(browser.texts("#tensor-cores .contrast"), ["There are no figures to compare: hand-over needs sm_90a."]);
    assert_has(&browser.texts("#tensor-cores figcaption")[1], &["has no code for this GPU"]);
    browser.pick(".gpu-picker", &["sm_90"]);
    assert_has(&browser.texts("#tensor-cores figcaption")[1], &["168 registers, takes only a block of 384 threads"]);
    Ok(())
}

pub fn moved_registers_are_told(browser: &mut Browser) -> Result<(), Failed> {
    assert_has(
        &browser.texts(".contrast")[0],
        &["168 in both. In hand-over, warp groups move to 40 and 232 registers."],
    );
    Ok(())
}
