//! Whether a run is of today's code.
//!
//! A fingerprint is `WRITTEN-COMPILED`: a hash of a ladder's sources and settings, and one of its steps' modules, which
//! so covers the crates that they import and the compiler. Version 0.1.0 stored only the first.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hasher;

use serde::Serialize;
use serde_json::{Value, json};

use crate::compile::Code;
use crate::ladder::{Ladder, Step};

/// A hash of what decides a ladder's figures. It is the same in any folder, and after any edit of a comment line.
pub fn fingerprint(ladder: &Ladder) -> String {
    let modules: Vec<_> = own_steps(ladder).map(|step| module(&step.code)).collect();
    format!("{}-{:016x}", written(ladder), hash(json!(modules).to_string().as_bytes()))
}

/// A hash of modules or of C++ sources, without their comments.
pub fn code_fingerprint(texts: &[&'static str]) -> String {
    let modules: Vec<_> = texts.iter().map(|&text| module(&Code::Ptx(text.into()))).collect();
    format!("{:016x}", hash(json!(modules).to_string().as_bytes()))
}

/// Whether a run that was stored with this fingerprint is a run of `ladder`.
pub fn is_current(stored: &str, ladder: &Ladder) -> bool {
    stored == fingerprint(ladder)
}

/// Whether it is at least a run of the same sources and settings.
pub(super) fn has_same_sources(stored: &str, ladder: &Ladder) -> bool {
    stored.split('-').next() == Some(&written(ladder))
}

/// A sweep's steps follow from the first.
fn own_steps(ladder: &Ladder) -> impl Iterator<Item = &Step> {
    ladder.steps.iter().filter(|step| !step.swept)
}

fn hash(bytes: &[u8]) -> u64 {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(bytes);
    hasher.finish()
}

/// The sources without comment lines or indentation, the size of the input, and how each step is built and launched.
fn written(ladder: &Ladder) -> String {
    fn code(text: &str) -> Vec<&str> {
        text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("//")).collect()
    }
    let sources: Vec<_> =
        ladder.sources.iter().map(|(name, text)| (name.trim_end_matches(".rs"), code(text))).collect();
    let steps = own_steps(ladder);
    let steps = steps
        .map(|step| json!([step.name, step.source, step.variant, [settings(&step.build), settings(&step.launch)]]));
    let data = ladder.own.as_ref().map_or(0, |own| own.digest);
    format!("{:016x}", data ^ hash(json!([ladder.len, sources, steps.collect::<Vec<_>>()]).to_string().as_bytes()))
}

/// The settings that are not at their defaults, so that a new kind of setting voids no run.
fn settings<T: Default + Serialize>(chosen: &T) -> BTreeMap<String, Value> {
    let defaults = json!(T::default());
    let chosen = json!(chosen);
    let fields = chosen.as_object().into_iter().flatten();
    fields
        .filter(|&(name, value)| defaults[name] != *value)
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

/// A hash for each function and variable. They are sorted, as their order can follow the hashes in their names.
fn module(code: &Code) -> Vec<u64> {
    let ptx = match code {
        Code::Ptx(ptx) => ptx,
        Code::Cubin(cubin) => return vec![hash(cubin)],
        Code::Unknown => return Vec::new(),
    };
    let mut items = items(ptx);
    items.retain(|item| item.first() != Some(&".section"));
    // A panic's place is data: a path, and a record that points to it beside a line and a column.
    // With `Panic::Report` it is in one table.
    let paths = items.iter().filter_map(|item| path_variable(item));
    let paths: Vec<&str> = paths.chain(["launchfit_panic_sites"]).collect();
    items.retain(|item| !(item.contains(&"=") && item.iter().any(|word| paths.contains(word))));
    let mut hashes: Vec<u64> = items.iter().map(|item| hash(unnamed(item).as_bytes())).collect();
    hashes.sort_unstable();
    hashes
}

/// The words and marks of each top-level item, without comments or line information.
fn items(ptx: &str) -> Vec<Vec<&str>> {
    let is_mark = |c: char| !c.is_ascii_alphanumeric() && !"_$%.".contains(c);
    let (mut items, mut item, mut depth) = (Vec::new(), Vec::new(), 0_i64);
    for line in ptx.lines().map(|line| line.split("//").next().unwrap_or_default().trim()) {
        let first = line.split_whitespace().next().unwrap_or_default();
        let is_debug_label = ["$L__tmp", "$L__func"].iter().any(|label| first.starts_with(label));
        if is_debug_label || [".loc", ".file"].contains(&first) {
            continue;
        }
        for piece in line.split_inclusive(is_mark) {
            let (word, mark) = piece.split_at(piece.trim_end_matches(is_mark).len());
            item.extend([word, mark.trim()].into_iter().filter(|part| !part.is_empty()));
            depth += i64::from(mark == "{") - i64::from(mark == "}");
        }
        let is_header = [".version", ".target", ".address_size"].contains(&first);
        if depth == 0 && (is_header || line.ends_with([';', '}'])) {
            items.push(std::mem::take(&mut item));
        }
    }
    items.push(item);
    items
}

/// The name of the variable that `item` declares, if it holds the path of a Rust file.
fn path_variable<'a>(item: &[&'a str]) -> Option<&'a str> {
    let values = &item[item.iter().position(|&word| word == "=")?..];
    let bytes: Vec<u8> = values.iter().filter_map(|word| word.parse().ok()).filter(|&byte| byte != 0).collect();
    item.iter()
        .copied()
        .find(|word| word.starts_with(|c: char| c.is_alphabetic() || "_$".contains(c)))
        .filter(|_| bytes.ends_with(b".rs"))
}

