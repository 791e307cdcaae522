//! One pass over the top level of a module.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::statement::{Statement, Statements, is_name};
use super::token::{Token, Tokens};
use super::variable::Variable;
use super::{Function, ScanError};
use crate::Arch;

/// The directives that open a module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Header {
    pub(crate) version: Option<(u32, u32)>,
    pub(crate) target: Option<Arch>,
    /// Whether the target has the `debug` option, with which ptxas does not optimise.
    pub(crate) debug: bool,
}

impl Header {
    pub(crate) fn scan(text: &str) -> Self {
        let mut header = Self::default();
        let mut tokens = Tokens::new(text);
        if tokens.eat(".version") {
            let version = tokens.next().and_then(|token| token.text.split_once('.'));
            header.version = version.and_then(|(a, b)| Some((a.parse().ok()?, b.parse().ok()?)));
        }
        let mut more = tokens.eat(".target");
        while more && let Some(option) = tokens.next() {
            header.target = header.target.or(option.text.parse().ok());
            header.debug |= option.text == "debug";
            more = tokens.eat(",");
        }
        header
    }
}

/// Everything after the header.
#[derive(Clone, Debug, Default)]
pub(crate) struct Items<'a> {
    /// The functions and kernels that have a body.
    pub(crate) functions: Vec<Function<'a>>,
    /// The functions that have a prototype or a body.
    pub(crate) declared: HashSet<&'a str>,
    /// The functions whose address some code or variable holds.
    pub(crate) address_taken: HashSet<&'a str>,
    /// Where each of those is named.
    pub(crate) addresses: Vec<Range<usize>>,
    /// The variables in global and constant memory.
    pub(crate) variables: Vec<&'a str>,
    /// The `.extern .shared` arrays.
    dynamic_shared: HashSet<&'a str>,
    /// `.alias`: from a name to the function that it stands for.
    pub(crate) aliases: HashMap<&'a str, &'a str>,
    /// `.file`: from a number to a path, still quoted.
    pub(crate) files: HashMap<u64, &'a str>,
}

pub(super) fn items(text: &str) -> Result<Items<'_>, ScanError> {
    let mut scanner = Scanner { text, tokens: Tokens::new(text), items: Items::default() };
    let cut = |start: usize| ScanError::Cut { line: text[..start].matches('\n').count() + 1 };
    // Where a directive stands that nothing has completed yet.
    let mut open = None;
    while let Some(token) = scanner.tokens.next() {
        scanner.item(token).ok_or_else(|| cut(token.start))?;
        open = match token.text {
            ".entry" | ".func" | ".section" | ".file" | ".version" | ".target" | ".address_size" | ";" | "=" => None,
            word => open.or(word.starts_with('.').then_some(token.start)),
        };
    }
    // Compilers announce each function in a comment.
    let (before, last) = text.trim_end().rsplit_once('\n').unwrap_or_default();
    let announced = last.trim_start().starts_with("// .globl").then_some(before.len() + 1);
    open.or(announced).map_or(Ok(scanner.items), |start| Err(cut(start)))
}

/// Its methods return `None` when the text ends too soon.
struct Scanner<'a> {
    text: &'a str,
    tokens: Tokens<'a>,
    items: Items<'a>,
}

impl<'a> Scanner<'a> {
    fn item(&mut self, token: Token<'a>) -> Option<()> {
        match token.text {
            ".entry" | ".func" => self.function(token)?,
            ".section" => drop(self.tokens.skip_past("}")?),
            ".file" => {
                if let Some(number) = self.tokens.number() {
                    self.items.files.insert(number, self.tokens.next()?.text);
                }
            }
            ".extern" if self.tokens.eat(".shared") => {
                self.items.dynamic_shared.insert(self.tokens.find(|token| is_name(token.text))?.text);
            }
            ".global" | ".const" => self.items.variables.push(self.tokens.find(|token| is_name(token.text))?.text),
            ".alias" => {
                let (alias, function) = (self.tokens.next()?, self.tokens.nth(1)?);
                self.items.aliases.insert(alias.text, function.text);
            }
            "=" => {
                while !self.tokens.eat(";") {
                    let word = self.tokens.next()?.text;
                    self.note_address(word);
                }
            }
            _ => {}
        }
        Some(())
    }

    fn note_address(&mut self, word: &'a str) {
        if !word.starts_with('%') && is_name(word) && self.items.declared.contains(word) {
            self.items.address_taken.insert(word);
            let start = word.as_ptr().addr() - self.text.as_ptr().addr();
            self.items.addresses.push(start..start + word.len());
        }
    }

