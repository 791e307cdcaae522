//! The edits to CUDA C++ that make a division cheaper. Types are not known, so each needs other evidence of them.

use std::ops::Range;

use super::syntax::{Function, Tokens};
use crate::fit::lever::{Effect, Kind, Lever, looks_constant};
use crate::fit::reach::Lines;
use crate::inspect::Cause;

/// The lever for the statement `start..=end` of `function`.
pub(super) fn find(tokens: &Tokens, function: &Function, start: usize, end: usize, lines: &Lines) -> Option<Lever> {
    let has = |cause| lines.has(tokens.lines(start, end), cause);
    let in_subscript = |at: usize| (start..at).any(|open| tokens.text(open) == "[" && tokens.partner(open) > Some(at));
    let divides = |&at: &usize| matches!(tokens.text(at), "/" | "%" | "/=" | "%=");
    let operators = (start..end).filter(divides);
    // What `inspect` found is in this division, unless the lines have another.
    let on_the_lines = |at: &usize| tokens.lines(start, end).contains(tokens.lines(*at, *at).start());
    let neighbours = (0..start).rev().take_while(on_the_lines).chain((end..tokens.len()).take_while(on_the_lines));
    let candidates = operators.clone().filter(|&at| has(Cause::DivisionI64) || !in_subscript(at));
    let only = crate::read::only(candidates).filter(|_| !neighbours.into_iter().any(|at| divides(&at)));

    let source = &tokens.source;
    let float = only.filter(|&at| tokens.text(at) == "/" && !has(Cause::DivisionI64));
    let (what, effect, edits): (_, _, Vec<_>) = if let Some(at) = float.filter(|_| has(Cause::DivisionF32)) {
        let [left, right] = operands(tokens, at)?;
        let edits = [source.replace(left.end..right.start, ", ")].into_iter();
        let edits = edits.chain(source.wrap(left.start..right.end, "__fdividef(", ")"));
        ("divide with `__fdividef`", Effect::ChangesRounding, edits.collect())
    } else if let Some(at) = float.filter(|_| has(Cause::DivisionF64)) {
        let right = tokens.span(at + 1, operand_end(tokens, at + 1)?);
        let edits = [source.replace(tokens.span(at, at), "*")].into_iter().chain(source.wrap(right, "(1.0 / ", ")"));
        ("multiply by the reciprocal", Effect::ChangesRounding, edits.collect())
    } else if has(Cause::DivisionI64) || lines.has(0..=0, Cause::DivisionI64) {
        let is_sure = |&at: &usize| only == Some(at) && has(Cause::DivisionI64) || is_of_integers(tokens, function, at);
        let operands = operators.filter(is_sure).filter_map(|at| operands(tokens, at)).flatten();
        let edits = operands.flat_map(|operand| source.wrap(operand, "unsigned(", ")"));
        ("divide in 32 bits", Effect::NarrowsIntegers, edits.collect())
    } else {
        return None;
    };
    let lever =
        Lever::new(Kind::Division, what).with_effect(effect).weighing(lines.instructions(tokens.lines(start, end)));
    let first = only.or_else(|| (start..end).find(divides)).filter(|_| !edits.is_empty())?;
    Some(lever.editing(source, tokens.start(first), edits))
}

/// Whether the division at `at` is by a variable, and `function` has its operands in remainders too, as where an index is
/// split into coordinates.
fn is_of_integers(tokens: &Tokens, function: &Function, at: usize) -> bool {
    let texts = |at| operands(tokens, at).map(|spans| spans.map(|span| &tokens.source.text[span]));
    let Some([dividend, divisor]) = texts(at) else { return false };
    let remainders = function.body.clone().filter(|&at| tokens.text(at) == "%");
    let integers: Vec<&str> = remainders.filter_map(texts).flatten().collect();
    let is_integer = |text: &str| integers.contains(&text.trim_matches([' ', '(', ')'])) || integers.contains(&text);
    !looks_constant(divisor) && is_integer(dividend) && (is_integer(divisor) || divisor.split('*').all(is_integer))
}

fn operands(tokens: &Tokens, at: usize) -> Option<[Range<usize>; 2]> {
    let first = operand_start(tokens, at).filter(|_| tokens.text(at).len() == 1)?;
    Some([tokens.span(first, at - 1), tokens.span(at + 1, operand_end(tokens, at + 1)?)])
}

fn joins(text: &str) -> bool {
    matches!(text, "." | "->" | "::")
}

/// The last token of the name, call, cast or bracket that starts at `first`.
fn operand_end(tokens: &Tokens, first: usize) -> Option<usize> {
    let is_part = |&at: &usize| {
        tokens.is_word(at)
            || matches!(tokens.text(at), "(" | "[")
            || joins(tokens.text(at))
            || tokens.text(at).starts_with('.')
    };
    let last = tokens.top_level(first..tokens.len()).take_while(is_part).last()?;
    let last = tokens.partner(last).unwrap_or(last);
    // After a cast, or before a template's arguments, the operand goes on.
    let goes_on =
        matches!(tokens.text(last + 1), "<" | "++" | "--") || tokens.text(first) == "(" && is_cast(tokens, first);
    (!goes_on).then_some(last)
}

/// Whether the bracket at `open` has only words in it, and a sign or a `*` follows.
fn is_cast(tokens: &Tokens, open: usize) -> bool {
    let close = tokens.partner(open).unwrap_or(open);
    (open + 1..close).all(|at| tokens.is_word(at)) && matches!(tokens.text(close + 1), "-" | "+" | "*")
}

/// The first token of the product that ends before `operator`, unless what comes before it binds more tightly.
fn operand_start(tokens: &Tokens, operator: usize) -> Option<usize> {
    let mut first = operator;
    loop {
        let before = first.checked_sub(1)?;
        first = match tokens.text(before) {
            ")" | "]" => tokens.partner(before)?,
            "if" | "for" | "while" | "else" => return None,
            "return" | "=" | "(" | "[" | "," | "?" | ":" | "+" | "+=" | "-=" | "*=" => break,
            "-" if tokens.is_word(before.checked_sub(1)?) || matches!(tokens.before(before), ")" | "]") => break,
            text if tokens.is_word(before)
                || text.starts_with('.')
                || joins(text)
                || matches!(text, "*" | "/" | "%") =>
            {
                before
            }
            _ => return None,
        };
    }
    (first < operator).then_some(first)
}
