//! As much of C++ as the edits need: tokens, brackets, functions and macros.
//!
//! Kernels are full of macros that no grammar takes before they are expanded, and a patch is to the text as it was
//! written. So this reads tokens, and the compiler has the last word: an edit that it refuses is dropped.

use std::ops::{Range, RangeInclusive};
use std::sync::{Arc, LazyLock};

use regex::Regex;

use crate::fit::edit::Source;
use crate::fit::lever::Place;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?sx)
        //(?:\\\r?\n|[^\n])* | /\*.*?\*/                            # comments
        | (?m:^[\t\ ]*\#(?:\\\r?\n|/\*.*?\*/|[^\r\n])*)             # a directive
        | R"\(.*?\)" | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])+'    # strings and characters
        | \.?\d(?:[eEpP][+-]|['\w.])* | \w+                         # numbers and names
        | -> | :: | \+\+ | -- | [-+*/%=!<>&|^]= | [^\s\\]"#;
    Regex::new(pattern).expect("it is a constant")
});
static DEFINE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^#\s*define\s+(\w+)(\([^)]*\))?").expect("it is a constant"));

/// Words whose brackets are not a function's parameters.
const NOT_NAMES: &str = "__launch_bounds__ __maxnreg__ __cluster_dims__ __attribute__ __align__ __declspec alignas \
    decltype noexcept requires throw sizeof if for while switch";

/// The tokens of a file, or of the body of one of its macros. Comments are left out, and a directive is one token.
pub(super) struct Tokens {
    pub source: Arc<Source>,
    /// The macro's name.
    pub of_macro: Option<String>,
    spans: Vec<Range<usize>>,
    /// For each bracket, the one that matches it.
    partners: Vec<Option<usize>>,
}

/// A function's definition, by the numbers of its tokens.
pub(super) struct Function {
    /// From the start of the declaration to the name.
    pub head: Range<usize>,
    pub name: usize,
    /// The `(` of its parameters.
    pub parameters: usize,
    /// With its braces.
    pub body: RangeInclusive<usize>,
}

impl Function {
    /// Whether it says `__global__`, and not through a macro.
    pub fn is_kernel(&self, tokens: &Tokens) -> bool {
        self.head.clone().any(|at| tokens.text(at) == "__global__")
    }
}

impl Tokens {
    pub fn new(source: &Arc<Source>) -> Self {
        Self::within(source, 0..source.text.len(), None)
    }

    fn within(source: &Arc<Source>, range: Range<usize>, of_macro: Option<String>) -> Self {
        let found = TOKEN.find_iter(&source.text[range.clone()]);
        let code = found.filter(|token| !token.as_str().starts_with("//") && !token.as_str().starts_with("/*"));
        let spans =
            code.map(|token| range.start + token.end() - token.as_str().trim_start().len()..range.start + token.end());
        let mut tokens = Self { source: source.clone(), of_macro, spans: spans.collect(), partners: Vec::new() };
        tokens.partners = tokens.match_brackets();
        tokens
    }

    /// Each arm of an `#if` may open the same block, so each starts from the brackets that were open before the first.
    fn match_brackets(&self) -> Vec<Option<usize>> {
        let (mut partners, mut open, mut saved) = (vec![None; self.len()], Vec::new(), Vec::new());
        for at in 0..self.len() {
            let directive = self.text(at).strip_prefix('#').unwrap_or_default().trim_start();
            match self.text(at) {
                "(" | "[" | "{" => open.push(at),
                ")" | "]" | "}" => {
                    open.pop().into_iter().for_each(|n| (partners[n], partners[at]) = (Some(at), Some(n)))
                }
                _ if directive.starts_with("if") => saved.push(open.clone()),
                _ if directive.starts_with("el") => open = saved.last().cloned().unwrap_or(open),
                _ if directive.starts_with("endif") => drop(saved.pop()),
                _ => {}
            }
        }
        partners
    }

    pub fn len(&self) -> usize {
        self.spans.len()
    }

    /// Empty past the end.
    pub fn text(&self, at: usize) -> &str {
        self.spans.get(at).map_or("", |span| &self.source.text[span.clone()])
    }

    /// The token before `at`, or nothing.
    pub fn before(&self, at: usize) -> &str {
        self.text(at.wrapping_sub(1))
    }

    pub fn is_word(&self, at: usize) -> bool {
        self.text(at).starts_with(|c: char| c.is_alphanumeric() || c == '_')
    }

    pub fn is_directive(&self, at: usize) -> bool {
        self.text(at).len() > 1 && self.text(at).starts_with('#')
    }

    pub fn partner(&self, at: usize) -> Option<usize> {
        *self.partners.get(at)?
    }

