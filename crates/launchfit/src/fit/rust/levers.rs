//! The edits to Rust that keep a kernel's results: limits, less unrolling, and calls that stay calls.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Attribute, Block, Expr, FnArg, ImplItemFn, ItemFn, Macro, Meta, Signature, Stmt, Token};

use super::removals;
use crate::Verdict;
use crate::fit::arrays::Arrays;
use crate::fit::edit::{Edit, Source};
use crate::fit::lever::{self, Kind, Lever, Levers, Setting};
use crate::fit::reach::Lines;

/// The methods whose closure is the body of a loop.
const LOOPING: [&str; 4] = ["for_each", "fold", "map", "filter_map"];
const LIMITS: [&str; 3] = ["max_threads", "min_blocks", "max_registers"];

/// A name whose type or value is an array.
static ARRAY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(\w+)\s*(?::\s*(?:&|mut\s)*\[[^\]]*;|=\s*\[|=\s*[\w:]*from_fn)").expect("it is a constant")
});

/// Adds the levers in `source` for the kernel of `verdict`, which is made of `lines`. `device` is the device crate.
pub(super) fn add(
    levers: &mut Levers,
    source: &Arc<Source>,
    lines: &Lines,
    verdict: &Verdict,
    device: &str,
) -> Result<(), String> {
    let file = syn::parse_file(&source.text).map_err(|error| error.to_string())?;
    let arrays = Arrays(ARRAY.captures_iter(&source.text).map(|found| found[1].to_owned()).collect());
    Finder { source, lines, verdict, device, arrays, levers }.visit_file(&file);
    Ok(())
}

/// How `#[kernel]` spells a limit.
pub(in crate::fit) fn options(setting: Setting) -> String {
    match setting {
        Setting::Bounds(threads, Some(blocks)) => format!("max_threads = {threads}, min_blocks = {blocks}"),
        Setting::Bounds(threads, None) => format!("max_threads = {threads}"),
        Setting::Cap(registers) => format!("max_registers = {registers}"),
        _ => String::new(),
    }
}

pub(super) fn range(node: &impl Spanned) -> Range<usize> {
    node.span().byte_range()
}

/// The last part of a macro's or an attribute's path.
pub(super) fn last_name(path: &syn::Path) -> String {
    path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default()
}

/// A macro's arguments, if they are expressions.
pub(super) fn arguments(call: &Macro) -> Vec<Expr> {
    call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated).into_iter().flatten().collect()
}

struct Finder<'a> {
    source: &'a Arc<Source>,
    lines: &'a Lines,
    verdict: &'a Verdict,
    device: &'a str,
    arrays: Arrays,
    levers: &'a mut Levers,
}

