//! Each module of the library uses only those below it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{ItemMod, ItemUse, Macro, UseTree};

/// From the lowest. The model is a crate of its own, below them all.
const FLOORS: &str =
    "ptx tools read file load capture compile gate audit inspect ladder fit diagnose watch render exit cli";

/// Collects the modules of the crate's root that a file names.
struct Named {
    /// How many `super`s lead from here to the root.
    depth: usize,
    modules: BTreeSet<String>,
}

impl Named {
    fn path(&mut self, path: &[String]) {
        let is_root = path.first().is_some_and(|first| first == "crate" || first == "launchfit");
        let ups = path.iter().take_while(|part| *part == "super").count();
        let start = if is_root { Some(1) } else { (ups == self.depth).then_some(ups) };
        self.modules.extend(start.and_then(|start| path.get(start)).cloned());
    }

    fn tree(&mut self, prefix: &[String], tree: &UseTree) {
        let with = |last: &dyn ToString| [prefix, &[last.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.tree(&with(&path.ident), &path.tree),
            UseTree::Name(name) => self.path(&with(&name.ident)),
            UseTree::Rename(name) => self.path(&with(&name.ident)),
            UseTree::Group(group) => group.items.iter().for_each(|item| self.tree(prefix, item)),
            UseTree::Glob(_) => self.path(&with(&"*")),
        }
    }

    /// A macro's input has no syntax, so a path in it is any run of names with `::` between them.
    fn tokens(&mut self, tokens: TokenStream) {
        let (mut path, mut colons) = (Vec::new(), 0);
        for token in tokens {
            match token {
                TokenTree::Ident(name) => {
                    path.truncate(if colons == 2 { path.len() } else { 0 });
                    path.push(name.to_string());
                    self.path(&path);
                    colons = 0;
                }
                TokenTree::Punct(mark) if mark.as_char() == ':' => colons += 1,
                TokenTree::Group(group) => self.tokens(group.stream()),
                _ => path.clear(),
            }
        }
    }
}

impl Visit<'_> for Named {
    fn visit_item_use(&mut self, item: &ItemUse) {
        self.tree(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.path(&Vec::from_iter(path.segments.iter().map(|segment| segment.ident.to_string())));
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &Macro) {
        self.visit_path(&call.path);
        self.tokens(call.tokens.clone());
    }

    fn visit_item_mod(&mut self, module: &ItemMod) {
        self.depth += 1;
        visit::visit_item_mod(self, module);
        self.depth -= 1;
    }
}

fn named(source: &str, depth: usize) -> BTreeSet<String> {
    let mut named = Named { depth, modules: BTreeSet::new() };
    named.visit_file(&syn::parse_file(source).unwrap());
    named.modules
}

fn check(path: &Path, depth: usize, above: &[&str]) {
    if let Ok(entries) = fs::read_dir(path) {
        let paths = entries.map(|entry| entry.unwrap().path());
        return paths.for_each(|path| check(&path, depth + usize::from(!path.ends_with("mod.rs")), above));
    }
    // Unit tests may look at what a user would see.
    if path.extension().is_some_and(|ending| ending == "rs") && !path.ends_with("tests.rs") {
        let named = named(&fs::read_to_string(path).unwrap(), depth);
        // All of the root would hide which modules are used.
        let upward = Vec::from_iter(above.iter().chain(&["*"]).filter(|module| named.contains(**module)));
        assert!(upward.is_empty(), "{} uses {upward:?}", path.display());
    }
}

#[test]
fn no_module_reaches_up() {
    let floors: Vec<_> = FLOORS.split(' ').collect();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).unwrap() {
        let path = entry.unwrap().path();
        let module = path.file_stem().unwrap().to_str().unwrap();
        // No floor uses these three.
        if !["lib", "main", "testing"].contains(&module) {
            let height = floors.iter().position(|floor| *floor == module);
            let height = height.unwrap_or_else(|| panic!("`{module}` has no place among the floors"));
            check(&path, 1, &[&floors[height + 1..], &["testing"]].concat());
        }
    }
}

#[test]
fn every_way_to_name_a_module_is_seen() {
    for source in [
        "pub use crate::render::Report;",
        "use crate::{Kernel, render::{self, Report}};",
        "use crate::render as shown;",
        "use super::super::render;",
        "mod tests { use super::super::super::render; }",
        "fn f(_: Vec<launchfit::render::Report>) {}",
        "fn f() { format!(\"{}\", g(crate::render::number(1))); }",
    ] {
        assert!(named(source, 2).contains("render"), "{source}");
    }
    assert!(!named("/// crate::render\nuse super::render; use crate::model::render;", 2).contains("render"));
}
