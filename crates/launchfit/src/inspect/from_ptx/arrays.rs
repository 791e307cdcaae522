//! Tells the arrays in a function's frame from the buffers that only carry arguments to `printf` or a panic.
//!
//! LLVM puts a whole frame in one `.local` variable, and reaches each object in it by adding a constant to `%SP` or
//! `%SPL`. An object is an array if its address meets a variable index, is loaded from, or goes to an ordinary call.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};

use super::Names;
use super::body::Body;
use crate::inspect::code::{Act, Event};
use crate::ptx::{Instruction, number};

/// An object smaller than this counts only if it is indexed: it is more likely a variable passed by reference.
const SMALLEST_UNINDEXED_BYTES: u64 = 64;
/// How far past a `st.param` its call is looked for.
const MOST_ARGUMENT_LINES: usize = 256;

/// The place of a `.local` variable in the body's list, and an offset into it.
type Object = (usize, u64);

/// How good a sign of an array one use is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sign {
    Indexed,
    Used,
}

/// An event for each array, and the registers that point to objects with no sign of being one.
///
/// Unoptimised code keeps every variable in its frame, so there only indexing counts.
pub(super) fn find<'a>(body: &Body<'a>, names: &mut Names<'a>, unoptimised: bool) -> (Vec<Event>, HashSet<&'a str>) {
    let variables: HashMap<_, _> = body.locals.iter().map(|local| local.name).zip(0..).collect();
    let frame = body.locals.iter().position(|local| local.name.starts_with("__local_depot"));

    let mut pointers: HashMap<&str, Object> = HashMap::new();
    let mut pending = VecDeque::new();
    let mut starts = BTreeSet::new();
    for line in &body.lines {
        if let Some((register, object)) = address(&line.instruction, &variables, frame) {
            starts.insert(object);
            if pointers.insert(register, object).is_none() {
                pending.push_back(register);
            }
        }
    }

    let mut best: BTreeMap<Object, (Sign, usize)> = BTreeMap::new();
    // The best sign may have no line, and then an access that has one stands for it.
    let mut placed = HashMap::new();
    while let Some(register) = pending.pop_front() {
        let object = pointers[register];
        for number in body.readers(register) {
            let line = &body.lines[number];
            if let Some(sign) = sign(body, number, names).filter(|_| !line.origin.in_formatting) {
                let known = best.entry(object).or_insert((sign, number));
                *known = (sign, number).min(*known);
            }
            if line.origin.charged.is_some() && matches!(line.instruction.name(), "ld" | "st") {
                placed.entry(object).or_insert(number);
            }
            let moves = ["add", "sub", "mad", "or", "mov", "selp", "cvta", "cvt"];
            if let Some(result) = line.instruction.destination()
                && moves.contains(&line.instruction.name())
                && !pointers.contains_key(result)
            {
                pointers.insert(result, object);
                pending.push_back(result);
            }
        }
    }

    let event = |((variable, offset), (sign, number)): (Object, (Sign, usize))| {
        let next = starts.range((variable, offset)..=(variable, u64::MAX)).nth(1);
        let end = next.map_or(body.locals[variable].bytes, |&(_, start)| start);
        let bytes = end.saturating_sub(offset);
        let other = placed.get(&(variable, offset)).filter(|_| body.lines[number].origin.charged.is_none());
        (sign == Sign::Indexed || !unoptimised && bytes >= SMALLEST_UNINDEXED_BYTES).then(|| Event {
            act: Act::Array(bytes),
            origin: body.lines[*other.unwrap_or(&number)].origin.clone(),
            spans: Vec::new(),
        })
    };
    pointers.retain(|_, object| !best.contains_key(object));
    (best.into_iter().filter_map(event).collect(), pointers.into_keys().collect())
}

/// The register and the object, if `instruction` takes an object's address.
fn address<'a>(
    instruction: &Instruction<'a>,
    variables: &HashMap<&str, usize>,
    frame: Option<usize>,
) -> Option<(&'a str, Object)> {
    if variables.is_empty() {
        return None;
    }
    let is_stack_pointer = |name: &str| matches!(name, "%SP" | "%SPL");
    let register = instruction.destination().filter(|name| !is_stack_pointer(name))?;
    let base = instruction.sources().next()?;
    let object = match instruction.name() {
        "add" if is_stack_pointer(base) => {
            let offset = instruction.operands.rsplit(',').next()?;
            (frame?, number(offset.trim())?)
        }
        "mov" | "cvta" => (*variables.get(base)?, 0),
        _ => return None,
    };
    Some((register, object))
}

/// What line `number`, which reads a pointer into an object, says about the object.
fn sign<'a>(body: &Body<'a>, number: usize, names: &mut Names<'a>) -> Option<Sign> {
    let instruction = &body.lines[number].instruction;
    match instruction.name() {
        "add" | "sub" | "mad" if instruction.sources().count() > 1 => Some(Sign::Indexed),
        "ld" => Some(Sign::Used),
        "st" if instruction.has("param") => {
            let mut following = body.lines[number..].iter().take(MOST_ARGUMENT_LINES);
            let callee = following.find_map(|line| line.instruction.callee())?;
            names.get(callee).cause.is_none().then_some(Sign::Used)
        }
        _ => None,
    }
}
