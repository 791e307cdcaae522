//! The loops of CUDA C++, and the pragmas that keep them rolled.

use std::ops::RangeInclusive;

use super::syntax::Tokens;
use crate::fit::arrays::Arrays;
use crate::fit::edit::Edit;
use crate::fit::lever::{Kind, Lever};

/// The factors that are tried once a loop is known to matter.
const FACTORS: [u32; 3] = [8, 4, 2];

/// What the files of a kernel say of its loops.
pub(super) struct Loops<'a> {
    /// The macros that stand for the head of a `for` and nothing else, so that a pragma can go before each use.
    heads: Vec<&'a str>,
    arrays: Arrays,
}

impl<'a> Loops<'a> {
    pub fn new(macros: &'a [Tokens]) -> Self {
        let heads = macros.iter().filter(|it| it.text(0) == "for" && it.call_end(0) == Some(it.len() - 1));
        Self { heads: heads.filter_map(|it| it.of_macro.as_deref()).collect(), arrays: Arrays::default() }
    }

    /// Notes the arrays that `range` declares, but for those in shared or constant memory.
    pub fn declare(&mut self, tokens: &Tokens, range: impl Iterator<Item = usize>) {
        let (mut is_declaration, mut is_elsewhere) = (false, false);
        for at in range {
            match (tokens.before(at), tokens.text(at), tokens.text(at + 1)) {
                (_, ";", _) => (is_declaration, is_elsewhere) = (false, false),
                (_, "__shared__" | "__constant__", _) => is_elsewhere = true,
                ("return" | "else", ..) => {}
                _ if is_elsewhere => {}
                (before, name, "[") if tokens.is_word(at.wrapping_sub(1)) || before == "," && is_declaration => {
                    is_declaration = true;
                    self.arrays.0.insert(name.to_owned());
                }
                ("&", name, ")") if tokens.text(at + 2) == "[" => drop(self.arrays.0.insert(name.to_owned())),
                _ => {}
            }
        }
    }

    /// A lever for each loop in `range` that has instructions and may be unrolled.
    pub fn levers(
        &self,
        tokens: &Tokens,
        range: RangeInclusive<usize>,
        weigh: &dyn Fn(RangeInclusive<u32>) -> usize,
    ) -> Vec<Lever> {
        let lever = |at: usize| {
            let end = self.end(tokens, at)?;
            let weight = Some(weigh(tokens.lines(at, end))).filter(|&weight| weight > 0)?;
            let old = pragma(tokens, at);
            let old_text = old.map_or("", |(first, last)| &tokens.source.text[tokens.span(first, last)]);
            let old_text = old_text.split('/').next().unwrap_or_default();
            let mut words = old_text.split(|c: char| !c.is_alphanumeric());
            let old_factor = words.find_map(|word| if word == "nounroll" { Some(1) } else { word.parse::<u32>().ok() });
            let by = |factor: u32| {
                let lever = Lever::new(Kind::Unroll, format!("`#pragma unroll {factor}`")).weighing(weight);
                let lever = lever.editing(&tokens.source, tokens.start(at), [unroll(tokens, at, old, factor)]);
                old_factor.is_none_or(|old| factor < old).then_some(lever)
            };
            let milder = FACTORS.into_iter().filter_map(by).collect();
            Some(Lever { milder, moves_array: self.is_over_array(tokens, at, end), ..by(1)? })
        };
        range.filter_map(lever).collect()
    }

    fn is_over_array(&self, tokens: &Tokens, at: usize, end: usize) -> bool {
        let Some(head_end) = tokens.call_end(at).filter(|_| tokens.text(at) != "while") else { return false };
        let text = |first, last| &tokens.source.text[tokens.span(first, last)];
        let after =
            (at + 2..=head_end).find(|&at| matches!(tokens.text(at), "=" | ":" | ";" | ",")).unwrap_or(head_end);
        let walked = if tokens.text(after) == ":" { text(after, head_end) } else { "" };
        self.arrays.are_indexed(tokens.before(after), walked, text(head_end, end))
    }

    /// The last token of the loop that starts at `at`, if one does.
    fn end(&self, tokens: &Tokens, at: usize) -> Option<usize> {
        let head_end = match tokens.text(at) {
            "for" | "while" => tokens.call_end(at)?,
            // `do { } while (0)` only makes one statement of several.
            "do" => return tokens.statement_end(at + 1).filter(|end| !matches!(tokens.text(end + 3), "0" | "false")),
            word if self.heads.contains(&word) => tokens.call_end(at).unwrap_or(at),
            _ => return None,
        };
        // A macro that ends with the head has the pragma of all its uses. The `while` of a `do` has no body either.
        let is_shared_head = head_end + 1 == tokens.len() && pragma(tokens, at).is_some();
        tokens.statement_end(head_end + 1).filter(|&end| end > head_end + 1).or(is_shared_head.then_some(head_end))
    }
}

