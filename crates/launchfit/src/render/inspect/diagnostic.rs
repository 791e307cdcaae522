//! A message with source lines, laid out as rustc does it.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::words::short;
use crate::inspect::{Site, Sources};
use crate::render::{Document, Tone, plain};

/// Wide enough that the renderer never cuts a line that [`Sources`] has kept.
const WIDTH: usize = 400;

/// All text in it is unescaped.
#[derive(Clone, Debug)]
pub(super) struct Diagnostic {
    pub tone: Tone,
    pub title: String,
    marks: Vec<Mark>,
    pub footers: Vec<(Tone, String)>,
}

/// A site, and what is said of it.
#[derive(Clone, Debug)]
struct Mark {
    site: Site,
    path: String,
    source: Option<String>,
    label: String,
    is_primary: bool,
}

impl Diagnostic {
    pub fn new(tone: Tone, title: String) -> Self {
        Self { tone, title, marks: Vec::new(), footers: Vec::new() }
    }

    pub fn mark(&mut self, site: &Site, label: String, is_primary: bool, sources: &Sources) {
        let source = site.location.as_ref().and_then(|at| sources.line(at));
        self.marks.push(Mark {
            site: site.clone(),
            path: site.location.as_ref().map(|at| sources.path(at)).unwrap_or_default(),
            source: source.filter(|line| !line.trim().is_empty()).map(str::to_owned),
            label,
            is_primary,
        });
    }

    pub fn add_to(&self, document: &mut Document) {
        let title = level(self.tone).primary_title(plain(&self.title));
        let footers = self.footers.iter().map(|(tone, text)| level(*tone).message(plain(text)));
        let whole = self.with_marks(Group::with_title(title)).elements(footers);
        let excerpt = draw(self.with_marks(Group::with_level(level(self.tone))), false);
        let mut parts = Document::new();
        parts.message(self.tone, &self.title).detail(excerpt.lines());
        for (tone, text) in &self.footers {
            parts.message(*tone, text);
        }
        document.drawn(draw(whole, true), parts);
    }

    fn with_marks<'a>(&'a self, mut group: Group<'a>) -> Group<'a> {
        let (mut shown, unshown): (Vec<_>, Vec<_>) = self.marks.iter().partition(|m| m.source.is_some());
        while let Some(first) = shown.first() {
            let file = first.site.order().1;
            let in_file = shown.extract_if(.., |mark| mark.site.order().1 == file);
            group = group.element(snippet(in_file.collect()));
        }
        group.elements(unshown.into_iter().map(|mark| {
            let at = match &mark.site.location {
                Some(location) => format!("{}:{}", mark.path, location.line),
                None => format!("in `{}`", short(&mark.site.function)),
            };
            Origin::path(plain(&format!("{at}: {}", mark.label)).into_owned())
        }))
    }
}

fn level(tone: Tone) -> Level<'static> {
    match tone {
        Tone::Warning => Level::WARNING,
        Tone::Help => Level::HELP,
        _ => Level::NOTE,
    }
}

fn draw(group: Group<'_>, colour: bool) -> String {
    let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
    renderer.term_width(WIDTH).render(&[group])
}

/// The marked lines of one file. The lines between them are not known, so each gap is filled with `...`.
fn snippet(mut marks: Vec<&Mark>) -> Snippet<'_, annotate_snippets::Annotation<'_>> {
    marks.sort_by_key(|mark| mark.site.order());
    let (path, first) = (&marks[0].path, marks[0].site.order().2);
    let (mut text, mut number, mut line_start) = (String::new(), first, 0);
    let mut annotations = Vec::new();
    for mark in marks {
        let source = mark.source.as_deref().unwrap_or_default();
        let safe = |text: &str| plain(&text.replace('\t', "    ")).into_owned();
        let line = mark.site.order().2;
        if text.is_empty() || line > number {
            for _ in number..line {
                text += "\n...";
            }
            text.truncate(text.len().saturating_sub(3));
            (number, line_start) = (line, text.len());
            text += &safe(source);
        }
        let column = mark.site.location.as_ref().and_then(|location| location.column);
        let Range { start, end } = expression(source, column);
        let at = |offset: usize| line_start + safe(&source[..offset]).len();
        let kind = if mark.is_primary { AnnotationKind::Primary } else { AnnotationKind::Context };
        annotations.push(kind.span(at(start)..at(end)).label(plain(&mark.label)));
    }
    let snippet = Snippet::source(text).line_start(first as usize);
    snippet.path(plain(path)).annotations(annotations)
}

/// What to underline: from `column` to the end of its expression, or else the whole line.
fn expression(line: &str, column: Option<u32>) -> Range<usize> {
    let indent = line.len() - line.trim_start().len();
    let start = column.and_then(|column| line.char_indices().nth(column as usize - 1));
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let opens = |&(start, c): &(usize, char)| start > indent && !c.is_whitespace() && !line[..start].ends_with(is_word);
    let Some((start, _)) = start.filter(opens) else {
        return indent..line.len();
    };
    let mut depth = 0_usize;
    let ends = |&(offset, c): &(usize, char)| {
        let closes = matches!(c, ')' | ']' | '}');
        let stops = closes || matches!(c, ';' | ',') || line[start + offset..].starts_with(" {");
        let is_end = offset > 0 && depth == 0 && stops;
        depth = (depth + usize::from(matches!(c, '(' | '[' | '{'))).saturating_sub(closes.into());
        is_end
    };
    let end = line[start..].char_indices().find(ends);
    start..end.map_or(line.len(), |(offset, _)| start + offset)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn underlines_from_the_column_to_the_end_of_the_expression() {
        let line = "  é = f(v[i] / g(a, b), c);";
        let underlined = |column| &line[expression(line, column)];
        assert_eq!(underlined(Some(9)), "v[i] / g(a, b)");
        assert_eq!(underlined(None), line.trim());
        assert_eq!(underlined(Some(999)), line.trim());
    }
}
