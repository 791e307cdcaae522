//! Turns the markers that the optimiser has left into the code that writes a record, and then traps.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use super::message::{Format, Message, Piece};
use super::types::{self, STRING};
use super::{Panics, table};
use crate::job::Job;
use crate::llvm::{Builder, Linkage, Machine, Module, Opcode, Type, Value, space};
use crate::numbering::Numbering;

/// How the name of each function that writes a record starts. `launchfit inspect` knows them by it too.
pub const WRITER: &str = "launchfit_panic_write";
/// The address of the record, which the host sets.
const RECORD: &str = "launchfit_panic_record";
const SITES: &str = "launchfit_panic_sites";
/// Two flags: that a thread has claimed the record, and that it has written it.
const STATE: &str = "launchfit_panic_state";

/// Where the parts of a record start, in bytes. The message's number is first, and is written last.
const CALLER: usize = 4;
const INDICES: usize = 8;
const WORDS: usize = 20;
const STRINGS: usize = 128;
const STRING_BYTES: usize = 480;

impl Panics {
    /// Each panic stays a dead end, as a trap is. Where two joined, ptxas would make a thread wait there for the rest of its
    /// warp, which may itself be waiting at a barrier.
    pub fn record(self, machine: Machine, module: Module, job: &Job) {
        let (mut messages, mut places) = (Numbering::default(), Some(HashSet::new()));
        let mut writers = HashMap::new();
        let marked = |call: Value| Some((call, self.messages.get(&call.callee()?.name())?));
        for (call, message) in module.instructions().filter_map(marked).collect::<Vec<_>>() {
            let mut values = call.arguments();
            let caller = values.pop().expect("a marker ends in the number of its caller");
            match (&mut places, caller.as_integer()) {
                (Some(places), Some(number)) => {
                    places.insert(number.to_integer() as u32 >> self.callers.kernel_bits);
                }
                _ => places = None,
            }
            let (message, values) = with_constant_strings(message, &values);
            let (builder, number) =
                (Builder::before(call), Type::integer(32).constant(messages.number(message).into()));
            let mut operands = vec![number, caller];
            values.into_iter().for_each(|value| operands.extend(as_registers(builder, value)));
            let (signature, count) = (Type::void().taking(&operands), writers.len());
            let writer = *writers.entry(signature).or_insert_with(|| writer(module, job, signature, count));
            call.replace(builder.call(Type::void(), writer, &operands));
        }
        if !messages.items.is_empty() {
            let sites = Value::of_bytes(&table::bytes(&self.callers, places.as_ref(), &messages.items));
            for (name, value) in [(RECORD, Type::integer(64).zero()), (STATE, Type::integer(64).zero()), (SITES, sites)]
            {
                module.add_variable(name, value.type_of(), space::GLOBAL).set_initializer(value);
            }
        }
        machine.run(module, "globaldce");
    }
}

/// The message with each constant string as text, and the operands of the values that are left.
fn with_constant_strings(message: &Message, mut rest: &[Value]) -> (Message, Vec<Value>) {
    let (mut message, mut values) = (message.clone(), Vec::new());
    for (index, kind) in (0..).zip(&mut message.kinds) {
        let parts = rest.split_off(..if *kind == STRING { 2 } else { 1 }).expect("a marker has all of its values");
        let plain = Piece::Value(index, Format::default());
        let is_plain = |piece: &Piece| *piece == plain || !matches!(piece, Piece::Value(at, _) if *at == index);
        match constant_string(parts).filter(|_| message.pieces.iter().all(is_plain)) {
            Some(text) => {
                message
                    .pieces
                    .iter_mut()
                    .filter(|piece| **piece == plain)
                    .for_each(|it| *it = Piece::Text(text.into()));
                *kind = types::NOTHING;
            }
            None => values.extend(parts),
        }
    }
    (message, values)
}

fn constant_string(parts: &[Value]) -> Option<&'static [u8]> {
    let [start, len] = parts else {
        return None;
    };
    let variable = start.as_variable().filter(|variable| variable.is_read_only())?;
    variable.initializer()?.bytes()?.get(..len.as_integer()?.to_integer() as usize)
}

/// A pointer as it is, and a number as integers of 32 or 64 bits.
fn as_registers(builder: Builder, value: Value) -> Vec<Value> {
    let (word, pair) = (Type::integer(32), Type::integer(64));
    match value.type_of().integer_bits() {
        Some(..32) => vec![builder.cast(Opcode::ZERO_EXTEND, value, word)],
        Some(128) => {
            let high = builder.operate(Opcode::SHIFT_RIGHT, value, value.type_of().constant(64));
            [value, high].map(|half| builder.cast(Opcode::TRUNCATE, half, pair)).into()
        }
        None if value.type_of() == Type::float() => vec![builder.cast(Opcode::BIT_CAST, value, word)],
        None if value.type_of() == Type::double() => vec![builder.cast(Opcode::BIT_CAST, value, pair)],
        _ => vec![value],
    }
}