/// The first and last tokens of what already tells the loop at `at` how to unroll: a pragma, or a macro for one.
fn pragma(tokens: &Tokens, at: usize) -> Option<(usize, usize)> {
    let says_unroll = |at: usize| tokens.text(at).to_lowercase().contains("unroll");
    let mut directives = (0..at).rev().take_while(|&at| tokens.is_directive(at));
    if let Some(found) = directives.find(|&at| tokens.text(at).contains("pragma") && says_unroll(at)) {
        return Some((found, found));
    }
    let last = at.checked_sub(1)?;
    let first = if tokens.text(last) == ")" { tokens.partner(last)?.checked_sub(1)? } else { last };
    let is_operator = tokens.text(first) == "_Pragma" && says_unroll(first + 2);
    (is_operator || tokens.is_word(first) && says_unroll(first)).then_some((first, last))
}

fn unroll(tokens: &Tokens, at: usize, old: Option<(usize, usize)>, factor: u32) -> Edit {
    let (source, start) = (&tokens.source, tokens.start(at));
    let (directive, operator) = (format!("#pragma unroll {factor}"), format!("_Pragma(\"unroll {factor}\")"));
    match (old, source.indent(start)) {
        (Some((first, last)), _) if tokens.is_directive(first) => {
            let span = tokens.span(first, last);
            let comment = ["//", "/*"].iter().filter_map(|mark| tokens.text(first).find(mark)).min();
            let kept = comment.map_or(span.len(), |comment| tokens.text(first)[..comment].trim_end().len());
            source.replace(span.start..span.start + kept, directive)
        }
        (Some((first, last)), _) => source.replace(tokens.span(first, last), operator),
        _ if tokens.of_macro.is_some() => source.replace(start..start, operator + " "),
        // The file's own pragmas show where they go.
        (None, Some(indent)) if source.text.contains("\n#pragma unroll") => {
            source.replace(start - indent.len()..start - indent.len(), directive + source.line_ending(start))
        }
        _ => source.put_before(start, &directive, &operator),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fit::edit::{Source, pulled};

    fn tokens(text: &str) -> Tokens {
        Tokens::new(&Source::new(text.into(), "k.cu".into()))
    }

    /// With the loops of its macros too.
    fn rolled(text: &str) -> String {
        let tokens = tokens(text);
        let macros: Vec<_> = tokens.macros().collect();
        let levers = |tokens: &Tokens| Loops::new(&macros).levers(tokens, 0..=tokens.len() - 1, &|_| 1);
        pulled(&macros.iter().chain([&tokens]).flat_map(levers).collect::<Vec<_>>())
    }

    #[test]
    fn rolls_loops_however_they_are_written() {
        for (before, after) in [
            ("{\r\n  for (;;) f();\r\n}", "{\r\n  #pragma unroll 1\r\n  for (;;) f();\r\n}"),
            ("#pragma unroll 8 // fast\nwhile (a) { f(); }", "#pragma unroll 1 // fast\nwhile (a) { f(); }"),
            (
                "if (a) for (;;) f(\"for (\"); // for (;;)",
                "if (a) _Pragma(\"unroll 1\") for (;;) f(\"for (\"); // for (;;)",
            ),
            ("MY_UNROLL(4) for (;;) f();", "_Pragma(\"unroll 1\") for (;;) f();"),
            ("#pragma unroll\ndo { f(); } while (++i < 9);", "#pragma unroll 1\ndo { f(); } while (++i < 9);"),
            ("#pragma unroll 1\nfor (;;) f(); do { f(); } while (0); do f(); while (false);", ""),
        ] {
            assert_eq!(rolled(before), after);
        }
    }

    #[test]
    fn tells_the_loops_over_a_threads_own_arrays() {
        let tokens = tokens(
            "void f(float (&r)[4]) { __shared__ float tile[9]; float a[2] = {}, b[2];
            for (int k = 0; k < 9; k++) for (int i = 0; i < 2; i++) b[i] += tile[k];
            for (float& x : r) x = 0; for (int i = 0; i < 4; i++) out[i] = a[0]; }",
        );
        let mut loops = Loops::new(&[]);
        loops.declare(&tokens, 0..tokens.len());
        let levers = loops.levers(&tokens, 0..=tokens.len() - 1, &|_| 1);
        assert_eq!(Vec::from_iter(levers.iter().map(|lever| lever.moves_array)), [false, true, true, false]);
    }

    #[test]
    fn rolls_loops_that_macros_make() {
        for (before, after) in [
            ("#define SUM(n) \\\n  for (;;) f(n);\n", "#define SUM(n) \\\n  _Pragma(\"unroll 1\") for (;;) f(n);\n"),
            ("#define EACH(i) for (;;)\nEACH(j) f(j);", "#define EACH(i) for (;;)\n#pragma unroll 1\nEACH(j) f(j);"),
            (
                "#define ALL _Pragma(\"unroll\") for (;;)\nALL { f(); }",
                "#define ALL _Pragma(\"unroll 1\") for (;;)\nALL { f(); }",
            ),
        ] {
            assert_eq!(rolled(before), after);
        }
    }
}
