//! A function's instructions, with where each comes from and which read each register.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use crate::inspect::origin::{Origin, SourceFile};
use crate::ptx::{Instruction, Statement, Variable};

/// Arithmetic has fewer. The limit keeps one huge instruction from being read again for each of its operands.
const MOST_SOURCES: usize = 8;
/// How far to each side of a division its statement is looked for.
const MOST_NEIGHBOURS: usize = 32;

pub(super) struct Line<'a> {
    pub instruction: Instruction<'a>,
    pub origin: Origin,
    /// Equal for the instructions of one place in the source that was inlined through the same calls.
    pub chain: u64,
}

#[derive(Default)]
pub(super) struct Body<'a> {
    pub lines: Vec<Line<'a>>,
    /// Its `.local` variables.
    pub locals: Vec<Variable<'a>>,
    /// The number of the line that follows each label.
    pub labels: HashMap<&'a str, usize>,
    readers: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Body<'a> {
    pub fn new(statements: impl Iterator<Item = Statement<'a>>, files: &HashMap<u64, SourceFile>) -> Self {
        let mut body = Self::default();
        let (mut inlining, hasher) = (crate::ptx::Inlining::default(), RandomState::new());
        let (mut origin, mut chain) = (Origin::default(), 0);
        for statement in statements {
            match statement {
                Statement::Loc { position, inlined_at } => {
                    (origin, chain) = inlining.next(position, inlined_at, |(caller, callers): (Origin, u64), at| {
                        let inlined = files.get(&at.file).map(|file| caller.inlining(file, at.line, at.column));
                        (inlined.unwrap_or(caller), hasher.hash_one((callers, at)))
                    });
                }
                Statement::Label(label) => drop(body.labels.insert(label, body.lines.len())),
                Statement::Declaration(text) if text.starts_with(".local") => {
                    body.locals.extend(Variable::parse(text));
                }
                Statement::Instruction(instruction) => {
                    for source in instruction.sources().take(MOST_SOURCES) {
                        body.readers.entry(source).or_default().push(body.lines.len());
                    }
                    body.lines.push(Line { instruction, origin: origin.clone(), chain });
                }
                _ => {}
            }
        }
        let found: Vec<_> =
            (0..body.lines.len()).filter_map(|number| Some((number, body.lost_origin(number)?))).collect();
        found.into_iter().for_each(|(number, origin)| body.lines[number].origin = origin);
        body
    }

    /// The origin of line `number`, if it is a division that has none and its neighbours leave no doubt.
    ///
    /// LLVM first tests whether 32 bits will do, and gives what it builds for that no line. But the test may keep the
    /// division's, or the division may be in the midst of a statement that looks at both of its operands.
    fn lost_origin(&self, number: usize) -> Option<Origin> {
        let division = &self.lines[number].instruction;
        let has_line = |line: &&Line<'_>| line.origin.charged.is_some();
        if !matches!(division.name(), "div" | "rem") || has_line(&&self.lines[number]) {
            return None;
        }
        let before = self.lines[..number].iter().rev().take(MOST_NEIGHBOURS).filter(has_line);
        let origin = &before.clone().next()?.origin;
        let mut statement = before.take_while(|line| line.origin == *origin).map(|line| &line.instruction);
        let goes_on =
            self.lines[number..].iter().take(MOST_NEIGHBOURS).find(has_line).is_some_and(|it| it.origin == *origin);
        let is_read = |operand| statement.clone().any(|it| it.sources().any(|source| source == operand));
        let is_amid = goes_on && division.sources().all(is_read);
        (is_amid || statement.any(|it| it.name() == "or" && it.sources().eq(division.sources())))
            .then(|| origin.clone())
    }

    /// The numbers of the lines that read `register`.
    pub fn readers(&self, register: &str) -> impl Iterator<Item = usize> {
        self.readers.get(register).into_iter().flatten().copied()
    }
}
