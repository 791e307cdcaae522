//! The statements of a function's body.

use std::ops::Range;

use super::token::{Token, Tokens};

/// A line of a source file, as `.loc` gives it. Line 0 is code that belongs to no line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Position {
    pub(crate) file: u64,
    pub(crate) line: u64,
    pub(crate) column: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Statement<'a> {
    /// `.loc`: where the instructions that follow come from.
    Loc {
        position: Position,
        inlined_at: Option<Position>,
    },
    /// Any other directive, without its `;`.
    Declaration(&'a str),
    /// A label, without its `:`.
    Label(&'a str),
    Instruction(Instruction<'a>),
    /// The `}` that ends the body, and the offset just past it.
    End(usize),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Instruction<'a> {
    /// Whether a predicate such as `@!%p1` guards it.
    pub(crate) guarded: bool,
    /// The name with its modifiers, such as `div.rn.f64`.
    pub(crate) opcode: &'a str,
    pub(crate) operands: &'a str,
    /// From the opcode to the `;`, in the module's text.
    pub(crate) span: Range<usize>,
}

impl<'a> Instruction<'a> {
    /// The `div` of `div.rn.f64`.
    pub(crate) fn name(&self) -> &'a str {
        self.opcode.split('.').next().unwrap_or_default()
    }

    /// The registers and symbols among the operands, in order.
    pub(crate) fn names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let words = Tokens::new(self.operands).map(|token| token.text);
        words.filter(|word| is_name(word))
    }

    /// Whether `modifier` is one of the parts of its opcode.
    pub(crate) fn has(&self, modifier: &str) -> bool {
        self.opcode.split('.').any(|part| part == modifier)
    }

    /// Whether it is a `cvt` between these types.
    pub(crate) fn converts(&self, to: &str, from: &str) -> bool {
        self.name() == "cvt" && self.opcode.rsplit('.').take(2).eq([from, to])
    }

    /// The first register that it writes.
    pub(crate) fn destination(&self) -> Option<&'a str> {
        let writes = !matches!(self.name(), "st" | "red" | "call" | "bra");
        self.names().next().filter(|_| writes)
    }

    /// The names among its operands, but for [`Instruction::destination`].
    pub(crate) fn sources(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.names().skip(self.destination().is_some().into())
    }

    /// What a `call` calls: a function, or the register that holds its address.
    pub(crate) fn callee(&self) -> Option<&'a str> {
        if self.name() != "call" {
            return None;
        }
        let mut tokens = Tokens::new(self.operands);
        if tokens.eat("(") {
            tokens.skip_past(")");
            tokens.eat(",");
        }
        tokens.peek()
    }
}

pub(crate) fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphabetic() || matches!(c, '_' | '$' | '%'))
}

/// The statements from just inside a body's `{` to its [`Statement::End`], which a cut text lacks.
pub(crate) struct Statements<'a> {
    text: &'a str,
    tokens: Tokens<'a>,
    depth: usize,
}

impl<'a> Statements<'a> {
    pub(crate) fn new(text: &'a str, start: usize) -> Self {
        Self { text, tokens: Tokens::starting_at(text, start), depth: 1 }
    }

    fn position(&mut self) -> Option<Position> {
        Some(Position {
            file: self.tokens.number()?,
            line: self.tokens.number()?,
            column: self.tokens.number().unwrap_or(0),
        })
    }

    fn loc(&mut self) -> Option<Statement<'a>> {
        let position = self.position()?;
        let mut inlined_at = None;
        while self.tokens.eat(",") {
            if self.tokens.eat("function_name") {
                self.tokens.next();
                if self.tokens.eat("+") {
                    self.tokens.number();
                }
            } else if self.tokens.eat("inlined_at") {
                inlined_at = self.position();
            }
        }
        Some(Statement::Loc { position, inlined_at })
    }

    fn instruction(&mut self, opcode: Token<'a>, guarded: bool) -> Option<Statement<'a>> {
        let end = self.tokens.skip_past(";")?;
        Some(Statement::Instruction(Instruction {
            guarded,
            opcode: opcode.text,
            operands: &self.text[opcode.end()..end.start],
            span: opcode.start..end.end(),
        }))
    }
}

impl<'a> Iterator for Statements<'a> {
    type Item = Statement<'a>;

    fn next(&mut self) -> Option<Statement<'a>> {
        while self.depth > 0 {
            let token = self.tokens.next()?;
            match token.text {
                "{" => self.depth += 1,
                "}" => {
                    self.depth -= 1;
                    if self.depth == 0 {
                        return Some(Statement::End(token.end()));
                    }
                }
                ".loc" => {
                    if let Some(loc) = self.loc() {
                        return Some(loc);
                    }
                }
                "@" => {
                    self.tokens.eat("!");
                    let opcode = self.tokens.nth(1)?;
                    return self.instruction(opcode, true);
                }
                text if text.starts_with('.') && text != ".file" => {
                    let end = self.tokens.skip_past(";")?;
                    return Some(Statement::Declaration(&self.text[token.start..end.start]));
                }
                text if !is_name(text) => {}
                text if self.tokens.eat(":") => return Some(Statement::Label(text)),
                _ => return self.instruction(token, false),
            }
        }
        None
    }
}
