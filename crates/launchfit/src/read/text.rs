//! Bytes to text, and text without the colours of a terminal.

use std::borrow::Cow;

use super::{Error, limits};

/// How much of the input is looked at to tell text from other data.
const SAMPLE_BYTES: usize = 4096;

/// The escape character, and the ways in which it is spelled once it is no longer one.
const ESCAPES: &[&str] = &["\x1b", "␛", "\u{fffd}", "^[", "\\x1b", "\\033", "\\u001b", "\\e"];

/// A log may hold a few control bytes, and any number of NULs. Random bytes hold one in fourteen.
pub(crate) fn is_text(bytes: &[u8]) -> bool {
    let sample = bytes.iter().take(SAMPLE_BYTES * SAMPLE_BYTES).filter(|&&byte| byte != 0).take(SAMPLE_BYTES);
    let controls = sample.clone().filter(|byte| matches!(byte, 1..=6 | 14..=23 | 26 | 30 | 31)).count();
    let length = sample.count();
    controls <= 1 + length / 32 && (length > 0 || bytes.is_empty())
}

/// The text without NULs, which end a C buffer and pad wide characters.
pub(crate) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    limits::check("bytes of text", bytes.len(), limits::TEXT_BYTES)?;
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    Ok(if text.contains('\0') { text.replace('\0', "").into() } else { text })
}

/// What follows the terminal control sequence that `text` starts with.
pub(super) fn skip_colour(text: &str) -> Option<&str> {
    let escaped = ESCAPES.iter().find_map(|escape| text.strip_prefix(escape));
    if let Some(after) = escaped.and_then(|after| after.strip_prefix("(B")) {
        return Some(after);
    }
    let parameters = escaped.unwrap_or(text).strip_prefix('[')?;
    let last = parameters.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';' || c == '?');
    match escaped {
        Some(_) => last.strip_prefix(|c: char| c.is_ascii_alphabetic()),
        // A paste often loses the escape character and keeps the `[0m`.
        None if last.len() < parameters.len() => last.strip_prefix('m'),
        None => None,
    }
}

/// Source code as the ASCII that ptxas insists on, even in comments and file names. Every line keeps its number.
pub(super) fn source(text: &str) -> Cow<'_, str> {
    let mut rest = text.trim_end_matches('\x1a');
    if rest.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t')) {
        return rest.into();
    }
    let mut source = String::with_capacity(rest.len());
    while let Some(next) = rest.chars().next() {
        if let Some(after) = Some(rest).filter(|_| next == '\x1b').and_then(skip_colour) {
            rest = after;
            continue;
        }
        rest = &rest[next.len_utf8()..];
        match next {
            '\r' if rest.starts_with(['\r', '\n']) => {}
            '\r' | '\n' => source.push('\n'),
            '“' | '”' => source.push('"'),
            '\t' | ' '..='~' => source.push(next),
            _ if next.is_whitespace() || matches!(next, '\u{fffd}' | '\u{feff}') => source.push(' '),
            _ if next.is_control() => {}
            _ => source.push('?'),
        }
    }
    source.into()
}
