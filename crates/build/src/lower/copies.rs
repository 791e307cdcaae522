//! Copies and fills by whole words, and through registers.
//!
//! Both steps assume that pointers are generic, as they are until the back end runs.

use crate::job::Job;
use crate::llvm::{Builder, Linkage, Machine, Module, Opcode, Type, Value};
use crate::origins;

/// NVPTX handles shorter ones well.
pub const LONG_BYTES: u64 = 128;

/// A local value that is only ever copied, in and out, has no type that LLVM would keep in registers. This gives it one.
pub fn through_registers(machine: Machine, module: Module) {
    let is_local = |address: Value| origins::base(address).opcode() == Opcode::ALLOCA;
    for function in module.definitions() {
        let mut changed = false;
        for copy in function.instructions() {
            let is_copy = copy.calls_one_of("llvm.memcpy");
            let [target, source, len, volatile] = (if is_copy { copy.arguments() } else { Vec::new() })[..] else {
                continue;
            };
            let bytes = len.as_integer().map_or(0, Value::to_integer);
            let is_short = (1..=LONG_BYTES).contains(&bytes) && bytes.is_multiple_of(4);
            if is_short && volatile.is_null() && (is_local(target) || is_local(source)) {
                let builder = Builder::before(copy);
                let words = builder.load(Type::integer(32).vector(bytes as u32 / 4), source);
                words.set_alignment(copy.argument_alignment(1) as u32);
                builder.store(words, target).set_alignment(copy.argument_alignment(0) as u32);
                copy.erase();
                changed = true;
            }
        }
        if changed {
            machine.run_on(function, "sroa,instcombine<no-verify-fixpoint>");
        }
    }
}

/// NVPTX turns a long copy or fill into a loop over single bytes, whatever its alignment.
pub fn widen(machine: Machine, module: Module, job: &Job) {
    let calls: Vec<_> = module.instructions().filter_map(|call| Some((call, routine(call)?))).collect();
    if calls.is_empty() || !job.optimise {
        return;
    }
    for (call, (work, word_bytes)) in calls {
        let name = format!("launchfit.{work:?}.{word_bytes}");
        if module.symbol(&name).is_none() {
            module.link(machine.read(definition(&name, work, word_bytes).as_bytes(), false).expect("it is valid IR"));
        }
        let routine = module.symbol(&name).expect("it was linked");
        call.replace(Builder::before(call).call(call.type_of(), routine, &call.arguments()[..3]));
    }
    let routines = module.definitions().filter(|function| function.name().starts_with("launchfit."));
    routines.for_each(|routine| routine.set_linkage(Linkage::INTERNAL));
    machine.run(module, "always-inline,function(simplifycfg,instcombine<no-verify-fixpoint>),globaldce");
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Work {
    Fill,
    Copy,
    /// A copy whose two sides may overlap.
    Move,
}

/// For a long copy or fill of aligned memory: which it is, and the size of its words.
fn routine(call: Value) -> Option<(Work, u64)> {
    let work = match &*call.callee()?.name() {
        "llvm.memset.p0.i64" => Work::Fill,
        "llvm.memcpy.p0.p0.i64" => Work::Copy,
        "llvm.memmove.p0.p0.i64" => Work::Move,
        _ => return None,
    };
    let is_short = call.operand(2).as_integer().is_some_and(|len| len.to_integer() < LONG_BYTES);
    let is_volatile = call.operand(3).to_integer() != 0;
    let widest = if work == Work::Fill { 16 } else { call.argument_alignment(1).min(16) };
    let word_bytes = call.argument_alignment(0).min(widest);
    (!is_short && !is_volatile && word_bytes >= 4).then_some((work, word_bytes))
}

/// A loop over words, and one over the bytes after them. A move to a higher address runs both backwards.
fn definition(name: &str, work: Work, word_bytes: u64) -> String {
    let (word, mask) = (format!("<{} x i32>", word_bytes / 4), -(word_bytes as i64));
    let pass = |unit: &str, from: &str, next: &str| {
        let (kind, bytes, start, end) =
            if unit.starts_with("word") { (&*word, word_bytes, "0", "%whole") } else { ("i8", 1, "%whole", "%len") };
        let (value, load) = match (work, bytes) {
            (Work::Fill, 1) => ("%source".to_owned(), String::new()),
            (Work::Fill, _) => ("%pattern".to_owned(), String::new()),
            _ => (
                format!("%{unit}.value"),
                format!(
                    "%{unit}.from = getelementptr inbounds i8, ptr %source, i64 %{unit}.index
                     %{unit}.value = load {kind}, ptr %{unit}.from, align {bytes}"
                ),
            ),
        };
        let (first, test, step, index) = match unit.ends_with("back") {
            true => (end, format!("ugt i64 %{unit}.at, {start}"), "sub", "next"),
            false => (start, format!("ult i64 %{unit}.at, {end}"), "add", "at"),
        };
        format!(
            "{unit}:
               %{unit}.at = phi i64 [ {first}, %{from} ], [ %{unit}.next, %{unit}.body ]
               %{unit}.more = icmp {test}
               br i1 %{unit}.more, label %{unit}.body, label %{next}
             {unit}.body:
               %{unit}.next = {step} nuw i64 %{unit}.at, {bytes}
               {load}
               %{unit}.to = getelementptr inbounds i8, ptr %target, i64 %{unit}.index
               store {kind} {value}, ptr %{unit}.to, align {bytes}
               br label %{unit}
            "
        )
        .replace(".index", &format!(".{index}"))
    };
    let (source, start) = match work {
        Work::Fill => (
            "i8",
            format!(
                "%wide = zext i8 %source to i32
                 %four = mul i32 %wide, 16843009
                 %first = insertelement {word} poison, i32 %four, i32 0
                 %pattern = shufflevector {word} %first, {word} poison, {word} zeroinitializer
                 br label %word"
            ),
        ),
        Work::Copy => ("ptr", "br label %word".to_owned()),
        Work::Move => (
            "ptr",
            "%higher = icmp ugt ptr %target, %source\nbr i1 %higher, label %byte.back, label %word\n".to_owned()
                + &pass("byte.back", "start", "word.back")
                + &pass("word.back", "byte.back", "end"),
        ),
    };
    format!(
        "define void @{name}(ptr %target, {source} %source, i64 %len) alwaysinline {{
         start:
           %whole = and i64 %len, {mask}
           {start}
         {}
         {}
         end:
           ret void
         }}",
        pass("word", "start", "byte"),
        pass("byte", "word", "end"),
    )
}
