//! What the suite needs of PTX as text: its kernels' parameters and bounds, and its source files.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::Build;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("it is a constant")
}

/// A kernel up to its body: its symbol, then its parameters and directives.
static HEAD: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^([^/\n]*?\.entry\s+([\w$]+))((?://.*|[^{;])*)\{"));

/// The words of each parameter of the kernel `symbol`, such as `.param .u64 .ptr .align 1 blur_param_0`.
pub fn parameters(ptx: &str, symbol: &str) -> Option<Vec<String>> {
    let head = HEAD.captures_iter(ptx).find(|head| &head[2] == symbol)?;
    let head = pattern(r"//.*").replace_all(&head[3], "");
    Some(pattern(r"\.param[^,)]*").find_iter(&head).map(|found| found.as_str().trim().to_owned()).collect())
}

/// The path of each source file, by its number.
pub fn files(ptx: &str) -> HashMap<&str, &str> {
    let entries = ptx.lines().filter_map(|line| line.trim_start().strip_prefix(".file")?.split_once('"'));
    entries.filter_map(|(number, rest)| Some((number.trim(), rest.split('"').next()?))).collect()
}

/// The number of the file on each line directive, from the start of the kernel `symbol`.
pub fn files_of<'a>(ptx: &'a str, symbol: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let start =
        HEAD.captures_iter(ptx).find(|head| &head[2] == symbol).map_or(ptx.len(), |head| head.get_match().end());
    let words = ptx[start..].lines().map(str::split_whitespace);
    words.filter_map(|mut words| words.next().filter(|&word| word == ".loc").and(words.next()))
}

/// `ptx` with the cap or the launch bound of `build` on every kernel, in place of those that would contradict it.
pub fn bounded(ptx: &str, build: &Build) -> String {
    let (old, new) = match (build.max_registers, build.launch_bound) {
        (Some(registers), _) => ("maxnreg|minnctapersm", format!(".maxnreg {registers}")),
        (None, Some(threads)) => ("maxnreg|minnctapersm|maxntid", format!(".maxntid {threads}")),
        (None, None) => return ptx.to_owned(),
    };
    let old = pattern(&format!(r"\.({old})\s+\d+(\s*,\s*\d+)*"));
    let head = |head: &Captures<'_>| format!("{}{}\n{new}\n{{", &head[1], old.replace_all(&head[3], "").trim_end());
    HEAD.replace_all(ptx, head).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    const PTX: &str = "// .entry a\n.visible .entry a(\n.param .u64 p, // {first}\n.param .f32 q\n)\n.maxntid 8, 8, 1\n\
        .minnctapersm 2\n{\n}\n.func f()\n{\n}\n.entry b() {}";

    #[test]
    fn reads_parameters() {
        assert_eq!(parameters(PTX, "a").unwrap(), [".param .u64 p", ".param .f32 q"]);
        assert_eq!((parameters(PTX, "b"), parameters(PTX, "f")), (Some(Vec::new()), None));
    }

    #[test]
    fn bounds_every_kernel_and_no_function() {
        let capped = bounded(PTX, &Build { max_registers: Some(64), ..Build::default() });
        assert!(
            capped.ends_with(")\n.maxntid 8, 8, 1\n.maxnreg 64\n{\n}\n.func f()\n{\n}\n.entry b()\n.maxnreg 64\n{}")
        );
        let bound = bounded(&capped, &Build { launch_bound: Some(512), ..Build::default() });
        assert!(bound.ends_with("q\n)\n.maxntid 512\n{\n}\n.func f()\n{\n}\n.entry b()\n.maxntid 512\n{}"), "{bound}");
    }
}