    /// The `)` of the brackets that follow `at`, if any do.
    pub fn call_end(&self, at: usize) -> Option<usize> {
        self.partner(at + 1).filter(|_| self.text(at + 1) == "(")
    }

    /// The bytes from the start of one token to the end of another.
    pub fn span(&self, first: usize, last: usize) -> Range<usize> {
        self.spans[first].start..self.spans[last].end
    }

    pub fn start(&self, at: usize) -> usize {
        self.spans[at].start
    }

    pub fn lines(&self, first: usize, last: usize) -> RangeInclusive<u32> {
        self.source.lines(&self.span(first, last))
    }

    /// The tokens of `range` that are in no brackets within it. Of a pair, only the opening one is given.
    pub fn top_level(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let next = |&at: &usize| Some(self.partner(at).unwrap_or(at).max(at) + 1);
        std::iter::successors(Some(range.start), next).take_while(move |&at| at < range.end)
    }

    /// The `>` before `end` that closes the `<` at `open`, if that opens a template's list.
    pub fn angle_end(&self, open: usize, end: usize) -> Option<usize> {
        let mut depth = 0;
        self.top_level(open..end)
            .take_while(|&at| self.text(at) != "?")
            .find(|&at| {
                let is_shift = self.text(at + 1) == "<" || self.before(at) == "<";
                depth += i32::from(self.text(at) == "<" && !is_shift) - i32::from(self.text(at) == ">");
                depth == 0
            })
            .filter(|&at| at > open)
    }

    /// The bytes of each item of the list in `range`.
    pub fn arguments(&self, range: Range<usize>) -> Vec<Range<usize>> {
        let (mut items, mut first, mut inner_end) = (Vec::new(), range.start, 0);
        for at in self.top_level(range.clone()).chain([range.end]) {
            if self.text(at) == "<" && at > inner_end {
                inner_end = self.angle_end(at, range.end).unwrap_or(0);
            } else if at == range.end || self.text(at) == "," && at > inner_end {
                items.extend((at > first).then(|| self.span(first, at - 1)));
                first = at + 1;
            }
        }
        items
    }

    pub fn place(&self, at: usize) -> Place {
        Place { file: self.source.shown.clone(), line: self.source.line(self.start(at)) }
    }

    /// The last token of the statement that starts at `at`, or of its first arm.
    pub fn statement_end(&self, at: usize) -> Option<usize> {
        let end = self.top_level(at..self.len()).find(|&at| matches!(self.text(at), ";" | "{" | "}"))?;
        Some(self.partner(end).unwrap_or(end).max(end))
    }

    pub fn macros(&self) -> impl Iterator<Item = Self> {
        (0..self.len()).filter_map(|at| {
            let head = DEFINE.captures(self.text(at))?;
            let body = self.spans[at].start + head[0].len()..self.spans[at].end;
            Some(Self::within(&self.source, body, Some(head[1].to_owned())))
        })
    }

    /// The definitions that are not within another.
    pub fn functions(&self) -> Vec<Function> {
        let (mut functions, mut start, mut at) = (Vec::new(), 0, 0);
        while at < self.len() {
            match self.text(at) {
                "(" | "[" => at = self.partner(at).unwrap_or(at).max(at),
                "{" | "}" | ";" => {
                    if let Some(function) = self.function(start..at).filter(|_| self.text(at) == "{") {
                        at = *function.body.end();
                        functions.push(function);
                    }
                    start = at + 1;
                }
                _ => {}
            }
            at += 1;
        }
        functions
    }

    /// The function that `declaration` declares, if a body follows.
    fn function(&self, declaration: Range<usize>) -> Option<Function> {
        let body = declaration.end..=self.partner(declaration.end).filter(|&end| end > declaration.end)?;
        let mut parameters = None;
        for at in self.top_level(declaration.clone()) {
            match self.text(at) {
                "(" if !NOT_NAMES.split_whitespace().any(|word| word == self.before(at)) => parameters = Some(at),
                // What came before was a macro.
                "namespace" | "struct" | "class" | "extern" => parameters = None,
                ":" | "->" if parameters.is_some() => break,
                _ => {}
            }
        }
        let parameters = parameters?;
        let mut name = parameters.checked_sub(1)?;
        // An explicit specialisation has its arguments after its name.
        let mut depth = 0;
        while (depth > 0 || self.text(name) == ">") && name > declaration.start {
            depth += i32::from(self.text(name) == ">") - i32::from(self.text(name) == "<");
            name -= 1;
        }
        let mut first = name;
        while first > declaration.start + 1 && matches!(self.before(first), "::" | "#") {
            first -= 1 + usize::from(self.is_word(first - 2));
        }
        Some(Function { head: declaration.start.min(first)..first, name, parameters, body })
    }
}