/// A function that writes a record and traps. If it were inlined, ptxas would keep the thread's indices in registers for it.
fn writer(module: Module, job: &Job, signature: Type, count: usize) -> Value {
    let writer = module.add_function(&format!("{WRITER}{count}"), signature);
    writer.set_linkage(Linkage::INTERNAL);
    ["noreturn", "nounwind", "noinline", "cold"].into_iter().for_each(|attribute| writer.add(attribute));
    let types: Vec<Type> = writer.parameters().into_iter().map(Value::type_of).collect();
    let constraints: String = types.iter().map(|&it| if it == Type::integer(32) { "r," } else { "l," }).collect();
    let builder = Builder::at_end(writer.add_block());
    builder.call(
        Type::void(),
        signature.assembly(&writing(job, &types), &(constraints + "~{memory}")),
        &writer.parameters(),
    );
    builder.call(Type::void(), module.declare("llvm.trap", Type::void().taking(&[])), &[]);
    builder.unreachable();
    writer
}

/// The first thread to get here writes the record. A trap ends the whole grid, so the others wait until it has.
///
/// The writer comes to the loop after it has set the flag, so this also ends on a GPU whose warps run in lockstep.
fn writing(job: &Job, operands: &[Type]) -> String {
    let mut body = format!("st.global.b32 [%record+{CALLER}], $1;\n");
    let (mut at, mut strings) = (WORDS, Vec::new());
    for (index, operand) in operands.iter().enumerate().skip(2) {
        let Some(bits) = operand.integer_bits() else {
            strings.push(index);
            continue;
        };
        let _ = if bits == 32 {
            writeln!(body, "st.global.b32 [%record+{at}], ${index};")
        } else {
            let stores = format!("st.global.b32 [%record+{at}], %word;\nst.global.b32 [%record+{}], %part;", at + 4);
            writeln!(body, "mov.b64 {{%word, %part}}, ${index};\n{stores}")
        };
        at += bits as usize / 8;
    }
    // ptxas would read all six indices at once, into registers far apart, if each had a store of its own.
    let packed = [(&["ctaid.x"][..], 0), (&["ctaid.z", "ctaid.y"], 16), (&["tid.z", "tid.y", "tid.x"], 10)];
    for (index, (names, bits)) in packed.into_iter().enumerate() {
        let _ = writeln!(body, "mov.u32 %word, %{};", names[0]);
        for name in &names[1..] {
            let _ = writeln!(body, "mov.u32 %part, %{name};\nmad.lo.u32 %word, %word, {}, %part;", 1 << bits);
        }
        let _ = writeln!(body, "st.global.b32 [%record+{}], %word;", INDICES + 4 * index);
    }
    for (index, start) in strings.into_iter().enumerate() {
        let (len, offset) = (start + 1, STRINGS + STRING_BYTES * index);
        let _ = writeln!(
            body,
            "min.u64 %to, ${len}, {STRING_BYTES};
             cvt.u32.u64 %word, %to;
             COPY{index}:
             .pragma \"nounroll\";
             setp.eq.u32 %skip, %word, 0;
             @%skip bra COPIED{index};
             sub.u32 %word, %word, 1;
             cvt.u64.u32 %to, %word;
             add.u64 %from, ${start}, %to;
             add.u64 %to, %record, %to;
             ld.u8 %part, [%from];
             st.global.u8 [%to+{offset}], %part;
             bra COPY{index};
             COPIED{index}:"
        );
    }
    // With a fence anywhere in a kernel, ptxas makes each atomic fetch its result, even if nothing uses that.
    let publish = if job.capability() < Some(70) { "membar.sys;\nst.volatile" } else { "st.release.sys" };
    let text = format!(
        "{{
         .reg .pred %skip;
         .reg .b32 %word, %part;
         .reg .b64 %record, %from, %to;
         ld.volatile.global.u64 %record, [{RECORD}];
         setp.eq.u64 %skip, %record, 0;
         @%skip bra DONE;
         atom.global.exch.b32 %word, [{STATE}], 1;
         setp.ne.u32 %skip, %word, 0;
         @%skip bra WAIT;
         {body}\
         {publish}.global.b32 [%record], $0;
         {publish}.global.b32 [{STATE}+4], 1;
         WAIT:
         ld.volatile.global.u32 %word, [{STATE}+4];
         setp.eq.u32 %skip, %word, 0;
         @%skip bra WAIT;
         DONE:
         }}"
    );
    text.lines().map(str::trim).collect::<Vec<_>>().join("\n\t")
}
