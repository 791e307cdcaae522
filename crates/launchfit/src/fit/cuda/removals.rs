//! The ways to take out of CUDA C++ what `inspect` finds. Each changes what the kernel does, and says how.

use super::syntax::{Function, Tokens};
use crate::fit::lever::{Effect, Kind, Lever, Setting};
use crate::fit::reach::{Lines, Reach};
use crate::inspect::Cause;

/// The levers in the body of `function`.
pub(super) fn find(tokens: &Tokens, function: &Function, lines: &Lines) -> Vec<Lever> {
    function.body.clone().filter(|&at| tokens.text(at) == "printf").filter_map(|at| printf(tokens, at, lines)).collect()
}

/// The arguments of nvcc that take out a cause, wherever it is.
pub(super) const FLAGS: [(Cause, Kind, &str, Setting, Effect); 2] = [
    (Cause::DivisionF32, Kind::Division, "-prec-div=false", Setting::FastDivision, Effect::ChangesRounding),
    (Cause::PanicPath, Kind::Panic, "-DNDEBUG", Setting::NoAssertions, Effect::DropsCheck),
];

/// A lever for each of those whose cause the kernel has.
pub(super) fn by_flags(reach: &Reach) -> impl Iterator<Item = Lever> {
    FLAGS.into_iter().filter(|flag| reach.has(flag.0)).map(|(_, kind, flag, setting, effect)| {
        Lever::new(kind, format!("add `{flag}` to nvcc's arguments")).setting(setting).with_effect(effect)
    })
}

/// Whether the statement at `at` is one of a block's, and not the only one of an `if` or a loop.
fn starts_statement(tokens: &Tokens, at: usize) -> bool {
    let before = (0..at).rev().find(|&at| !tokens.is_directive(at));
    before.is_some_and(|at| matches!(tokens.text(at), ";" | "{" | "}"))
}

/// Removes the statement that is only the call at `at`, if its arguments can have no effect of their own.
fn printf(tokens: &Tokens, at: usize, lines: &Lines) -> Option<Lever> {
    let end = tokens.call_end(at).map(|end| end + 1).filter(|&end| tokens.text(end) == ";")?;
    let acts = |at: usize| match tokens.text(at) {
        "==" | "!=" => false,
        // `<<=` is read as `<` and `<=`.
        "<=" | ">=" => matches!(tokens.before(at), "<" | ">"),
        "(" => tokens.is_word(at - 1) || tokens.before(at) == ">",
        text => text.ends_with('=') || text == "++" || text == "--",
    };
    let is_alone = starts_statement(tokens, at);
    let is_statement = is_alone || matches!(tokens.before(at), ")" | "else");
    if !is_statement || !lines.leads_to(tokens.lines(at, end), Cause::Printf) || (at + 2..end).any(acts) {
        return None;
    }
    let (source, span) = (&tokens.source, tokens.span(at, end));
    let edit = if is_alone { source.remove(span) } else { source.replace(span, "{}") };
    let lever = Lever::new(Kind::Printf, "remove the `printf`").with_effect(Effect::DropsOutput);
    Some(lever.editing(source, tokens.start(at), [edit]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fit::edit::{Source, pulled};
    use crate::fit::reach::Line;

    #[test]
    fn removes_only_a_print_that_does_nothing_else() {
        for (before, after) in [
            ("if (a) printf(\"%d\", (a + 1) == b); else b();", "void k() { if (a) {} else b(); }"),
            ("printf(\"%d\", a++);", ""),
            ("printf(\"%d\", a <<= 1);", ""),
            ("printf(\"%d\", next(p));", ""),
            ("assert(a); y = i / w * 0.5;", ""),
        ] {
            let tokens = Tokens::new(&Source::new(format!("void k() {{ {before} }}").into(), "k.cu".into()));
            let causes = [Cause::Printf, Cause::PanicPath, Cause::DivisionI64].into();
            let lines = Lines([(1, Line { causes, ..Line::default() })].into());
            assert_eq!(pulled(&find(&tokens, &tokens.functions()[0], &lines)), after);
        }
    }
}
