//! How a reader gets about the page: by its links, with the keyboard, and after a reload.

use libtest_mimic::Failed;
use serde_json::json;

use crate::browser::Browser;
use crate::pages::Page;

/// Follows a link with the keyboard, from the top of the page.
fn follow(browser: &mut Browser, link: &str) {
    browser.eval(&format!("all('{link}')[0].focus(); scrollTo(0, 0)"));
    browser.press("Enter");
    browser.settle();
}

/// Whether the focus is on what `selector` finds, and nothing covers it.
fn has_focus_in_view(browser: &mut Browser, selector: &str) -> bool {
    let script = format!(
        "const focused = document.activeElement, {{ left, top }} = focused.getBoundingClientRect();
        focused.matches('{selector}') && focused.contains(document.elementFromPoint(left + 4, top + 4))"
    );
    browser.eval(&script) == true
}

pub fn a_link_takes_the_focus_along(browser: &mut Browser, page: &Page) -> Result<(), Failed> {
    let case = page.case;
    browser.pick(&format!("#{case} .step-picker"), &page.rewritten);
    // The second time, the address is the link's already.
    for _ in 0..2 {
        follow(browser, &format!(".name[data-case={case}]"));
        assert_eq!(
            browser.eval(&format!("Math.abs(all('#{case} .compare')[0].getBoundingClientRect().top) < 1")),
            true
        );
        browser.press("Tab");
        assert!(has_focus_in_view(browser, &format!("#{case} label:first-child .step-picker")));
    }
    follow(browser, &format!("#{case} [data-case=overview]"));
    browser.press("Tab");
    assert!(has_focus_in_view(browser, ".chart li:first-child .name"));
    Ok(())
}

pub fn the_pickers_cover_no_focused_line(browser: &mut Browser, page: &Page) -> Result<(), Failed> {
    browser.pick(&format!("#{} .step-picker", page.case), &page.rewritten);
    for width in [1280, 390] {
        browser.screen(width, "light");
        browser.eval(&format!(
            "const [covered, next] = all('#{} .diff[open] button.number').filter((e) => e.checkVisibility());
            scrollBy(0, covered.getBoundingClientRect().top - 20);
            next.focus({{ preventScroll: true }})",
            page.case
        ));
        browser.press("Shift+Tab");
        assert!(has_focus_in_view(browser, "button.number"), "at {width}");
    }
    Ok(())
}

pub fn a_reload_keeps_the_place(browser: &mut Browser, page: &Page) -> Result<(), Failed> {
    // The address then names the case, whose top is where the browser would go by itself.
    follow(browser, &format!(".name[data-case={}]", page.case));
    let place = browser.eval(&format!("all('#{} .diffs')[0].scrollIntoView(); scrollY", page.case));
    browser.eval("new Promise((done) => setInterval(() => history.state?.top === scrollY && done(), 10) && setTimeout(done, 5000))");
    browser.go("Page.reload", json!({}));
    browser.settle();
    assert_eq!(browser.eval("scrollY"), place);
    browser.press("Tab");
    assert!(has_focus_in_view(browser, &format!("#{} .step-picker", page.case)));
    Ok(())
}
