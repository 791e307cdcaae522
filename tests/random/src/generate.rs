//! Makes a kernel from a seed, by filling in forms at random.

mod leaves;

use fastrand::Rng;

use crate::forms::{Family, Form, Piece};
use crate::indexing::Signature;
use crate::program::{Node, Part, Program};
use crate::types::{Bindings, INTEGERS, SIZES, Type};

/// How many forms to try for one hole. A form fails if it needs a variable that is not there.
const TRIES: usize = 6;

/// In an array. Forms that take an element would otherwise nest arrays without end.
const MOST_NUMBERS: usize = 600;

pub struct Generator {
    family: Family,
    random: Rng,
    /// Few types make a kernel whose values meet each other.
    numbers: Vec<Type>,
    /// Of each form. Each kernel has its own, so that rare forms are common in some.
    weights: Vec<u32>,
    variables: Vec<Node>,
    /// The parameters and statics so far, each as the expression that uses it.
    sources: Vec<Node>,
    names: u64,
}

/// The first seeds are those of the known faults.
pub fn program(family: Family, seed: u64) -> Program {
    let mut generator = Generator::new(family, seed, 0);
    let known = family.forms().iter().filter(|form| form.section == "known").nth(seed as usize);
    let is_indexing = family == Family::Indexing;
    if let Some(form) = known.or_else(|| generator.pick_form(|form| form.section == "kernel")) {
        let (tag, depth) = if is_indexing { ("0", generator.random.u32(4..=5)) } else { ("", 0) };
        let parts = (0..100).find_map(|_| generator.fill(form, &mut Bindings::new(), tag, depth));
        let statement = Node::new(&Type::parse("Statement"), parts.expect("it declares the variables that it needs"));
        let indexing = is_indexing.then(|| Signature::new(&mut generator.random, form.result.clone()));
        let body = Node::new(&Type::parse("Together"), [Part::Child(statement, Vec::new())]);
        return Program { seed, indexing, body };
    }
    let count = generator.random.usize(3..9);
    let mut body = generator.block("Together", count, 3);
    if generator.random.u8(..12) == 0 {
        body.parts.extend(generator.statement("last", 2).map(|last| Part::Child(last, Vec::new())));
    }
    Program { seed, indexing: None, body }
}

impl Generator {
    /// Its names are numbered from `first_name` on.
    pub fn new(family: Family, seed: u64, first_name: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let common = ["i32", "i32", "i32", "u32", "u32", "i64", "u64", "i16", "u8"];
        let integers = [&INTEGERS[..], &common].concat();
        let mut numbers: Vec<_> = (0..random.usize(1..4)).map(|_| integers[random.usize(..integers.len())]).collect();
        numbers.extend(["f32", "f32", "f64"].get(random.usize(..7)));
        let numbers = numbers.into_iter().map(Type::parse).collect();
        let mut weight = |form: &Form| match random.u8(..16) {
            0 if family == Family::General => form.weight * 40,
            1..=4 => form.weight * 6,
            _ => form.weight,
        };
        let weights = family.forms().iter().map(&mut weight).collect();
        Self { family, random, numbers, weights, variables: Vec::new(), sources: Vec::new(), names: first_name }
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> Option<T> {
        self.random.choice(items).cloned()
    }

    fn pick_form(&mut self, is_wanted: impl Fn(&Form) -> bool) -> Option<&'static Form> {
        let forms: Vec<_> = self.family.forms().iter().zip(&self.weights).filter(|(form, _)| is_wanted(form)).collect();
        let mut ticket = self.random.choice(0..forms.iter().map(|form| form.1).sum::<u32>())?;
        let wins = |(_, weight): &&(_, &u32)| ticket.checked_sub(**weight).map(|rest| ticket = rest).is_none();
        forms.iter().find(wins).map(|form| form.0)
    }

    fn any_type(&mut self, depth: u32) -> Type {
        let number = self.numbers[self.random.usize(..self.numbers.len())].clone();
        let choice = self.random.u8(..if depth == 0 { 12 } else { 26 });
        let mut inner = || self.any_type(depth - 1);
        let made = match choice {
            0 => Type::parse("bool"),
            1 => Type::parse([&INTEGERS[..], &["f32", "f64"]].concat()[self.random.usize(..14)]),
            2..12 => number.clone(),
            12..16 => Type::new("Array", [inner(), self.of_class('N')]),
            16 => Type::new("Option", [inner()]),
            17 => Type::new("Pair", [inner(), inner()]),
            18 => Type::new("Padded", [inner(), inner()]),
            19 => Type::new("Packed", [inner()]),
            20 => Type::new("Shape", [inner(), inner()]),
            21 => Type::new("Array", [Type::parse("u8"), self.of_class('N')]),
            22 => return Type::new("Real", [self.of_class('F')]),
            23 => return Type::new("Packed", [Type::new("Real", [self.of_class('F')])]),
            _ => {
                let (kind, target) = (["Ref", "Own", "Table", "Slice"][self.random.usize(..4)], self.of_class('T'));
                return Type::new(kind, [target]);
            }
        };
        // Arrays of arrays would be all that a kernel had time for.
        if made.is_value() && made.numbers() <= 70 { made } else { number }
    }

