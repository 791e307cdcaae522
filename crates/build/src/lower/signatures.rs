//! Collects what `#[kernel]` says about each signature, from which the builder writes the typed launches.
//!
//! It assumes unoptimised code, in which every call is still there.

use std::collections::HashSet;

use crate::job::SIGNATURES;
use crate::kernels::PREFIX;
use crate::llvm::{Module, Value};

/// An entry point calls this for itself and then for each parameter, with a text, its length, and some numbers.
const DESCRIBE: &str = "launchfit.describe";
/// The first of those numbers, for a slice.
const SLICE: i64 = 1;
const ELEMENT_BYTES: &str = "launchfit.element_bytes";
/// The device crate's functions call these to say how they divide the work.
const OWN: &str = "launchfit.own";
const LOOP: &str = "launchfit.loop";
const INDEX: &str = "launchfit.index";
const ANY_GRID: &str = "launchfit.any_grid";

/// What follows the PTX. A kernel's line has its name, four flags for how it divides its work, the numbers and the text. A
/// parameter's starts with a space, and has the numbers and the text.
pub fn take(module: Module) -> String {
    let marked =
        |names: &[&str]| names.iter().filter_map(|name| module.symbol(name)).flat_map(Value::calls).collect::<Vec<_>>();
    let registers = |names: &[&str]| {
        let is_read = |function: &Value| names.iter().any(|name| function.name().ends_with(&format!("sreg.{name}")));
        module.functions().into_iter().filter(is_read).collect::<Vec<_>>()
    };
    let places = registers(&["ctaid.x", "ctaid.y", "ctaid.z", "tid.y", "tid.z"]);
    let owners = reaching(module.symbol(OWN).into_iter().collect(), &[]);
    let loopers = reaching(module.symbol(LOOP).into_iter().collect(), &marked(&[OWN]));
    let (in_grid, by_hand) =
        (reaching(registers(&["ctaid.x"]), &[]), reaching(places.clone(), &marked(&[INDEX, ANY_GRID])));
    let unstrided = reaching(places, &marked(&[ANY_GRID]));

    let mut kernels: Vec<Value> = module.definitions().filter(|it| it.name().starts_with(PREFIX)).collect();
    kernels.sort_by_key(|kernel| kernel.name());
    let mut lines = SIGNATURES.to_owned();
    for kernel in kernels {
        let is_linear = in_grid.contains(&kernel) && !by_hand.contains(&kernel);
        let [owns, loops, is_linear, strides] =
            [owners.contains(&kernel), loopers.contains(&kernel), is_linear, !unstrided.contains(&kernel)]
                .map(u8::from);
        let mut head = format!("{} {owns} {loops} {is_linear} {strides}", &kernel.name()[PREFIX.len()..]);
        for (position, call) in kernel.instructions().into_iter().filter(|call| call.calls_one_of(DESCRIBE)).enumerate()
        {
            let arguments = call.arguments();
            let bytes =
                arguments[0].as_variable().and_then(Value::initializer).and_then(Value::bytes).unwrap_or_default();
            let numbers =
                arguments[2..].iter().filter_map(|it| it.as_integer()).map(|it| format!(" {}", it.to_integer()));
            if let Some(position) = position.checked_sub(1) {
                note_slice(kernel, position, &arguments[2..]);
            }
            let text = String::from_utf8_lossy(&bytes[..bytes.len().min(arguments[1].to_integer() as usize)]);
            lines += &format!("{}{} {text}\n", std::mem::take(&mut head), numbers.collect::<String>());
        }
    }
    marked(&[DESCRIBE, OWN, LOOP, INDEX, ANY_GRID]).into_iter().for_each(Value::erase);
    lines
}

/// Notes on the start of a slice the size of its elements, if they are aligned to that.
fn note_slice(kernel: Value, position: usize, numbers: &[Value]) {
    let [form, bytes, alignment] = [0, 1, 2].map(|at| numbers[at].signed_integer());
    let start = kernel.parameters().into_iter().find(|it| it.name() == format!("__argument_{position}_1"));
    if let (Some(start), Some(SLICE), Some(bytes)) = (start, form, bytes.filter(|_| bytes == alignment)) {
        start.set(ELEMENT_BYTES, &bytes.to_string());
    }
}

/// If a value is the start of a slice that a kernel takes, and each element is aligned to its size: the length, and that size.
pub fn slice_of_numbers(start: Value) -> Option<(Value, u64)> {
    let bytes = start.as_argument()?.setting(ELEMENT_BYTES)?.parse().ok()?;
    Some((start.parameter_of().parameters().into_iter().skip_while(|&it| it != start).nth(1)?, bytes))
}

/// The functions that name one of these, or name one that does, but not by way of a function that makes one of `markers`.
pub fn reaching(mut pending: Vec<Value>, markers: &[Value]) -> HashSet<Value> {
    let mut seen: HashSet<Value> = markers.iter().map(|call| call.function()).collect();
    while let Some(value) = pending.pop() {
        let holders = value.users().into_iter().map(|user| user.as_instruction().map_or(user, Value::function));
        pending.extend(holders.filter(|&holder| seen.insert(holder)));
    }
    seen
}
