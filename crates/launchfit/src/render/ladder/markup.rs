//! The two forms of text, and the two things that a story has beside its documents: wrapped prose and diffs.

use crate::render::{Document, plain};
use anstyle::{AnsiColor, Style};

/// Prose is wrapped at this many columns in a terminal.
const WIDTH: usize = 100;

/// How text is written.
#[derive(Clone, Copy)]
pub enum Markup {
    /// For a terminal, with ANSI colours.
    Ansi,
    /// GitHub's Markdown.
    Markdown,
}

impl Markup {
    /// A document in this form.
    pub fn document(self, document: &Document) -> String {
        match self {
            Self::Ansi => document.ansi(),
            Self::Markdown => document.markdown(),
        }
    }

    pub(super) fn prose(self, text: &str) -> String {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        match self {
            _ if text.is_empty() => text,
            Self::Ansi => textwrap::fill(&plain(&text), WIDTH) + "\n",
            Self::Markdown => Document::new().paragraph(text).markdown(),
        }
    }

    /// Lines that start with `+`, `-`, a space, or `@@` for a heading.
    pub(super) fn diff(self, lines: &[String]) -> String {
        match self {
            Self::Markdown if !lines.is_empty() => {
                Document::new().detail(lines).markdown().replacen("`text\n", "`diff\n", 1)
            }
            _ => lines.iter().map(|line| paint(line)).collect(),
        }
    }
}

fn paint(line: &str) -> String {
    let style = match line.chars().next() {
        Some('+') => AnsiColor::Green.on_default(),
        Some('-') => AnsiColor::Red.on_default(),
        Some('@') => Style::new().dimmed(),
        _ => Style::new(),
    };
    format!("  {style}{}{style:#}\n", plain(line))
}
