//! The PTX scanner and the analysis on it, given damaged and reformatted modules.

use launchfit::inspect::{Sources, inspect};
use launchfit::ptx::Module;
use launchfit::render::inspect::Report;
use libtest_mimic::Failed;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner};

use crate::folder::{Folder, without_tools};

crate::tests![damaged_ptx_never_panics, layout_and_comments_change_nothing];

const MODULES: [&str; 3] = ["calls.ptx", "numba.ptx", "triton.ptx"];
#[rustfmt::skip]
const PIECES: &[&str] = &[
    "", "{", "}", "(", ")", ";", ",", "\"", "@", "::", "/*", "//", "é", "\0", "0", "-1", "18446744073709551615", "%SPL",
    ".entry", ".func", ".loc", ".local", ".align 0", ".alias", "call", "inlined_at", "cvt.f64.f32", "cvt.rn.f32.f64",
];

fn runner() -> TestRunner {
    TestRunner::new(ProptestConfig {
        rng_seed: RngSeed::Fixed(701),
        failure_persistence: None,
        ..ProptestConfig::default()
    })
}

fn damaged_ptx_never_panics(folder: &Folder) -> Result<(), Failed> {
    for file in MODULES {
        let text = folder.text(file)?;
        let edits = prop::collection::vec((any::<Index>(), select(PIECES)), 1..24);
        runner().run(&edits, |edits| {
            let mut words: Vec<_> = text.split_inclusive(char::is_whitespace).collect();
            for (index, piece) in edits {
                *index.get_mut(&mut words) = piece;
            }
            if let Ok(inspections) = inspect(words.concat().as_bytes(), &without_tools()) {
                let sources = Sources::new(&inspections, |_| Some("\té = f(x[i]);\n".repeat(50)));
                let report = Report::new(&inspections, &sources);
                prop_assert!(!report.to_string().contains('\0') && !report.markdown().is_empty());
                prop_assert!(inspections.iter().flat_map(|i| &i.findings).all(|f| !f.sites.is_empty()));
            }
            Ok(())
        })?;
    }
    Ok(())
}

fn layout_and_comments_change_nothing(folder: &Folder) -> Result<(), Failed> {
    let endings: &[&str] = &["\n", "\r\n", "\n\n\t", " /* .entry } */\n", " // call \" {\n"];
    for file in MODULES {
        let text = folder.text(file)?;
        let expected = (Module::scan(&text)?.kernels(), inspect(text.as_bytes(), &without_tools())?);
        runner().run(&prop::collection::vec(select(endings), 1..8), |endings| {
            let lines = text.lines().zip(endings.iter().cycle());
            let text: String = lines.flat_map(|(line, ending)| [line, ending]).collect();
            prop_assert_eq!(&Module::scan(&text)?.kernels(), &expected.0);
            prop_assert_eq!(&inspect(text.as_bytes(), &without_tools())?, &expected.1);
            Ok(())
        })?;
    }
    Ok(())
}
