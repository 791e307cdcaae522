//! Reduces machine code to [`Code`].

use std::collections::{HashMap, HashSet};

use super::frame::Frame;
use super::listing::{Function, Line, integer};
use crate::inspect::Cause;
use crate::inspect::code::{Act, Code, Event, Name, Routine};
use crate::read::binary::facts::Facts;

/// The routines are numbered as `functions` are. The first is the kernel.
pub(super) fn code(functions: &[&Function<'_>], frames: &[Frame], facts: &Facts) -> Code {
    let numbers: HashMap<&str, usize> = functions.iter().map(|f| f.symbol).zip(0..).collect();
    let names: Vec<_> = functions.iter().map(|f| Name::new(f.own_symbol())).collect();
    let mut called = HashSet::new();

    let mut routines = Vec::new();
    for (number, (function, frame)) in functions.iter().zip(frames).enumerate() {
        let origins = function.lines.iter().map(|line| &line.origin);
        let mut routine = Routine::new(names[number].clone(), number == 0, origins);
        let mut add = |index: usize, act| {
            let origin = function.lines[index].origin.clone();
            routine.events.push(Event { act, origin, spans: Vec::new() });
        };
        for (index, target) in calls(function, facts) {
            let act = match target.map(|symbol| (symbol, numbers.get(symbol))) {
                Some((_, Some(&callee))) => {
                    called.insert(callee);
                    Act::Call(names[callee].clone(), Some(callee))
                }
                Some((symbol, None)) => Act::Call(Name::new(symbol), None),
                None => Act::CallPointer,
            };
            add(index, act);
        }
        for index in round_trips(&function.lines) {
            add(index, Act::Is(Cause::Conversion));
        }
        if let Some((index, bytes)) = frame.array {
            add(index, Act::Array(bytes));
        }
        routines.push(routine);
    }
    // ptxas keeps only the functions that the kernel can reach, so those never called by name are called by pointer.
    let pointer_targets = (1..functions.len()).filter(|number| !called.contains(number));
    Code::new(routines, pointer_targets.collect(), facts.unoptimised)
}

/// Each call's line, and the symbol that it calls unless that is computed as the kernel runs.
///
/// The driver's functions are called through their address in constant bank 4: `MOV R8, 0x48`,
/// `LDC.64 R8, c[0x4][R8]`, `CALL.ABS R8`.
pub(super) fn calls<'a>(function: &Function<'a>, facts: &'a Facts) -> Vec<(usize, Option<&'a str>)> {
    let mut constants: HashMap<&str, u64> = HashMap::new();
    let mut addresses: HashMap<&str, &str> = HashMap::new();
    let mut calls = Vec::new();
    for (index, line) in function.lines.iter().enumerate() {
        let operands: Vec<_> = line.operands().collect();
        let (first, last) = (operands[0], operands[operands.len() - 1]);
        if matches!(line.name(), "CALL" | "CAL" | "JCAL") {
            let named = first.strip_prefix("`(").and_then(|name| name.strip_suffix(')'));
            // A call to a label of its own is how ptxas leaves some loops.
            if !named.is_some_and(|name| name.starts_with(".L")) {
                calls.push((index, named.or(addresses.get(first).copied())));
            }
            continue;
        }
        let offset = last.strip_prefix("c[0x4][").and_then(|rest| rest.strip_suffix(']'));
        let offset = offset.and_then(|offset| constant(offset).or(constants.get(offset).copied()));
        let address = offset.and_then(|offset| facts.addresses.get(&offset)).map(String::as_str);
        let address = address.or(addresses.get(last).copied().filter(|_| is_move(line)));
        let value = match line.name() {
            // Two halves, of which the low one is a small number that reads as a subnormal.
            "HFMA2" => last.parse::<f64>().ok().map(|half| (half * f64::from(1 << 24)).round() as u64),
            _ if is_move(line) => constant(last).or(constants.get(last).copied()),
            _ => None,
        };
        set(&mut addresses, first, address);
        set(&mut constants, first, value);
    }
    calls
}

fn is_move(line: &Line<'_>) -> bool {
    matches!(line.name(), "MOV" | "UMOV") || line.has("MOV") || line.opcode() == "IMAD.U32"
}

fn constant(operand: &str) -> Option<u64> {
    match operand {
        "RZ" | "URZ" => Some(0),
        _ => integer(operand)?.try_into().ok(),
    }
}

fn set<'a, T>(map: &mut HashMap<&'a str, T>, register: &'a str, value: Option<T>) {
    match value {
        Some(value) => map.insert(register, value),
        None => map.remove(register),
    };
}

/// The lines that widen an `f32` whose result is narrowed again, following the code from top to bottom.
fn round_trips(lines: &[Line<'_>]) -> Vec<usize> {
    let mut widened_at: HashMap<&str, usize> = HashMap::new();
    let mut trips = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let mut registers = line.operands().map(|operand| {
            let register = operand.trim_start_matches(['-', '|']);
            register.split(['.', '|']).next().unwrap_or_default()
        });
        let result = registers.next().unwrap_or_default();
        let source = registers.find_map(|register| widened_at.get(register).copied());
        let widening = match line.name() {
            "F2F" if line.opcode().contains("F64.F32") => Some(index),
            "F2F" if line.opcode().contains("F32.F64") => {
                trips.extend(source);
                None
            }
            "DADD" | "DMUL" | "DFMA" | "FSEL" => source,
            _ => source.filter(|_| is_move(line)),
        };
        set(&mut widened_at, result, widening);
    }
    trips
}