/// An item with a number for each name that a compiler made up. A mangled name keeps what its source says.
fn unnamed(item: &[&str]) -> String {
    let mut numbers = HashMap::new();
    let words = item.iter().map(|&word| {
        let is_made_up = ["_R", "_Z", "__", "$", "anon", "alloc_", "vtable", "prototype_"]
            .iter()
            .any(|start| word.starts_with(start));
        let has_hash = || word.split(|c: char| !c.is_ascii_hexdigit()).any(|digits| digits.len() >= 16);
        if !is_made_up && (word.starts_with(|c: char| c.is_ascii_digit()) || !has_hash()) {
            return word.to_owned();
        }
        let next = numbers.len();
        let name = || {
            let name = crate::Kernel::new(word).name;
            format!("{}#{next}", if word.starts_with("_R") && name != word { &name } else { "" })
        };
        numbers.entry(word).or_insert_with(name).clone()
    });
    words.collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    const PTX: &str = "// Generated
        .version 7.4
        .global .align 1 .b8 anon_$_32bf_$_0[5] = {97, 46, 114, 115};
        .global .align 8 .u64 anon_$_32bf_$_1[3] = {generic(anon_$_32bf_$_0), 4, 73014444043};
        .global .align 1 .b8 anon_$_32bf_$_2[2] = {10, 20};
        .shared .b8 tile_0123456789abcdef[4];
        .visible .entry a()
        .maxnreg 96
        {
        $L__tmp0:
            .loc 1 12 0
            mov.b64 %rd1, anon_$_32bf_$_1; // callseq 0
            call.uni _RNvNtCs46Yl4A9eVo8_4core9panicking9panic_fmt, ();
        }
        .file 1 \"/home/a.rs\"
        .section .debug_str
        {
        .b8 105,0
        }";

    #[test]
    fn only_code_counts_in_a_module() {
        let with = |old: &str, new: &str| {
            assert!(PTX.contains(old), "{old}");
            module(&Code::Ptx(PTX.replace(old, new).into()))
        };
        let original = with("a", "a");
        for (old, new) in [
            ("Generated", "Made"),
            ("32bf", "77c0"),
            ("0123456789abcdef", "fedcba9876543210"),
            ("Cs46Yl4A9eVo8", "CsfLfy6EI15iL"),
            ("[5] = {97,", "[6] = {47, 97,"),
            ("73014444043", "73014444044"),
            (".loc 1 12 0", ".loc 1 13 0\n$L__tmp1:"),
            ("/home", "/tmp"),
            ("105,0", "106,0"),
            ("\n", "\r\n"),
        ] {
            assert_eq!(with(old, new), original, "{old}");
        }
        for (old, new) in [("7.4", "7.5"), ("96", "80"), ("mov.b64", "not.b64"), ("10, 20", "10, 21"), ("_fmt", "_str")]
        {
            assert_ne!(with(old, new), original, "{old}");
        }
    }
}
