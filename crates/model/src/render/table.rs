//! A table that can be shown in a terminal or in Markdown.

use comfy_table::{CellAlignment, presets};

use crate::text::{markdown, markdown_code, plain};

/// A name longer than this is set outside the column's width, so that it does not widen every row.
const WIDEST_CELL: usize = 100;

/// How a column is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Align {
    /// Words.
    Left,
    /// Numbers.
    Right,
    /// Names from source code: on the left, and as code in Markdown.
    Code,
}

/// Rows of unescaped text under headings. If every heading is empty, a terminal shows none.
#[derive(Clone, Debug, Default)]
pub struct Table {
    headings: Vec<String>,
    aligns: Vec<Align>,
    rows: Vec<Vec<String>>,
}

impl Table {
    /// A table with these columns and no rows.
    pub fn new(columns: &[(&str, Align)]) -> Self {
        let (headings, aligns) = columns.iter().map(|&(heading, align)| (heading.to_owned(), align)).unzip();
        Self { headings, aligns, rows: Vec::new() }
    }

    /// Adds a row.
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl Into<String>>) -> &mut Self {
        self.rows.push(cells.into_iter().map(Into::into).collect());
        self
    }

    /// Whether it has no rows.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub(super) fn has_headings(&self) -> bool {
        self.headings.iter().any(|heading| !heading.is_empty())
    }

    /// The first cell of each row.
    #[doc(hidden)]
    pub fn first_column(&mut self) -> impl Iterator<Item = &mut String> {
        self.rows.iter_mut().filter_map(|row| row.first_mut())
    }

    /// Its lines in a terminal, the headings first.
    pub(super) fn lines(&self) -> Vec<String> {
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING);
        let headings = self.has_headings().then_some(&self.headings);
        let mut long_cells = Vec::new();
        for row in headings.into_iter().chain(&self.rows) {
            let mut cells: Vec<_> = row.iter().map(|cell| plain(cell).into_owned()).collect();
            let long = cells.iter_mut().filter(|cell| cell.len() > WIDEST_CELL);
            long_cells.push(long.map(std::mem::take).collect::<Vec<_>>());
            table.add_row(cells);
        }
        for (column, &align) in table.column_iter_mut().zip(&self.aligns) {
            column.set_padding((0, 2));
            if align == Align::Right {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        let mut lines = Vec::new();
        for (line, long) in table.lines().zip(long_cells) {
            lines.extend(long);
            lines.push(line.trim_end().to_owned());
        }
        lines
    }

    pub(super) fn markdown(&self) -> String {
        let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let rule = |&align| if align == Align::Right { "--:" } else { "---" }.to_owned();
        let cell = |(text, &align): (&String, &Align)| match align {
            // A backslash before a bar would undo the bar's escape inside a code span.
            Align::Code if !text.is_empty() && !text.contains("\\|") => markdown_code(text).replace('|', "\\|"),
            _ => markdown(text),
        };
        let mut text = line(self.headings.iter().map(|heading| markdown(heading)).collect());
        text += &line(self.aligns.iter().map(rule).collect());
        for row in &self.rows {
            text += &line(row.iter().zip(&self.aligns).map(cell).collect());
        }
        text
    }
}
