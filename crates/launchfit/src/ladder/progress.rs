//! The progress bar. It is drawn on standard error, and only when that is a terminal and the command has asked for it.

use std::sync::atomic::{AtomicBool, Ordering};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

static IS_SHOWN: AtomicBool = AtomicBool::new(false);

/// Draws the bars from now on.
pub fn show() {
    IS_SHOWN.store(true, Ordering::Relaxed);
}

/// A bar of `len` items that clears itself when it is dropped.
pub fn bar(len: usize) -> ProgressBar {
    if !IS_SHOWN.load(Ordering::Relaxed) {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}");
    ProgressBar::new(len as u64)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_finish(ProgressFinish::AndClear)
}
