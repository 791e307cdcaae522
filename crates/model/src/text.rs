//! Numbers for people, and escapes that keep a name from acting on a terminal or a page.

use std::borrow::Cow;

/// `73,728`.
pub fn number(value: impl Into<u64>) -> String {
    let digits = value.into().to_string();
    let mut text = String::new();
    for (index, digit) in digits.char_indices() {
        if index > 0 && (digits.len() - index) % 3 == 0 {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// `73,728`, or `-` for an unknown value.
pub fn or_unknown(value: Option<impl Into<u64>>) -> String {
    value.map_or_else(|| "-".to_owned(), number)
}

/// `1 warp`, `1,024 threads`.
pub fn count(value: impl Into<u64>, noun: &str) -> String {
    match value.into() {
        1 => format!("1 {noun}"),
        value => format!("{} {noun}s", number(value)),
    }
}

/// `336 B`, `48 KiB`, `1.62 GiB`.
pub fn size(bytes: u64) -> String {
    let units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    let power = bytes.max(1).ilog2() / 10;
    let scaled = format!("{:.2}", bytes as f64 / (1u64 << (10 * power)) as f64);
    let scaled = scaled.trim_end_matches('0').trim_end_matches('.');
    format!("{scaled} {}", units[power as usize])
}

/// `63%` for 0.625.
pub fn percent(fraction: f64) -> String {
    format!("{}%", (fraction * 100.0).round())
}

/// Whether a character moves the cursor, starts an escape sequence or reorders the text around it.
pub(crate) fn acts(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` on one line of a terminal, with control characters spelled out as `\n` or `\u{1b}`.
pub fn plain(text: &str) -> Cow<'_, str> {
    if !text.contains(acts) {
        return text.into();
    }
    let mut safe = String::new();
    for c in text.chars() {
        match acts(c) {
            true => safe.extend(c.escape_default()),
            false => safe.push(c),
        }
    }
    safe.into()
}

/// `text` on one line of Markdown or in a table's cell, with nothing in it taken as markup, HTML or a mention.
pub fn markdown(text: &str) -> String {
    let chars: Vec<char> = plain(text).chars().collect();
    let alphanumeric = |index: usize| chars.get(index).is_some_and(|c| c.is_alphanumeric());
    let mut safe = String::new();
    for (index, &c) in chars.iter().enumerate() {
        match c {
            '<' => safe += "&lt;",
            '>' => safe += "&gt;",
            '&' => safe += "&amp;",
            // A zero-width space keeps GitHub from notifying a user or making a link.
            '@' => safe += "@&#8203;",
            ':' if chars.get(index + 1) == Some(&'/') => safe += ":&#8203;",
            '_' if alphanumeric(index.wrapping_sub(1)) && alphanumeric(index + 1) => safe.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' => safe.extend(['\\', c]),
            _ => safe.push(c),
        }
    }
    safe
}

/// `text` as a Markdown code span, whatever backticks it holds.
pub fn markdown_code(text: &str) -> String {
    let fence = fence(text, 1);
    let pad = if fence.len() > 1 || text.is_empty() { " " } else { "" };
    format!("{fence}{pad}{}{pad}{fence}", plain(text))
}

/// A run of at least `least` backticks that is longer than any in `text`.
pub(crate) fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_numbers() {
        assert_eq!([0u32, 999, 1000, 1_234_567].map(number), ["0", "999", "1,000", "1,234,567"]);
        assert_eq!(
            [0, 100, 49_152, 1_734_344_704, u64::MAX].map(size),
            ["0 B", "100 B", "48 KiB", "1.62 GiB", "16 EiB"]
        );
    }

    #[test]
    fn names_stay_text() {
        assert_eq!(plain("a\x1b[2J\n\u{202e}"), r"a\u{1b}[2J\n\u{202e}");
        assert_eq!(markdown("<b>|_sm_90*"), r"&lt;b&gt;\|\_sm_90\*");
        assert_eq!(markdown_code("a`b"), "`` a`b ``");
    }
}
