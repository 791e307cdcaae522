//! A module reduced to what can be a cause. PTX and machine code both come down to this.

use std::ops::Range;
use std::sync::Arc;

use super::origin::Origin;
use super::{Cause, Site};
use crate::model::kernel::demangle;

/// The starts of the names of functions that are not the user's.
const LIBRARY_NAMES: [&str; 12] = [
    "core::",
    "alloc::",
    "compiler_builtins::",
    "launchfit_device::",
    "cuda_std::",
    "std::",
    "cuda::",
    "thrust::",
    "cub::",
    "*const ",
    "*mut ",
    "__",
];

#[derive(Debug)]
pub(super) struct Code {
    pub routines: Vec<Routine>,
    /// The routines that a call through a pointer may reach.
    pub pointer_targets: Vec<usize>,
    /// Whether ptxas compiles it without optimising.
    pub unoptimised: bool,
}

impl Code {
    pub fn new(mut routines: Vec<Routine>, pointer_targets: Vec<usize>, unoptimised: bool) -> Self {
        // Where the user's code has lines, a function that has none came ready-built.
        if routines.iter().any(|routine| routine.has_users_lines) {
            routines.iter_mut().for_each(|routine| routine.owns_all = routine.is_entry);
        }
        Self { routines, pointer_targets, unoptimised }
    }
}

/// A kernel or a function.
#[derive(Debug)]
pub(super) struct Routine {
    pub name: Name,
    is_entry: bool,
    /// The origin of its first instruction that has one.
    pub start: Origin,
    has_users_lines: bool,
    /// Whether its code is charged to it even where that has no line.
    owns_all: bool,
    pub events: Vec<Event>,
}

impl Routine {
    pub fn new<'a>(name: Name, is_entry: bool, mut origins: impl Iterator<Item = &'a Origin> + Clone) -> Self {
        let start = origins.clone().find(|origin| origin.charged.is_some());
        Self {
            owns_all: is_entry || start.is_none() && !name.is_library(),
            name,
            is_entry,
            start: start.cloned().unwrap_or_default(),
            has_users_lines: origins.any(Origin::is_users),
            events: Vec::new(),
        }
    }

    /// Whether code of this origin is charged to this routine. If not, it is charged to the call that leads here.
    pub fn owns(&self, origin: &Origin) -> bool {
        self.owns_all || origin.is_users()
    }

    /// The site for code that this routine owns.
    pub fn site(&self, origin: &Origin, callee: Option<&Name>) -> Site {
        // A library's line alone would mislead, unless the whole kernel is in that library.
        let is_telling = origin.is_users() || !self.has_users_lines;
        let location = origin.charged.clone().filter(|_| is_telling);
        let inlined_from = origin.innermost.clone();
        Site {
            inlined_from: inlined_from.filter(|inner| Some(inner) != location.as_ref()),
            location,
            function: self.name.text.clone(),
            callee: callee.map(|callee| callee.text.clone()),
        }
    }
}

#[derive(Debug)]
pub(super) struct Event {
    pub act: Act,
    pub origin: Origin,
    /// The PTX instructions to rewrite to take it out. Empty if it cannot be.
    pub spans: Vec<Range<usize>>,
}

#[derive(Debug)]
pub(super) enum Act {
    /// A call by name, with the routine if the module has its body.
    Call(Name, Option<usize>),
    CallPointer,
    /// It builds a message's arguments, for the panic or the printf that it leads straight to, if there is one.
    Packs(Option<Cause>),
    /// The use of an array of this many bytes.
    Array(u64),
    Is(Cause),
}

/// The demangled name of a function, and what calling it means.
#[derive(Clone, Debug)]
pub(super) struct Name {
    pub text: Arc<str>,
    pub cause: Option<Cause>,
}

impl Name {
    pub fn new(symbol: &str) -> Self {
        let text = demangle(symbol);
        Self { cause: cause_of_calling(&text), text: text.into() }
    }

    pub fn is_library(&self) -> bool {
        let path = self.text.trim_start_matches(['<', '&']);
        let is_listed = LIBRARY_NAMES.iter().any(|start| path.starts_with(start));
        is_listed && !path.starts_with("__main__") || path.contains(" as core::")
    }

    /// Whether only a build with debug assertions or overflow checks calls it.
    pub fn is_debug_check(&self) -> bool {
        let last = self.text.rsplit("::").next().unwrap_or_default();
        let checked = last.strip_prefix("panic_const_");
        let operation = checked.and_then(|rest| rest.strip_suffix("_overflow"));
        self.text.starts_with("core::") && last.ends_with("_pointer_dereference")
            || last == "precondition_check"
            || operation.is_some_and(|operation| !matches!(operation, "div" | "rem"))
    }
}

fn cause_of_calling(name: &str) -> Option<Cause> {
    let starts = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    let in_core = name.trim_start_matches('<').starts_with("core::");

    let is_panic = starts(&["core::panicking::", "__assertfail", "__assert_fail"])
        || name.ends_with("rust_begin_unwind")
        || in_core && has(&["_fail", "::do_panic", "::panic_"])
        || starts(&["julia_", "j_"]) && has(&["throw"])
        || starts(&["gpu_report_exception", "gpu_signal_exception"]);
    let is_slow_path = starts(&["__cuda_sm"]) && has(&["_div_", "_rem_"]);

    // These only pack a message's arguments, and an unoptimised build calls them before every panic.
    let packs = starts(&["core::fmt::rt::", "<core::fmt::rt::", "core::fmt::Arguments::", "<core::fmt::Arguments>"]);

    Some(match name {
        _ if is_panic => Cause::PanicPath,
        _ if packs => return None,
        _ if starts(&["core::fmt::", "<core::fmt::"]) || has(&[" as core::fmt::"]) => Cause::Formatting,
        "vprintf" => Cause::Printf,
        "malloc" | "free" | "__nv_aligned_device_malloc_impl" => Cause::DeviceHeap,
        _ if is_slow_path && has(&["_s64", "_u64"]) => Cause::DivisionI64,
        _ if is_slow_path && has(&["_f64"]) => Cause::DivisionF64,
        _ if is_slow_path && has(&["_f32"]) => Cause::DivisionF32,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_what_a_call_means() {
        for (name, cause) in [
            ("core::option::unwrap_failed", Some(Cause::PanicPath)),
            ("julia_throw_boundserror_1234", Some(Cause::PanicPath)),
            ("<f64 as core::fmt::Display>::fmt", Some(Cause::Formatting)),
            ("__cuda_sm20_rem_u64", Some(Cause::DivisionI64)),
            ("__cuda_sm20_div_f64_slowpath_v2", Some(Cause::DivisionF64)),
            ("__cuda_sm20_dblrcp_rn_slowpath_v3", None),
            ("solver::on_failure", None),
        ] {
            assert_eq!(Name::new(name).cause, cause, "{name}");
        }
    }
}
