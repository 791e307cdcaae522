//! The ends of an expression: variables, literals, and new inputs in each kind of memory.

use super::Generator;
use crate::data::{self, Argument, Passing};
use crate::forms::{Family, Form, Piece};
use crate::program::{Node, Part, Source};
use crate::types::{Bindings, Type};

impl Generator {
    /// Nothing, if only a variable would do and there is none.
    pub(super) fn leaf(&mut self, of: &Type) -> Option<Node> {
        let fits = |node: &&Node| node.of == *of || node.of.name == "Mut" && node.of.arguments[0] == *of;
        let variables: Vec<Node> = self.variables.iter().filter(fits).cloned().collect();
        if self.family == Family::Indexing {
            return self.pick(&variables[variables.len().saturating_sub(2)..]);
        }
        let sources: Vec<Node> = self.sources.iter().filter(fits).cloned().collect();
        let known = match self.random.u8(..12) {
            _ if of.name == "Mut" => return self.pick(&variables),
            0 if of.is_value() => return Some(Node::new(of, [Part::Text(self.literal(of))])),
            1 if of.is_integer() => return Some(Node::new(of, [Part::Text(format!("(t as {of})"))])),
            2 | 3 if sources.len() < 3 => None,
            4..7 if !variables.is_empty() => variables.last().cloned(),
            7..10 if !variables.is_empty() => self.pick(&variables),
            _ => self.pick(&sources),
        };
        let leaf = known.or_else(|| self.input(of).inspect(|input| self.sources.push(input.clone())))?;
        Some(Node { of: of.clone(), ..leaf })
    }

    /// An expression that uses no variable, and mostly differs from thread to thread.
    pub fn input(&mut self, of: &Type) -> Option<Node> {
        if self.family == Family::Indexing {
            let is_plain = |form: &&Form| form.result.unify(of, &mut Bindings::new()) && form.pieces.len() == 1;
            let Piece::Text(text) = self.family.forms().iter().find(is_plain)?.pieces[0] else { return None };
            return Some(Node::new(of, [Part::Text(text.into())]));
        }
        let choice = self.random.u8(..8);
        let inner = of.arguments.first().unwrap_or(of);
        let of_inner = |kind: &str| Type::new(kind, [inner.clone()]);
        let mut within = |before: &str, child: Type, after: &str| {
            Some(vec![
                Part::Text(before.into()),
                Part::Child(self.input(&child)?, Vec::new()),
                Part::Text(after.into()),
            ])
        };
        let parts = match &*of.name {
            "bool" => within("(", Type::parse("u8"), " % 2 == 1)")?,
            "Real" => within("(", Type::parse("i32"), &format!(" as {of} * 0.75)"))?,
            "Ref" => within("(&", of_inner("Table"), "[t % 8])")?,
            "Slice" => within("(&", of_inner("Table"), "[..t % 9])")?,
            "Iter" => within("", of_inner("Slice"), ".iter().copied()")?,
            "Option" if inner.name == "Ref" => within("", Type::new("Table", &*inner.arguments), "[..8].get(t % 11)")?,
            "Option" if inner.is_value() => within("(t % 3 != 0).then_some(", inner.clone(), ")")?,
            "Table" => self.table(inner, choice),
            "Own" if inner.is_value() => self.cell(inner, choice),
            _ if of.is_plain() && choice < 2 && of.layout().0 <= 1024 => self.parameter(Passing::Value, of, ["", ""]),
            _ if of.is_plain() && choice < 6 => self.parameter(Passing::Reference, of, ["", "[t]"]),
            _ if of.is_plain() => self.parameter(Passing::Slice, of, ["", "[t]"]),
            _ if of.is_value() => {
                vec![Part::Text(format!("[{}, {}][t % 2]", self.literal(of), self.literal(of)))]
            }
            _ => return None,
        };
        Some(Node::new(of, parts))
    }

    /// A parameter that is passed in the way that a form asks for.
    pub(super) fn plain_input(&mut self, wanted: &Type) -> Node {
        let (passing, after) = match &*wanted.name {
            "Each" => (Passing::Reference, "[t]"),
            "Far" => (Passing::Indirect, "[t]"),
            _ => (Passing::Value, ""),
        };
        Node::new(wanted, self.parameter(passing, &wanted.arguments[0], ["", after]))
    }

