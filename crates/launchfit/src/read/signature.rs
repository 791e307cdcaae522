//! What a kernel's C++ name says of its parameters.

use crate::Kernel;

/// C++'s names for types, as they are demangled.
const CPP_TYPES: [(&str, &str); 11] = [
    ("bool", "u8"),
    ("char", "i8"),
    ("short", "i16"),
    ("int", "i32"),
    ("long", "i64"),
    ("long long", "i64"),
    ("__half", "f16"),
    ("__nv_bfloat16", "bf16"),
    ("float", "f32"),
    ("double", "f64"),
    ("char8_t", "u8"),
];

/// The types between the last brackets of a demangled name.
pub fn cpp_parameters(kernel: &Kernel) -> Option<Vec<&str>> {
    let text = kernel.name.strip_suffix(')').filter(|_| kernel.symbol.starts_with("_Z"))?;
    let (mut parameters, mut depth, mut end) = (Vec::new(), 0, text.len());
    for (index, c) in text.char_indices().rev() {
        if depth == 0 && "(,".contains(c) {
            parameters.insert(0, text[index + 1..end].trim());
            end = index;
        }
        depth += i32::from(")>".contains(c)) - i32::from("(<".contains(c));
        if depth < 0 {
            break;
        }
    }
    parameters.retain(|parameter| !parameter.is_empty());
    Some(parameters)
}

/// Rust's name for the number that a C++ type is or points to, without regard to its sign.
pub fn cpp_element(parameter: &str) -> Option<&'static str> {
    let is_qualifier = |word: &&str| ["const", "volatile", "restrict", "unsigned", "signed"].contains(word);
    let words: Vec<_> = parameter.split([' ', '*']).filter(|word| !word.is_empty() && !is_qualifier(word)).collect();
    CPP_TYPES.iter().find(|known| known.0 == words.join(" ")).map(|known| known.1)
}
