//! Reads the grammars of the random kernels.

use std::sync::LazyLock;

use clap::ValueEnum;

use crate::types::Type;

/// A kind of kernel, which has a grammar of its own.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Family {
    /// Large kernels with every kind of value and of memory, in release and debug builds
    General,
    /// Small kernels that index and can panic, in a release build. Their IR is also checked on the CPU
    Indexing,
}

impl Family {
    pub fn forms(self) -> &'static [Form] {
        static GENERAL: LazyLock<Vec<Form>> = LazyLock::new(|| read(include_str!("forms.txt")));
        static INDEXING: LazyLock<Vec<Form>> = LazyLock::new(|| read(include_str!("indexing/forms.txt")));
        if self == Self::General { &GENERAL } else { &INDEXING }
    }
}

/// One way to write an expression or a statement.
pub struct Form {
    pub section: &'static str,
    pub weight: u32,
    /// What an expression gives, or what a statement declares as `#v`.
    pub result: Type,
    pub pieces: Vec<Piece>,
}

pub enum Piece {
    Text(&'static str),
    /// Code of this type, which can use these variables too.
    Hole(Type, Vec<(&'static str, Type)>),
}

fn read(grammar: &'static str) -> Vec<Form> {
    let (mut forms, mut section) = (Vec::new(), "");
    for line in grammar.lines().filter(|line| !line.is_empty() && !line.starts_with("//")) {
        match line.strip_prefix('[') {
            Some(heading) => section = heading.trim_end_matches(']'),
            None => forms.push(parse(section, line).unwrap_or_else(|| panic!("this is not a form: {line}"))),
        }
    }
    forms
}

fn parse(section: &'static str, line: &'static str) -> Option<Form> {
    let (head, code) = line.split_once(" = ")?;
    let (weight, result) = head.split_once(' ')?;
    let piece = |(index, text): (usize, &'static str)| {
        if index % 2 == 0 {
            return Some(Piece::Text(text));
        }
        let mut words = text.split(' ');
        let wanted = Type::parse(words.next()?);
        let variables = words.map(|word| word.split_once(':').map(|(name, of)| (name, Type::parse(of))));
        Some(Piece::Hole(wanted, variables.collect::<Option<_>>()?))
    };
    let pieces = code.split('`').enumerate().map(piece).collect::<Option<_>>()?;
    Some(Form { section, weight: weight.parse().ok()?, result: Type::parse(result), pieces })
}
