//! Tests of saved runs, the story in the terminal, and the page.

#[path = "../support/command.rs"]
mod command;
#[path = "../../../tests/support/needs.rs"]
mod needs;

#[cfg(unix)]
mod browser;
#[cfg(unix)]
mod following;
#[cfg(unix)]
mod lines;
#[cfg(unix)]
mod moving;
#[cfg(unix)]
mod page;
#[cfg(unix)]
mod pages;
mod saved;
mod story;
mod support;
#[cfg(unix)]
mod wording;

fn main() -> std::process::ExitCode {
    let mut arguments = libtest_mimic::Arguments::from_args();
    // The tests share a cache of what ptxas said, which the first of them fills.
    arguments.test_threads = Some(1);
    let trials = [
        saved::trials(),
        story::trials(),
        #[cfg(unix)]
        page::trials(),
    ];
    libtest_mimic::run(&arguments, trials.into_iter().flatten().collect()).exit_code()
}
