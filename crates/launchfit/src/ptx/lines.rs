//! A function as it is listed: its lines, each with the line of source that it comes from.

use std::collections::HashMap;

use super::{Function, Module, Position, Statement, Statements};

/// A line of a function, without its comment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Line<'a> {
    /// The code.
    pub text: &'a str,
    /// The number of its source file, and of its line there.
    pub source: Option<(u64, u64)>,
}

/// Follows the `.loc` directives of a function from each caller to what is inlined in it.
#[derive(Default)]
pub(crate) struct Inlining<T>(HashMap<Position, T>);

impl<T: Clone + Default> Inlining<T> {
    /// The value of the next `.loc`: `enter` folded over its callers, from the outermost, and then over its own position.
    pub fn next(&mut self, position: Position, inlined_at: Option<Position>, enter: impl Fn(T, Position) -> T) -> T {
        // `inlined_at` names a position, and means the latest `.loc` that has it.
        let caller = inlined_at.map(|at| self.0.get(&at).cloned().unwrap_or_else(|| enter(T::default(), at)));
        let value = enter(caller.unwrap_or_default(), position);
        self.0.insert(position, value.clone());
        value
    }
}

impl<'a> Module<'a> {
    /// The lines of `function`, but for its debug information. An inlined call is charged to the innermost line in a
    /// file whose number `is_own`.
    pub fn lines(&self, function: &Function<'_>, is_own: impl Fn(u64) -> bool) -> impl Iterator<Item = Line<'a>> {
        let start = self.text[..function.span.start].rfind(['\n', ';', '}']).map_or(0, |end| end + 1);
        let (mut inlining, mut source) = (Inlining::default(), None);
        self.text[start..function.span.end].lines().filter_map(move |line| {
            let text = line.split("//").next()?.trim_end();
            match Statements::new(text, 0).next() {
                Some(Statement::Loc { position, inlined_at }) => {
                    let own = |at: Position| (at.line != 0 && is_own(at.file)).then_some((at.file, at.line));
                    source = inlining.next(position, inlined_at, |caller, at| own(at).or(caller));
                    None
                }
                Some(Statement::Label(label)) if label.starts_with("$L__tmp") || label.starts_with("$L__func") => None,
                _ => (!text.is_empty()).then_some(Line { text, source }),
            }
        })
    }
}
