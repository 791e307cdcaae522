//! Every step that launches, timed by device events. Each is checked first.
//!
//! To see what a change does: `cargo bench --bench steps -- --save-baseline before`, edit the kernel, and run it again
//! with `--baseline before`. A first argument such as `rounding` or `rounding/lower-cap` runs that case alone.

use launchfit_suite::bench;

fn main() -> anyhow::Result<()> {
    launchfit::ladder::progress::show();
    let card = match launchfit_suite::runner().and_then(|runner| runner.card()) {
        Ok(card) => card,
        Err(why) => {
            eprintln!("the steps were not timed: {why:#}");
            return Ok(());
        }
    };
    // Criterion keeps its filter to itself, and checking every case takes a minute.
    let filter = std::env::args().nth(1).filter(|filter| !filter.contains('|')).unwrap_or_default();
    let named = launchfit_suite::cases().iter().find(|case| filter.split('/').next() == Some(&case.name));
    let cases: Vec<_> = named.map_or_else(|| launchfit_suite::cases().iter().collect(), |case| vec![case]);
    let problems = bench::run(&mut bench::criterion().configure_from_args(), &cases, &card)?.problems();
    anyhow::ensure!(problems.is_empty(), "{}", problems.join("\n"));
    Ok(())
}
