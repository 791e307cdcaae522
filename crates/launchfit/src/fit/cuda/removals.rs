//! The edits to CUDA C++ that take out what `inspect` finds. Each changes what the kernel does, and says how.

use super::division;
use super::syntax::{Function, Tokens};
use crate::fit::lever::{Effect, Kind, Lever, Setting};
use crate::fit::reach::{Lines, Reach};
use crate::inspect::Cause;

/// The levers in the body of `function`.
pub(super) fn find(tokens: &Tokens, function: &Function, lines: &Lines) -> Vec<Lever> {
    let mut levers = Vec::new();
    let is_template = function.head.clone().any(|at| tokens.text(at) == "typename" || tokens.text(at) == "class");
    let mut start = *function.body.start();
    for at in function.body.clone() {
        levers.extend(match tokens.text(at) {
            "printf" => printf(tokens, at, lines),
            "assert" => assertion(tokens, at, lines),
            _ => None,
        });
        // The lines of nvcc are those of whole statements. In a template, another instance may have other types.
        if matches!(tokens.text(at), ";" | "{" | "}") {
            if at > start && !is_template {
                levers.extend(division::find(tokens, function, start, at, lines));
                levers.extend(constants(tokens, start, at, lines));
            }
            start = at + 1;
        }
    }
    levers
}

/// The arguments of nvcc that take out what no edit reaches, as in templates, macros and libraries.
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

/// The `;` of the statement that is only the call at `at`, if that has `cause` and changes no variable.
fn call_statement(tokens: &Tokens, at: usize, cause: Cause, lines: &Lines) -> Option<usize> {
    let end = tokens.call_end(at).map(|end| end + 1).filter(|&end| tokens.text(end) == ";")?;
    let acts = |at| matches!(tokens.text(at), "=" | "++" | "--" | "+=" | "-=") || tokens.text(at).starts_with("atomic");
    let starts = starts_statement(tokens, at) || matches!(tokens.before(at), ")" | "else");
    (starts && lines.leads_to(tokens.lines(at, end), cause) && !(at..end).any(acts)).then_some(end)
}

/// Whether the statement at `at` is one of a block's, and not the only one of an `if` or a loop.
fn starts_statement(tokens: &Tokens, at: usize) -> bool {
    let before = (0..at).rev().find(|&at| !tokens.is_directive(at));
    before.is_some_and(|at| matches!(tokens.text(at), ";" | "{" | "}"))
}

fn removal(tokens: &Tokens, at: usize, end: usize, lever: Lever) -> Lever {
    let (source, span) = (&tokens.source, tokens.span(at, end));
    let edit = if starts_statement(tokens, at) { source.remove(span) } else { source.replace(span, "{}") };
    lever.editing(source, tokens.start(at), [edit])
}

fn printf(tokens: &Tokens, at: usize, lines: &Lines) -> Option<Lever> {
    let end = call_statement(tokens, at, Cause::Printf, lines)?;
    Some(removal(tokens, at, end, Lever::new(Kind::Printf, "remove the `printf`").with_effect(Effect::DropsOutput)))
}

/// Removes an `assert`, or keeps its check and drops only the message.
fn assertion(tokens: &Tokens, at: usize, lines: &Lines) -> Option<Lever> {
    let end = call_statement(tokens, at, Cause::PanicPath, lines)?;
    let source = &tokens.source;
    let edits = [source.replace(tokens.span(at, at), "if (!"), source.replace(tokens.span(end, end), ") __trap();")];
    let trap =
        Lever::new(Kind::Panic, "trap in place of the `assert`, with no message").with_effect(Effect::DropsOutput);
    let milder = Vec::from_iter(starts_statement(tokens, at).then(|| trap.editing(source, tokens.start(at), edits)));
    let lever = Lever::new(Kind::Panic, "remove the `assert`").with_effect(Effect::DropsCheck);
    Some(Lever { milder, ..removal(tokens, at, end, lever) })
}

/// Makes floats of the double constants in a statement that widens to `double`.
fn constants(tokens: &Tokens, start: usize, end: usize, lines: &Lines) -> Option<Lever> {
    let is_double = |&at: &usize| tokens.text(at).contains(['.', 'e', 'E']) && tokens.text(at).parse::<f64>().is_ok();
    let ends = (start..end).filter(is_double).map(|at| tokens.span(at, at).end);
    let edits: Vec<_> = ends.map(|end| tokens.source.replace(end..end, "f")).collect();
    let lever = Lever::new(Kind::Conversion, "write the constants as floats").with_effect(Effect::ChangesRounding);
    let span = tokens.lines(start, end);
    (!edits.is_empty() && lines.leads_to(span.clone(), Cause::Conversion))
        .then(|| lever.weighing(lines.instructions(span)).editing(&tokens.source, tokens.start(start), edits))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fit::edit::{Source, pulled};
    use crate::fit::reach::Line;

    #[test]
    fn rewrites_only_what_it_is_sure_of() {
        use Cause::*;
        for (cause, before, after) in [
            (Printf, "if (a) printf(\"%d\", a); else b();", "if (a) {} else b();"),
            (Printf, "printf(\"%d\", a++);", ""),
            (DivisionF32, "y = c - a[i / 2] * b.x / f(d) * e;", "y = c - __fdividef(a[i / 2] * b.x, f(d)) * e;"),
            (DivisionF32, "y = a / b + n / 2;", ""),
            (DivisionF32, "y = a / (float)-b;", ""),
            (DivisionF64, "y = a / (b + c);", "y = a * (1.0 / (b + c));"),
            (DivisionI64, "y = p[(i + 1) % w];", "y = p[unsigned((i + 1)) % unsigned(w)];"),
            (DivisionI64, "y = -i / w;", ""),
            (
                DivisionI64,
                "f(i % w, i / w % h, i / (w * h), i / scale, i % 4);",
                "f(unsigned(i) % unsigned(w), unsigned(unsigned(i) / unsigned(w)) % unsigned(h), \
                 unsigned(i) / unsigned((w * h)), i / scale, i % 4);",
            ),
            (Conversion, "y = x * 0.5 + 1e3 + 2.f + 0xe;", "y = x * 0.5f + 1e3f + 2.f + 0xe;"),
        ] {
            let tokens = Tokens::new(&Source::new(format!("void k() {{ {before} }}").into(), "k.cu".into()));
            let lines = Lines([(1, Line { causes: vec![(cause, false)], ..Line::default() })].into());
            let expected = if after.is_empty() { String::new() } else { format!("void k() {{ {after} }}") };
            assert_eq!(pulled(&find(&tokens, &tokens.functions()[0], &lines)), expected);
        }
    }

    #[test]
    fn finds_a_division_that_has_no_line() {
        let tokens =
            Tokens::new(&Source::new(b"void k() { x = i % w;\ny = i / w;\nz = a / b; }".into(), "k.cu".into()));
        let lines = Lines([(0, Line { causes: vec![(Cause::DivisionI64, false)], ..Line::default() })].into());
        let expected = "void k() { x = unsigned(i) % unsigned(w);\ny = unsigned(i) / unsigned(w);\nz = a / b; }";
        assert_eq!(pulled(&find(&tokens, &tokens.functions()[0], &lines)), expected);
    }
}
