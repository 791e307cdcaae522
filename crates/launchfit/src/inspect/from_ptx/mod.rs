//! Reduces PTX to [`Code`].

mod arrays;
mod body;
pub(super) mod lifted;
mod round_trips;
pub(super) mod suspects;

use std::collections::{HashMap, HashSet};

use super::code::{Act, Code, Event, Name, Routine};
use super::origin::{Origin, SourceFile};
use super::{Cause, Language, OwnFiles};
use crate::ptx::{Instruction, Module, is_name};
use body::Body;

/// The routines are numbered as the module's functions are.
pub(super) fn code(module: &Module<'_>, own: &OwnFiles) -> (Code, Language) {
    let files = files(module, own);
    let mut names = Names::default();
    let routine = |function| {
        let body = Body::new(module.statements(function), &files);
        let origins = body.lines.iter().map(|line| &line.origin);
        let mut routine = Routine::new(names.get(function.symbol), function.is_entry, origins);
        for line in &body.lines {
            routine.events.extend(act(&line.instruction, module, &mut names).map(|act| Event {
                spans: match act {
                    Act::Is(Cause::PanicPath) => Vec::new(),
                    _ => vec![line.instruction.span.clone()],
                },
                act,
                origin: line.origin.clone(),
            }));
        }
        let (arrays, buffers) = arrays::find(&body, &mut names, module.is_debug());
        let packing = packing(&body, &buffers, module, &mut names);
        routine.events.extend([arrays, packing, round_trips::find(&body)].into_iter().flatten());
        routine
    };
    let routines = module.functions().iter().map(routine).collect();
    let code = Code::new(routines, module.pointer_targets(), module.is_debug());
    (code, module.language())
}

fn files(module: &Module<'_>, own: &OwnFiles) -> HashMap<u64, SourceFile> {
    module.files().map(|(number, path)| (number, SourceFile::new(&path, own))).collect()
}

/// Demangles each symbol once.
#[derive(Default)]
struct Names<'a>(HashMap<&'a str, Name>);

impl<'a> Names<'a> {
    fn get(&mut self, symbol: &'a str) -> Name {
        let name = self.0.entry(symbol).or_insert_with(|| Name::new(symbol));
        name.clone()
    }
}

fn act<'a>(instruction: &Instruction<'a>, module: &Module<'a>, names: &mut Names<'a>) -> Option<Act> {
    if let Some(callee) = instruction.callee() {
        return Some(match module.declares(callee) {
            true => Act::Call(names.get(callee), module.number(callee)),
            false => Act::CallPointer,
        });
    }
    let cause = match instruction.name() {
        "div" | "rem" => division(instruction)?,
        // Numba records an exception in a variable of this name.
        "mov" | "atom" if instruction.operands.contains("__errcode__") => Cause::PanicPath,
        _ => return None,
    };
    Some(Act::Is(cause))
}

/// The instructions that only build a message: they store its arguments, or take the address of a formatter, which is
/// enough for ptxas to charge for that function. `buffers` are the registers that point to objects that nothing reads.
fn packing<'a>(body: &Body<'a>, buffers: &HashSet<&str>, module: &Module<'a>, names: &mut Names<'a>) -> Vec<Event> {
    let mut events = Vec::new();
    let mut ahead = None;
    for line in body.lines.iter().rev() {
        let instruction = &line.instruction;
        let mut cause = |symbol| module.declares(symbol).then(|| names.get(symbol).cause)?;
        let packs = match instruction.name() {
            "mov" => instruction.sources().any(|name| cause(name) == Some(Cause::Formatting)),
            "st" if instruction.has("local") => {
                let fills_buffer = instruction.sources().next().is_some_and(|base| buffers.contains(base));
                ahead == Some(Cause::PanicPath) || ahead == Some(Cause::Printf) && fills_buffer
            }
            "call" | "bra" | "brx" | "ret" => {
                let called = instruction.callee().and_then(cause);
                ahead = called.filter(|called| matches!(called, Cause::PanicPath | Cause::Printf));
                false
            }
            _ => false,
        };
        events.extend(packs.then(|| Event {
            act: Act::Packs(ahead),
            origin: Origin::default(),
            spans: vec![instruction.span.clone()],
        }));
    }
    events
}

/// The divisions for which ptxas calls a subroutine. It turns one by a constant integer into a multiplication.
fn division(instruction: &Instruction<'_>) -> Option<Cause> {
    let divisor = instruction.operands.rsplit(',').next()?.trim();
    match instruction.opcode.rsplit('.').next()? {
        "s64" | "u64" if is_name(divisor) => Some(Cause::DivisionI64),
        "f64" => Some(Cause::DivisionF64),
        "f32" if !instruction.has("approx") && !instruction.has("full") => Some(Cause::DivisionF32),
        _ => None,
    }
}
