//! The edits to Rust that take out bounds checks and prints. Each changes what the kernel does, and says how.

use std::collections::BTreeMap;
use std::sync::Arc;

use syn::visit::{self, Visit};
use syn::{Expr, ExprIndex, Item, Macro, Stmt, StmtMacro};

use super::syntax::{arguments, code, last_name, range};
use crate::fit::edit::Source;
use crate::fit::lever::{Effect, Kind, Lever};
use crate::fit::reach::Lines;

/// The methods that take `&mut self`, of those that are called on an element or a range.
const MUTATING: [&str; 5] = ["copy_from_slice", "clone_from_slice", "fill", "swap", "write"];

/// The levers in a function's `body`. The bounds checks on one variable are one lever.
pub(super) fn find(source: &Arc<Source>, body: &[Stmt], lines: &Lines) -> Vec<Lever> {
    let mut finder = Finder { source, lines, is_unsafe: false, levers: Vec::new(), indexed: BTreeMap::new() };
    body.iter().for_each(|statement| finder.visit_stmt(statement));
    finder.levers.into_iter().chain(finder.indexed.into_values()).collect()
}

/// How the expression around a place uses it.
#[derive(Clone, Copy, Default)]
struct Use {
    writes: bool,
    /// A field, a method or an index follows, which binds more tightly than `*`.
    is_followed: bool,
}

struct Finder<'a> {
    source: &'a Arc<Source>,
    lines: &'a Lines,
    is_unsafe: bool,
    levers: Vec<Lever>,
    indexed: BTreeMap<String, Lever>,
}

impl Finder<'_> {
    fn place(&mut self, expression: &Expr, used: Use) {
        let followed = Use { is_followed: true, ..used };
        match expression {
            Expr::Index(index) => {
                self.unchecked(index, used);
                self.place(&index.expr, followed);
                self.visit_expr(&index.index);
            }
            Expr::Field(field) => self.place(&field.base, followed),
            Expr::Paren(inner) => self.place(&inner.expr, Use { is_followed: false, ..used }),
            _ => self.visit_expr(expression),
        }
    }

    /// `a[i]` becomes `*unsafe { a.get_unchecked(i) }`, which is the same place.
    fn unchecked(&mut self, index: &ExprIndex, used: Use) {
        let (source, span) = (self.source, range(index));
        let lines = source.lines(&span);
        if !self.lines.tests(lines.clone()) {
            return;
        }
        let method = if used.writes { ".get_unchecked_mut(" } else { ".get_unchecked(" };
        let (open, close) = if self.is_unsafe { ("", "") } else { ("unsafe { ", " }") };
        let (before, after) = match used.is_followed {
            true if self.is_unsafe => (String::new(), String::new()),
            // A block that starts a statement would end it.
            true => (format!("({open}"), format!("{close})")),
            false => (format!("*{open}"), close.to_owned()),
        };
        let brackets = index.bracket_token.span;
        let mut edits = vec![
            source.replace(brackets.open().byte_range(), method),
            source.replace(brackets.close().byte_range(), ")"),
        ];
        edits.extend(source.wrap(span.clone(), &before, &after));

        let root = source.text[span.clone()].split('[').next().unwrap_or_default().trim().to_owned();
        let lever = self.indexed.entry(root).or_insert_with_key(|root| {
            let lever = Lever::new(Kind::BoundsCheck, format!("index `{root}` with `get_unchecked`"));
            lever.with_effect(Effect::DropsCheck).editing(source, span.start, [])
        });
        lever.edits.extend(edits);
        lever.weight += self.lines.instructions(lines);
    }
}

/// Whether `expression` only reads.
fn is_inert(expression: &Expr) -> bool {
    match expression {
        Expr::Lit(_) | Expr::Path(_) => true,
        Expr::Field(it) => is_inert(&it.base),
        Expr::Index(it) => is_inert(&it.expr) && is_inert(&it.index),
        Expr::Cast(it) => is_inert(&it.expr),
        Expr::Paren(it) => is_inert(&it.expr),
        Expr::Unary(it) => is_inert(&it.expr),
        Expr::Binary(it) => is_inert(&it.left) && is_inert(&it.right),
        _ => false,
    }
}

impl Visit<'_> for Finder<'_> {
    // A function within another is searched on its own.
    fn visit_item(&mut self, _: &Item) {}

    fn visit_expr(&mut self, expression: &Expr) {
        let written = Use { writes: true, is_followed: false };
        match expression {
            Expr::Index(_) | Expr::Field(_) => self.place(expression, Use::default()),
            Expr::Reference(it) => self.place(&it.expr, Use { writes: it.mutability.is_some(), is_followed: false }),
            Expr::Assign(it) => {
                self.place(&it.left, written);
                self.visit_expr(&it.right);
            }
            Expr::Binary(it) => {
                let operator = &self.source.text[range(&it.op)];
                let assigns = operator.ends_with('=') && !["==", "!=", "<=", ">="].contains(&operator);
                self.place(&it.left, if assigns { written } else { Use::default() });
                self.visit_expr(&it.right);
            }
            Expr::MethodCall(it) => {
                let method = it.method.to_string();
                let writes = method.ends_with("_mut") || MUTATING.contains(&&*method);
                self.place(&it.receiver, Use { writes, is_followed: true });
                it.args.iter().for_each(|argument| self.visit_expr(argument));
            }
            Expr::Unsafe(it) => {
                let was_unsafe = std::mem::replace(&mut self.is_unsafe, true);
                self.visit_block(&it.block);
                self.is_unsafe = was_unsafe;
            }
            _ => visit::visit_expr(self, expression),
        }
    }

    fn visit_stmt_macro(&mut self, statement: &StmtMacro) {
        let (name, span) = (last_name(&statement.mac.path), range(statement));
        if !["println", "print"].contains(&&*name) || !arguments(&statement.mac).iter().all(is_inert) {
            return self.visit_macro(&statement.mac);
        }
        let weight = self.lines.instructions(self.source.lines(&span));
        let lever =
            Lever::new(Kind::Printf, format!("remove the `{name}!`")).with_effect(Effect::DropsOutput).weighing(weight);
        let lever = lever.editing(self.source, span.start, [self.source.remove(span)]);
        self.levers.extend((weight > 0).then_some(lever));
    }

    fn visit_macro(&mut self, call: &Macro) {
        code(call).iter().for_each(|statement| self.visit_stmt(statement));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fit::edit::pulled;
    use crate::fit::reach::Line;

    #[test]
    fn an_unchecked_index_is_the_same_place() {
        for (before, after) in [
            ("a[i] += b[j] * 2;", "*unsafe { a.get_unchecked_mut(i) } += *unsafe { b.get_unchecked(j) } * 2;"),
            ("c[i].set(0);", "(unsafe { c.get_unchecked(i) }).set(0);"),
            (
                "unsafe { f(&mut m[i][k[0]]) }",
                "unsafe { f(&mut *m.get_unchecked_mut(i).get_unchecked_mut(*k.get_unchecked(0))) }",
            ),
            (
                "println!(\"{}\", r + 1); println!(\"{}\", next()); assert!(i / w < h);",
                " println!(\"{}\", next()); assert!(i / w < h);",
            ),
        ] {
            let source = Source::new(format!("{{ {before} }}").into(), "lib.rs".into());
            let line = Line { instructions: 1, tests: true, ..Line::default() };
            let levers =
                find(&source, &syn::parse_str::<syn::Block>(&source.text).unwrap().stmts, &Lines([(1, line)].into()));
            assert_eq!(pulled(&levers), format!("{{ {after} }}"));
        }
    }
}