    fn of_class(&mut self, letter: char) -> Type {
        if letter == 'L' {
            return Type::parse(SIZES[self.random.usize(..SIZES.len())]);
        }
        if letter == 'N' {
            return Type::parse(
                ["2", "2", "3", "4", "4", "5", "8", "8", "16", "17", "32", "33"][self.random.usize(..12)],
            );
        }
        loop {
            let depth = if "PDTVXR".contains(letter) { self.random.u32(..5).div_ceil(3) } else { 0 };
            let candidate = self.any_type(depth);
            if candidate.is_in_class(letter) {
                return candidate;
            }
        }
    }

    /// The type that a pattern stands for. What is not bound yet is chosen now.
    fn resolve(&mut self, pattern: &Type, bindings: &mut Bindings) -> Type {
        let Some(name) = pattern.name.strip_prefix('$') else {
            return Type::new(
                &pattern.name,
                pattern.arguments.iter().map(|it| self.resolve(it, bindings)).collect::<Vec<_>>(),
            );
        };
        let (relation, letter) = name.split_at(name.len() - 1);
        let letter = letter.chars().next().expect("a class has a letter");
        let base = bindings.entry(format!("${letter}")).or_insert_with(|| self.of_class(letter)).clone();
        match relation {
            "s" => Type::parse(&format!("i{}", &base.name[1..])),
            "u" => Type::parse(&format!("u{}", &base.name[1..])),
            "b" => Type::parse(&base.layout().0.to_string()),
            "a" => Type::parse(&format!("Atomic{}{}", base.name[..1].to_uppercase(), &base.name[1..])),
            _ => base,
        }
    }

    /// Statements, and then some that write what the block's own variables hold.
    fn block(&mut self, kind: &str, count: usize, depth: u32) -> Node {
        let (outer, mut statements) = (self.variables.len(), Vec::new());
        for _ in 0..count {
            let section = if kind == "Together" && self.random.u8(..9) == 0 { "together" } else { "statement" };
            statements.extend(self.statement(section, depth));
        }
        let cells = self.sources.iter().filter(|source| kind == "Together" && source.of.name == "Own").cloned();
        for variable in self.variables.split_off(outer).into_iter().chain(cells.collect::<Vec<_>>()) {
            let (of, read) = match (&*variable.of.name, &variable.of.arguments[..]) {
                ("Own", [of]) => (of.clone(), ".get()"),
                ("Mut", [of]) => (of.clone(), ""),
                _ if variable.of.is_value() => (variable.of.clone(), ""),
                _ => continue,
            };
            let (of, digest) = if of.is_in_class('D') { (of, "") } else { (Type::parse("u64"), ".digest()") };
            let (field, end) = (Part::Field(self.name("f"), of), Part::Text(format!("{read}{digest};")));
            let parts = [field, Part::Text(" = ".into()), Part::Child(variable, Vec::new()), end];
            statements.push(Node::new(&Type::parse("Statement"), parts));
        }
        Node::new(&Type::parse(kind), statements.into_iter().map(|it| Part::Child(it, Vec::new())).collect::<Vec<_>>())
    }

    fn statement(&mut self, section: &str, depth: u32) -> Option<Node> {
        let has_block = |form: &Form| {
            form.pieces.iter().any(|it| matches!(it, Piece::Hole(of, _) if ["Block", "Together"].contains(&&*of.name)))
        };
        (0..TRIES).find_map(|_| {
            let form = self.pick_form(|form| form.section == section && (depth > 1 || !has_block(form)))?;
            let (mut bindings, tag) = (Bindings::new(), self.name(""));
            let mut node = Node::new(&Type::parse("Statement"), self.fill(form, &mut bindings, &tag, depth + 1)?);
            if form.result.name != "None" {
                let of = self.resolve(&form.result, &mut bindings);
                self.variables.push(Node::new(&of, [Part::Variable(format!("v{tag}"))]));
                node.declares = Some(format!("v{tag}"));
            }
            Some(node)
        })
    }

