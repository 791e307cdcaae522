//! The edits to Rust that keep a kernel's results: limits, less unrolling, and calls that stay calls.

use std::sync::Arc;

use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::{Attribute, Block, FnArg, ImplItemFn, ItemFn, ItemMacro, Meta, Signature, TraitItemFn, Visibility};

use super::syntax::{self, last_name, range};
use super::{loops, removals};
use crate::fit::arrays::Arrays;
use crate::fit::edit::Source;
use crate::fit::lever::{Kind, Lever, Levers, Place, Setting};
use crate::fit::reach::Lines;

const LIMITS: [&str; 3] = ["max_threads", "min_blocks", "max_registers"];

/// Adds the levers in `source` for the kernel that is made of `lines`. `device` is the device crate.
pub(super) fn add(
    levers: &mut Levers,
    source: &Arc<Source>,
    lines: &Lines,
    limits: &[(Kind, Setting)],
    device: &str,
) -> Result<(), String> {
    let file = syntax::parse(&source.text).map_err(|error| error.to_string())?;
    Finder { source, lines, limits, device, arrays: loops::arrays(source), levers }.visit_file(&file);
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

struct Finder<'a> {
    source: &'a Arc<Source>,
    lines: &'a Lines,
    limits: &'a [(Kind, Setting)],
    device: &'a str,
    arrays: Arrays,
    levers: &'a mut Levers,
}

impl Finder<'_> {
    fn text(&self, node: &impl Spanned) -> &str {
        &self.source.text[range(node)]
    }

    fn function(&mut self, attributes: &[Attribute], visibility: &Visibility, signature: &Signature, body: &Block) {
        let start =
            if matches!(visibility, Visibility::Inherited) { range(signature) } else { range(visibility) }.start;
        let weight = self.lines.instructions(self.source.lines(&(start..range(body).end)));
        if weight == 0 {
            return;
        }
        let named = |name: &str| attributes.iter().find(|attribute| last_name(attribute.path()) == name);
        let (name, source) = (self.text(&signature.ident), self.source);
        if let Some(kernel) = named("kernel") {
            let limit = |(kind, setting)| self.limit(kernel, kind, setting);
            self.levers.limits = self.limits.iter().copied().map(limit).collect();
            self.levers.bound = Some(Place { file: source.shown.clone(), line: source.line(range(kernel).start) });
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
        self.levers.savers.extend(removals::find(source, &body.stmts, self.lines));
        // `no_unroll!` is not `const`.
        if signature.constness.is_none() {
            self.levers.savers.extend(loops::find(source, &body.stmts, self.lines, self.device, &self.arrays));
        }
        self.visit_block(body);
    }

    /// Declares a limit in the place of any that the kernel has, and keeps its `max_threads` and its other options.
    fn limit(&self, kernel: &Attribute, kind: Kind, setting: Setting) -> Lever {
        let mut all = vec![options(setting)];
        if let Meta::List(list) = &kernel.meta {
            // `instances` has generic arguments, which are no expression, so the list is split by its tokens.
            let tokens: Vec<_> = list.tokens.clone().into_iter().collect();
            for option in tokens.split(|token| token.to_string() == ",").filter(|option| !option.is_empty()) {
                let span = range(&option[0]).start..range(&option[option.len() - 1]).end;
                let (name, text) = (option[0].to_string(), &self.source.text[span]);
                match setting {
                    Setting::Bounds(_, Some(blocks)) if name == LIMITS[0] => {
                        all[0] = format!("{text}, min_blocks = {blocks}")
                    }
                    _ => all.extend((!LIMITS.contains(&&*name)).then(|| text.to_owned())),
                }
            }
        }
        let span = range(kernel.path()).end..range(&kernel.meta).end;
        let edit = self.source.replace(span.clone(), format!("({})", all.join(", ")));
        Lever::new(kind, format!("declare `#[kernel({})]`", all[0])).editing(self.source, span.start, [edit])
    }
}

impl Visit<'_> for Finder<'_> {
    fn visit_item_fn(&mut self, item: &ItemFn) {
        self.function(&item.attrs, &item.vis, &item.sig, &item.block);
    }

    fn visit_impl_item_fn(&mut self, item: &ImplItemFn) {
        self.function(&item.attrs, &item.vis, &item.sig, &item.block);
    }

    fn visit_trait_item_fn(&mut self, item: &TraitItemFn) {
        item.default.iter().for_each(|body| self.function(&item.attrs, &Visibility::Inherited, &item.sig, body));
    }

    fn visit_item_macro(&mut self, item: &ItemMacro) {
        let code = syntax::code(&item.mac);
        self.levers.savers.extend(removals::find(self.source, &code, self.lines));
        self.levers.savers.extend(loops::find(self.source, &code, self.lines, self.device, &self.arrays));
        code.iter().for_each(|statement| self.visit_stmt(statement));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fit::edit::pulled;
    use crate::fit::reach::Line;

    /// `text` with the cap and every other lever.
    fn edited(text: &str) -> String {
        let lines = Lines([(1, Line { instructions: 1, ..Line::default() })].into());
        let mut levers = Levers::default();
        add(&mut levers, &Source::new(text.into(), "lib.rs".into()), &lines, &[(Kind::Cap, Setting::Cap(128))], "d")
            .unwrap();
        pulled(&[levers.limits, levers.savers].concat())
    }

    #[test]
    fn edits_a_kernel_its_loops_and_its_callees() {
        let text = "fn f() {} #[kernel(max_registers = N, instances(a = <f32, 2>))] fn k() { \
            for i in a { unroll!(4, |j| g(j)); } a.map(|x| x); }";
        let expected = "#[inline(never)]\nfn f() {} #[kernel(max_registers = 128, instances(a = <f32, 2>))] fn k() { \
            for i in a { d::no_unroll!(); for j in 0..4 { d::no_unroll!(); g(j); } } a.map(|x| { d::no_unroll!(); x }); }";
        assert_eq!(edited(text), expected);
    }

    #[test]
    fn edits_macros_and_traits_but_rolls_nothing_const() {
        let (cap, rolled, never) = ("(max_registers = 128)", "d::no_unroll!(); ", "#[inline(never)] ");
        for (text, first, second) in [
            (
                "macro_rules! m { ($($k:ident)*) => { $(#[kernel@] fn $k() { loop { ~$crate::f(); } })* }; }",
                cap,
                rolled,
            ),
            ("#[kernel@] fn k() { seq!(N in 0..4 { while a { ~f(N); } }); }", cap, rolled),
            ("trait T { @fn f() { loop { ~g(); } } }", never, rolled),
            ("mod m { @const fn f() { loop { ~g(); } } }", never, ""),
        ] {
            assert_eq!(edited(&text.replace(['@', '~'], "")), text.replace('@', first).replace('~', second));
        }
    }
}
