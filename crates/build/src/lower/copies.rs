//! Copies and fills by whole words, and through registers.

use crate::job::Job;
use crate::llvm::{Builder, Linkage, Machine, Module, Opcode, Type, Value};

/// NVPTX handles shorter ones well.
const LONG_BYTES: u64 = 128;

/// A local value that is only ever copied, in and out, has no type that LLVM would keep in registers. This gives it one.
pub fn through_registers(machine: Machine, module: Module) {
    let is_local = |mut address: Value| {
        while address.opcode() == Opcode::OFFSET {
            address = address.operand(0);
        }
        address.opcode() == Opcode::ALLOCA
    };
    for function in module.definitions() {
        let mut changed = false;
        for copy in function.instructions() {
            let is_copy = copy.callee().is_some_and(|callee| callee.name().starts_with("llvm.memcpy"));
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
    for (call, (fills, word_bytes)) in calls {
        let name = format!("launchfit.{}.{word_bytes}", if fills { "fill" } else { "copy" });
        if module.symbol(&name).is_none() {
            module.link(machine.read(definition(&name, fills, word_bytes).as_bytes(), false).expect("it is valid IR"));
        }
        let routine = module.symbol(&name).expect("it was linked");
        call.replace(Builder::before(call).call(call.type_of(), routine, &call.arguments()[..3]));
    }
    let routines = module.definitions().filter(|function| function.name().starts_with("launchfit."));
    routines.for_each(|routine| routine.set_linkage(Linkage::INTERNAL));
    machine.run(module, "always-inline,function(simplifycfg,instcombine<no-verify-fixpoint>),globaldce");
}

/// For a long copy or fill of aligned memory: whether it fills, and the size of its words.
fn routine(call: Value) -> Option<(bool, u64)> {
    let fills = match &*call.callee()?.name() {
        "llvm.memcpy.p0.p0.i64" => false,
        "llvm.memset.p0.i64" => true,
        _ => return None,
    };
    let is_short = call.operand(2).as_integer().is_some_and(|len| len.to_integer() < LONG_BYTES);
    let is_volatile = call.operand(3).to_integer() != 0;
    let word_bytes = call.argument_alignment(0).min(if fills { 16 } else { call.argument_alignment(1) }).min(16);
    (!is_short && !is_volatile && word_bytes >= 4).then_some((fills, word_bytes))
}

/// A loop over words, and one over the bytes after them.
fn definition(name: &str, fills: bool, word_bytes: u64) -> String {
    let (lanes, mask) = (word_bytes / 4, -(word_bytes as i64));
    let pass = |unit: &str, kind: &str, bytes: u64, from: &str, start: &str, end: &str, next: &str| {
        let value = match (fills, bytes) {
            (true, 1) => "%source".to_owned(),
            (true, _) => "%pattern".to_owned(),
            (false, _) => format!("%{unit}.value"),
        };
        let load = format!(
            "%{unit}.from = getelementptr inbounds i8, ptr %source, i64 %{unit}.at
             {value} = load {kind}, ptr %{unit}.from, align {bytes}"
        );
        format!(
            "{unit}.test:
               %{unit}.at = phi i64 [ {start}, %{from} ], [ %{unit}.next, %{unit}.body ]
               %{unit}.more = icmp ult i64 %{unit}.at, {end}
               br i1 %{unit}.more, label %{unit}.body, label %{next}
             {unit}.body:
               {}
               %{unit}.to = getelementptr inbounds i8, ptr %target, i64 %{unit}.at
               store {kind} {value}, ptr %{unit}.to, align {bytes}
               %{unit}.next = add nuw i64 %{unit}.at, {bytes}
               br label %{unit}.test",
            if fills { "" } else { &load }
        )
    };
    let word = format!("<{lanes} x i32>");
    let pattern = format!(
        "%wide = zext i8 %source to i32
         %four = mul i32 %wide, 16843009
         %first = insertelement {word} poison, i32 %four, i32 0
         %pattern = shufflevector {word} %first, {word} poison, {word} zeroinitializer"
    );
    format!(
        "define void @{name}(ptr %target, {} %source, i64 %len) alwaysinline {{
         start:
           {}
           %whole = and i64 %len, {mask}
           br label %word.test
         {}
         {}
         end:
           ret void
         }}",
        if fills { "i8" } else { "ptr" },
        if fills { &pattern } else { "" },
        pass("word", &word, word_bytes, "start", "0", "%whole", "byte.test"),
        pass("byte", "i8", 1, "word.test", "%whole", "%len", "end"),
    )
}