    fn expression(&mut self, of: &Type, depth: u32) -> Option<Node> {
        match &*of.name {
            "Block" | "Together" => {
                let count = self.random.usize(1..3);
                return Some(self.block(&of.name, count, depth.saturating_sub(1)));
            }
            "Field" => return Some(Node::new(of, [Part::Field(self.name("f"), of.arguments[0].clone())])),
            "Each" | "Far" | "Whole" => return Some(self.plain_input(of)),
            "Array" if of.numbers() > MOST_NUMBERS => return None,
            "Const" => return Some(Node::new(of, [Part::Text(self.literal(&of.arguments[0]))])),
            _ => {}
        }
        // The expressions of that family's grammar seldom nest, so they need no limit.
        let depth = if self.family == Family::Indexing { 3 } else { depth };
        if (depth == 0 || self.random.u8(..5) == 0)
            && let Some(leaf) = self.leaf(of)
        {
            return Some(leaf);
        }
        let from_form = (0..if depth == 0 { 0 } else { TRIES }).find_map(|_| {
            let fits = |form: &Form| form.section == "expression" && form.result.unify(of, &mut Bindings::new());
            let (form, mut bindings, tag) = (self.pick_form(fits)?, Bindings::new(), self.name(""));
            form.result.unify(of, &mut bindings);
            Some(Node::new(of, self.fill(form, &mut bindings, &tag, depth)?))
        });
        from_form.or_else(|| self.leaf(of))
    }

    /// Fills a form's holes. `tag` makes its variables' names its own.
    fn fill(&mut self, form: &Form, bindings: &mut Bindings, tag: &str, depth: u32) -> Option<Vec<Part>> {
        self.prefer_variables(form, bindings);
        let mut parts = Vec::new();
        for piece in &form.pieces {
            parts.push(match piece {
                Piece::Text(text) => Part::Text(self.spell(text, bindings, tag)),
                Piece::Hole(pattern, given) => {
                    let (outer, mut names) = (self.variables.len(), Vec::new());
                    for (name, of) in given {
                        let (name, of) = (format!("{name}{tag}"), self.resolve(of, bindings));
                        self.variables.push(Node::new(&of, [Part::Variable(name.clone())]));
                        names.push(name);
                    }
                    let of = self.resolve(pattern, bindings);
                    // A form with many holes gets shallower ones.
                    let less =
                        1 + u32::from(form.pieces.len() > 5 && !form.section.starts_with('s') && self.random.bool());
                    let child = self.expression(&of, depth.saturating_sub(less));
                    self.variables.truncate(outer);
                    Part::Child(child?, names)
                }
            });
        }
        Some(parts)
    }

    /// Often binds a form's types so that a variable fits one of its holes.
    fn prefer_variables(&mut self, form: &Form, bindings: &mut Bindings) {
        for piece in &form.pieces {
            if let Piece::Hole(pattern, _) = piece
                && !pattern.arguments.is_empty()
                && !pattern.to_string().contains("$b")
                && (pattern.name == "Mut" || self.random.bool())
            {
                let fitted = self.variables.iter().chain(&self.sources).filter_map(|variable| {
                    let mut tried = bindings.clone();
                    pattern.unify(&variable.of, &mut tried).then_some(tried)
                });
                let fitted: Vec<Bindings> = fitted.collect();
                bindings.extend(self.pick(&fitted).unwrap_or_default());
            }
        }
    }

    /// A form's text with its types and its variables' names.
    fn spell(&mut self, mut text: &str, bindings: &mut Bindings, tag: &str) -> String {
        let mut spelled = String::new();
        while let Some(at) = text.find(['$', '#']) {
            spelled += &text[..at];
            let is_type = text[at..].starts_with('$');
            let len = if is_type && text.as_bytes()[at + 1].is_ascii_lowercase() { 3 } else { 2 };
            let word = &text[at..at + len];
            spelled += &if is_type {
                self.resolve(&Type::parse(word), bindings).to_string()
            } else {
                format!("{}{tag}", &word[1..])
            };
            text = &text[at + len..];
        }
        spelled + text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_always_gives_the_same_kernel() {
        for family in [Family::General, Family::Indexing] {
            assert_eq!(program(family, 77).kernel("k"), program(family, 77).kernel("k"));
            assert_ne!(program(family, 77).kernel("k"), program(family, 78).kernel("k"));
            assert!((0..50).all(|seed| program(family, seed).body.is_closed(&[])));
        }
    }
}
