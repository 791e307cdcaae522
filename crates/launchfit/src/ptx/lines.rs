//! A function as it is listed: its lines, each with the line of source that it comes from.

use std::collections::HashMap;

use super::{Function, Module, Statement, Statements};

/// A line of a function, without its comment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Line<'a> {
    /// The code.
    pub text: &'a str,
    /// The number of its source file, and of its line there.
    pub source: Option<(u64, u64)>,
}

impl<'a> Module<'a> {
    /// The lines of `function`, but for its debug information. An inlined call is charged to the innermost line in a
    /// file whose number `is_own`.
    pub fn lines(&self, function: &Function<'_>, is_own: impl Fn(u64) -> bool) -> impl Iterator<Item = Line<'a>> {
        let start = self.text[..function.span.start].rfind(['\n', ';', '}']).map_or(0, |end| end + 1);
        let (mut charged, mut source) = (HashMap::new(), None);
        self.text[start..function.span.end].lines().filter_map(move |line| {
            let text = line.split("//").next()?.trim_end();
            match Statements::new(text, 0).next() {
                Some(Statement::Loc { position: at, inlined_at }) => {
                    let own = (at.line != 0 && is_own(at.file)).then_some((at.file, at.line));
                    source = own.or_else(|| *charged.get(&inlined_at?)?);
                    charged.insert(at, source);
                    None
                }
                Some(Statement::Label(label)) if label.starts_with("$L__tmp") || label.starts_with("$L__func") => None,
                _ => (!text.is_empty()).then_some(Line { text, source }),
            }
        })
    }
}