    fn function(&mut self, keyword: Token<'a>) -> Option<()> {
        let (is_entry, span) = (keyword.text == ".entry", keyword.start..keyword.end());
        let (symbol, mut head_end) = loop {
            let token = self.tokens.next()?;
            match token.text {
                "(" => drop(self.parameters()?),
                word if is_name(word) => break (word, token.end()),
                _ => {}
            }
        };
        self.items.declared.insert(symbol);
        let mut function = Function { symbol, is_entry, span, parameter_bytes: Some(0), ..Function::default() };
        if self.tokens.eat("(") {
            (function.parameters, head_end) = self.parameters()?;
            let mut declarations = function.parameters.iter();
            function.parameter_bytes = declarations.try_fold(0, |end, text| Variable::parse(text)?.end_after(end));
        }
        loop {
            let token = self.tokens.next()?;
            match token.text {
                ".maxntid" => function.max_block = self.shape(),
                ".reqntid" => function.required_block = self.shape(),
                ".reqnctapercluster" => function.required_cluster = self.shape(),
                ".maxclusterrank" => function.max_cluster_blocks = self.count(),
                ".explicitcluster" => function.needs_cluster = true,
                ".blocksareclusters" => function.grid_counts_clusters = true,
                ".maxnreg" => function.max_registers = self.count(),
                ".minnctapersm" => function.min_blocks_per_sm = self.count(),
                ".pragma" => drop(self.tokens.skip_past(";")?),
                ";" => return Some(()),
                "{" => return self.body(Function { directives: head_end..token.start, ..function }, token.end()),
                _ => {}
            }
        }
    }

    /// Takes a parameter list through its `)`, and gives its declarations and the offset just past it.
    fn parameters(&mut self) -> Option<(Vec<&'a str>, usize)> {
        let (mut declarations, mut span, mut depth) = (Vec::new(), None::<Range<usize>>, 1_usize);
        loop {
            let token = self.tokens.next()?;
            match token.text {
                "(" => depth += 1,
                "," | ")" => {
                    depth -= usize::from(token.text == ")");
                    declarations.extend(span.take().map(|span| &self.text[span]));
                    if depth == 0 {
                        return Some((declarations, token.end()));
                    }
                }
                _ => span = Some(span.map_or(token.start, |span| span.start)..token.end()),
            }
        }
    }

    fn count(&mut self) -> Option<u32> {
        Some(self.tokens.number()?.try_into().unwrap_or(u32::MAX))
    }

    fn shape(&mut self) -> Option<[u32; 3]> {
        let mut shape = [self.count()?, 1, 1];
        for extent in &mut shape[1..] {
            if self.tokens.eat(",") {
                *extent = self.count()?;
            }
        }
        Some(shape)
    }

    fn body(&mut self, mut function: Function<'a>, start: usize) -> Option<()> {
        let mut called = HashSet::new();
        for statement in Statements::new(self.text, start) {
            if let Statement::Instruction(instruction) = &statement
                && !(function.takes_dynamic_shared || self.items.dynamic_shared.is_empty())
            {
                function.takes_dynamic_shared =
                    instruction.names().any(|name| self.items.dynamic_shared.contains(name));
            }
            match statement {
                Statement::Instruction(instruction) => match instruction.callee() {
                    Some(callee) if !self.items.declared.contains(callee) => {
                        function.calls_indirectly = true;
                    }
                    Some(callee) if called.insert(callee) => function.callees.push(callee),
                    None if instruction.name() == "setmaxnreg" => {
                        let count = Tokens::new(instruction.operands).number().and_then(|count| count.try_into().ok());
                        count.into_iter().for_each(|count| function.register_moves.add(instruction.has("inc"), count));
                    }
                    None if matches!(instruction.name(), "mov" | "cvta") => {
                        instruction.names().for_each(|name| self.note_address(name));
                    }
                    _ => {}
                },
                Statement::End(end) => {
                    (function.body_start, function.span.end) = (start, end);
                    self.items.functions.push(function);
                    self.tokens = Tokens::starting_at(self.text, end);
                    return Some(());
                }
                _ => {}
            }
        }
        None
    }
}

/// How a module starts.
pub(crate) const OPENING: &[u8] = b".version ";

/// The length of the module that `bytes` start with.
///
/// A Rust string has no terminator, so the module ends at the first thing between items that cannot start one.
pub(crate) fn length(bytes: &[u8]) -> usize {
    let (mut depth, mut at) = (0_usize, OPENING.len());
    let mut is_between_items = false;
    while let Some(&byte) = bytes.get(at).filter(|&&byte| byte != 0) {
        let rest = &bytes[at..];
        if rest.starts_with(b"//") || rest.starts_with(b".file") {
            at += memchr::memchr2(b'\n', 0, rest).unwrap_or(rest.len());
            continue;
        }
        if !byte.is_ascii_whitespace() {
            let starts_item = byte == b';' || (byte == b'.' && !rest.starts_with(OPENING));
            if is_between_items && !starts_item {
                break;
            }
            match byte {
                b'{' => depth += 1,
                b'}' => depth = depth.saturating_sub(1),
                _ => {}
            }
            is_between_items = depth == 0 && matches!(byte, b'}' | b';');
        }
        at += 1;
    }
    at
}
