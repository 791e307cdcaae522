//! The edits to Rust that make a division cheaper. Types are not known, so each needs other evidence of them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use syn::{Expr, ExprBinary};

use super::syntax::range;
use crate::fit::edit::{Edit, Source};
use crate::fit::lever::{Effect, Kind, Lever, looks_constant};
use crate::fit::reach::Lines;
use crate::inspect::Cause;

/// A `/`, `%`, `/=` or `%=`.
pub(super) struct Division {
    operator: Range<usize>,
    /// Each, and whether a cast of it needs brackets.
    operands: [(Range<usize>, bool); 2],
}

impl Division {
    pub fn new(it: &ExprBinary) -> Self {
        let operands = [&it.left, &it.right].map(|operand| (range(operand), matches!(**operand, Expr::Binary(_))));
        Self { operator: range(&it.op), operands }
    }

    fn span(&self) -> Range<usize> {
        self.operands[0].0.start..self.operands[1].0.end
    }

    fn narrowed(&self, source: &Arc<Source>) -> Vec<Edit> {
        let [left, right] = self.operands.clone().map(|(span, needs_brackets)| match needs_brackets {
            true => source.wrap(span, "(", ") as u32"),
            false => source.wrap(span, "", " as u32"),
        });
        [left, right, source.wrap(self.span(), "((", ") as usize)")].concat()
    }
}

/// A lever for each line of a function, of which these are all the divisions.
pub(super) fn find(source: &Arc<Source>, divisions: &[Division], lines: &Lines) -> Vec<Lever> {
    let text = |span: &Range<usize>| &source.text[span.clone()];
    // Where an index is split into coordinates, a remainder shows that it is an integer.
    let is_of_integers = |it: &Division| {
        let [dividend, divisor] = it.operands.each_ref().map(|operand| text(&operand.0));
        !looks_constant(divisor)
            && divisions.iter().any(|other| text(&other.operator) == "%" && text(&other.operands[0].0) == dividend)
    };
    let mut by_line: BTreeMap<u32, Vec<&Division>> = BTreeMap::new();
    divisions.iter().for_each(|it| by_line.entry(source.line(it.operator.start)).or_default().push(it));
    let lever = |all: Vec<&Division>| {
        let (first, span) = (all[0], source.lines(&all[0].span()));
        let has = |cause| lines.has(span.clone(), cause);
        let (what, effect, edits): (_, _, Vec<Edit>) = if has(Cause::DivisionI64) {
            let sure = all.iter().filter(|it| it.operator.len() == 1 && (all.len() == 1 || is_of_integers(it)));
            ("divide in 32 bits", Effect::NarrowsIntegers, sure.flat_map(|it| it.narrowed(source)).collect())
        } else if all.len() == 1 && text(&first.operator) == "/" && (has(Cause::DivisionF32) || has(Cause::DivisionF64))
        {
            let times = [source.replace(first.operator.clone(), "*")].into_iter();
            let edits = times.chain(source.wrap(first.operands[1].0.clone(), "(1.0 / ", ")"));
            ("multiply by the reciprocal", Effect::ChangesRounding, edits.collect())
        } else {
            return None;
        };
        let lever = Lever::new(Kind::Division, what).with_effect(effect).weighing(lines.instructions(span));
        (!edits.is_empty()).then(|| lever.editing(source, first.span().start, edits))
    };
    by_line.into_values().filter_map(lever).collect()
}
