//! Every step that launches, timed by device events. Each is checked first.
//!
//! To see what a change does: `cargo bench --bench steps -- --save-baseline before`, edit the kernel, and run it again
//! with `--baseline before`.

use launchfit_suite::{bench, ladder, measure};

fn main() -> anyhow::Result<()> {
    let card = match measure::find_card() {
        Ok(card) => card,
        Err(why) => {
            eprintln!("the steps were not timed: {why:#}");
            return Ok(());
        }
    };
    let cases: Vec<_> = ladder::cases().iter().collect();
    let problems = bench::run(&mut bench::criterion().configure_from_args(), &cases, &card)?.problems();
    anyhow::ensure!(problems.is_empty(), "{}", problems.join("\n"));
    Ok(())
}