impl Finder<'_> {
    fn weigh(&self, span: &Range<usize>) -> usize {
        self.lines.instructions(self.source.lines(span))
    }

    fn text(&self, node: &impl Spanned) -> &str {
        &self.source.text[range(node)]
    }

    /// `start` is where the function starts after its attributes.
    fn function(&mut self, attributes: &[Attribute], start: usize, signature: &Signature, body: &Block) {
        let weight = self.weigh(&(start..range(body).end));
        if weight == 0 {
            return;
        }
        let named = |name: &str| attributes.iter().find(|attribute| last_name(attribute.path()) == name);
        let (name, source) = (&signature.ident, self.source);
        if let Some(kernel) = named("kernel") {
            let limit = |(kind, setting)| self.limit(kernel, kind, setting);
            self.levers.limits = lever::limits(self.verdict).into_iter().map(limit).collect();
            let types =
                signature.inputs.iter().filter_map(|it| if let FnArg::Typed(it) = it { Some(&it.ty) } else { None });
            self.levers.parameters = types.map(|kind| self.text(kind).to_owned()).collect();
        } else if named("inline").is_none_or(|inline| !self.text(inline).contains("never")) {
            let never = "#[inline(never)]";
            let edit = named("inline")
                .map_or_else(|| source.put_before(start, never, never), |old| source.replace(range(old), never));
            let lever = Lever::new(Kind::NoInline, format!("make `{name}` `{never}`")).weighing(weight);
            self.levers.savers.push(lever.editing(source, start, [edit]));
        }
        self.levers.savers.extend(removals::find(source, body, self.lines));
        self.visit_block(body);
    }

    /// Declares a limit in the place of any that the kernel has, and keeps its other options.
    fn limit(&self, kernel: &Attribute, kind: Kind, setting: Setting) -> Lever {
        let mut all = vec![options(setting)];
        if let Meta::List(list) = &kernel.meta {
            // `instances` has generic arguments, which are no expression, so the list is split by its tokens.
            let tokens: Vec<_> = list.tokens.clone().into_iter().collect();
            for option in tokens.split(|token| token.to_string() == ",").filter(|option| !option.is_empty()) {
                let span = range(&option[0]).start..range(&option[option.len() - 1]).end;
                all.extend((!LIMITS.contains(&&*option[0].to_string())).then(|| self.source.text[span].to_owned()));
            }
        }
        let span = range(kernel.path()).end..range(&kernel.meta).end;
        let edit = self.source.replace(span.clone(), format!("({})", all.join(", ")));
        Lever::new(kind, format!("declare `#[kernel({})]`", all[0])).editing(self.source, span.start, [edit])
    }

    /// The edit that makes `no_unroll!()` the first statement of `body`.
    fn keep_rolled(&self, body: &Block) -> Option<Edit> {
        let first = body.stmts.first()?;
        let is_rolled = matches!(first, Stmt::Macro(call) if last_name(&call.mac.path) == "no_unroll");
        let call = format!("{}::no_unroll!();", self.device);
        (!is_rolled).then(|| self.source.put_before(range(first).start, &call, &call))
    }

    fn add_loop(&mut self, span: Range<usize>, what: &str, edits: Vec<Edit>, moves_array: bool) {
        let lever = Lever { moves_array, ..Lever::new(Kind::Unroll, what).weighing(self.weigh(&span)) };
        if lever.weight > 0 && !edits.is_empty() {
            self.levers.savers.push(lever.editing(self.source, span.start, edits));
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
    fn visit_item_fn(&mut self, item: &ItemFn) {
        let start = if matches!(item.vis, syn::Visibility::Inherited) { range(&item.sig) } else { range(&item.vis) };
        self.function(&item.attrs, start.start, &item.sig, &item.block);
    }

    fn visit_impl_item_fn(&mut self, item: &ImplItemFn) {
        let start = if matches!(item.vis, syn::Visibility::Inherited) { range(&item.sig) } else { range(&item.vis) };
        self.function(&item.attrs, start.start, &item.sig, &item.block);
    }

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
        arguments.iter().for_each(|argument| self.visit_expr(argument));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fit::edit::pulled;
    use crate::fit::reach::Line;
    use crate::{Kernel, Launch, explain};

    #[test]
    fn edits_a_kernel_its_loops_and_its_callees() {
        let text = "fn f() {} #[kernel(max_threads = N, instances(a = <f32, 2>))] fn k() { \
            for i in a { unroll!(4, |j| g(j)); } a.map(|x| x); }";
        let lines = Lines([(1, Line { instructions: 1, ..Line::default() })].into());
        let verdict = explain(&Kernel::new("a"), &"h100".parse().unwrap(), &Launch::new(512));
        let mut levers = Levers::default();
        add(&mut levers, &Source::new(text.into(), "lib.rs".into()), &lines, &verdict, "d").unwrap();
        let expected = "#[inline(never)]\nfn f() {} #[kernel(max_registers = 128, instances(a = <f32, 2>))] fn k() { \
            for i in a { d::no_unroll!(); for j in 0..4 { d::no_unroll!(); g(j); } } a.map(|x| { d::no_unroll!(); x }); }";
        assert_eq!(pulled(&[&levers.limits[2..], &levers.savers].concat()), expected);
    }
}
