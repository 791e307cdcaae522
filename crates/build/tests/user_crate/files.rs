//! Runs each file of `tests/kernels`. It is the source of a kernel crate after its prelude, with lines that say what must
//! come of it:
//!
//! ```text
//! //@ build: debug sm_90           the lines below are about a build with these settings, and at first with none
//! //@ has: ld.const | st.shared    the PTX has each of these
//! //@ blur lacks: __local_depot    the kernel `blur` has none of these
//! //@ once: bar.sync               exactly one line has it, and so for `twice`
//! //@ before: ld.global | st.global    the last of one comes before the first of the other
//! //@ error: cannot be named       the build fails, and says each of these
//! ```

use std::fs;
use std::path::{Path, PathBuf};

use launchfit_build::{Panic, Profile, PtxBuilder};

use crate::{Outcome, with_prelude};

/// The lowering finds this crate's functions by name, so the files that use it get a newer one than the workspace has locked.
const HALF: &str = "half = { version = '2.7', default-features = false }";

pub fn all() -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/kernels");
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

pub fn check(path: &Path) -> Outcome {
    let source = fs::read_to_string(path)?;
    let cuda_std = Path::new(env!("CARGO_MANIFEST_DIR")).join("../cuda-std");
    let cuda_std =
        format!("cuda_std = {{ package = 'launchfit-cuda-std', path = {cuda_std:?}, default-features = false }}");
    let half = if source.contains("half::") { HALF } else { "" };
    let plain = with_prelude("file", &format!("libm = '0.2'\n{cuda_std}\n{half}"), &source);
    let (mut builder, mut checks) = (plain.clone(), 0);
    for line in source.lines().filter_map(|line| line.strip_prefix("//@ ")) {
        let (head, rest) = line.split_once(':').ok_or(line)?;
        if head == "build" {
            builder = rest.split_whitespace().fold(plain.clone(), with_setting);
            continue;
        }
        let (name, verb) = head.split_once(' ').unwrap_or(("", head));
        let text = match (builder.build(), verb) {
            (Ok(_), "error") => return Err(format!("it builds, and should say{rest}").into()),
            (Ok(ptx), _) => part(&fs::read_to_string(ptx)?, name),
            (Err(error), "error") => error.to_string(),
            (Err(error), _) => return Err(error.into()),
        };
        if let ("before", Some((one, other))) = (verb, rest.trim().split_once(" | ")) {
            let places = text.rfind(one).zip(text.find(other));
            assert!(places.is_some_and(|(one, other)| one < other), "`{line}` does not hold in\n{text}");
            checks += 1;
            continue;
        }
        for wanted in rest.split(" | ").map(str::trim) {
            let count = text.matches(wanted).count();
            let holds = match verb {
                "has" | "error" => count > 0,
                "lacks" => count == 0,
                "once" => count == 1,
                "twice" => count == 2,
                _ => panic!("`{verb}` is no check"),
            };
            assert!(holds, "`{wanted}` comes {count} times, against `{line}`, in\n{text}");
            checks += 1;
        }
    }
    assert!(checks > 0, "the file checks nothing");
    Ok(())
}

fn with_setting(builder: PtxBuilder, word: &str) -> PtxBuilder {
    match word.split_once('=') {
        Some(("max_registers", count)) => builder.max_registers(count.parse().unwrap()),
        Some((key, value)) => builder.cfg(key, value),
        None if word == "debug" => builder.profile(Profile::Debug),
        None if word == "trap" => builder.panic(Panic::Trap),
        None if word == "fma_contraction" => builder.fma_contraction(true),
        None if word == "flush_to_zero" => builder.flush_to_zero(true),
        None if word == "fast_div" => builder.fast_div(true),
        None if word == "fast_sqrt" => builder.fast_sqrt(true),
        None if word == "own_libm" => builder.libm_from_libdevice(false),
        None => builder.arch(word),
    }
}

/// One kernel, or with no name the whole module, with single spaces between its words.
fn part(ptx: &str, name: &str) -> String {
    let entry = || ptx.split_once(&format!(".entry {name}(")).unwrap_or_else(|| panic!("there is no {name}")).1;
    let text = if name.is_empty() { ptx } else { entry().split_once("\n}").unwrap().0 };
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n").collect()
}
