//! A report as a sequence of blocks, which can be shown in a terminal or as Markdown.

use std::fmt::{self, Write};

use anstyle::{AnsiColor, Style};

use super::Table;
use crate::text::{fence, markdown, markdown_code, plain};

/// The label that opens a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tone {
    /// `error:`
    Error,
    /// `warning:`
    Warning,
    /// `ok:`
    Ok,
    /// `unknown:`
    Unknown,
    /// `note:`
    Note,
    /// `help:`
    Help,
}

impl Tone {
    fn label(self) -> (&'static str, Style) {
        let (label, colour) = match self {
            Self::Error => ("error", AnsiColor::Red),
            Self::Warning => ("warning", AnsiColor::Yellow),
            Self::Ok => ("ok", AnsiColor::Green),
            Self::Unknown => ("unknown", AnsiColor::Magenta),
            Self::Note => ("note", AnsiColor::Blue),
            Self::Help => ("help", AnsiColor::Cyan),
        };
        (label, colour.on_default().bold())
    }
}

#[derive(Clone, Debug)]
enum Block {
    Heading(String),
    Message(Tone, String),
    Paragraph(String),
    Table(Table),
    Detail(Vec<String>),
    /// Escaped text with colours for a terminal, and the same content for Markdown.
    Drawn(String, Document),
}

/// A report. All text goes in unescaped; in messages and paragraphs, `backticks` mark code.
///
/// `Display` gives it for a terminal, without colour.
#[derive(Clone, Debug, Default)]
pub struct Document {
    blocks: Vec<Block>,
}

impl Document {
    /// An empty report.
    pub fn new() -> Self {
        Self::default()
    }

    fn push(&mut self, block: Block) -> &mut Self {
        self.blocks.push(block);
        self
    }

    /// Adds a heading.
    pub fn heading(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Heading(text.into()))
    }

    /// Adds a line such as `error: text`.
    pub fn message(&mut self, tone: Tone, text: impl Into<String>) -> &mut Self {
        self.push(Block::Message(tone, text.into()))
    }

    /// Adds a line of prose.
    pub fn paragraph(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Paragraph(text.into()))
    }

    /// Adds a table.
    pub fn table(&mut self, table: Table) -> &mut Self {
        self.push(Block::Table(table))
    }

    /// Adds lines whose spacing matters: indented in a terminal, fenced in Markdown.
    pub fn detail(&mut self, lines: impl IntoIterator<Item = impl Into<String>>) -> &mut Self {
        self.push(Block::Detail(lines.into_iter().map(Into::into).collect()))
    }

    /// Adds what has its own layout in a terminal. Markdown shows `parts`.
    #[doc(hidden)]
    pub fn drawn(&mut self, ansi: String, parts: Self) -> &mut Self {
        self.push(Block::Drawn(ansi, parts))
    }

    /// Adds all of another report.
    pub fn append(&mut self, other: Self) -> &mut Self {
        self.blocks.extend(other.blocks);
        self
    }

    /// The report for a terminal, with ANSI colours. Write it to an `anstream` stream, which removes them where unwanted.
    pub fn ansi(&self) -> String {
        fmt::from_fn(|f| self.terminal(f, true)).to_string()
    }

    /// The report in GitHub's Markdown.
    pub fn markdown(&self) -> String {
        let blocks = self.blocks.iter().map(|block| match block {
            Block::Heading(text) => format!("### {}\n", prose(text)),
            Block::Message(tone, text) => format!("**{}:** {}\n", tone.label().0, prose(text)),
            Block::Paragraph(text) => format!("{}\n", paragraph(text)),
            Block::Table(table) => table.markdown(),
            Block::Drawn(_, parts) => parts.markdown(),
            Block::Detail(lines) => {
                let body: String = lines.iter().map(|line| format!("{}\n", plain(line))).collect();
                let fence = fence(&body, 3);
                format!("{fence}text\n{body}{fence}\n")
            }
        });
        blocks.collect::<Vec<_>>().join("\n")
    }

    fn terminal(&self, out: &mut impl Write, colour: bool) -> fmt::Result {
        let paint = |style| if colour { style } else { Style::new() };
        let bold = paint(Style::new().bold());
        let mut previous = None;
        for block in &self.blocks {
            match (previous.replace(block), block) {
                (None, _) | (Some(Block::Message(..)), Block::Message(Tone::Note | Tone::Help, _)) => {}
                _ => writeln!(out)?,
            }
            match block {
                Block::Heading(text) => writeln!(out, "{bold}{}{bold:#}", plain(text))?,
                Block::Message(tone, text) => {
                    let (label, style) = tone.label();
                    let style = paint(style);
                    writeln!(out, "{style}{label}:{style:#} {}", plain(text))?;
                }
                Block::Paragraph(text) => writeln!(out, "{}", plain(text))?,
                Block::Drawn(ansi, _) if colour => writeln!(out, "{ansi}")?,
                Block::Drawn(ansi, _) => writeln!(out, "{}", anstream::adapter::strip_str(ansi))?,
                Block::Table(table) => {
                    for (index, line) in table.lines().iter().enumerate() {
                        let style = if index == 0 && table.has_headings() { bold } else { Style::new() };
                        writeln!(out, "{style}{line}{style:#}")?;
                    }
                }
                Block::Detail(lines) => {
                    for line in lines {
                        writeln!(out, "{}", format!("  {}", plain(line)).trim_end())?;
                    }
                }
            }
        }
        Ok(())
    }
}

impl fmt::Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.terminal(f, false)
    }
}

/// Prose that starts a line, where an indent makes code, and `-`, `+` or `1.` a list or a rule.
fn paragraph(text: &str) -> String {
    let mut line = prose(text.trim_start());
    let after = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_numbered = after.len() < line.len() && matches!(after.as_bytes(), [b'.' | b')'] | [b'.' | b')', b' ', ..]);
    if is_numbered || line.starts_with(['-', '+']) {
        line.insert(line.len() - after.len(), '\\');
    }
    line
}

/// Escapes a line for Markdown, and keeps its code spans if they are all closed and none touches another.
fn prose(text: &str) -> String {
    if text.matches('`').count() % 2 == 1 || text.contains("``") {
        return markdown(text);
    }
    let escapes = [markdown, markdown_code].into_iter().cycle();
    text.split('`').zip(escapes).map(|(part, escape)| escape(part)).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_paragraph_opens_no_list_rule_or_code() {
        let lines = ["- 5 registers", "---", "+ 1", "2. Then", "    3)", "2.5 times"].map(super::paragraph);
        assert_eq!(lines, [r"\- 5 registers", r"\---", r"\+ 1", r"2\. Then", r"3\)", "2.5 times"]);
    }
}
