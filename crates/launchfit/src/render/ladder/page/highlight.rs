//! A file's lines, in colour.

use crate::render::plain;
use maud::{Markup, html};
use synoptic::{Highlighter, TokOpt};

use crate::ladder::study::code::File;

const TAB_WIDTH: usize = 4;

/// Each line as spans, whose classes the style sheet colours.
pub fn lines(file: &File) -> Vec<Markup> {
    let shown = file.lines.iter().map(|line| plain(&line.text.replace('\t', &" ".repeat(TAB_WIDTH))).into_owned());
    let lines: Vec<String> = shown.collect();
    let language = match file.name.rsplit('.').next().unwrap_or_default() {
        "cu" | "cuh" | "h" => "cpp",
        other => other,
    };
    let mut highlighter = synoptic::from_extension(language, TAB_WIDTH).unwrap_or_else(|| Highlighter::new(TAB_WIDTH));
    highlighter.run(&lines);
    let line = |(index, line): (usize, &String)| {
        html! {
            @for token in highlighter.line(index, line) {
                @match token {
                    TokOpt::Some(text, kind) => span class={ "is-" (kind) } { (text) },
                    TokOpt::None(text) => (text),
                }
            }
        }
    };
    lines.iter().enumerate().map(line).collect()
}
