//! The types of generated code, and the patterns that `forms.txt` has for them.

use std::collections::HashMap;
use std::fmt;

use serde::{Deserialize, Serialize};

pub const INTEGERS: [&str; 12] =
    ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "isize", "usize", "i128", "u128"];

/// The sizes of a kernel that indexes.
pub const SIZES: [&str; 3] = ["w", "h", "n"];

/// A name and its arguments, such as `Array<u8,4>`. In a pattern, a name that starts with `$` stands for any type of
/// a class, and is the same type each time that it comes up.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Type {
    pub name: String,
    pub arguments: Vec<Type>,
}

/// What each `$` name of a form stands for.
pub type Bindings = HashMap<String, Type>;

impl Type {
    pub fn new(name: &str, arguments: impl Into<Vec<Type>>) -> Self {
        Self { name: name.to_owned(), arguments: arguments.into() }
    }

    pub fn parse(text: &str) -> Self {
        let mut open = vec![Self::new("", [])];
        for piece in text.trim().split_inclusive(['<', ',', '>']) {
            let name = piece.trim_end_matches(['<', ',', '>']);
            if !name.is_empty() {
                open.push(Self::new(name, []));
            }
            if !piece.ends_with('<') {
                let whole = open.pop().expect("brackets match");
                open.last_mut().expect("brackets match").arguments.push(whole);
            }
        }
        let outermost = open.pop().expect("brackets match");
        if outermost.name.is_empty() { outermost.arguments[0].clone() } else { outermost }
    }

    pub fn is_integer(&self) -> bool {
        INTEGERS.contains(&&*self.name)
    }

    pub fn is_float(&self) -> bool {
        ["f32", "f64"].contains(&&*self.name)
    }

    /// The value of an array's length.
    pub fn number(&self) -> Option<usize> {
        self.name.parse().ok()
    }

    /// How many numbers one holds at most.
    pub fn numbers(&self) -> usize {
        match (&*self.name, &self.arguments[..]) {
            ("Array", [element, len]) => element.numbers() * len.number().expect("it is a length"),
            ("Padded", [outer, middle]) => 2 * outer.numbers() + middle.numbers(),
            (_, parts) => parts.iter().map(Self::numbers).sum::<usize>().max(1),
        }
    }

    /// Whether it is built from these alone, and from integers.
    fn is_made_of(&self, names: &[&str]) -> bool {
        let is_known = self.is_integer() || self.number().is_some() || names.contains(&&*self.name);
        is_known && (self.name == "Real" || self.arguments.iter().all(|part| part.is_made_of(names)))
    }

    /// Whether any bytes make one, so that the host can pass it.
    pub fn is_plain(&self) -> bool {
        self.is_made_of(&["f32", "f64", "Array", "Padded", "Packed"])
    }

    /// Whether it is `Copy` and borrows nothing.
    pub fn is_value(&self) -> bool {
        self.is_made_of(&["f32", "f64", "bool", "Array", "Padded", "Packed", "Option", "Pair", "Shape"])
    }

    /// Whether `$letter` can stand for it. The top of `forms.txt` lists the classes.
    pub fn is_in_class(&self, letter: char) -> bool {
        match letter {
            'I' | 'J' => self.is_integer(),
            'S' => self.is_integer() && self.name.starts_with('i'),
            'U' => self.is_integer() && self.name.starts_with('u'),
            'H' => self.is_integer() && self.layout().0 <= 4,
            'A' => self.is_integer() && [4, 8].contains(&self.layout().0),
            'B' => self.is_integer() && self.layout().0 <= 8,
            'F' | 'G' => self.is_float(),
            'P' => self.is_made_of(&["f32", "f64", "Array"]) && self.layout().0 <= 256,
            'D' => self.is_made_of(&["bool", "Real", "Array", "Packed"]),
            'T' | 'V' => self.is_value(),
            'X' => self.is_value() || ["Ref", "Own", "Table", "Slice", "Option"].contains(&&*self.name),
            'R' => self.is_value() || self.name == "Ref",
            'L' => SIZES.contains(&&*self.name),
            'N' => self.number().is_some(),
            _ => panic!("there is no class ${letter}"),
        }
    }

    /// Whether this pattern can be `concrete`. If so, `bindings` then has what it took.
    pub fn unify(&self, concrete: &Type, bindings: &mut Bindings) -> bool {
        let Some(letter) = self.name.strip_prefix('$').and_then(|name| name.chars().next()) else {
            let mut parts = self.arguments.iter().zip(&concrete.arguments);
            return self.name == concrete.name && parts.all(|(pattern, part)| pattern.unify(part, bindings));
        };
        concrete.is_in_class(letter) && bindings.entry(self.name.clone()).or_insert(concrete.clone()) == concrete
    }

    /// The size and the alignment of a type that has C's layout.
    pub fn layout(&self) -> (usize, usize) {
        let part = |index: usize| self.arguments[index].layout();
        let bytes = match &*self.name {
            "Array" => return (part(0).0 * self.arguments[1].number().expect("it is a length"), part(0).1),
            "Packed" => return (1 + part(0).0, 1),
            "Real" => return part(0),
            "Padded" => return offsets([part(0), part(1), part(0)]).1,
            "bool" => 1,
            "isize" | "usize" => 8,
            name => name[1..].parse::<usize>().expect("it is a number's type") / 8,
        };
        (bytes, bytes)
    }
}

/// Where C puts fields of these layouts, and the layout of the whole.
pub fn offsets(fields: impl IntoIterator<Item = (usize, usize)>) -> (Vec<usize>, (usize, usize)) {
    let (mut offsets, mut end, mut strictest) = (Vec::new(), 0_usize, 1);
    for (bytes, alignment) in fields {
        offsets.push(end.next_multiple_of(alignment));
        (end, strictest) = (end.next_multiple_of(alignment) + bytes, strictest.max(alignment));
    }
    (offsets, (end.next_multiple_of(strictest), strictest))
}

/// As Rust spells it.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&*self.name, &self.arguments[..]) {
            (name, []) => write!(f, "{name}"),
            ("Array", [element, len]) => write!(f, "[{element}; {len}]"),
            ("Pair", [first, second]) => write!(f, "({first}, {second})"),
            ("Real", [float]) => write!(f, "{float}"),
            ("Ref", [target]) => write!(f, "&{target}"),
            ("Own", [target]) => write!(f, "&Cell<{target}>"),
            ("Table" | "Slice", [element]) => write!(f, "&[{element}]"),
            (name, parts) => write!(f, "{name}<{}>", parts.iter().map(Self::to_string).collect::<Vec<_>>().join(", ")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_binds_each_name_once() {
        let pattern = Type::parse("Pair<$I,Array<$I,$N>>");
        assert!(pattern.unify(&Type::parse("Pair<u8,Array<u8,3>>"), &mut Bindings::new()));
        assert!(!pattern.unify(&Type::parse("Pair<u8,Array<i8,3>>"), &mut Bindings::new()));
        assert!(!pattern.unify(&Type::parse("Pair<f32,Array<f32,3>>"), &mut Bindings::new()));
    }

    #[test]
    fn layouts_are_rusts() {
        #[repr(C)]
        struct Padded(u8, [f64; 3], u8);
        assert_eq!(Type::parse("Padded<u8,Array<f64,3>>").layout(), (size_of::<Padded>(), align_of::<Padded>()));
    }
}
