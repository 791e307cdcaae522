//! Kernel names as they stand in a pasted log.

use super::cursor::Cursor;
use crate::model::kernel::demangle;
use crate::read::limits;

/// Reads a name in quotes. If the quotes are lost, the name ends with its line or before ` for sm_`.
pub(super) fn quoted(text: Cursor<'_>) -> (String, Cursor<'_>) {
    let text = text.rest();
    let inner = text.trim_start_matches(['\'', '`']);
    let closed = inner.split_once('\'').filter(|_| inner.len() < text.len());
    let (name, rest) = closed.unwrap_or_else(|| {
        let line = first_line(inner);
        inner.split_at(line.find(" for ").unwrap_or(line.len()))
    });
    (repair(&name.replace('\n', "")), Cursor::new(rest))
}

/// Reads a name that runs to the end of its line, and over the next lines if it was wrapped.
pub(super) fn bare(text: &str) -> String {
    let mut lines = text.trim_ascii_start().split('\n');
    let mut name = lines.next().unwrap_or_default().to_owned();
    let is_word = |line: &&str| line.chars().all(|c| c.is_alphanumeric() || "_$.".contains(c));
    let is_demangled = name.contains(['(', '<', ' ']);
    if is_demangled && !name.ends_with(')') {
        name.extend(lines);
    } else {
        name.extend(lines.take_while(is_word));
    }
    repair(&name)
}

pub(super) fn first_line(text: &str) -> &str {
    text.split('\n').next().unwrap_or_default()
}

/// Puts back the outer underscores of a mangled name, which Markdown takes for emphasis.
pub(super) fn repair(name: &str) -> String {
    let name = name.trim_matches([' ', '`', '\'']);
    let eaten = name.trim_matches('*');
    if !eaten.starts_with('Z') || name.len() as u64 > limits::NAME_BYTES {
        return name.to_owned();
    }
    [format!("_{eaten}"), format!("_{eaten}_")]
        .into_iter()
        .find(|whole| demangle(whole) != *whole)
        .unwrap_or_else(|| name.to_owned())
}

/// Whether two spellings can be one name, when either may be cut short with `...` or have lost characters to Markdown.
pub(super) fn same(one: &str, other: &str) -> bool {
    let plain = |name: &str| name.replace(['_', '*', ' '], "");
    let is_cut_from = |cut: &str, whole: &str| {
        cut.split_once("...")
            .is_some_and(|(start, end)| whole.starts_with(start) && (whole.ends_with(end) || whole.contains("...")))
    };
    let (one, other) = (plain(one), plain(other));
    one == other || is_cut_from(&one, &other) || is_cut_from(&other, &one)
}