    fn table(&mut self, element: &Type, choice: u8) -> Vec<Part> {
        let array = Type::new("Array", [element.clone(), Type::parse("8")]);
        let whole = ["(&", "[..])"];
        match choice {
            0 | 1 if element.is_plain() => self.parameter(Passing::Slice, element, ["(&", "[t % 50..][..9])"]),
            2 | 3 if element.is_plain() && array.layout().0 <= 512 => self.parameter(Passing::Value, &array, whole),
            4 if element.is_in_class('P') && array.layout().0 <= 256 => {
                let value = self.literal(&array);
                self.source(
                    None,
                    &format!("constant! {{ static KERNEL_NAME: {array} = {value}; }} let NAME = &*KERNEL_NAME;"),
                    whole,
                )
            }
            5 | 6 => {
                let first = self.literal(&array);
                self.source(None, &format!("let mut NAME = {first}; NAME.swap(0, t % 8); let NAME = &NAME;"), whole)
            }
            _ => {
                let value = self.literal(&array);
                self.source(None, &format!("static KERNEL_NAME: {array} = {value}; let NAME = &KERNEL_NAME;"), whole)
            }
        }
    }

    fn cell(&mut self, of: &Type, choice: u8) -> Vec<Part> {
        let first = self.literal(of);
        match choice {
            0 if of.is_plain() => self.parameter(Passing::Cells, of, ["(&", "[t])"]),
            1 if of.is_plain() => self.parameter(Passing::Owned, of, ["", ""]),
            2 | 3 if of.is_plain() => self.parameter(Passing::Indirect, of, ["", "[t]"]),
            4 | 5 if of.is_in_class('P') && of.layout().0 <= 136 => {
                self.source(None, &format!("let NAME = &shared!([Cell<{of}>; 64])[t]; NAME.set({first});"), ["", ""])
            }
            _ => self.source(None, &format!("let NAME = &Cell::new({first});"), ["", ""]),
        }
    }

    fn parameter(&mut self, passing: Passing, of: &Type, around: [&str; 2]) -> Vec<Part> {
        let argument = Argument { passing, of: of.clone(), seed: self.random.u64(..) };
        let prologue = match passing {
            // A closure would take a copy, which no reference could outlive.
            Passing::Value if around[0].contains('&') => "let NAME = &NAME;",
            Passing::Owned => "let NAME = Cell::from_mut(NAME.own().unwrap().1);",
            _ => "",
        };
        self.source(Some(argument), prologue, around)
    }

    fn source(&mut self, argument: Option<Argument>, prologue: &str, around: [&str; 2]) -> Vec<Part> {
        let name = self.name("x");
        let source = Source { prologue: prologue.replace("NAME", &name), name, argument };
        vec![Part::Text(around[0].into()), Part::Source(source), Part::Text(around[1].into())]
    }

    pub(super) fn literal(&mut self, of: &Type) -> String {
        let choice = self.random.u8(..4);
        let mut part = |index: usize| self.literal(&of.arguments[index]);
        match &*of.name {
            "bool" => (choice < 2).to_string(),
            "Array" => {
                let len = of.arguments[1].number().expect("it is a length");
                format!("[{}]", (0..len).map(|_| part(0)).collect::<Vec<_>>().join(", "))
            }
            "Pair" => format!("({}, {})", part(0), part(1)),
            "Padded" => format!("(Padded {{ first: {}, middle: {}, last: {} }})", part(0), part(1), part(0)),
            "Packed" => format!("(Packed {{ tag: {choice}, value: {} }})", part(0)),
            "Option" if choice == 0 => format!("<{of}>::None"),
            "Option" => format!("Some({})", part(0)),
            "Shape" if choice == 0 => format!("<{of}>::Empty"),
            "Shape" if choice == 1 => format!("<{of}>::One({})", part(0)),
            "Shape" => format!("Shape::Two({}, {})", part(0), part(1)),
            "f32" | "f64" => format!("{of}::from_bits({:#x})", data::number(&mut self.random, of)),
            name => {
                let (bits, spare) = (data::number(&mut self.random, of), 128 - 8 * of.layout().0);
                let signed = (bits << spare).cast_signed() >> spare;
                if name.starts_with('i') && signed < 0 { format!("({signed}{of})") } else { format!("{bits}{of}") }
            }
        }
    }
}
