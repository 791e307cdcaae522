//! Whether a step's arguments are what its kernel takes, as far as its PTX and its C++ name tell.

use crate::Kernel;
use crate::read::signature::{cpp_element, cpp_parameters};
use crate::text::count;
use anyhow::{Result, bail, ensure};

use crate::ladder::{Argument, Class, Element, Step};

const LENGTH: Element = Element { class: Class::Unsigned, bytes: 8 };

/// One value that a launch passes.
struct Passed {
    /// The place of its argument, from 1.
    place: usize,
    is_pointer: bool,
    /// Its type, or that of what it points to.
    element: Element,
}

impl Passed {
    fn bytes(&self) -> usize {
        if self.is_pointer { 8 } else { self.element.bytes }
    }
}

/// Refuses arguments that `kernel` does not take.
pub fn check(step: &Step, kernel: &Kernel) -> Result<()> {
    let (passed, name) = (passed(&step.arguments), &kernel.name);
    let declared = step.scan().and_then(|module| Some(module.function(&kernel.symbol)?.parameters.clone()));
    let declared = declared.unwrap_or_default();
    let named = cpp_parameters(kernel);
    // An empty struct is in the name alone, so the name counts only where it agrees with the PTX.
    let named = named.filter(|named| step.ptx().is_empty() || named.len() == declared.len());
    if let Some(taken) = named.as_ref().map(Vec::len).or((!step.ptx().is_empty()).then_some(declared.len())) {
        let hint = match named.as_ref().map(|named| named.get(passed.len())) {
            Some(Some(missing)) => format!("; the first that is missing has the type `{missing}`"),
            None if taken > passed.len() => {
                "; a slice is a pointer and a length: `slice = true` passes both".to_owned()
            }
            _ => String::new(),
        };
        let (taken, given) = (taken as u64, passed.len() as u64);
        ensure!(taken == given, "`{name}` takes {}, and the arguments make {given}{hint}", count(taken, "parameter"));
    }
    for (index, value) in passed.iter().enumerate() {
        let cpp = named.as_ref().map(|named| named[index]).filter(|cpp| !suits_cpp(value, cpp));
        let ptx = declared.get(index).copied().filter(|ptx| !suits_ptx(value, ptx));
        if let Some(parameter) = cpp.or(ptx) {
            let given = format!("{}{}", if value.is_pointer { "an array of " } else { "" }, value.element);
            bail!("argument {} is {given}, and parameter {} of `{name}` is `{parameter}`", value.place, index + 1);
        }
    }
    let bytes = passed.iter().fold(0, |end: usize, value| end.next_multiple_of(value.bytes()) + value.bytes()) as u64;
    match kernel.parameter_bytes {
        Some(taken) if taken != bytes => {
            bail!("`{name}` takes {taken} bytes of parameters, and the arguments make {bytes}")
        }
        _ => Ok(()),
    }
}

fn passed(arguments: &[Argument]) -> Vec<Passed> {
    let mut passed = Vec::new();
    for (argument, place) in arguments.iter().zip(1..) {
        let value = |is_pointer, element| Passed { place, is_pointer, element };
        match argument {
            Argument::Scalar(element, _) => passed.push(value(false, *element)),
            Argument::Pointer(array) => passed.push(value(true, array.element)),
            Argument::Slice(array) => passed.extend([value(true, array.element), value(false, LENGTH)]),
        }
    }
    passed
}

/// `.b32` may be either kind of number, and a pointer is not always marked.
fn suits_ptx(value: &Passed, parameter: &str) -> bool {
    let sized = |word: &str| Some((word.strip_prefix('.')?.chars().next()?, word.get(2..)?.parse::<usize>().ok()?));
    let Some((letter, bits)) = parameter.split_whitespace().find_map(sized) else {
        return true;
    };
    if let Some((_, len)) = parameter.trim_end_matches(']').split_once('[') {
        return len.trim().parse::<usize>().ok().and_then(|len| len.checked_mul(bits / 8)) == Some(value.bytes());
    }
    let is_float = !value.is_pointer && value.element.is_float();
    let is_kind = letter == 'b' || (letter == 'f') == is_float;
    bits == 8 * value.bytes() && is_kind && (value.is_pointer || !parameter.contains(".ptr"))
}

/// Signs are let pass, as a length is an `int` in one kernel and `unsigned` in the next.
fn suits_cpp(value: &Passed, parameter: &str) -> bool {
    let known = cpp_element(parameter).and_then(|known| known.parse::<Element>().ok());
    let alike = |known: Element| {
        known == value.element || !known.is_float() && !value.element.is_float() && known.bytes == value.element.bytes
    };
    match (parameter.rsplit('>').next().unwrap_or_default().matches('*').count(), known) {
        (0, None) => true,
        (stars, known) => stars == usize::from(value.is_pointer) && known.is_none_or(alike),
    }
}
