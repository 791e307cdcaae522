//! Undoes what terminals, forums and editors do to a line of a log.

use crate::read::text::skip_colour;

/// Text that stands for other text: HTML, string escapes, Markdown escapes, and UTF-8 read as Windows-1252.
const STAND_INS: &[(&str, &str)] = &[
    ("<br>", "\n"),
    ("<br/>", "\n"),
    ("<br />", "\n"),
    ("<BR>", "\n"),
    ("&amp;", "&"),
    ("&lt;", "<"),
    ("&gt;", ">"),
    ("&nbsp;", " "),
    ("&quot;", "'"),
    ("&apos;", "'"),
    ("&lsquo;", "'"),
    ("&rsquo;", "'"),
    ("&#39;", "'"),
    ("&#039;", "'"),
    ("&#x27;", "'"),
    ("&#8216;", "'"),
    ("&#8217;", "'"),
    ("\\\\n", "\n"),
    ("\\r\\n", "\n"),
    ("\\n", "\n"),
    ("\\t", " "),
    ("\\'", "'"),
    ("\\\"", "'"),
    ("\\_", "_"),
    ("\\*", "*"),
    ("\\[", "["),
    ("\\]", "]"),
    ("â€˜", "'"),
    ("â€™", "'"),
    ("Â\u{a0}", " "),
];

/// Returns `line` with plain quotes and spaces and no colours. Hidden line breaks become `\n`.
pub(super) fn clean(line: &str) -> String {
    let mut clean = String::with_capacity(line.len());
    let mut rest = line;
    while let Some(next) = rest.chars().next() {
        if !matches!(next, 'a'..='z' | 'A'..='Z' | '0'..='9' | ' ' | '_') {
            if let Some(after) = skip_colour(rest) {
                rest = after;
                continue;
            }
            if let Some((from, to)) = STAND_INS.iter().find(|(from, _)| rest.starts_with(from)) {
                clean.push_str(to);
                rest = &rest[from.len()..];
                continue;
            }
        }
        rest = &rest[next.len_utf8()..];
        match next {
            '‘' | '’' | '“' | '”' | '„' | '‚' | '′' | '´' | '"' => clean.push('\''),
            '\r' | '\u{c}' | '\u{85}' | '\u{2028}' | '\u{2029}' => clean.push('\n'),
            '…' => clean.push_str("..."),
            '−' => clean.push('-'),
            '\u{ff01}'..='\u{ff5e}' => clean.extend(char::from_u32(u32::from(next) - 0xfee0)),
            // What was not UTF-8 is a curly quote or a no-break space, and a name reads without its quotes.
            _ if next == '\u{fffd}' || next.is_whitespace() => clean.push(' '),
            _ if is_invisible(next) => {}
            _ => clean.push(next),
        }
    }
    clean
}

fn is_invisible(letter: char) -> bool {
    letter.is_control()
        || matches!(letter, '\u{ad}' | '\u{feff}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}')
}
