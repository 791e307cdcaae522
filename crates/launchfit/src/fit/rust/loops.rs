//! The loops of Rust, and the marker that keeps them rolled.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Block, Expr, Item, Macro, Stmt};

use super::syntax::{arguments, code, last_name, range};
use crate::fit::arrays::Arrays;
use crate::fit::edit::{Edit, Source};
use crate::fit::lever::{Kind, Lever};
use crate::fit::reach::Lines;

/// The methods whose closure is the body of a loop.
const LOOPING: [&str; 4] = ["for_each", "fold", "map", "filter_map"];

/// A name whose type or value is an array.
static ARRAY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(\w+)\s*(?::\s*(?:&|mut\s)*\[[^\]]*;|=\s*\[|=\s*[\w:]*from_fn)").expect("it is a constant")
});

/// The arrays that a file declares.
pub(super) fn arrays(source: &Source) -> Arrays {
    Arrays(ARRAY.captures_iter(&source.text).map(|found| found[1].to_owned()).collect())
}

/// A lever for each loop in `body` that has instructions. `device` is the crate that has `no_unroll!`.
pub(super) fn find(source: &Arc<Source>, body: &[Stmt], lines: &Lines, device: &str, arrays: &Arrays) -> Vec<Lever> {
    let mut finder = Finder { source, lines, device, arrays, levers: Vec::new() };
    body.iter().for_each(|statement| finder.visit_stmt(statement));
    finder.levers
}

struct Finder<'a> {
    source: &'a Arc<Source>,
    lines: &'a Lines,
    device: &'a str,
    arrays: &'a Arrays,
    levers: Vec<Lever>,
}

impl Finder<'_> {
    fn text(&self, node: &impl Spanned) -> &str {
        &self.source.text[range(node)]
    }

    /// The edit that makes `no_unroll!()` the first statement of `body`.
    fn keep_rolled(&self, body: &Block) -> Option<Edit> {
        let first = body.stmts.first()?;
        let is_rolled = matches!(first, Stmt::Macro(call) if last_name(&call.mac.path) == "no_unroll");
        let call = format!("{}::no_unroll!();", self.device);
        (!is_rolled).then(|| self.source.put_before(range(first).start, &call, &call))
    }

    fn add_loop(&mut self, span: Range<usize>, what: &str, edits: Vec<Edit>, moves_array: bool) {
        let lever = Lever {
            moves_array,
            ..Lever::new(Kind::Unroll, what).weighing(self.lines.instructions(self.source.lines(&span)))
        };
        if lever.weight > 0 && !edits.is_empty() {
            self.levers.push(lever.editing(self.source, span.start, edits));
        }
    }

    fn is_over_array(&self, walked: &str, closure: Option<&Expr>) -> bool {
        let Some(Expr::Closure(closure)) = closure else { return false };
        let counters = closure.inputs.last().map_or("", |last| self.text(last));
        self.arrays.are_indexed(counters, walked, self.text(&closure.body))
    }

    /// Makes a rolled `for` of the statement `unroll!(count, |index| body);`.
    fn unrolled(&self, call: &Macro, arguments: &[Expr]) -> Option<Vec<Edit>> {
        let [count, Expr::Closure(closure)] = arguments else { return None };
        let (source, body) = (self.source, range(&closure.body));
        // These mean something else outside a closure.
        if source.text[body.clone()].contains("return") || source.text[body.clone()].contains('?') {
            return None;
        }
        let head = format!("for {} in 0..{} ", self.text(closure.inputs.first()?), self.text(count));
        let end = range(call).end + usize::from(source.text[range(call).end..].starts_with(';'));
        let (opening, closing, marker) = match &*closure.body {
            Expr::Block(block) => (head, "", self.keep_rolled(&block.block)),
            _ => (format!("{head}{{ {}::no_unroll!(); ", self.device), "; }", None),
        };
        let edits = [source.replace(range(call).start..body.start, opening), source.replace(body.end..end, closing)];
        Some(edits.into_iter().chain(marker).collect())
    }
}

impl Visit<'_> for Finder<'_> {
    // A function within another is searched on its own.
    fn visit_item(&mut self, _: &Item) {}

    fn visit_expr(&mut self, expression: &Expr) {
        let rolled = |body: &Block| Vec::from_iter(self.keep_rolled(body));
        let edits = match expression {
            Expr::ForLoop(it) => rolled(&it.body),
            Expr::While(it) => rolled(&it.body),
            Expr::Loop(it) => rolled(&it.body),
            Expr::MethodCall(call) if LOOPING.iter().any(|name| call.method == name) => match call.args.last() {
                Some(Expr::Closure(closure)) => match &*closure.body {
                    Expr::Block(body) => rolled(&body.block),
                    body => self.source.wrap(range(body), &format!("{{ {}::no_unroll!(); ", self.device), " }").into(),
                },
                _ => Vec::new(),
            },
            _ => Vec::new(),
        };
        if !edits.is_empty() {
            let moves_array = match expression {
                Expr::ForLoop(it) => {
                    self.arrays.are_indexed(self.text(&it.pat), self.text(&it.expr), self.text(&it.body))
                }
                Expr::MethodCall(call) => self.is_over_array(self.text(&call.receiver), call.args.last()),
                _ => false,
            };
            self.add_loop(range(expression), "`no_unroll!()`", edits, moves_array);
        }
        visit::visit_expr(self, expression);
    }

    fn visit_macro(&mut self, call: &Macro) {
        let arguments = arguments(call);
        if let Some(edits) = self.unrolled(call, &arguments).filter(|_| last_name(&call.path) == "unroll") {
            let what = "a `for` with `no_unroll!()` in place of `unroll!`";
            self.add_loop(range(call), what, edits, self.is_over_array("", arguments.last()));
        }
        code(call).iter().for_each(|statement| self.visit_stmt(statement));
    }
}
