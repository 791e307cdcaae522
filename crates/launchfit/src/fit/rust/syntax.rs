//! Rust as `syn` reads it, with the code in macros too.

use std::ops::Range;

use proc_macro2::{TokenStream, TokenTree};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Block, Expr, Macro, Stmt, Token};

/// A macro's `$name` is read as `_name`, which has the same offsets and makes its body plain code.
pub(super) fn parse(text: &str) -> syn::Result<syn::File> {
    syn::parse_file(&text.replace('$', "_"))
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

/// The code in a macro's call or definition: its arguments, or else what reads as statements in its brackets.
pub(super) fn code(call: &Macro) -> Vec<Stmt> {
    match arguments(call) {
        arguments if arguments.is_empty() => statements(call.tokens.clone()),
        arguments => arguments.into_iter().map(|argument| Stmt::Expr(argument, None)).collect(),
    }
}

fn statements(tokens: TokenStream) -> Vec<Stmt> {
    let within = |token| if let TokenTree::Group(group) = token { statements(group.stream()) } else { Vec::new() };
    Block::parse_within.parse2(tokens.clone()).unwrap_or_else(|_| tokens.into_iter().flat_map(within).collect())
}
