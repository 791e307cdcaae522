//! The suite's own cases, as the build script embedded them.

use std::sync::LazyLock;

use anyhow::{Result, anyhow};

use super::{Code, Ladder};

static CASES: LazyLock<Vec<Ladder>> = LazyLock::new(|| {
    let (json, modules) = embedded::all();
    let mut cases: Vec<Ladder> = serde_json::from_str(json).expect("the build script wrote this from the same types");
    for (step, &ptx) in cases.iter_mut().flat_map(|case| &mut case.steps).zip(modules) {
        step.code = Code::Ptx(ptx.into());
    }
    cases
});

/// It is alone here, and never inlined, so that editing a kernel recompiles little else.
mod embedded {
    #[inline(never)]
    pub fn all() -> (&'static str, &'static [&'static str]) {
        (include_str!(concat!(env!("OUT_DIR"), "/cases.json")), &include!(concat!(env!("OUT_DIR"), "/modules.rs")))
    }
}

/// Every case, in order.
pub fn cases() -> &'static [Ladder] {
    &CASES
}

/// The case of this name.
pub fn case(name: &str) -> Result<&'static Ladder> {
    cases().iter().find(|case| super::is_named(&case.name, name)).ok_or_else(|| {
        let names: Vec<&str> = cases().iter().map(|case| case.name.as_str()).collect();
        anyhow!("there is no case `{name}`: the cases are {}", names.join(", "))
    })
}
