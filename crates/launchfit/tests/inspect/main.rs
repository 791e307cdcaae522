//! `launchfit inspect`, on code from real compilers where they are installed.

mod command;
mod compiled;
mod folder;
#[path = "../../../../tests/support/needs.rs"]
mod needs;
mod properties;
mod text_only;
mod warp_groups;

use libtest_mimic::{Arguments, Failed, Trial};

use folder::Folder;

type Test = fn(&Folder) -> Result<(), Failed>;

fn main() {
    let tools = || {
        let mut programs = ["nvcc", "ptxas", "nvdisasm"].into_iter();
        programs.try_for_each(|tool| needs::program(tool).map(drop))
    };
    let plain = [text_only::TESTS, command::TESTS, properties::TESTS].concat();
    let plain = (plain.into_iter()).map(|(name, test)| Trial::test(name, move || test(&Folder::new()?)));
    let with_tools = (compiled::TESTS.iter().chain(warp_groups::TESTS))
        .map(|&(name, test)| needs::test(name, tools, move |()| test(&Folder::new()?)));
    libtest_mimic::run(&Arguments::from_args(), plain.chain(with_tools).collect()).exit();
}

/// The tests of a module, each under its function's name.
#[macro_export]
macro_rules! tests {
    ($($test:ident),* $(,)?) => {
        pub const TESTS: &[(&str, $crate::Test)] = &[$((stringify!($test), $test)),*];
    };
}
